"""Watch faults that a real API server cannot be made to show on demand."""

import json

import httpx2
import pytest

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
    return httpx2.Response(200, content="".join(f"{line}\n" for line in lines))


def watched(monkeypatch, *script):
    """The names held after each change, and the query of each request."""
    replies, queries, states = iter(script), [], []

    def reply(request):
        queries.append(dict(request.url.params))
        answer = next(replies, ScriptOver())
        if isinstance(answer, BaseException):
            raise answer
        return answer

    monkeypatch.setattr(watches, "_FIRST_PAUSE", 0)
    client = httpx2.Client(transport=httpx2.MockTransport(reply), base_url="https://cluster")
    watch = watches._Watch(
        watches._RESOURCES[0],
        client,
        None,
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
        httpx2.Response(502, text="<html>"),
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
