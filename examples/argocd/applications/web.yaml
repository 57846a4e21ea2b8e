apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: web
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - list:
        elements:
          - cluster: staging
          - cluster: production
  template:
    metadata:
      name: "web-{{ .cluster }}"
    spec:
      project: default
      destination:
        name: "{{ .cluster }}"
        namespace: shop
      source:
        repoURL: https://example.com/shop/deploy.git
        path: charts/web
        helm:
          releaseName: web
          valueFiles: ["/values/{{ .cluster }}.yaml"]
