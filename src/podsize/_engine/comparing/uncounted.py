"""What changed in things that were not counted, such as a release whose chart is remote.

Their pods are not known, so the sizes that they are given are compared as they are written: in the
object, in the ConfigMaps that it takes values from, and in the files that it would be built from.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from podsize._engine.comparing.fields import changed_values, named_leaves
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import UncountedChange, UnreadFile, Unrendered, ValueChange
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key, Path
from podsize._yaml.source import TextFile, parse

UnrenderedByName = Mapping[Key | str | None, Unrendered]
"""The key is an entry's object, or its file if it has no object."""

_SIZE = re.compile(
    r"(?i:resources)[./](?![./\d])|resourcesPreset$|(requests?|limits?)[./](cpu|memory)\b"
    r"|(?i:replicas|replicaCount)(\.value)?$"
    r"|(?i:(^|[._])((requests?|limits?)_?)?(cpu|memory)(_?(requests?|limits?))?)$"
)
_SETTING = re.compile(
    r"""(?<![\w.])([A-Za-z_][\w.]*)["']?[ \t]*(?::{1,3}|=)[ \t]*["']?(\d[\w.]*)"""
)
_AMOUNT = re.compile(r"[\d.]+([munkKMGT]i?)?")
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
            sizes = tuple(_changed_sizes(then, now))
            # A file that nothing deploys moves no pod, so only its sizes are worth a look.
            if sizes or entry.is_deployed or not is_in_both:
                changes.append(UncountedChange(entry, sizes))
    return (*new.uncounted, *gone.values()), tuple(changes)


def unread_changes(files: Iterable[UnreadFile]) -> Iterator[UncountedChange]:
    """Yield the files whose sizes or counts changed. Other changes may never be deployed."""
    cause = "nothing that podsize found reads this file"
    way_out = "Name what deploys it as an environment in the policy, or skip it with --exclude."
    for file, old, new in files:
        if changes := tuple(filter(_is_amount, _changed_sizes({None: old}, {None: new}))):
            entry = Uncounted(file=file, cause=cause, way_out=way_out, is_deployed=False)
            yield UncountedChange(entry, changes)


def _is_amount(change: ValueChange) -> bool:
    """Any file may have a key `resources`, so its values must look like sizes too."""
    texts = (text for text in (change.old, change.new) if text)
    return change.field.endswith("Preset") or any(map(_AMOUNT.fullmatch, texts))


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
    if isinstance(value, str):
        yield from _settings(value)
        return
    for path, leaf in named_leaves(value, start):
        if "properties" in path or "openAPIV3Schema" in path:
            continue  # A schema names the fields of sizes, and sets none.
        if _SIZE.search(".".join(map(str, path))):
            yield path, leaf
        elif isinstance(leaf, str) and ":" in leaf and depth < _MOST_NESTED_TEXTS:
            for inner in _embedded(leaf):
                yield from _sizes(inner, path, depth + 1)


def _settings(text: str) -> Iterator[tuple[Path, object]]:
    """A template or a program has no paths, so values go by their name and order."""
    values: dict[str, list[str]] = {}
    for name, value in _SETTING.findall(text):
        if _SIZE.search(name) and _AMOUNT.fullmatch(value):
            values.setdefault(name, []).append(value)
    for name, own in values.items():
        paths = [(name, index) for index in range(len(own))] if own[1:] else [(name,)]
        yield from zip(paths, own, strict=True)


def _embedded(text: str) -> list[object]:
    with suppress(PodsizeError):
        values = (excerpt.value for excerpt in parse(TextFile("", text)))
        return [value for value in values if isinstance(value, dict | list)]
    return []
