"""Which writer takes a source's changes."""

from podsize._sources.helm.release import ValuesSource
from podsize._sources.helm.source import ChartSource
from podsize._sources.kustomize.overlay import OverlaySource
from podsize._sources.source import Source
from podsize._write.helm.charts import ChartWriter
from podsize._write.helm.routing import Router
from podsize._write.helm.sandboxes import ReleaseSandbox
from podsize._write.kustomize.proposing import overlay_edits, stale_patch_notes
from podsize._write.kustomize.trials import Overlay, is_bare
from podsize._write.request import ObjectField, Proposal, WriteRequest


def proposal_for(source: Source, request: WriteRequest) -> Proposal:
    """The file changes after which it yields the changed objects. Raise if there are none."""
    changes = request.changes_to(source)
    if isinstance(source, ChartSource):
        return ChartWriter(source.chart, changes, request).propose()
    return _for_overlay(source, request) if is_bare(source) else Proposal()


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


def _for_overlay(own: OverlaySource, request: WriteRequest) -> Proposal:
    others = {
        source.mirror.top: (source, asked)
        for source, asked in request.whole_run
        if is_bare(source) and source is not own
    }
    below = own.mirror.inputs - {own.mirror.top} if others else set()
    coming = [
        edit
        for folder, (source, asked) in others.items()
        if folder in below
        for edit in _for_overlay(source, asked).edits
    ]
    changes = {folder: asked.changes_to(source) for folder, (source, asked) in others.items()}
    edits = overlay_edits(Overlay(own).after(coming), request.changes_to(own), changes)
    return Proposal(edits, advice=list(stale_patch_notes(Overlay(own))))
