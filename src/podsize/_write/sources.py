"""Which writer takes a source's changes."""

from podsize._sources.helm.release import ValuesSource
from podsize._sources.helm.source import ChartSource
from podsize._sources.source import Source
from podsize._write.helm.charts import ChartWriter
from podsize._write.helm.routing import Router
from podsize._write.helm.sandboxes import ReleaseSandbox
from podsize._write.request import ObjectField, Proposal, WriteRequest


def proposal_for(source: Source, request: WriteRequest) -> Proposal:
    """The file changes after which it yields the changed objects. Raise if there are none."""
    changes = request.changes_to(source)
    if isinstance(source, ChartSource):
        return ChartWriter(source.chart, changes, request).propose()
    return Proposal()


def unwritable(source: Source, request: WriteRequest) -> list[ObjectField]:
    """The changed fields that a write would leave as they are, with a warning."""
    if isinstance(source, ChartSource):
        return ChartWriter(source.chart, request.changes_to(source), request).unwritable()
    if not isinstance(source, ValuesSource):
        return []
    router = Router(str(source.key), source.declared, request.changes_to(source), request)
    if wants := list(router.wants()):
        router.reachable(ReleaseSandbox(source), wants)
    return router.missed
