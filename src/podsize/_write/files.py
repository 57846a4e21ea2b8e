"""Changes to plain manifests, spliced into their text."""

from collections.abc import Iterator, Sequence

from podsize._engine.changes.rendering import Change
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig, position_of
from podsize._model.objects.edits import Edit, apply_edits
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._write.request import collecting
from podsize._write.wanted import Candidate, WantedValue, Writer
from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for
from podsize._yaml.source import Place, TextFile

_NAMESPACE = ("metadata", "namespace")
_WAY_OUT = "Ask the same of both, or add a file or overlay that only this environment reads."


class FileWriter(Writer):
    """A plain file has one place for each value, and its receipts stand in it."""

    derives = False

    @staticmethod
    def takes(source: Source) -> bool:
        return source.is_verbatim

    def asked(self) -> Iterator[WantedValue]:
        for source in self.sources:
            if not source.path:
                raise PodsizeError(
                    "these objects are in no file. Give a PATH, or use podsize render."
                )
            changes = [each for each in self.request.changes_to(source) if each.is_real]
            by_file: dict[str | None, list[Change]] = {}
            for change in changes:
                by_file.setdefault(change.manifest.document.file, []).append(change)
            for own in by_file.values():
                with collecting(self.problems):
                    document = own[0].manifest.document
                    candidate = Candidate(edits=_manifest_edits(own))
                    yield WantedValue(
                        source, [], [candidate], FieldRef(document), _WAY_OUT, is_verbatim=True
                    )


def _as_written(document: Document) -> Document:
    """A deployer may have added a namespace to the object that its file has."""
    place = position_of(document)
    if not isinstance(place, Place):
        return document
    data = dig(place.excerpt.value, place.prefix)
    return (
        document
        if dig(data, _NAMESPACE) == dig(document.data, _NAMESPACE)
        else Document(data, document.file, place)
    )


def _manifest_edits(changes: Sequence[Change]) -> list[FileEdit]:
    rewrites: dict[TextFile, list[ObjectRewrite]] = {}
    for change in changes:
        written = _as_written(change.manifest.document)
        if isinstance(place := position_of(written), Place):
            data, declared, added = change.data, change.declared, list(change.added)
            if written is not change.manifest.document:
                data, declared = (
                    each and with_namespace_of(written, each) for each in (data, declared)
                )
                added = [with_namespace_of(written, each) for each in added]
            rewrite = ObjectRewrite(place, data, added, declared)
            rewrites.setdefault(place.excerpt.source, []).append(rewrite)
    return [FileEdit(file, splices_for(each)) for file, each in rewrites.items()]


def with_namespace_of(written: Document, data: Json) -> Json:
    """Return `data` with a namespace only if the `written` object has one."""
    own = written.data.get("metadata") or {}
    if own.get("namespace"):
        return data
    if "namespace" in own:
        return data | {"metadata": data["metadata"] | {"namespace": own["namespace"]}}
    return apply_edits(data, [Edit(_NAMESPACE, None)])
