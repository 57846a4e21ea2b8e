"""A real Kubernetes control plane on loopback. There is no kubelet: tests set statuses."""

import json
import secrets
import signal
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager

import httpx2

from support.builders import program

CLUSTER_WIDE = {
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "ResourceSlice",
    "RuntimeClass",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(probe, timeout=60):
    """Return the probe's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.1)
    return result


def enforce(cluster, namespace, limits):
    cluster.create({**limits, "metadata": {"name": limits["metadata"]["name"]}}, namespace)
    eventually(lambda: all(q["status"] for q in cluster.list("v1", "ResourceQuota", namespace)))
    time.sleep(0.5)  # Admission reads quotas from a cache.


class ControlPlane:
    def __init__(self, folder, controllers=True):
        self.folder, self.controllers = folder, controllers
        self.port, self.token = free_port(), secrets.token_hex(16)
        self.url = f"https://127.0.0.1:{self.port}"
        self.ca = folder / "certs" / "apiserver.crt"
        self.kubeconfig = self.write_kubeconfig("kubeconfig", {"token": self.token})
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self._processes = {}

    def write_kubeconfig(self, name, user, **cluster):
        server = {"server": self.url, "certificate-authority": str(self.ca), **cluster}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": server}],
            "users": [{"name": "user", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "user"}}],
        }
        (self.folder / name).write_text(json.dumps(config))
        return self.folder / name

    def __enter__(self):
        try:
            self._start_all()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self.stop(name)

    def _start_all(self):
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        key = [program("openssl"), "genrsa", "-out", "accounts.key", "2048"]
        subprocess.run(key, cwd=self.folder, check=True, capture_output=True)
        peer = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir=etcd --listen-client-urls={self._etcd} --listen-peer-urls={peer}",
            f"--advertise-client-urls={self._etcd} --initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        self.start_api_server()
        if self.controllers:
            common = "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false"
            common += " --kube-api-qps=200 --kube-api-burst=400"
            self._start("kube-scheduler", common)
            self._start(
                "kube-controller-manager",
                common,
                "--controllers=*,-node-lifecycle-controller,-taint-eviction-controller",
                # A quota can miss a new object until the next recount, by default in 5 minutes.
                "--resource-quota-sync-period=20s",
            )

    def start_api_server(self):
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd} --secure-port={self.port} --cert-dir=certs",
            "--bind-address=127.0.0.1 --advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/16",
            "--token-auth-file=tokens.csv --authorization-mode=RBAC --allow-privileged",
            "--service-account-key-file=accounts.key --service-account-issuer=https://127.0.0.1",
            "--service-account-signing-key-file=accounts.key",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        eventually(self._is_ready, timeout=180)

    def _is_ready(self):
        try:
            self.http = httpx2.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {self.token}"},
                verify=ssl.create_default_context(cafile=self.ca),
                timeout=60,
                trust_env=False,
            )
            return self.http.get("/readyz").is_success
        except (OSError, httpx2.TransportError):
            return False

    def _start(self, name, *flags):
        with open(self.folder / f"{name}.log", "ab") as log:
            command = [program(name), *" ".join(flags).split()]
            self._processes[name] = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def stop(self, name):
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    @contextmanager
    def paused(self, name):
        self._processes[name].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._processes[name].send_signal(signal.SIGCONT)

    def path(self, api_version, kind, namespace=None):
        base = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
        place = f"/namespaces/{namespace}" if namespace and kind not in CLUSTER_WIDE else ""
        return f"{base}{place}/{kind.lower()}{'es' if kind.endswith('s') else 's'}"

    def post(self, obj, namespace="default", *, dry_run=False):
        """Send an object with strict field validation, and return the response."""
        params = {"fieldValidation": "Strict", **({"dryRun": "All"} if dry_run else {})}
        path = self.path(
            obj["apiVersion"], obj["kind"], obj["metadata"].get("namespace", namespace)
        )
        return self.http.post(path, json=obj, params=params)

    def create(self, obj, namespace="default"):
        response = self.post(obj, namespace)
        assert response.status_code == 201, response.text
        return response.json()

    def list(self, api_version, kind, namespace=None):
        return self.http.get(self.path(api_version, kind, namespace)).json()["items"]

    def new_namespace(self, labels=None):
        metadata = {"name": f"test-{secrets.token_hex(4)}", "labels": labels or {}}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        return metadata["name"]

    def kubectl(self, *args, stdin=None):
        command = [program("kubectl"), "--kubeconfig", self.kubeconfig, *map(str, args)]
        command += ["--cache-dir", self.folder / "cache"]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout
