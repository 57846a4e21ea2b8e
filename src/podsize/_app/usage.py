"""Reading usage from Prometheus or a file. Each reader is imported only when it is needed."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from msgspec import Struct

from podsize._app.run import Listener
from podsize._clients.usage_files.cells import parse_time
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._system.files import read_bytes

if TYPE_CHECKING:
    from podsize._advice.usage.history import ContainerHistory
    from podsize._clients.prometheus.access import Access


class PrometheusSpec(Struct, frozen=True, kw_only=True):
    """The `--prometheus` options, as they were given."""

    url: str
    token: str | None
    token_file: str | None
    auth: str | None
    auth_file: str | None
    header: Sequence[str]
    ca: str | None
    label: Sequence[str]
    aws_region: str | None
    timeout: int


class UsageSpec(Struct, frozen=True):
    origin: PrometheusSpec | str
    """A server, or the path of a file."""
    history: int
    """In seconds."""
    until: float | None


def read_moment(text: str) -> float:
    return time.time() if text == "now" else parse_time(text)


def read_histories(
    usage: UsageSpec, wanted: Mapping[str, Collection[str]] | None, listener: Listener
) -> tuple[list[ContainerHistory], list[Finding]]:
    """`wanted` names containers, or none for all, by namespace. None is every namespace."""
    if isinstance(usage.origin, str):
        from podsize._clients.usage_files.reading import read_usage
        from podsize._clients.usage_files.window import in_window

        with listener.progress("Reading usage"):
            return in_window(read_usage(usage.origin), usage.history, usage.until, wanted)
    from podsize._clients.prometheus.client import Client
    from podsize._clients.prometheus.queries import parse_matcher
    from podsize._clients.prometheus.reading import Prometheus

    matchers = list(map(parse_matcher, usage.origin.label))
    until = math.ceil(time.time() if usage.until is None else usage.until)
    with (
        closing(Client(_access(usage.origin), usage.origin.timeout)) as client,
        listener.progress("Querying namespaces") as report,
    ):
        return Prometheus(client, matchers, usage.history, until).read(wanted, report), []


def _access(server: PrometheusSpec) -> Access:
    from podsize._clients.prometheus.access import Access

    token = _text_of(server.token_file) if server.token_file else server.token
    auth = _text_of(server.auth_file) if server.auth_file else server.auth
    if auth and ":" not in auth:
        raise PodsizeError("--prometheus-auth takes USER:PASSWORD.")
    given = (_text_of(h[1:]).splitlines() if h[:1] == "@" else [h] for h in server.header)
    headers = [_header(line) for lines in given for line in lines if line.strip()]
    return Access(server.url, token and token.strip(), auth, headers, server.ca, server.aws_region)


def _text_of(path: str) -> str:
    text = read_bytes(path).decode("utf-8-sig", errors="replace").strip()
    if not text:
        raise PodsizeError(f"{path}: the file is empty.")
    return text


def _header(line: str) -> tuple[str, str]:
    # The line is not quoted back, as it may hold a secret.
    if not (match := re.fullmatch(r"\s*([A-Za-z0-9_.-]+)\s*[:=](.*)", line, re.DOTALL)):
        raise PodsizeError("--prometheus-header takes 'NAME: VALUE'.")
    return match[1], match[2].strip()
