"""From a field of a built object back to the manifest, patch or generator file that sets it.

Kustomize says which file an object came from, but not which patch touched it. So a field is put
down to the last patch for that object that holds the same value there, and else to the manifest.
Files are read only when a position is asked for.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import (
    Document,
    Json,
    dig,
    item_name,
    named_path,
    pointer_step,
    position_of,
)
from podsize._model.values.keys import Path
from podsize._sources.helm.release import RenderedFrom
from podsize._sources.kustomize.building.charts import RenderedChart
from podsize._sources.kustomize.building.mirror import Mirror
from podsize._sources.kustomize.kustomization import PATCH_LISTS, entries_in, field_in, is_inline
from podsize._sources.kustomize.transformers import DERIVED
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance, documents_of
from podsize._yaml.documents import documents_in
from podsize._yaml.source import Place, TextFile

_ORIGIN = "config.kubernetes.io/origin"
_ORIGIN_FILE = re.compile(r"^(path|configuredIn): (['\"]?)(.*)\2$", re.MULTILINE)
_EQUALITY = re.compile(r"\s*([\w./-]+)\s*==?\s*([\w.-]+)\s*")
_NAME, _NAMESPACE = ("metadata", "name"), ("metadata", "namespace")
_NAMESPACE_NAME = re.compile(r"[a-z0-9-]+")
_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}


def without_origin(data: Json) -> str:
    """Take Kustomize's note out of an object, and return it."""
    annotations = dig(data, ("metadata", "annotations"))
    if not isinstance(annotations, dict):
        return ""
    origin = annotations.pop(_ORIGIN, "")
    if not annotations:
        del data["metadata"]["annotations"]
    return str(origin)


class KustomizePatch(NamedTuple):
    document: Document
    """This is a strategic merge patch, or a list of JSON operations."""
    target: Any


class Origins:
    """It holds all that one build was made from."""

    def __init__(
        self,
        mirror: Mirror,
        sources: Mapping[str, TextFile],
        charts: Mapping[str, RenderedChart],
    ) -> None:
        self.mirror, self._folder, self._charts = mirror, mirror.top, charts
        self._sources = {p: each for p, each in sources.items() if p != f"{mirror.top}/{DERIVED}"}
        self._kustomizations = mirror.kustomizations
        self.declared_by = FieldRef(mirror.declared_by.document)
        self._files: dict[str, list[Document]] = {}
        self._manifests: dict[str, list[Document]] = {}

    def trace(self, data: Json, origin: str) -> Document:
        """Give an object its position. `origin` is the note that Kustomize put on it."""
        found = _ORIGIN_FILE.search(origin)
        if found is None or "://" in origin or "\nrepo: " in origin:
            return Document(data, self.declared_by.document.file, BuiltFrom(self, data, None))
        path = os.path.normpath(os.path.join(self._folder, found[3]))
        if chart := self._charts.get(path):
            position = RenderedFrom(data, chart.release, chart.values, chart.entry)
            rendered = Document(data, None, position)
            return Document(data, chart.entry.file, _BuiltFromChart(self, rendered))
        if source := self._sources.get(path):
            return Document(data, source.name, BuiltFrom(self, data, path))
        own = self._kustomizations.get(os.path.dirname(path), self.declared_by.document)
        self._files[path] = [own]
        return Document(data, own.file, BuiltFrom(self, data, path))

    def read(self, path: str) -> list[Document]:
        """Return the documents in one of the mirror's files."""
        if (path := os.path.normpath(path)) not in self._files:
            found: list[Document] = []
            with suppress(PodsizeError):
                found = documents_of(self._sources[path]) if path in self._sources else []
            self._files[path] = found
        return self._files[path]

    def manifests(self, file: str) -> list[Document]:
        """Return the objects of a file, with the items of each List in its place."""
        if file not in self._manifests:
            self._manifests[file] = [item for each in self.read(file) for item in _opened(each)]
        return self._manifests[file]

    @cached_property
    def namespaces(self) -> list[object]:
        """The kustomizations move objects to these namespaces."""
        return [each.get("namespace") for each in self.mirror.settings.values()]

    @cached_property
    def patches(self) -> list[KustomizePatch]:
        found: list[KustomizePatch] = []
        for folder, document in self._kustomizations.items():
            whole = FieldRef(document)
            for entry in (each for field in PATCH_LISTS for each in entries_in(whole, field)):
                found += self._patches_at(folder, entry)
            for entry in entries_in(whole, "transformers"):
                found += self._transformed_by(folder, entry)
        if last := self.mirror.patch_list:
            for index in range(len(last.value or ())):
                found += patches_in(last.at(index))
        return found

    def _transformed_by(self, folder: str, entry: FieldRef) -> Iterator[KustomizePatch]:
        name = str(entry.value)
        for plugin in (
            entry.embedded() if is_inline(name) else self.read(os.path.join(folder, name))
        ):
            kind, whole = dig(plugin.data, ("kind",)), FieldRef(plugin)
            if kind in ("PatchTransformer", "PatchJson6902Transformer"):
                yield from self._patches_at(folder, whole)
            elif kind == "PatchStrategicMergeTransformer":
                for each in entries_in(whole, "paths"):
                    yield from self._patches_at(folder, each)
                yield from patches_in(field_in(whole, "patches"))

    def _patches_at(self, folder: str, entry: FieldRef) -> list[KustomizePatch]:
        name = entry.value if isinstance(entry.value, str) else field_in(entry, "path").value
        if not isinstance(name, str) or is_inline(name):
            return patches_in(entry)
        target = field_in(entry, "target").value
        return [
            KustomizePatch(document, target) for document in self.read(os.path.join(folder, name))
        ]


def _opened(document: Document) -> list[Document]:
    place = position_of(document)
    if isinstance(place, Place) and isinstance(dig(document.data, ("items",)), list):
        with suppress(PodsizeError):
            return documents_in([place.excerpt])
    return [document]


def patches_in(entry: FieldRef) -> list[KustomizePatch]:
    """Return the patches that are written out in one entry of a list of patches."""
    text = entry if isinstance(entry.value, str) else field_in(entry, "patch")
    try:
        return [
            KustomizePatch(document, field_in(entry, "target").value)
            for document in text.embedded()
        ]
    except PodsizeError:
        return []


class BuiltFrom(Provenance):
    def __init__(self, origins: Origins, data: Json, file: str | None) -> None:
        self._origins, self.data, self.file = origins, data, file
        self.mirror = origins.mirror

    def source(self, path: Path) -> tuple[Document, Path]:
        manifest = self.manifest
        if manifest is None:
            holder = self._generator(path) or self._origins.declared_by
            return holder.document, holder.path
        if path and (found := _setting(self._patches, self.data, path)):
            return found
        return manifest, indexed(manifest.data, named_path(self.data, path))

    def feeds(self, path: Path) -> list[FieldLayer]:
        manifest, data = self.manifest, self.data
        if manifest is None:
            feeds = list(self._generated_from(path))
        else:
            feeds = list(_feed_in(manifest, data, path))
        names = {str(dig(each, _NAME)) for each in (data, manifest.data if manifest else data)}
        patches = [each for each in self._origins.patches if self._may_select(each)]
        return with_patches(feeds, patches, data, names, path)

    def _may_select(self, patch: KustomizePatch) -> bool:
        """The build may have moved the object, from or through other namespaces."""
        own = [dig(each, _NAMESPACE) for each in (self.data, self.manifest and self.manifest.data)]
        target, data = patch.target, patch.document.data
        named = dig(target, ("namespace",)) if target else dig(data, _NAMESPACE)
        is_known = named and all(own) and _NAMESPACE_NAME.fullmatch(str(named))
        is_elsewhere = is_known and named not in (*own, *self._origins.namespaces)
        return not is_elsewhere and _is_selected(target, self.data)

    def _generated_from(self, path: Path) -> Iterator[FieldLayer]:
        generator = self._generator(path)
        if generator and not generator.path:
            yield FieldLayer(generator)
        elif generator and len(path) == 2 and path[0] == "data":
            for index, literal in enumerate(generator.at("literals").value or ()):
                if str(literal).startswith(prefix := f"{path[1]}="):
                    yield FieldLayer(generator.at("literals", index), prefix=prefix)

    @cached_property
    def _patches(self) -> list[KustomizePatch]:
        name = str(dig(self.data, _NAME))
        first = str(dig(self.manifest.data, _NAME)) if self.manifest else name
        kind, names = self.data["kind"], {name, first}
        named = (patch for patch in self._origins.patches if is_for(patch, kind, names))
        return list(filter(self._may_select, named))

    @cached_property
    def manifest(self) -> Document | None:
        """This is the object before any patch. The build may have added to its name."""
        name, kind = str(dig(self.data, _NAME)), self.data["kind"]
        documents = self._origins.manifests(self.file) if self.file else []
        alike = [each for each in documents if dig(each.data, ("kind",)) == kind]

        def likeness(document: Document) -> tuple[int, bool]:
            own, where = str(dig(document.data, _NAME)), _NAMESPACE
            return len(own) * (own in name), dig(document.data, where) == dig(self.data, where)

        return max(alike, key=likeness, default=None)

    def _generator(self, path: Path) -> FieldRef | None:
        """Return the file behind a key of a generated ConfigMap or Secret, or its generator."""
        field, name = _GENERATORS.get(self.data["kind"], ""), str(dig(self.data, _NAME))
        generators = [
            entry
            for document in (self._origins.read(self.file) if self.file else [])
            for entry in entries_in(FieldRef(document), field)
            if item_name(entry.value) in name
        ]
        generator = max(generators, key=lambda each: len(item_name(each.value)), default=None)
        for entry in (generator and generator.at("files").value) or ():
            key, _, file = str(entry).rpartition("=")
            if path[:2] == ("data", key or os.path.basename(file)):
                file = os.path.join(os.path.dirname(self.file or ""), file)
                return next(map(FieldRef, self._origins.read(file)), generator)
        return generator


class _BuiltFromChart(BuiltFrom):
    def __init__(self, origins: Origins, rendered: Document) -> None:
        super().__init__(origins, rendered.data, None)
        self._rendered = rendered

    def source(self, path: Path) -> tuple[Document, Path]:
        return _setting(self._patches, self.data, path) or (self._rendered, path)


def patched_at(
    patches: Sequence[KustomizePatch], data: Json, names: set[str], path: Path
) -> tuple[Document, Path] | None:
    """Return the last patch that gives the object its value at `path`. It has one of `names`."""
    return _setting([patch for patch in patches if is_for(patch, data["kind"], names)], data, path)


def _setting(
    patches: Sequence[KustomizePatch], data: Json, path: Path
) -> tuple[Document, Path] | None:
    value = dig(data, path)
    if value is None or not path or path[:2] in (_NAME, ("kind",), ("apiVersion",)):
        return None
    for patch in reversed(patches):
        for place in _places(patch.document.data, data, path):
            if _agrees(dig(patch.document.data, place), value):
                return patch.document, place
    return None


def with_patches(
    feeds: list[FieldLayer],
    patches: Sequence[KustomizePatch],
    data: Json,
    names: set[str],
    path: Path,
) -> list[FieldLayer]:
    """Return `feeds` with the layers that the object's patches add. It has one of `names`."""
    for patch in (each for each in patches if is_for(each, data["kind"], names)):
        document, target = patch
        if isinstance(document.data, dict) or not path:
            own = {str(dig(target, ("name",))), str(dig(document.data, _NAME))}
            selects = dig(target, ("labelSelector",)) or dig(target, ("annotationSelector",))
            is_its_own = bool(own & names) and not selects
            found = _feed_in(document, data, path)
            feeds = [*feeds, *(FieldLayer(each.holder, True, is_its_own) for each in found)]
        elif place := next(_places(document.data, data, path), None):
            # The operation replaces all that lies below its path.
            has_value = dig(document.data, (place[0], "op")) in ("add", "replace")
            feeds = [FieldLayer(FieldRef(document, place))] * has_value
    return feeds


def _feed_in(document: Document, data: Json, path: Path) -> Iterator[FieldLayer]:
    """Yield the field in this document, unless the document lacks a list item on the way."""
    own = indexed(document.data, named_path(data, path))
    items = (own[:depth] for depth, step in enumerate(path, 1) if isinstance(step, int))
    if all(isinstance(item[-1], int) and dig(document.data, item) is not None for item in items):
        yield FieldLayer(FieldRef(document, own))


def _agrees(written: Any, built: Any) -> bool:
    if isinstance(written, str) and "${" in written:  # A variable, which is substituted later.
        return True
    return bool(written == built)


def is_for(patch: KustomizePatch, kind: str, names: set[str]) -> bool:
    own = patch.document.data
    target = patch.target or {"kind": dig(own, ("kind",)), "name": dig(own, _NAME)}
    kinds, name = (str(dig(target, (field,)) or ".*") for field in ("kind", "name"))
    try:
        # Between the manifest and the build, the object may have had some of its prefixes.
        is_named = any(each in name for each in names) and any(name in each for each in names)
        if not is_named and not (patch.target and any(re.fullmatch(name, n) for n in names)):
            return False
        return bool(re.fullmatch(kinds, kind))
    except re.error:
        return False


def _is_selected(target: Any, data: Json) -> bool:
    """Only terms of the form KEY=VALUE are looked at."""
    for selector, field in ("labelSelector", "labels"), ("annotationSelector", "annotations"):
        for term in str(dig(target, (selector,)) or "").split(","):
            equal = _EQUALITY.fullmatch(term)
            if equal and dig(data, ("metadata", field, equal[1])) != equal[2]:
                return False
    return True


def _places(patch: Any, data: Json, path: Path) -> Iterator[Path]:
    if isinstance(patch, dict):
        yield indexed(patch, named_path(data, path))
        return
    spelt = [pointer_step(step) for step in path]
    for index, operation in reversed(list(enumerate(patch if isinstance(patch, list) else ()))):
        steps = str(dig(operation, ("path",))).split("/")[1:]
        if steps == spelt[: len(steps)]:
            yield index, "value", *path[len(steps) :]


def indexed(value: Any, path: Path) -> Path:
    """Turn the names of list items into indexes. This undoes `named_path`."""
    steps: list[str | int] = []
    for step in path:
        if isinstance(value, list) and isinstance(step, str):
            step = next((i for i, item in enumerate(value) if item_name(item) == step), len(value))
        steps.append(step)
        value = dig(value, (step,))
    return tuple(steps)
