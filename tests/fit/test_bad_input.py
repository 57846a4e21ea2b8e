"""Any value in any field of a quota, node or running pod gives findings, never an exception."""

import json
from random import Random

from podsize import PodsizeError

from support.builders import container, planned
from support.fit import REQUIRED, ZONE, apart, app, as_kind, node, pods_of, quota, running, spread

JUNK = [None, "", "x", "-1", -1, 0, 1.5, True, [], [None], ["x"], [[]], {}, {"x": {}}, [{}], 10**30]


def objects():
    rule = {"key": "generation", "operator": "Gt", "values": ["1"]}
    fields = [{"key": "metadata.name", "operator": "NotIn", "values": ["c"]}]
    terms = [{"matchExpressions": [rule], "matchFields": fields}]
    pod = apart(matchLabelKeys=["app"], namespaces=["default"]) | spread(ZONE)
    pod["affinity"]["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": terms}}
    pod |= {
        "tolerations": [{"key": "k", "operator": "Exists"}],
        "nodeSelector": {"generation": "2"},
    }
    pod |= {"priorityClassName": "system-node-critical", "preemptionPolicy": "Never"}
    pod["containers"] = [container(requests={"cpu": "1"}, ports=[{"hostPort": 80}])]
    scope = {"scopeName": "PriorityClass", "operator": "NotIn", "values": ["x"]}
    limits = {"scopes": ["NotTerminating"], "scopeSelector": {"matchExpressions": [scope]}}
    labels, taints = {ZONE: "z", "generation": "2"}, [{"key": "k", "effect": "NoSchedule"}]
    existing = [
        quota({"cpu": "3", "pods": "9"}, used={"cpu": "1"}, **limits),
        *(node(name, "2", labels=labels, taints=taints) for name in "ab"),
        app(name="db", pod=pod) | {"status": {"replicas": 1}},
        as_kind("DaemonSet", app("1m", name="agent")),
        *pods_of("web", "a", **pod),
        running("other", on="b", labels={"app": "x"}, **pod),
    ]
    return json.loads(json.dumps([[app("1", 2, pod=pod, rolling=())], existing]))


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


def test_junk_in_any_field():
    rng, planned_anyway = Random(0), 0
    for number in range(sum(1 for part in objects() for _ in places(part))):
        given, existing = objects()
        holder, key = [*places(given), *places(existing)][number]
        holder[key] = rng.choice(JUNK)
        try:
            planned(*given, existing=existing)
        except PodsizeError:
            continue
        planned_anyway += 1
    assert planned_anyway > 300


def test_a_label_that_is_no_text_under_match_label_keys():
    given, existing = objects()
    given[0]["spec"]["template"]["metadata"]["labels"]["app"] = []
    existing[-1]["metadata"]["labels"]["app"] = []
    existing[3]["spec"]["template"]["metadata"]["labels"]["app"] = []
    assert planned(*given, existing=existing)["findings"][0]["code"] == "invalid-field"
