resources:
  - quota.yaml
  - web.yaml
  - worker.yaml
