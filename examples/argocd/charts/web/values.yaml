replicas: 1
resources:
  requests: {cpu: 100m, memory: 256Mi}
