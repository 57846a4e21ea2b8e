- group: keda.sh
  kind: ScaledJob
  stopped: [{path: 'metadata.annotations["autoscaling.keda.sh/paused"]', equals: "true"}]
  owns: [{kind: Job, name: "{name}-{random}", nameLabel: scaledjob.keda.sh/name}]
  roles:
    - template: spec.jobTargetRef.template
      job: spec.jobTargetRef
      replicas: spec.minReplicaCount
      defaultReplicas: 0
      maxReplicas: spec.maxReplicaCount
      defaultMaxReplicas: 100
