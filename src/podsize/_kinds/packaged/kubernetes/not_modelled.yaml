# A group's disruptionMode is not listed, as it only says how many of its pods a preemption takes.
- group: scheduling.k8s.io
  kinds: [PodGroup]
  upstream: &api kubernetes/api 10b39a39bcee (1.37)
  fields:
    - path: spec.schedulingConstraints.topology
      effect: &together keeps all of the group's pods in one domain
    - path: spec.resourceClaims
      effect: &devices ties the group's pods to devices
    - path: spec.parentCompositePodGroupName
      effect: makes the group's start depend on other groups
    - path: spec.priorityClassName
      effect: decides whom the group preempts
- group: batch
  kinds: [Job]
  upstream: *api
  fields:
    - {path: spec.scheduling.schedulingConstraints.topology, effect: *together}
    - {path: spec.scheduling.resourceClaims, effect: *devices}
- group: batch
  kinds: [CronJob]
  upstream: *api
  fields:
    - {path: spec.jobTemplate.spec.scheduling.schedulingConstraints.topology, effect: *together}
    - {path: spec.jobTemplate.spec.scheduling.resourceClaims, effect: *devices}
