- group: elasticsearch.k8s.elastic.co
  kind: Elasticsearch
  gang: false
  owns: [{kind: StatefulSet, name: "{name}-es-{role}"}]
  roles:
    - each: spec.nodeSets
      replicas: count
      defaultReplicas: 0
      template: podTemplate
      labels:
        common.k8s.elastic.co/type: elasticsearch
        elasticsearch.k8s.elastic.co/cluster-name: "{name}"
        elasticsearch.k8s.elastic.co/statefulset-name: "{name}-es-{role}"
      podFields: &placed
        at: podTemplate.spec
        names: [affinity, nodeSelector, priorityClassName, runtimeClassName, tolerations]
      operatorContainers:
        - name: elastic-internal-init-filesystem
          init: true
          defaults: &small
            fill: empty
            requests: {cpu: 100m, memory: 50Mi}
            limits: {cpu: 100m, memory: 50Mi}
        - name: elastic-internal-init-keystore
          init: true
          when: [{path: $.spec.secureSettings}]
          defaults:
            fill: empty
            requests: {cpu: 500m, memory: 196Mi}
            limits: {cpu: 500m, memory: 196Mi}
        - {name: elastic-internal-suspend, init: true, sameAs: elasticsearch}
        - {name: "*", init: true, sameAs: elasticsearch}
        - &main
          name: elasticsearch
          resources: resources
          entry: under
          only: [cpu, memory]
          defaults: &memory {fill: empty, requests: {memory: 2Gi}, limits: {memory: 2Gi}}
        - &metrics
          name: metricbeat
          when: [{each: $.spec.monitoring.metrics.elasticsearchRefs, path: .}]
        - &logs {name: filebeat, when: [{each: $.spec.monitoring.logs.elasticsearchRefs, path: .}]}

- group: kibana.k8s.elastic.co
  kind: Kibana
  scalable: true
  owns: [{kind: Deployment, name: "{name}-kb"}]
  roles:
    - at: spec
      replicas: count
      defaultReplicas: 0
      template: podTemplate
      labels: {common.k8s.elastic.co/type: kibana, kibana.k8s.elastic.co/name: "{name}"}
      podFields: *placed
      rollout: {}
      operatorContainers:
        - name: elastic-internal-init-keystore
          init: true
          when: [{path: secureSettings}]
          defaults:
            fill: empty
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: 100m, memory: 128Mi}
        - {name: elastic-internal-init, init: true, defaults: *small}
        - {name: "*", init: true, sameAs: kibana}
        - <<: *main
          name: kibana
          defaults: {<<: *memory, setting: "ECK 3.5, which gives Kibana 2Gi where 3.0 gave 1Gi"}
        - *metrics
        - *logs
