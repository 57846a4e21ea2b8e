"""What an overlay needs written, however it is deployed.

A size that the user asks for goes where the overlay or its deployer keeps it, or else into a patch.
What a policy derives goes into the overlay's own manifest with a receipt, as in a plain file, or
else into podsize's file of derived values.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from podsize._engine.changes.layers import (
    differences,
    is_amount,
    is_placement,
    layers_of,
    rests_on_policy,
)
from podsize._engine.changes.rendering import Change
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.edits import apply_edits
from podsize._policy.receipts import RECEIPT_PATH
from podsize._sources.kustomize.overlay import OverlaySource, own_files
from podsize._sources.own_files import derived_header
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._write.kustomize.derived import DerivedFiles
from podsize._write.kustomize.places import in_manifest, places_for, without_dropped
from podsize._write.trials.moves import is_alike, paired
from podsize._write.wanted import Candidate, Outcome, WantedValue, Writer

_WITH_GAPS = "Add --fetch, so that podsize can build the whole overlay and patch it."
_SHARED = "Ask the same of both, or give this environment an overlay that nothing else builds on."


class OverlayWriter(Writer):
    @staticmethod
    def takes(source: Source) -> bool:
        return isinstance(source, OverlaySource)

    def asked(self) -> Iterator[WantedValue]:
        written = {s.mirror.top for s in self.request.all_sources if isinstance(s, OverlaySource)}
        for source in self.sources:
            assert isinstance(source, OverlaySource)
            homes = [folder for folder in source.mirror.kustomizations if folder in written]
            for change, declared in self._changes(source):
                resized = layers_of(change, declared.data)[0] if change.is_real else declared.data
                if resized == declared.data and not self.request.spares("annotation"):
                    for each in islice(without_dropped(source, declared), 1):
                        yield replace(_wanted(source, [], [each]), may_follow=lambda _: True)
                for edit in differences(declared.data, resized):
                    outcome = Outcome(change.manifest.document, edit.path, edit.value)
                    yield _wanted(source, [outcome], places_for(source, declared, edit, homes))

    def _changes(self, source: OverlaySource) -> list[tuple[Change, Document]]:
        """Each comes with its object as it is without podsize's derived values."""
        return list(zip(self.request.changes_to(source), source.declared, strict=True))

    def derived(self, edited: Mapping[Source, Source]) -> Iterator[WantedValue]:
        for source, now in edited.items():
            if isinstance(source, OverlaySource) and isinstance(now, OverlaySource):
                changes = self.request.changes_to(source)
                if any(change.is_real for change in changes) or _has_own_files(now):
                    files = DerivedFiles(now, derived_header(rests_on_policy(changes)))
                    yield from self._derived(source, now, files)
                    self.advice += files.stale_patches()

    def _derived(
        self, source: OverlaySource, now: OverlaySource, files: DerivedFiles
    ) -> Iterator[WantedValue]:
        objects = {id(each.document.data): each for each in files.objects}
        current = paired(source.declared, now.declared).objects
        generated: list[Outcome] = []
        dropped: set[Document] = set()
        is_composed = False
        for change, declared in self._changes(source):
            built = objects.get(id(current[declared]))
            if built is None:
                continue
            if files.has_generated(built):
                if not files.keep_generated(change.data):
                    dropped.add(change.manifest.document)
                continue
            added = [data for data in change.added if not files.has(data)]
            # Where the patch fails to keep an HPA on its workload, another form may succeed.
            outcomes = [Outcome(Document(data), (), data) for data in added]
            if files.can_be_written:
                files.add_generated(added, built)
                added = []
            old, is_patched = built.document.data, files.has_patch(built)
            whole = change.data and _sized(old, declared.data, change.data)
            if not (is_patched or added or (change.is_real and whole != old)):
                generated += outcomes
                continue
            wanted = whole and _sized(old, declared.data, layers_of(change, declared.data)[1])
            if files.deletes(built) and self.request.spares("annotation"):
                wanted = None  # The plan of a targeted write has not looked at this object.
            edits = [each for each in differences(old, wanted or old) if each.path != RECEIPT_PATH]
            planned = change.manifest.document
            sizes = [Outcome(planned, e.path, e.value) for e in edits if e.value is not None]
            in_place = [] if is_patched else list(in_manifest(built, whole, added))
            patches = [] if added else list(files.candidates(built, wanted))
            is_composed |= not in_place and any(each.part for each in patches)
            yield _wanted(source, sizes + outcomes, [*in_place, *patches])
        if files.can_be_written and (generated or dropped or not is_composed):
            value = _wanted(source, generated, [Candidate(part=(files, None))])
            yield replace(value, may_follow=lambda move: move.document in dropped)


def _has_own_files(source: OverlaySource) -> bool:
    return bool(source.documents or source.mended) and bool(own_files(source.builder))


def _sized(now: Json, before: Json, planned: Json) -> Json:
    """The first round may have changed other fields, such as a ConfigMap's name. Those stay."""
    paths = {edit.path for edit in differences(before, planned)}
    edits = (
        edit
        for edit in differences(now, planned)
        if edit.path in paths or is_amount(edit.path) or is_placement(edit.path)
    )
    return apply_edits(now, (e for e in edits if not is_alike(e.path, dig(now, e.path), e.value)))


def _wanted(
    source: OverlaySource, outcomes: Sequence[Outcome], candidates: Iterable[Candidate]
) -> WantedValue:
    way_out = _WITH_GAPS if source.builder.gaps else _SHARED
    return WantedValue(source, outcomes, candidates, FieldRef(source.declared_by), way_out)
