"""What a pod's status says has gone wrong: kills, crash loops and the kubelet's evictions."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from podsize._kinds.shapes import keep, shaped
from podsize._model.objects.document import Json, dig, mappings_at
from podsize._model.objects.fields import Field
from podsize._model.values.amounts import MEMORY, STORAGE

_LISTS = ("initContainerStatuses", "containerStatuses")
_BACK_OFF = "CrashLoopBackOff"
_LOOP_RESTARTS = 5
"""Between two waits a crashing container runs, and only its restarts show the loop."""
# A container writes its own termination message, which may hold anything, so that is not kept.
_ENDED = keep("exitCode", "finishedAt", "reason")
_ENTRY = keep(
    "name",
    "ready",
    "restartCount",
    state=keep(waiting=keep("reason"), terminated=_ENDED),
    lastState=keep(terminated=_ENDED),
)
_LOW_NODE = re.compile(r"low on resource: \[?([\w-]+)")
_OVER_LIMIT = re.compile("ephemeral local storage usage|local ephemeral storage limit")
_FULL_VOLUME = re.compile('Usage of EmptyDir volume "([^"]+)"')


class Trouble(NamedTuple):
    what: Literal["oom-kill", "crash-loop", "node-low", "over-limit", "full-volume"]
    """The last three are evictions."""
    subject: str
    """The container that ended. For an eviction, the resource or the volume that ran out."""
    restarts: int = 0
    exit_code: int | None = None
    day: str = ""


def troubles_of(pod: Json) -> list[Trouble]:
    status = pod.get("status")
    if not isinstance(status, dict):
        return []
    if status.get("reason") == "Evicted":
        return list(_eviction(str(status.get("message"))))
    entries = (entry for name in _LISTS for entry in mappings_at(status, name))
    return list(filter(None, map(_trouble, entries)))


def kept_troubles(pod: Json) -> Json:
    """Return the part of the status that a snapshot keeps. It is empty for a healthy pod."""
    if not troubles_of(pod):
        return {}
    status = pod["status"]
    if status.get("reason") == "Evicted":
        return {"reason": "Evicted", "message": status["message"]}
    lists = {n: [shaped(e, _ENTRY) for e in mappings_at(status, n) if _trouble(e)] for n in _LISTS}
    return {name: entries for name, entries in lists.items() if entries}


def _trouble(entry: Json) -> Trouble | None:
    now, last = (dig(entry, (name, "terminated")) for name in ("state", "lastState"))
    waits = dig(entry, ("state", "waiting", "reason")) == _BACK_OFF
    if not (now or last or waits):
        return None
    ended, root = Field.quiet(now or last), Field.quiet(entry)
    restarts, code = root["restartCount"].count(0), ended["exitCode"]
    details = restarts, code.integer(0) if code else None, ended["finishedAt"].text()[:10]
    if ended["reason"].text() == "OOMKilled":
        return Trouble("oom-kill", root["name"].text(), *details)
    is_down = entry.get("ready") is False and code.integer(0) != 0
    if waits or (is_down and restarts >= _LOOP_RESTARTS):
        return Trouble("crash-loop", root["name"].text(), *details)
    return None


def _eviction(message: str) -> Iterator[Trouble]:
    """A pod that a node turned away, or evicted for its inodes, says nothing of its sizes."""
    if (low := _LOW_NODE.search(message)) and low[1] in (MEMORY, STORAGE):
        yield Trouble("node-low", low[1])
    elif volume := _FULL_VOLUME.search(message):
        yield Trouble("full-volume", volume[1])
    elif _OVER_LIMIT.search(message):
        yield Trouble("over-limit", STORAGE)
