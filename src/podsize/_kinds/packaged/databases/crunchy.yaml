- group: postgres-operator.crunchydata.com
  kind: PostgresCluster
  gang: false
  stopped: [{path: spec.shutdown, equals: true}]
  owns:
    - {kind: StatefulSet, name: "{name}-repo-host", role: repo-host}
    - {kind: Deployment, name: "{name}-pgbouncer", role: pgbouncer}
    - {kind: StatefulSet, name: "{name}-{role}-{random}"}
  roles:
    - each: spec.instances
      defaultName: "{number}"
      replicas: replicas
      containers: containers
      metadata: metadata
      labelsFrom: &labels [$.spec.metadata.labels]
      annotationsFrom: &annotations [$.spec.metadata.annotations]
      labels:
        postgres-operator.crunchydata.com/cluster: "{name}"
        postgres-operator.crunchydata.com/instance-set: "{role}"
        postgres-operator.crunchydata.com/data: postgres
      podFields: &placed
        names: [affinity, tolerations, priorityClassName, topologySpreadConstraints]
      operatorContainers:
        - {name: postgres-startup, init: true, sameAs: database}
        - {name: nss-wrapper-init, init: true, sameAs: database}
        - {name: database, resources: resources}
        - {name: replication-cert-copy, resources: sidecars.replicaCertCopy.resources}
        - name: pgbackrest
          when: &backed-up [{path: $.spec.backups.pgbackrest.repos}]
          resources: $.spec.backups.pgbackrest.sidecars.pgbackrest.resources
        - &config
          name: pgbackrest-config
          when: *backed-up
          resources: $.spec.backups.pgbackrest.sidecars.pgbackrestConfig.resources
        - name: exporter
          when: [{path: $.spec.monitoring.pgmonitor.exporter}]
          resources: $.spec.monitoring.pgmonitor.exporter.resources
        - &collector
          name: collector
          when: [{path: $.spec.instrumentation}]
          resources: $.spec.instrumentation.resources
    - name: repo-host
      at: spec.backups.pgbackrest
      when: [{each: repos, path: volume}]
      metadata: metadata
      labelsFrom: *labels
      annotationsFrom: *annotations
      podFields: {<<: *placed, at: repoHost}
      operatorContainers:
        - {name: pgbackrest-log-dir, init: true, sameAs: pgbackrest}
        - {name: nss-wrapper-init, init: true, sameAs: pgbackrest}
        - {name: pgbackrest, resources: repoHost.resources}
        - *config
        - *collector
    - name: pgbouncer
      at: spec.proxy.pgBouncer
      replicas: replicas
      containers: containers
      metadata: metadata
      labelsFrom: *labels
      annotationsFrom: *annotations
      labels:
        postgres-operator.crunchydata.com/cluster: "{name}"
        postgres-operator.crunchydata.com/role: pgbouncer
      podFields: *placed
      rollout: {maxUnavailable: 0}
      operatorContainers:
        - {name: pgbouncer, resources: resources}
        - name: pgbouncer-config
          resources: sidecars.pgbouncerConfig.resources
          defaults:
            when: [{path: resources}]
            fill: absent
            limits: {cpu: 5m, memory: 16Mi}
        - *collector
