- group: postgresql.cnpg.io
  kind: Cluster
  scalable: true
  stopped: [{path: 'metadata.annotations["cnpg.io/hibernation"]', equals: "on"}]
  owns: [{kind: Pod, name: "{name}-{number}"}]
  roles:
    - at: spec
      replicas: instances
      metadata: inheritedMetadata
      labels: {cnpg.io/cluster: "{name}", cnpg.io/podRole: instance}
      podFields:
        names: [priorityClassName, schedulerName, topologySpreadConstraints]
        moved:
          nodeSelector: affinity.nodeSelector
          tolerations: affinity.tolerations
          nodeAffinity: affinity.nodeAffinity
          podAffinity: affinity.additionalPodAffinity
          podAntiAffinity: affinity.additionalPodAntiAffinity
      apart:
        when: [{path: affinity.podAntiAffinityType, equals: required}]
        unless: [{path: affinity.enablePodAntiAffinity, equals: false}]
        topologyKey: affinity.topologyKey
      operatorContainers:
        - {name: bootstrap-controller, init: true, sameAs: postgres}
        - {name: postgres, resources: resources, leastMemory: postgresql.parameters.shared_buffers}

- group: postgresql.cnpg.io
  kind: Pooler
  scalable: true
  owns: [{kind: Deployment}]
  roles:
    - at: spec
      replicas: instances
      template: template
      labels: {cnpg.io/poolerName: "{name}"}
      rollout:
        settings: deploymentStrategy.rollingUpdate
        unless: [{path: deploymentStrategy.type, equals: Recreate}]
      operatorContainers:
        - name: bootstrap-controller
          init: true
          defaults: {fill: empty, copiedFrom: template.spec.resources}
        - {name: pgbouncer}
