"""What a check adds to a plan's reports, beside the verdicts that every check gets shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple

from podsize._model.results.fit import C
from podsize._model.values.scenarios import SCENARIOS

SCENARIO_HEADERS = tuple(scenario.upper() for scenario in SCENARIOS)


class CheckView(NamedTuple, Generic[C]):
    lines: Callable[[C, int, bool], Iterable[str]] = lambda *_: ()
    """It is given the terminal's width, and whether to explain."""
    json: Callable[[C, str | None], Mapping[str, object]] = lambda check, _: {
        check.name: check.verdicts
    }
    """It is given the environment's name, and adds keys to `fit`. `FitJson` declares them."""
    markdown: Callable[[C], Sequence[str]] = lambda _: ()
    """It adds a section to the comment."""
    html: str = ""
    """This file in `templates/checks` adds to the page."""
    lead_lines: Callable[[C, int], Iterable[str]] = lambda *_: ()
    """These lines open the terminal's report."""
    lead_markdown: Callable[[C], Sequence[str]] = lambda _: ()
    """These lines follow the comment's title."""
