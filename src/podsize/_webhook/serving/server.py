"""Starting, running and stopping the admission server."""

import asyncio
import gc
import os
import signal
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import uvicorn
from msgspec import Struct

from podsize._app.policy_file import DEFAULT_POLICY, find_policy
from podsize._clients.kubernetes.kubeconfig import connect, is_configured
from podsize._model.errors import PodsizeError
from podsize._model.version import __version__
from podsize._webhook.reviewing.cluster_view import ClusterView
from podsize._webhook.reviewing.recommendations import Recommendations, read_recommendations
from podsize._webhook.reviewing.review import WebhookConfig
from podsize._webhook.serving import logs
from podsize._webhook.serving.app import Endpoints
from podsize._webhook.serving.connections import REQUEST_SECONDS, Connections, ServedConnection
from podsize._webhook.serving.metrics import Metrics
from podsize._webhook.serving.reloading import Reloading, keep_current
from podsize._webhook.serving.tls import following, read_certificate
from podsize._webhook.serving.watches import Watches

# Longer than the API server keeps an idle connection, so that it never writes to a closed one.
_KEEP_ALIVE_SECONDS = 120
_SHUTDOWN_SECONDS = 10


class ServerSettings(Struct, frozen=True):
    tls_cert: str
    tls_key: str
    host: str
    port: int
    policy: str | None
    recommendations: str | None
    enforce: bool
    context: str | None
    kubeconfig: str | None
    include_review: bool = False


def serve(settings: ServerSettings) -> None:
    """Return after SIGTERM or SIGINT, once the reviews in progress are answered."""
    metrics = Metrics()
    pair = settings.tls_cert, settings.tls_key
    certificate = Reloading("certificate", pair, lambda: read_certificate(*pair), metrics)
    policy_path = settings.policy or (DEFAULT_POLICY if os.path.lexists(DEFAULT_POLICY) else None)
    policy = _optional("policy", policy_path, find_policy, None, metrics)
    advice = _optional(
        "recommendations",
        settings.recommendations,
        lambda path: read_recommendations(path, include_review=settings.include_review),
        Recommendations(),
        metrics,
    )
    watches, no_cluster = _watches(settings, metrics), ClusterView()

    def config() -> WebhookConfig | None:
        view = watches.view() if watches else no_cluster
        return WebhookConfig(policy.value, advice.value, view) if view else None

    server = _server(Endpoints(config, metrics, enforce=settings.enforce), certificate, metrics)
    listener = _listen(settings.host, settings.port)
    logs.start_logging()
    host, port = listener.getsockname()[:2]
    logs.info(
        "serving",
        version=__version__,
        host=host,
        port=port,
        policy=policy_path,
        recommendations=settings.recommendations,
        enforce=settings.enforce,
    )
    if watches:
        watches.start()
    else:
        logs.warning("no cluster is configured, so LimitRanges and classes cannot be looked up")
    threading.Thread(
        target=keep_current, args=([certificate, policy, advice],), daemon=True
    ).start()
    # The command line turns collection off. What exists by now is never garbage.
    gc.freeze()
    gc.enable()
    server.run([listener])
    logs.info("stopped")


def _optional(
    name: str, path: str | None, read: Callable[[str], Any], absent: Any, metrics: Metrics
) -> Reloading[Any]:
    return Reloading(name, [path] if path else [], lambda: read(path) if path else absent, metrics)


def _watches(settings: ServerSettings, metrics: Metrics) -> Watches | None:
    if not (settings.kubeconfig or settings.context or is_configured()):
        return None
    return Watches(connect(settings.context, settings.kubeconfig), metrics)


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn has no setting for it, and the loop would wait a minute.
        loop: Any = asyncio.get_running_loop()
        loop.create_server = partial(loop.create_server, ssl_handshake_timeout=REQUEST_SECONDS)
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.gather(super().shutdown(sockets), self._hang_up())

    async def _hang_up(self) -> None:
        """An idle client may never answer TLS's goodbye, and uvicorn would wait for it."""
        while self.server_state.tasks:
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.5)
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def _server(endpoints: Endpoints, certificate: Reloading[Any], metrics: Metrics) -> uvicorn.Server:
    config = uvicorn.Config(
        endpoints.app(),
        http=cast(type[ServedConnection], partial(ServedConnection, Connections(metrics))),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    config.load()
    config.ssl = following(lambda: certificate.value)
    server = _Server(config)

    def stop(*_: object) -> None:
        server.should_exit = True

    # uvicorn passes a signal on to these once it has stopped. The default would kill us.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    return server


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0])
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(address, family=family, backlog=2048, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0].lower()
        raise PodsizeError(
            f"cannot listen on {host} port {port}: {cause}. Give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
