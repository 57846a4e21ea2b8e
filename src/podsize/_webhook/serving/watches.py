"""Keeping the objects that admission consults up to date, so that a review needs no call."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple, NoReturn

import httpx2
import msgspec

from podsize._clients.kubernetes.kubeconfig import Connection, http_client
from podsize._model.objects.document import Json, dig
from podsize._webhook.reviewing.cluster_view import ClusterView
from podsize._webhook.serving import logs
from podsize._webhook.serving.metrics import Metrics

_WATCH_SECONDS = 60
_TIMEOUT = httpx2.Timeout(5, read=_WATCH_SECONDS + 15)
"""The server ends each watch after this long, so a longer silence is a dead connection."""
_TRUSTED_SECONDS = 300
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_PAGE = 500


class _Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str

    @property
    def path(self) -> str:
        return f"{'api' if self.api_version == 'v1' else 'apis'}/{self.api_version}/{self.plural}"


_RESOURCES = (
    _Resource("v1", "LimitRange", "limitranges"),
    _Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
    _Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
)


class _RefusedError(Exception):
    def __init__(self, code: object, message: object) -> None:
        super().__init__(f"{code}: {message}")
        self.expired = code == 410


class Watches:
    def __init__(self, connection: Connection, metrics: Metrics) -> None:
        client = http_client(connection, connection.config.user, _TIMEOUT)
        self._metrics = metrics
        self._changed = threading.Event()
        self._view: ClusterView | None = None
        self._watches = [
            _Watch(resource, client, connection.server_name, metrics, self._changed.set)
            for resource in _RESOURCES
        ]

    def start(self) -> None:
        for task in (self._publish, *(watch.run for watch in self._watches)):
            threading.Thread(target=task, daemon=True).start()

    def view(self) -> ClusterView | None:
        """None before the first lists, and once the cluster has been out of sight for long."""
        oldest = min(watch.last_contact for watch in self._watches)
        return self._view if time.monotonic() - oldest < _TRUSTED_SECONDS else None

    def _publish(self) -> NoReturn:
        """One thread builds the views, so a burst of changes costs few of them."""
        while True:
            self._changed.wait()
            self._changed.clear()
            listed = [watch.objects for watch in self._watches if watch.objects is not None]
            if len(listed) < len(self._watches):
                continue
            try:
                view = ClusterView([data for objects in listed for data in objects.values()])
            except Exception as error:
                self._view = None
                logs.failure("the cluster's objects cannot be read", error)
                continue
            first, self._view = self._view is None, view
            for resource, objects in zip(_RESOURCES, listed, strict=True):
                self._metrics.watched.labels(resource.plural).set(len(objects))
            if first:
                logs.info("ready", objects=sum(map(len, listed)))


class _Watch:
    def __init__(
        self,
        resource: _Resource,
        client: httpx2.Client,
        server_name: str | None,
        metrics: Metrics,
        on_change: Callable[[], None],
    ) -> None:
        self._resource, self._client, self._on_change = resource, client, on_change
        self._extensions = {"sni_hostname": server_name} if server_name else {}
        self._up = metrics.watch_up.labels(resource.plural)
        self._problem = ""
        self.objects: dict[tuple[str, str], Json] | None = None
        """Replaced, never changed, as another thread reads it."""
        self.last_contact = time.monotonic()

    def run(self) -> NoReturn:
        """List again after any fault: a watch that starts afresh would miss deletions."""
        pause = _FIRST_PAUSE
        while True:
            started = time.monotonic()
            try:
                version = self._list()
                while True:
                    version = self._follow(version)
                    time.sleep(_FIRST_PAUSE)
            except Exception as error:
                self._note_fault(error)
            lasted = time.monotonic() - started > _WATCH_SECONDS
            pause = _FIRST_PAUSE if lasted else min(2 * pause, _LONGEST_PAUSE)
            time.sleep(pause)

    def _list(self) -> str:
        objects: dict[tuple[str, str], Json] = {}
        page = {"limit": str(_PAGE)}
        while True:
            response = self._client.get(
                self._resource.path, params=page, extensions=self._extensions
            )
            _check(response)
            answer = msgspec.json.decode(response.content)
            objects |= {_name(item): self._trimmed(item) for item in answer["items"] or ()}
            if not (token := answer["metadata"].get("continue")):
                self._store(objects)
                return str(answer["metadata"]["resourceVersion"])
            page["continue"] = token

    def _follow(self, version: str) -> str:
        params = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(_WATCH_SECONDS),
        }
        with self._client.stream(
            "GET", self._resource.path, params=params, extensions=self._extensions
        ) as response:
            _check(response)
            self._note_contact()
            # Not `iter_lines`, which also splits at line breaks that JSON strings may hold.
            rest = b""
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(None, lines):
                    version = self._apply(msgspec.json.decode(line))
        return version

    def _apply(self, event: Json) -> str:
        item = event["object"]
        if event["type"] == "ERROR":
            raise _RefusedError(item.get("code"), item.get("message"))
        if event["type"] != "BOOKMARK":
            objects = {**(self.objects or {}), _name(item): self._trimmed(item)}
            if event["type"] == "DELETED":
                del objects[_name(item)]
            self._store(objects)
        return str(item["metadata"]["resourceVersion"])

    def _trimmed(self, item: Json) -> Json:
        api_version, kind, _ = self._resource
        metadata = dict(zip(("namespace", "name"), _name(item), strict=True))
        return {**item, "apiVersion": api_version, "kind": kind, "metadata": metadata}

    def _store(self, objects: dict[tuple[str, str], Json]) -> None:
        self.last_contact = time.monotonic()
        if objects != self.objects:
            self.objects = objects
            self._on_change()

    def _note_contact(self) -> None:
        self.last_contact = time.monotonic()
        self._up.set(1)
        if self._problem:
            self._problem = ""
            logs.info("watching again", resource=self._resource.plural)

    def _note_fault(self, error: Exception) -> None:
        self._up.set(0)
        problem = str(error) or type(error).__name__
        if problem != self._problem and not (isinstance(error, _RefusedError) and error.expired):
            self._problem = problem
            logs.warning("cannot watch; retrying", resource=self._resource.plural, cause=problem)


def _name(item: Json) -> tuple[str, str]:
    return dig(item, ("metadata", "namespace"), ""), item["metadata"]["name"]


def _check(response: httpx2.Response) -> None:
    if response.is_success:
        return
    try:
        message = dig(msgspec.json.decode(response.read()), ("message",))
    except msgspec.DecodeError:
        message = None
    raise _RefusedError(response.status_code, message or response.reason_phrase)
