- id: podsize
  name: podsize plan
  description: Fails when Kubernetes would refuse a pod, or the workloads do not fit.
  entry: podsize plan
  args: ["."]
  language: python
  # Manifests, and what Helm, Kustomize, Flux and helmfile build them from.
  files: &read (?i)(\.(ya?ml|json|tpl|gotmpl|tgz|env|properties|conf)|(^|/)(Kustomization|(Chart|requirements)\.lock|\.(helm|source)ignore))$
  # Other tools' settings.
  exclude: &unread ^\.(git(hub|lab)|circleci|devcontainer|vscode|pre-commit|yamllint)|(^|/)(package(-lock)?|renovate|tsconfig)\.json$
  # A quota concerns all workloads together, not only the changed files.
  pass_filenames: false

- id: podsize-diff
  name: podsize diff
  description: Fails only on the errors that this commit adds, and shows what it changes.
  entry: podsize diff --base=HEAD
  args: ["."]
  language: python
  files: *read
  exclude: *unread
  pass_filenames: false
  stages: [pre-commit]
