"""What a folder that Flux or Argo CD builds needs written.

A size that the deployer sets, by a variable, a patch or a component, is changed there. All else is
written as in any overlay. A folder without a kustomization is written as plain files are.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from podsize._engine.layers import differences, layers_of
from podsize._engine.rendering import Change
from podsize._model.objects.document import Document, Json, dig, position_of
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.fields import Field as ObjectField
from podsize._model.objects.manifest import identify
from podsize._policy.receipts import restore
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.overlay import OverlaySource, bare_source, own_files
from podsize._sources.own_files import MARK
from podsize._sources.provenance import FieldRef
from podsize._system.atomic_write import FileEdit
from podsize._write.candidates import Slot, best_first
from podsize._write.choosing import Need, Option
from podsize._write.files import like
from podsize._write.readers import Field, field_stack, in_environment
from podsize._write.request import WriteRequest
from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for
from podsize._yaml.editing.splicing import ABSENT
from podsize._yaml.source import Place, TextFile

_WAY_OUT = "Add a folder for this environment with a kustomization.yaml that lists the shared one."
_WITH_GAPS = "Add --fetch, so that podsize can build the whole overlay and patch it."


class BuildWriter:
    def __init__(self, source: OverlaySource, request: WriteRequest) -> None:
        self.source, self.request = source, request
        self._changes = request.changes_to(source)
        self._edits: dict[Need, tuple[Document, Edit]] = {}
        self._way_out = _WITH_GAPS if source.builder.gaps else _WAY_OUT
        for change in self._changes:
            document, owner = change.manifest.document, FieldRef(source.declared_by)
            reader = in_environment(request.analysis.environment, identify(document, "").key)
            for edit in self._direct_edits(change):
                need = Need(reader, list(self._options(document, edit)), owner, self._way_out)
                self._edits[need] = document, edit

    @property
    def needs(self) -> list[Need]:
        return list(self._edits)

    @property
    def can_patch(self) -> bool:
        """Whether a patch can stand in for a need that has no slot."""
        return self.source.mirror.own is not None and not self.source.builder.gaps

    def _direct_edits(self, change: Change) -> list[Edit]:
        data = change.manifest.document.data
        if not change.is_real or change.data is None:
            return []
        if not self.can_patch:
            return list(differences(data, change.data))
        asked = differences(data, layers_of(change, data)[0])
        return [edit for edit in asked if dig(change.data, edit.path) == edit.value]

    def _options(self, document: Document, edit: Edit) -> Iterator[Option]:
        stack, subject = field_stack(document, edit.path), Field(FieldRef(document, edit.path))
        holding = (slot.place.source for slot in stack.slots if slot.held is not ABSENT)
        if any(source.text.startswith(MARK) for source in holding):
            return  # podsize's own patches come last, and would hide a change to any other.
        for slot in best_first(stack.slots):
            if edit.value is not None:
                yield Option(slot, slot.spelt(edit.value), subject)
            elif slot.held is not ABSENT and stack.holders == 1 and not slot.takes_text:
                yield Option(slot, ABSENT, subject)

    def is_deployers(self, slot: Slot) -> bool:
        """Whether the overlay by itself knows nothing of it."""
        return bool(slot.variables) or slot.place.file not in self._bare.inputs

    @cached_property
    def _bare(self) -> Mirror:
        return Mirror(self.source.mirror.folder, self.source.mirror.options)

    def as_overlay(self, met: Collection[Need]) -> tuple[OverlaySource, WriteRequest] | None:
        """With all that is left when the needs that were `met` are written. None for nothing."""
        source, done = self.source, dict[Document, set[object]]()
        for document, edit in (each for need, each in self._edits.items() if need in met):
            done.setdefault(document, set()).add(edit.path)
        changes = [_without(c, done.get(c.manifest.document, set())) for c in self._changes]
        is_due = any(change.is_real for change in changes)
        if not (self.can_patch and (is_due or own_files(source.builder))):
            return None
        mirror, kept = (
            source.mirror,
            ("components", "patches", "patchesStrategicMerge", "patchesJson6902"),
        )
        extra = {field: value for field, value in mirror.extra.items() if field in kept}
        overlay = bare_source(Mirror(mirror.folder, mirror.options, None, extra))
        by_object = self._paired(overlay.documents, changes)
        own = [_carried_over(by_object.get(each), each, done) for each in overlay.documents]
        return overlay, self.request.with_changes(own)

    def _paired(self, plain: Sequence[Document], changes: list[Change]) -> dict[Document, Change]:
        """The overlay's objects are named without what their deployer adds or fills in."""
        keys = {document: identify(document, "").key for document in plain}
        paired = {}
        for change in (change for change in changes if change.is_real):
            key, extra = change.manifest.key, self.source.mirror.extra
            prefix, suffix = extra.get("namePrefix", ""), extra.get("nameSuffix", "")
            names = {key.name, key.name.removeprefix(prefix).removesuffix(suffix)}
            written = FieldRef(change.manifest.document).written()
            names.add(str(written.at("metadata", "name").value))
            alike = [d for d, k in keys.items() if k[:2] == key[:2] and k.name in names]
            alike = [d for d in alike if keys[d].namespace == key.namespace] or alike
            # A patch for what only the deployer's component has would break the folder's own build.
            file = written.document.file
            is_added = "components" in extra and not (
                file and os.path.realpath(file) in self._bare.inputs
            )
            if is_added or len(alike) != 1 or (change.added and keys[alike[0]].name != key.name):
                raise FieldRef(self.source.declared_by).problem(
                    f"{key} is added or renamed here, so a patch in {self.source.mirror.folder} "
                    "cannot reach it. Move that setting into the kustomization."
                )
            paired[alike[0]] = change
        return paired

    def generated(self) -> Iterator[FileEdit]:
        """HPAs and PodGroups go after their workload's manifest."""
        rewrites: dict[TextFile, list[ObjectRewrite]] = {}
        for change in (each for each in self._changes if each.added or each.data is None):
            written = FieldRef(change.manifest.document).written().document
            place, name = position_of(written), dig(written.data, ("metadata", "name"))
            if not isinstance(place, Place) or name != change.manifest.key.name:
                cause = f"{change.manifest.key} is renamed here, so no object can be added for it."
                raise FieldRef(self.source.declared_by).problem(f"{cause} {self._way_out}")
            added = [like(written, each) for each in change.added]
            rewrite = ObjectRewrite(place, change.data and written.data, added, written.data)
            rewrites.setdefault(place.excerpt.source, []).append(rewrite)
        for file, each in rewrites.items():
            yield FileEdit(file, splices_for(sorted(each, key=lambda r: r.place.excerpt.start)))


def _without(change: Change, paths: set[object]) -> Change:
    if not paths or change.data is None:
        return change
    old = change.manifest.document.data

    def undone(data: Json) -> Json:
        return apply_edits(old, (e for e in differences(old, data) if e.path not in paths))

    manifest = replace(change.manifest, data=undone(change.manifest.data))
    edits = tuple(edit for edit in change.edits if edit.path not in paths)
    return replace(change, manifest=manifest, data=undone(change.data), edits=edits)


def _carried_over(
    change: Change | None, document: Document, done: Mapping[Document, set[object]]
) -> Change:
    """The same change, to the object as the overlay alone builds it."""
    manifest = identify(document, "")
    if change is None:
        return Change(manifest, document.data, (), document.data)
    deployed = change.manifest.document
    old, own, met = _undone(deployed), _undone(document), done.get(deployed, ())

    def moved(data: Json) -> Json:
        """A field that the policy lets go of gets its variable back, not that one's value."""
        return apply_edits(own, (e for e in differences(old, data) if e.path not in met))

    asked = differences(deployed.data, change.manifest.data)
    return Change(
        replace(manifest, data=apply_edits(document.data, asked)),
        change.data and moved(change.data),
        tuple(like(document, each) for each in change.added),
        change.declared and moved(change.declared),
        change.edits,
    )


def _undone(document: Document) -> Json:
    return restore(ObjectField.root(document), keep_policy=False)[0]
