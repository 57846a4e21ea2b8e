"""What a check adds to a plan's reports, beside the verdicts that every check gets shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple

from podsize._model.findings.finding import Finding
from podsize._model.results.fit import C
from podsize._model.values.scenarios import Counts


class Gauge(NamedTuple):
    """How full one resource of a quota, the nodes or a pool is."""

    title: str
    what: str
    of: str
    """`whole` in words."""
    whole: int
    others: int
    needed: Counts
    environment: str | None = None

    @property
    def grows(self) -> bool:
        return self.needed.max > self.needed.declared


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
    """This file in `html/templates/checks` adds to the page."""
    gauges: Callable[[C], Iterable[Sequence[Gauge]]] = lambda _: ()
    """It yields the gauges of each thing that fills up. The page's picture shows the fullest."""
    lead_lines: Callable[[C, Sequence[Finding], int], Iterable[str]] = lambda *_: ()
    """These lines open the terminal's report. They leave out what the findings say."""
    lead_markdown: Callable[[C, Sequence[Finding]], Sequence[str]] = lambda *_: ()
    """These lines follow the comment's title."""
