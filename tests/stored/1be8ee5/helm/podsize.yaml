apiVersion: podsize.dev/v1
kind: Policy
spec:
  classes:
    - {name: general, default: true, cpuPerGi: 500m, memory: {default: 512Mi}}
  environments:
    - {name: prod, paths: [web], values: [prod.yaml]}
    - {name: staging, paths: [web], values: [staging.yaml]}
