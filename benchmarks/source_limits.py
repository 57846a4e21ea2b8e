"""Repositories and releases at and past their limits, for limits.py."""

import gzip
import json
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import growing

MI = 2**20
URL = "https://example.com/deploy.git"
HERE = {"name": "in-cluster", "namespace": "shop"}
POD = {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1m"}}}]}}


def manifest(api_version, kind, name, spec, **more):
    head = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}
    return {**head, "spec": spec, **more}


def web(replicas=1, **spec):
    return manifest("apps/v1", "Deployment", "web", {"replicas": replicas, "template": POD, **spec})


def application(name, **source):
    spec = {"destination": HERE, "source": {"repoURL": URL, **source}}
    return manifest("argoproj.io/v1alpha1", "Application", name, spec)


def nested(levels):
    files = {f"{i}/a.yaml": application(f"a{i}", path=str(i + 1)) for i in range(levels)}
    return files | {f"{levels}/a.yaml": web()}


def releases(count):
    every = [application(f"a{i}", path="web") for i in range(count)]
    return {"0/a.yaml": {"apiVersion": "v1", "kind": "List", "items": every}, "web/a.yaml": web()}


def generated(sizes, note="", value=""):
    lists = [
        {"list": {"elements": [{key: str(i), "v": value} for i in range(size)]}}
        for key, size in zip("ab", sizes, strict=True)
    ]
    template = application("{{a}}-{{b}}", path="web") | {"note": note}
    spec = {"generators": [{"matrix": {"generators": lists}}], "template": template}
    appset = manifest("argoproj.io/v1alpha1", "ApplicationSet", "a", spec)
    return {"0/a.yaml": appset, "web/a.yaml": web()}


def choices(count):
    return {"0/a.yaml": application("a", path="0", directory={"include": "{a,b}" * count})}


def substituted(text, value):
    source = {"kind": "GitRepository", "name": "flux-system"}
    spec = {"path": "web", "sourceRef": source, "postBuild": {"substitute": {"A": value}}}
    root = manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "a", spec)
    return {"0/a.yaml": root, "web/a.yaml": web(note=text)}


def overlays(levels):
    """podsize builds them itself only for a controller."""
    files = {f"k{i}/kustomization.yaml": {"resources": [f"../k{i + 1}"]} for i in range(levels)}
    files[f"k{levels - 1}/kustomization.yaml"] = {"resources": ["a.yaml"]}
    return files | {f"k{levels - 1}/a.yaml": web(), "0/a.yaml": application("a", path="k0")}


def released(workload, nodes):
    room = {"allocatable": {"cpu": 10**6, "memory": "8Gi", "pods": 10**6}}
    every = [manifest("v1", "Node", f"n{i}", {}, status=room) for i in range(nodes)]
    return {"0/a.yaml": {"apiVersion": "v1", "kind": "List", "items": [workload, *every]}}


def exclusive(groups):
    """Under a quota, so that there is a rehearsal without nodes."""
    spec = {"replicas": groups, "leaderWorkerTemplate": {"size": 1, "workerTemplate": POD}}
    workload = manifest("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "a", spec)
    workload["metadata"]["annotations"] = {"leaderworkerset.sigs.k8s.io/exclusive-topology": "a"}
    quota = manifest("v1", "ResourceQuota", "a", {"hard": {"cpu": 100}})
    return {"0/a.yaml": workload, "0/quota.yaml": quota}


REPOSITORIES = {
    "Applications 20 deep": (nested(20), 0, "1 workload"),
    "21 deep": (nested(21), 2, "more than 20 deep"),
    "5,000 releases": (releases(5000), 0, "1 workload"),
    "5,001 releases": (releases(5001), 2, "limit of 5,000"),
    "a matrix of 10^6": (generated((1000, 1000)), 2, "64 MiB"),
    "a matrix of 5,041": (generated((71, 71)), 2, "limit of 5,000"),
    "a template filled to 10 GB": (generated((1, 1), "{{v}}" * 10**5, "x" * 10**5), 2, "64 MiB"),
    "a pattern of 2^100 choices": (choices(100), 2, "limit of 1,000"),
    "kustomizations 100 deep": (overlays(100), 0, "1 workload"),
    "101 deep": (overlays(101), 2, "deeper than 100"),
    "${...} 50 deep": (substituted("${A:-" * 50 + "}" * 50, "a"), 0, "1 workload"),
    "${...} 10,000 deep": (substituted("${A:-" * 10**4, "a"), 2, "limit of 50"),
    "variables to 10^27 bytes": (
        substituted("${A//a/" * 9 + "a" + "}" * 9, "a" * 1000),
        2,
        "64 MiB",
    ),
    "trimming 4,096 characters": (substituted("${A#*b}", "a" * 4096), 0, "1 workload"),
    "trimming 10^6": (substituted("${A#*b}", "a" * 10**6), 2, "limit of 4,096"),
    "rehearsing 1,000 pods": (released(web(1000), 10), 0, "Rehearsal: completes"),
    "rehearsing 149,000": (released(web(149_000), 101), 0, "steps"),
    "rehearsing 150,001": (released(web(150_001), 101), 0, "more than 150,000 pods"),
    "1,001 exclusive groups": (exclusive(1001), 0, "more than 1,000 groups"),
}


class Charts(SimpleHTTPRequestHandler):
    def do_GET(self):
        if "/drip/" not in self.path:
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.oci.image.manifest.v1+json")
        self.send_header("Docker-Content-Digest", "sha256:" + "0" * 64)
        self.send_header("Content-Length", "1000")
        self.end_headers()
        with suppress(OSError):
            while self.wfile.write(b" "):
                time.sleep(1)
        return None

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


def write_large_chart(folder):
    """An archive of a megabyte that unpacks to a gigabyte."""
    member = tarfile.TarInfo("web/large")
    member.size = 1024 * MI
    archive = gzip.compress(member.tobuf()) + gzip.compress(bytes(MI)) * 1025
    (folder / "web.tgz").write_bytes(archive)
    entry = {"name": "web", "version": "1.0.0", "apiVersion": "v2", "urls": ["web.tgz"]}
    index = {"apiVersion": "v1", "entries": {"web": [entry]}}
    (folder / "index.yaml").write_text(json.dumps(index))


def written(folder, files, planned="0"):
    """Write the files, and return the arguments that plan them."""
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(data if isinstance(data, str) else json.dumps(data))
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    return ["plan", str(folder / planned)]


@contextmanager
def cases(folder):
    """Yield each case's arguments, exit status, and words that must be said."""
    write_large_chart(folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Charts, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def fetch(scheme, path):
            url = f"{scheme}://127.0.0.1:{server.server_port}/{path}"
            chart = application("a", repoURL=url, chart="web", targetRevision="1.0.0")
            return [*written(folder / f"fetch-{path}", {"0/a.yaml": chart}), "--fetch"]

        yield (
            {
                name: (written(folder / f"repository-{index}", files), status, words)
                for index, (name, (files, status, words)) in enumerate(REPOSITORIES.items())
            }
            | {
                name: (written(folder / f"growing-{index}", files(), "c"), 2, words)
                for index, (name, (files, words)) in enumerate(growing.REPOSITORIES.items())
            }
            | {
                "a chart of 1 GiB": (fetch("http", ""), 2, "limit of 100 MiB"),
                "a download that drips": (fetch("oci", "drip"), 2, "limit of 300 seconds"),
            }
        )
        server.shutdown()
