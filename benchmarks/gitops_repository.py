"""A generated GitOps repository: one chart renders each environment's Argo CD Applications.

They share three charts. The last commit gives one release in production a new image, and the one
before it a new size. To look at one, or to profile podsize on it:

    python gitops_repository.py FOLDER [TIMES]
"""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

import yaml

RELEASES, WORKLOADS = 70, 300
"""In each environment."""
ENVIRONMENTS = ("production", "staging", "integration")
ROOT_CHART = "charts/applications"
CHARTS = ("frontend", "backend", "pipeline")
URL = "https://example.com/platform/deployments.git"

APPLICATIONS = """\
{{- range .Values.applications }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ .name }}
  namespace: argocd
spec:
  project: default
  source:
    repoURL: {{ $.Values.repository }}
    path: charts/{{ .chart }}
    helm:
      values: |
        environment: {{ $.Values.environment }}
        {{- toYaml .values | nindent 8 }}
  destination:
    server: https://kubernetes.default.svc
    namespace: {{ .team }}
{{- end }}
"""
HELPERS = """\
{{- define "labels" -}}
app.kubernetes.io/name: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .own.name }}
{{- end }}

{{- define "pod" -}}
serviceAccountName: {{ .root.Release.Name }}
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
containers:
  - name: app
    image: example.com/{{ .root.Release.Name }}:{{ .root.Values.tag }}
    args: [{{ .own.name }}]
    envFrom:
      - configMapRef: {name: {{ .root.Release.Name }}}
    env:
      {{- range $name, $value := .root.Values.env }}
      - name: {{ $name }}
        value: {{ quote $value }}
      {{- end }}
    resources:
      {{- toYaml .own.resources | nindent 6 }}
  - name: proxy
    image: example.com/proxy:2
    resources:
      {{- toYaml .root.Values.proxy.resources | nindent 6 }}
{{- end }}
"""
DEPLOYMENTS = """\
{{- range .Values.deployments }}
{{- $context := dict "root" $ "own" . }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ .name }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels:
      {{- include "labels" $context | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "labels" $context | nindent 8 }}
    spec:
      {{- include "pod" $context | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $.Release.Name }}-{{ .name }}
spec:
  selector:
    {{- include "labels" $context | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: 8080}
{{- end }}
"""
CRON_JOBS = """\
{{- range .Values.cronJobs }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ $.Release.Name }}-{{ .name }}
spec:
  schedule: "0 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          {{- include "pod" (dict "root" $ "own" .) | nindent 10 }}
{{- end }}
"""
SETTINGS = """\
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  ENVIRONMENT: {{ .Values.environment }}
"""


def values_file(environment: str) -> str:
    return f"{ROOT_CHART}/values-{environment}.yaml"


def resources(rng: Random) -> dict[str, Any]:
    cpu, memory = rng.randrange(10, 2000), rng.randrange(64, 4096)
    return {
        "requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"},
        "limits": {"memory": f"{2 * memory}Mi"},
    }


def application(number: int, workloads: int, rng: Random) -> dict[str, Any]:
    values = {
        "tag": f"v{rng.randrange(1000)}",
        "env": {f"SETTING_{n}": f"{rng.getrandbits(64):x}" for n in range(10)},
        "deployments": [
            {"name": f"worker-{n}", "replicas": rng.randrange(1, 5), "resources": resources(rng)}
            for n in range(workloads - workloads // 2)
        ],
        "cronJobs": [
            {"name": f"task-{n}", "resources": resources(rng)} for n in range(workloads // 2)
        ],
    }
    chart, team = CHARTS[number % len(CHARTS)], f"team-{number // 7}"
    return {"name": f"service-{number}", "chart": chart, "team": team, "values": values}


def environment_values(name: str, releases: int, workloads: int) -> dict[str, Any]:
    rng, (each, spare) = Random(name), divmod(workloads, releases)
    applications = [application(n, each + (n < spare), rng) for n in range(releases)]
    return {"environment": name, "applications": applications}


def chart_files(folder: str, values: object, templates: dict[str, str]) -> dict[str, object]:
    about = {"apiVersion": "v2", "name": Path(folder).name, "version": "1.0.0"}
    files = {"Chart.yaml": about, "values.yaml": values}
    files |= {f"templates/{name}": text for name, text in templates.items()}
    return {f"{folder}/{name}": content for name, content in files.items()}


def commit(folder: Path, files: Mapping[str, object]) -> None:
    for name, content in files.items():
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    for arguments in ("init -q", f"config remote.origin.url {URL}", "add --all", "commit -qm Edit"):
        subprocess.run([*git, *arguments.split()], cwd=folder, check=True)


def generate(folder: Path, releases: int, workloads: int) -> None:
    values = {name: environment_values(name, releases, workloads) for name in ENVIRONMENTS}
    named = [{"name": n, "paths": [ROOT_CHART], "values": [values_file(n)]} for n in ENVIRONMENTS]
    policy = {"apiVersion": "podsize.dev/v1", "kind": "Policy", "spec": {"environments": named}}
    files = chart_files(ROOT_CHART, {"repository": URL}, {"applications.yaml": APPLICATIONS})
    files |= {values_file(name): own for name, own in values.items()} | {"podsize.yaml": policy}
    templates = {
        "_helpers.tpl": HELPERS,
        "deployments.yaml": DEPLOYMENTS,
        "cronjobs.yaml": CRON_JOBS,
        "settings.yaml": SETTINGS,
    }
    for name in CHARTS:
        defaults = {"proxy": {"resources": resources(Random(name))}}
        files |= chart_files(f"charts/{name}", defaults, templates)
    commit(folder, files)
    changed = values["production"]["applications"][0]["values"]
    changed["deployments"][0]["resources"]["limits"]["memory"] = "16Gi"
    commit(folder, {values_file("production"): values["production"]})
    changed["tag"] = "v1000"
    commit(folder, {values_file("production"): values["production"]})


if __name__ == "__main__":
    times = int(sys.argv[2]) if sys.argv[2:] else 1
    generate(Path(sys.argv[1]), times * RELEASES, times * WORKLOADS)
