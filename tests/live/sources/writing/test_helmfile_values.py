"""Writing to a helmfile's releases, confirmed by the real helmfile."""

import shutil
from pathlib import Path

import pytest

from support.argo import web_chart, web_file, write
from support.builders import ROOT, policy_data, program, write_yaml
from support.writing import printed, sizes_in, written

WRITE = ".", "--helmfile", "--request", "cpu=300m"
VALUES = "resources:\n  requests:\n    cpu: 200m # peak\n"
RELEASE = "releases:\n- name: web\n  namespace: shop\n  chart: ./charts/web\n"
ENVIRONMENTS = "environments:\n  prod: {values: [prod.yaml]}\n  dev: {values: [dev.yaml]}\n---\n"


@pytest.fixture(autouse=True)
def chart(cli, monkeypatch, tmp_path):
    program("helmfile")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f".{name}"))
    monkeypatch.setenv("HELMFILE_UPGRADE_NOTICE_DISABLED", "true")
    web_chart()


def cpu_in(environment="default"):
    objects = printed("helmfile", "template", "--skip-deps", f"--environment={environment}")
    return sizes_in(objects)["requests"]["cpu"]


@pytest.mark.parametrize(
    ("entry", "file"),
    [
        ("", "helmfile.yaml"),
        ("  values: [web.yaml]\n", "web.yaml"),
        ("  values:\n  - web.yaml\n  - resources: {requests: {cpu: 250m}}\n", "helmfile.yaml"),
        ("  set:\n  - {name: resources.requests.cpu, value: 250m}\n", "helmfile.yaml"),
    ],
)
def test_the_value_is_changed_where_it_wins(cli, entry, file):
    write("web.yaml", VALUES)
    write("helmfile.yaml", RELEASE + entry)
    assert (list(written(cli, *WRITE)), cpu_in()) == ([file], "300m")


def test_each_environment_has_its_own_file(cli):
    for name in ("prod", "dev"):
        write(f"{name}.yaml", "replicas: 2\n")
    write("web.yaml", VALUES)
    write("helmfile.yaml.gotmpl", f"{ENVIRONMENTS}{RELEASE}  values:\n  - web.yaml\n")
    entry = "  values:\n  - web.yaml\n  - '{{ .Environment.Name }}.yaml'\n"
    write("helmfile.yaml.gotmpl", ENVIRONMENTS + RELEASE + entry)
    assert list(written(cli, *WRITE, "--env", "prod")) == ["prod.yaml"]
    assert (cpu_in("prod"), cpu_in("dev")) == ("300m", "200m")


@pytest.mark.parametrize("name", ["helmfile.yaml", "helmfile.yaml.gotmpl"])
def test_a_shared_value_gets_a_file_for_the_environment(cli, name):
    write("web.yaml", VALUES)
    write(name, f"environments: {{prod: {{}}, dev: {{}}}}\n---\n{RELEASE}  values:\n  - web.yaml\n")
    assert "web-prod.yaml" in written(cli, *WRITE, "--env", "prod")
    assert (cpu_in("prod"), cpu_in("dev"), cpu_in()) == ("300m", "200m", "200m")


def test_policy_values_get_a_file_for_each_environment(cli):
    general = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
    write_yaml(Path("podsize.yaml"), policy_data(classes=[general]))
    write("charts/web/values.yaml", "replicas: 1\nresources: {}\n")
    write("helmfile.yaml", f"environments: {{prod: {{}}, dev: {{}}}}\n---\n{RELEASE}")
    assert {"web-prod.podsize.yaml", "web-dev.podsize.yaml"} < set(written(cli, ".", "--helmfile"))
    assert (cpu_in("prod"), cpu_in("dev")) == ("1", "1")


def test_a_trial_runs_no_hook(cli):
    write("web.yaml", VALUES)
    hook = f"  hooks: [{{events: [prepare], command: touch, args: [{Path('ran').absolute()}]}}]\n"
    write("helmfile.yaml", f"{RELEASE}  values: [web.yaml]\n{hook}")
    assert (list(written(cli, *WRITE)), Path("ran").exists()) == (["web.yaml"], False)


def test_a_literal_in_a_condition_is_changed(cli):
    case = ROOT / "tests/cases/writing/helmfile-inline-condition-not-writable"
    shutil.copytree(case, ".", dirs_exist_ok=True)
    before = Path("web.yaml.gotmpl").read_text()
    assert list(written(cli, *WRITE, "--env", "production")) == ["web.yaml.gotmpl"]
    assert Path("web.yaml.gotmpl").read_text() == before.replace("500m", "300m")
    assert (cpu_in("production"), cpu_in("staging")) == ("300m", "200m")


@pytest.mark.parametrize("is_inline", [True, False])
def test_a_template_leads_to_the_environments_values(cli, is_inline):
    for name in ("prod", "dev"):
        write(f"{name}.yaml", "web:\n  cpu: 200m\n")
    values = "resources:\n      requests:\n        cpu: {{ .Values.web.cpu | quote }}\n"
    write("web.yaml.gotmpl", values)
    entry = f"  values:\n  - {values}" if is_inline else "  values: [web.yaml.gotmpl]\n"
    write("helmfile.yaml.gotmpl", ENVIRONMENTS + RELEASE + entry)
    changed = written(cli, *WRITE, "--env", "prod")
    assert changed == {"prod.yaml": ["-  cpu: 200m", "+  cpu: 300m"]}
    assert (cpu_in("prod"), cpu_in("dev")) == ("300m", "200m")


def test_a_plain_value_in_a_template_is_changed(cli):
    write("web.yaml.gotmpl", "name: {{ .Release.Name }}\n" + VALUES)
    write("helmfile.yaml", RELEASE + "  values: [web.yaml.gotmpl]\n")
    changed = ["-    cpu: 200m # peak", "+    cpu: 300m # peak"]
    assert (written(cli, *WRITE), cpu_in()) == ({"web.yaml.gotmpl": changed}, "300m")


@pytest.mark.parametrize("is_overlay", [True, False])
def test_manifests_that_stand_for_a_chart_are_written(cli, is_overlay):
    web_file("plain/web.yaml")
    if is_overlay:
        write("plain/kustomization.yaml", "resources: [web.yaml]\n")
    write("helmfile.yaml", RELEASE.replace("charts/web", "plain"))
    changed = written(cli, "helmfile.yaml", *WRITE[1:])
    assert (all(file.startswith("plain/") for file in changed), cpu_in()) == (True, "300m")
