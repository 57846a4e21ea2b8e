- group: k8s.keycloak.org
  kinds: [Keycloak]
  upstream: keycloak/keycloak ee47f4f30895
  fields:
    - {path: spec.update.strategy, only: [Auto], effect: runs a Job before each update}

- group: kubeflow.org
  kinds: [Notebook]
  upstream: kubeflow/notebooks 177b09865626
  fields: []
