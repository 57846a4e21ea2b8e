apiVersion: podsize.dev/v1
kind: Policy
spec:
  recommend:
    - target: web/app
      namespace: default
      environment: production
      min:
        memory: 1Gi
      minLimit:
        memory: 2Gi
