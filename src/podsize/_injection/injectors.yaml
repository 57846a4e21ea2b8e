# These are in the form of the policy's `injectors`. Their rules were read in this source:
#   istio/istio 86c9f01fd735
#   linkerd/linkerd2 b24cd4059841
#   hashicorp/vault-k8s fbc5b1f0cd4d
#   hashicorp/consul-k8s a507b1d1e306
#   dapr/dapr d8450742ce32
#   GoogleCloudPlatform/gcs-fuse-csi-driver 5fcdc04a02d2
#   open-telemetry/opentelemetry-operator be8944414a87
# They act in this order, so a later one's `first` comes before an earlier one's.

- name: gcsfuse
  when:
    - podAnnotations: {gke-gcsfuse/volumes: ["true", "True"]}
  never:
    - podAnnotations: {gke-gcsfuse/volumes: ["false", "False"]}
  switches: {gke-gcsfuse/volumes: ["true", "True", "false", "False"]}
  unreadableSwitch: refuse
  containers:
    - {name: gke-gcsfuse-sidecar, position: first}
  replaces: true
  nativeSince: "1.29"
  nativeAnnotations: [gke-gcsfuse/enable-native-sidecar]
  nativeValues: {native: ["true", "True"], regular: ["false", "False"]}
  resources:
    requests: {cpu: 250m, memory: 256Mi, ephemeral-storage: 5Gi}
  sizeAnnotations:
    requests:
      cpu: gke-gcsfuse/cpu-request
      memory: gke-gcsfuse/memory-request
      ephemeral-storage: gke-gcsfuse/ephemeral-storage-request
    limits:
      cpu: gke-gcsfuse/cpu-limit
      memory: gke-gcsfuse/memory-limit
      ephemeral-storage: gke-gcsfuse/ephemeral-storage-limit
  sizeRule: pair
  unset: "0"
  unreadableSize: refuse

- name: consul
  when:
    - podAnnotations: {consul.hashicorp.com/connect-inject: &true ["true", "True", "TRUE", t, T, "1"]}
  never:
    - podAnnotations: {consul.hashicorp.com/connect-inject: &false ["false", "False", "FALSE", f, F, "0"]}
    - podAnnotations: {consul.hashicorp.com/connect-inject-status: "?*"}
    - namespaces: [kube-system, kube-public, local-path-storage, openebs, gmp-system, gke-managed-cim]
    - namespaceLabels: {openshift.io/cluster-monitoring: "*"}
  switches:
    consul.hashicorp.com/connect-inject: &boolean
      ["true", "True", "TRUE", t, T, "1", "false", "False", "FALSE", f, F, "0"]
  unreadableSwitch: refuse
  containers:
    - name: consul-connect-inject-init
      type: init
      resources: {requests: {cpu: 50m, memory: 25Mi}, limits: {memory: 150Mi}}
    - {name: consul-dataplane, position: first, nativePosition: last}
  repeatFor: consul.hashicorp.com/connect-service
  nativeAnnotations: [consul.hashicorp.com/enable-consul-dataplane-as-sidecar]
  sizeAnnotations:
    requests:
      cpu: consul.hashicorp.com/sidecar-proxy-cpu-request
      memory: consul.hashicorp.com/sidecar-proxy-memory-request
    limits:
      cpu: consul.hashicorp.com/sidecar-proxy-cpu-limit
      memory: consul.hashicorp.com/sidecar-proxy-memory-limit
  unreadableSize: refuse

- name: dapr
  when:
    - podAnnotations: {dapr.io/enabled: &truthy ["[Tt][Rr][Uu][Ee]", "[Yy][Ee][Ss]", "[Oo][Nn]", "[TtYy1]"]}
  never:
    - podAnnotations: {dapr.io/enabled: "*"}
      unless: [podAnnotations: {dapr.io/enabled: *truthy}]
  builtInControllersOnly: true
  containers:
    - name: daprd
  nativeAnnotations: [dapr.io/enable-native-sidecar]
  nativeValues: {native: *truthy, regular: ["[Ff]*", "[Nn]*", "[Oo][Ff][Ff]", "0"]}
  sizeAnnotations:
    requests: {cpu: dapr.io/sidecar-cpu-request, memory: dapr.io/sidecar-memory-request}
    limits: {cpu: dapr.io/sidecar-cpu-limit, memory: dapr.io/sidecar-memory-limit}
  unset: ""
  unreadableSize: drop-all

- name: istio
  when:
    - namespaceLabels: {istio-injection: enabled}
    - namespaceLabels: {istio.io/rev: "*"}
    - podLabels: {istio.io/rev: "*"}
      unless: [namespaceLabels: {istio.io/rev: "*"}]
    - podLabels: {sidecar.istio.io/inject: "true"}
      unless: [namespaceLabels: {istio.io/rev: "*"}, podLabels: {istio.io/rev: "*"}]
  never:
    - hostNetwork: true
    - namespaces: [kube-system, kube-public, kube-node-lease, local-path-storage]
    - podLabels: {sidecar.istio.io/inject: "false"}
    - podAnnotations: {sidecar.istio.io/inject: "false"}
      unless: [podLabels: {sidecar.istio.io/inject: "*"}]
    - namespaceLabels: {istio-injection: "*"}
      unless: [namespaceLabels: {istio-injection: enabled}]
    # A pod that is read back from a cluster has been through the injector. A template that
    # `istioctl kube-inject` wrote goes through it again.
    - {podAnnotations: {sidecar.istio.io/status: "*"}, hasNode: true}
    # A gateway's template adds no container and no size.
    - podAnnotations: {inject.istio.io/templates: gateway}
  switches: {sidecar.istio.io/interceptionMode: [REDIRECT, TPROXY, NONE]}
  unreadableSwitch: refuse
  revisionLabel: istio.io/rev
  containers:
    - name: istio-init
      otherNames: [istio-validation]
      type: init
      nativePosition: first
      omittedIf: {sidecar.istio.io/interceptionMode: NONE}
    - {name: istio-proxy, nativePosition: first}
    - {name: istio-proxy, type: app, template: grpc-agent}
    - {name: grpc-bootstrap-init, type: init, position: first, template: grpc-simple, resources: {}}
  templateAnnotation: inject.istio.io/templates
  defaultTemplate: sidecar
  emptyTemplates: [gateway]
  merges: true
  nativeSince: "1.33"
  nativeAnnotations: [sidecar.istio.io/nativeSidecar]
  nativeValues: {native: "*", regular: "false"}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi}
  sizeAnnotations:
    requests: {cpu: sidecar.istio.io/proxyCPU, memory: sidecar.istio.io/proxyMemory}
    limits: {cpu: sidecar.istio.io/proxyCPULimit, memory: sidecar.istio.io/proxyMemoryLimit}
  sizeRule: all
  unreadableSize: refuse

- name: linkerd
  when:
    - podAnnotations: {linkerd.io/inject: [enabled, ingress]}
    - namespaceAnnotations: {linkerd.io/inject: [enabled, ingress]}
  never:
    - hostNetwork: true
    - namespaces: [kube-system, cert-manager]
    - podAnnotations: {linkerd.io/inject: disabled}
    - namespaceLabels: {config.linkerd.io/admission-webhooks: disabled}
    - containers: [linkerd-proxy, linkerd-init, istio-proxy, istio-init]
  switches: {linkerd.io/inject: [enabled, ingress, disabled, ""]}
  containers:
    - name: linkerd-init
      otherNames: [linkerd-network-validator]
      type: init
      nativePosition: first
    - {name: linkerd-proxy, position: first}
    - name: linkerd-debug
      type: app
      onlyIf: {config.linkerd.io/enable-debug-sidecar: *true}
      resources: {}
  native: true
  nativeAnnotations:
    - config.linkerd.io/proxy-enable-native-sidecar
    - config.beta.linkerd.io/proxy-enable-native-sidecar
    - config.alpha.linkerd.io/proxy-enable-native-sidecar
  sizeAnnotations:
    requests:
      cpu: config.linkerd.io/proxy-cpu-request
      memory: config.linkerd.io/proxy-memory-request
      ephemeral-storage: config.linkerd.io/proxy-ephemeral-storage-request
    limits:
      cpu: config.linkerd.io/proxy-cpu-limit
      memory: config.linkerd.io/proxy-memory-limit
      ephemeral-storage: config.linkerd.io/proxy-ephemeral-storage-limit
  namespaceSizes: true

- name: opentelemetry
  when:
    - podAnnotations: {sidecar.opentelemetry.io/inject: "?*"}
    - namespaceAnnotations: {sidecar.opentelemetry.io/inject: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-java: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-java: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-nodejs: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-nodejs: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-python: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-python: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-dotnet: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-dotnet: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-apache-httpd: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-apache-httpd: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-go: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-go: "?*"}
    - podAnnotations: {instrumentation.opentelemetry.io/inject-nginx: "?*"}
    - namespaceAnnotations: {instrumentation.opentelemetry.io/inject-nginx: "?*"}
  languages:
    instrumentation.opentelemetry.io/inject-java: instrumentation.opentelemetry.io/java-container-names
    instrumentation.opentelemetry.io/inject-nodejs: instrumentation.opentelemetry.io/nodejs-container-names
    instrumentation.opentelemetry.io/inject-python: instrumentation.opentelemetry.io/python-container-names
    instrumentation.opentelemetry.io/inject-dotnet: instrumentation.opentelemetry.io/dotnet-container-names
    instrumentation.opentelemetry.io/inject-go: instrumentation.opentelemetry.io/go-container-names
    instrumentation.opentelemetry.io/inject-apache-httpd: instrumentation.opentelemetry.io/apache-httpd-container-names
    instrumentation.opentelemetry.io/inject-nginx: instrumentation.opentelemetry.io/inject-nginx-container-names
    instrumentation.opentelemetry.io/inject-sdk: instrumentation.opentelemetry.io/sdk-container-names
  languagesIn: instrumentation.opentelemetry.io/container-names
  containers:
    - name: otc-container
      sizedBy:
        annotation: sidecar.opentelemetry.io/inject
        group: opentelemetry.io
        kind: OpenTelemetryCollector
        where: {spec.mode: sidecar}
        resources: spec.resources
        initContainers: spec.initContainers
    - name: opentelemetry-auto-instrumentation-java
      type: init
      resources: &small {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 500m, memory: 256Mi}}
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-java
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.java.resources
    - name: opentelemetry-auto-instrumentation-nodejs
      type: init
      resources: &large {requests: {cpu: 50m, memory: 128Mi}, limits: {cpu: 500m, memory: 256Mi}}
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-nodejs
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.nodejs.resourceRequirements
    - name: opentelemetry-auto-instrumentation-python
      type: init
      resources: *small
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-python
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.python.resourceRequirements
    - name: opentelemetry-auto-instrumentation-dotnet
      type: init
      resources: *large
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-dotnet
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.dotnet.resourceRequirements
    - &apache
      name: otel-agent-source-container-clone
      type: init
      resources: &tiny {requests: {cpu: 1m, memory: 128Mi}, limits: {cpu: 500m, memory: 256Mi}}
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-apache-httpd
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.apacheHttpd.resourceRequirements
    - {<<: *apache, name: otel-agent-attach-apache}
    - &nginx
      name: otel-agent-source-container-clone
      type: init
      resources: *tiny
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-nginx
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.nginx.resourceRequirements
    - {<<: *nginx, name: otel-agent-attach-nginx}
    - name: opentelemetry-auto-instrumentation
      type: app
      resources: *small
      sizedBy:
        annotation: instrumentation.opentelemetry.io/inject-go
        group: opentelemetry.io
        kind: Instrumentation
        resources: spec.go.resourceRequirements
  nativeSince: "1.29"

- name: vault
  when:
    - podAnnotations: {vault.hashicorp.com/agent-inject: *true}
  never:
    - podAnnotations: {vault.hashicorp.com/agent-inject: *false}
    - podAnnotations: {vault.hashicorp.com/agent-inject: ""}
    - podAnnotations: {vault.hashicorp.com/agent-inject-status: injected}
  switches:
    vault.hashicorp.com/agent-inject: *boolean
    vault.hashicorp.com/agent-init-first: &optional ["true", "false", "True", "False", "TRUE", "FALSE", "[tTfF01]", ""]
    vault.hashicorp.com/agent-pre-populate: *optional
    vault.hashicorp.com/agent-pre-populate-only: *optional
  unreadableSwitch: refuse
  refusedIn: [kube-system, kube-public]
  containers:
    - name: vault-agent-init
      type: init
      firstIf: {vault.hashicorp.com/agent-init-first: *true}
      omittedIf: {vault.hashicorp.com/agent-pre-populate: *false}
    - name: vault-agent
      omittedIf: {vault.hashicorp.com/agent-pre-populate-only: *true}
  resources:
    requests: {cpu: 250m, memory: 64Mi}
    limits: {cpu: 500m, memory: 128Mi}
  sizeAnnotations:
    requests:
      cpu: vault.hashicorp.com/agent-requests-cpu
      memory: vault.hashicorp.com/agent-requests-mem
      ephemeral-storage: vault.hashicorp.com/agent-requests-ephemeral
    limits:
      cpu: vault.hashicorp.com/agent-limits-cpu
      memory: vault.hashicorp.com/agent-limits-mem
      ephemeral-storage: vault.hashicorp.com/agent-limits-ephemeral
  unset: ""
  unreadableSize: refuse
