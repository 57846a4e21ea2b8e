apiVersion: podsize.dev/v1
kind: Policy
spec:
  kubeVersion: "1.33"
  environments:
    - {name: staging, paths: [k8s], values: staging.yaml, set: [replicas=1], existing: staging.json}
    - name: production
      paths: [k8s]
      values: [production.yaml]
      set: {replicas: 3}
      release: shop
      namespace: shop
      kubeVersion: "1.34"
      apiVersions: [keda.sh/v1alpha1]
      variables: {region: north}
      existing: [production.json]
      context: production
  exclude: ["**/starters/**"]
  repositories: {"https://example.com/org/charts.git": ../charts}
  charts: {"oci://example.com/charts/web": vendor/web}
  templateKinds: [{group: example.com, kind: Blueprint}]
  nodePools:
    - {name: general, allocatable: {cpu: 8, memory: 32Gi}, min: 1, max: 4, price: 210.5}
  recommend:
    - {cpuLimit: proportional, keepQos: true, maxStep: 50, maxTarget: 70}
  injectors:
    - {name: dapr, enabled: false}
    - {name: istio, native: false, revisions: [stable], resources: {requests: {cpu: 10m}}}
    - name: logs
      when:
        - podAnnotations: {example.com/logs: "on"}
        - &condition
          namespaces: [shop-*]
          namespaceLabels: {example.com/logs: "on"}
          namespaceAnnotations: {example.com/team: "*"}
          podLabels: {example.com/revision: "*"}
          podAnnotations: {example.com/format: [json, text]}
          containers: [app]
          hostNetwork: true
          unless:
            - namespaces: [shop-test]
              namespaceLabels: {tier: test}
              namespaceAnnotations: {example.com/team: qa}
              podLabels: {tier: test}
              podAnnotations: {example.com/logs: "off"}
      never: [{<<: *condition, namespaces: [kube-*]}]
      revisionLabel: example.com/revision
      switches: {example.com/logs: ["on", "off"]}
      unreadableSwitch: refuse
      refusedIn: [kube-system]
      builtInControllersOnly: true
      repeatFor: example.com/streams
      merges: true
      replaces: false
      nativeSince: "1.29"
      nativeAnnotations: [example.com/native]
      nativeValues: {native: "yes", regular: ["no"]}
      resources: {requests: {cpu: 20m, memory: 32Mi}, limits: {memory: 64Mi}}
      sizeAnnotations: {requests: {cpu: example.com/cpu}, limits: {memory: example.com/memory}}
      sizeRule: each
      namespaceSizes: true
      unset: none
      unreadableSize: drop-all
      containers:
        - name: shipper
          otherNames: [log-shipper]
          position: last
          nativePosition: first
          firstIf: {example.com/first: "true"}
          omittedIf: {example.com/quiet: "true"}
        - name: parser
          type: init
          onlyIf: {example.com/parser: "?*"}
          resources: {requests: {cpu: 5m}, limits: {cpu: 10m}}
          sizedBy:
            annotation: example.com/parser
            group: example.com
            kind: Parser
            where: {spec.mode: inline}
            resources: spec.resources
            initContainers: spec.initContainers
  kinds:
    - group: acid.zalan.do
      kind: postgresql
      defaults: {postgres: {requests: {memory: 300Mi}, limits: {cpu: 0}}}
    - group: example.com
      kind: Broker
      gang: false
      countUnknown: true
      stopped: &never [{each: $.spec.modes, path: name, equals: paused}]
      owns:
        - {group: example.com, kind: BrokerSet, name: "{name}-{role}", role: main, nameLabel: broker, unowned: true}
      roles:
        - name: main
          at: spec
          when: &always [{each: $.spec.modes, path: name, equals: serving}]
          unless: *never
          replicas: replicas
          shards: shards
          perNode: false
          containers: sidecars
          initContainers: initContainers
          metadata: podMetadata
          labels: {broker: "{name}"}
          labelsFrom: [$.metadata.labels]
          annotationsFrom: [podAnnotations]
          podFields: {at: placement, names: [tolerations], moved: {nodeSelector: nodes}}
          apart: {topologyKey: spread, when: *always, unless: *never}
          rollout: {settings: update, maxSurge: 1, maxUnavailable: 0%, when: *always, unless: *never}
          operatorContainers:
            - {name: setup, init: true, sameAs: broker}
            - name: broker
              when: *always
              unless: *never
              resources: resources
              entry: under
              first: false
              only: [cpu, memory]
              heap: heap
              leastMemory: cache
              defaults:
                when: *always
                unless: *never
                requests: {cpu: 500m, memory: 1Gi}
                limits: {memory: 1Gi}
                leastLimits: {memory: 256Mi}
                fill: value
                zeroIsMissing: true
                setting: the broker's chart
        - each: spec.gateways
          optional: true
          defaultName: "gateway-{number}"
          template: template
          maxReplicas: most
          defaultMaxReplicas: 4
          hpa: {cpu: cpuTarget, memory: memoryTarget, metrics: metrics, defaultCpu: 70}
        - {name: migrate, at: spec.migration, job: ., template: template, onlyInRollout: true}
