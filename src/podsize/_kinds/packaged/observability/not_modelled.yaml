- group: monitoring.coreos.com
  kinds: [Prometheus, PrometheusAgent, Alertmanager, ThanosRuler]
  upstream: prometheus-operator/prometheus-operator 6adcebc5076c
  fields:
    - &paused {path: spec.paused, effect: keeps the operator from applying changes}
    - {path: spec.shardingStrategy.mode, only: [Topology], effect: ties each shard to a zone}
    - path: spec.shardRetentionPolicy.whenScaled
      only: [Retain]
      effect: keeps the pods of removed shards running
    - path: spec.topologySpreadConstraints.*.additionalLabelSelectors
      effect: changes which pods are spread

- group: opentelemetry.io
  kinds: [OpenTelemetryCollector]
  upstream: open-telemetry/opentelemetry-operator be8944414a87
  fields:
    - {<<: *paused, path: spec.managementState, only: [unmanaged]}
    # These two are only in v1alpha1.
    - {path: spec.maxReplicas, effect: makes an autoscaler}
    - {path: spec.updateStrategy.rollingUpdate.maxSurge, but: [0], effect: &surges adds pods in a rollout}

- group: operator.victoriametrics.com
  kinds: [VMSingle]
  upstream: &victoria VictoriaMetrics/operator d0d258c86b5a
  fields:
    - *paused
    - &backup {path: spec.vmBackup, effect: adds a sidecar for backups, adds: vmbackuper}
    - &vpa {path: spec.vpa, effect: lets a VPA change the sizes}
    - &reloader
      path: spec.ingestOnlyMode
      only: [false]
      effect: adds a config reloader
      adds: config-reloader
    - &rules {<<: *reloader, path: spec.streamAggrConfig|relabelConfig|inlineRelabelConfig, only: []}
    - {path: spec.replicaCount, but: [1], effect: may change the number of pods}

- group: operator.victoriametrics.com
  kinds: [VMAgent]
  upstream: *victoria
  fields:
    - *paused
    - *vpa
    - {<<: *rules, when: &ingests [{path: spec.ingestOnlyMode}]}
    - <<: *rules
      path: spec.remoteWrite.*.streamAggrConfig|urlRelabelConfig|inlineUrlRelabelConfig
      when: *ingests
    - {path: spec.daemonSetRollingUpdateStrategyBehavior.maxSurge, but: [0], effect: *surges}

- group: operator.victoriametrics.com
  kinds: [VMCluster]
  upstream: *victoria
  fields:
    - *paused
    - {<<: *paused, path: spec.vminsert|vmselect|vmstorage.paused}
    - {<<: *backup, path: spec.vmstorage.vmBackup}
    - {<<: *vpa, path: spec.vminsert|vmselect|vmstorage.vpa}
    - {<<: *vpa, path: spec.requestsLoadBalancer.spec.vpa}

- group: grafana.integreatly.org
  kinds: [Grafana]
  upstream: grafana/grafana-operator 60d3ebd2b21a
  fields:
    - {<<: *paused, path: spec.suspend}
    - {<<: *paused, path: spec.deployment.spec.paused}
