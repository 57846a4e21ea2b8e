# A plugin, jsonnet and the generators that ask another system are not listed here, as nothing of
# what they deploy is counted. A set's Applications are checked like any others.
- group: argoproj.io
  kinds: [Application]
  upstream: argoproj/argo-cd 37ee0097cf85 (3.6.0)
  namespaceFrom: spec.destination.namespace
  fields:
    - path: metadata.annotations["argocd.argoproj.io/skip-reconcile"]
      only: ["true"]
      effect: stops Argo CD from deploying it
    - path: spec.syncPolicy.syncOptions.*
      only: [Force=true]
      when: [{path: spec.syncPolicy.syncOptions.*, only: [Replace=true]}]
      effect: deletes each workload and creates it again, instead of rolling it out
    - &kept
      path: spec.ignoreDifferences.*.jsonPointers.*
      matching: >-
        [cC]ontainers\b.*\bresources\b|\b(nodeSelector|affinity|tolerations)\b|[./](template|template[./]spec|containers)(/\d+|\[\d*\]\??)?$
      when: [{path: spec.syncPolicy.syncOptions.*, only: [RespectIgnoreDifferences=true]}]
      effect: keeps sizes or placement as the cluster has them
    - <<: *kept
      path: spec.ignoreDifferences.*.jqPathExpressions.*
    - path: operation.sync.source
      effect: syncs another source than the one in its spec
    - path: operation.sync.sources
      effect: syncs other sources than those in its spec
    - path: operation.sync.manifests
      effect: syncs other objects than those of its source
    - path: operation.sync.resources
      effect: syncs only some of its objects
- group: argoproj.io
  kinds: [ApplicationSet]
  upstream: argoproj/argo-cd 37ee0097cf85 (3.6.0)
  namespaceFrom: spec.template.spec.destination.namespace
  fields:
    - path: spec.syncPolicy.applicationsSync
      only: [create-only, create-delete]
      effect: leaves each Application that exists as it is, whatever the template now says
    - &unchanged
      path: spec.ignoreApplicationDifferences.*.jsonPointers.*
      matching: (?i)^(?!.*(image|targetRevision)).*spec[./]source
      effect: keeps an Application's source as the cluster has it
    - <<: *unchanged
      path: spec.ignoreApplicationDifferences.*.jqPathExpressions.*
