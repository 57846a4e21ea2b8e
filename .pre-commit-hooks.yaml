- id: podsize
  name: podsize plan
  description: Fails when Kubernetes would refuse a pod, or the workloads do not fit.
  entry: podsize plan
  args: ["."]
  language: python
  files: \.(ya?ml|json|tpl)$
  # A quota concerns all workloads together, not only the changed files.
  pass_filenames: false
