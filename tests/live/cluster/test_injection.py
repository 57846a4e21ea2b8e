"""A stand-in injector behind the real API server, against the plan."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from live.control_plane import enforce, eventually
from live.webhook_process import new_certificate, registration
from support.builders import by_value, container, manifest, pod_set, write_yaml
from support.fit import quota
from support.injection import ISTIO, PROXY, SMALL, injectors, web

LABELS = {"istio": ISTIO | {"stand-in": ""}, "observed": {"stand-in": ""}}


class Injector(BaseHTTPRequestHandler):
    """Istio's containers, or for the workload `agent` one that podsize does not know."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))["request"]
        proxy = container("istio-proxy", *PROXY, restartPolicy="Always")
        path, value = "/spec/initContainers", [container("istio-init", *PROXY), proxy]
        if request["object"]["metadata"].get("labels", {}).get("app") == "agent":
            path, value = "/spec/containers/-", container("agent", limits={"cpu": "2"})
        patch = [{"op": "add", "path": path, "value": value}]
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        body = json.dumps({**review, "response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module", autouse=True)
def injector(cluster, tmp_path_factory):
    folder, context = tmp_path_factory.mktemp("tls"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    bundle = new_certificate(folder)["tls.crt"]
    context.load_cert_chain(*folder.glob("*.crt"), *folder.glob("*.key"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Injector) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hooks = registration("stand-in", f"https://127.0.0.1:{server.server_port}/", bundle)
        hooks["webhooks"][0] |= {"reinvocationPolicy": "Never", "failurePolicy": "Fail"}
        hooks["webhooks"][0]["rules"][0]["operations"] = ["CREATE"]
        cluster.create(hooks)
        probe = manifest("v1", "Pod", "probe", {"containers": [container()]})
        namespace = cluster.new_namespace(LABELS["observed"])
        eventually(lambda: "istio-proxy" in cluster.post(probe, namespace, dry_run=True).text)
        yield
        server.shutdown()


def plan(cli, cluster, tmp_path, namespace, workload):
    path = write_yaml(tmp_path / "in.yaml", workload)
    reach = "--cluster", "--kubeconfig", cluster.kubeconfig, "-n", namespace
    return cli("plan", path, *reach, "-o", "json").json


@pytest.mark.parametrize(("by", "name"), [("istio", "web"), ("observed", "agent")])
def test_the_pods_that_appear_and_those_refused_are_the_plans(cli, cluster, tmp_path, by, name):
    def apply(replicas):
        workload = web(name=name, spec={"replicas": replicas})
        cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=json.dumps(workload))

    namespace = cluster.new_namespace(LABELS[by])
    enforce(cluster, namespace, quota({"limits.cpu": "7"}))
    if by == "observed":
        apply(1)
        eventually(lambda: cluster.list("v1", "Pod", namespace))
    plans = [
        plan(cli, cluster, tmp_path, namespace, web(name=name, spec={"replicas": replicas}))
        for replicas in (3, 4)
    ]
    assert [each["fit"]["quota"]["declared"] for each in plans] == ["fits", "does-not-fit"]
    assert set(injectors(plans[0]).values()) == {by}
    if by == "observed":
        beside = plan(cli, cluster, tmp_path, namespace, web(name="new"))
        assert beside["fit"]["quota"]["declared"] == "unknown"
    apply(4)
    eventually(lambda: len(cluster.list("v1", "Pod", namespace)) == 3)
    eventually(lambda: "exceeded quota" in str(cluster.list("apps/v1", "ReplicaSet", namespace)))
    pods, expected = cluster.list("v1", "Pod", namespace), pod_set(plans[1])
    assert [pod["status"]["qosClass"] for pod in pods] == [expected["qos"]] * 3
    stored = [*pods[0]["spec"].get("initContainers", ()), *pods[0]["spec"]["containers"]]
    for side in ("requests", "limits"):
        assert [(c["name"], by_value(c["resources"][side])) for c in stored] == [
            (c["name"], by_value(c[side])) for c in expected["containers"]
        ]


@pytest.mark.parametrize(
    ("requests", "admitted"), [({}, False), ({"cpu": "1", "memory": "1Gi"}, True)]
)
def test_pod_level_requests_are_filled_before_injection(cli, cluster, tmp_path, requests, admitted):
    level = {"requests": requests, "limits": {"cpu": "4", "memory": "4Gi"}}
    pod = manifest(
        "v1", "Pod", "web", {"containers": [container("app", SMALL)], "resources": level}
    )
    namespace = cluster.new_namespace(LABELS["istio"])
    assert cluster.post(pod, namespace, dry_run=True).is_success == admitted
    assert pod_set(plan(cli, cluster, tmp_path, namespace, pod))["admitted"] == admitted


def test_the_servers_version_reaches_snapshots_and_charts(cli, cluster, tmp_path):
    version = cluster.http.get("/version").json()["gitVersion"]
    (tmp_path / "cluster.json").write_text(cli("snapshot", "--kubeconfig", cluster.kubeconfig).out)
    write_yaml(tmp_path / "chart/Chart.yaml", {"apiVersion": "v2", "name": "c", "version": "1.0.0"})
    write_yaml(tmp_path / "chart/templates/a.yaml", web({"v": "v {{ .Capabilities.KubeVersion }}"}))
    for reach in (
        ("--cluster", "--kubeconfig", cluster.kubeconfig),
        ("--existing", "cluster.json"),
    ):
        assert f"v {version}" in cli("render", "chart", *reach).out
