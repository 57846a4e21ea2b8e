"""A policy takes exactly the placement that the API server takes on a pod."""

import pytest

from podsize import PodsizeError

from support.builders import container, manifest, policy

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def nodes(field="matchExpressions", **expression):
    terms = {"nodeSelectorTerms": [{field: [expression]}]}
    return {"affinity": {"nodeAffinity": {REQUIRED: terms}}}


def pods(**term):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def preferred(kind, **item):
    return {"affinity": {kind: {PREFERRED: [item]}}}


PLACEMENTS = [
    *({"nodeSelector": {key: "b"}} for key in ("a", "a.b/c_d", "a b", "A/b", "/a", "a" * 64)),
    *({"nodeSelector": {"a": value}} for value in ("", "b.c", "b c", "-b", "b" * 63, "b" * 64)),
    *(
        {"tolerations": [toleration]}
        for toleration in (
            {"operator": "Exists"},
            {"key": "a", "value": "b", "effect": ""},
            {"key": "a", "effect": "NoExecute", "tolerationSeconds": 0},
            {"key": "a", "tolerationSeconds": 0},
            {"key": "a", "operator": "Exists", "value": "b"},
            {"key": "a b"},
            {"key": "a", "value": "b c"},
            {"value": "b"},
        )
    ),
    *(
        nodes(key="a", operator=operator, values=values)
        for operator in ("In", "in", "Exists", "Gt")
        for values in ([], ["1"], ["1", "2"], ["b c"], [1])
    ),
    nodes(operator="Exists"),
    nodes(key="a", operator="In", value="b"),
    *(
        nodes("matchFields", key=key, operator="In", values=values)
        for key in ("metadata.name", "spec.name")
        for values in (["a"], ["a", "b"])
    ),
    pods(topologyKey="zone"),
    pods(labelSelector={}),
    pods(topologyKey="zone", labelSelector={"matchLabels": {"a": "b"}}, matchLabelKeys=["c"]),
    pods(topologyKey="zone", matchLabelKeys=["c"]),
    pods(topologyKey="zone", labelSelector={"a": "b"}),
    pods(topologyKey="zone", namespaceSelector={"matchExpressions": [{"key": "a"}]}),
    *(pods(topologyKey="zone", namespaces=[name]) for name in ("shop", "Shop")),
    *(preferred("nodeAffinity", weight=weight, preference={}) for weight in (0, 1, 100, 101)),
    preferred("podAffinity", weight=1, podAffinityTerm={"topologyKey": "zone"}),
    preferred("podAffinity", weight=1),
]


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_the_policy_agrees_with_the_api_server(cluster, placement):
    pod = manifest("v1", "Pod", "placed", {"containers": [container()], **placement})
    classes = [{"name": "placed", **placement}]
    if cluster.post(pod, dry_run=True).is_success:
        policy(classes=classes)
    else:
        with pytest.raises(PodsizeError, match=r"spec.classes\[0\]"):
            policy(classes=classes)
