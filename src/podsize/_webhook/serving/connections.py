"""Bounds on what clients can make the server wait for and hold. uvicorn has none of these."""

import asyncio
from typing import Any, Literal

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from podsize._webhook.serving import logs
from podsize._webhook.serving.metrics import Metrics

REQUEST_SECONDS = 30
"""The longest that an API server waits for a webhook."""
MAX_HEAD_BYTES = 64 * 2**10
MAX_BUFFERED_BYTES = 32 * 2**20
MAX_CONNECTIONS = 256
MAX_PIPELINED = 16

Limit = Literal["time", "head", "buffered", "connections", "pipelined"]
_CAUSES: dict[Limit, str] = {
    "time": f"its request took more than {REQUEST_SECONDS} seconds",
    "head": "its request's headers are larger than 64 KiB",
    "buffered": "unfinished requests hold more than 32 MiB, and its request is the largest",
    "connections": f"more than {MAX_CONNECTIONS} are open, and it has waited longest",
    "pipelined": f"it sent more than {MAX_PIPELINED} requests without waiting for an answer",
}


class Connections:
    """What all connections hold together."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._held: dict[ServedConnection, int] = {}
        """The bytes of each one's unanswered request. The last was opened or answered last."""
        self._total = 0
        self._logged: set[Limit] = set()

    def restart(self, connection: "ServedConnection") -> None:
        """Count a connection's bytes from zero, because it is new or has had its answer."""
        self.remove(connection)
        self._held[connection] = 0
        if len(self._held) > MAX_CONNECTIONS:
            self.drop(next(iter(self._held)), "connections")

    def add_bytes(self, connection: "ServedConnection", size: int) -> int:
        """Return how many its request has by now."""
        held = self._held[connection] = self._held.get(connection, 0) + size
        self._total += size
        while self._total > MAX_BUFFERED_BYTES:
            # Not the newest, so that a few large requests cannot keep ordinary reviews out.
            self.drop(max(self._held, key=self._held.__getitem__), "buffered")
        return held

    def remove(self, connection: "ServedConnection") -> None:
        self._total -= self._held.pop(connection, 0)

    def drop(self, connection: "ServedConnection", limit: Limit) -> None:
        self.remove(connection)
        connection.transport.abort()
        self._metrics.dropped.labels(limit).inc()
        if limit not in self._logged:
            self._logged.add(limit)
            logs.warning("a connection was dropped; the metrics count more", cause=_CAUSES[limit])


class ServedConnection(HttpToolsProtocol):
    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._all = connections
        self._timer: asyncio.TimerHandle | None = None
        self._in_head = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()
        self._all.restart(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()
        self._all.remove(self)

    def data_received(self, data: bytes) -> None:
        self._start_timer()
        super().data_received(data)
        held = self._all.add_bytes(self, len(data))
        if self._in_head and held > MAX_HEAD_BYTES:
            self._all.drop(self, "head")
        elif len(self.pipeline) > MAX_PIPELINED:
            self._all.drop(self, "pipelined")

    def on_message_begin(self) -> None:
        self._in_head = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._in_head = False
        super().on_headers_complete()

    def on_response_complete(self) -> None:
        self._stop_timer()
        if self.pipeline:
            self._start_timer()
        if not self.transport.is_closing():
            self._all.restart(self)
        super().on_response_complete()

    def _start_timer(self) -> None:
        if self._timer is None:
            self._timer = self.loop.call_later(REQUEST_SECONDS, self._all.drop, self, "time")

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
