- group: postgresql.cnpg.io
  kinds: [Cluster]
  upstream: cloudnative-pg/cloudnative-pg a95a534dbe08
  fields:
    - {path: spec.plugins, effect: may add a sidecar to each instance}
