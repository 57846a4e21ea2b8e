"""A file of manifests, or standard input."""

from podsize._model.objects.document import Document
from podsize._sources.files.templates import has_placeholder, unrendered
from podsize._sources.source import Source, SourceRef
from podsize._system.checkout import Checkout
from podsize._system.files import manifests_in, read_documents
from podsize._yaml.source import UnrenderedError

MANIFEST_EXTENSIONS = (".yaml", ".yml", ".json")


class FileSource(Source):
    """Its objects stand in the file as they are."""

    is_verbatim = True


class FileRef(SourceRef, frozen=True):
    runs_program = False

    path: str
    named: bool
    """It is false for a file that was found in a folder, which need not be a manifest."""
    checkout: Checkout

    def read(self) -> FileSource | None:
        if not (self.named or _may_be_manifest(self.path, self.checkout)):
            return None
        text = self.checkout.read(self.path)
        try:
            documents = read_documents(text) if self.named else manifests_in(text)
        except UnrenderedError:
            if self.named:
                raise
            source = FileSource(self.path, [])
            source.uncounted = [unrendered(text.name)]
            return source
        if documents is None:
            return None
        # What is piped in has been rendered, and goes to Kubernetes as it is.
        is_checked = self.path != "-" and ("{{" in text.text or "${" in text.text)
        templates = list(filter(has_placeholder, documents)) if is_checked else []
        source = FileSource(self.path, [each for each in documents if each not in templates])
        source.uncounted = [unrendered(text.name, each.line) for each in templates[:1]]
        return source

    def inputs(self) -> list[str]:
        return [] if self.path == "-" else [self.checkout.real(self.path)]


def read_if_manifest(path: str, checkout: Checkout) -> list[Document] | None:
    """Read a file that was found in a folder. None if it is no manifest."""
    return manifests_in(checkout.read(path)) if _may_be_manifest(path, checkout) else None


def _may_be_manifest(path: str, checkout: Checkout) -> bool:
    if not path.lower().endswith(MANIFEST_EXTENSIONS):
        return False
    # A link that leads nowhere is an error, but a pipe or a socket is skipped.
    return checkout.is_file(path) or (checkout.is_link(path) and not checkout.exists(path))
