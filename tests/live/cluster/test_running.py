"""Budgets, hooks and the removal of `replicas`, against what the real programs do."""

import json
import subprocess

import pytest

from live.cluster.test_fit import make_ready
from live.control_plane import eventually
from support.builders import codes, container, hpa, manifest, message, program, write_yaml
from support.fit import app, as_kind, node

HANDOVER = "--server-side", "--field-manager=handover", "--validate=false"


@pytest.fixture(scope="module", autouse=True)
def nodes(cluster):
    for name in "ab":
        cluster.create(node(name, "64"))


def budget(name="budget", selector=None, **spec):
    selector = {"matchLabels": {"app": "web"}} if selector is None else selector
    return manifest("policy/v1", "PodDisruptionBudget", name, {"selector": selector, **spec})


def web(replicas):
    return app("10m", replicas)


BARE = manifest("v1", "Pod", "web", {"containers": [container(requests={"cpu": "10m"})]})
BARE["metadata"]["labels"] = {"app": "web"}
AGENT = as_kind("DaemonSet", app("10m", name="agent"))
JOB = manifest("batch/v1", "Job", "once", {"template": app("10m", name="job")["spec"]["template"]})
JOB["spec"]["template"]["spec"]["restartPolicy"] = "Never"
BUDGETS = {
    "its only pod": (1, True, web(1), budget(minAvailable=1)),
    "one of two": (2, False, web(2), budget(minAvailable=1)),
    "80% of four": (4, True, web(4), budget(minAvailable="80%")),
    "80% of five": (5, False, web(5), budget(minAvailable="80%")),
    "none unavailable": (2, True, web(2), budget(maxUnavailable=0)),
    "1% unavailable": (1, False, web(1), budget(maxUnavailable="1%")),
    "no bound": (2, True, web(2), budget()),
    "two budgets": (3, True, web(3), budget(minAvailable=1), budget("all", {}, minAvailable=1)),
    "a bare pod, by share": (1, True, BARE, budget(maxUnavailable=1)),
    "a bare pod, by number": (1, False, BARE, budget(minAvailable=0)),
    "beside a job": (3, True, web(2), JOB, budget(selector={}, maxUnavailable=1)),
    "beside daemons": (4, True, web(2), AGENT, budget(selector={}, maxUnavailable=1)),
    "with daemons, by number": (3, False, web(1), AGENT, budget(selector={}, minAvailable=2)),
}


@pytest.mark.parametrize("name", BUDGETS)
def test_the_warning_is_given_if_a_real_eviction_is_refused(cli, cluster, tmp_path, name):
    count, blocks, *objects = BUDGETS[name]
    namespace = cluster.new_namespace()
    for each in (each for each in objects if each["kind"] != "PodDisruptionBudget"):
        cluster.create(each, namespace)

    def bound():
        pods = [p for p in cluster.list("v1", "Pod", namespace) if p["spec"].get("nodeName")]
        return len(pods) == count and pods

    pod = next(p for p in eventually(bound) if p["metadata"]["labels"]["app"] == "web")
    make_ready(cluster, namespace)
    for each in (each for each in objects if each["kind"] == "PodDisruptionBudget"):
        cluster.create(each, namespace)

    def is_counted(each):
        status = each["status"]
        return status["currentHealthy"] == count or "SyncFailed" in str(status)

    eventually(
        lambda: all(map(is_counted, cluster.list("policy/v1", "PodDisruptionBudget", namespace)))
    )
    eviction = manifest("policy/v1", "Eviction", pod["metadata"]["name"])
    path = f"{cluster.path('v1', 'Pod', namespace)}/{pod['metadata']['name']}/eviction"
    assert cluster.http.post(path, json=eviction).is_success != blocks
    plan = cli("plan", write_yaml(tmp_path / "in.yaml", *objects), "-o", "json").json
    assert ("budget-blocks-eviction" in codes(plan)) == blocks


def helm(cluster, namespace, chart, *flags):
    write_yaml(chart / "Chart.yaml", {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    command = [program("helm"), "upgrade", "--install", "web", chart, "-n", namespace, *flags]
    return subprocess.run([*command, "--kubeconfig", cluster.kubeconfig], capture_output=True)


def without_replicas(workload):
    return workload | {"spec": {k: v for k, v in workload["spec"].items() if k != "replicas"}}


def replicas(cluster, namespace):
    return cluster.list("apps/v1", "Deployment", namespace)[0]["spec"]["replicas"]


@pytest.mark.parametrize(
    ("way", "first", "left"),
    [
        ("client", None, 1),
        ("client", "scale", 1),
        ("client", "set-last-applied", 3),
        ("server", None, 1),
        ("server", "scale", 4),
        ("server", "handover", 3),
        ("helm-client", None, 1),
        ("helm-server", None, 1),
        ("helm-server", "handover", 3),
    ],
)
def test_the_warning_is_given_if_the_real_count_drops(live, cluster, tmp_path, way, first, left):
    namespace, new = cluster.new_namespace(), without_replicas(web(3))

    def kubectl(*args, given=None):
        cluster.kubectl(*args, "-n", namespace, stdin=json.dumps(given))

    def apply(workload):
        side = f"--server-side={str(way.endswith('server')).lower()}"
        if way.startswith("helm"):
            write_yaml(tmp_path / "chart" / "templates" / "web.yaml", workload)
            assert helm(cluster, namespace, tmp_path / "chart", side).returncode == 0
        else:
            kubectl("apply", side, "-f", "-", given=workload)

    apply(web(3))
    if first == "scale":
        kubectl("scale", "deployment/web", "--replicas=4")
    elif first == "handover":
        held = manifest("apps/v1", "Deployment", "web", {"replicas": 3})
        kubectl("apply", *HANDOVER, "-f", "-", given=held)
    elif first:
        kubectl("apply", first, "-f", "-", given=new)
    plan = live(namespace, new, hpa(least=3)).json
    apply(new)
    assert replicas(cluster, namespace) == left
    assert ("replicas-reset" in codes(plan)) == (left == 1)
    if left == 1 and way != "helm-client":
        said = message(plan, "replicas-reset")
        assert ("handover" in said, "set-last-applied" in said) == (
            way != "client",
            way == "client",
        )


@pytest.mark.parametrize("side", ["true", "false"])
def test_a_chart_that_looks_the_count_up_keeps_it(cluster, tmp_path, side):
    namespace, flag = cluster.new_namespace(), f"--server-side={side}"
    path = write_yaml(tmp_path / "templates" / "web.yaml", web(3))
    assert helm(cluster, namespace, tmp_path, flag).returncode == 0
    cluster.kubectl("scale", "deployment/web", "--replicas=4", "-n", namespace)
    count = '{{ (lookup "apps/v1" "Deployment" .Release.Namespace "web").spec.replicas }}'
    path.write_text(path.read_text().replace("replicas: 3", f"replicas: {count}"))
    assert helm(cluster, namespace, tmp_path, flag).returncode == 0
    assert replicas(cluster, namespace) == 4


HOOK = {"helm.sh/hook": "pre-install"}


@pytest.mark.parametrize(
    ("name", "marks", "is_late"), [("a", None, True), ("a", HOOK, False), ("z", HOOK, True)]
)
def test_helm_waits_for_a_hook_before_it_makes_the_account(
    cli, cluster, tmp_path, name, marks, is_late
):
    job = json.loads(json.dumps(JOB))
    job["metadata"]["annotations"] = HOOK
    job["spec"]["template"]["spec"]["serviceAccountName"] = name
    namespace, chart = cluster.new_namespace(), tmp_path / "chart"
    account = manifest("v1", "ServiceAccount", name, annotations=marks)
    write_yaml(chart / "templates" / "all.yaml", job, account)
    # With no kubelet the hook never ends, so Helm stops where it first waits for it.
    assert helm(cluster, namespace, chart, "--timeout=3s").returncode == 1
    assert cluster.list("batch/v1", "Job", namespace)
    made = [each["metadata"]["name"] for each in cluster.list("v1", "ServiceAccount", namespace)]
    assert (name not in made) == is_late
    reach = "--cluster", "--kubeconfig", cluster.kubeconfig, "-n", cluster.new_namespace()
    assert ("release-stalls" in codes(cli("plan", chart, *reach, "-o", "json").json)) == is_late
