"""What changed in things that were not counted, such as a release whose chart is remote.

Their pods are not known, so the sizes that they are given are compared as they are written: in the
object, in the ConfigMaps that it takes values from, and in the files that it would be built from.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from podsize._engine.comparing.fields import changed_values, leaves
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import UncountedChange, Unrendered, UnusedValues, ValueChange
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key, Path
from podsize._yaml.source import TextFile, parse

UnrenderedByName = Mapping[Key | str | None, Unrendered]
"""The key is an entry's object, or its file if it has no object."""

_SIZE = re.compile(
    r"(?i:resources)[./](?![./\d])|resourcesPreset$|(requests?|limits?)[./](cpu|memory)\b"
    r"|(?i:replicas|replicaCount)(\.value)?$"
)
_MOST_NESTED_TEXTS = 4


class _ComparedPlan:
    def __init__(self, analysis: Analysis, unrendered: UnrenderedByName) -> None:
        self._objects = {manifest.key: manifest.data for manifest in analysis.manifests}
        self.entries: dict[Key | str | None, Uncounted] = {}
        self._files: dict[Key | str | None, Mapping[str | None, object]] = {}
        for entry in analysis.uncounted:
            known = unrendered.get(entry.key or entry.file)
            name = known.name if known else entry.key or entry.file
            self.entries.setdefault(name, entry)
            self._files[name] = known.inputs if known else {}

    def inputs(self, name: Key | str | None, *, with_files: bool) -> dict[str | None, object]:
        """Return an entry's inputs by their place. The key None holds the object itself."""
        inputs: dict[str | None, object] = {}
        if isinstance(name, Key) and (data := self._objects.get(name)):
            inputs = {None: data, **dict(self._values_from(data, name.namespace))}
        return {**inputs, **self._files.get(name, {})} if with_files else inputs

    def has(self, name: Key | str | None) -> bool:
        return name in self.entries or name in self._objects

    def _values_from(self, data: Json, namespace: str) -> Iterator[tuple[str, object]]:
        """Name each source of values by position: a generated ConfigMap's name keeps changing."""
        references = dig(data, ("spec", "valuesFrom"))
        for index, each in enumerate(references if isinstance(references, list) else ()):
            key = Key("", str(dig(each, ("kind",))), namespace, str(dig(each, ("name",))))
            if key.kind == "ConfigMap":
                field = str(dig(each, ("valuesKey",)) or "values.yaml")
                value, target = dig(self._objects.get(key), ("data", field)), each.get("targetPath")
                yield f"valuesFrom[{index}]", {str(target): value} if target else value


def uncounted_changes(
    old: Analysis, new: Analysis, unrendered: tuple[UnrenderedByName, UnrenderedByName]
) -> tuple[tuple[Uncounted, ...], tuple[UncountedChange, ...]]:
    """Return the entries of both sides, and the changes: entries that came, went or were edited."""
    if not (old.uncounted or new.uncounted):
        return (), ()
    before, after = _ComparedPlan(old, unrendered[0]), _ComparedPlan(new, unrendered[1])
    gone = {name: entry for name, entry in before.entries.items() if name not in after.entries}
    changes = []
    for name, entry in (after.entries | gone).items():
        is_in_both = name in before.entries and name in after.entries
        # The files of what was rendered are not kept, so they would all look new.
        with_files = is_in_both or not (before.has(name) and after.has(name))
        then, now = (side.inputs(name, with_files=with_files) for side in (before, after))
        if then != now or not is_in_both:
            changes.append(UncountedChange(entry, tuple(_changed_sizes(then, now))))
    return (*new.uncounted, *gone.values()), tuple(changes)


def unused_changes(
    old: Iterable[UnusedValues], new: Iterable[UnusedValues], environment: str | None
) -> Iterator[UncountedChange]:
    """Yield the unused values files whose sizes changed. Other changes may never be deployed."""
    before, after = ({each.name: each for each in side} for side in (old, new))
    for name, values in (before | after).items():
        was, now = (side[name].content if name in side else None for side in (before, after))
        if changes := tuple(_changed_sizes({None: was}, {None: now})):
            cause = "the chart was rendered without this values file"
            way_out = "Add it with --values, or name the environments in the policy."
            entry = Uncounted(
                file=values.file,
                cause=cause,
                way_out=way_out,
                is_deployed=False,
                environment=environment,
            )
            yield UncountedChange(entry, changes)


def _changed_sizes(
    old: Mapping[str | None, object], new: Mapping[str | None, object]
) -> Iterator[ValueChange]:
    for source in {**new, **old}:
        was, now = old.get(source), new.get(source)
        if was != now:
            yield from changed_values(dict(_sizes(was)), dict(_sizes(now)), source)


def _sizes(value: object, start: Path = (), depth: int = 0) -> Iterator[tuple[Path, object]]:
    """Values and patches are often YAML inside a text."""
    if dig(value, ("sops",)) or dig(value, ("kind",)) == "Secret":
        return
    for path, leaf in leaves(value, start):
        if _SIZE.search(".".join(map(str, path))):
            yield path, leaf
        elif isinstance(leaf, str) and ":" in leaf and depth < _MOST_NESTED_TEXTS:
            for inner in _embedded(leaf):
                yield from _sizes(inner, path, depth + 1)


def _embedded(text: str) -> list[object]:
    with suppress(PodsizeError):
        values = (excerpt.value for excerpt in parse(TextFile("", text)))
        return [value for value in values if isinstance(value, dict | list)]
    return []
