"""Faults that a real Prometheus cannot be made to show, and where credentials go."""

import base64
import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from podsize._clients.prometheus import client as prometheus_client

from support.builders import deployment, write_yaml
from support.usage import HOUR, START

LABELS = {"namespace": "default", "pod": "web-6d4cf56db6-x7k2p", "container": "app"}


def reply(path="", **fields):
    value = (
        "1e8"
        if "working_set" in path
        else "0.1"
        if "%28rate%28container_cpu_usage" in path
        else None
    )
    values = [[START + hour * HOUR, "+Inf" if hour == 3 else value] for hour in range(48)]
    data = {
        "resultType": "matrix",
        "result": [{"metric": LABELS, "values": values}] if value else [],
    }
    return 200, {}, json.dumps({"status": "success", "data": data, **fields})


@pytest.fixture
def serve(monkeypatch):
    """Start a server that gives the listed answers, then good ones. It records the headers."""
    monkeypatch.setattr(prometheus_client, "RETRY_DELAYS", (0, 0, 0, 0))

    def start(*answers):
        queue, seen = list(answers), []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                seen.append(self.headers)
                status, headers, body = queue.pop(0) if queue else reply(self.path)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *args):
                pass

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}", seen

    with ExitStack() as stack:
        yield start


@pytest.fixture
def ask(cli, tmp_path):
    path = write_yaml(tmp_path / "web.yaml", deployment())
    return lambda url, *flags: cli("recommend", path, "--prometheus", url, "-o", "json", *flags)


PASSING = [
    (429, {"Retry-After": 0}, "slow down"),
    (503, {}, "starting"),
    (200, {}, reply("working_set")[2][:200]),
    (200, {"Content-Length": 999}, "{"),
    reply(warnings=["store 3 is down"]),
    reply(isPartial=True),
]


@pytest.mark.parametrize("fault", PASSING)
def test_passing_faults_are_tried_again(serve, ask, fault):
    (each,) = ask(serve(fault, fault)[0]).json["recommendations"]
    assert each["recommended"]["requests"] == {"cpu": "105m", "memory": "192Mi"}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        *zip(
            PASSING,
            ["429", "503", "cut off", "broke off", "store 3 is down", "partial"],
            strict=True,
        ),
        ((404, {}, "404 page not found"), "not Prometheus' API"),
        ((200, {"Content-Type": "text/html"}, "<html>Sign in</html>"), "not Prometheus' API"),
        ((400, {}, '{"status": "error", "error": "bad \\u001b[2J regex"}'), "bad \\x1b[2J regex"),
    ],
)
def test_lasting_faults_are_named(serve, ask, fault, cause):
    result = ask(serve(*[fault] * 5)[0])
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_notes_on_the_query_are_no_partial_reply(serve, ask):
    note = reply("working_set", warnings=["PromQL info: metric might not be a counter"])
    url, seen = serve(note)
    assert (ask(url).status, len(seen)) == (0, 8)


def test_a_label_that_is_not_utf8_is_named(serve, ask):
    url, seen = serve()
    result = ask(url, "--prometheus-label", "cluster=\udcff")
    assert (result.status, seen) == (2, [])
    assert "not UTF-8" in result.err


def test_credentials_come_from_flags_files_and_the_environment(serve, ask, tmp_path, monkeypatch):
    url, seen = serve()
    (tmp_path / "token").write_text("from-file\n")
    (tmp_path / "login").write_text("ann:p@ss\n")
    (tmp_path / "headers").write_text("X-Scope-OrgID: a\nX-Key: b\n")
    basic = "Basic " + base64.b64encode(b"ann:p@ss").decode()

    def sent(*arguments):
        assert ask(*arguments).status == 0
        return seen[-1]

    assert sent(url, "--prometheus-token", "plain")["Authorization"] == "Bearer plain"
    assert sent(url, "--prometheus-token-file", "token")["Authorization"] == "Bearer from-file"
    assert sent(url, "--prometheus-auth-file", "login")["Authorization"] == basic
    assert sent(url.replace("//", "//ann:p%40ss@"))["Authorization"] == basic
    assert sent(url, "--prometheus-header", "@headers")["X-Scope-OrgID"] == "a"
    monkeypatch.setenv("PODSIZE_PROMETHEUS_TOKEN", "from-env")
    assert sent(url)["Authorization"] == "Bearer from-env"


def test_the_kubeconfigs_token_is_never_sent(serve, ask, tmp_path, monkeypatch):
    url, seen = serve()
    config = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": url}}],
        "users": [{"name": "u", "user": {"token": "cluster-secret"}}],
    }
    monkeypatch.setenv("KUBECONFIG", str(write_yaml(tmp_path / "kubeconfig", config)))
    assert ask(url).status == 0
    assert {headers["Authorization"] for headers in seen} == {None}


def test_a_redirect_is_followed_only_on_the_same_server(serve, ask):
    other, reached = serve()
    url, _ = serve((302, {"Location": f"{other}/login?secret=1"}, ""))
    result = ask(url, "--prometheus-header", "X-Key: hush-hush")
    assert (result.status, reached) == (2, [])
    assert f"redirects to {other}/login," in result.err
    assert ask(serve((307, {"Location": "/prom/api/v1/query_range"}, ""))[0]).status == 0


@pytest.mark.parametrize(
    ("login", "flags"),
    [
        ("", ["--prometheus-token", "hush-hush"]),
        ("", ["--prometheus-token", "hush-hush\nX: y"]),
        ("", ["--prometheus-header", "X-Key: hush-hush"]),
        ("", ["--prometheus-header", "hush-hush"]),
        ("", ["--prometheus-auth", "hush-hush"]),
        ("ann:hush-hush@", []),
    ],
)
def test_credentials_are_never_printed(serve, ask, login, flags):
    url, _ = serve((401, {}, "hush-hush is wrong"))
    result = ask(url.replace("//", f"//{login}"), *flags)
    assert result.status == 2
    assert "hush" not in result.err
