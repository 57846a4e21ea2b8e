"""Reading the sources that were found."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._sources.finding import find_sources
from podsize._sources.source import RenderOptions, Source, SourceRef, collecting

_NO_OPTIONS = RenderOptions()


class Contents(Struct, frozen=True):
    """What some paths hold."""

    sources: Sequence[Source]
    skipped: int = 0
    """Files in folders that are no manifests."""

    @property
    def documents(self) -> list[Document]:
        return [document for source in self.sources for document in source.documents]


def read_sources(refs: Iterable[SourceRef]) -> Contents:
    """Keep their order. Raise with the problems of all that cannot be read."""
    read: list[Source | None] = []
    problems: list[str] = []
    for ref in refs:
        with collecting(problems):
            read.append(ref.read())
    if problems:
        raise PodsizeError(*problems)
    return Contents([source for source in read if source], read.count(None))


def read_paths(
    paths: Sequence[str], options: RenderOptions = _NO_OPTIONS, *, allow_empty: bool = False
) -> Contents:
    contents = read_sources(find_sources(paths, options))
    if not (allow_empty or any(source.documents for source in contents.sources)):
        names = ", ".join("standard input" if path == "-" else path for path in paths)
        skipped = f" {contents.skipped} other files were skipped." if contents.skipped else ""
        raise PodsizeError(f"no Kubernetes manifests found in {names or 'no path'}.{skipped}")
    return contents
