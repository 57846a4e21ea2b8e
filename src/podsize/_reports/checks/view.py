"""What a check adds to a plan's reports, beside the verdicts that every check gets shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple

from podsize._model.results.fit import C
from podsize._model.values.scenarios import SCENARIOS

SCENARIO_HEADERS = tuple(scenario.upper() for scenario in SCENARIOS)


class CheckView(NamedTuple, Generic[C]):
    lines: Callable[[C, int, bool], Iterable[str]]
    """For the terminal, given its width and whether to explain."""
    json: Callable[[C], Mapping[str, object]]
    """Keys for `fit`, which `FitJson` declares."""
    markdown: Callable[[C], Sequence[str]] = lambda _: ()
    """A section of the comment."""
    lead_lines: Callable[[C, int], Iterable[str]] = lambda *_: ()
    """What opens the terminal's report, given its width."""
    lead_markdown: Callable[[C], Sequence[str]] = lambda _: ()
    """What follows the comment's title."""
