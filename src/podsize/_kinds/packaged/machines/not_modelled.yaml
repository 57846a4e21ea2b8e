- group: kubevirt.io
  kinds: [VirtualMachine]
  upstream: kubevirt/api c3275b31894b
  fields:
    - {path: spec.preference, effect: may change the guest's devices and their overhead}
    - path: spec.dataVolumeTemplates
      effect: runs pods that fill the disks
    - path: spec.template.metadata.annotations["hooks.kubevirt.io/hookSidecars"]
      effect: &sidecars adds sidecars
      adds: hook-sidecar-*
    - path: spec.template.spec.domain.devices.interfaces.*.binding
      effect: may add a sidecar and memory
    - {path: spec.template.spec.domain.devices.filesystems, effect: *sidecars, adds: virtiofs-*}
    - {path: spec.template.spec.domain.firmware.kernelBoot.container, effect: *sidecars}
    - {path: spec.template.spec.volumes.*.*.hotpluggable, effect: &attaches runs a pod to attach a disk}
    - {path: spec.template.spec.utilityVolumes, effect: *attaches}
    - {path: spec.template.spec.networks.*.multus, effect: may ask for a device of the node}
    - {path: spec.template.spec.resourceClaims, effect: asks for devices}
    - {path: spec.template.spec.domain.memory.reservedOverhead, effect: &memory adds memory}
    - {path: spec.template.spec.livenessProbe|readinessProbe.exec, effect: *memory}
    - {path: spec.template.spec.domain.launchSecurity.snp|tdx, evenEmpty: true, effect: *memory}
    - {path: spec.template.spec.domain.ioThreads.supplementalPoolThreadCount, effect: adds CPU}
    - path: spec.template.spec.domain.cpu.model
      but: [host-model, host-passthrough]
      effect: &places limits the nodes that can run it
    - {path: spec.template.spec.domain.cpu.features, effect: *places}
    - {path: spec.template.spec.domain.cpu.realtime|numa, evenEmpty: true, effect: *places}
