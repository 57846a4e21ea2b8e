"""Finding the objects of Kueue and Volcano on a server, for `--cluster` and for a snapshot."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from support.builders import write_yaml
from support.queues import KUEUE, job, outcomes, queues, reservation, volcano_job, volcano_queue

OBJECTS = [*queues(), reservation("old", 3), volcano_queue(capability={"cpu": 1})]


def replies():
    versions = {
        KUEUE: [f"{KUEUE}/v1beta2", f"{KUEUE}/v1beta1"],
        "scheduling.volcano.sh": ["scheduling.volcano.sh/v1beta1"],
    }
    groups = [
        {"name": name, "versions": [{"groupVersion": each} for each in served]}
        for name, served in versions.items()
    ]
    found = {"/apis": {"groups": groups}}
    for each in OBJECTS:
        kind, root = each["kind"], f"/apis/{each['apiVersion']}"
        plural, namespaced = f"{kind.lower()}s", kind in ("LocalQueue", "Workload")
        entry = {"kind": kind, "name": plural, "namespaced": namespaced}
        found.setdefault(root, {"resources": []})["resources"].append(entry)
        metadata = each["metadata"] | ({"namespace": "default"} if namespaced else {})
        found[f"{root}/{plural}"] = {"items": [each | {"metadata": metadata}]}
    return found


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(
            json.dumps(replies().get(urlsplit(self.path).path, {"items": []})).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def kubeconfig(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        cluster = {"server": f"http://127.0.0.1:{server.server_port}"}
        content = {
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "users": [{"name": "local", "user": {"token": "t"}}],
        }
        yield write_yaml(tmp_path / "config", content)
        server.shutdown()


def test_a_cluster_and_its_snapshot_give_the_same_answers(cli, tmp_path, kubeconfig):
    jobs = job("a"), job("b"), job("c", queue="mian"), volcano_job("v", 2)
    path = write_yaml(tmp_path / "jobs.yaml", *jobs)
    live = cli("plan", path, "--cluster", "--kubeconfig", kubeconfig, "-o", "json").json
    assert outcomes(live) == ["admitted", "waits", "never", "never"]
    assert live["fit"]["queues"][2]["reason"].endswith("does not exist. Did you mean main?")
    (tmp_path / "cluster.json").write_text(cli("snapshot", "--kubeconfig", kubeconfig).out)
    saved = cli("plan", path, "--existing", tmp_path / "cluster.json", "-o", "json").json
    assert saved["fit"] == live["fit"]
