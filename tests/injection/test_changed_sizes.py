"""Sizes that something changes on the way in never give a false `fits`."""

import pytest
import yaml

from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS

from support.builders import codes, container, manifest, message, planned
from support.fit import app, node, quota, verdicts
from support.injection import CASES, pod_of


def autopilot():
    texts = ((CASES / "autopilot" / name).read_text() for name in ("in.yaml", "existing.yaml"))
    return [list(yaml.safe_load_all(text)) for text in texts]


def test_autopilot_raises_memory_past_the_quota():
    given, existing = autopilot()
    for each in (existing, [trimmed(existing[0], KINDS)]):
        plan = planned(*given, existing=each)
        assert plan["fit"]["quota"]["declared"] == "unknown"
        assert "2Gi of memory" in message(plan, "size-changed")
    roomy = quota({"requests.memory": "16Gi"}, namespace="shop")
    assert verdicts(planned(given[1], roomy, existing=existing), "quota") == "yyyy"


@pytest.mark.parametrize(("hard", "expected"), [("3Gi", "????"), ("4Gi", "yyyy")])
def test_a_new_workload_on_autopilot_is_estimated(hard, expected):
    plan = planned(app("4", memory="1Gi"), quota({"memory": hard}), existing=autopilot()[1])
    assert verdicts(plan, "quota") == expected


@pytest.mark.parametrize(("cpu", "expected"), [("4", "????"), ("6", "yyyy")])
def test_running_pods_that_are_larger_than_their_template(cpu, expected):
    old = app()
    running = pod_of(old, containers=[container(requests={"cpu": "2"})])
    plan = planned(app(replicas=3), quota({"cpu": cpu}), node("a", cpu), existing=[old, running])
    assert verdicts(plan, "quota") == verdicts(plan, "nodes") == expected
    assert "size-changed" in codes(plan)


def test_a_resize_in_the_input_is_no_such_change():
    assert "size-changed" not in codes(planned(app("1"), existing=[app("2"), pod_of(app("2"))]))


@pytest.mark.parametrize(("mode", "expected"), [("Recreate", "????"), ("Off", "yyyy")])
def test_a_vpas_target(mode, expected):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"targetRef": target, "updatePolicy": {"updateMode": mode}}
    advice = {"containerRecommendations": [{"containerName": "app", "target": {"cpu": "3"}}]}
    kind = "autoscaling.k8s.io/v1", "VerticalPodAutoscaler"
    vertical = manifest(*kind, "web", spec, status={"recommendation": advice})
    plan = planned(app(), quota({"cpu": "2"}), existing=[trimmed(vertical, KINDS)])
    assert verdicts(plan, "quota") == expected
