- group: postgresql.cnpg.io
  kinds: [Cluster]
  upstream: cloudnative-pg/cloudnative-pg a95a534dbe08
  fields:
    - &plugin {path: spec.plugins, effect: may add a sidecar to each instance, adds: plugin-*}
    - {<<: *plugin, path: spec.externalClusters.*.plugin, unless: [{path: spec.plugins}]}
    - {path: 'metadata.annotations["cnpg.io/podPatch"]', effect: may change the pods in any way}
    - path: metadata.annotations["cnpg.io/reconciliationLoop|cnpg.io/reconcilePodSpec"]
      only: [disabled]
      effect: &paused keeps the operator from applying changes

- group: postgresql.cnpg.io
  kinds: [Pooler]
  upstream: cloudnative-pg/cloudnative-pg a95a534dbe08
  fields: []

- group: postgres-operator.crunchydata.com
  kinds: [PostgresCluster]
  upstream: CrunchyData/postgres-operator 0fbac3062d64
  fields:
    - {path: spec.userInterface.pgAdmin, effect: runs a pod for pgAdmin}
    - {path: spec.backups.pgbackrest.repos.*.schedules, effect: &backups runs Jobs for backups}
    - {path: spec.backups.pgbackrest.manual, effect: *backups}
    - {path: spec.backups.pgbackrest.restore.enabled, effect: &restores runs a Job to restore data}
    - {path: spec.backups.snapshots, effect: *restores}
    - {path: spec.dataSource, effect: *restores}
    - {path: spec.paused, effect: *paused}

- group: acid.zalan.do
  kinds: [postgresql]
  upstream: zalando/postgres-operator a7aaad0a0b95
  fields:
    - {path: spec.enableLogicalBackup, effect: *backups}
    - {path: spec.streams, effect: has another operator run pods for the streams}
    - {path: spec.init_containers, effect: is an older name for initContainers}
    - {path: spec.pod_priority_class_name, effect: is an older name for podPriorityClassName}

- group: elasticsearch.k8s.elastic.co
  kinds: [Elasticsearch]
  upstream: elastic/cloud-on-k8s 7b93383d8ec1
  fields:
    - {path: spec.nodeSets.*.zoneAwareness, evenEmpty: true, effect: spreads the pods over zones}
    - path: metadata.annotations["elasticsearch.alpha.elastic.co/autoscaling-spec"]
      effect: sets the counts and sizes of node sets
    - &unmanaged
      path: metadata.annotations["eck.k8s.elastic.co/managed"]
      only: ["false"]
      effect: *paused

- group: kibana.k8s.elastic.co
  kinds: [Kibana]
  upstream: elastic/cloud-on-k8s 7b93383d8ec1
  fields: [*unmanaged]
