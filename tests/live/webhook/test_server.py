"""The server's life, with a real API server calling it."""

import base64
import json
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from live.control_plane import eventually
from live.webhook_process import Webhook, mount, new_certificate, registration
from support.builders import container, deployment, limit_range, manifest, policy_data, write_yaml
from support.webhook import GENERAL, MARK, admission_review, pod

SPECIAL = {
    "name": "special",
    "memory": {"default": "2Gi"},
    "priorityClassName": "urgent",
    "runtimeClassName": "sandbox",
}
POLICY = {"classes": [GENERAL, SPECIAL], "memory": {"max": "8Gi"}}
CLASSES = [
    manifest("scheduling.k8s.io/v1", "PriorityClass", "usual", value=5, globalDefault=True),
    manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=90, preemptionPolicy="Never"),
    manifest(
        "node.k8s.io/v1",
        "RuntimeClass",
        "sandbox",
        handler="runsc",
        overhead={"podFixed": {"memory": "64Mi"}},
        scheduling={"nodeSelector": {"runtime": "runsc"}, "tolerations": [{"key": "runsc"}]},
    ),
]


class Setup:
    """A webhook, and a namespace of its own that it is registered for."""

    def __init__(self, cluster, webhook, name):
        self.cluster, self.webhook, self.name = cluster, webhook, name
        self.next_certificate = new_certificate(webhook.folder, "rsa:2048")
        cluster.create(webhook.registration(name, self.next_certificate))
        self.namespace = cluster.new_namespace({name: ""})
        eventually(lambda: self.memory() == "1Gi")

    def post(self, obj=None, namespace=None):
        return self.cluster.post(obj or pod(), namespace or self.namespace, dry_run=True)

    def spec(self, obj=None, namespace=None):
        response = self.post(obj, namespace)
        assert response.is_success, response.text
        return response.json()["spec"]

    def memory(self):
        return self.spec()["containers"][0]["resources"].get("limits", {}).get("memory")


@pytest.fixture(scope="module")
def classes(cluster):
    for each in CLASSES:
        cluster.create(each)


@pytest.fixture
def setup(cluster, classes, tmp_path, request):
    flags = getattr(request, "param", ())
    with Webhook(tmp_path, *flags, policy=POLICY, kubeconfig=cluster.kubeconfig).start() as webhook:
        name = f"hook-{webhook.port}"
        yield Setup(cluster, webhook, name)
        cluster.kubectl("delete", "mutatingwebhookconfiguration", name)


def assert_special(spec):
    assert (spec["priorityClassName"], spec["priority"]) == ("urgent", 90)
    assert spec["preemptionPolicy"] == "Never"
    assert (spec["overhead"], spec["nodeSelector"]) == ({"memory": "64Mi"}, {"runtime": "runsc"})
    assert spec["tolerations"].count({"key": "runsc"}) == 1


def test_classes_are_set_while_they_exist(setup):
    special = pod(annotations={"podsize.dev/class": "special"})
    assert_special(setup.spec(special))
    setup.cluster.kubectl("delete", "runtimeclass/sandbox", "priorityclass/urgent")
    setup.webhook.wait_until_current(setup.cluster)
    response = setup.post(special)
    for each in CLASSES[1:]:
        setup.cluster.create(each)
    assert response.json()["spec"]["priorityClassName"] == "usual"
    assert "runtimeClassName" not in response.json()["spec"]
    assert "PriorityClass urgent does not exist" in response.headers["warning"]


class Injector(BaseHTTPRequestHandler):
    """Another webhook, which adds a sidecar once."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))["request"]
        add = {"op": "add", "path": "/spec/containers/-", "value": container("proxy")}
        patch = [add] * (len(request["object"]["spec"]["containers"]) == 1)
        response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
        response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        body = json.dumps({**review, "response": response}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def injector(setup):
    """The name of its registration, which sorts after ours and so is called later."""
    folder, context = setup.webhook.folder / "tls", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Injector) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, name = f"https://127.0.0.1:{server.server_port}/", "injector"
        setup.cluster.create(registration(name, url, setup.webhook.certificate["tls.crt"]))
        yield name
        setup.cluster.kubectl("delete", "mutatingwebhookconfiguration", name)
        server.shutdown()


def test_a_sidecar_from_a_later_webhook_is_sized_in_the_second_round(setup, injector):
    namespace = setup.cluster.new_namespace({setup.name: "", injector: ""})
    setup.cluster.create(limit_range(default={"cpu": "2", "memory": "100Mi"}), namespace)
    setup.webhook.wait_until_current(setup.cluster)
    eventually(lambda: len(setup.spec(pod(), namespace)["containers"]) == 2)
    spec = setup.spec(pod(annotations={"podsize.dev/class.proxy": "special"}), namespace)
    assert [each["resources"]["requests"] for each in spec["containers"]] == [
        {"cpu": "250m", "memory": "1Gi"},
        {"cpu": "2", "memory": "2Gi"},
    ]
    assert_special(spec)


def test_a_deployments_pods_follow_advice_and_the_deployment_does_not_drift(setup):
    cluster, namespace = setup.cluster, setup.namespace
    advice = {"namespace": namespace, "kind": "Deployment", "workload": "web", "container": "app"}
    setup.webhook.reconfigure(POLICY, [{**advice, "recommended": {"requests": {"cpu": "300m"}}}])
    app = container("app", {"cpu": "100m"}, {"cpu": "200m"})
    cluster.create(deployment(app), namespace)
    (stored,) = eventually(lambda: cluster.list("v1", "Pod", namespace))
    assert stored["spec"]["containers"][0]["resources"]["limits"] == {
        "cpu": "600m",
        "memory": "1Gi",
    }
    (owner,) = cluster.list("apps/v1", "Deployment", namespace)
    assert owner["spec"]["template"]["spec"]["containers"][0]["resources"] == app["resources"]
    setup.webhook.reconfigure({"classes": [{**GENERAL, "memory": {"default": "3Gi"}}]})
    annotations = stored["metadata"]["annotations"]
    copy = manifest("v1", "Pod", "copy", stored["spec"], annotations=annotations)
    assert MARK in annotations
    assert setup.spec(copy)["containers"] == stored["spec"]["containers"]


@pytest.mark.parametrize("setup", [["--enforce"]], indirect=True)
def test_enforcing_denies_and_logs_no_contents(setup):
    secret = container(env=[{"name": "KEY", "value": "hunter2"}])
    response = setup.post(pod(secret, annotations={"podsize.dev/memory": "9Gi"}))
    assert response.status_code == 403
    assert "above the max of 8Gi" in response.json()["message"]
    denial = setup.webhook.log()[-1]
    assert (denial["message"], denial["codes"]) == ("pod denied", ["memory-out-of-bounds"])
    assert "hunter2" not in str(setup.webhook.log())


def test_a_changed_policy_applies_and_a_broken_one_does_not(setup):
    setup.webhook.reconfigure({"memory": {"default": "2Gi"}})
    assert setup.memory() == "2Gi"
    setup.webhook.reconfigure({"memory": {"defualt": "3Gi"}})
    assert setup.memory() == "2Gi"
    assert setup.webhook.metric("podsize_file_current", file="policy") == 0
    assert "Did you mean default?" in str(setup.webhook.log())
    setup.webhook.reconfigure({"memory": {"default": "3Gi"}})
    assert (setup.memory(), setup.webhook.metric("podsize_file_current")) == ("3Gi", 3)


def test_the_certificate_rotates(setup):
    webhook, new = setup.webhook, setup.next_certificate
    mount(webhook.folder / "tls", {**new, "tls.key": webhook.certificate["tls.key"]})
    eventually(lambda: webhook.metric("podsize_reloads_total", result="failed"))
    assert webhook.answers("/healthz", webhook.client(webhook.certificate))
    mount(webhook.folder / "tls", new)
    eventually(lambda: webhook.answers("/healthz", webhook.client(new)))
    assert not webhook.answers("/healthz", webhook.client(webhook.certificate))
    # Under a new name that trusts only the new certificate, the API server must shake hands anew.
    setup.cluster.create(registration("rotated", f"{webhook.url}/mutate", new["tls.crt"]))
    setup.namespace = setup.cluster.new_namespace({"rotated": ""})
    eventually(lambda: setup.memory() == "1Gi")
    setup.cluster.kubectl("delete", "mutatingwebhookconfiguration", "rotated")


def test_pods_are_admitted_unchanged_while_the_webhook_is_down(setup):
    assert setup.webhook.stop() == 0
    assert [line["level"] for line in setup.webhook.log()] == ["info"] * 3
    assert setup.memory() is None
    setup.webhook.start()
    assert setup.memory() == "1Gi"


def test_the_watches_survive_a_restart_of_the_api_server(setup, tmp_path_factory):
    cluster, webhook = setup.cluster, setup.webhook
    cluster.create(limit_range(name="old", max={"memory": "512Mi"}), setup.namespace)
    eventually(lambda: setup.memory() == "512Mi")
    cluster.stop("kube-apiserver")
    eventually(lambda: webhook.metric("podsize_watch_up") == 0)
    assert webhook.answers("/readyz")
    late = Webhook(tmp_path_factory.mktemp("late"), kubeconfig=cluster.kubeconfig)
    with late.start("/healthz"):
        assert late.http.get("/readyz").status_code == 503
        cluster.start_api_server()
        eventually(lambda: late.answers("/readyz"))
    cluster.kubectl("delete", "limitrange/old", "-n", setup.namespace)
    limits = limit_range(name="new", max={"memory": "768Mi"}, default={"memory": "1Mi"})
    cluster.create(limits, setup.namespace)
    eventually(lambda: setup.post().is_success and setup.memory() == "768Mi")
    eventually(lambda: webhook.metric("podsize_watch_up") == 3)


def send_head(webhook, length):
    trust = ssl.create_default_context(cadata=webhook.certificate["tls.crt"])
    plain = socket.create_connection(("127.0.0.1", webhook.port), timeout=20)
    connection = trust.wrap_socket(plain, server_hostname="127.0.0.1")
    connection.sendall(b"POST /mutate HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % length)
    return connection


def test_with_no_cluster_it_says_so_serves_and_finishes_a_review_before_it_stops(tmp_path):
    with Webhook(tmp_path, policy=POLICY).start() as webhook:
        assert webhook.log()[0]["host"] == "127.0.0.1"
        assert "no cluster is configured" in webhook.log()[1]["message"]
        with send_head(webhook, 8 * 2**20 + 1) as connection:
            assert connection.recv(100).startswith(b"HTTP/1.1 413")
        body = json.dumps(admission_review(pod())).encode()
        with send_head(webhook, len(body)) as connection:
            assert webhook.answers("/healthz")
            webhook.process.terminate()
            eventually(lambda: not webhook.answers("/healthz", webhook.client(webhook.certificate)))
            connection.sendall(body)
            assert b'"patch"' in connection.makefile("rb").read()
        assert webhook.process.wait(30) == 0


def test_unfinished_requests_are_dropped_and_keep_no_review_out(tmp_path):
    with Webhook(tmp_path, policy=POLICY).start() as webhook, ExitStack() as open_ones:
        for _ in range(6):
            with suppress(OSError):
                open_ones.enter_context(send_head(webhook, 8_000_000)).sendall(b" " * 7_900_000)
        dropped = partial(webhook.metric, "podsize_dropped_connections_total")
        eventually(lambda: dropped(limit="buffered") == 2)
        assert (
            "patch" in webhook.http.post("/mutate", json=admission_review(pod())).json()["response"]
        )
        assert "more than 32 MiB" in webhook.log()[-1]["cause"]
        eventually(lambda: dropped(limit="time") == 4)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--policy", "broken.yaml"], "broken.yaml:4: spec.clases is not a known key"),
        (["--recommendations", "broken.yaml"], "not the output of podsize recommend"),
        (["--tls-cert", "absent"], "absent: no such file"),
        (["--tls-key", "tls.crt"], "no private key"),
        (["--tls-key", "other.key"], "not a usable pair"),
        (["--kubeconfig", "absent"], "absent: no such file"),
        (["--context", "absent"], "no kubeconfig"),
        ([], "address already in use"),
    ],
)
def test_what_stops_start_up_is_named(cli, tmp_path, flags, cause):
    write_yaml(tmp_path / "broken.yaml", policy_data(clases=[]))
    files = {**new_certificate(tmp_path), "other.key": new_certificate(tmp_path)["tls.key"]}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", "--tls-cert=tls.crt", "--tls-key=tls.key", f"--port={port}", *flags)
    assert result.status == 2
    assert cause in result.err
