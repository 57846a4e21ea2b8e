"""What was read for one environment."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import Manifest
from podsize._model.results.uncounted import Uncounted
from podsize._sources.source import Source


class Contents(Struct, frozen=True):
    sources: Sequence[Source]
    skipped: int = 0
    """Files in folders that are no manifests."""
    uncounted: Sequence[Uncounted] = ()
    findings: Sequence[Finding] = ()
    opened: Collection[Document] = ()
    """The objects that deploy others and were expanded, with or without success."""
    origins: Mapping[Source, Manifest] = {}
    """For a source that an object deploys, that object."""

    @property
    def documents(self) -> list[Document]:
        return [document for source in self.sources for document in source.documents]
