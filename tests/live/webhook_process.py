"""`podsize serve` in a process of its own, with files mounted the way a kubelet mounts them."""

import base64
import json
import os
import secrets
import shutil
import ssl
import subprocess
import sys

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from live.control_plane import eventually, free_port, program
from support.builders import policy_data

OBJECTS = "podsize_watched_objects"
WATCHED = [
    ("v1", "LimitRange", "limitranges"),
    ("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
    ("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
]


def new_certificate(folder, key="ec -pkeyopt ec_paramgen_curve:P-256"):
    """A self-signed pair for loopback, as the two files of a TLS Secret."""
    name = secrets.token_hex(4)
    flags = (
        f"req -x509 -newkey {key} -nodes -days 2 -subj /CN={name} -keyout {name}.key "
        f"-out {name}.crt -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [program("openssl"), *flags.split()], cwd=folder, check=True, capture_output=True
    )
    return {f"tls.{part}": (folder / f"{name}.{part}").read_text() for part in ("crt", "key")}


def mount(folder, files):
    """Write a new hidden folder, swap the `..data` link to it, and delete the old one."""
    fresh, link = folder / f"..{secrets.token_hex(4)}", folder / "..data"
    fresh.mkdir(parents=True)
    for name, text in files.items():
        (fresh / name).write_text(text)
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    old = link.resolve() if link.is_symlink() else None
    (folder / "..new").symlink_to(fresh.name)
    os.replace(folder / "..new", link)
    if old:
        shutil.rmtree(old)


class Webhook:
    def __init__(self, folder, *flags, policy=None, kubeconfig=None):
        self.folder, self.port = folder, free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.certificate = new_certificate(folder)
        mount(folder / "tls", self.certificate)
        self.configure(policy or {})
        self.flags = [
            *("--tls-cert", "tls/tls.crt", "--tls-key", "tls/tls.key", "--port", self.port),
            *("--policy", "config/policy.yaml", "--recommendations", "config/advice.json"),
            *(("--kubeconfig", kubeconfig) if kubeconfig else ()),
            *flags,
        ]
        self.http = self.client(self.certificate)

    def configure(self, policy, recommendations=()):
        text = policy if isinstance(policy, str) else json.dumps(policy_data(**policy))
        advice = json.dumps({"schemaVersion": 1, "recommendations": recommendations})
        mount(self.folder / "config", {"policy.yaml": text, "advice.json": advice})

    def reconfigure(self, policy, recommendations=()):
        """Return once the server has tried both files."""
        before = self.metric("podsize_reloads_total")
        self.configure(policy, recommendations)
        eventually(lambda: self.metric("podsize_reloads_total") >= before + 2)

    def client(self, certificate):
        trust = ssl.create_default_context(cadata=certificate["tls.crt"])
        return httpx2.Client(base_url=self.url, verify=trust, trust_env=False, timeout=30)

    def start(self, wait_for="/readyz"):
        env = {k: v for k, v in os.environ.items() if k != "KUBERNETES_SERVICE_HOST"}
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "podsize", "serve", *map(str, self.flags)],
                cwd=self.folder,
                env={**env, "KUBECONFIG": str(self.folder / "no-kubeconfig")},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            eventually(lambda: self.answers(wait_for))
        except BaseException:
            self.process.kill()
            raise
        return self

    def answers(self, path, http=None):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return (http or self.http).get(path).is_success
        except httpx2.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def log(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def wait_until_current(self, cluster):
        for api_version, kind, resource in WATCHED:
            count = len(cluster.list(api_version, kind))
            eventually(lambda r=resource, n=count: self.metric(OBJECTS, resource=r) == n)

    def registration(self, name, *certificates):
        """It takes the namespaces that have `name` as a label."""
        bundle = "".join(each["tls.crt"] for each in (self.certificate, *certificates))
        return registration(name, f"{self.url}/mutate", bundle)


def registration(name, url, bundle):
    hook = {
        "name": f"{name}.podsize.dev",
        "clientConfig": {"url": url, "caBundle": base64.b64encode(bundle.encode()).decode()},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["pods"]}
        ],
        "namespaceSelector": {"matchExpressions": [{"key": name, "operator": "Exists"}]},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "IfNeeded",
        "timeoutSeconds": 20,
    }
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [hook],
    }
