"""A survey of nodes for the terminal: the verdict first, then one line for one cause."""

from collections import Counter
from collections.abc import Iterator, Sequence

from podsize._model.results.drains import Disruption, Hindrance, NodeSurvey
from podsize._model.values.amounts import CPU, MEMORY, spoken_amount
from podsize._model.values.keys import Key
from podsize._model.wording import counted, some_of
from podsize._reports.nodes.pools import by_pool, pool_totals
from podsize._reports.phrases import money
from podsize._reports.text import Row, first_that_fits, heading, table, wrapped

_MOST_OBJECTS, _MOST_NAMES, _MOST_REMOVABLE = 2, 3, 12
_MOST_CAUSES = 3
_BUDGET = 38
"""The errors of the plan, which go to standard error, may take the rest of a screen."""
_EVERY = 10**9
_VERBS = {"completes": "complete", "may-stall": "may stall", "stalls": "stall"}


class _Page:
    def __init__(self, width: int, causes: int) -> None:
        """`causes` is how many a section shows. With `_EVERY`, no list is cut."""
        self._width, self._causes = width, causes

    def most(self, count: int) -> int:
        return _EVERY if self._causes == _EVERY else count

    def title(self, text: str) -> Iterator[str]:
        return map(heading, wrapped(text, self._width))

    def details(self, texts: Sequence[str]) -> Iterator[str]:
        most = self._causes
        for text in texts[:most]:
            yield from wrapped(text, self._width, 2, 2)
        if len(texts) > most:
            yield f"  {len(texts) - most:,} more. --all shows them."

    def hindrances(self, places: Sequence[tuple[str, Sequence[Hindrance]]]) -> list[str]:
        """Word each cause once, with the places that it holds up. The commonest comes first."""
        by_key: dict[Key, tuple[str, list[str]]] = {}
        for place, hindrances in places:
            for key, cause in hindrances:
                by_key.setdefault(key, (cause, []))[1].append(place)
        found: dict[str, tuple[list[str], dict[str, None]]] = {}
        for key, (cause, names) in by_key.items():
            keys, every = found.setdefault(cause, ([], {}))
            keys.append(str(key))
            every.update(dict.fromkeys(name for name in names if name and key.kind != "Node"))
        return [
            f"{some_of(keys, most=self.most(_MOST_OBJECTS))}{self._at(list(names))}: {cause}"
            for cause, (keys, names) in sorted(found.items(), key=lambda each: -len(each[1][1]))
        ]

    def _at(self, names: Sequence[str]) -> str:
        return f" ({some_of(names, most=self.most(_MOST_NAMES))})" if names else ""

    def causes(self, answers: Sequence[tuple[str, Disruption]]) -> Iterator[str]:
        certain = [(name, a.hindrances) for name, a in answers if a.outcome != "unknown"]
        doubts: dict[str, list[str]] = {}
        for name, answer in answers:
            for doubt in answer.doubts[:1]:
                doubts.setdefault(doubt, []).append(name)
        unknown = [f"Unknown{self._at([n for n in at if n])}: {why}." for why, at in doubts.items()]
        return self.details([*self.hindrances(certain), *unknown])

    def section(self, title: str, answers: Sequence[tuple[str, Disruption]]) -> Iterator[str]:
        if answers:
            counts = Counter(answer.outcome for _, answer in answers)
            parts = (
                f"{count:,} {_verb(outcome, count)}" for outcome, count in sorted(counts.items())
            )
            yield from self.title(f"{title}: {', '.join(parts)}")
            yield from self.causes(answers)


def _verb(outcome: str, count: int) -> str:
    return outcome.replace("-", " ") if count == 1 else _VERBS.get(outcome, outcome)


def nodes_lines(survey: NodeSurvey, width: int, *, is_whole: bool) -> list[str]:
    """Return the fullest report that fits a screen."""
    counts = [_EVERY] if is_whole else [_EVERY, *range(_MOST_CAUSES, 0, -1)]
    return first_that_fits((_report(survey, width, count) for count in counts), width, _BUDGET)


def _report(survey: NodeSurvey, width: int, causes: int) -> Iterator[str]:
    page, nodes = _Page(width, causes), survey.nodes
    if survey.without:
        names, drain = survey.without
        yield from page.title(f"Draining {some_of(names)}: {_verb(drain.outcome, 1)}")
        yield from page.causes([("", drain)])
    else:
        yield from _removable(survey, page)
        yield ""
        yield from page.section("Drain of a node", [(node.name, node.drain) for node in nodes])
        yield from page.section("Loss of a node", [(node.name, node.loss) for node in nodes])
        yield from page.section("Loss of a zone", survey.zones)
        yield ""
        yield from _pools(survey, width, 2 * causes)
    for note in survey.notes[: causes + 1]:
        yield from wrapped(f"{note[0].upper()}{note[1:]}.", width)
    if (rest := len(survey.notes) - causes - 1) > 0:
        yield f"{counted(rest, 'more note')}. --all shows them."
    if step := not survey.without and _next_step(survey, page):
        yield from ("", *wrapped(f"Next: {step}.", width, 0, 2))


def _next_step(survey: NodeSurvey, page: _Page) -> str:
    if names := survey.removable:
        order = some_of(names, most=page.most(_MOST_REMOVABLE))
        has_data = not {node.name for node in survey.nodes if node.deletes_data}.isdisjoint(names)
        flags = "--ignore-daemonsets" + " --delete-emptydir-data" * has_data
        return f"run kubectl drain {flags} in this order: {order}"
    stuck = (node.name for node in survey.nodes if node.drain.outcome in ("stalls", "may-stall"))
    name = next(stuck, None)
    return f"remove the causes above, and add --without {name} to check its drain" if name else ""


def _removable(survey: NodeSurvey, page: _Page) -> Iterator[str]:
    names, every = survey.removable, counted(len(survey.nodes), "node")
    if not names:
        is_known = any(node.drain.outcome != "unknown" for node in survey.nodes)
        yield from page.title(f"Of {every}, none {'can' if is_known else 'is known to'} go")
    else:
        saving = survey.monthly_saving
        worth = "" if saving is None else f", which saves {money(saving, survey.currency)} a month"
        yield from page.title(f"{len(names):,} of {every} can go{worth}")
    kept = page.hindrances([(node.name, node.kept_by) for node in survey.nodes])
    yield from page.details([f"Kept by {text}" for text in kept])


def _pools(survey: NodeSurvey, width: int, most: int) -> Iterator[str]:
    rows, removable = [], set(survey.removable)
    pools = list(by_pool(survey).items())
    if len(pools) > most:
        pools.sort(key=lambda pool: -len(pool[1]))
    for name, nodes in pools[:most]:
        offered, requested = pool_totals(nodes)
        shares = [
            f"{requested.get(r, 0) / offered[r]:.0%} of {spoken_amount(r, offered[r])}"
            if offered.get(r)
            else "-"
            for r in (CPU, MEMORY)
        ]
        going = sum(node.name in removable for node in nodes)
        rows.append(Row([name or "-", f"{len(nodes):,}", *shares, f"{going:,}"]))
    if len(pools) > most:
        rows.append(Row([f"{counted(len(pools) - most, 'more pool')}. --all shows them."]))
    header = "POOL", "NODES", "CPU REQUESTED", "MEMORY REQUESTED", "CAN GO"
    if [name or "" for name, _ in pools] == [""]:  # With no pool, its column would be a dash.
        return table(header[1:], [Row(rows[0].cells[1:])], width, right=range(4))
    return table(header, rows, width, right=range(1, 5))
