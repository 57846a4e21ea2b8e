# The fields that are neither followed nor listed here decide when and as whom Flux applies, or
# what it does after a failure or a deletion.
- group: kustomize.toolkit.fluxcd.io
  kinds: [Kustomization]
  upstream: fluxcd/kustomize-controller v1.9.4
  namespaceFrom: spec.targetNamespace
  fields:
    - {path: spec.suspend, effect: keeps the pods of an earlier revision running}
    - path: spec.ignore.*.paths.*
      matching: |-
        (?x) ^(/spec(/jobTemplate(/spec)?)?(/template(/spec(/\w*[cC]ontainers(/\d+)?)?)?)?)?$
        | /(resources|hard|minReplicas|maxReplicas|values)(/|$)
        | /(nodeSelector|affinity|tolerations|topologySpreadConstraints)(/|$)
      effect: leaves sizes or placement as the cluster has them

- group: helm.toolkit.fluxcd.io
  kinds: [HelmRelease]
  upstream: fluxcd/helm-controller v1.6.3
  namespaceFrom: spec.targetNamespace
  fields:
    - {path: spec.suspend, effect: keeps the pods of an earlier revision running}
    - {path: spec.upgrade.preserveValues, effect: keeps sizes and counts of the last release}

- group: fluxcd.controlplane.io
  kinds: [FluxInstance]
  upstream: controlplaneio-fluxcd/flux-operator 17c6aea
  namespaceFrom: metadata.namespace
  fields:
    # Its components, cluster.size and sharding only change those pods too.
    - {path: spec.distribution, effect: runs the pods of Flux's controllers}

- group: fluxcd.controlplane.io
  kinds: [ResourceSet]
  upstream: controlplaneio-fluxcd/flux-operator 17c6aea
  fields:
    - path: metadata.annotations["fluxcd.controlplane.io/reconcile"]
      only: [disabled]
      effect: keeps the pods of an earlier revision running
