"""A file of manifests, or standard input."""

import os

from podsize._sources.source import Source, SourceRef
from podsize._system.files import read_documents, read_if_manifest, read_source


class FileSource(Source):
    """Its objects stand in the file as they are."""

    is_verbatim = True


class FileRef(SourceRef, frozen=True):
    runs_program = False

    path: str
    named: bool
    """False if it was found in a folder, where other files may lie too."""

    def inputs(self) -> list[str]:
        return [] if self.path == "-" else [os.path.realpath(self.path)]

    def read(self) -> FileSource | None:
        path = self.path
        documents = read_documents(read_source(path)) if self.named else read_if_manifest(path)
        return None if documents is None else FileSource(path, documents)
