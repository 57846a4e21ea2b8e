"""What the other workloads of a namespace show of one that has no pods yet."""

import pytest

from support.builders import codes, container, manifest, message, planned, policy, sizes
from support.fit import quota, verdicts
from support.injection import ISTIO, PROXY, namespace, pod_of, web

LARGE = container("istio-proxy", {"cpu": "400m", "memory": "64Mi"})
AGENT = container("agent", {"cpu": "300m"})
OWN_SIZE = {"sidecar.istio.io/proxyCPU": "1"}
ROOM = quota({"requests.cpu": "8"})


def running(name, *added, **options):
    workload = web(name=name, **options)
    return [workload, pod_of(workload, *added)]


def test_a_new_workload_gets_the_sidecar_that_runs_beside_it():
    odd = running("odd", container("istio-proxy", {"cpu": "1"}), annotations=OWN_SIZE)
    existing = [namespace(ISTIO), *odd, *running("old", LARGE)]
    plan = planned(web(), existing=existing)
    assert sizes(plan, "istio-proxy") == ({"cpu": "400m", "memory": "64Mi"}, {})
    assert "injector-assumed" not in codes(plan)
    confirmed = planned(web(), existing=existing, policy=policy(injectors=[{"name": "istio"}]))
    assert sizes(confirmed, "istio-proxy") == PROXY


@pytest.mark.parametrize(
    ("others", "new", "expected"),
    [
        ([running("a", AGENT), running("b", AGENT), running("c")], web(), "????"),
        ([running("a", AGENT), running("b")], web(), "yyyy"),
        ([running("a", LARGE)], web(), "????"),
        ([running("a", LARGE)], web(labels={"sidecar.istio.io/inject": "false"}), "yyyy"),
        ([running("a", LARGE, labels={"sidecar.istio.io/inject": "true"})], web(), "yyyy"),
        ([running("a", AGENT), running("b", AGENT), running("web")], web(), "yyyy"),
    ],
)
def test_a_container_that_most_neighbours_got_with_no_switch_is_a_doubt(others, new, expected):
    plan = planned(new, existing=[ROOM, *(each for other in others for each in other)])
    assert verdicts(plan, "quota") == expected


@pytest.mark.parametrize("annotations", [OWN_SIZE, {"sidecar.istio.io/inject": "true"}])
def test_a_pod_that_expects_a_sidecar_needs_its_namespace(annotations):
    plan = planned(web(annotations), ROOM)
    assert verdicts(plan, "quota") == "????"
    assert "Namespace default, which may switch istio on" in message(plan, "quota-unknown")
    assert verdicts(planned(web(annotations), ROOM, namespace()), "quota") == "yyyy"
    assert verdicts(planned(web({"sidecar.istio.io/inject": "false"}), ROOM), "quota") == "yyyy"


def test_one_resized_pod_counts_if_its_replica_set_shows_that():
    workload = web(spec={"replicas": 8})
    replica_set = manifest("apps/v1", "ReplicaSet", "web-5d8f", workload["spec"])
    replica_set["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "controller": True}
    ]
    pods = pod_of(workload), pod_of(workload, number=1, containers=[container("app", {"cpu": 2})])
    plan = planned(workload, existing=[ROOM, workload, replica_set, *pods])
    assert plan["fit"]["quota"]["declared"] == "unknown"
    assert "size-changed" in codes(plan)


@pytest.mark.parametrize(("least", "expected"), [("9", "????"), ("1", "yyyy")])
def test_a_vpas_minimum_needs_no_cluster(least, expected):
    spec = {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "resourcePolicy": {
            "containerPolicies": [{"containerName": "*", "minAllowed": {"cpu": least}}]
        },
    }
    vpa = manifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec)
    assert verdicts(planned(web(), ROOM, vpa), "quota") == expected
