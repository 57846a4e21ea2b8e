apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
spec:
  values:
    replicas: 4
    resources:
      requests: {cpu: 500m, memory: 1Gi}
