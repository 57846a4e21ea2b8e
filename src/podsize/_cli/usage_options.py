"""The options that say where usage comes from."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from click.core import ParameterSource

from podsize._app.run import Run
from podsize._app.usage import PrometheusSpec, UsageSpec, read_moment
from podsize._cli.options import Command
from podsize._model.errors import shown
from podsize._model.objects.selectors import Selector

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_LONGEST = 3660 * _SECONDS["d"]


def _duration(text: str) -> int:
    if not re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?[smhdw])+", text):
        raise ValueError(f"{shown(text)} is not a duration. Write one like 14d, 36h or 2w.")
    seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall("([0-9.]+)(.)", text))
    if not 60 <= seconds <= _LONGEST:
        raise ValueError(f"{shown(text)} is not between a minute and ten years.")
    return round(seconds)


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
        type=read_moment,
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
    "aws_region": _access_option(
        "aws_region", "REGION", "Sign for Amazon's service, with the usual AWS credentials."
    ),
    "timeout": _access_option(
        "timeout",
        "SECONDS",
        "How long one whole reply may take.",
        type=click.IntRange(1, 3600),
        # Prometheus gives up after 120 s and says so, and then the query is split.
        default=130,
        show_default=True,
    ),
}
_OF_PROMETHEUS = [name for name in PrometheusSpec.__struct_fields__ if name != "url"]


def _usage_of(options: dict[str, Any]) -> UsageSpec:
    url, history, until = options["prometheus"], options["history"], options["until"]
    if (url is None) == (options["usage"] is None):
        raise click.UsageError("Give either --prometheus URL or --usage FILE.")
    if url is not None:
        server = PrometheusSpec(url=url, **{name: options[name] for name in _OF_PROMETHEUS})
        return UsageSpec(server, history, until)
    origin = click.get_current_context().get_parameter_source
    for name in _OF_PROMETHEUS:
        if origin(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--prometheus-{name.replace('_', '-')} needs --prometheus.")
    return UsageSpec(options["usage"], history, until)


def check_inputs(
    run: Run,
    usage: UsageSpec,
    selector: Selector | None,
    output: str,
    *,
    write: bool,
    show_diff: bool,
) -> None:
    """Refuse options that cannot go together, in the commands that read usage and write sizes."""
    paths = run.spec.paths
    if (write or show_diff) and (not run.has_paths or "-" in paths):
        flag = "--write" if write else "--diff"
        raise click.UsageError(f"{flag} needs a PATH that is a file or a folder.")
    if show_diff and output != "table":
        raise click.UsageError(f"--diff prints a patch, so it cannot go with -o {output}.")
    if usage.origin == "-" and "-" in paths:
        raise click.UsageError("Standard input can hold the manifests or the usage, not both.")
    if selector and not (run.has_paths or run.spec.knows_cluster):
        raise click.UsageError("--selector needs a PATH, --cluster or --existing for the labels.")


def usage_options(function: Command) -> Command:
    """Add the options to a command, which gets them as one `usage`."""

    @wraps(function)
    def with_usage(*args: Any, **values: Any) -> Any:
        usage = _usage_of({name: values.pop(name) for name in _OPTIONS})
        return function(*args, usage=usage, **values)

    command: Command = with_usage
    for option in reversed(_OPTIONS.values()):
        command = option(command)
    return command
