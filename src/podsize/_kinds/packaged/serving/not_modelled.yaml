- group: serving.knative.dev
  kinds: [Service]
  upstream: knative/serving 98e5ef90aa70
  fields:
    - path: spec.traffic.*.revisionName
      butSameAs: spec.template.metadata.name
      effect: keeps another revision running

- group: serving.kserve.io
  kinds: [InferenceService]
  upstream: kserve/kserve aaac4e294dae
  fields:
    - path: spec.predictor|transformer|explainer.canaryTrafficPercent
      but: [100]
      effect: keeps the revision before running
    - path: spec.predictor|transformer|explainer.resources|overhead|resourceClaims
      effect: asks for more than the containers do
    - path: spec.predictor|transformer|explainer.nodeName|schedulingGates|hostNetwork
      effect: &places limits the nodes that can run the pods
    - {path: spec.predictor.storageContainerName, effect: sizes the storage initializer}
    - path: metadata.annotations["serving.kserve.io/gke-accelerator|serving.kserve.io/nodegroup"]
      effect: *places
    - {path: 'metadata.annotations["serving.kserve.io/exp-dra-device-class"]', effect: asks for devices}
    - path: metadata.annotations["serving.kserve.io/autoscalerClass"]
      only: [external]
      effect: leaves the number of pods to another autoscaler
    - &initial
      path: metadata.annotations["autoscaling.knative.dev/initial-scale"]
      but: ["0", "1"]
      effect: starts a revision with more pods
    - {<<: *initial, path: 'spec.*.annotations["autoscaling.knative.dev/initial-scale"]'}

- group: argoproj.io
  kinds: [Rollout]
  upstream: &rollouts argoproj/argo-rollouts 9f8d111d8f8e
  fields:
    - {path: spec.strategy.canary.steps.*.experiment, effect: runs more pods in a rollout}
    - {path: spec.strategy.canary.steps.*.plugin, effect: may run more pods in a rollout}
    - {path: spec.strategy.canary.minPodsPerReplicaSet, but: [0, 1], effect: may add pods to a step}
    - path: spec.strategy.*.antiAffinity.requiredDuringSchedulingIgnoredDuringExecution
      evenEmpty: true
      effect: keeps new pods off the nodes of old ones

- group: argoproj.io
  kinds: [AnalysisTemplate, ClusterAnalysisTemplate]
  upstream: *rollouts
  fields:
    - {path: spec.metrics.*.provider.job, effect: runs a Job in a rollout}

- group: apps.openshift.io
  kinds: [DeploymentConfig]
  upstream: openshift/api 2a3d73913b5a
  fields:
    - {path: spec.strategy.*Params.pre|mid|post.execNewPod, effect: runs a pod in a rollout}
    - {path: spec.strategy.type, only: [Custom], effect: leaves the rollout to your own image}
    - {path: spec.test, effect: removes the pods after each rollout}

- group: apps.kruise.io
  kinds: [CloneSet]
  upstream: openkruise/kruise 07169cfac7b9
  fields:
    - &old {path: spec.updateStrategy.partition|paused, but: [0, 0%], effect: keeps pods at their old sizes}
    - {<<: *old, path: spec.updateStrategy.rollingUpdate.partition|paused}
    - {path: spec.lifecycle.preDelete, effect: keeps pods that are to be deleted}

- group: flagger.app
  kinds: [Canary]
  upstream: fluxcd/flagger 15bd6ad555e6
  fields:
    - {path: spec.suspend, effect: keeps the operator from applying changes}
