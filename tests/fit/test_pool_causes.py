"""A pool that cannot grow names the setting that stops it."""

import pytest

from support.builders import manifest, planned, policy
from support.fit import app, as_kind, node


def said(*objects, **options):
    plan = planned(*objects, existing=[node("a", "1")], **options)
    return " ".join(finding["message"] for finding in plan["findings"])


def node_pool(**spec):
    rule = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "In", "values": ["8"]}
    spec["template"] = {"spec": {"requirements": [rule]}}
    return manifest("karpenter.sh/v1", "NodePool", "main", spec)


@pytest.mark.parametrize(
    ("objects", "text"),
    [
        ([app("12"), node_pool()], "requirements on instance-cpu: under 8 for a pod that needs 12"),
        (
            [app("2"), node_pool(limits={"cpu": "6"})],
            "limits.cpu: 6, and is at its limit: raise it by 2",
        ),
        ([app("2", 9), node_pool(limits={"cpu": "16"})], "(NodePool main has limits.cpu: 16)"),
    ],
)
def test_a_node_pool(objects, text):
    assert text in said(*objects)


@pytest.mark.parametrize(
    ("objects", "most", "text"),
    [
        ([app("6")], 3, "by its allocatable: 4 for a pod that needs 6"),
        ([app("2")], 0, "pool big has max: 0, and is at its limit: raise it by 1"),
        ([app("4"), as_kind("DaemonSet", app("500m", name="agent"))], 3, "4500m: 500m short"),
    ],
)
def test_a_pool_of_the_policy(objects, most, text):
    size = {"cpu": "4", "memory": "16Gi"}
    pool = {"name": "big", "allocatable": size, "labels": {"pool": "big"}, "min": 0, "max": most}
    assert text in said(*objects, policy=policy(nodePools=[pool]))
