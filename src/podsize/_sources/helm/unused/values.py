"""The sizes and replica counts in a release's values that its chart does not read.

Three tests must agree, the cheapest first: no template names the value's key, the value is nowhere
in the render, and a render with another value gives the same objects. Only the last one runs Helm.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from itertools import filterfalse
from typing import Any

from podsize._engine.changes.layers import CONTAINER_LISTS, Identity, differences
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.objects.edits import Draft
from podsize._model.objects.nested import walk
from podsize._model.values.keys import Path
from podsize._sources.helm.bare import BareRelease
from podsize._sources.helm.probing.probes import RenderedField, disguised, find_values, put
from podsize._sources.helm.probing.sandboxes import Sandbox
from podsize._sources.helm.release import ChartRelease, ReleaseSource
from podsize._sources.helm.unused.mentions import Mentions
from podsize._sources.helm.values.layers import InlineValues, WrittenValues, set_path
from podsize._sources.provenance import FieldRef
from podsize._sources.sizes import COUNT, WrittenSize, may_name_size, size_at, sizes_in

_SWITCHES = "enabled", "enable", "create", "deploy", "install"
_COMMON_WORDS = re.compile(r"resources?|replica(s|count)|\W|_")
_OTHER_NUMBER = 17
_ALIKE = 0.6


class ReleaseSizes:
    def __init__(self, source: ReleaseSource) -> None:
        self._source, self._release = source, source.release.without_policy_layer()
        self._sandbox = Sandbox(source)

    @property
    def values(self) -> dict[Path, tuple[Any, FieldRef]]:
        return self._written.by_path

    @cached_property
    def _written(self) -> WrittenValues:
        """These are the user's values. The chart's values.yaml counts only if it has no other."""
        release = self._release
        is_alone = isinstance(release, BareRelease) and not release.layers
        defaults = release.own_file("values.yaml") if is_alone else ""
        return WrittenValues(release.with_flags_as_layers().layers, release.options, defaults)

    @cached_property
    def sizes(self) -> dict[Path, WrittenSize]:
        named = (each for step, each in self._written.by_last_step.items() if may_name_size(step))
        found = (
            (path, size_at(path, value)) for each in named for path, (value, _) in each.items()
        )
        return {path: size for path, size in found if size and not self._is_secret(path)}

    def _is_secret(self, path: Path) -> bool:
        """Even the keys in a Secret are not to be shown."""
        holder = self.values[path][1]
        secrets = (e for e in self._release.layers if isinstance(e, InlineValues) and e.is_secret)
        return any(
            holder.written().document.file == e.holder.written().document.file for e in secrets
        )

    def doubted(self) -> list[Path]:
        """Return the paths of those that neither the render nor a template's text shows in use."""
        if self.sizes and self._source.documents and not self._source.uncounted:
            with suppress(PodsizeError):
                return self._doubted()
        return []

    def unread(self, doubted: Sequence[Path]) -> list[Path]:
        """Return those for which Helm confirms it. What cannot be probed is not among them."""
        with suppress(PodsizeError):
            return self._unread(list(filter(self._counts, doubted)))
        return []

    def _doubted(self) -> list[Path]:
        if not isinstance(self._release, ChartRelease):
            return []
        unnamed = set(filterfalse(self._mentions.may_read, self.sizes))
        texts = (value for value, _ in self.values.values() if isinstance(value, str))
        if templates := unnamed and [text for text in texts if "{{" in text]:
            unnamed = set(filterfalse(self._mentions.with_templates(templates).may_read, unnamed))
        if not unnamed:
            return []
        shown = {size for data in self._source.declared.values() for size in sizes_in(data)}
        # One amount of a block may well equal another container's.
        blocks = {block_of(path) for path, size in self.sizes.items() if size not in shown}
        doubted = [p for p in self.sizes if block_of(p) in blocks and not self._is_off(p)]
        doubted = [path for path in doubted if path in unnamed]
        # An anchor may stand under any key, and its aliases tell whether it is used.
        spared = {size for path, size in self.sizes.items() if path not in doubted}
        blocks = {block_of(p) for p in doubted if self.sizes[p] not in spared | shown}
        return [path for path in doubted if block_of(path) in blocks]

    def _unread(self, doubted: list[Path]) -> list[Path]:
        if not doubted or self._changes_nothing(doubted):
            return doubted
        blocks = set(map(block_of, doubted))
        apart = ([path for path in doubted if block_of(path) == block] for block in blocks)
        idle = (each for each in apart if each not in ([], doubted) and self._changes_nothing(each))
        return sorted((path for each in idle for path in each), key=doubted.index)

    @cached_property
    def _mentions(self) -> Mentions:
        assert isinstance(self._release, ChartRelease)
        with self._release.chart_files() as files:
            return self._release.options.memory.once(files, lambda: Mentions(files))

    def _is_off(self, path: Path) -> bool:
        return any(self.values.get(each, [None])[0] in (False, "false") for each in _switches(path))

    def _counts(self, path: Path) -> bool:
        """Whether the value outlasts the later layers, and the chart's defaults leave it on."""
        values = self._sandbox.values
        switches = _switches(path)
        switches += map(set_path, self._mentions.conditions.get(str(path[0]), ()))
        is_on = not any(dig(values, each) is False for each in switches)
        return is_on and size_at(path, dig(values, path)) == self.sizes[path]

    def _changes_nothing(self, paths: Sequence[Path]) -> bool:
        draft = Draft({})
        for path in paths:
            put(draft, self._sandbox.values, path, disguised(_OTHER_NUMBER, str(path[-1])))
        before, after = self._sandbox.declared, self._sandbox.render(draft.data, is_probe=True)
        # Checksums and generated passwords differ between any two renders.
        return len(before) == len(after) and not any(
            "annotations" not in edit.path and not _is_random(edit.value)
            for identity in before.keys() & after.keys()
            if identity.key.kind != "Secret"
            for edit in differences(before[identity], after[identity])
        )

    def keys_read(self, unread: Sequence[Path]) -> dict[Path, Path]:
        """Return for each unread block the likeliest key that the chart is seen to read."""
        keys: dict[Path, Path] = {}
        with suppress(PodsizeError):
            for block, path in {block_of(each): each for each in unread}.items():
                key = self._only_neighbour(path, set(map(block_of, unread)))
                if key and not self._changes_nothing([(*key, *path[len(block) :])]):
                    keys[block] = key
            if rest := [path for path in unread if block_of(path) not in keys]:
                keys |= self._traced(rest)
        return keys

    def _only_neighbour(self, path: Path, unread: set[Path]) -> Path | None:
        """Return the one such key in the same mapping, unless another is named more alike."""
        block, field = block_of(path), self.sizes[path].field
        others = {
            block_of(place) if size else place
            for place, value in walk(self._sandbox.values, ())
            if ((size := size_at(place, value)) and (size.field == COUNT) == (field == COUNT))
            or (field != COUNT and not value and str(place[-1]).lower().endswith("resources"))
        } - unread
        beside = [each for each in others if each[:-1] == block[:-1]]
        is_clear = all(_likeness(block, each) <= _ALIKE for each in others.difference(beside))
        return beside[0] if len(beside) == 1 and is_clear else None

    def _traced(self, unread: Sequence[Path]) -> dict[Path, Path]:
        fields = {self.sizes[path].field for path in unread}
        sized = [f for each in self._sandbox.declared.items() for f in _size_fields(*each, fields)]
        routes = find_values(self._sandbox, sized).found
        keys = {}
        for path in unread:
            field, block = self.sizes[path].field, block_of(path)
            alike = {route for each, route in routes.items() if each.path[-len(field) :] == field}
            scores = {block_of(route): _likeness(block, block_of(route)) for route in alike}
            best = [key for key, score in scores.items() if score == max(scores.values())]
            if len(best) == 1 and (len(scores) == 1 or scores[best[0]] > _ALIKE):
                keys[block] = best[0]
        return keys


def block_of(path: Path) -> Path:
    """Return the `resources` that an amount stands in. Any other value is a block by itself."""
    if path[-2:-1] in (("requests",), ("limits",)):
        return path[:-2] or path[:-1]
    return path


def _switches(path: Path) -> list[Path]:
    """Return the values that could switch off a component on the path, such as `web.enabled`."""
    return [(*path[:depth], name) for depth in range(1, len(path)) for name in _SWITCHES]


def _is_random(value: Any) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[\w+/=]{24,}", value))


def _likeness(one: Path, other: Path) -> float:
    """Every key ends in much the same word, so that word is left out."""
    first, second = (_COMMON_WORDS.sub("", path_text(each).lower()) for each in (one, other))
    return SequenceMatcher(None, first, second).ratio()


def _size_fields(identity: Identity, data: Json, fields: set[Path]) -> Iterator[RenderedField]:
    if COUNT in fields and dig(data, ("spec", *COUNT)) is not None:
        yield RenderedField(identity, ("spec", *COUNT))
    for path, value in walk(data, ()):
        if len(path) > 1 and path[-2] in CONTAINER_LISTS and isinstance(value, dict):
            for field in sorted(fields - {COUNT}):
                yield RenderedField(identity, (*path, "resources", *field))
