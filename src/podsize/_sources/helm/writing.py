"""Changes to a chart's output, as values. Templates are never edited."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from podsize._engine.layers import (
    Identity,
    differences,
    is_amount,
    is_placement,
    layers_of,
    rests_on_policy,
)
from podsize._engine.patches import in_fixed_order
from podsize._engine.rendering import Change, joins_pod_group
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Writing
from podsize._model.findings.finding import Code, Finding
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.objects.edits import Draft, Edit, apply_edits
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.values.keys import Path
from podsize._policy.receipts import RECEIPT_PATH, same_value
from podsize._policy.sizing.overrides import Flag
from podsize._sources.helm.chart import Chart
from podsize._sources.helm.probing import (
    WHOLE_FIELDS,
    ChartSandbox,
    RenderedField,
    find_values,
    put,
)
from podsize._sources.programs import scratch_folder
from podsize._sources.replacing import FileEdit
from podsize._sources.source import ObjectField, Proposal

_POST_RENDER = "Use podsize as a post-renderer"


class _Want(NamedTuple):
    """One edit to a rendered object."""

    slot: RenderedField
    edit: Edit
    is_derived: bool
    change: Change

    @property
    def group(self) -> RenderedField:
        """A request and its limit are written together or not at all."""
        identity, path = self.slot
        return RenderedField(identity, (*path[:-2], path[-1]) if is_amount(path) else path)


class ChartWriter:
    def __init__(
        self,
        chart: Chart,
        changes: Sequence[Change],
        workloads: Sequence[PlannedWorkload],
        policy: PolicySpec | None,
    ) -> None:
        """`changes` are those of the chart's documents, in their order."""
        self._findings: list[Finding] = []
        self._missed: list[ObjectField] = []
        self._chart = chart
        self._changes = dict(zip(chart.declared, changes, strict=True))
        by_manifest = {id(planned.workload.manifest): planned for planned in workloads}
        self._workloads = {
            identity: by_manifest[id(change.manifest)]
            for identity, change in self._changes.items()
            if id(change.manifest) in by_manifest
        }
        mapped = policy.helm.resources if policy else {}
        self._mapping = [
            Flag(target, tuple(target.split("/")), parse_path(mapped[target]))
            for target in sorted(mapped, key=lambda target: target.count("/"))
        ]
        self._spares_layer = policy is None and chart.values.policy_layer is not None
        self._routes: dict[RenderedField, Path] = {}

    def propose(self) -> Proposal:
        edits, layer = self._new_values()
        proposal = Proposal(edits, self._findings)
        if layer is not None:
            values, from_policy = in_fixed_order(layer), rests_on_policy(self._changes.values())
            proposal.add(self._chart.values.layer_proposal(values, from_policy=from_policy))
        return proposal

    def unwritable(self) -> list[ObjectField]:
        """The changed fields that no value reaches. This only probes."""
        if wants := list(self._wants()):
            with scratch_folder(self._chart.folder) as scratch:
                self._reachable(ChartSandbox(self._chart, scratch), wants)
        return self._missed

    def _new_values(self) -> tuple[list[FileEdit], Json | None]:
        """The edit of the target, and the layer's values. None leaves the layer as it is."""
        wants = list(self._wants())
        if not (wants or self._spares_layer):
            return [], {}
        with scratch_folder(self._chart.folder) as scratch:
            sandbox = ChartSandbox(self._chart, scratch)
            wants = self._reachable(sandbox, wants)
            resized = [want for want in wants if not want.is_derived]
            edits = self._target_edits(sandbox, resized) if resized else []
            # With no policy to recompute it from, it may hold values that this render hides.
            if self._spares_layer and self._layer_still_serves(sandbox, wants):
                return edits, None
            layer = self._with_values({}, sandbox, [want for want in wants if want.is_derived])
            if layer:
                self._verify(sandbox.render(layer), wants)
        return edits, layer

    def _layer_still_serves(self, sandbox: ChartSandbox, wants: list[_Want]) -> bool:
        rendered = sandbox.render(self._chart.values.in_layer())
        return next(self._surprises(rendered, wants), None) is None

    def _wants(self) -> Iterator[_Want]:
        for identity, change in self._changes.items():
            declared = self._chart.declared[identity]
            resized, wanted = layers_of(change, declared)
            derived = differences(resized, wanted) if identity in self._workloads else ()
            for is_derived, edits in ((False, differences(declared, resized)), (True, derived)):
                for edit in edits:
                    if edit.path != RECEIPT_PATH and not joins_pod_group(edit):
                        yield _Want(
                            RenderedField(identity, _holder(edit.path)), edit, is_derived, change
                        )
            self._warn_of_generated(change)

    def _warn_of_generated(self, change: Change) -> None:
        is_outdated = change.declared is None and change.is_real
        if change.added or is_outdated:
            self._missed.append(ObjectField(change.manifest.key, ()))
        for new in change.added:
            text = f"its {new['kind']} is not written, because values cannot add an object."
            self._warn(Writing.NOT_IN_CHART, change, f"{text} {_POST_RENDER}, or add a template.")
        if is_outdated:
            text = "it is out of date, and only its template can change it."
            self._warn(Writing.NOT_IN_CHART, change, f"{text} {_POST_RENDER}, or edit that.")

    def _reachable(self, sandbox: ChartSandbox, wants: list[_Want]) -> list[_Want]:
        self._routes = dict(self._mapped(sandbox.values, wants))
        unmapped = [want.slot for want in wants if want.slot not in self._routes]
        self._routes |= find_values(sandbox, unmapped)
        lost = {want.group: want for want in wants if want.slot not in self._routes}
        places: dict[RenderedField, list[_Want]] = {}
        for group, want in lost.items():
            block = group.path[:-1] if is_amount(want.slot.path) else group.path
            places.setdefault(RenderedField(group.identity, block), []).append(want)
        advice = f"{_POST_RENDER}, or give the template a value for it."
        if self._chart.release.settings:
            advice += " Note that --set beats every values file."
        for missed in places.values():
            text = f"no value of the chart reaches {self._describe(*(w.slot for w in missed))}"
            self._warn(Writing.NO_HELM_VALUE, missed[0].change, f"{text}, so it stays. {advice}")
        left = (want for want in wants if want.group in lost)
        self._missed += (ObjectField(want.change.manifest.key, want.edit.path) for want in left)
        return [want for want in wants if want.group not in lost]

    def _mapped(self, values: Json, wants: list[_Want]) -> Iterator[tuple[RenderedField, Path]]:
        for slot in (want.slot for want in wants):
            names = self._container_at(slot)
            for rule in (rule for rule in self._mapping if names and rule.matches(*names)):
                if not _leads_somewhere(values, rule.value):
                    cause = f"the policy maps {rule.option} to {path_text(rule.value)}"
                    raise PodsizeError(f"{self._chart.folder}: {cause}, which is no mapping.")
                yield slot, (*rule.value, *slot.path[-2:])

    def _container_at(self, slot: RenderedField) -> tuple[str, str, str] | None:
        planned = self._workloads.get(slot.identity)
        for pod_set in planned.workload.pod_sets if planned else ():
            for container in pod_set.pod.containers:
                if container.resources_path == slot.path[:-2]:
                    return slot.identity.key.name, pod_set.name, container.name
        return None

    def _describe(self, *slots: RenderedField) -> str:
        if names := self._container_at(slots[0]):
            fields = " and ".join(path_text(slot.path[-2:]) for slot in slots)
            return f"{fields} of container {names[2]}"
        return path_text(slots[0].path)

    def _with_values(self, values: Json, sandbox: ChartSandbox, wants: list[_Want]) -> Json:
        draft, seen = Draft(values), dict[Path, _Want]()
        for want in wants:
            route, edit = self._routes[want.slot], want.edit
            path = (*route, *edit.path[len(want.slot.path) :])
            if seen.setdefault(path, want).edit.value != edit.value:
                raise self._shared(path, seen[path].slot, want.slot)
            block, now = route[:-2], dig(self._chart.declared[want.slot.identity], edit.path[:-2])
            is_empty = not (dig(sandbox.values, block) or dig(draft.data, block))
            if is_amount(route) and is_empty and now:
                # Filling an empty block switches off the chart's own defaults for it.
                put(draft, sandbox.values, block, now)
            if edit.value is None and dig(draft.data, path) is not None:
                draft.remove(path)
            elif not same_value(edit.path, dig(draft.data, path, draft), edit.value):
                put(draft, sandbox.values, path, edit.value)
        return draft.data

    def _target_edits(self, sandbox: ChartSandbox, wants: list[_Want]) -> list[FileEdit]:
        values = self._chart.values
        edit = values.target_edit(self._with_values(values.in_target(), sandbox, wants))
        sandbox.replace_target(edit.content())
        self._verify(sandbox.render({}), wants)
        return [edit]

    def _verify(self, rendered: dict[Identity, Json], wants: list[_Want]) -> None:
        for slot, value in self._surprises(rendered, wants):
            raise self._unplanned(slot, value, wants)

    def _surprises(
        self, rendered: dict[Identity, Json], wants: list[_Want]
    ) -> Iterator[tuple[RenderedField, Any]]:
        """Other fields may follow the new values, as a checksum does. No other size may."""
        edits: dict[Identity, list[Edit]] = {identity: [] for identity in self._workloads}
        for want in wants:
            edits.setdefault(want.slot.identity, []).append(want.edit)
        for identity, own in edits.items():
            expected = apply_edits(self._chart.declared[identity], own)
            actual = rendered.get(identity, {} if own else expected)
            for path in (edit.path for edit in differences(expected, actual)):
                matters = is_amount(path) or is_placement(path) or any(e.path == path for e in own)
                if matters and not same_value(path, dig(expected, path), dig(actual, path)):
                    yield RenderedField(identity, path), dig(actual, path)

    def _unplanned(self, slot: RenderedField, value: Any, wants: list[_Want]) -> PodsizeError:
        for want in wants:
            is_alike = want.edit.path[-1] == slot.path[-1] and want.edit.value == value
            if is_alike and want.slot != slot:
                return self._shared(self._routes[want.slot], want.slot, slot)
        return PodsizeError(
            f"{self._chart.folder}: with the new values, {self._name(slot)} would not come out "
            f"as planned. Check the policy's helm.resources and --set. Or: {_POST_RENDER.lower()}."
        )

    def _shared(self, route: Path, first: RenderedField, second: RenderedField) -> PodsizeError:
        return PodsizeError(
            f"{self._chart.folder}: the value {path_text(route)} sets both {self._name(first)} "
            f"and {self._name(second)}, which must differ. {_POST_RENDER}, or size them alike."
        )

    def _name(self, slot: RenderedField) -> str:
        return f"{self._describe(slot)} in {slot.identity.key}"

    def _warn(self, code: Code, change: Change, text: str) -> None:
        key, file = change.manifest.key, change.manifest.document.file
        finding = Finding(code.slug, code.severity, text, file, None, key)
        self._findings.append(finding)


def _holder(path: Path) -> Path:
    """The field that a chart takes from one value."""
    depth = next((i for i, step in enumerate(path, 1) if step in WHOLE_FIELDS), len(path))
    return path[:depth]


def _leads_somewhere(values: Json, path: Path) -> bool:
    """Whether a mapping is at `path`, or can be put there."""
    value: Any = values
    for step in path:
        fits = isinstance(value, dict | None) if isinstance(step, str) else dig(value, (step,))
        if not fits:
            return False
        value = dig(value, (step,))
    return isinstance(value, dict | None)
