- group: flux-framework.org
  kinds: [MiniCluster]
  upstream: flux-framework/flux-operator 0d75cef855de
  fields: []

- group: kubecluster.org
  kinds: [KubeCluster]
  upstream: chriskery/kubecluster 1bbadca923dd
  fields: []

- group: kubeflow.org
  kinds: [JAXJob, MPIJob, PaddleJob, PyTorchJob, TFJob, XGBoostJob]
  upstream: kubeflow/trainer v1.9.3, and kubeflow/mpi-operator caa3c47fc42e
  fields:
    - path: spec.runPolicy.managedBy
      but: [kubeflow.org/training-operator, kubeflow.org/mpi-operator]
      effect: &elsewhere may run the pods in another cluster

- group: trainer.kubeflow.org
  kinds: [TrainJob]
  upstream: &trainer kubeflow/trainer 8c0f5059bd51
  fields:
    - {path: spec.managedBy, but: [trainer.kubeflow.org/trainjob-controller], effect: *elsewhere}
    - path: spec.runtimePatches|podTemplateOverrides|podSpecOverrides
      effect: patches the pods of the runtime

- group: trainer.kubeflow.org
  kinds: [TrainingRuntime, ClusterTrainingRuntime]
  upstream: *trainer
  fields:
    - {path: spec.mlPolicy.flux, evenEmpty: true, effect: adds an init container}
    - path: spec.podGroupPolicy.volcano.networkTopology.mode
      only: [hard]
      effect: &near keeps the pods within one part of the network

- group: batch.volcano.sh
  kinds: [Job]
  upstream: volcano-sh/volcano ed72c7c815a9
  fields:
    - path: spec.networkTopology
      unless: [{path: spec.networkTopology.mode, only: [soft]}]
      effect: *near
    - {path: spec.tasks.*.partitionPolicy.networkTopology, effect: *near}
    - path: spec.tasks.*.topologyPolicy
      only: [restricted, single-numa-node]
      effect: needs room within one NUMA node

- group: jobset.x-k8s.io
  kinds: [JobSet]
  upstream: kubernetes-sigs/jobset 08dfbdfd6827
  fields:
    - {path: spec.managedBy, but: [jobset.sigs.k8s.io/jobset-controller], effect: *elsewhere}
    - &pinned
      path: metadata.annotations["alpha.jobset.sigs.k8s.io/node-selector"]
      effect: &places chooses the pods' nodes
    - <<: *pinned
      path: spec.replicatedJobs.*.template.metadata.annotations["alpha.jobset.sigs.k8s.io/node-selector"]

- group: leaderworkerset.x-k8s.io
  kinds: [LeaderWorkerSet]
  upstream: kubernetes-sigs/lws 060ab4da17ee
  fields:
    - path: metadata.annotations["leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"]
      effect: gives each subgroup a domain of its own
    - path: spec.rolloutStrategy.rollingUpdateConfiguration.partition
      but: [0]
      effect: keeps pods at their old sizes

- group: ray.io
  kinds: [RayCluster, RayCronJob, RayJob, RayService]
  upstream: ray-project/kuberay feeaf72facab
  fields:
    - &managed {path: spec.managedBy, but: [ray.io/kuberay-operator], effect: *elsewhere}
    - {<<: *managed, path: spec.jobTemplate.managedBy}
    - &history {path: spec.historyServerOptions, effect: adds a sidecar, adds: "*collector*"}
    - {<<: *history, path: spec.rayCluster*.historyServerOptions}
    - {<<: *history, path: spec.jobTemplate.rayClusterSpec.historyServerOptions}
    - path: spec.upgradeStrategy.clusterUpgradeOptions
      effect: makes a Gateway, which may run pods

- group: keda.sh
  kinds: [ScaledJob]
  upstream: kedacore/keda 8b4f083ca8c8
  fields:
    - path: spec.scalingStrategy.strategy
      only: [custom]
      effect: may run more Jobs than maxReplicaCount

- group: sparkoperator.k8s.io
  kinds: [SparkApplication]
  upstream: kubeflow/spark-operator 38082f3318e9
  fields:
    - {path: spec.mode, only: [client], effect: runs the driver outside a pod of its own}
    - {path: spec.batchScheduler, effect: has the pods scheduled as a gang}
    - {path: spec.sparkConfigMap, effect: may hold sizes and counts}
    - path: spec.sparkConf["spark.kubernetes.*.podTemplateFile"]
      effect: may change the pods in any way
    - {path: 'spec.sparkConf["spark.kubernetes.*node.selector.*|*.scheduler.name"]', effect: *places}
    - {path: 'spec.sparkConf["spark.driver.resource.*.amount|spark.executor.resource.*.amount"]', effect: asks for devices}
    - {path: 'spec.sparkConf["spark.*.minMemoryOverhead"]', effect: changes the pods' memory}
