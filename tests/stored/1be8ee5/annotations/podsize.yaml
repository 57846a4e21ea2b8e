apiVersion: podsize.dev/v1
kind: Policy
spec:
  classes:
    - {name: general, default: true, cpuPerGi: 500m, memory: {default: 512Mi}}
    - {name: small, cpuPerGi: 250m, memory: {default: 128Mi}}
  scalers:
    queue-depth:
      metrics:
        - {type: External, external: {metric: {name: waiting}, target: {type: Value, value: 30}}}
