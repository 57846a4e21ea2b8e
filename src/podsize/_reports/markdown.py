"""Markdown in which the user's text stays text, and that fits in a pull-request comment."""

import re
from collections.abc import Iterable, Iterator, Sequence

from podsize._model.errors import located
from podsize._model.findings.finding import Finding
from podsize._model.wording import counted
from podsize._reports.text import printable

MAX_BYTES = 65_000
"""GitHub refuses a comment of more than 65,536 characters."""

_MAX_TEXT = 1000
_MARKUP = r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
# A zero-width space stops mentions, issue references and automatic links.
_LINKING = r"@|#(?=\d)|:(?=//)|(?<=www)\."


def escape(text: str) -> str:
    """Escape text for use inside a line or a table cell. It must not start the line."""
    text = printable(text if len(text) <= _MAX_TEXT else text[:_MAX_TEXT] + "…")
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(_LINKING, r"\g<0>&#8203;", re.sub(_MARKUP, r"\\\g<0>", text))


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()
) -> list[str]:
    """Escape every cell. With no rows there is no table."""
    right = set(right)
    body = [f"| {' | '.join(map(escape, row))} |" for row in rows]
    rule = "|".join("--:" if index in right else "---" for index in range(len(header)))
    return (
        [f"| {' | '.join(map(escape, header))} |\n|{rule}|\n{body[0]}", *body[1:]] if body else []
    )


def finding_items(findings: Iterable[Finding]) -> Iterator[str]:
    for finding in findings:
        place = located(finding.file, finding.line, "").rstrip(": ")
        where = f" ({escape(place)})" if place else ""
        label = f"**{finding.severity}** `{finding.code}`"
        label += f" in {escape(finding.environment)}" if finding.environment else ""
        yield f"- {label}: {escape(finding.message)}{where}"


def titled(title: str, lines: Iterable[str]) -> list[str]:
    """Put lines under a title, which is not escaped. With no lines there is no section."""
    body = list(lines)
    return [f"**{title}**\n\n{body[0]}", *body[1:]] if body else []


def under(heading: str, sections: Iterable[Sequence[str]]) -> list[str]:
    """Join sections into one, below a heading that may be the user's text."""
    lines = (line for section in sections if section for line in ("", *section))
    return [f"#### {escape(heading)}", *lines]


def document(*sections: Sequence[str]) -> str:
    """Join sections of lines. Over the size limit, the longest lose lines from their ends."""
    present = [section for section in sections if section]
    sizes = [sum(len(line.encode()) + 1 for line in section) for section in present]
    room, kept = MAX_BYTES - 100 * len(present), {}
    for done, index in enumerate(sorted(range(len(present)), key=sizes.__getitem__)):
        share = room // (len(present) - done)
        kept[index] = _shortened(present[index], share)
        room -= min(sizes[index], share)
    return "\n\n".join(kept[index] for index in range(len(present))) + "\n"


def _shortened(lines: Sequence[str], room: int) -> str:
    for count, line in enumerate(lines):
        room -= len(line.encode()) + 1
        if room < 0:
            rest = f"_{counted(len(lines) - count, 'more line')} left out. `-o json` has them all._"
            return "\n".join([*lines[:count], "", rest])
    return "\n".join(lines)
