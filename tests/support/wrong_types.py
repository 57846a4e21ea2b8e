"""Declarations that use every field that podsize reads, and each with one field made wrong."""

import json
import shutil
from copy import deepcopy

import yaml

from support.builders import ROOT

WRONG = (None, True, -1.5, "x", ["x"], [{"x": 1}], {"x": [1]})
URL = "https://example.com/shop/deploy.git"
_FLUX = "{kind: GitRepository, name: flux-system, namespace: flux-system}"
_PATCH = "{patch: '- {op: add, path: /spec/paused, value: false}', target: {kind: Deployment}}"
_COMMON = """\
  targetNamespace: shop
  commonMetadata: {labels: {a: b}, annotations: {a: b}}
  kubeConfig: {secretRef: {name: far}}
"""
_DATA = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: data, namespace: shop}
data: {values.yaml: "replicas: 3", cpu: 200m}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: sizes, namespace: shop}
data: {WORKERS: "2"}
"""
SAMPLES = {
    "HelmRelease": f"""\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {{name: web, namespace: shop}}
spec:
{_COMMON}
  releaseName: web
  chart:
    spec:
      chart: charts/web
      version: 1.0.0
      valuesFiles: [charts/web/values.yaml]
      ignoreMissingValuesFiles: true
      sourceRef: {_FLUX}
  install: {{disableHooks: true, disableSchemaValidation: true}}
  valuesFrom:
    - {{kind: ConfigMap, name: data, optional: true}}
    - {{kind: ConfigMap, name: data, valuesKey: cpu, targetPath: resources.requests.cpu}}
  values: {{resources: {{requests: {{memory: 1Gi}}}}}}
  postRenderers:
    - kustomize:
        patches: [{_PATCH}]
        patchesJson6902: [{{target: {{kind: Job, name: a}}, patch: [{{op: remove, path: /a}}]}}]
        images: [{{name: a, newTag: b}}]
""",
    "Kustomization": f"""\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: web, namespace: shop}}
spec:
{_COMMON}
  sourceRef: {_FLUX}
  path: overlay
  namePrefix: a-
  nameSuffix: -z
  patches: [{_PATCH}]
  patchesStrategicMerge: [{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: worker}}}}]
  images: [{{name: a, newName: b, newTag: c}}]
  components: [absent]
  ignoreMissingComponents: true
  postBuild: {{substitute: {{A: b}}, substituteFrom: [{{kind: ConfigMap, name: sizes}}]}}
""",
    "Application": f"""\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: web, namespace: argocd}}
spec:
  project: default
  destination: {{server: "https://kubernetes.default.svc", namespace: shop}}
  ignoreDifferences: [{{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}}]
  syncPolicy: {{managedNamespaceMetadata: {{labels: {{a: b}}}}, syncOptions: [Prune=true]}}
  sources:
    - {{repoURL: "{URL}", ref: own, targetRevision: HEAD}}
    - repoURL: {URL}
      path: charts/web
      helm:
        releaseName: web
        namespace: shop
        kubeVersion: "1.33"
        apiVersions: [a/v1]
        valueFiles: [$own/values/staging.yaml]
        ignoreMissingValueFiles: true
        values: "replicas: 3"
        valuesObject: {{replicas: 4}}
        parameters: [{{name: a, value: b, forceString: true}}]
        fileParameters: [{{name: c, path: values.yaml}}]
""",
    "Application of overlays": f"""\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: web}}
spec:
  destination: {{name: far, namespace: shop}}
  sources:
    - repoURL: {URL}
      path: overlay
      kustomize:
        namePrefix: a-
        namespace: shop
        images: ["a=b:c"]
        replicas: [{{name: worker, count: 2}}]
        patches: [{_PATCH}]
        components: []
        commonLabels: {{a: b}}
        commonAnnotations: {{a: b}}
    - {{repoURL: "{URL}", path: plain, directory: {{recurse: true, include: "*", exclude: a}}}}
""",
    "ApplicationSet": f"""\
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: web, namespace: argocd}}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - matrix:
        generators:
          - list: {{elements: [{{a: b, values: {{c: d}}}}], elementsYaml: "[]"}}
          - git:
              repoURL: {URL}
              revision: HEAD
              pathParamPrefix: p
              directories: [{{path: plain, exclude: false}}]
              values: {{e: "{{{{ .a }}}}"}}
        template: {{metadata: {{labels: {{a: b}}}}}}
      selector: {{matchExpressions: [{{key: a, operator: In, values: [b]}}]}}
    - git: {{repoURL: "{URL}", files: [{{path: none/*.yaml}}]}}
  templatePatch: "spec: {{project: default}}"
  template:
    metadata: {{name: "web-{{{{ .a }}}}"}}
    spec:
      destination: {{name: far, namespace: shop}}
      source: {{repoURL: "{URL}", path: plain}}
""",
    "Policy": f"""\
apiVersion: podsize.dev/v1
kind: Policy
spec:
  environments:
    - name: production
      paths: [plain]
      values: []
      set: {{}}
      namespace: shop
      kubeVersion: "1.33"
      apiVersions: [a/v1]
      variables: {{A: b}}
      existing: [data.yaml]
      context: far
    - {{name: chart, paths: [charts/web], values: values/staging.yaml, set: [a=b], release: web}}
  exclude: ["**/starters/**"]
  repositories: {{"{URL}": .}}
  charts: {{"oci://example.com/web": charts/web}}
  templateKinds: [{{group: example.com, kind: Blueprint}}]
  nodePools:
    - {{name: a, min: 1, max: 3, allocatable: {{cpu: 4, memory: 8Gi}}, labels: {{a: b}}}}
  recommend: [{{target: "*", min: {{cpu: 10m}}, resources: [cpu], maxStep: 50, keepQos: true}}]
  injectors:
    - name: mesh
      when: [{{podLabels: {{app: worker}}, unless: [{{namespaces: [a]}}]}}]
      containers: [{{name: proxy, position: first}}]
      resources: {{requests: {{cpu: 100m}}}}
      sizeAnnotations: {{requests: {{cpu: example.com/cpu}}}}
""",
}


def repository(folder, name):
    """Write the sample and all that it uses. Return its file, and the command that plans it."""
    shutil.copytree(ROOT / "examples/argocd", folder, dirs_exist_ok=True)
    worker = (ROOT / "examples/gitops/apps/base/worker.yaml").read_text()
    for part in ("plain", "overlay"):
        (folder / part).mkdir()
        (folder / part / "worker.yaml").write_text(worker.replace("${WORKERS}", "2"))
    (folder / "overlay/kustomization.yaml").write_text("resources: [worker.yaml]")
    (folder / "data.yaml").write_text(_DATA)
    file = folder / ("podsize.yaml" if name == "Policy" else "sample.yaml")
    file.write_text(SAMPLES[name])
    return file, ["plan", *([] if name == "Policy" else [file.name, "data.yaml"])]


def _changed(value, wrong):
    """Copies, in each of which one value at any depth is `wrong`."""
    steps = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for step in steps:
        children = _changed(value[step], wrong) if isinstance(value[step], dict | list) else ()
        for child in (wrong, *children):
            copy = deepcopy(value)
            copy[step] = child
            yield copy


def try_each_field(cli, folder, name, wrongs=WRONG):
    """`cli` lets an exception through."""
    file, command = repository(folder, name)
    for wrong in wrongs:
        for data in _changed(yaml.safe_load(SAMPLES[name]), wrong):
            file.write_text(json.dumps(data))
            result = cli(*command)
            assert result.status < 2 or "error: " in result.err, data
