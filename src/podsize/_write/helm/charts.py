"""Changes to a chart's output, as values. Templates are never edited."""

from collections.abc import Sequence

from podsize._engine.layers import rests_on_policy
from podsize._engine.patches import in_fixed_order
from podsize._engine.rendering import Change
from podsize._model.objects.document import Json
from podsize._sources.helm.chart import Chart
from podsize._sources.own_files import author_of
from podsize._system.atomic_write import FileEdit
from podsize._system.programs import scratch_folder
from podsize._write.helm.routing import Router, Want
from podsize._write.helm.sandboxes import ChartSandbox
from podsize._write.request import ObjectField, Proposal, WriteRequest


class ChartWriter:
    def __init__(self, chart: Chart, changes: Sequence[Change], request: WriteRequest) -> None:
        """`changes` are those of the chart's documents, in their order."""
        self._chart, self._changes, self._request = chart, changes, request
        self._router = Router(
            chart.folder,
            chart.declared,
            changes,
            request,
            has_settings=bool(chart.release.settings),
            can_post_render=True,
        )
        layer = chart.values.layer
        self._spares_layer = layer is not None and request.spares(author_of(layer))

    def propose(self) -> Proposal:
        edits, layer = self._new_values()
        proposal = Proposal(edits, self._router.findings)
        if layer is not None:
            edits, advice = self._chart.values.layer_proposal(
                in_fixed_order(layer),
                from_policy=rests_on_policy(self._changes),
                is_one_of_several=self._request.analysis.environment is not None,
            )
            proposal.add(Proposal(edits, advice=advice))
        return proposal

    def unwritable(self) -> list[ObjectField]:
        """The changed fields that no value reaches. This only probes."""
        if wants := list(self._router.wants()):
            with scratch_folder(self._chart.folder) as scratch:
                self._router.reachable(ChartSandbox(self._chart, scratch), wants)
        return self._router.missed

    def _new_values(self) -> tuple[list[FileEdit], Json | None]:
        """The edit of the target, and the layer's values. None leaves the layer as it is."""
        router, values = self._router, self._chart.values
        wants = list(router.wants())
        if not (wants or self._spares_layer):
            return [], {}
        with scratch_folder(self._chart.folder) as scratch:
            sandbox = ChartSandbox(self._chart, scratch)
            wants = router.reachable(sandbox, wants)
            resized = [want for want in wants if not want.is_derived]
            edits = self._target_edits(sandbox, resized) if resized else []
            # It may hold values that this render hides.
            if self._spares_layer and router.is_as_planned(
                sandbox.render(values.in_layer()), wants
            ):
                return edits, None
            layer = router.with_values({}, sandbox, [want for want in wants if want.is_derived])
            if layer:
                router.verify(sandbox.render(layer), wants)
        return edits, layer

    def _target_edits(self, sandbox: ChartSandbox, wants: list[Want]) -> list[FileEdit]:
        values = self._chart.values
        edit = values.target_edit(self._router.with_values(values.in_target(), sandbox, wants))
        sandbox.replace_target(edit.content())
        self._router.verify(sandbox.render({}), wants)
        return [edit]
