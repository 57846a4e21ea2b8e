"""Which advice is for review, which containers get none, and what is applied then."""

import pytest

from podsize._advice.usage.history import Kill, Restart
from podsize._model.objects.metrics import utilization

from support.builders import container, deployment, hpa, manifest
from support.usage import HOUR, MI, START, Advised, cron_job, measured

ROOMY = {"cpu": "2", "memory": "2Gi"}
PROBE = {"httpGet": {"port": 80}}


def app(name="app", **fields):
    return container(name, ROOMY, {"memory": "2Gi"}) | fields


def changes(objects, usage):
    return [each["change"] for each in Advised(objects, usage).all]


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        ({"image": "postgres:16"}, "review"),
        ({"image": "registry.example:5000/bitnami/postgresql-repmgr:16@sha256:ab"}, "review"),
        ({"image": "confluentinc/cp-kafka"}, "review"),
        ({"image": "percona/percona-server-mongodb:7"}, "review"),
        ({"command": ["/usr/bin/redis-server", "--port", "1"]}, "review"),
        ({"image": "oliver006/redis_exporter"}, "safe"),
        ({"image": "zalando/postgres-operator"}, "safe"),
        ({"image": "example.com/kafka/consumer:redis"}, "safe"),
    ],
)
def test_a_cut_in_a_data_store_is_for_review(fields, change):
    assert changes([deployment(app(**fields))], [measured()]) == [change]


def test_a_rise_in_a_data_store_is_safe():
    assert changes([deployment(app(image="mysql"))], [measured(3, 4000)]) == ["safe"]


def test_the_remedy_for_a_killed_data_store_does_not_wait_for_a_cut():
    killed = measured(kills=(Kill(START, 2048 * MI * 1000),))
    advised = Advised([deployment(app(image="mysql"))], [killed])
    assert advised.first["change"] == "safe"
    assert advised.size["requests"] == {"cpu": "2", "memory": "2458Mi"}


def test_a_service_is_idle_only_if_its_whole_pod_always_was():
    pair = [deployment(app(), app("proxy"))]
    quiet = measured(0.001, name="proxy")
    assert changes(pair, [measured(0.004), quiet]) == ["review", "review"]
    assert changes(pair, [measured(0.5), quiet]) == ["safe", "safe"]
    assert changes(pair, [measured(lambda hour: 0.5 * (hour % 24 == 3)), quiet]) == ["safe"] * 2


def test_daemons_and_jobs_are_not_standbys():
    daemon = deployment(app()) | {"kind": "DaemonSet"}
    assert changes([daemon], [measured(0.004)]) == ["safe"]
    assert changes([cron_job(app())], [measured(0.004)]) == ["safe"]


@pytest.mark.parametrize(
    ("probes", "busy_at", "change"),
    [
        (["livenessProbe"], 0, "review"),
        (["livenessProbe"], 10, "review"),
        (["livenessProbe"], 20, "safe"),
        (["livenessProbe", "startupProbe"], 0, "safe"),
        (["readinessProbe"], 0, "safe"),
    ],
)
def test_a_cut_far_below_the_start_under_a_liveness_probe(probes, busy_at, change):
    restarts = (Restart(START + 10 * HOUR, 1, ""),)
    usage = measured(lambda hour: 1.5 if hour == busy_at else 0.1, hours=200, restarts=restarts)
    assert changes([deployment(app(**dict.fromkeys(probes, PROBE)))], [usage]) == [change]


@pytest.mark.parametrize(
    ("extra", "change"),
    [({"nvidia.com/gpu": "1"}, "review"), ({"hugepages-2Mi": "1Gi"}, "review"), ({}, "safe")],
)
def test_guaranteed_qos_matters_with_huge_pages_or_devices(extra, change):
    pod = deployment(container(limits=ROOMY | extra), container("proxy", limits=ROOMY))
    usage = [measured(), measured(name="proxy")]
    assert changes([pod], usage) == [change, change]
    assert changes([deployment(container(requests=ROOMY, limits=extra))], usage[:1]) == ["safe"]


def test_a_sidecar_does_not_cost_a_data_store_its_qos():
    usage = [measured(name="redis"), measured(name="exporter")]
    guaranteed = [container(name, limits=ROOMY) for name in ("redis", "exporter")]
    assert changes([deployment(*guaranteed)], usage) == ["review", "review"]


def test_only_the_safe_containers_of_a_pod_are_applied():
    objects = [deployment(app(), app("redis"))]
    advised = Advised(objects, [measured(), measured(name="redis")], include_review=False)
    first, second = advised.applied[0]["spec"]["template"]["spec"]["containers"]
    assert (first["resources"]["requests"]["cpu"], second) == ("105m", app("redis"))


def test_an_hpas_target_waits_with_all_the_requests_that_it_counts():
    objects = [deployment(app(), app("redis")), hpa(metrics=[utilization("cpu", 20)])]
    advised = Advised(objects, [measured(), measured(name="redis")], include_review=False)
    assert [each["change"] for each in advised.all] == ["review", "review"]
    assert advised.applied == objects


def test_a_safe_rise_that_needs_the_room_of_a_cut_for_review_is_an_error():
    quota = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.cpu": "4"}})
    objects = [deployment(app()), deployment(app("redis"), name="cache"), quota]
    usage = [measured(3), measured(workload="cache", pod="cache-0", name="redis")]
    assert "advice-does-not-fit" not in {
        f.code for f in Advised(objects, usage).advice.findings if f.severity == "error"
    }
    found = Advised(objects, usage, include_review=False).advice.findings
    assert ("advice-does-not-fit", "error") in {(f.code, f.severity) for f in found}


@pytest.mark.parametrize(
    ("fields", "priority", "is_placeholder"),
    [
        ({"image": "registry.k8s.io/pause:3.10"}, -1, True),
        ({"image": "registry.k8s.io/pause:3.10"}, None, True),
        ({"image": "busybox", "command": ["sh", "-c", "sleep infinity"]}, -1, True),
        ({"image": "registry.k8s.io/pause:3.10"}, 1000, False),
        ({}, -1, False),
    ],
)
def test_a_placeholder_does_nothing_and_gives_way(fields, priority, is_placeholder):
    objects = [deployment(app(**fields), pod={"priorityClassName": "spare"})]
    if priority:
        objects.append(manifest("scheduling.k8s.io/v1", "PriorityClass", "spare", value=priority))
    assert (Advised(objects, [measured()]).size is None) == is_placeholder


@pytest.mark.parametrize(
    ("mode", "rule", "expected"),
    [
        ("Off", {}, {"cpu": "105m", "memory": "106Mi"}),
        ("Initial", {"mode": "Off"}, {"cpu": "105m", "memory": "106Mi"}),
        ("Initial", {"controlledResources": ["memory"]}, {"cpu": "105m", "memory": "2Gi"}),
    ],
)
def test_what_a_vpa_leaves_alone_is_advised(mode, rule, expected):
    spec = {
        "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        "updatePolicy": {"updateMode": mode},
        "resourcePolicy": {"containerPolicies": [{"containerName": "app", **rule}]},
    }
    vpa = manifest("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec)
    assert Advised([deployment(app())], [measured()], existing=[vpa]).size["requests"] == expected
