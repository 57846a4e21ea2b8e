"""The real HPA controller scales as before once the advice is applied. Pod metrics are made up."""

import json
import ssl
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from podsize import Quantity
from podsize._model.objects.metrics import resource_metric, utilization

from live.control_plane import eventually
from support.builders import container, deployment, hpa, manifest, policy_data, write_yaml
from support.usage import Advised, measured, rows, write_usage

GROUP = "metrics.k8s.io/v1beta1"
SIZE = {"cpu": "2", "memory": "2Gi"}
LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture(scope="module")
def metrics(cluster):
    """Serve the resource metrics API from a mapping of namespaces to their pods' metrics."""
    by_namespace = {}
    pods = {"name": "pods", "namespaced": True, "kind": "PodMetrics", "verbs": ["get", "list"]}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, status = self.path.partition("?")[0], 200
            if path == f"/apis/{GROUP}":
                body = {"kind": "APIResourceList", "groupVersion": GROUP, "resources": [pods]}
            elif path.endswith("/pods"):
                items = by_namespace.get(path.split("/")[-2], [])
                body = {"apiVersion": GROUP, "kind": "PodMetricsList", "items": items}
            else:
                status, body = 404, {}
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *args):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.ca, cluster.ca.with_suffix(".key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = {"type": "ExternalName", "externalName": "localhost"}
        cluster.create(manifest("v1", "Service", "metrics", address))
        spec = {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "service": {"namespace": "default", "name": "metrics", "port": server.server_port},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        service = manifest(
            "apiregistration.k8s.io/v1", "APIService", "v1beta1.metrics.k8s.io", spec
        )
        cluster.create(service, None)
        eventually(lambda: cluster.http.get(f"/apis/{GROUP}").is_success)
        yield by_namespace
        server.shutdown()


BY_VALUE = resource_metric("memory", {"type": "AverageValue", "averageValue": "1200Mi"})


def scaled(resource, percent, requests=SIZE, limits=SIZE):
    return [
        deployment(container(requests=requests, limits=limits), spec={"replicas": 2}),
        hpa(least=2, most=8, metrics=[utilization(resource, percent)]),
    ]


def start(cluster, metrics, objects, resource, demand):
    """Run two ready pods that each use the demand, as far as their limit lets them."""
    namespace = cluster.new_namespace()
    cluster.create(objects[0], namespace)
    pods = eventually(lambda: len(found := cluster.list("v1", "Pod", namespace)) == 2 and found)
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": LONG_AGO}
    status = {"phase": "Running", "startTime": LONG_AGO, "conditions": [ready]}
    for pod in pods:
        name, limits = (
            pod["metadata"]["name"],
            pod["spec"]["containers"][0]["resources"].get("limits", {}),
        )
        cluster.http.patch(
            f"{cluster.path('v1', 'Pod', namespace)}/{name}/status",
            content=json.dumps({"status": status}),
            headers={"Content-Type": "application/merge-patch+json"},
        ).raise_for_status()
        used = min(Quantity(demand), Quantity(limits.get(resource, demand)))
        metrics.setdefault(namespace, []).append(
            {
                "metadata": {"name": name, "namespace": namespace},
                "timestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
                "window": "30s",
                "containers": [{"name": "app", "usage": {resource: str(used)}}],
            }
        )
    cluster.create(objects[1], namespace)
    return namespace


def desired(cluster, namespace):
    status = cluster.list("autoscaling/v2", "HorizontalPodAutoscaler", namespace)[0]["status"]
    return (
        any(m.get("resource") for m in status.get("currentMetrics") or ())
        and status["desiredReplicas"]
    )


def test_the_controller_scales_as_before(cluster, metrics):
    def advised(objects, memory=460):
        return Advised(objects, [measured(0.15, memory)]).applied

    loads = [
        ("cpu", 50, {"900m": 2, "1200m": 3, "5": 4}),
        ("memory", 50, {"1000Mi": 2, "1200Mi": 3}),
        ("memory", 80, {"1700Mi": 2, "1900Mi": 3}),
    ]
    trials = [
        (objects, resource, demand, replicas)
        for resource, percent, demands in loads
        for objects in (scaled(resource, percent), advised(scaled(resource, percent)))
        for demand, replicas in demands.items()
    ]
    # The same threshold at a target of 90% is too close to the limit.
    tight = {"memory": "1821Mi"}
    trials.append((scaled("memory", 90, tight, tight), "memory", "1790Mi", 2))
    pinned = scaled("memory", 80, {"memory": "512Mi"}, {"memory": "2Gi"})
    trials += [(pinned, "memory", "600Mi", 3), (advised(pinned, 600), "memory", "600Mi", 2)]
    by_value = [scaled("memory", 50)[0], hpa(least=2, most=8, metrics=[BY_VALUE])]
    trials += [(objects, "memory", "1400Mi", 3) for objects in (by_value, advised(by_value))]
    # Its first request must not set off an HPA that could not act without one.
    unsized = advised(scaled("cpu", 50, None, None))
    trials += [(unsized, "cpu", "150m", 2), (unsized, "cpu", "200m", 3)]
    namespaces = [start(cluster, metrics, *trial[:3]) for trial in trials]
    found = [eventually(lambda n=namespace: desired(cluster, n), 120) for namespace in namespaces]
    assert found == [trial[3] for trial in trials]


def test_heap_settings_are_read_from_the_cluster(cluster, cli, tmp_path):
    namespace = cluster.new_namespace()
    cluster.create(manifest("v1", "ConfigMap", "jvm", data={"OPTS": "-Xmx1g"}), namespace)
    settings = {
        "go": {"env": [{"name": "GOMEMLIMIT", "value": "1000MiB"}, {"name": "K", "value": "hush"}]},
        "java": {"envFrom": [{"configMapRef": {"name": "jvm"}}]},
    }
    for name, fields in settings.items():
        cluster.create(deployment(container(limits=SIZE, **fields), name=name), namespace)
    lines = (
        line.replace("default", namespace) for name in settings for line in rows(workload=name)
    )
    common = "--usage", write_usage(tmp_path / "u.csv", lines), "-n", namespace, "-o", "json"
    access = "--kubeconfig", cluster.kubeconfig

    def limits(result):
        found = result.json["recommendations"]
        return {each["workload"]: each["recommended"]["limits"]["memory"] for each in found}

    write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[{"memoryLimit": "proportional"}]))
    live = cli("recommend", "--cluster", *access, *common)
    assert limits(live) == {"go": "1100Mi", "java": "1280Mi"}
    assert "hush" not in live.out
    assert "runtimes-not-checked" not in live.out
    (tmp_path / "snapshot.json").write_text(cli("snapshot", *access).out)
    assert "runtimes-not-checked" in cli("recommend", "--existing", "snapshot.json", *common).out
