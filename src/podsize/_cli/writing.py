"""What `write` and `recommend --write` print."""

import os
import sys
from collections.abc import Iterator, Sequence

import click

from podsize._app.commands.writing import FileEdit, Proposal, write
from podsize._app.gaps import require_counted, require_read
from podsize._app.planning import EnvironmentPlan
from podsize._app.run import Run
from podsize._cli.output import print_lines
from podsize._model.wording import counted
from podsize._reports.text import printable
from podsize._reports.unified_diff import unified_diff

_MOST_FILES = 12
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def write_changes(
    run: Run,
    plans: Sequence[EnvironmentPlan],
    *,
    check: bool = False,
    show_diff: bool = False,
    also: Sequence[FileEdit] = (),
) -> int:
    """Return the exit status. `check` and `show_diff` change no file."""
    dry_run = check or show_diff
    proposal = write(plans, run.listener, dry_run=dry_run, also=also, is_whole=run.is_whole)
    if proposal is None:
        print_lines(["No file was changed, because of the errors above."], err=True)
        return 1
    if show_diff:
        _print_diffs(proposal)
    if not proposal.edits:
        require_counted([plan.analysis for plan in plans])
        if check:
            require_read((plan.environment for plan in plans), plans[0].policy)
    print_lines(_summary(proposal.edits, done=not dry_run, is_whole=run.is_whole), err=True)
    print_lines(map(printable, proposal.advice), err=True)
    return int(check and bool(proposal.edits))


def _summary(edits: Sequence[FileEdit], *, done: bool, is_whole: bool) -> Iterator[str]:
    by_action: dict[str, list[str]] = {}
    for edit in edits:
        verb = "create" if edit.creates else "remove" if edit.removes else "change"
        by_action.setdefault(f"{verb}d" if done else f"would {verb}", []).append(edit.source.name)
    most = (
        len(edits) if is_whole or len(edits) <= _MOST_FILES else _MOST_FILES // len(by_action) - 1
    )
    for action, names in by_action.items():
        yield from (f"{action} {printable(name)}" for name in names[:most])
        if rest := names[most:]:
            yield f"{action} {counted(len(rest), 'more file')}" + ". --all lists them." * (not done)
    if not edits:
        yield "Nothing to change."
    elif not done:
        yield f"{counted(len(edits), 'file')} would change. Nothing was written."


def _print_diffs(proposal: Proposal) -> None:
    for source, splices, creates, removes in proposal.edits:
        name = printable(source.name)
        old_name, new_name = os.devnull if creates else name, os.devnull if removes else name
        lines = unified_diff(old_name, new_name, source.text, splices)
        if sys.stdout.isatty():
            shown = (printable(line.rstrip("\r\n").expandtabs()) for line in lines)
            print_lines(click.style(line, fg=_DIFF_COLOURS.get(line[0])) for line in shown)
        else:
            click.echo("".join(lines).encode(errors="surrogateescape"), nl=False)
