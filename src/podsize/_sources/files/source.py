"""A file of manifests, or standard input. Changes are spliced into its text."""

from podsize._model.objects.document import position_of
from podsize._sources.source import Proposal, Source, SourceRef, WriteRequest
from podsize._system.files import read_documents, read_if_manifest, read_source
from podsize._yaml.source import Place


class FileSource(Source):
    def propose(self, request: WriteRequest) -> Proposal:
        from podsize._system.atomic_write import FileEdit
        from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for

        rewrites, text = [], None
        for change in request.changes_to(self):
            place = position_of(change.manifest.document)
            if isinstance(place, Place) and change.is_real:
                rewrites.append(ObjectRewrite(place, change.data, change.added, change.declared))
                text = place.excerpt.source
        return Proposal([] if text is None else [FileEdit(text, splices_for(rewrites))])


class FileRef(SourceRef, frozen=True):
    runs_program = False

    path: str
    named: bool
    """False if it was found in a folder, where other files may lie too."""

    def read(self) -> FileSource | None:
        path = self.path
        documents = read_documents(read_source(path)) if self.named else read_if_manifest(path)
        return None if documents is None else FileSource(path, documents)
