"""Reading from an API server: single answers, lists in pages, and watches."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from podsize._clients.kubernetes.credentials import Credentials
from podsize._clients.kubernetes.kubeconfig import Connection
from podsize._clients.kubernetes.session import Reply, Session
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import group_of
from podsize._model.values.keys import GroupKind
from podsize._model.values.versions import is_version

PAGE_SIZE = 500
WATCH_SECONDS = 60

_ADD_ON = re.compile(r"(?:gateway|autoscaling|snapshot)\.|[^/]*\.[^/]*(?<!\.k8s\.io)/")
_MOST_PAGES = 10_000
_MOST_RESTARTS = 3
_VERSION = ("metadata", "resourceVersion")


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool = True

    @property
    def group_kind(self) -> GroupKind:
        return group_of(self.api_version), self.kind

    def path(self, namespace: str | None) -> str:
        root = "/api/v1" if self.api_version == "v1" else f"/apis/{quote(self.api_version)}"
        place = f"/namespaces/{quote(namespace, safe='').replace('.', '%2E')}" if namespace else ""
        return f"{root}{place}/{quote(self.plural, safe='')}"


class ListedObjects(NamedTuple):
    items: list[Json]
    version: str
    """A watch starts from this resource version."""


class WatchEvent(NamedTuple):
    type: str
    """ADDED, MODIFIED, DELETED or BOOKMARK."""
    item: Json
    version: str


class ForbiddenError(Exception):
    pass


class ExpiredError(PodsizeError):
    """The server no longer has the version that a list or a watch started from."""


class Api:
    """One thread's client. Clients that share `credentials` run an exec plugin only once."""

    def __init__(self, connection: Connection, credentials: Credentials | None = None) -> None:
        self._session = Session(connection, credentials or Credentials(connection))
        self._server = self._session.server

    def close(self) -> None:
        self._session.close()

    def get(self, path: str, query: Mapping[str, str] | None = None) -> Json | None:
        """Return the decoded answer, or None if the server does not serve the path."""
        reply = self._session.get(path, query)
        if reply.status == 404 and not (query and "continue" in query):
            return None
        body = _decoded(b"".join(self._accepted(path, reply)))
        if not (isinstance(body, dict) and body):
            raise self._not_kubernetes(path)
        return body

    def server_version(self) -> str | None:
        """Return None if a proxy hides the version, or if it is not in the usual form."""
        with suppress(ForbiddenError):
            version = dig(self.get("/version"), ("gitVersion",))
            if is_version(version):
                return str(version)
        return None

    def api_versions(self) -> tuple[str, ...]:
        """Return each `GROUP/VERSION`, and an add-on's `GROUP/VERSION/KIND`, as charts ask."""
        found: set[str] = set()
        with suppress(ForbiddenError):
            groups = dig(self.get("/apis"), ("groups",))
            for group in groups if isinstance(groups, list) else ():
                found.update(
                    str(dig(v, ("groupVersion",))) for v in dig(group, ("versions",)) or ()
                )
        for version in sorted(filter(_ADD_ON.match, found)):
            with suppress(ForbiddenError, PodsizeError):  # Its own server may be down.
                resources = dig(self.get(f"/apis/{quote(version)}"), ("resources",)) or ()
                whole = (each for each in resources if "/" not in str(dig(each, ("name",))))
                found.update(f"{version}/{dig(each, ('kind',))}" for each in whole)
        return tuple(sorted(found))

    def items(self, path: str, keep: Callable[[Json], Json | None]) -> list[Json]:
        listing = self.listing(path, keep)
        return listing.items if listing else []

    def listing(self, path: str, keep: Callable[[Json], Json | None]) -> ListedObjects | None:
        """List objects, holding only what `keep` returns. A path that is not served gives None."""
        for _ in range(_MOST_RESTARTS + 1):
            try:
                return self._pages(path, keep)
            except ExpiredError:
                continue
        raise PodsizeError(f"{self._server}: the list {path} expired each time before its end.")

    def _pages(self, path: str, keep: Callable[[Json], Json | None]) -> ListedObjects | None:
        kept: list[Json] = []
        tokens: set[str] = set()
        query = {"limit": str(PAGE_SIZE)}
        while page := self.get(path, query):
            items = page.get("items", ...) or []
            if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
                raise self._not_kubernetes(path)
            kept += filter(None, map(keep, items))
            token = str(dig(page, ("metadata", "continue")) or "")
            if not token:
                return ListedObjects(kept, str(dig(page, _VERSION) or ""))
            if token in tokens:
                raise PodsizeError(f"{self._server}: the pages of {path} never end.")
            tokens.add(token)
            if len(tokens) == _MOST_PAGES:
                raise PodsizeError(
                    f"{self._server}: {path} is longer than the limit of {_MOST_PAGES:,} pages."
                )
            query["continue"] = token
        return None

    def watch(self, path: str, version: str) -> Iterator[WatchEvent]:
        """Return once the server accepts. Events after `version` then come for `WATCH_SECONDS`."""
        query = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        body = self._accepted(path, self._session.get(path, query, open_for=WATCH_SECONDS))
        return (self._event(path, _decoded(line)) for line in _lines(body))

    def _event(self, path: str, event: Any) -> WatchEvent:
        kind, item = dig(event, ("type",)), dig(event, ("object",))
        if kind == "ERROR":
            raise self._refusal(path, dig(item, ("code",)), dig(item, ("message",)))
        if not (kind and (version := dig(item, _VERSION))):
            raise self._not_kubernetes(path)
        return WatchEvent(kind, item, str(version))

    def _accepted(self, path: str, reply: Reply) -> Iterable[bytes]:
        if reply.status != 200:
            said = dig(_decoded(b"".join(reply.body)), ("message",))
            raise self._refusal(path, reply.status, said or reply.reason)
        return reply.body

    def _refusal(self, path: str, status: object, said: object) -> Exception:
        kind = ForbiddenError if status == 403 else ExpiredError if status == 410 else PodsizeError
        return kind(f"{self._server} answered {status} for {path}: {str(said)[:300]}")

    def _not_kubernetes(self, path: str) -> PodsizeError:
        return PodsizeError(f"{self._server} did not answer {path} as a Kubernetes API server.")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split at newlines only. httpx's `iter_lines` also splits at breaks inside JSON strings."""
    pending: list[bytes] = []
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if line := b"".join((*pending, end)):
                yield line
            pending.clear()
        pending.append(rest)


def _decoded(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
