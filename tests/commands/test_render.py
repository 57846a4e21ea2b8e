"""`render`, the KRM function, the post-renderer, and flags that `write` stores."""

import io
import sys
from pathlib import Path

import pytest
import yaml

import podsize

from support.builders import (
    container,
    deployment,
    manifest,
    policy,
    policy_data,
    sizes,
    template,
    write_yaml,
)

GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
SIZED = {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "1Gi"}}
SCALED = {"podsize.dev/max-replicas": "4"}
SERVICE = manifest("v1", "Service", "web", {"ports": [{"name": "on", "port": 80}]})
BROKEN = deployment(container(requests={"cpu": 2}, limits={"cpu": 1}))


def resources(workload):
    return workload["spec"]["template"]["spec"]["containers"][0].get("resources")


@pytest.fixture
def piped(cli, monkeypatch):
    def run(objects, *args):
        text = yaml.safe_dump_all(objects)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        result = cli(*args)
        return result, list(yaml.safe_load_all(result.out))

    return run


def test_render_prints_everything_in_order_as_the_library_does(cli):
    objects = deployment(annotations=SCALED), SERVICE
    write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL]))
    file = write_yaml(Path("web.yaml"), *objects)
    workload, hpa, service = printed = list(yaml.safe_load_all(cli("render", file).out))
    assert (resources(workload), hpa["spec"]["maxReplicas"], service) == (SIZED, 4, SERVICE)
    assert printed == podsize.render(podsize.plan(objects, policy=policy(classes=[GENERAL])))
    assert printed == cli("render", file, "-o", "json").json["items"]
    assert printed == list(yaml.safe_load_all(cli("render", write_yaml(file, *printed)).out))


def test_render_writes_no_predicted_default():
    lone_limit = deployment(container(limits={"cpu": "1"}))
    assert podsize.render(podsize.plan([lone_limit])) == [lone_limit]


def test_render_prints_no_manifest_after_an_error(cli):
    result = cli("render", write_yaml(Path("web.yaml"), SERVICE, BROKEN))
    assert (result.status, result.out) == (1, "")
    assert "[invalid-resources]" in result.err


def test_only_podsizes_own_hpa_is_updated_or_removed():
    workload, hpa = podsize.render(podsize.plan([deployment(annotations=SCALED)]))
    hpa["metadata"]["labels"]["team"] = "shop"
    workload["metadata"]["annotations"] = {"podsize.dev/max-replicas": "9"}
    _, updated = podsize.render(podsize.plan([workload, hpa]))
    assert (updated["metadata"], updated["spec"]["maxReplicas"]) == (hpa["metadata"], 9)
    assert podsize.render(podsize.plan([deployment(), hpa])) == [deployment()]
    del hpa["metadata"]["labels"]
    assert podsize.render(podsize.plan([deployment(), hpa])) == [deployment(), hpa]


def test_a_receipt_follows_containers_that_were_reordered():
    pair = deployment(container("a"), container("b", limits={"memory": "1Gi"}))
    [written] = podsize.render(podsize.plan([pair], policy=policy(classes=[GENERAL])))
    for workload in (written, pair):
        workload["spec"]["template"]["spec"]["containers"].reverse()
    assert podsize.render(podsize.plan([written], policy=policy())) == [pair]


@pytest.mark.parametrize("text", ["", "[]", '{"v":2}', '{"v":1,"policy":{"spec":{"a":[]}}}'])
def test_a_broken_receipt_is_an_error(text):
    plan = podsize.plan([deployment(annotations={"podsize.dev/written": text})])
    assert "invalid-receipt" in [f.code for f in plan.findings if f.severity == "error"]


def stored(cli, workload, *flags):
    """The sizing annotations after a write, which must size as the flags did."""
    write_yaml(
        Path("podsize.yaml"), policy_data(classes=[GENERAL, {"name": "big", "cpuPerGi": "2"}])
    )
    file = write_yaml(Path("web.yaml"), workload)
    plans = [cli("plan", file, *flags, "-o", "json").json]
    assert (cli("write", file, *flags).status, cli("write", file, "--check").status) == (0, 0)
    plans.append(cli("plan", file, "-o", "json").json)
    before, after = (
        [
            (c["class"], c["requests"], c["limits"])
            for s in p["workloads"][0]["podSets"]
            for c in s["containers"]
        ]
        for p in plans
    )
    assert before == after
    data = yaml.safe_load(file.read_text())
    notes = data["spec"].get("template", data)["metadata"].get("annotations", {})
    return {k.removeprefix("podsize.dev/"): v for k, v in notes.items() if "written" not in k}


@pytest.mark.parametrize(
    ("before", "flags", "after"),
    [
        ({}, "--class big --memory web/b:2Gi", {"class": "big", "memory.b": "2Gi"}),
        (
            {"memory.a": "3Gi", "class.b": "big"},
            "--memory 2Gi",
            {"memory": "2Gi", "class.b": "big"},
        ),
        ({"memory": "3Gi"}, "--memory web/a:2Gi", {"memory": "3Gi", "memory.a": "2Gi"}),
        ({"memory": "3Gi"}, "--request web/a:memory=1Gi", {"memory.b": "3Gi"}),
        ({"memory": "3Gi"}, "--request memory=1Gi", {}),
        ({"memory": "3Gi"}, "--request cpu=5", {"memory": "3Gi"}),
        ({}, "--memory 2Gi --request web/a:memory=1Gi", {"memory.b": "2Gi"}),
    ],
)
def test_flags_are_stored_as_annotations(cli, before, flags, after):
    sizing = {f"podsize.dev/{key}": value for key, value in before.items()}
    assert (
        stored(cli, deployment(container("a"), container("b"), sizing=sizing), *flags.split())
        == after
    )


def test_a_flag_for_one_role_leaves_its_twin_the_annotation_that_they_shared(cli):
    roles = [{"name": name, "resources": f"spec.{name}"} for name in "ab"]
    kinds = [{"group": "example.com", "kind": "Pair", "roles": roles}]
    write_yaml(Path("kinds.yaml"), policy_data(kinds=kinds))
    notes = {"podsize.dev/memory.main": "3Gi"}
    pair = manifest("example.com/v1", "Pair", "p", {"a": {}, "b": {}}, annotations=notes)
    file = write_yaml(Path("pair.yaml"), pair)
    assert cli("write", file, "--policy", "kinds.yaml", "--memory", "p/b/main:2Gi").status == 0
    assert cli("write", file, "--policy", "kinds.yaml", "--check").status == 0
    spec = yaml.safe_load(file.read_text())["spec"]
    assert [spec[role]["limits"]["memory"] for role in "ab"] == ["3Gi", "2Gi"]


def test_a_flag_that_makes_too_long_an_annotation_is_refused(cli):
    file = write_yaml(Path("web.yaml"), deployment(container("c" * 60)))
    result = cli("write", file, "--memory", "web/*:1Gi")
    assert result.status == 2 and "too long for an annotation" in result.err


def resource_list(*items, **fields):
    return [
        {
            "apiVersion": "config.kubernetes.io/v1",
            "kind": "ResourceList",
            "items": list(items),
            **fields,
        }
    ]


def test_the_function_sizes_items_and_reports_results(piped):
    config = policy_data(classes=[GENERAL])
    workload = deployment(annotations={**SCALED, "config.kubernetes.io/path": "web.yaml"})
    result, [answer] = piped(resource_list(config, workload, functionConfig=config), "krm")
    assert result.status == 0
    assert [item["kind"] for item in answer["items"]] == [
        "Policy",
        "Deployment",
        "HorizontalPodAutoscaler",
    ]
    assert resources(answer["items"][1]) == SIZED
    [note] = answer["results"]
    assert note["resourceRef"] == {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    assert (note["severity"], note["file"], note["tags"]) == (
        "info",
        {"path": "web.yaml"},
        {"code": "limit-added"},
    )


def test_the_function_fails_with_its_items_unchanged(piped):
    result, [answer] = piped(
        resource_list(BROKEN, functionConfig=policy_data(classes=[GENERAL])), "krm"
    )
    assert (result.status, answer["items"], answer["results"][0]["severity"]) == (
        1,
        [BROKEN],
        "error",
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([SERVICE], "not a ResourceList"),
        (resource_list(functionConfig=SERVICE), "must be a policy"),
        (resource_list(functionConfig=policy_data(clases=[])), "Did you mean classes?"),
        (resource_list("text"), "not a Kubernetes object"),
    ],
)
def test_the_function_names_bad_input(piped, given, cause):
    result, printed = piped(given, "krm")
    assert (result.status, printed) == (2, [])
    assert cause in result.err


def test_hooks_are_sized_but_get_no_objects_and_tests_pass_through(piped):
    write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL]))
    notes = {**SCALED, "podsize.dev/gang": "all", "helm.sh/hook": "pre-install,test"}
    test = manifest("v1", "Pod", "t", template()["spec"], annotations={"helm.sh/hook": "test"})
    result, [hook, same] = piped([deployment(annotations=notes), test], "post-render")
    assert (result.status, resources(hook), same) == (0, SIZED, test)
    assert "schedulerName" not in hook["spec"]["template"]["spec"]


def test_a_hook_is_planned_without_the_objects_that_it_does_not_get():
    notes = {**SCALED, "podsize.dev/gang": "all", "helm.sh/hook": "pre-install"}
    plan = podsize.plan([deployment(annotations=notes)]).to_dict()
    [hook] = plan["workloads"]
    assert (hook["autoscaler"], hook["gang"], plan["totals"]["max"]["pods"]) == (None, None, 1)
    assert [each["code"] for each in plan["findings"]].count("ignored-annotation") == 2


def test_the_post_renderer_reports_even_when_it_fails(piped):
    result, printed = piped([BROKEN], "post-render", "-n", "shop", "--report", "plan.json")
    report = yaml.safe_load(Path("plan.json").read_text())
    assert (result.status, printed, report["workloads"][0]["namespace"]) == (1, [], "shop")
    assert sizes(report)[0] == {"cpu": "2"}


def test_the_post_renderer_takes_an_empty_chart(piped):
    result, printed = piped([], "post-render")
    assert (result.status, printed) == (0, [])


def test_the_post_renderer_reports_why_it_could_not_run(piped):
    result, _ = piped([SERVICE], "post-render", "--policy", "gone.yaml", "--report", "plan.json")
    report = yaml.safe_load(Path("plan.json").read_text())
    assert (result.status, report) == (2, {"errors": ["gone.yaml: no such file or directory."]})
