- group: kubeflow.org
  kind: Notebook
  stopped: [{path: metadata.annotations.kubeflow-resource-stopped}]
  owns: [{kind: StatefulSet, nameLabel: notebook-name}]
  roles:
    - podSpec: spec.template.spec
      labelsFrom: [metadata.labels]
      annotationsFrom: [metadata.annotations]
