"""Argo CD's objects, a chart for them to deploy, and a checkout for both."""

from pathlib import Path

from support.builders import container, deployment, manifest, write_yaml

URL = "https://git.example.invalid/shop.git"
OWN_CLUSTER = "https://kubernetes.default.svc"
_TEMPLATE = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  annotations: {values: {{ toJson .Values | quote }}, namespace: {{ .Release.Namespace }}}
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


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def web_chart(folder="charts/web"):
    write(f"{folder}/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    write(f"{folder}/templates/web.yaml", _TEMPLATE)
    values = "replicas: 1\nresources:\n  requests: {cpu: 100m, memory: 128Mi}\n"
    write(f"{folder}/values.yaml", values)


def web_file(path, name="web", replicas=1, **metadata):
    app = container(requests={"cpu": "100m", "memory": "128Mi"})
    return write_yaml(
        Path(path), deployment(app, name=name, spec={"replicas": replicas}, **metadata)
    )


def source(path, **settings):
    return {"repoURL": URL, "path": path, **settings}


def application_spec(*sources, namespace="shop", destination=None, **spec):
    destination = {"namespace": namespace, **(destination or {"server": OWN_CLUSTER})}
    listed = {"source": sources[0]} if len(sources) == 1 else {"sources": list(sources)}
    return {"project": "default", "destination": destination, **listed, **spec}


def application(*sources, name="web", **spec):
    body = application_spec(*sources, **spec)
    return manifest("argoproj.io/v1alpha1", "Application", name, body, namespace="argocd")


def application_set(generators, name, template_spec, **spec):
    template = {"metadata": {"name": name}, "spec": template_spec}
    body = {"generators": generators, "template": template, **spec}
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", "set", body, namespace="argocd")


def plan_of(cli, *objects, flags=()):
    write_yaml(Path("argocd/apps.yaml"), *objects)
    return cli("plan", "argocd", "-o", "json", *flags).json


def counts(plan):
    """The declared replicas of each workload."""
    return {
        f"{each['namespace']}/{each['name']}": each["podSets"][0]["count"]["declared"]
        for each in plan["workloads"]
    }


def reasons(plan):
    return [(each["name"], each["reason"]) for each in plan["uncounted"]]


def findings(plan, code):
    return [each for each in plan["findings"] if each["code"] == code]


def line_at(finding):
    return Path(finding["file"]).read_text().split("\n")[finding["line"] - 1].strip()
