"""What `diff` shows besides workloads: quotas, and sizes in what it could not render."""

from pathlib import Path

import pytest

from support import flux
from support.builders import ROOT, limit_range, manifest, write_yaml

CASES = ROOT / "tests/cases/writing"
REMOTE = {"chartRef": {"kind": "OCIRepository", "name": "web"}}
REGISTRY = flux.source("OCIRepository", "web", url="oci://example.invalid/web", ref={"tag": "1"})


def size(memory):
    return {"db": {"resources": {"limits": {"memory": memory}}}}


def text_of(memory):
    return f"db:\n  resources:\n    limits: {{memory: {memory}}}\n"


def application(**helm):
    source = {"repoURL": "https://example.invalid", "chart": "web", "targetRevision": "1.0.0"}
    spec = {"source": source | {"helm": helm}, "destination": {"namespace": "shop"}}
    return manifest("argoproj.io/v1alpha1", "Application", "web", spec)


def inline(folder, memory):
    flux.put(f"{folder}/web.yaml", flux.release(**REMOTE, values=size(memory)), REGISTRY)


def without_its_source(folder, memory):
    flux.put(f"{folder}/web.yaml", flux.release(**REMOTE, values=size(memory)))


def values_from(folder, memory):
    name = f"values-{memory.lower()}"
    release = flux.release(**REMOTE, valuesFrom=[{"kind": "ConfigMap", "name": name}])
    values = flux.holding("ConfigMap", name, **{"values.yaml": text_of(memory)})
    flux.put(f"{folder}/web.yaml", release, REGISTRY, values)


def post_renderer(folder, memory):
    patch = f"- {{op: add, path: /spec/containers/0/resources/limits/memory, value: {memory}}}"
    renderers = [{"kustomize": {"patches": [{"target": {"kind": "Pod"}, "patch": patch}]}}]
    flux.put(f"{folder}/web.yaml", flux.release(**REMOTE, postRenderers=renderers), REGISTRY)


def values_text(folder, memory):
    flux.put(f"{folder}/web.yaml", application(values=text_of(memory)))


def parameter(folder, memory):
    parameters = [{"name": "db.resources.limits.memory", "value": memory}]
    flux.put(f"{folder}/web.yaml", application(parameters=parameters))


def remote_dependency(folder, memory):
    dependency = {"name": "db", "version": "1.0.0", "repository": "https://example.invalid"}
    flux.chart(folder, dependencies=[dependency])
    flux.put(f"{folder}/values.yaml", size(memory))


def missing_values_file(folder, memory):
    broken = application(valueFiles=["values-.yaml"])
    source = broken["spec"]["source"]
    source["path"] = f"{folder}/{source.pop('chart')}"
    flux.put(f"{folder}/app.yaml", broken)
    flux.chart(source["path"])
    flux.put(f"{folder}/web/values-prod.yaml", size(memory))


def helmfile(folder, values):
    release = {"name": "web", "chart": "stable/web", "values": [values]}
    flux.put(f"{folder}/helmfile.yaml", {"releases": [release]})


def in_helmfile(folder, memory):
    helmfile(folder, size(memory))


def beside_helmfile(folder, memory):
    helmfile(folder, "web.yaml")
    flux.put(f"{folder}/web.yaml", size(memory))


def remote_base(folder, memory):
    settings = {"resources": ["https://example.invalid/base"], "patches": [{"path": "size.yaml"}]}
    flux.put(f"{folder}/kustomization.yaml", settings)
    flux.put(f"{folder}/size.yaml", manifest("example.com/v1", "Store", "db", size(memory)))


def unknown_kind(folder, memory):
    flux.put(f"{folder}/db.yaml", manifest("example.com/v1", "Store", "db", size(memory)))


PLACES = [
    *(inline, without_its_source, values_from, post_renderer, values_text, parameter),
    *(remote_dependency, in_helmfile, beside_helmfile, remote_base, unknown_kind),
]


@pytest.fixture(autouse=True)
def no_cached_charts(monkeypatch, tmp_path):
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path / ".cache/podsize"))


def test_a_limit_range_alone_is_a_change(cli):
    sides = [CASES / "limitrange-only-diff" / side for side in ("old", "new")]
    change = "Container.defaultRequest.memory 256Mi → 1Gi"
    result = cli("diff", *sides)
    assert result.status == 0
    assert result.out == f"1 LimitRange changed.\n\nLimitRange shop/defaults\n  {change}\n"
    assert f"| LimitRange shop/defaults | {change} |" in cli("diff", *sides, "-o", "markdown").out
    report = cli("diff", *sides, "-o", "json").json
    assert report["environments"][0]["status"] == "changed"
    assert report["quotas"][0]["changes"] == [
        {"field": "Container.defaultRequest.memory", "old": "256Mi", "new": "1Gi"}
    ]


def test_quotas_that_change_come_and_go(cli):
    def quota(name, **hard):
        return manifest("v1", "ResourceQuota", name, {"hard": hard})

    write_yaml(Path("old.yaml"), quota("a", cpu=2, pods=5), quota("b", cpu=1))
    write_yaml(Path("new.yaml"), quota("a", cpu=4, memory="1Gi"), quota("c", cpu=3))
    assert {
        (each["name"], each["status"]): [tuple(c.values()) for c in each["changes"]]
        for each in cli("diff", "old.yaml", "new.yaml", "-o", "json").json["quotas"]
    } == {
        ("a", "changed"): [
            ("hard.cpu", "2", "4"),
            ("hard.memory", None, "1Gi"),
            ("hard.pods", "5", None),
        ],
        ("b", "removed"): [("hard.cpu", "1", None)],
        ("c", "added"): [("hard.cpu", None, "3")],
    }


def test_another_spelling_or_order_is_no_change(cli):
    for name, cpu, step in (("old.yaml", "500m", 1), ("new.yaml", 0.5, -1)):
        bounds = limit_range(max={"cpu": cpu})
        bounds["spec"]["limits"] = [*bounds["spec"]["limits"], {"type": "Pod"}][::step]
        write_yaml(Path(name), bounds)
    assert cli("diff", "old.yaml", "new.yaml").out == "No changes.\n"


@pytest.mark.parametrize("place", PLACES)
def test_a_size_in_what_is_not_rendered(cli, place):
    for folder, memory in (("old", "1Gi"), ("same", "1Gi"), ("new", "4Gi")):
        place(folder, memory)
    [entry] = cli("diff", "old", "new", "-o", "json").json["uncounted"][:1]
    [change] = entry["changes"]
    assert (entry["changed"], change["old"], change["new"]) == (True, "1Gi", "4Gi")
    assert "memory" in change["field"]
    for output in ("table", "markdown"):
        assert "1Gi → 4Gi" in " ".join(cli("diff", "old", "new", "-o", output).out.split())
    unchanged = cli("diff", "old", "same", "-o", "json").json
    assert not any(each["changed"] for each in unchanged["uncounted"])
    assert "no changes" not in cli("diff", "old", "same").out.lower()


def test_the_values_files_of_a_chart_whose_application_failed(cli):
    missing_values_file("old", "1Gi")
    missing_values_file("new", "4Gi")
    assert "memory 1Gi → 4Gi in web/values-prod.yaml" in cli("diff", "old", "new").out


def test_other_values_are_not_shown(cli):
    for folder, word in (("old", "hunter1"), ("new", "hunter2")):
        values = {"password": word, "rbac": [{"resources": [word]}]}
        flux.put(f"{folder}/web.yaml", flux.release(**REMOTE, values=values), REGISTRY)
    result = cli("diff", "old", "new", "-o", "json")
    assert [(e["changed"], e["changes"]) for e in result.json["uncounted"]] == [(True, [])]
    assert "hunter" not in result.out


def test_a_secrets_values_are_not_shown(cli):
    for folder, memory in (("old", "1111Mi"), ("new", "2222Mi")):
        release = flux.release(**REMOTE, valuesFrom=[{"kind": "Secret", "name": "web"}])
        secret = flux.holding("Secret", "web", **{"values.yaml": text_of(memory)})
        flux.put(f"{folder}/web.yaml", release, REGISTRY, secret)
    out = cli("diff", "old", "new").out
    assert ("2222" in out, "1 not counted" in out) == (False, True)


def test_a_changed_file_that_is_no_yaml(cli):
    for folder in ("old", "new"):
        flux.text(f"{folder}/main.jsonnet", f"local size = '{folder}'; {{}}")
    assert "1 not counted, of which 1 changed" in cli("diff", "old", "new").out
