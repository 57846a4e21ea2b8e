"""Kills as kube-state-metrics shows them, in Prometheus, in VictoriaMetrics and behind proxies."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest

from live.prometheus_server import DAY, END, HOUR, MI, History, prometheus, victoria_metrics
from support.builders import container, deployment, policy_data, write_yaml

POD = "web-6d4cf56db6-x7k2p"
START, KILLED = END - 3 * DAY, END - DAY - 12 * HOUR
PROXY = container("proxy", {"cpu": "105m", "memory": "512Mi"}, {"memory": "512Mi"})
EXPORTER = {"namespace": "monitoring", "pod": "ksm-0", "container": "kube-state-metrics"}


def history():
    """In each namespace `proxy` idles at 60Mi, under a limit of 512Mi."""
    made = History(START)

    def add(namespace, *, kind="container", clashing=(), since=None, restarts=None):
        labels = made.container(namespace, POD, "proxy", memory=60 * MI)
        for name in clashing:
            labels = labels | {f"exported_{name}": labels[name], name: EXPORTER[name]}
        prefix, times = f"kube_pod_{kind}", made.times()
        made.gauge(f"{prefix}_resource_limits", labels | {"resource": "memory"}, times, 512 * MI)
        if since:
            reason = labels | {"reason": "OOMKilled"}
            made.gauge(
                f"{prefix}_status_last_terminated_reason", reason, made.times(start=since), 1
            )
        if restarts:
            made.gauge(f"{prefix}_status_restarts_total", labels, times, restarts)

    add("plain", since=KILLED)
    add("native", kind="init_container", since=KILLED)
    add("exported", clashing=EXPORTER, since=KILLED)
    add("half-exported", clashing=["namespace"], since=KILLED)
    add("again", since=START, restarts=lambda time: 1 + (time >= KILLED))
    add("long-ago", since=START, restarts=lambda time: 1)
    add("healthy", restarts=lambda time: 0)
    add("no-reasons", restarts=lambda time: int(time >= KILLED))
    add("blind")
    for ending, memory in (("b", 60), ("q", 300), ("4", 60)):
        made.container("crowded", POD[:-1] + ending, "proxy", memory=memory * MI)
    return made


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    history().backfill(folder)
    with prometheus(folder) as url:
        yield url


@pytest.fixture(scope="module")
def victoria(tmp_path_factory):
    """It counts a series' samples by whole blocks, and refuses to read two series at a time."""
    folder = tmp_path_factory.mktemp("victoria")
    with victoria_metrics(folder, history(), "-search.maxSamplesPerQuery=5000") as url:
        yield url


@pytest.fixture
def advise(cli, tmp_path):
    def run(server, namespace):
        native = {"initContainers": [PROXY | {"restartPolicy": "Always"}]}
        web = deployment(container(), pod=native) if namespace == "native" else deployment(PROXY)
        flags = "-n", namespace, "--prometheus", server, "--until", END, "-o", "json"
        result = cli("recommend", write_yaml(tmp_path / "web.yaml", web), *flags)
        assert result.status == 0, result.err
        (row,) = (each for each in result.json["recommendations"] if each["container"] == "proxy")
        found = {each["code"]: each["message"] for each in result.json["findings"]}
        return row["recommended"], found

    return run


@pytest.mark.parametrize("server", ["url", "victoria"])
@pytest.mark.parametrize(
    ("namespace", "limit", "code"),
    [
        *((name, "615Mi", "oom-killed") for name in ("plain", "native", "exported")),
        ("half-exported", "615Mi", "oom-killed"),
        ("again", "615Mi", "oom-killed"),
        ("long-ago", "136Mi", None),
        ("healthy", "136Mi", None),
        ("no-reasons", "136Mi", "kills-not-seen"),
        ("blind", "136Mi", "kills-not-seen"),
    ],
)
def test_kills_are_seen_and_dated(request, advise, tmp_path, server, namespace, limit, code):
    write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[{"memoryLimit": "proportional"}]))
    size, findings = advise(request.getfixturevalue(server), namespace)
    assert (size["requests"]["cpu"], size["limits"]["memory"]) == ("105m", limit)
    assert findings.keys() & {"oom-killed", "kills-not-seen"} == {code} - {None}
    assert "around 2025-12-30" in findings.get("oom-killed", "around 2025-12-30")


def test_victoria_metrics_refusal_leads_to_smaller_queries(advise, url, victoria):
    query = 'container_memory_working_set_bytes{namespace="crowded"}'
    form = {"query": query, "start": START, "end": END, "step": 300}
    assert "maxSamplesPerQuery" in httpx2.get(f"{victoria}/api/v1/query_range", params=form).text
    assert advise(victoria, "crowded")[0] == advise(url, "crowded")[0]


@contextmanager
def proxy(upstream, refusal):
    """`refusal` takes a query's parameters, and gives a status and a body, or None to pass it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            refused = refusal({k: v[0] for k, v in parse_qs(urlsplit(self.path).query).items()})
            self.send_response(refused[0] if refused else 200)
            self.end_headers()
            body = json.dumps(refused[1]) if refused else httpx2.get(upstream + self.path).text
            self.wfile.write(body.encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_server_that_refuses_vendor_parameters_is_sent_them_once(advise, url):
    refused = []

    def strict(form):
        if unknown := form.keys() - {"query", "start", "end", "step"}:
            refused.append(unknown)
            return 400, {"error": {"code": 400, "message": "unknown", "status": "INVALID_ARGUMENT"}}
        return None

    with proxy(url, strict) as google:
        assert advise(google, "plain") == advise(url, "plain")
    assert len(refused) == 1


@pytest.mark.parametrize(
    "text",
    [
        "the query hit the aggregated data size limit",
        "the query hit the max number of chunks limit (limit: 100 chunks)",
        "limit 100 violated (got 101)",
    ],
)
def test_refusals_for_size_lead_to_smaller_queries(advise, url, text):
    def limiting(form):
        is_long = int(form["end"]) - int(form["start"]) > 4 * DAY
        return (422, {"status": "error", "error": text}) if is_long else None

    with proxy(url, limiting) as limited:
        assert advise(limited, "plain") == advise(url, "plain")
