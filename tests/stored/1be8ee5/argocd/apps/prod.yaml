apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web-prod, namespace: argocd}
spec:
  project: default
  destination: {name: prod, namespace: shop}
  source:
    repoURL: https://example.com/deploy.git
    path: web
    helm:
      valueFiles: [prod.yaml, prod.podsize.yaml]
