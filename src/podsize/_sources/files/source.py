"""A file of manifests, or standard input."""

from podsize._model.objects.document import Document
from podsize._sources.source import Source, SourceRef
from podsize._system.checkout import Checkout
from podsize._system.files import manifests_in, read_documents

MANIFEST_EXTENSIONS = (".yaml", ".yml", ".json")


class FileSource(Source):
    """Its objects stand in the file as they are."""

    is_verbatim = True


class FileRef(SourceRef, frozen=True):
    runs_program = False

    path: str
    named: bool
    """False if it was found in a folder, where other files may lie too."""
    checkout: Checkout

    def read(self) -> FileSource | None:
        if self.named:
            return FileSource(self.path, read_documents(self.checkout.read(self.path)))
        documents = read_if_manifest(self.path, self.checkout)
        return None if documents is None else FileSource(self.path, documents)

    def inputs(self) -> list[str]:
        return [] if self.path == "-" else [self.checkout.real(self.path)]


def read_if_manifest(path: str, checkout: Checkout) -> list[Document] | None:
    """Read a file that was found in a folder. None if it is no manifest."""
    if not path.lower().endswith(MANIFEST_EXTENSIONS):
        return None
    # A link that leads nowhere is an error, but a pipe or a socket is skipped.
    is_read = checkout.is_file(path) or (checkout.is_link(path) and not checkout.exists(path))
    return manifests_in(checkout.read(path)) if is_read else None
