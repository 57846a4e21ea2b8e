"""podsize's files of derived values and generated objects, which every write makes anew.

The patches are listed under `transformers`, which run last: there they see the final names, and no
other patch of the overlay undoes them.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from podsize._engine.changes.layers import differences
from podsize._engine.changes.patches import canonical, in_fixed_order
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import ANNOTATION_PREFIX, MANAGED_BY
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.kustomize.overlay import OverlaySource, own_files
from podsize._sources.kustomize.transformers import (
    DERIVED,
    GENERATED,
    LISTED_IN,
    RESIZED,
    joint,
    key_of,
    patches_by_key,
    targeted,
    transformers_in,
    without_match,
)
from podsize._sources.own_files import MARK, RECOMPUTED
from podsize._system.atomic_write import FileEdit
from podsize._write.edits.location import Location
from podsize._write.edits.own_files import own_file_edits
from podsize._write.kustomize.objects import Addressing, BuiltObject, PatchForm
from podsize._write.kustomize.patches import can_patch, list_in, own_file
from podsize._write.wanted import Candidate
from podsize._yaml.dumping import dump_documents

_RENAMED_TARGETS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")


class DerivedPatch(Struct, frozen=True, eq=False):
    built: BuiltObject
    wanted: Json | None
    form: PatchForm


class DerivedFiles:
    """It composes them for one overlay. A part is one object's patch, or None."""

    def __init__(self, source: OverlaySource, header: str) -> None:
        self._source, self._mirror, self._header = source, source.mirror, header
        self.can_be_written = can_patch(source.mirror) and not source.builder.gaps
        """If a part of the build is missing, new files would lose what they have for that part."""
        self.own = own_files(source.builder) if self.can_be_written else {}
        self.objects = [BuiltObject(document, source.mirror) for document in source.declared]
        self._named = {key_of(each.document.data)[1:]: each for each in self.objects}
        self._texts = {name: file.text for name, file in self.own.items() if file}
        self._patches = patches_by_key(self._texts.get(DERIVED, ""))
        self._patched = {(key.kind, key.name) for key in self._patches}
        present = map(key_of, transformers_in(self._texts.get(GENERATED, "")))
        self._was_generated = {(key.kind, key.name) for key in present}
        self._generated: list[Json] = []

    def has(self, data: Json) -> bool:
        """Whether the build has an object, as a base that was written first may."""
        return key_of(data)[1:] in self._named

    def has_patch(self, built: BuiltObject) -> bool:
        return bool(self._patched) and (built.key.kind, built.key.name) in self._patched

    def deletes(self, built: BuiltObject) -> bool:
        return self.has_patch(built) and dig(self._patches.get(built.key), ("$patch",)) == "delete"

    def candidates(self, built: BuiltObject, wanted: Json | None) -> Iterator[Candidate]:
        if canonical(wanted) == canonical(built.document.data):
            yield Candidate()
        elif self.can_be_written:
            edits = differences(built.document.data, wanted or built.document.data)
            forms = list(built.forms(list(edits), has_target=wanted is None))
            if isinstance(self._patches.get(built.key), list):  # A merge failed earlier.
                forms.sort(key=lambda form: form.merges)
            if self._has_copy(built):
                forms.sort(key=lambda form: form.addressing is not Addressing.NEVER_RENAMED)
            yield from (Candidate(part=(self, DerivedPatch(built, wanted, f))) for f in forms)

    def _has_copy(self, built: BuiltObject) -> bool:
        """Whether another object had its name before the build renamed that one."""
        key, others = built.key, self.objects if self._mirror.repeats else ()
        alike = (e for e in others if e.key.kind == key.kind and key.name in e.key.name)
        return any(each.key.name != key.name == each.first_key.name for each in alike)

    def has_generated(self, built: BuiltObject) -> bool:
        key = key_of(built.document.data)
        return (key.kind, self._bare(key.name)) in self._was_generated

    def keep_generated(self, data: Json | None) -> bool:
        """An object stays in the file as long as its workload is in the build."""
        noted = dig(data, ("metadata", "annotations", f"{ANNOTATION_PREFIX}workload-kind"))
        kind = noted or dig(data, ("spec", "scaleTargetRef", "kind"))
        if data and (workload := self._named.get((kind, *key_of(data)[2:]))):
            self.add_generated([data], workload)
            return True
        return False

    def add_generated(self, objects: Sequence[Json], workload: BuiltObject) -> None:
        self._generated += (self._before_build(data, workload) for data in objects)

    def stale_patches(self) -> Iterator[str]:
        """Kustomize skips a patch whose target was renamed, and says nothing."""
        if file := self.own.get(RESIZED):
            keys = [key for each in self.objects for key in (key_of(each.data), each.key)]
            for patch in without_match(self._source.mended.get(RESIZED, file.text), keys):
                yield (
                    f"{file.name}: the target of {dig(patch, ('metadata', 'name'))} is not in the "
                    "build, so its sizes have no effect. Correct the target, or delete the patch."
                )

    def _before_build(self, data: Json, workload: BuiltObject) -> Json:
        """Return a generated object without what the overlay will add to it, such as a prefix."""
        settings, key, spec = self._mirror.settings[self._mirror.top], key_of(data), data["spec"]
        labels = [dig(entry, ("pairs",)) for entry in settings.get("labels") or ()]
        managers = (dig(each, (MANAGED_BY,)) for each in (settings.get("commonLabels"), *labels))
        if any(each not in (None, "podsize") for each in managers):
            cause = f"the overlay would replace the {MANAGED_BY} label of {key}."
            advice = "Use podsize render, or podsize as a KRM function."
            raise self._mirror.declared_by.problem(f"{cause} {advice}")
        notes = dig(data, ("metadata", "annotations")) or {}
        is_placed = self._list("namespace").value is not ABSENT
        metadata = {
            "name": self._bare(key.name),
            "namespace": None if is_placed else workload.key.namespace or None,
            "labels": {MANAGED_BY: "podsize"},
            "annotations": {k: v for k, v in notes.items() if k.startswith(ANNOTATION_PREFIX)},
        }
        if dig(spec, ("scaleTargetRef", "kind")) in _RENAMED_TARGETS:
            target = spec["scaleTargetRef"]
            spec = {**spec, "scaleTargetRef": {**target, "name": self._bare(target["name"])}}
        head = {"apiVersion": data["apiVersion"], "kind": key.kind, "metadata": canonical(metadata)}
        return {**head, "spec": in_fixed_order(spec)}

    def _list(self, field: str) -> Location:
        assert self._mirror.own is not None
        return list_in(self._mirror.own, field)

    def _bare(self, name: str) -> str:
        settings = self._mirror.settings[self._mirror.top]
        prefix, suffix = (str(settings.get(key) or "") for key in ("namePrefix", "nameSuffix"))
        return name.removeprefix(prefix).removesuffix(suffix)

    def __call__(self, parts: Sequence[DerivedPatch | None]) -> Candidate:
        generated = sorted(self._generated, key=key_of)
        texts = {
            GENERATED: _file_text(f"{MARK}. {RECOMPUTED}\n", generated),
            RESIZED: self._source.mended.get(RESIZED, self._texts.get(RESIZED, "")),
            DERIVED: self._derived_text([part for part in parts if part]),
        }
        edits = [edit for name, text in texts.items() for edit in self._edits(name, text)]
        values: dict[Location, Any] = {}
        listed = []
        for name, text in texts.items():
            place = self._list(LISTED_IN[name])
            if text and name not in self.own:
                listed.append((place, name))
            elif name in self.own and not text:
                left = (e for e in values.get(place, place.value) if os.path.normpath(e) != name)
                values[place] = list(left) or ABSENT
        return Candidate(values, listed, edits)

    def _edits(self, name: str, text: str) -> list[FileEdit]:
        path = as_typed(f"{self._mirror.top}/{name}")
        if text == self._texts.get(name, ""):
            return []
        return own_file_edits(path, own_file(path, self._mirror.options.checkout), text)

    def _derived_text(self, parts: list[DerivedPatch]) -> str:
        """A file that says the same already is left as it is, whatever its transformers."""
        together, apart = [], []
        for part in sorted(parts, key=lambda each: each.built.key):
            built, key = part.built, part.built.key
            patch = built.patch(key, built.document.data, part.wanted, part.form)
            if part.form.addressing is Addressing.BY_NAME and isinstance(patch, dict):
                together.append(patch)
            else:
                apart.append(targeted(DERIVED, key, patch, built.target(key, part.form)))
        text = _file_text(self._header, [*joint(DERIVED, together), *apart])
        old = "" if DERIVED in self._source.mended else self._texts.get(DERIVED, "")
        is_alike = text and old.startswith(self._header.rstrip())
        return old if is_alike and patches_by_key(text) == self._patches else text


def _file_text(header: str, objects: Sequence[Json]) -> str:
    return header + dump_documents(objects) if objects else ""
