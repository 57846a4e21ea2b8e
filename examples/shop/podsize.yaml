apiVersion: podsize.dev/v1
kind: Policy
spec:
  memory:
    max: 16Gi
  classes:
    - name: general
      default: true
      cpuPerGi: 500m
      memory: {min: 32Mi, max: 4Gi, default: 256Mi, requestRatio: 0.5}
    - name: compute
      cpuPerGi: 1
      memory:
        values: [1Gi, 2Gi, 4Gi]
        default: 1Gi
  scalers:
    queue-depth:
      metrics:
        - type: External
          external:
            metric: {name: orders_waiting}
            target: {type: AverageValue, averageValue: "30"}
  prices: {cpu: 24, memory: 3.2}
