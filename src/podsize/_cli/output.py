"""Printing results, and the exit status that goes with them."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import count, islice

import click
import msgspec
from msgspec.structs import replace

from podsize._cli.progress import ProgressDisplay
from podsize._model.findings.finding import Finding, told_once
from podsize._model.results.uncounted import Uncounted
from podsize._reports.environments import across_environments
from podsize._reports.findings_text import finding_lines, worst_findings
from podsize._reports.text import printable

FailOn = Collection[str]
"""The values of `--fail-on`."""

_PIPE_WIDTH = 80
_FINDING_LINES = 16
_NOTES_ON_A_TOPIC = 3
# GitHub Actions runs any line of a log that starts with "::".
_WORKFLOW_COMMAND = re.compile(r"^((?:\x1b\[\d+m| )*)::", re.MULTILINE)


def output_width() -> int:
    if sys.stdout.isatty() or os.environ.get("COLUMNS"):
        from shutil import get_terminal_size

        return max(get_terminal_size().columns, 40)
    return _PIPE_WIDTH


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    colour = False if os.environ.get("NO_COLOR") else None
    lines = iter(lines)
    while batch := list(islice(lines, 1000)):
        click.echo(_WORKFLOW_COMMAND.sub(r"\1\\::", "\n".join(batch)), err=err, color=colour)


def print_text(text: str) -> None:
    """Print a document as UTF-8, whatever the locale."""
    click.echo(text.encode(errors="backslashreplace"), nl=False)


def print_json(value: Mapping[str, object]) -> None:
    """A member that is an iterator is printed as a list, a batch at a time, to save memory."""
    for index, (key, member) in enumerate(value.items()):
        opening = b"," if index else b"{"
        if not isinstance(member, Iterator):
            click.echo(opening + _indented({key: member})[1:-2], nl=False)
            continue
        click.echo(opening + _indented({key: []})[1:-3], nl=False)
        comma = b""
        while batch := list(islice(member, 200)):
            click.echo(comma + _indented([batch])[len(b"[\n  [") : -len(b"\n  ]\n]")], nl=False)
            comma = b","
        click.echo(b"\n  ]" if comma else b"]", nl=False)
    click.echo(b"\n}" if value else b"{}")


def _indented(value: object) -> bytes:
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=2)
    except UnicodeEncodeError:  # A file's name need not be valid Unicode.
        import json

        return json.dumps(value, indent=2).encode()


def print_findings(findings: Sequence[Finding]) -> None:
    """Print findings to standard error, for commands whose standard output is something else."""
    shown = across_environments(findings) if any(f.environment for f in findings) else findings
    print_lines(finding_lines(shown, output_width()), err=True)


class Terminal:
    """Shows on standard error what a command says while it runs."""

    def __init__(self, *, is_whole: bool = False) -> None:
        self._is_whole = is_whole
        self._notes_on: dict[str, Iterator[int]] = {}
        self.display = ProgressDisplay()

    def note(self, text: str, topic: str = "") -> None:
        # Downloads run in several threads, and `next` gives each note a number of its own.
        number = next(self._notes_on.setdefault(topic, count()))
        if self._is_whole or not topic or number < _NOTES_ON_A_TOPIC:
            print_lines([printable(text)], err=True)
        elif number == _NOTES_ON_A_TOPIC:
            print_lines([f"There are more {topic}. --all names them."], err=True)

    def findings(self, findings: Sequence[Finding]) -> None:
        """Tell each cause once. A command hands over only the notes that bear on its work."""
        if self._is_whole:
            print_findings(findings)
            return
        findings, width = across_environments(findings), output_width()
        notes = [replace(each, cause=each.code) for each in findings if each.severity == "info"]
        worst = worst_findings(findings, width, _FINDING_LINES)
        print_lines([*worst, *finding_lines(told_once(notes), width)], err=True)

    def progress(self, title: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return self.display.step(title)


def exit_status(
    findings: Iterable[Finding], fail_on: FailOn = (), uncounted: Collection[Uncounted] = ()
) -> int:
    if uncounted and "not-counted" in fail_on:
        return 1
    failing = {"error", *fail_on}
    return int(any(finding.severity in failing for finding in findings))
