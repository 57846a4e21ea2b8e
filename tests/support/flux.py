"""Small Flux repositories, in the working directory."""

from pathlib import Path

from support.builders import manifest, write_yaml

OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
TEMPLATE = """apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: app
          image: example.invalid/web
          resources: {{ toJson .Values.resources }}
"""


def put(name, *objects):
    return write_yaml(Path(name), *objects)


def text(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)


def chart(folder="charts/web", version="1.0.0", replicas=1, **fields):
    put(f"{folder}/Chart.yaml", {"apiVersion": "v2", "name": "web", "version": version, **fields})
    resources = {"requests": {"cpu": "100m", "memory": "128Mi"}}
    put(f"{folder}/values.yaml", {"replicas": replicas, "resources": resources})
    text(f"{folder}/templates/web.yaml", TEMPLATE)


def web(name="web", replicas=1, memory="1Gi"):
    content = TEMPLATE.replace("{{ .Release.Name }}", name)
    content = content.replace("{{ .Values.replicas }}", str(replicas))
    block = f"\n            requests:\n              cpu: 100m\n              memory: {memory}"
    return content.replace(" {{ toJson .Values.resources }}", block)


def kustomization(path, name="apps", **spec):
    spec = {"interval": "10m", "prune": True, "sourceRef": OWN, "path": path, **spec}
    version = "kustomize.toolkit.fluxcd.io/v1"
    return manifest(version, "Kustomization", name, spec, namespace="flux-system")


def release(name="web", **spec):
    if "chartRef" not in spec:
        spec.setdefault("chart", {"spec": {"chart": "./charts/web", "sourceRef": OWN}})
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, spec, namespace="shop")


def instance(version="2.x", **spec):
    spec["distribution"] = {"version": version, "registry": "ghcr.io/fluxcd"}
    api = "fluxcd.controlplane.io/v1"
    return manifest(api, "FluxInstance", "flux", spec, namespace="flux-system")


def source(kind, name, namespace="shop", **spec):
    return manifest("source.toolkit.fluxcd.io/v1", kind, name, spec, namespace=namespace)


def holding(kind, name, namespace="shop", **data):
    field = "stringData" if kind == "Secret" else "data"
    return manifest("v1", kind, name, namespace=namespace, **{field: data})


def budget(memory="2Gi"):
    spec = {"hard": {"requests.memory": memory}}
    return manifest("v1", "ResourceQuota", "budget", spec, namespace="shop")


def read(*paths, **options):
    from podsize._environments.reading import read_paths
    from podsize._sources.source import RenderOptions

    return read_paths(paths, RenderOptions(**options))


def replicas(contents):
    objects = (document.data for document in contents.documents)
    return {
        f"{data['metadata'].get('namespace')}/{data['metadata']['name']}": data["spec"]["replicas"]
        for data in objects
        if data["kind"] == "Deployment"
    }
