- group: opentelemetry.io
  kind: OpenTelemetryCollector
  scalable: true
  gang: false
  owns:
    - {kind: Deployment, name: "{name}-collector", role: main}
    - {kind: StatefulSet, name: "{name}-collector", role: main}
    - {kind: DaemonSet, name: "{name}-collector", role: main}
    - {kind: Deployment, name: "{name}-targetallocator", role: targetallocator}
  roles:
    - &collector
      unless: [&daemon {path: spec.mode, equals: daemonset}, {path: spec.mode, equals: sidecar}]
      replicas: spec.replicas
      minReplicas: spec.autoscaler.minReplicas
      maxReplicas: spec.autoscaler.maxReplicas
      hpa:
        cpu: spec.autoscaler.targetCPUUtilization
        memory: spec.autoscaler.targetMemoryUtilization
        defaultCpu: 90
      rollout:
        settings: spec.deploymentUpdateStrategy.rollingUpdate
        unless:
          - {path: spec.mode, equals: statefulset}
          - {path: spec.deploymentUpdateStrategy.type, equals: Recreate}
      containers: spec.additionalContainers
      initContainers: spec.initContainers
      labels:
        app.kubernetes.io/name: "{name}-collector"
        app.kubernetes.io/component: opentelemetry-collector
      labelsFrom: [metadata.labels]
      annotationsFrom: [metadata.annotations, spec.podAnnotations]
      podFields:
        at: spec
        names:
          - affinity
          - hostNetwork
          - nodeSelector
          - priorityClassName
          - tolerations
          - topologySpreadConstraints
      operatorContainers: [{name: otc-container, resources: spec.resources}]
    - <<: *collector
      when: [*daemon]
      unless: []
      perNode: true
      replicas: 1
      hpa: null
      rollout: {settings: spec.daemonSetUpdateStrategy.rollingUpdate, maxSurge: 0, maxUnavailable: 1}
    - name: targetallocator
      at: spec.targetAllocator
      when: [{path: enabled, equals: true}]
      replicas: replicas
      rollout: {}
      annotationsFrom: [podAnnotations]
      podFields: {names: [affinity, nodeSelector, tolerations, topologySpreadConstraints]}
      operatorContainers: [{name: ta-container, resources: resources}]
