- group: kafka.strimzi.io
  kinds: [Kafka]
  upstream: &strimzi strimzi/strimzi-kafka-operator 8541da1e336b
  fields:
    - &paused
      path: metadata.annotations["strimzi.io/pause-reconciliation"]
      only: ["true"]
      effect: keeps the operator from applying changes
    # These two are only in v1beta2.
    - {path: spec.entityOperator.tlsSidecar, effect: may add a sidecar, adds: tls-sidecar}
    - {path: spec.jmxTrans, effect: may run a pod}

- {group: kafka.strimzi.io, kinds: [KafkaConnect], upstream: *strimzi, fields: [*paused]}

- {group: kafka.strimzi.io, kinds: [KafkaNodePool], upstream: *strimzi, fields: []}

- group: rabbitmq.com
  kinds: [RabbitmqCluster]
  upstream: rabbitmq/cluster-operator 06cda8e8e1a9
  fields:
    - path: spec.override.statefulSet.spec.replicas
      butSameAs: spec.replicas
      effect: replaces the number of pods
    - {<<: *paused, path: 'metadata.labels["rabbitmq.com/pauseReconciliation"]'}

- group: compute.functionmesh.io
  kinds: [Function, Source, Sink]
  upstream: &mesh streamnative/function-mesh c7e87ce4e322
  fields:
    - {path: spec.pod.vpa, evenEmpty: true, effect: &resizes lets a VPA change the sizes}

- group: compute.functionmesh.io
  kinds: [FunctionMesh]
  upstream: *mesh
  fields:
    - {path: spec.functions|sources|sinks.*.pod.vpa, evenEmpty: true, effect: *resizes}

- group: flink.apache.org
  kinds: [FlinkDeployment]
  upstream: apache/flink-kubernetes-operator 6e9caeb48118
  fields:
    - path: spec.jobManager|taskManager.resource.ephemeralStorage
      effect: &asks asks for more than CPU and memory
    - path: spec.jobManager|taskManager.resources.*.ephemeral-storage|hugepages-*|*/*
      effect: *asks
    - {path: spec.flinkConfiguration.external-resource*, effect: *asks}
    - path: spec.flinkConfiguration["kubernetes.*.node-selector|kubernetes.*.tolerations"]
      effect: &places chooses the pods' nodes
    - {path: spec.flinkConfiguration.kubernetes.*.node-selector|tolerations, effect: *places}
    - path: spec.flinkConfiguration["kubernetes.pod-template-file*"]
      effect: &patches may change the pods in any way
    - {path: spec.flinkConfiguration.kubernetes.pod-template-file*, effect: *patches}
    - path: spec.flinkConfiguration["kubernetes.*manager.replicas|slotmanager.redundant-*"]
      effect: &counts changes the number of pods
    - path: spec.flinkConfiguration["slotmanager.*.min|slotmanager.min-*|pipeline.jobvertex-*"]
      effect: *counts
    - {path: spec.flinkConfiguration.slotmanager, effect: *counts}
    - {path: spec.flinkConfiguration.kubernetes.*manager.replicas, effect: *counts}
