- group: acid.zalan.do
  kind: postgresql
  gang: false
  owns:
    - {kind: StatefulSet, role: main, unowned: true}
    - {kind: Deployment, name: "{name}-pooler", role: pooler, unowned: true}
    - {kind: Deployment, name: "{name}-pooler-repl", role: pooler-repl, unowned: true}
  roles:
    - at: spec
      replicas: numberOfInstances
      containers: sidecars
      initContainers: initContainers
      labels: {application: spilo, cluster-name: "{name}"}
      annotationsFrom: [podAnnotations]
      podFields:
        names: [tolerations, schedulerName, nodeAffinity, topologySpreadConstraints]
        moved: {priorityClassName: podPriorityClassName}
      operatorContainers:
        - name: postgres
          resources: resources
          entry: ignored
          only: &only [cpu, memory, hugepages-2Mi, hugepages-1Gi]
          defaults: &defaults
            setting: the Zalando operator's chart
            zeroIsMissing: true
            requests: {cpu: 100m, memory: 100Mi}
            limits: {cpu: "1", memory: 500Mi}
            leastLimits: {cpu: 250m, memory: 250Mi}
        - {name: "*", defaults: {<<: *defaults, leastLimits: {}}}
    - &pooler
      name: pooler
      when: [{path: spec.enableConnectionPooler, equals: true}]
      replicas: spec.connectionPooler.numberOfInstances
      defaultReplicas: 2
      rollout: {}
      annotationsFrom: [spec.podAnnotations]
      podFields: {at: spec, names: [tolerations, nodeAffinity]}
      operatorContainers:
        - name: connection-pooler
          resources: spec.connectionPooler.resources
          only: *only
          defaults:
            <<: *defaults
            requests: {cpu: 500m, memory: 100Mi}
            limits: {cpu: "1", memory: 100Mi}
            leastLimits: {}
    - <<: *pooler
      when: [{path: spec.connectionPooler}]
      unless: [{path: spec.enableConnectionPooler}]
    - <<: *pooler
      name: pooler-repl
      when: [{path: spec.enableReplicaConnectionPooler, equals: true}]
