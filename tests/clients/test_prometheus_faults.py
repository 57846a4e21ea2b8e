"""Faults that a real Prometheus cannot be made to show, and where credentials go."""

import base64
import hashlib
import hmac
import json
import sys
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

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
                self.headers["X-Test-Path"] = self.path
                seen.append(self.headers)
                status, headers, body = queue.pop(0) if queue else reply(self.path)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                with suppress(OSError):  # podsize may have hung up.
                    for part in [body] if isinstance(body, str) else body:
                        self.wfile.write(part.encode())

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
    assert each["recommended"]["requests"] == {"cpu": "105m", "memory": "102Mi"}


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
    assert (ask(url).status, len(seen)) == (0, 7)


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


class Drip:
    """A body that comes a byte at a time, for three seconds."""

    def __len__(self):
        return 30

    def __iter__(self):
        return (time.sleep(0.1) or " " for _ in range(len(self)))


def test_a_reply_that_drips_meets_the_deadline(serve, ask):
    result = ask(serve((200, {}, Drip()))[0], "--prometheus-timeout", 1)
    assert (result.status, "within the limit of 1 s" in result.err) == (2, True)


def test_a_large_reply_is_asked_for_in_parts_and_then_refused(serve, ask, monkeypatch):
    monkeypatch.setattr(prometheus_client, "LARGEST_REPLY", 2**20)
    large = 200, {}, " " * (2**20 + 1)
    assert ask(serve(large)[0]).status == 0
    url, seen = serve(*[large] * 9)
    assert "larger than the limit of 1 MiB" in ask(url).err
    assert len(seen) == 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1e8", "1e300", "the number 1e+300"),
        ("1e8", "1e16", "memory usage of 1e+16, past the limit"),
        (str(START), "1e17", "the number 1e+17"),
    ],
)
def test_numbers_that_are_no_measurement_are_named(serve, ask, old, new, cause):
    result = ask(serve((200, {}, reply("working_set")[2].replace(old, new)))[0])
    assert (result.status, cause in result.err) == (2, True)


@pytest.fixture
def aws(monkeypatch, tmp_path):
    for name in ("AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_SECURITY_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {
        "ACCESS_KEY_ID": "AKIDEXAMPLE",
        "SECRET_ACCESS_KEY": "test-secret",
        "SESSION_TOKEN": "test-session",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return "--prometheus-aws-region", "eu-west-1"


def signature(headers):
    """Signature Version 4 of a GET, as a server works it out from what it received."""

    def digest(text):
        return hashlib.sha256(text.encode()).hexdigest()

    url, moment = urlsplit(headers["X-Test-Path"]), headers["X-Amz-Date"]
    query = urlencode(sorted(parse_qsl(url.query)), quote_via=quote)
    names = ["host", "x-amz-date", "x-amz-security-token"]
    lines = "".join(f"{name}:{headers[name]}\n" for name in names)
    request = "\n".join(["GET", url.path, query, lines, ";".join(names), digest("")])
    scope, key = [moment[:8], "eu-west-1", "aps", "aws4_request"], b"AWS4test-secret"
    for part in (*scope, "\n".join(["AWS4-HMAC-SHA256", moment, "/".join(scope), digest(request)])):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_requests_to_amazon_are_signed(serve, ask, aws):
    url, seen = serve()
    assert ask(f"{url}/workspaces/ws-1", *aws).status == 0
    assert {h["Authorization"].rpartition("=")[2] == signature(h) for h in seen} == {True}


def test_amazons_refusal_does_not_show_the_session(serve, ask, aws):
    result = ask(serve((403, {}, "x-amz-security-token:test-session is bad"))[0], *aws)
    assert ("aps:QueryMetrics" in result.err, "test-session" in result.err) == (True, False)


def test_signing_names_what_it_lacks(serve, ask, aws, monkeypatch):
    url, seen = serve()
    assert "only one of" in ask(url, *aws, "--prometheus-token", "x").err
    monkeypatch.setenv("AWS_PROFILE", "missing")
    assert "no AWS credentials" in ask(url, *aws).err
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    assert ("podsize[aws]" in ask(url, *aws).err, seen) == (True, [])


def test_a_credential_process_meets_the_deadline(serve, ask, aws, monkeypatch, tmp_path):
    (tmp_path / "none").write_text("[profile slow]\ncredential_process = sleep 2\n")
    monkeypatch.setenv("AWS_PROFILE", "slow")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setattr("podsize._clients.prometheus.signing.CREDENTIAL_SECONDS", 0.1)
    assert "none came within the limit of 0.1 s" in ask(serve()[0], *aws).err
