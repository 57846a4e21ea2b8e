"""What the other clusters of a fleet cost a run that is about one, and what more patches cost.

Each cluster has ten applications. Nothing is cached.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import yaml
from gitops_repository import URL, chart_files, commit
from rounds import PODSIZE, Ratio, Task, report

Files = dict[str, object]
APPLICATIONS = [f"app-{number}" for number in range(10)]
OWN_SOURCE = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
SIZES = {"resources": {"requests": {"cpu": "200m", "memory": "256Mi"}}}
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: "NAME", namespace: shop}
spec:
  selector: {matchLabels: {app: "NAME"}}
  template:
    metadata: {labels: {app: "NAME"}}
    spec:
      containers:
        - name: app
          image: example.com/app:1
          resources: SIZES
"""


def chart() -> Files:
    template = DEPLOYMENT.replace("NAME", "{{ .Release.Name }}")
    template = template.replace("SIZES", "{{ toJson .Values.resources }}")
    return chart_files("charts/web", {"resources": {}}, {"web.yaml": template})


def made(version: str, kind: str, name: str, namespace: str, **spec: Any) -> dict[str, Any]:
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def kustomization(name: str, path: str) -> dict[str, Any]:
    kind = "kustomize.toolkit.fluxcd.io/v1", "Kustomization"
    return made(*kind, name, "flux-system", path=path, sourceRef=OWN_SOURCE)


def application_set(count: int) -> Files:
    """One ApplicationSet deploys a chart for each application to each cluster."""
    clusters, files = [f"c{number}" for number in range(count)], chart()
    for number, cluster in enumerate(clusters):
        own = {"resources": {"requests": {"cpu": f"{100 + number}m"}}}
        files |= {f"values/{cluster}/{name}.yaml": own for name in APPLICATIONS}
    lists = ({"app": name} for name in APPLICATIONS), ({"cluster": name} for name in clusters)
    helm = {"releaseName": "{{ .app }}", "valueFiles": ["/values/{{ .cluster }}/{{ .app }}.yaml"]}
    template = {
        "metadata": {"name": "{{ .app }}-{{ .cluster }}"},
        "spec": {
            "destination": {"name": "{{ .cluster }}", "namespace": "shop"},
            "source": {"repoURL": URL, "path": "charts/web", "helm": helm},
        },
    }
    matrix = {"matrix": {"generators": [{"list": {"elements": list(each)}} for each in lists]}}
    kind = "argoproj.io/v1alpha1", "ApplicationSet"
    spec = {"goTemplate": True, "generators": [matrix], "template": template}
    return files | {"argocd/set.yaml": made(*kind, "all", "argocd", **spec)}


def overlays(count: int) -> Files:
    """Flux deploys an overlay of each application's base to each cluster."""
    files: Files = {}
    for name in APPLICATIONS:
        text = DEPLOYMENT.replace("NAME", name).replace("SIZES", "{requests: {cpu: 100m}}")
        files[f"{name}/base/web.yaml"] = text
        files[f"{name}/base/kustomization.yaml"] = {"resources": ["web.yaml"]}
    for cluster in (f"c{number}" for number in range(count)):
        paths = {name: f"{name}/overlays/{cluster}" for name in APPLICATIONS}
        settings = {"resources": ["../../base"], "commonAnnotations": {"cluster": cluster}}
        files |= {f"{path}/kustomization.yaml": settings for path in paths.values()}
        own = map(kustomization, paths, paths.values())
        files[f"clusters/{cluster}/apps.yaml"] = yaml.safe_dump_all(own)
    return files


def patches(count: int) -> Files:
    """One overlay patches each of its HelmReleases."""
    names, kind = (
        [f"app-{n}.yaml" for n in range(count)],
        ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    )
    files, own = chart(), {"spec": {"chart": "./charts/web", "sourceRef": OWN_SOURCE}}
    for name in names:
        release = name.removesuffix(".yaml")
        files[f"apps/base/{name}"] = made(*kind, release, "shop", chart=own)
        files[f"apps/c0/{name}"] = made(*kind, release, "shop", values=SIZES)
    listed = [{"path": name} for name in names]
    files["apps/base/kustomization.yaml"] = {"resources": names}
    files["apps/c0/kustomization.yaml"] = {"resources": ["../base"], "patches": listed}
    return files | {"clusters/c0/apps.yaml": kustomization("apps", "apps/c0")}


CASES = (
    ("--env in {} clusters", application_set, (20, 2), "plan argocd --env c0", 1.5),
    (
        "write in {} clusters",
        overlays,
        (20, 2),
        "write clusters/c0 --request app-0:cpu=750m --diff",
        2,
    ),
    ("plan with {} patches", patches, (300, 30), "plan clusters/c0", 11),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="rounds to take the median of")
    runs, tasks, ratios = parser.parse_args().runs, {}, []
    with tempfile.TemporaryDirectory() as scratch:
        for label, make, (large, small), arguments, target in CASES:
            for count in (large, small):
                commit(folder := Path(scratch, f"{make.__name__}-{count}"), make(count))
                tasks[label.format(count)] = Task(folder, [[*PODSIZE, *arguments.split()]])
            ratios.append(Ratio(label.format(large), label.format(small), target))
        report(tasks, ratios, runs)


if __name__ == "__main__":
    main()
