resources:
  requests:
    cpu: 300m
