"""For every kind, fit, the webhook and usage agree on whose a pod is."""

import ast
import re
from itertools import pairwise

import pytest

import podsize
from podsize._advice.usage.attribution import WorkloadIndex
from podsize._advice.usage.history import MeasuredOwner
from podsize._engine.planning import analyse
from podsize._kinds.builtin import BUILT_IN
from podsize._kinds.owners.resolver import Resolver
from podsize._kinds.registry import KINDS, kinds_with
from podsize._model.objects.manifest import group_of, identify

from support.builders import ROOT, container, manifest, planned, policy
from support.fit import quota
from support.kind_pods import OBJECTS, PODS
from support.operator_fixtures import CUSTOM_KIND
from support.packaged_fixtures import BESIDE
from support.usage import measured
from support.webhook import Server

POLICY = policy(kinds=[CUSTOM_KIND])
ALL_KINDS = kinds_with(POLICY._spec.kinds)
CASES = [pytest.param(name, *pod, id=f"{name} {pod[0]}") for name in PODS for pod in PODS[name]]


def owned_by(child, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    child["metadata"]["ownerReferences"] = [reference | {"name": owner["metadata"]["name"]}]
    return child


def others_pods(workload, existing):
    plan = planned(workload, existing=[*existing, quota({"pods": "999"})], policy=POLICY)
    return int(plan["fit"]["quotas"][0]["keys"]["pods"]["others"])


def test_every_kind_has_an_object_and_a_pod():
    covered = {(group_of(OBJECTS[name]["apiVersion"]), OBJECTS[name]["kind"]) for name in PODS}
    assert covered == ALL_KINDS.keys() - {("", "Pod")}


@pytest.mark.parametrize(("name", "pod_set", "pod_name", "between", "labels"), CASES)
def test_all_agree(name, pod_set, pod_name, between, labels):
    workload = OBJECTS[name]
    documents = [podsize.Document(each) for each in (workload, *BESIDE.get(name, ()))]
    plan = analyse(documents, policy=POLICY._spec).workloads[0]
    own = next(each for each in plan.pod_sets if each.name == pod_set)
    app = own.containers[-1].declared.name
    pod = manifest("v1", "Pod", pod_name, {"containers": [container(app, {"cpu": "1"})]})
    pod["metadata"]["labels"] = labels
    chain = [pod, *(manifest(*each.split()) for each in between), workload]
    for child, owner in pairwise(chain):
        owned_by(child, owner)

    assert others_pods(workload, chain) == 0
    # Of a user's own kind nothing says what stands between, so that has to be listed.
    assert others_pods(workload, [pod, workload]) == (name == "Custom" and bool(between))
    names = [each.name for each in plan.pod_sets]
    nearest = identify(podsize.Document(chain[1]), "default").key
    said = Resolver(ALL_KINDS).pod_set(plan.key, names, nearest, labels)
    assert said in (pod_set, None)  # With None, fit goes by the pod's likeness to each template.
    assert said or len(names) == 1 or name in ("MiniCluster", "DeploymentConfig", "Custom")

    advice = [
        {
            "namespace": "default",
            "kind": workload["kind"],
            "workload": plan.key.name,
            "podSet": each,
            "container": app,
            "recommended": {"requests": {"cpu": "2" if each == pod_set else "3"}},
        }
        for each in names
    ]
    answer = Server(advice=advice, kinds=[CUSTOM_KIND]).review(pod)
    assert answer.resources()["requests"]["cpu"] == "2"

    owners = tuple(MeasuredOwner(each["kind"], each["metadata"]["name"]) for each in chain[1:])
    for known in (owners, owners[:1], ()):
        history = measured(pod=pod_name, name=app, owners=known)
        assert WorkloadIndex([plan], ALL_KINDS).find(history) == (plan, own), known


@pytest.mark.parametrize(
    ("between", "listed", "others"),
    [
        ("example.com/v1 StagePodSet x-fast", False, 0),
        ("core.example.com/v1 StagePodSet x", False, 0),
        ("other.org/v1 StagePodSet x-fast", False, 1),
        ("example.com/v1 StagePodSet y-fast", False, 1),
        ("example.com/v1 StagePodSet x-fast", True, 1),
    ],
)
def test_an_operators_own_kind_in_between_need_not_be_listed(between, listed, others):
    owner, workload = manifest(*between.split()), OBJECTS["Custom"]
    pod = owned_by(manifest("v1", "Pod", "p", {"containers": [container()]}), owner)
    assert others_pods(workload, [pod, workload, *[owner] * listed]) == others


def test_the_webhook_takes_no_advice_from_a_workload_that_only_starts_alike():
    pod = manifest("v1", "Pod", "x-exporter-0", {"containers": [container("app", {"cpu": "1"})]})
    owned_by(pod, manifest("apps/v1", "StatefulSet", "x-exporter"))
    entry = {"namespace": "default", "workload": "x", "container": "app"}
    entry["recommended"] = {"requests": {"cpu": "2"}}
    advice = [entry, entry | {"kind": "Pipeline", "podSet": "fast"}]
    assert Server(advice=advice, kinds=[CUSTOM_KIND]).review(pod).patch == []


def test_only_the_kinds_package_names_an_operators_kind():
    operators = [kind for kind in KINDS.values() if not kind.served]
    # Some are plain words too, and count only as a whole string.
    words = {kind.name for kind in operators} - BUILT_IN.keys()
    distinct = {word for word in words if re.search(".[A-Z]", word)}
    pattern = "|".join(map(re.escape, distinct | {kind.group for kind in operators}))
    found = [
        (path.name, node.value)
        for path in (ROOT / "src/podsize").rglob("*.py")
        # Argo CD shares its group with Argo Rollouts.
        if "_kinds" not in path.parts
        and not any("inject" in part for part in path.parts)
        and path.parts[-2:] != ("_sources", "registry.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if node.value in words - {"Cluster", "Prometheus", "Service", "Source"}
        or re.search(rf"\b({pattern})\b(?!/[a-z]{{3}})", node.value)
    ]
    assert found == []
