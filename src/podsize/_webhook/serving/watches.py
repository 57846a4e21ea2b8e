"""Keeping the objects that admission consults up to date, so that a review needs no call."""

import threading
import time
from collections.abc import Callable
from typing import NoReturn

from podsize._clients.kubernetes.api import Api, ExpiredError, Resource, WatchEvent
from podsize._clients.kubernetes.credentials import Credentials
from podsize._clients.kubernetes.kubeconfig import Connection
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._webhook.reviewing.cluster_view import ClusterView
from podsize._webhook.serving import logs
from podsize._webhook.serving.metrics import Metrics

_TRUSTED_SECONDS = 300
_PAUSE, _PAUSE_AFTER_FAULT = 0.1, 2.0
_RESOURCES = (
    Resource("v1", "LimitRange", "limitranges"),
    Resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", namespaced=False),
    Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False),
)


class Watches:
    def __init__(self, connection: Connection, metrics: Metrics) -> None:
        credentials = Credentials(connection)
        self._metrics = metrics
        self._changed = threading.Event()
        self._view: ClusterView | None = None
        self._version: str | None = None
        self._watches = [
            _Watch(resource, Api(connection, credentials), metrics, self._changed.set)
            for resource in _RESOURCES
        ]
        self._watches[0].before_list = self._read_version

    def _read_version(self, api: Api) -> None:
        """An upgrade of the server breaks the watches, and so this is read again."""
        self._version = api.server_version()
        self._changed.set()

    def start(self) -> None:
        for task in (self._publish, *(watch.run for watch in self._watches)):
            threading.Thread(target=task, daemon=True).start()

    def view(self) -> ClusterView | None:
        """Return None before the first lists, and after five minutes without the cluster."""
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
                view = ClusterView(
                    [data for objects in listed for data in objects.values()], self._version
                )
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
        self, resource: Resource, api: Api, metrics: Metrics, on_change: Callable[[], None]
    ) -> None:
        self._resource, self._api, self._on_change = resource, api, on_change
        self._up = metrics.watch_up.labels(resource.plural)
        self._problem = ""
        self.before_list: Callable[[Api], None] = lambda _: None
        self.objects: dict[tuple[str, str], Json] | None = None
        """This mapping is replaced and never changed, because another thread reads it."""
        self.last_contact = time.monotonic()

    def run(self) -> NoReturn:
        """List again after any fault: a watch that starts afresh would miss deletions."""
        while True:
            try:
                self._follow()
            except ExpiredError:
                time.sleep(_PAUSE)
            except Exception as error:
                self._note_fault(error)
                time.sleep(_PAUSE_AFTER_FAULT)

    def _follow(self) -> NoReturn:
        path = self._resource.path(None)
        self.before_list(self._api)
        listing = self._api.listing(path, self._trimmed)
        if listing is None:
            raise PodsizeError(f"the server does not serve {path}.")
        self._store({_name(item): item for item in listing.items})
        version = listing.version
        while True:
            events = self._api.watch(path, version)
            self._note_contact()
            for event in events:
                self._apply(event)
                version = event.version
            time.sleep(_PAUSE)

    def _apply(self, event: WatchEvent) -> None:
        if event.type != "BOOKMARK":
            objects = {**(self.objects or {}), _name(event.item): self._trimmed(event.item)}
            if event.type == "DELETED":
                del objects[_name(event.item)]
            self._store(objects)

    def _trimmed(self, item: Json) -> Json:
        identity = {"apiVersion": self._resource.api_version, "kind": self._resource.kind}
        metadata = dict(zip(("namespace", "name"), _name(item), strict=True))
        return {**item, **identity, "metadata": metadata}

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
        if problem != self._problem:
            self._problem = problem
            logs.warning("cannot watch; retrying", resource=self._resource.plural, cause=problem)


def _name(item: Json) -> tuple[str, str]:
    return dig(item, ("metadata", "namespace"), ""), item["metadata"]["name"]
