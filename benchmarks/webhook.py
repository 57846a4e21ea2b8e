"""`podsize serve` on loopback with keep-alive TLS: latency, throughput and memory. Needs Linux.

python benchmarks/webhook.py [REVIEWS]
"""

import json
import os
import re
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path

NAMESPACES, WORKLOADS = 100, 1000
PACE, PACED_SECONDS = 200, 10
CONNECTIONS, STAGES = 4, 5

POLICY = {
    "apiVersion": "podsize.dev/v1",
    "kind": "Policy",
    "spec": {
        "classes": [
            {
                "name": "general",
                "default": True,
                "cpuPerGi": "250m",
                "memory": {"max": "8Gi", "default": "512Mi", "requestRatio": 0.5},
                "nodeSelector": {"pool": "general"},
                "priorityClassName": "usual",
            }
        ]
    },
}
DEFAULTS = {
    "requests": {"cpu": "100m", "memory": "128Mi"},
    "limits": {"cpu": "1", "memory": "256Mi"},
}
LIMITS = {
    "type": "Container",
    "max": {"cpu": "8", "memory": "16Gi"},
    "default": DEFAULTS["limits"],
    "defaultRequest": DEFAULTS["requests"],
}
OBJECTS = {
    "limitranges": [
        {"metadata": {"name": "limits", "namespace": f"team-{n}"}, "spec": {"limits": [LIMITS]}}
        for n in range(NAMESPACES)
    ],
    "priorityclasses": [{"metadata": {"name": "usual"}, "value": 100}],
    "runtimeclasses": [],
}


class StandIn(BaseHTTPRequestHandler):
    """Lists the cluster's objects once. A review never calls it."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        if "watch=" in self.path:
            time.sleep(60)
        elif self.path.startswith("/version"):
            self.wfile.write(b'{"gitVersion": "v1.34.0"}')
        else:
            items = OBJECTS[self.path.partition("?")[0].rpartition("/")[2]]
            self.wfile.write(
                json.dumps({"metadata": {"resourceVersion": "1"}, "items": items}).encode()
            )

    def log_message(self, *_):
        pass


def container(name, resources):
    return {
        "name": name,
        "image": f"registry.example.com/{name}:1.2.3",
        "env": [{"name": f"SETTING_{n}", "value": f"value number {n}"} for n in range(12)],
        "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 10},
        "volumeMounts": [{"name": "token", "mountPath": "/var/run/token", "readOnly": True}],
        "resources": resources,
    }


def managed(value):
    """The shape of `managedFields`, which is a third of a real review."""
    if isinstance(value, list) and value and "name" in value[0]:
        return {f'k:{{"name":"{item["name"]}"}}': managed(item) for item in value}
    return {f"f:{k}": managed(v) for k, v in value.items()} if isinstance(value, dict) else {}


def declared_sizes(index):
    memory = 200 + index
    return {
        "requests": {"cpu": f"{100 + index}m", "memory": f"{memory}Mi"},
        "limits": {"cpu": "2", "memory": f"{2 * memory}Mi"},
    }


def review(index):
    """A Deployment's pod: one declared container, and one with the LimitRange's defaults."""
    app, owner = container("app", declared_sizes(index)), f"web-{index}-5d8f7c9b6"
    note = (
        "LimitRanger plugin set: cpu, memory request for container proxy; "
        "cpu, memory limit for container proxy"
    )
    sent = {"spec": {"containers": [app, container("proxy", {})]}}
    metadata = {
        "generateName": f"{owner}-",
        "labels": {"app": f"web-{index}", "pod-template-hash": "5d8f7c9b6"},
        "annotations": {"kubernetes.io/limit-ranger": note},
        "ownerReferences": [{"kind": "ReplicaSet", "name": owner, "controller": True}],
        "managedFields": [{"manager": "kube-controller-manager", "fieldsV1": managed(sent)}],
    }
    spec = {
        "containers": [app, container("proxy", DEFAULTS)],
        "priority": 0,
        "preemptionPolicy": "PreemptLowerPriority",
        "tolerations": [
            {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        ],
    }
    request = {
        "uid": f"review-{index}",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "operation": "CREATE",
        "namespace": f"team-{index % NAMESPACES}",
        "object": {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec},
    }
    content = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    body = json.dumps(content, separators=(",", ":")).encode()
    return b"POST /mutate HTTP/1.1\r\nHost: podsize\r\nContent-Length: %d\r\n\r\n%s" % (
        len(body),
        body,
    )


def write_inputs(folder, cluster_port):
    advice = [
        {
            "namespace": f"team-{index % NAMESPACES}",
            "kind": "Deployment",
            "workload": f"web-{index}",
            "container": "app",
            "current": declared_sizes(index),
            "recommended": {
                "requests": {"cpu": "150m", "memory": "300Mi"},
                "limits": {"cpu": "2", "memory": "4Gi"},
            },
        }
        for index in range(0, WORKLOADS, 2)
    ]
    kubeconfig = {
        "current-context": "local",
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        "clusters": [{"name": "local", "cluster": {"server": f"http://127.0.0.1:{cluster_port}"}}],
        "users": [{"name": "local", "user": {}}],
    }
    files = {"podsize.yaml": POLICY, "advice": {"recommendations": advice}, "config": kubeconfig}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    flags = "req -x509 -newkey rsa:2048 -nodes -subj /CN=podsize -keyout tls.key -out tls.crt"
    subprocess.run(["openssl", *flags.split()], cwd=folder, check=True, capture_output=True)


class Client:
    def __init__(self, folder, port):
        context = ssl.create_default_context(cafile=folder / "tls.crt")
        plain = socket.create_connection(("127.0.0.1", port), timeout=30)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = context.wrap_socket(plain, server_hostname="podsize")
        self._reader = self._socket.makefile("rb")

    def send(self, request):
        self._socket.sendall(request)
        head = b""
        while (line := self._reader.readline()) != b"\r\n":
            if not line:
                raise ConnectionError("the server closed the connection")
            head += line
        return self._reader.read(int(re.search(rb"content-length: (\d+)", head)[1]))

    def errors(self, requests):
        return sum(b'"patch":' not in self.send(request) for request in requests)

    def usage(self):
        """The server's CPU seconds and resident megabytes, by its own metrics."""
        text = self.send(b"GET /metrics HTTP/1.1\r\nHost: podsize\r\n\r\n").decode()
        cpu, memory = (
            float(re.search(rf"^process_{name} (.+)", text, re.M)[1])
            for name in ("cpu_seconds_total", "resident_memory_bytes")
        )
        return cpu, memory / 1e6


def paced(client, requests):
    """Latency counts from when a review was due, so a stall also counts against those behind it."""
    start, latencies, errors = time.perf_counter(), [], 0
    for index, request in enumerate(islice(cycle(requests), PACE * PACED_SECONDS)):
        due = start + index / PACE
        time.sleep(max(0, due - time.perf_counter()))
        errors += client.errors([request])
        latencies.append(1000 * (time.perf_counter() - due))
    latencies.sort()
    p50, p99 = (latencies[len(latencies) * percent // 100] for percent in (50, 99))
    print(
        f"at {PACE} a second: p50 {p50:.1f} ms, p99 {p99:.1f} ms, max {latencies[-1]:.1f} ms, "
        f"{errors} errors (load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)"
    )


def flat_out(clients, requests, count):
    share = count // STAGES // len(clients)
    usage, errors, start = [clients[0].usage()], 0, time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        for _ in range(STAGES):
            errors += sum(pool.map(lambda c: c.errors(islice(cycle(requests), share)), clients))
            usage.append(clients[0].usage())
            print(f"  stage {len(usage) - 1} of {STAGES} after {time.perf_counter() - start:.0f} s")
    done, cpu = share * len(clients) * STAGES, usage[-1][0] - usage[0][0]
    print(
        f"flat out: {done:,} reviews in {cpu:.1f} CPU s, {done / cpu:,.0f} per CPU second, "
        f"{errors} errors ({time.perf_counter() - start:.0f} s on the clock)"
    )
    print("resident MB, from start to end:", ", ".join(f"{mb:.1f}" for _, mb in usage))


def main(count):
    requests = [review(index) for index in range(WORKLOADS)]
    print(f"{len(requests)} different reviews of {len(requests[0]) / 1000:.1f} kB, all patched")
    cluster = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    threading.Thread(target=cluster.serve_forever, daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, cluster.server_port)
        flags = "--tls-cert tls.crt --tls-key tls.key --port 0 --recommendations advice"
        command = [sys.executable, "-m", "podsize", "serve", "--kubeconfig=config", *flags.split()]
        server = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE)
        try:
            port = json.loads(server.stderr.readline())["port"]
            assert json.loads(server.stderr.readline())["message"] == "ready"
            clients = [Client(folder, port) for _ in range(CONNECTIONS)]
            assert not any(client.errors(requests) for client in clients), "warming up failed"
            paced(clients[0], requests)
            flat_out(clients, requests, count)
        finally:
            server.kill()
            server.wait()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
