"""Watch faults that a real API server cannot be made to show on demand."""

import json

import httpx2
import pytest
from lightkube import KubeConfig
from lightkube.config.models import Cluster, User

from podsize._clients.kubernetes import session
from podsize._clients.kubernetes.api import Api
from podsize._clients.kubernetes.kubeconfig import Connection
from podsize._webhook.serving import watches
from podsize._webhook.serving.metrics import Metrics


class ScriptOver(BaseException):
    pass


def item(name, version="1"):
    return {"metadata": {"name": name, "namespace": "shop", "resourceVersion": version}}


def listing(*names, version="1", **metadata):
    content = {"metadata": {"resourceVersion": version, **metadata}, "items": [*map(item, names)]}
    return httpx2.Response(200, json=content)


def events(*pairs):
    lines = (json.dumps({"type": kind, "object": obj}, ensure_ascii=False) for kind, obj in pairs)
    content = "".join(f"{line}\n" for line in lines).encode()
    return httpx2.Response(200, content=(content[i : i + 7] for i in range(0, len(content), 7)))


def watched(monkeypatch, *script):
    """The names held after each change, and the query of each request."""
    replies, queries, states = iter(script), [], []

    def reply(request):
        queries.append(dict(request.url.params))
        answer = next(replies, httpx2.ConnectError("the script is over"))
        if isinstance(answer, Exception):
            raise answer
        return answer

    def sleep(_):
        if len(queries) > len(script):
            raise ScriptOver

    monkeypatch.setattr(watches.time, "sleep", sleep)
    server = "https://127.0.0.1:1"
    client = httpx2.Client(transport=httpx2.MockTransport(reply), base_url=server)
    monkeypatch.setattr(session, "_http_client", lambda *_: client)
    config = KubeConfig.from_one(cluster=Cluster(server), user=User(token="t")).get()
    watch = watches._Watch(
        watches._RESOURCES[0],
        Api(Connection(config)),
        Metrics(),
        lambda: states.append("".join(name for _, name in watch.objects)),
    )
    with pytest.raises(ScriptOver):
        watch.run()
    return states, queries


@pytest.mark.parametrize(
    "fault",
    [
        events(("ERROR", {"code": 410, "message": "too old"})),
        httpx2.Response(410, json={"message": "too old"}),
        httpx2.Response(403, text="<html>"),
        events(("ERROR", {"code": 500, "message": "etcd is down"})),
        events(("ADDED", {})),
        httpx2.Response(200, text="not json\n"),
        httpx2.ReadTimeout("silent"),
    ],
)
def test_after_a_fault_it_lists_again_and_sees_what_was_deleted(monkeypatch, fault):
    states, queries = watched(monkeypatch, listing("a", "b"), fault, listing("b", version="9"))
    assert states == ["ab", "b"]
    assert queries[-1]["resourceVersion"] == "9"


def test_pages_events_and_bookmarks(monkeypatch):
    states, queries = watched(
        monkeypatch,
        listing("a", **{"continue": "more"}),
        listing("b"),
        events(
            ("ADDED", {**item("c", "2"), "note": "a line separator: \u2028"}),
            ("DELETED", item("a", "3")),
            ("BOOKMARK", {"metadata": {"resourceVersion": "7"}}),
        ),
    )
    assert states == ["ab", "abc", "bc"]
    assert (queries[1]["continue"], queries[-1]["resourceVersion"]) == ("more", "7")


def test_a_watch_is_retried_as_a_list_is(monkeypatch):
    faults = httpx2.Response(429), httpx2.Response(502, text="<html>"), httpx2.ReadError("reset")
    states, _ = watched(monkeypatch, *faults, listing("a"), *faults, events(("ADDED", item("b"))))
    assert states == ["a", "ab"]


def test_a_resource_that_is_not_served_is_not_taken_for_empty(monkeypatch):
    assert watched(monkeypatch, httpx2.Response(404))[0] == []
