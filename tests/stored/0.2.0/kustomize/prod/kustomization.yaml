resources:
  - ../base
patches:
  - path: api-resources.yaml
  - path: web-resources.yaml
  - path: ray-resources.yaml
    target:
      group: ray[.]io
      kind: RayCluster
      name: ray
transformers:
  - podsize-policy.yaml
