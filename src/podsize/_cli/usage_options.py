"""The options that say where usage comes from. Their readers are imported only when needed."""

from __future__ import annotations

import math
import re
import sys
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from podsize._cli.options import Command
from podsize._clients.files import read_bytes
from podsize._clients.usage_files.cells import parse_time
from podsize._model.errors import PodsizeError, shown

if TYPE_CHECKING:
    from podsize._advice.usage.history import ContainerHistory
    from podsize._clients.prometheus.client import Access

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LONGEST = 3660 * _SECONDS["d"]


def _duration(text: str) -> int:
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?[smhdw])+", text):
        raise ValueError(f"{shown(text)} is not a duration. Write one like 14d, 36h or 2w.")
    seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall("([0-9.]+)(.)", text))
    if not 60 <= seconds <= _LONGEST:
        raise ValueError(f"{shown(text)} is not between a minute and ten years.")
    return round(seconds)


def _moment(text: str) -> float:
    return time.time() if text == "now" else parse_time(text)


def _access_option(
    name: str, metavar: str, text: str, **settings: Any
) -> Callable[[Command], Command]:
    flag = f"--prometheus-{name.replace('_', '-')}"
    return click.option(flag, name, metavar=metavar, help=text, show_envvar=True, **settings)


_OPTIONS = {
    "prometheus": click.option(
        "--prometheus", metavar="URL", help="Prometheus, Thanos, Mimir or VictoriaMetrics."
    ),
    "usage": click.option(
        "--usage",
        type=click.Path(allow_dash=True),
        metavar="FILE",
        help="CSV, gzipped or not: timestamp, namespace, workload, pod, container, cpu, memory.",
    ),
    "history": click.option(
        "--history",
        type=_duration,
        default="14d",
        show_default=True,
        metavar="DURATION",
        help="How far to look back.",
    ),
    "until": click.option(
        "--until",
        type=_moment,
        metavar="TIME",
        help="RFC 3339 or Unix seconds. [default: now, or a file's last sample]",
    ),
    "token": _access_option("token", "TOKEN", "A bearer token.", envvar="PODSIZE_PROMETHEUS_TOKEN"),
    "token_file": _access_option("token_file", "FILE", "A file that holds it.", type=click.Path()),
    "auth": _access_option(
        "auth", "USER:PASSWORD", "Basic auth.", envvar="PODSIZE_PROMETHEUS_AUTH"
    ),
    "auth_file": _access_option("auth_file", "FILE", "A file that holds it.", type=click.Path()),
    "header": _access_option(
        "header", "'NAME: VALUE'", "A header, or @FILE with one a line.", multiple=True
    ),
    "ca": _access_option("ca", "FILE", "The CA to trust, in PEM.", type=click.Path()),
    "label": _access_option(
        "label", "NAME=VALUE", "A matcher for every query; also !=, =~ and !~.", multiple=True
    ),
}
_OF_PROMETHEUS = ("token", "token_file", "auth", "auth_file", "header", "ca", "label")


class UsageSource:
    def __init__(self, **options: Any) -> None:
        self._options = options
        if (options["prometheus"] is None) == (options["usage"] is None):
            raise click.UsageError("Give either --prometheus URL or --usage FILE.")
        origin = click.get_current_context().get_parameter_source
        for name in _OF_PROMETHEUS if options["prometheus"] is None else ():
            if origin(name) is ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--prometheus-{name.replace('_', '-')} needs --prometheus.")

    @property
    def reads_stdin(self) -> bool:
        return bool(self._options["usage"] == "-")

    def read(self, wanted: Mapping[str, Collection[str]] | None) -> list[ContainerHistory]:
        """`wanted` names containers, or none for all, by namespace. None is every namespace."""
        if self._options["prometheus"] is None:
            return self._read_file(self._options["usage"], wanted)
        from podsize._clients.prometheus.client import Client
        from podsize._clients.prometheus.queries import parse_matcher
        from podsize._clients.prometheus.reading import Prometheus

        matchers = list(map(parse_matcher, self._options["label"]))
        until = time.time() if self._options["until"] is None else self._options["until"]
        with closing(Client(self._access())) as client, _progress("Querying namespaces") as report:
            server = Prometheus(client, matchers, self._options["history"], math.ceil(until))
            return server.read(wanted, report)

    def _read_file(self, path: str, wanted: Collection[str] | None) -> list[ContainerHistory]:
        from podsize._advice.usage.history import span
        from podsize._clients.usage_files.rows import read_usage
        from podsize._reports.recommend.phrases import moment

        with _progress("Reading usage"):
            every = read_usage(path)
        first, last = span(every) or (0, 0)
        until = last if self._options["until"] is None else self._options["until"]
        after = until - self._options["history"] - 0.001
        trimmed = (history.between(after, until) for history in every)
        histories = [history for history in trimmed if span([history])]
        if not histories:
            raise PodsizeError(
                f"{path}: its samples run from {moment(int(first))} to {moment(int(last))}, and "
                "none is in the time asked for. Check --until and --history."
            )
        namespaces = sorted({history.namespace for history in histories})
        if wanted and not set(wanted) & set(namespaces):
            raise PodsizeError(
                f"{path}: no usage in namespace {', '.join(sorted(wanted)[:5])}, only in "
                f"{', '.join(namespaces[:5])}. Check -n."
            )
        return [history for history in histories if wanted is None or history.namespace in wanted]

    def _access(self) -> Access:
        from podsize._clients.prometheus.client import Access

        options = self._options
        token, auth = (
            _text_of(options[f"{name}_file"]) if options[f"{name}_file"] else options[name]
            for name in ("token", "auth")
        )
        if auth and ":" not in auth:
            raise PodsizeError("--prometheus-auth takes USER:PASSWORD.")
        given = (_text_of(h[1:]).splitlines() if h[:1] == "@" else [h] for h in options["header"])
        headers = [_header(line) for lines in given for line in lines if line.strip()]
        return Access(options["prometheus"], token and token.strip(), auth, headers, options["ca"])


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


@contextmanager
def _progress(title: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def usage_options(function: Command) -> Command:
    """Add the options to a command, which gets them as one `source`."""

    @wraps(function)
    def with_source(*args: Any, **values: Any) -> Any:
        source = UsageSource(**{name: values.pop(name) for name in _OPTIONS})
        return function(*args, source=source, **values)

    command: Command = with_source
    for option in reversed(_OPTIONS.values()):
        command = option(command)
    return command
