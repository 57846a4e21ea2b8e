"""Objects that deploy other sources."""

from pathlib import Path

import pytest

from podsize._environments.deploying import deploy_tree as expanding

from support.builders import codes, container, deployment, manifest, message, write_yaml
from support.bundles import bundle, register_bundles

WEB = deployment(container(requests={"memory": "1Gi"}))
QUOTA = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.memory": "2Gi"}})


@pytest.fixture
def plan(cli, monkeypatch):
    register_bundles(monkeypatch)

    def run(path, **files):
        for name, objects in files.items():
            write_yaml(Path(f"{name}.yaml"), *objects)
        return cli("plan", path, "-o", "json")

    return run


@pytest.mark.parametrize("path", [".", "top.yaml"])
def test_what_is_deployed_is_counted_once_at_any_depth(plan, path):
    top, inner = [bundle("top", "inner.yaml")], [bundle("inner", "web.yaml")]
    result = plan(path, top=top, inner=inner, web=[WEB]).json
    assert [w["name"] for w in result["workloads"]] == ["web"]
    assert not codes(result)


def test_an_object_that_a_later_round_brings_can_be_looked_up(plan):
    listing = manifest("v1", "ConfigMap", "list", data={"files": "web.yaml"})
    top = [bundle("a", filesFrom="list"), bundle("b", "late.yaml")]
    result = plan("top.yaml", top=top, late=[listing], web=[WEB]).json
    assert len(result["workloads"]) == 1
    assert not codes(result)


def test_one_cause_gets_one_warning_and_makes_the_verdict_unknown(plan):
    bundles = [bundle(f"b{n}", filesFrom="list") for n in range(5)]
    result = plan(".", top=[*bundles, WEB, QUOTA]).json
    assert result["fit"]["quota"]["declared"] == "unknown"
    assert codes(result).count("not-counted") == 1
    assert "and 2 more are not counted: its list is missing" in message(result, "not-counted")


def test_a_source_that_fails_leaves_its_deployer_uncounted(plan):
    result = plan(".", top=[bundle("top", "gone.yaml")])
    assert result.status == 2
    assert "Bundle default/top is not counted" in message(result.json, "not-counted")
    assert "gone.yaml: no such file" in message(result.json, "not-counted")


def test_an_object_may_deploy_itself(plan):
    result = plan(".", top=[bundle("top", "top.yaml"), WEB]).json
    assert len(result["workloads"]) == 1
    assert not codes(result)


def test_a_cycle_is_named(plan):
    result = plan(".", a=[bundle("a", "b.yaml")], b=[bundle("b", "a.yaml"), WEB]).json
    assert len(result["workloads"]) == 1
    assert codes(result) == ["deploy-cycle"]
    circle = "Bundle default/a deploys Bundle default/b deploys Bundle default/a"
    assert circle in message(result, "deploy-cycle")


def test_depth_is_limited(plan):
    result = plan("b0.yaml", **{f"b{n}": [bundle(f"b{n}", f"b{n + 1}.yaml")] for n in range(30)})
    assert result.status == 2
    assert "b20.yaml:1: Bundle default/b20: it is nested more than 20 deep" in result.err


def test_too_many_sources_are_refused_before_any_is_read(plan):
    files = (f"{n}.yaml" for n in range(expanding.MOST_SOURCES + 1))
    result = plan(".", top=[bundle("top", *files)])
    assert result.status == 2
    assert "limit of 5,000 releases" in result.err
