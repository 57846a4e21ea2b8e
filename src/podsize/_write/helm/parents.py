"""Where a chart renders an Application or a HelmRelease: its values that are passed on.

A template usually passes a block of values on as it is, so the paths that end like the wanted one
are tried first. A path counts once the chart, rendered with it, changes that one value of that one
object and no other.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from typing import Any

from podsize._engine.layers import Identity, differences
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Draft
from podsize._model.values.keys import Key, Path
from podsize._policy.receipts import same_value
from podsize._sources.flux.trees import merged
from podsize._sources.helm.layers import set_path, walk
from podsize._write.helm.layers import list_on, parsed_values
from podsize._write.helm.probing import Sandbox, put
from podsize._write.helm.releases import Values

_MOST_TRIES = 12
_Passed = dict[tuple[Identity, int], Json]
"""The values of each source of each object."""


class Parent:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self._passed = _passed(sandbox.declared)
        self._places = list(walk(sandbox.values, ()))

    def values_for(self, child: Key, wanted: Values, computed: Json) -> Values | None:
        """Those that give `child` the wanted ones. `computed` is all that its own chart sees."""
        own = [values for (identity, _), values in self._passed.items() if _is(identity, child)]
        passed = reduce(merged, own, Json())
        wanted = _with_whole_lists(wanted, passed, computed)
        paths = {route: self._candidates(child.name, route, passed) for route in wanted}
        likeliest = {paths[route][0]: value for route, value in wanted.items() if paths[route]}
        if self._passes_on(likeliest, child, wanted):
            return likeliest
        found: Values = {}
        for route, value in wanted.items():
            works = (p for p in paths[route] if self._passes_on({p: value}, child, {route: value}))
            if (path := next(works, None)) is None:
                return None
            found[path] = value
        return found if self._passes_on(found, child, wanted) else None

    def _candidates(self, name: str, route: Path, passed: Json) -> list[Path]:
        entry, current = self._entry(name), dig(passed, route)
        inside = [(p, value) for p, value in self._places if p[: len(entry)] == entry]
        blocks = {entry: dig(self.sandbox.values, entry)}
        blocks |= {path: value for path, value in inside if isinstance(value, dict)}
        # Its neighbours show where values go, if it has none yet.
        for path, value in self._places if entry else ():
            if isinstance(value, dict) and len(path) == len(entry) + 1 and path[:-2] == entry[:-1]:
                blocks.setdefault((*entry, path[-1]), value)
        scores: dict[Path, tuple[int, ...]] = {}
        for block, value in blocks.items():
            for cut in range(len(route)):
                if cut == 0 or block[-1:] == route[cut - 1 : cut] or block == entry:
                    path, there = (*block, *route[cut:]), dig(passed, route[:cut])
                    alike = len(value.keys() & there.keys()) if isinstance(there, dict) else 0
                    score = _common_end(path, route), cut > 0, alike, -len(path)
                    scores[path] = max(scores.get(path, score), score)
        equal = {p for p, value in inside if _is_same(route, value, current) and value is not None}
        for path in equal:
            scores.setdefault(path, (_common_end(path, route),))

        def rank(path: Path) -> tuple[int, ...]:
            return path in equal and scores[path][0] >= min(3, len(route)), *scores[path]

        usable = (path for path in scores if _can_set(self.sandbox.values, path))
        ranked = sorted(usable, key=rank, reverse=True)
        first = ranked[: _MOST_TRIES // 2]
        rest = sorted(ranked[len(first) :], key=lambda path: path not in equal)
        return list(islice([*first, *rest], _MOST_TRIES))

    def _entry(self, name: str) -> Path:
        """The outermost mapping that is named like the object, or else all the values."""

        def names(path: Path, value: Any) -> str:
            own = dig(value, ("name",), path[-1]) if isinstance(value, dict) else None
            return own if isinstance(own, str) and f"-{own}-" in f"-{name}-" else ""

        found = [(len(own), -len(p), p) for p, value in self._places if (own := names(p, value))]
        return max(found, key=lambda each: each[:2])[2] if found else ()

    def _passes_on(self, values: Values, child: Key, wanted: Values) -> bool:
        draft = Draft({})
        for path, value in values.items():
            put(draft, self.sandbox.values, path, value)
        try:
            after = _passed(self.sandbox.render(draft.data))
        except PodsizeError:
            return False
        changed = [key for key, before in self._passed.items() if after.get(key) != before]
        if len(changed) != 1 or not _is(changed[0][0], child) or len(after) != len(self._passed):
            return False
        expected, actual = Draft(self._passed[changed[0]]), after.get(changed[0])
        for route, value in wanted.items():
            expected.set(route, value)
        paths = (edit.path for edit in differences(expected.data, actual))
        return all(_is_same(p, dig(expected.data, p), dig(actual, p)) for p in paths)


def _with_whole_lists(wanted: Values, passed: Json, computed: Json) -> Values:
    """A list that is only a default of the child's chart has to be passed whole."""
    draft, values = Draft({}), Values()
    for route, value in wanted.items():
        put(draft, computed, route, value)
    for route, value in wanted.items():
        head = list_on(route)
        is_default = head and dig(passed, head) is None
        values |= {head: dig(draft.data, head)} if head and is_default else {route: value}
    return values


def _passed(objects: dict[Identity, Json]) -> _Passed:
    return {
        (identity, index): values
        for identity, data in objects.items()
        for index, values in enumerate(_values_of(data))
    }


def _values_of(data: Json) -> Iterator[Json]:
    if data["kind"] == "HelmRelease":
        yield dig(data, ("spec", "values")) or {}
    elif data["kind"] == "Application":
        for source in dig(data, ("spec", "sources")) or [dig(data, ("spec", "source"))]:
            inline = dig(source, ("helm", "valuesObject")) or dig(source, ("helm", "values"))
            values = parsed_values(inline)
            draft = Draft(values if isinstance(values, dict) else {})
            for each in dig(source, ("helm", "parameters")) or ():
                path = set_path(str(dig(each, ("name",))))
                if path and _can_set(draft.data, path):
                    draft.set(path, dig(each, ("value",)))
            yield draft.data


def _is(identity: Identity, child: Key) -> bool:
    key = identity.key
    is_there = key.namespace in ("", child.namespace) or not child.namespace
    return (key.kind, key.name) == (child.kind, child.name) and is_there


def _is_same(path: Path, first: Any, second: Any) -> bool:
    return same_value(path, first, second) or str(first) == str(second)


def _common_end(first: Path, second: Path) -> int:
    pairs = zip(reversed(first), reversed(second), strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))


def _can_set(values: Any, path: Path) -> bool:
    for step in path:
        is_item = isinstance(values, list) and isinstance(step, int) and step < len(values)
        if not (is_item or (isinstance(step, str) and isinstance(values, dict | None))):
            return False
        values = dig(values, (step,))
    return True
