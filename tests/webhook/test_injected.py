"""The webhook injects nothing, and sizes what others injected as `plan` does."""

import pytest

from support.builders import container, planned, pod_set, policy
from support.injection import PROXY
from support.webhook import GENERAL, Server, pod

SMALL_CLASS = GENERAL | {"memory": {"default": "256Mi", "max": "512Mi"}}


def test_it_adds_no_container():
    answer = Server(GENERAL).review(pod(annotations={"linkerd.io/inject": "enabled"}))
    assert [each["name"] for each in answer.pod["spec"]["containers"]] == ["app"]
    assert "initContainers" not in answer.pod["spec"]


@pytest.mark.parametrize(
    ("name", "values", "labels", "annotations"),
    [
        ("istio", PROXY, {"sidecar.istio.io/inject": "true"}, {}),
        ("linkerd", (), {}, {"linkerd.io/inject": "enabled"}),
    ],
)
@pytest.mark.parametrize("key", ["podsize.dev/memory", "podsize.dev/memory.{}-proxy"])
def test_it_agrees_with_plan(name, values, labels, annotations, key):
    declared = pod(
        annotations=annotations | {key.format(name): "300Mi"}, metadata={"labels": labels}
    )
    plan = planned(declared, policy=policy(classes=[SMALL_CLASS]))
    declared["spec"]["initContainers"] = [
        container(f"{name}-init", *values),
        container(f"{name}-proxy", *values, restartPolicy="Always"),
    ]
    answer = Server(SMALL_CLASS, enforce=True).review(declared)
    assert answer.response["allowed"]
    stored = [*answer.pod["spec"]["initContainers"], *answer.pod["spec"]["containers"]]
    assert [each["resources"] for each in stored] == [
        {side: each[side] for side in ("requests", "limits")}
        for each in pod_set(plan)["containers"]
    ]
