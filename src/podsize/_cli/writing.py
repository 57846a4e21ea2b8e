"""Writing a run's decisions into its sources, for `write` and `recommend --write`."""

import os
import sys
from collections.abc import Iterator, Sequence

import click

from podsize._cli.options import Run
from podsize._cli.output import exit_status, print_findings, print_lines
from podsize._model.findings.codes import Reading
from podsize._policy.sizing.overrides import Overrides
from podsize._reports.text import plural, printable
from podsize._reports.unified_diff import unified_diff
from podsize._sources.proposals import propose
from podsize._sources.replacing import FileEdit, replace_files

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def write_changes(
    run: Run, overrides: Overrides, *, check: bool = False, show_diff: bool = False
) -> int:
    """Return the exit status. `check` and `show_diff` change no file."""
    if "-" in run.paths:
        raise click.UsageError("Standard input cannot be written back. Use podsize render.")
    analysis = run.analyse(overrides=overrides)
    # How pods are counted has no bearing on what is written.
    print_findings([f for f in analysis.findings if f.code != Reading.COUNT_ASSUMED.slug])
    if exit_status(analysis.findings):
        print_lines(["No file was changed, because of the errors above."], err=True)
        return 1
    proposal = propose(run.inputs, analysis, run.policy)
    print_findings(proposal.findings)
    if show_diff:
        _print_diffs(proposal.edits)
    done = not (check or show_diff)
    if done:
        replace_files(proposal.edits)
    print_lines(_summary(proposal.edits, done), err=True)
    print_lines(map(printable, proposal.advice), err=True)
    return int(check and bool(proposal.edits))


def _summary(edits: Sequence[FileEdit], done: bool) -> Iterator[str]:
    for edit in edits:
        verb = "create" if edit.creates else "remove" if edit.removes else "change"
        action = f"{verb}d" if done else f"would {verb}"
        yield f"{action} {printable(edit.source.name)}"
    if not edits:
        yield "Nothing to change."
    elif not done:
        yield f"{plural(len(edits), 'file')} would change. Nothing was written."


def _print_diffs(edits: Sequence[FileEdit]) -> None:
    for source, splices, creates, removes in edits:
        name = printable(source.name)
        old_name, new_name = os.devnull if creates else name, os.devnull if removes else name
        lines = unified_diff(old_name, new_name, source.text, splices)
        if sys.stdout.isatty():
            shown = (printable(line.rstrip("\r\n").expandtabs()) for line in lines)
            print_lines(click.style(line, fg=_DIFF_COLOURS.get(line[0])) for line in shown)
        else:
            click.echo("".join(lines).encode(errors="surrogateescape"), nl=False)
