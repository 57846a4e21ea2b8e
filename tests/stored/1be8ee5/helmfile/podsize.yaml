apiVersion: podsize.dev/v1
kind: Policy
spec:
  classes:
    - {name: general, default: true, cpuPerGi: 500m, memory: {default: 512Mi}}
