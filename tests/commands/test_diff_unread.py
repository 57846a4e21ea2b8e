"""A changed file that sets sizes is named, even if nothing reads it."""

from pathlib import Path

import pytest

from support.builders import deployment, manifest, policy_data, write_yaml
from support.writing import commit_all

FILES = {
    "config/prod.yaml": ("web:\n  resources: {limits: {memory: %s}}\n", "1Gi", "2Gi"),
    "config/prod.json": ('{"web": {"replicaCount": %s}}', "2", "4"),
    "config/sizes.yml": ("web: {cpu: %s}\n", "500m", "3"),
    "lib/web.libsonnet": ("{ web+:: { memory:: '%s', port: 80 } }", "1Gi", "2Gi"),
    "infra/main.tf": ("locals {\n  min_replicas = %s\n}\n", "2", "4"),
    "config/web.yaml.j2": ("{%% if big %%}\nreplicas: %s\n{%% endif %%}\n", "2", "4"),
}


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture(autouse=True)
def manifests(cli):
    for folder in (".", "old", "new"):
        write_yaml(Path(folder, "k8s/web.yaml"), deployment())


def diff_after(cli, name, old, new, *flags):
    put(name, old)
    commit_all()
    put(name, new)
    return cli("diff", ".", "--base", "HEAD", "--exclude", "old", "--exclude", "new", *flags)


@pytest.mark.parametrize("name", FILES)
def test_it_is_named_with_its_values_since_a_revision(cli, name):
    text, old, new = FILES[name]
    (entry,) = diff_after(cli, name, text % old, text % new, "-o", "json").json["uncounted"]
    assert (entry["file"], entry["changed"]) == (name, True)
    assert [(each["old"], each["new"]) for each in entry["changes"]] == [(old, new)]


@pytest.mark.parametrize("name", FILES)
def test_it_is_named_between_two_folders(cli, name):
    text, old, new = FILES[name]
    put(f"old/{name}", text % old)
    put(f"new/{name}", text % new)
    out = cli("diff", "old", "new", "-o", "markdown").out
    assert (f"new/{name}" in out, f"{old} → {new}" in out, "no changes" in out) == (1, 1, 0)


def schema(default):
    size = {"properties": {"limits": {"properties": {"cpu": {"default": default}}}}}
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"properties": {"resources": size}}}}
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
    return str(manifest(*kind, "widgets.example.com", {"versions": [version]}))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("config/prod.yaml", "{image: a, replicas: 2}", "{image: b, replicas: 2}"),
        ("locale/en.json", '{"resources": {"title": "A"}}', '{"resources": {"title": "B"}}'),
        ("crds/widget.yaml.tpl", schema("1"), schema("2")),
        (".github/ci.yaml", "replicas: 2", "replicas: 3"),
        ("old/prod.yaml", "replicas: 2", "replicas: 3"),
        ("README.md", "replicas: 2", "replicas: 3"),
    ],
)
def test_other_changes_stay_silent(cli, name, old, new):
    assert diff_after(cli, name, old, new).out == "No changes.\n"


def test_beside_several_environments_it_belongs_to_none(cli):
    environments = [{"name": name, "paths": ["k8s"]} for name in ("prod", "staging")]
    write_yaml(Path("podsize.yaml"), policy_data(environments=environments))
    result = diff_after(cli, "config/prod.yaml", "replicas: 2", "replicas: 3", "-o", "json")
    assert [each["name"] for each in result.json["environments"]] == ["prod", "staging"]
    assert [each["environment"] for each in result.json["uncounted"]] == [None]
    assert "In no environment" in cli("diff", "--base", "HEAD").out
    assert cli("diff", "--base", "HEAD", "--fail-on", "not-counted").status == 1
