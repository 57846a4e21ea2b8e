apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web-staging, namespace: argocd}
spec:
  project: default
  destination: {name: staging, namespace: shop}
  source:
    repoURL: https://example.com/deploy.git
    path: web
    helm:
      valueFiles: [staging.yaml, staging.podsize.yaml]
