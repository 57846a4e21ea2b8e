"""The laws of writing, for each place where a GitOps repository can keep a size."""

import errno
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from support.argo import URL
from support.builders import program
from support.flux import TEMPLATE, chart, kustomization, release, text, web
from support.writing import commit_all, files, moved_since_commit, written

SIZES = "resources:\n  requests:\n    cpu: '200m'  # peak\n\n# the end\n"
RELEASE = yaml.dump(release())
FROM_MAP = RELEASE + "  valuesFrom: [{kind: ConfigMap, name: a}]\n"
CLUSTER = yaml.dump(kustomization("./apps"))
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\ndata:\n"
APPLICATION = f"""\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: web, namespace: argocd}}
spec:
  destination: {{name: in-cluster, namespace: shop}}
  source:
    repoURL: {URL}
    path: charts/web
    helm:
"""
HELMFILE = "releases:\n- name: web\n  chart: ../charts/web\n  values:\n"


def sizes(depth):
    return "".join(" " * depth * bool(line) + line + "\n" for line in SIZES.splitlines())


SIZED = web().replace("100m", "'200m'  # peak")
PLACES = {
    "plain file": {"top/web.yaml": SIZED},
    "bare chart": {
        "top/Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\n",
        "top/templates/web.yaml": TEMPLATE.replace("{{ .Release.Name }}", "web"),
        "top/values.yaml": f"replicas: 1\n{SIZES}",
    },
    "bare overlay": {"top/kustomization.yaml": "resources: [web.yaml]\n", "top/web.yaml": SIZED},
    "bare overlay's patch": {
        "base/kustomization.yaml": "resources: [web.yaml]\n",
        "base/web.yaml": web(),
        "top/kustomization.yaml": "resources: [../base]\npatches: [{path: web.yaml}]\n",
        "top/web.yaml": SIZED,
    },
    "directory": {
        "top/web.yaml": APPLICATION.replace("charts/web\n    helm:", "apps"),
        "apps/web.yaml": SIZED,
    },
    "release values": {"top/web.yaml": f"{RELEASE}  values:\n{sizes(4)}"},
    "config map": {"top/web.yaml": f"{FROM_MAP}---\n{CONFIG_MAP}  values.yaml: |\n{sizes(4)}"},
    "generator file": {
        "top/flux.yaml": CLUSTER,
        "apps/web.yaml": FROM_MAP,
        "apps/sizes.yaml": SIZES,
        "apps/names.yaml": "nameReference:\n- kind: ConfigMap\n"
        "  fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]\n",
        "apps/kustomization.yaml": "resources: [web.yaml]\nconfigurations: [names.yaml]\n"
        "configMapGenerator: [{name: a, namespace: shop, files: [values.yaml=sizes.yaml]}]\n",
    },
    "variable": {
        "top/flux.yaml": CLUSTER + "  postBuild:\n    substitute: {CPU: '200m'}  # peak\n",
        "apps/web.yaml": web().replace("100m", "${CPU}"),
    },
    "deployed manifest": {
        "top/flux.yaml": CLUSTER,
        "apps/kustomization.yaml": "resources: [web.yaml]\n",
        "apps/web.yaml": SIZED,
    },
    "values object": {"top/web.yaml": f"{APPLICATION}      valuesObject:\n{sizes(8)}"},
    "values text": {"top/web.yaml": f"{APPLICATION}      values: |\n{sizes(8)}"},
    "parameter": {
        "top/web.yaml": f"{APPLICATION}      parameters:\n"
        "      - {name: resources.requests.cpu, value: '200m'}  # peak\n"
    },
    "value file": {
        "top/web.yaml": f"{APPLICATION}      valueFiles: [/sizes.yaml]\n",
        "sizes.yaml": SIZES,
    },
    "parent chart": {
        "top/Chart.yaml": "apiVersion: v2\nname: top\nversion: 1.0.0\n",
        "top/templates/web.yaml": APPLICATION + "      valuesObject: {{ toJson .Values.web }}\n",
        "top/values.yaml": f"web:\n{sizes(2)}",
    },
    "helmfile values": {"top/helmfile.yaml": f"{HELMFILE}  -\n{sizes(4)}"},
    "helmfile file": {"top/helmfile.yaml": f"{HELMFILE}  - sizes.yaml\n", "top/sizes.yaml": SIZES},
    "helmfile template": {
        "top/helmfile.yaml": f"{HELMFILE}  - sizes.yaml.gotmpl\n",
        "top/sizes.yaml.gotmpl": SIZES.replace("'200m'", '{{ .Values | get "cpu" "200m" }}'),
    },
}


def in_both(name, content):
    return {
        name.replace("ENV", each): content.replace("ENV", each)
        for each in ("staging", "production")
    }


FLUX = in_both("clusters/ENV/flux.yaml", CLUSTER.replace("./apps", "./apps/ENV"))
OVERLAYS = {
    **in_both("apps/ENV/kustomization.yaml", "resources: [../base]\n"),
    "apps/base/kustomization.yaml": "resources: [web.yaml]\n",
}
ARGO = APPLICATION.replace("in-cluster", "ENV") + "      valueFiles: [/sizes.yaml]\n"
SHARED = {
    "bare overlay": ("apps", {**OVERLAYS, "apps/base/web.yaml": SIZED}),
    "deployed overlay": ("clusters", {**FLUX, **OVERLAYS, "apps/base/web.yaml": SIZED}),
    "release": (
        "clusters",
        {**FLUX, **OVERLAYS, "apps/base/web.yaml": f"{RELEASE}  values:\n{sizes(4)}"},
    ),
    "application": ("clusters", {**in_both("clusters/ENV/web.yaml", ARGO), "sizes.yaml": SIZES}),
}
"""The folder of the environments, and files in which production has no layer of its own."""
POLICY = """\
apiVersion: podsize.dev/v1
kind: Policy
spec:
  classes: [{name: all, default: true, resources: {requests: {ephemeral-storage: 77Mi}}}]
"""


def no_space(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("place", PLACES)
def test_only_the_value_changes_and_all_at_once(cli, place, monkeypatch, tmp_path):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f".{name}"))
    if "helmfile" in place:
        program("helmfile")
    monkeypatch.setenv("HELMFILE_UPGRADE_NOTICE_DISABLED", "true")
    chart()
    for name, content in PLACES[place].items():
        text(name, content.replace("\n", "\r\n"))
        Path(name).chmod(0o640)
    commit_all()
    write, old = ("write", "top", "--helmfile", "--request", "cpu=300m"), files()
    new = {name: content.replace(b"200m", b"300m") for name, content in old.items()}

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", no_space)
        failed = cli(*write)
    assert ("no space left" in failed.err, files()) == (True, old), failed.err

    assert (cli(*write).status, files()) == (0, new)
    assert {Path(name).stat().st_mode & 0o777 for name in PLACES[place]} == {0o640}
    assert cli(*write, "--check").status == 0
    assert moved_since_commit(cli, "top", "--helmfile") == [(None, "web", "requests.cpu", "300m")]

    back = cli(*write[:-1], "cpu=200m", "--diff")
    assert files() == new
    subprocess.run(["patch", "-p0", "--binary"], input=back.out.encode(), check=True)
    assert files() == old


@pytest.mark.parametrize("layout", SHARED)
@pytest.mark.parametrize(
    ("flags", "field", "new"),
    [
        (["--request", "cpu=300m"], "requests.cpu", "300m"),
        (["--policy", ".policy.yaml"], "requests.ephemeral-storage", "77Mi"),
    ],
    ids=["asked", "derived"],
)
def test_a_shared_value_gets_a_layer_and_diff_shows_only_that(cli, layout, flags, field, new):
    top, contents = SHARED[layout]
    chart()
    for name, content in {**contents, ".policy.yaml": POLICY}.items():
        text(name, content)
    commit_all()

    written(cli, f"{top}/production", *flags)

    [(environment, *change)] = moved_since_commit(cli, top)
    assert ("production" in environment, change) == (True, ["web", field, new])


SET = """\
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: web, namespace: argocd}
spec:
  generators: [{list: {elements: [{env: staging}, {env: production}]}}]
  template:
    metadata: {name: 'web-{{env}}'}
    spec:
      destination: {name: '{{env}}', namespace: shop}
      source: {repoURL: URL, path: charts/web, helm: {releaseName: web}}
""".replace("URL,", f"'{URL}',")
ONE_FOLDER = {
    "deployer's patch": {**in_both("top/ENV/flux.yaml", CLUSTER), "apps/web.yaml": SIZED},
    "application set": {"top/set.yaml": SET},
    "helmfile": {
        "top/helmfile.yaml": "environments: {staging: {}, production: {}}\n---\n"
        f"{HELMFILE}  - sizes.yaml\n",
        "top/sizes.yaml": SIZES,
    },
}
"""Both environments are deployed from the very same files."""


@pytest.mark.parametrize("layout", ONE_FOLDER)
def test_one_of_two_environments_with_the_same_files_moves_alone(cli, layout, monkeypatch):
    if layout == "helmfile":
        program("helmfile")
    monkeypatch.setenv("HELMFILE_UPGRADE_NOTICE_DISABLED", "true")
    chart()
    for name, content in ONE_FOLDER[layout].items():
        text(name, content)
    commit_all()

    result = cli("write", "top", "--helmfile", "--env", "production", "--request", "cpu=300m")

    assert result.status == 0, result.err
    [(environment, *change)] = moved_since_commit(cli, "top", "--helmfile")
    assert ("production" in environment, change) == (True, ["web", "requests.cpu", "300m"])
