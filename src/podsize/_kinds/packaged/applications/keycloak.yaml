- group: k8s.keycloak.org
  kind: Keycloak
  scalable: true
  owns: [{kind: StatefulSet}]
  roles:
    - replicas: spec.instances
      template: spec.unsupported.podTemplate
      labels: {app: keycloak, app.kubernetes.io/instance: "{name}"}
      podFields:
        at: spec.scheduling
        names: [affinity, tolerations, priorityClassName, topologySpreadConstraints]
      operatorContainers:
        - name: keycloak
          resources: spec.resources
          entry: ignored
          first: true
          defaults:
            setting: the Keycloak operator's kc.operator.keycloak.resources
            requests: {memory: 1700Mi}
            limits: {memory: 2Gi}
