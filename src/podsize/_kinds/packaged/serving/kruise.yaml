- group: apps.kruise.io
  kind: CloneSet
  scalable: true
  owns: [{kind: Pod, name: "{name}-{random}"}]
  roles:
    - &role
      unless: [&beta {path: spec.updateStrategy.rollingUpdate}]
      template: spec.template
      replicas: spec.replicas
      rollout: {settings: spec.updateStrategy, maxSurge: 0, maxUnavailable: 20%}
    - <<: *role
      when: [*beta]
      unless: []
      rollout: {settings: spec.updateStrategy.rollingUpdate, maxSurge: 0, maxUnavailable: 20%}
