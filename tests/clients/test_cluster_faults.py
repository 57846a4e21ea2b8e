"""Faults that a real API server cannot be made to show, and reading kubeconfigs."""

import json
import os
import socket
import sys
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from podsize import PodsizeError
from podsize._clients.kubernetes import api as cluster_api
from podsize._clients.kubernetes import credentials as cluster_credentials
from podsize._clients.kubernetes import session
from podsize._clients.kubernetes.kubeconfig import connect

from support.fit import node

NODES = "/api/v1/nodes"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        status, body = 200, {"groups": [], "items": []}
        if url.path == NODES:
            self.server.asked.append(parse_qs(url.query).get("continue", [None])[0])
            self.server.tokens.append(self.headers["Authorization"].removeprefix("Bearer "))
            status, body = self.server.answers.pop(0)
        if status == "drip":
            with suppress(OSError):
                self.wfile.write(body)
                while not self.server.over.wait(0.01):
                    self.wfile.write(b" ")
            return
        if status is None:
            return
        content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "3")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def config(path, server="https://127.0.0.1:1", user=None, name="local", **context):
    content = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": user or {"token": "t"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, **context}}],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
    return str(path)


@pytest.fixture
def server(cli, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as found:
        found.asked, found.pauses, found.tokens, found.over = [], [], [], threading.Event()
        monkeypatch.setattr(session.time, "sleep", found.pauses.append)
        found.url = f"http://127.0.0.1:{found.server_port}"
        monkeypatch.setenv("KUBECONFIG", config(tmp_path / "config", found.url))
        threading.Thread(target=found.serve_forever, args=(0.01,)).start()
        yield found
        found.over.set()
        found.shutdown()


def page(*names, more=None):
    return 200, {"items": [node(name) for name in names], "metadata": {"continue": more}}


def names(result):
    return [item["metadata"]["name"] for item in result.json["items"] if item["kind"] == "Node"]


def test_it_retries_429_5xx_and_dropped_connections(cli, server):
    server.answers = [(429, {}), (503, "busy"), (None, ""), page("a")]
    assert names(cli("snapshot")) == ["a"]
    assert server.pauses == [3, 0.5, 1]


def test_an_expired_list_starts_again(cli, server):
    server.answers = [page("gone", more="1"), (410, {}), page("a", more="2"), page("b")]
    assert names(cli("snapshot")) == ["a", "b"]
    assert server.asked == [None, "1", None, "2"]


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ([(500, {"message": "etcd is down"})] * 6, "answered 500 for /api/v1/nodes: etcd is down"),
        ([page("a", more="1"), (410, {})] * 4, "expired each time"),
        ([page("a", more="1")] * 2, "never end"),
        ([(200, "<html>")], "as a Kubernetes API server"),
        ([(200, {"kind": "Status"})], "as a Kubernetes API server"),
        ([(302, "")], "answered 302"),
    ],
)
def test_a_lasting_fault_exits_2_and_prints_nothing(cli, server, answers, said):
    server.answers = list(answers)
    result = cli("snapshot")
    assert (result.status, result.out, server.answers) == (2, "", [])
    assert said in result.err


def test_a_silent_server_times_out(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "READ_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        path = config(tmp_path / "config", f"http://127.0.0.1:{silent.getsockname()[1]}")
        result = cli("plan", "--cluster", "--kubeconfig", path)
    assert result.status == 2
    assert "timed out" in result.err


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nA: b", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_head_or_body_that_never_ends_meets_the_deadline(server, monkeypatch, start):
    monkeypatch.setattr(session, "DEADLINE_SECONDS", 0.2)
    server.answers = [("drip", start)]
    with (
        closing(cluster_api.Api(connect(None, None))) as api,
        pytest.raises(PodsizeError, match=r"nodes within the limit of 0\.2 seconds"),
    ):
        api.get(NODES)


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_reply_past_the_limit_is_refused(cli, server, monkeypatch, status):
    monkeypatch.setattr(session, "LARGEST_REPLY_MIB", 1)
    server.answers = [(status, " " * (2**20 + 1))]
    result = cli("snapshot")
    assert (result.status, result.out) == (2, "")
    assert "nodes is larger than the limit of 1 MiB" in result.err


def test_pages_past_the_limit_are_refused(cli, server, monkeypatch):
    monkeypatch.setattr(cluster_api, "_MOST_PAGES", 2)
    server.answers = [page("a", more="1"), page("b", more="2")]
    assert "longer than the limit of 2 pages" in cli("snapshot").err


def counting_plugin(tmp_path, expiry):
    """Its token is one character longer at each run."""
    script = (
        "import json, sys; file = open(sys.argv[1], 'a'); file.write('x');"
        f"status = dict(token='x' * file.tell(), expirationTimestamp={expiry!r});"
        "print(json.dumps({'status': status}))"
    )
    args = ["-Sc", script, str(tmp_path / "runs")]
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": args}}


@pytest.mark.parametrize(
    ("expiry", "refusals", "tokens"),
    [
        (None, [], ["x", "x"]),
        ("2999-01-01T00:00:00Z", [], ["x", "x"]),
        ("2001-01-01T00:00:00Z", [], ["x", "xx"]),
        (None, [(401, {})], ["x", "x", "xx"]),
    ],
)
def test_a_plugin_runs_again_once_its_token_has_expired_or_is_refused(
    server, tmp_path, expiry, refusals, tokens
):
    connection = connect(
        None, config(tmp_path / "config", server.url, counting_plugin(tmp_path, expiry))
    )
    credentials = cluster_credentials.Credentials(connection)
    server.answers = [(200, ""), *refusals, (200, "")]
    for _ in range(2):
        with closing(cluster_api.Api(connection, credentials)) as api:
            assert list(api.watch(NODES, "1")) == []
    assert server.tokens == tokens


def test_a_token_file_is_read_again_when_refused_and_each_minute(server, tmp_path, monkeypatch):
    file = tmp_path / "token"
    path = config(tmp_path / "config", server.url, {"tokenFile": "token"})
    server.answers = [page(), (401, {}), page(), page()]
    with closing(cluster_api.Api(connect(None, path))) as api:
        with pytest.raises(PodsizeError, match="token cannot be read: No such file"):
            api.get(NODES)
        for token in ("a\n", "b"):
            file.write_text(token)
            api.get(NODES)
        file.write_text("c")
        later = session.time.time() + 61
        monkeypatch.setattr(session.time, "time", lambda: later)
        api.get(NODES)
    assert server.tokens == ["a", "a", "b", "c"]


def test_nothing_is_sent_without_the_flag(cli, server, tmp_path):
    (tmp_path / "node.json").write_text(json.dumps(node("a")))
    assert cli("plan", "node.json", "--context", "local").status == 0
    assert cli("plan", "--cluster", "--existing", "node.json").status == 2
    assert server.asked == []


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("raise SystemExit('sign in first')", "failed with status 1. sign in first"),
        ("print('{}')", "printed no credentials"),
        ("import time; time.sleep(60)", "did not finish"),
        (None, "cannot be run: No such file or directory. Install it."),
    ],
)
def test_a_failing_exec_plugin(cli, server, tmp_path, monkeypatch, script, said):
    if "sleep" in str(script):
        monkeypatch.setattr(cluster_credentials, "_SECONDS", 0.2)
    command = sys.executable if script else "./absent"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "installHint": "Install it."}
    config(
        tmp_path / "config",
        server.url,
        {"exec": {**plugin, "command": command, "args": ["-c", script or ""]}},
    )
    result = cli("snapshot")
    assert result.status == 2
    assert said in result.err


def test_the_first_kubeconfig_to_define_a_name_wins(tmp_path, monkeypatch):
    paths = [
        str(tmp_path / "absent"),
        config(tmp_path / "one", "https://127.0.0.1:1", namespace="shop"),
        config(tmp_path / "two", "https://127.0.0.1:2"),
        config(tmp_path / "sub" / "three", user={"tokenFile": "token"}, name="prod"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(paths))
    current = connect(None, None).config
    assert (current.cluster.server, current.namespace) == ("https://127.0.0.1:1", "shop")
    assert connect("prod", None).config.user.token_file == str(tmp_path / "sub" / "token")
    assert connect(None, paths[2]).config.cluster.server == "https://127.0.0.1:2"
    with pytest.raises(PodsizeError, match=r"no context is named prd\. Did you mean prod"):
        connect("prd", None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no current context"),
        ("- a", "not a kubeconfig"),
        ("a: [", "config:"),
        (
            "{current-context: a, contexts: [{name: a, context: {cluster: b}}]}",
            "no cluster is named b",
        ),
    ],
)
def test_a_faulty_kubeconfig(cli, tmp_path, text, said):
    (tmp_path / "config").write_text(text)
    result = cli("snapshot", "--kubeconfig", "config")
    assert result.status == 2
    assert said in result.err


def test_no_kubeconfig(cli):
    assert "no kubeconfig at" in cli("snapshot").err
