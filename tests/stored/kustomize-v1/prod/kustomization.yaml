namespace: shop
namePrefix: prod-
resources:
  - ../base
  - worker.yaml
  - podsize-generated.yaml
transformers:
  - podsize-resized.yaml
  - podsize-policy.yaml
