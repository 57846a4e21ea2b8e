"""The protocol, bad requests, faults and reloading."""

import copy
import json
import logging
from random import Random

import pytest

from podsize import PodsizeError
from podsize._webhook.serving import logs
from podsize._webhook.serving.metrics import Metrics
from podsize._webhook.serving.reloading import Reloading

from support.builders import container
from support.webhook import GENERAL, MARK, Server, admission_review, pod

LIMIT = 8 * 2**20


@pytest.mark.parametrize(
    "fields",
    [
        {"operation": "UPDATE"},
        {"operation": "DELETE", "object": None},
        {"subResource": "status"},
        {"kind": {"group": "apps", "version": "v1", "kind": "Deployment"}},
        {"kind": {"group": "example.com", "version": "v1", "kind": "Pod"}},
    ],
)
def test_anything_but_a_new_pod_passes(fields):
    answer = Server(GENERAL, enforce=True).review(pod(), **fields)
    assert answer.response == {"uid": "the-uid", "allowed": True}


def test_a_dry_run_and_a_pod_with_no_name_get_the_same_patch():
    server = Server(GENERAL)
    unnamed = {**pod(), "metadata": {"generateName": "web-"}}
    assert server.review(unnamed, dryRun=True).patch == server.review(pod()).patch != []


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"{}",
        b"\xff\xfe",
        b'{"request":{"object":{"a":' + b"[" * 100_000,
        json.dumps(admission_review(pod(), uid="")).encode(),
        json.dumps(admission_review("a pod")).encode(),
        json.dumps(admission_review(pod())).encode().replace(b"web", b"\xff"),
    ],
    ids=range(9),
)
def test_what_is_no_review_gets_400(body):
    reply = Server().request("POST", "/mutate", content=body)
    assert reply.status_code == 400
    assert "not an AdmissionReview v1" in reply.text


def test_a_body_over_8_mib_gets_413_without_being_read_to_its_end():
    async def endless():
        while True:
            yield b" " * 2**20

    server, largest = Server(), json.dumps(admission_review(pod())).ljust(LIMIT)
    assert server.request("POST", "/mutate", content=largest).status_code == 200
    assert server.request("POST", "/mutate", content=largest + " ").status_code == 413
    assert server.request("POST", "/mutate", content=endless()).status_code == 413


@pytest.mark.parametrize(
    ("containers", "cause"),
    [([{"name": "a"}] * 2001, "2,000 containers"), ([{"env": [{}] * 10**5}], "200,000 values")],
    ids=["containers", "values"],
)
def test_a_body_that_would_grow_too_large_gets_413(containers, cause):
    review = admission_review({"metadata": {"name": "web"}, "spec": {"containers": containers}})
    reply = Server().request("POST", "/mutate", json=review)
    assert reply.status_code == 413
    assert cause in reply.text


def places(value):
    steps = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for step in steps:
        yield value, step
        if isinstance(value[step], dict | list):
            yield from places(value[step])


def test_a_malformed_pod_is_the_api_servers_to_refuse():
    placed = {**GENERAL, "nodeSelector": {"a": "b"}, "tolerations": [{"operator": "Exists"}]}
    server, rng = Server(placed, enforce=True), Random(1)
    terms = {"nodeSelectorTerms": [{"matchExpressions": []}]}
    whole = pod(
        container("app", {"cpu": "1"}, {"cpu": "2"}),
        annotations={"kubernetes.io/limit-ranger": "set: cpu limit for container app", MARK: "{}"},
        metadata={
            "labels": {"a": "b"},
            "ownerReferences": [{"kind": "Job", "name": "a"}],
            "managedFields": [{"fieldsV1": {"f:spec": {}}}],
        },
        nodeName="a",
        runtimeClassName="a",
        schedulerName="a",
        schedulingGates=[{"name": "a"}],
        nodeSelector={"c": "d"},
        tolerations=[{"key": "a"}],
        affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
    )
    for index in range(len(list(places(whole)))):
        for wrong in (None, *rng.sample([5, "x", [], {}, [5], {"a": []}], 3)):
            broken = copy.deepcopy(whole)
            holder, step = list(places(broken))[index]
            holder[step] = wrong
            assert server.review(broken).response["allowed"], broken
            assert server.count("error") == 0, broken


def test_an_internal_error_admits_the_pod_and_logs_none_of_it(monkeypatch, caplog):
    def fail(data, *_):
        raise KeyError(data)

    monkeypatch.setattr("podsize._webhook.serving.app.review_pod", fail)
    server = Server(GENERAL, enforce=True)
    with caplog.at_level(logging.INFO, "podsize"):
        answer = server.review(pod(container(env=[{"name": "KEY", "value": "hunter2"}])))
    assert (answer.response["allowed"], answer.patch, server.count("error")) == (True, [], 1)
    assert "internal error" in answer.warnings[0]
    (line,) = map(logs._JsonLines().format, caplog.records)
    assert json.loads(line)["error"] == "KeyError"
    assert "hunter2" not in line


def test_nothing_is_patched_or_denied_before_the_cluster_is_known():
    server = Server(GENERAL, enforce=True)
    assert server.request("GET", "/readyz").status_code == 200
    server.config = None
    assert [server.request("GET", p).status_code for p in ("/healthz", "/readyz")] == [200, 503]
    answer = server.review(pod())
    assert (answer.response["allowed"], answer.patch, len(answer.warnings)) == (True, [], 1)
    assert 'podsize_reviews_total{outcome="not-ready"} 1' in server.request("GET", "/metrics").text


def test_a_file_is_read_once_it_has_settled_and_the_last_good_one_stays(tmp_path):
    def read():
        if not path.exists() or not path.read_text().isdigit():
            raise PodsizeError("not a number")
        return int(path.read_text())

    def values_over_two_polls():
        return [file.poll() or file.value for _ in range(2)]

    path = tmp_path / "number"
    path.write_text("1")
    file = Reloading("number", [str(path)], read, Metrics())
    path.write_text("22")
    assert values_over_two_polls() == [1, 22]
    path.write_text("broken")
    assert values_over_two_polls() == [22, 22]
    path.unlink()
    assert values_over_two_polls() == [22, 22]
    path.write_text("333")
    assert values_over_two_polls() == [22, 333]


def test_a_missing_extra_is_named_with_its_fix(cli, monkeypatch):
    monkeypatch.setattr("podsize._cli.commands.serve.find_spec", lambda name: name != "uvicorn")
    result = cli("serve", "--tls-cert", "a", "--tls-key", "b")
    assert result.status == 2
    assert "uvicorn is missing. Install podsize[webhook]" in result.err
