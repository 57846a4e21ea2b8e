apiVersion: podsize.dev/v1
kind: Policy
spec:
  environments:
    - {name: "{name}", paths: ["overlays/{name}"]}
    - {name: edge, command: [tk, show, environments/edge]}
  clusters:
    - name: east
      server: https://east.example.com
      project: shop
      labels: {tier: production}
      annotations: {example.com/team: shop}
  recommend:
    - {memoryLimit: proportional, minLimit: {cpu: 500m, memory: 1Gi}}
  classes:
    - name: spread
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
        podAffinity: &near
          requiredDuringSchedulingIgnoredDuringExecution:
            - &term {topologyKey: zone, labelSelector: {matchLabels: {app: cache}}}
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, podAffinityTerm: *term}
        podAntiAffinity: *near
  injectors:
    - name: logs
      when:
        - {podAnnotations: {example.com/logs: "on"}, hasNode: false}
      never:
        - {podAnnotations: {example.com/done: "*"}, hasNode: true}
      templateAnnotation: example.com/templates
      defaultTemplate: full
      emptyTemplates: [none]
      resources: {requests: {cpu: 20m}}
      containers:
        - {name: shipper}
        - {name: light-shipper, template: light}
    - name: traces
      when:
        - podAnnotations: {example.com/trace-java: "true"}
      languages: {example.com/trace-java: example.com/java-containers}
      languagesIn: example.com/containers
      containers:
        - {name: agent, type: init}
  kinds:
    - group: example.com
      kind: Broker
      roles:
        - name: main
          replicas: spec.replicas
          nodeLabel: spec.rackLabel
          operatorContainers:
            - {name: broker, resources: spec.resources, defaults: {copiedFrom: spec.shared}}
