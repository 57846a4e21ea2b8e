"""The patterns that `init` tries in the place of a list of environments."""

import operator
import os
import re
from collections.abc import Callable, Hashable, Iterator, Sequence

from msgspec.structs import replace

from podsize._environments.finding.patterns import PatternMatch, gathered, matched
from podsize._model.errors import PodsizeError
from podsize._model.policy.environments import NamedEnvironment
from podsize._system.checkout import Checkout


def drafts(
    found: Sequence[PatternMatch], checkout: Checkout, exclude: Sequence[str]
) -> list[tuple[NamedEnvironment, ...]]:
    """List ways to write the environments down, the shortest first."""

    def stands_for(entry: NamedEnvironment) -> list[PatternMatch]:
        try:
            return matched([entry], checkout, exclude)
        except PodsizeError:
            return []

    alike: dict[Hashable, list[PatternMatch]] = {}
    for each in found:
        general = _general(each.named)
        key = general.name, general.name in general.paths, bool(general.values), tuple(general.set)
        alike.setdefault(key, []).append(each)
    # A further match does no harm if another path deploys it anyway.
    short = (
        tuple(e for members in alike.values() for e in _entries(members, stands_for, is_enough))
        for is_enough in (operator.ge, operator.eq)
    )
    ways = [*short, tuple(each.named for each in found)]
    return [way for index, way in enumerate(ways) if way not in ways[:index]]


def _entries(
    members: Sequence[PatternMatch],
    stands_for: Callable[[NamedEnvironment], list[PatternMatch]],
    is_enough: Callable[[set[str], set[str]], bool],
) -> Iterator[NamedEnvironment]:
    """Yield the pattern that suits the most members, and an entry for each of the others."""
    wanted = {each.named.name: _files(each) for each in members}
    best, covered = None, set[str]()
    for pattern in _spellings([_general(each.named) for each in members]) if members[1:] else ():
        made = {each.named.name: _files(each) for each in stands_for(pattern)}
        if made.keys() <= wanted.keys():
            close = (name for name in made if len(made[name]) <= len(wanted[name]) * 1.25)
            suited = {name for name in close if is_enough(made[name], wanted[name])}
            if len(suited) > max(1, len(covered)):
                best, covered = pattern, suited
    yield from filter(None, [best])
    for each in (each for each in members if each.named.name not in covered):
        own = [wanted[each.named.name]]
        exact = (e for e in _spellings([each.named]) if list(map(_files, stands_for(e))) == own)
        yield next(exact, each.named)


def _spellings(entries: Sequence[NamedEnvironment]) -> Iterator[NamedEnvironment]:
    """Yield single entries that stand for them all, first with stars and then without."""
    paths = tuple(dict.fromkeys(path for each in entries for path in each.paths))
    values = tuple(dict.fromkeys(file for each in entries for file in each.values))
    for own in dict.fromkeys((tuple(gathered(paths)), paths)):
        # A star in a chart's own folder would only hide which file lies over which.
        is_one_chart = len(set(map(os.path.dirname, values))) < 2
        for files in dict.fromkeys((values if is_one_chart else tuple(gathered(values)), values)):
            yield replace(entries[0], paths=own, values=files)


def _general(entry: NamedEnvironment) -> NamedEnvironment:
    """Return the entry with `{name}` for the last step of its name."""
    word = re.escape(os.path.basename(entry.name))
    shape = re.compile(rf"(.*)(?<![^-._/]){word}(?![^-._/])")

    def general(text: str) -> str:
        return shape.sub(r"\1{name}", text, count=1)

    paths, values = (tuple(map(general, each)) for each in (entry.paths, entry.values))
    return replace(entry, name=general(entry.name), paths=paths, values=values)


def _files(match: PatternMatch) -> set[str]:
    named, own = match.named, (file for _, file in match.chart_values)
    return set(map(os.path.normpath, (*named.paths, *named.values, *own)))
