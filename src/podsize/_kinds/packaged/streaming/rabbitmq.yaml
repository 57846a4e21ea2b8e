- group: rabbitmq.com
  kind: RabbitmqCluster
  owns: [{kind: StatefulSet, name: "{name}-server"}]
  roles:
    - replicas: spec.replicas
      template: spec.override.statefulSet.spec.template
      labels: {app.kubernetes.io/name: "{name}", app.kubernetes.io/component: rabbitmq}
      podFields: {at: spec, names: [affinity, tolerations]}
      operatorContainers:
        - name: setup-container
          init: true
          defaults: {requests: {cpu: 20m, memory: 64Mi}, limits: {cpu: 20m, memory: 64Mi}}
        - name: rabbitmq
          resources: spec.resources
          defaults:
            fill: absent
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
