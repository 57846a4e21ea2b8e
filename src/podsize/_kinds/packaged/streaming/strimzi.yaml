# strimzi.py adds what a pool takes from its Kafka.
- group: kafka.strimzi.io
  kind: Kafka
  gang: false
  owns:
    - {group: core.strimzi.io, kind: StrimziPodSet, name: "{name}-kafka", role: kafka}
    - {group: core.strimzi.io, kind: StrimziPodSet, name: "{name}-zookeeper", role: zookeeper}
    - {kind: StatefulSet, name: "{name}-kafka", role: kafka}
    - {kind: StatefulSet, name: "{name}-zookeeper", role: zookeeper}
    - {kind: Deployment, name: "{name}-entity-operator", role: entity-operator}
    - {kind: Deployment, name: "{name}-cruise-control", role: cruise-control}
    - {kind: Deployment, name: "{name}-kafka-exporter", role: kafka-exporter}
  roles:
    - &role
      name: kafka
      at: spec.kafka
      when: [{path: replicas}]
      unless: [{path: '$.metadata.annotations["strimzi.io/node-pools"]', equals: enabled}]
      replicas: replicas
      metadata: template.pod.metadata
      labels: {strimzi.io/cluster: "{name}", strimzi.io/name: "{name}-{role}"}
      nodeLabel: rack.topologyKey
      podFields: &placed
        at: template.pod
        names: [affinity, tolerations, priorityClassName, schedulerName, topologySpreadConstraints]
      operatorContainers:
        - {name: kafka-init, init: true, sameAs: kafka, when: [{path: rack}]}
        - name: kafka-init
          init: true
          sameAs: kafka
          when: [{each: listeners, path: type, equals: nodeport}]
        - &kafka {name: kafka, resources: resources, heap: jvmOptions.-Xmx}
    - <<: *role
      name: zookeeper
      nodeLabel: ""
      at: spec.zookeeper
      unless: [{path: '$.metadata.annotations["strimzi.io/kraft"]', equals: enabled}]
      operatorContainers: [{<<: *kafka, name: zookeeper}]
    - &entity
      <<: *role
      name: entity-operator
      nodeLabel: ""
      at: spec.entityOperator
      when: [{path: topicOperator}]
      unless: []
      replicas: 1
      operatorContainers:
        - {name: topic-operator, resources: topicOperator.resources, when: [{path: topicOperator}]}
        - {name: user-operator, resources: userOperator.resources, when: [{path: userOperator}]}
    - {<<: *entity, when: [{path: userOperator}], unless: [{path: topicOperator}]}
    - &single
      <<: *entity
      name: cruise-control
      at: spec.cruiseControl
      when: []
      rollout:
        maxSurge: 1
        maxUnavailable: 0
        unless: [{path: template.deployment.deploymentStrategy, equals: Recreate}]
      operatorContainers: [{<<: *kafka, name: cruise-control}]
    - <<: *single
      name: kafka-exporter
      at: spec.kafkaExporter
      operatorContainers: [{name: "{name}-kafka-exporter", resources: resources}]

- group: kafka.strimzi.io
  kind: KafkaNodePool
  scalable: true
  owns: [{group: core.strimzi.io, kind: StrimziPodSet, nameLabel: strimzi.io/pool-name}]
  roles:
    - at: spec
      replicas: replicas
      metadata: template.pod.metadata
      labels: {strimzi.io/pool-name: "{name}"}
      podFields: *placed
      operatorContainers: [*kafka]

- group: kafka.strimzi.io
  kind: KafkaConnect
  scalable: true
  gang: false
  owns:
    - {group: core.strimzi.io, kind: StrimziPodSet, name: "{name}-connect", role: main}
    - {kind: Pod, name: "{name}-connect-build", role: build}
  roles:
    - at: spec
      replicas: replicas
      defaultReplicas: 3
      metadata: template.pod.metadata
      labels: {strimzi.io/cluster: "{name}", strimzi.io/name: "{name}-connect"}
      nodeLabel: rack.topologyKey
      podFields: *placed
      operatorContainers:
        - {name: kafka-init, init: true, sameAs: "{name}-connect", when: [{path: rack}]}
        - {<<: *kafka, name: "{name}-connect"}
    - name: build
      at: spec.build
      onlyInRollout: true
      podFields: {<<: *placed, at: $.spec.template.buildPod}
      operatorContainers: [{name: "{name}-connect-build", resources: resources}]
