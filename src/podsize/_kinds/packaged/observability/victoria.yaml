- group: operator.victoriametrics.com
  kind: VMSingle
  owns: [{kind: Deployment, name: "vmsingle-{name}"}]
  roles:
    - &role
      at: spec
      containers: containers
      initContainers: initContainers
      metadata: podMetadata
      labels: {app.kubernetes.io/name: vmsingle, app.kubernetes.io/instance: "{name}"}
      podFields: &placed
        names:
          - affinity
          - hostNetwork
          - nodeSelector
          - priorityClassName
          - runtimeClassName
          - schedulerName
          - tolerations
          - topologySpreadConstraints
      operatorContainers:
        - name: vmsingle
          resources: resources
          defaults: &defaults
            setting: the VictoriaMetrics operator's environment
            unless: [{path: useDefaultResources, equals: false}]
            fill: resource
            requests: {cpu: 150m, memory: 500Mi}
            limits: {cpu: 1200m, memory: 1500Mi}

- group: operator.victoriametrics.com
  kind: VMAgent
  scalable: true
  owns:
    - {kind: Deployment, name: "vmagent-{name}"}
    - {kind: Deployment, name: "vmagent-{name}-{number}"}
    - {kind: StatefulSet, name: "vmagent-{name}"}
    - {kind: StatefulSet, name: "vmagent-{name}-{number}"}
    - {kind: DaemonSet, name: "vmagent-{name}"}
  roles:
    - &agent
      <<: *role
      unless: [&daemon {path: daemonSetMode, equals: true}, &scaled {path: hpa.maxReplicas}]
      replicas: replicaCount
      shards: shardCount
      labels: {app.kubernetes.io/name: vmagent, app.kubernetes.io/instance: "{name}"}
      rollout:
        settings: rollingUpdate
        unless:
          - {path: statefulMode, equals: true}
          - &recreated {path: updateStrategy, equals: Recreate}
      operatorContainers:
        - name: config-init
          init: true
          sameAs: config-reloader
          unless: [&ingests {path: ingestOnlyMode, equals: true}]
        - name: vmagent
          resources: resources
          defaults:
            <<: *defaults
            requests: {cpu: 50m, memory: 200Mi}
            limits: {cpu: 200m, memory: 500Mi}
        - name: config-reloader
          unless: [*ingests]
          resources: configReloaderResources
          defaults: {<<: *defaults, requests: {cpu: 10m, memory: 25Mi}, limits: {}}
    - <<: *agent # Its HPA drives the shards.
      when: [*scaled]
      unless: [*daemon]
      replicas: shardCount
      shards: replicaCount
      minReplicas: hpa.minReplicas
      maxReplicas: hpa.maxReplicas
      hpa: {metrics: hpa.metrics}
    - <<: *agent
      when: [*daemon]
      unless: []
      perNode: true
      replicas: 1
      shards: ""
      rollout: null

- group: operator.victoriametrics.com
  kind: VMCluster
  gang: false
  owns:
    - {kind: StatefulSet, name: "vmstorage-{name}", role: vmstorage}
    - {kind: StatefulSet, name: "vmselect-{name}", role: vmselect}
    - {kind: Deployment, name: "vminsert-{name}", role: vminsert}
    - {kind: Deployment, name: "vmclusterlb-{name}", role: vmauth}
  roles:
    - &part
      <<: *role
      name: vmstorage
      at: spec.vmstorage
      replicas: replicaCount
      minReplicas: hpa.minReplicas
      maxReplicas: hpa.maxReplicas
      hpa: {metrics: hpa.metrics}
      labels: {app.kubernetes.io/name: "{role}", app.kubernetes.io/instance: "{name}"}
      operatorContainers:
        - name: vmstorage
          resources: resources
          defaults:
            <<: *defaults
            requests: {cpu: 250m, memory: 500Mi}
            limits: {cpu: "1", memory: 1500Mi}
    - <<: *part
      name: vmselect
      at: spec.vmselect
      operatorContainers:
        - name: vmselect
          resources: resources
          defaults:
            <<: *defaults
            requests: {cpu: 100m, memory: 500Mi}
            limits: {cpu: 500m, memory: 1000Mi}
    - <<: *part
      name: vminsert
      at: spec.vminsert
      rollout: {settings: rollingUpdate, unless: [*recreated]}
      operatorContainers:
        - name: vminsert
          resources: resources
          defaults:
            <<: *defaults
            requests: {cpu: 150m, memory: 200Mi}
            limits: {cpu: 500m, memory: 500Mi}
    - <<: *part
      name: vmauth
      at: spec.requestsLoadBalancer
      when: [{path: enabled, equals: true}]
      replicas: spec.replicaCount
      minReplicas: spec.hpa.minReplicas
      maxReplicas: spec.hpa.maxReplicas
      hpa: {metrics: spec.hpa.metrics}
      containers: spec.containers
      initContainers: spec.initContainers
      metadata: spec.podMetadata
      podFields: {<<: *placed, at: spec}
      rollout: {settings: spec.rollingUpdate}
      operatorContainers:
        - name: vmauth
          resources: spec.resources
          defaults:
            <<: *defaults
            unless: [{path: spec.useDefaultResources, equals: false}]
            requests: {cpu: 50m, memory: 100Mi}
            limits: {cpu: 200m, memory: 300Mi}
