"""What Argo CD itself would refuse. That is an error, unlike what podsize merely cannot open."""

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._model.results.uncounted import Uncounted
from podsize._sources.declarations.declared import DeclaredSource, LeftOut, left_out
from podsize._sources.source import RenderOptions, Source
from podsize._system.programs import UnavailableError, one_line

_CAUSE = "Argo CD refuses it"


class RefusedError(UnavailableError):
    def __init__(self, detail: str, way_out: str = "Mend that.") -> None:
        super().__init__(_CAUSE, way_out, detail.removesuffix("."))


def refuse_errors(field: Field) -> None:
    """Raise for what was reported of the field's object, as Argo CD is as strict."""
    try:
        field.reporter.raise_errors()
    except PodsizeError as error:
        raise RefusedError(one_line(error)) from None


class Refused(LeftOut, frozen=True):
    def read(self) -> Source:
        return with_refusals(DeclaredSource(self.declared_by, [], [self.entry], self.folder))


def not_deployed(
    declared_by: Document,
    error: PodsizeError,
    options: RenderOptions,
    namespace: str | None,
    folder: str | None = None,
    files: frozenset[str] = frozenset(),
) -> LeftOut:
    entry = left_out(declared_by, error, options, namespace)
    kind = Refused if isinstance(error, RefusedError) else LeftOut
    return kind(declared_by, entry, folder, files)


def with_refusals(source: DeclaredSource) -> DeclaredSource:
    """Tell of each refusal among its uncounted entries by an error."""
    refused = [entry for entry in source.uncounted if entry.cause == _CAUSE]
    source.findings = [*source.findings, *map(_error, refused)]
    source.uncounted = [
        replace(entry, is_reported=True) if entry in refused else entry
        for entry in source.uncounted
    ]
    return source


def _error(entry: Uncounted) -> Finding:
    code = Reading.OPERATOR_REFUSES
    text = f"Argo CD refuses {entry.subject}: {entry.detail}. {entry.way_out}"
    place = entry.file, entry.line, entry.key
    return Finding(code.slug, code.severity, text, *place, cause=entry.detail, stands_alone=True)
