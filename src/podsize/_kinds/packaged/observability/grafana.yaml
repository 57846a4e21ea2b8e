- group: grafana.integreatly.org
  kind: Grafana
  scalable: true
  owns: [{kind: Deployment, name: "{name}-deployment"}]
  roles:
    - unless: [{path: spec.external}]
      replicas: spec.deployment.spec.replicas
      template: spec.deployment.spec.template
      labels: {app: "{name}"}
      podFields:
        at: spec.deployment.spec.template.spec
        names: [affinity, nodeSelector, priorityClassName, runtimeClassName, tolerations]
      rollout:
        settings: spec.deployment.spec.strategy.rollingUpdate
        unless: [{path: spec.deployment.spec.strategy.type, equals: Recreate}]
      operatorContainers:
        - name: grafana
          defaults: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
