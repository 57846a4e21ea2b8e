resources:
  - ../base
transformers:
  - podsize-policy.yaml
