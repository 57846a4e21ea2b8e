"""What the sources that an object declares have in common."""

import os
from collections.abc import Sequence

from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Code, Finding, Severity
from podsize._model.objects.document import (
    Document,
    Json,
    dig,
    place_of,
)
from podsize._model.objects.manifest import identify
from podsize._model.results.uncounted import Uncounted
from podsize._sources.declarations.secrecy import MASK, may_quote_secret
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions, Source, SourceRef
from podsize._system.programs import UnavailableError, one_line


class DeclaredSource(Source):
    """Its objects lead back to the user's files: see `FieldRef.written`."""

    declared_by: Document

    def __init__(
        self,
        declared_by: Document,
        documents: Sequence[Document],
        uncounted: Sequence[Uncounted],
        path: str | None = None,
    ) -> None:
        self.declared_by = declared_by
        super().__init__(path or f"{declared_by.file}:{declared_by.line}", documents)
        self.uncounted = uncounted


def assumption(
    code: Code, place: FieldRef, text: str, *topic: str, matters: bool = False
) -> Finding:
    """Assumptions with one topic are told as one. One that `matters` may hide a size, and warns."""
    severity: Severity = "warning" if matters else code.severity
    file, line = place_of(place.document, place.path)
    cause = " ".join((severity, *topic))
    return Finding(code.slug, severity, text, file, line, topic=topic, cause=cause)


def left_out(
    declared_by: Document, error: PodsizeError, options: RenderOptions, namespace: str | None = None
) -> Uncounted:
    """Record that what an object deploys is not counted. Its pods would run in `namespace`."""
    if not isinstance(error, UnavailableError):
        error = UnavailableError(
            "rendering failed", "Mend what the message names.", one_line(error), failure="files"
        )
    is_object = dig(declared_by.data, ("kind",))
    return Uncounted(
        key=identify(declared_by, options.namespace).key if is_object else None,
        file=declared_by.file,
        line=declared_by.line,
        cause=error.cause,
        way_out=error.way_out,
        detail=MASK if error.detail and may_quote_secret(declared_by) else error.detail,
        namespaces=(namespace,) if namespace else None,
        failure=error.failure,
    )


class LeftOut(SourceRef, frozen=True):
    """Stands for what could not be opened, so that it is missed in the cluster that it goes to."""

    runs_program = False

    declared_by: Document
    entry: Uncounted
    folder: str | None = None
    """The chart or overlay, if that much is known. It is still not to be counted bare."""
    files: frozenset[str] = frozenset()
    """The real paths of what it would read, as far as those are known."""

    def read(self) -> Source:
        return DeclaredSource(self.declared_by, [], [self.entry], self.folder)

    def parts(self) -> list[str]:
        return [os.path.realpath(self.folder)] if self.folder else []

    def inputs(self) -> frozenset[str]:
        return self.files.union(self.parts())


def in_namespace(data: Json, namespace: str) -> Json:
    """Helm installs an object that names no namespace in the release's, but does not print it."""
    metadata = data.get("metadata")
    if not isinstance(metadata, dict) or metadata.get("namespace"):
        return data
    is_namespaced = identify(Document(data), namespace).key.namespace
    return data | {"metadata": metadata | {"namespace": namespace}} if is_namespaced else data
