resources:
  - ../base
transformers:
  - podsize-resized.yaml
  - podsize-policy.yaml
