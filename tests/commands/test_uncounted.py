"""What may make pods and is not counted is named, and is never taken to fit."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from support.builders import (
    ROOT,
    codes,
    container,
    deployment,
    manifest,
    message,
    planned,
    policy,
    template,
    write_yaml,
)

CASES = ROOT / "tests/cases/repositories"
QUOTA = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.memory": "2Gi"}})
SIZE = {"requests": {"memory": "1Gi"}}
PODS = template(container(**SIZE))


def thing(spec, name="x"):
    return manifest("example.com/v1", "Thing", name, spec)


def suggested(plan):
    return yaml.safe_load(re.search(r"kinds: (\[.*\])", message(plan, "unknown-kind"))[1])


@pytest.mark.parametrize(
    "case", ["operator-resources", "kinds-left-out-silently", "keda-scaledjob-hint"]
)
def test_operators_objects_never_fit_by_omission(cli, case):
    result = cli("plan", CASES / case, "--fail-on", "warning", "-o", "json")
    assert result.status == 1
    assert result.json["fit"]["quota"]["max"] != "fits"


@pytest.mark.parametrize(
    "item",
    [
        thing({"template": PODS}),
        thing({"trainer": {"resourcesPerNode": SIZE}}),
        thing({"pools": [{"resources": {"limits": {"example.com/gpu": 1}}}]}),
        manifest("minio.min.io/v2", "Tenant", "x", {}),
        manifest("template.openshift.io/v1", "Template", "x", objects=[deployment()]),
        manifest("operators.coreos.com/v1alpha1", "Subscription", "x", {"name": "etcd"}),
        manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "x", {"values": {"resources": SIZE}}),
    ],
)
def test_whatever_may_make_pods_is_uncounted(item):
    plan = planned(item, QUOTA)
    assert [(e["kind"], e["name"]) for e in plan["uncounted"]] == [(item["kind"], "x")]
    assert plan["fit"]["quota"]["declared"] == "unknown"
    assert len(codes(plan)) == 2


@pytest.mark.parametrize(
    "item",
    [
        thing({"claim": {"resources": {"requests": {"storage": "1Gi"}}}, "limits": {"rps": 5}}),
        manifest("serving.kserve.io/v1alpha1", "ClusterServingRuntime", "x", PODS["spec"]),
        manifest(
            "trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "x", {"template": PODS}
        ),
        manifest("karpenter.sh/v1", "NodePool", "x", {"limits": {"cpu": 100}}),
    ],
)
def test_what_runs_no_pod_is_not(item):
    plan = planned(item, QUOTA)
    assert (plan["uncounted"], plan["fit"]["quota"]["declared"]) == ([], "fits")


def test_the_policy_can_say_that_a_kind_only_holds_a_template():
    rules = policy(templateKinds=[{"group": "example.com", "kind": "Thing"}])
    plan = planned(thing({"template": PODS}), QUOTA, policy=rules)
    assert (plan["uncounted"], codes(plan)) == ([], [])


def test_one_kind_gets_one_warning():
    plan = planned(*(thing({"resources": SIZE}, f"x{n}") for n in range(4)))
    assert (codes(plan), len(plan["uncounted"])) == (["unknown-kind"], 4)


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ({}, "unknown"),
        ({"replicas": 1, "maxReplicaCount": 30}, "unknown"),
        ({"replicas": 2}, "fits"),
    ],
)
def test_a_suggested_entry_does_not_hide_an_unknown_count(counts, verdict):
    item = thing({**counts, "job": {"template": PODS}})
    plan = planned(item, QUOTA, policy=policy(kinds=suggested(planned(item))))
    assert (len(plan["workloads"]), plan["fit"]["quota"]["max"]) == (1, verdict)


@pytest.mark.parametrize("output", ["table", "markdown", "csv", "sarif", "github", "html"])
def test_every_format_says_what_is_missing(cli, output):
    write_yaml(Path("a/in.yaml"), deployment(container(**SIZE)))
    Path("a/main.jsonnet").write_text("{}")
    write_yaml(Path("b/in.yaml"), QUOTA)
    for path, words in (("a", "1 not counted"), ("b", "no workload was found")):
        result = cli("plan", path, "-o", output)
        assert words in (result.out + result.err).lower()


def test_a_diff_says_that_something_uncounted_changed(cli):
    write_yaml(Path("old.yaml"), thing({"resources": SIZE}))
    write_yaml(Path("new.yaml"), thing({"resources": SIZE, "replicas": 20}))
    out = cli("diff", "old.yaml", "new.yaml").out
    assert "1 not counted, of which 1 changed" in out
    assert "no changes" not in out.lower()


def test_a_broken_folder_hides_no_other(cli):
    case = shutil.copytree(CASES / "one-bad-folder", Path("case"))
    (case / "starter/web.yaml").write_text("apiVersion: v1\nkind: Pod\nspec: [")
    result = cli("plan", case, "-o", "json")
    counts = len(result.json["workloads"]), len(result.json["uncounted"])
    assert (result.status, counts, "starter/web.yaml:" in result.err) == (2, (1, 1), True)
    assert cli("render", case)[:2] == (2, "")
    for glob in ("starter", "**/starter/**", "starter/*.yaml"):
        assert cli("plan", case, "--exclude", glob).status == 0
    assert cli("plan", case, "--exclude", "*/prod/starter").status == 2


@pytest.mark.parametrize("cpu", ['"{{ .Settings.cpu }}"', "{{ .Settings.cpu }}", "${CPU}"])
def test_an_unrendered_template_is_not_counted_and_no_refused_pod(cli, cpu):
    case = shutil.copytree(CASES / "one-bad-folder", Path("case"))
    text = (case / "prod/web.yaml").read_text().replace("100m", cpu)
    (case / "starter/web.yaml").write_text(text)
    result = cli("plan", case, "-o", "json")
    (entry,) = result.json["uncounted"]
    assert (result.status, len(result.json["workloads"])) == (0, 1)
    assert entry["file"] == "case/starter/web.yaml"
    assert "it is an unrendered template" in cli("plan", case).out
    assert cli("render", case)[:2] == (2, "")


def test_a_template_of_an_autoscaler_is_no_error(cli):
    bounds = {"containerPolicies": [{"containerName": "app", "minAllowed": {"cpu": "{{ .cpu }}"}}]}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"targetRef": target, "resourcePolicy": bounds}
    autoscaler = manifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec)
    write_yaml(Path("web.yaml"), deployment(), autoscaler)
    result = cli("plan", ".", "-o", "json")
    assert (result.status, len(result.json["workloads"]), len(result.json["uncounted"])) == (
        0,
        1,
        1,
    )


def test_a_template_whose_text_is_no_yaml_even_without_its_actions_is_not_counted(cli):
    write_yaml(Path("web.yaml"), deployment())
    text = "data:\n  Corefile: |\n{{ if .Zone }}\n    {{ .Zone }}:53 {\n      log\n  }\n{{ end }}\n"
    Path("dns.yaml").write_text(f"apiVersion: v1\nkind: ConfigMap\n{text}")
    result = cli("plan", ".", "-o", "json")
    assert (result.status, [each["file"] for each in result.json["uncounted"]]) == (0, ["dns.yaml"])
    assert "dns.yaml:5: this is an unrendered" in cli("plan", "dns.yaml").err


def test_a_mistake_in_a_manifest_that_quotes_an_action_is_told_as_it_is(cli):
    text = 'data:\n  summary: "{{ $labels.pod }} is down"\n  other: [a\n'
    Path("alerts.yaml").write_text(f"apiVersion: v1\nkind: ConfigMap\n{text}")
    result = cli("plan", ".")
    assert (result.status, "invalid YAML" in result.err, "template" in result.err) == (
        2,
        True,
        False,
    )
