"""Fitting the problems that stop a command into the rows that a screen has for them."""

from collections.abc import Sequence

from podsize._cli.output import output_width
from podsize._model.wording import counted
from podsize._reports.text import height, largest_fitting, printable


def as_printed(problems: Sequence[str]) -> list[str]:
    return [f"error: {printable(line)}" for each in problems for line in each.split("\n")]


def within(problems: Sequence[str], room: int) -> Sequence[str]:
    """Keep the first lines and the last, which tells the way out, and count the others."""
    width = output_width()
    if height(as_printed(problems), width) <= room:
        return problems
    *lines, last = (line for each in problems for line in each.split("\n"))

    def first(count: int) -> list[str]:
        more = len(lines) - count
        rest = [f"And {counted(more, 'more line')} of errors. --all shows them."] * (more > 0)
        return as_printed([*lines[:count], *rest, last])

    if fitting := largest_fitting(first, room, width, room):
        return [line.removeprefix("error: ") for line in fitting]
    start = printable([*lines, last][0])[: width * (room - 2)]
    return [f"{start}...", "--all shows every error in full."]
