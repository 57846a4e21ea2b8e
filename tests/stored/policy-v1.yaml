apiVersion: podsize.dev/v1
kind: Policy
metadata:
  name: stored
spec:
  memory: {default: 256Mi, max: 32Gi}
  requireClass: true
  classes:
    - name: general
      description: Most services.
      default: true
      cpuPerGi: 250m
      memory: {min: 128Mi, max: 8Gi, default: 512Mi, requestRatio: 0.5}
    - name: gpu
      namespace: ml
      memory: {values: [8Gi, 16Gi], default: 0}
      resources: {requests: {ephemeral-storage: 1Gi}, limits: {nvidia.com/gpu: 1}}
      nodeSelector: {pool: gpu}
      tolerations: [{key: gpu, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 60}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
      priorityClassName: high
      runtimeClassName: nvidia
  scalers:
    queue-depth:
      metrics:
        - {type: External, external: {metric: {name: waiting}, target: {type: Value, value: 30}}}
      behavior: {scaleDown: {stabilizationWindowSeconds: 600}}
  gang: {scheduler: scheduler-plugins, schedulerName: gangs, queue: ml, timeoutSeconds: 30}
  kinds:
    - group: example.com
      kind: Pipeline
      scalable: true
      suspend: spec.paused
      minMember: spec.quorum
      roles:
        - {name: api, resources: spec.resources, container: api, replicas: spec.count, leader: true}
        - {each: spec.stages, nameFrom: id, template: pod, minReplicas: min, maxReplicas: max}
        - {name: cache, podSpec: spec.cache, replicas: 2, optional: true}
        - {name: tools, containers: spec.tools, replicas: spec.toolCount, defaultReplicas: 0}
  nodePools:
    - {name: general, allocatable: {cpu: 4, memory: 16Gi, pods: 110}, count: 3}
    - name: gpu
      allocatable: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 2}
      labels: {pool: gpu, zone: a}
      taints: [{key: gpu, value: "yes", effect: NoExecute}]
      min: 0
      max: 4
  recommend:
    - target: database/*
      namespace: shop
      risk: low
      min: {cpu: 100m, memory: 2Gi}
      max: {cpu: 4, memory: 8Gi}
      resources: [cpu, memory]
      requestsOnly: true
      minChange: {percent: 15, cpu: 20m, memory: 32Mi}
      minHistoryHours: 48
  helm:
    resources: {"*-web/app": server.resources}
  prices: {cpu: 24, memory: 3.2, other: {nvidia.com/gpu: 900}, currency: EUR}
  ignore:
    - limit-added
    - {code: no-requests, kind: Job, namespace: sandbox, name: "*", reason: Short-lived.}
