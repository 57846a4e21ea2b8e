"""Which value carries each change, and whether the new values render as planned."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from podsize._engine.layers import (
    Identity,
    differences,
    is_amount,
    is_placement,
    layers_of,
)
from podsize._engine.rendering import Change, joins_pod_group
from podsize._engine.whole_cores import as_number, as_text
from podsize._model.errors import InvalidValueError, PodsizeError
from podsize._model.findings.codes import Writing
from podsize._model.findings.finding import Code, Finding
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.objects.edits import Draft, Edit, apply_edits
from podsize._model.objects.spelling import with_cores_as_text
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.values.keys import Path
from podsize._model.values.quantity import Quantity
from podsize._model.wording import some_of
from podsize._policy.receipts import RECEIPT_PATH, same_value
from podsize._policy.sizing.overrides import Flag
from podsize._system.programs import BuildError, UnavailableError
from podsize._write.helm.probing import (
    MOST_RENDERS,
    WHOLE_FIELDS,
    RenderedField,
    Sandbox,
    find_overrides,
    find_values,
    put,
)
from podsize._write.request import ObjectField, WriteRequest


class Want(NamedTuple):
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


class Router:
    """Finds the values for one release's changes, and checks what they render."""

    def __init__(
        self,
        name: str,
        declared: dict[Identity, Json],
        changes: Sequence[Change],
        request: WriteRequest,
        *,
        has_settings: bool = False,
        can_post_render: bool = False,
    ) -> None:
        """`changes` are those of the release's documents, in their order."""
        self.findings: list[Finding] = []
        self.missed: list[ObjectField] = []
        """The changed fields that no value reaches."""
        self._name, self._declared, self._has_settings = name, declared, has_settings
        self._can_post_render = can_post_render
        self._changes = dict(zip(declared, changes, strict=True))
        by_manifest = {id(each.workload.manifest): each for each in request.analysis.workloads}
        self._workloads = {
            identity: by_manifest[id(change.manifest)]
            for identity, change in self._changes.items()
            if id(change.manifest) in by_manifest
        }
        mapped = request.policy.helm.resources if request.policy else {}
        self._mapping = [
            Flag(target, tuple(target.split("/")), parse_path(mapped[target]))
            for target in sorted(mapped, key=lambda target: target.count("/"))
        ]
        self._routes: dict[RenderedField, Path] = {}

    def wants(self) -> Iterator[Want]:
        for identity, change in self._changes.items():
            declared = self._declared[identity]
            resized, wanted = layers_of(change, declared)
            derived = differences(resized, wanted) if identity in self._workloads else ()
            for is_derived, edits in ((False, differences(declared, resized)), (True, derived)):
                for edit in map(as_text, edits):
                    if edit.path != RECEIPT_PATH and not joins_pod_group(edit):
                        yield Want(
                            RenderedField(identity, _holder(edit.path)), edit, is_derived, change
                        )
            self._warn_of_generated(change)

    def _warn_of_generated(self, change: Change) -> None:
        is_outdated = change.declared is None and change.is_real
        if change.added or is_outdated:
            self.missed.append(ObjectField(change.manifest.key, ()))
        for new in change.added:
            text = f"its {new['kind']} is not written, because values cannot add an object."
            self._warn(Writing.NOT_IN_CHART, change, f"{text} {self._advice('add a template')}")
        if is_outdated:
            text = "it is out of date, and only its template can change it."
            self._warn(Writing.NOT_IN_CHART, change, f"{text} {self._advice('edit that')}")

    def reachable(self, sandbox: Sandbox, wants: list[Want]) -> list[Want]:
        self._routes = dict(self._mapped(sandbox.values, wants))
        unmapped = [want.slot for want in wants if want.slot not in self._routes]
        found, gave_up, fed = find_values(sandbox, unmapped)
        self._routes |= found | find_overrides(sandbox, _crowded(wants, found, fed))
        lost = {want.group: want for want in wants if want.slot not in self._routes}
        places: dict[RenderedField, list[Want]] = {}
        for group, want in lost.items():
            block = group.path[:-1] if is_amount(want.slot.path) else group.path
            places.setdefault(RenderedField(group.identity, block), []).append(want)
        advice = self._advice("give the template a value for it")
        if self._has_settings:
            advice += " Note that --set beats every values file."
        if lost and gave_up:
            self._warn_of_giving_up([missed[0] for missed in places.values()])
        for missed in () if gave_up else places.values():
            text = f"no value of the chart reaches {self._describe(*(w.slot for w in missed))}"
            self._warn(Writing.NO_HELM_VALUE, missed[0].change, f"{text}, so it stays. {advice}")
        left = (want for want in wants if want.group in lost)
        self.missed += (ObjectField(want.change.manifest.key, want.edit.path) for want in left)
        return [want for want in wants if want.group not in lost]

    def _warn_of_giving_up(self, missed: list[Want]) -> None:
        fields = some_of((self._named(want.slot) for want in missed), most=3)
        text = (
            f"podsize stopped looking for values after {MOST_RENDERS} renders, as its trial values "
            f"kept breaking the templates. These stay as they are: {fields}. "
            "Name their values under helm.resources in the policy."
        )
        self._warn(Writing.PROBING_STOPPED, missed[0].change, text)

    def _mapped(self, values: Json, wants: list[Want]) -> Iterator[tuple[RenderedField, Path]]:
        for slot in (want.slot for want in wants):
            names = self._container_at(slot)
            for rule in (rule for rule in self._mapping if names and rule.matches(*names)):
                if not _leads_somewhere(values, rule.value):
                    cause = f"the policy maps {rule.option} to {path_text(rule.value)}"
                    raise PodsizeError(f"{self._name}: {cause}, which is no mapping.")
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

    def route_of(self, want: Want) -> Path:
        return self._routes[want.slot]

    def with_values(self, values: Json, sandbox: Sandbox, wants: list[Want]) -> Json:
        draft, seen, numbers = Draft(values), dict[Path, Want](), list[Edit]()
        for want in wants:
            route, edit = self._routes[want.slot], want.edit
            path = (*route, *edit.path[len(want.slot.path) :])
            if seen.setdefault(path, want).edit.value != edit.value:
                raise self._shared(path, seen[path].slot, want.slot)
            block, now = route[:-2], dig(self._declared[want.slot.identity], edit.path[:-2])
            is_empty = not (dig(sandbox.values, block) or dig(draft.data, block))
            if is_amount(route) and is_empty and now:
                # Filling an empty block switches off the chart's own defaults for it.
                put(draft, sandbox.values, block, now)
            if edit.value is None and dig(draft.data, path) is not None:
                draft.remove(path)
            elif not same_value(edit.path, dig(draft.data, path, draft), edit.value):
                put(draft, sandbox.values, path, edit.value)
                if (plain := as_number(edit, self._declared[want.slot.identity])) is not edit:
                    numbers += [Edit(path, plain.value)] if is_amount(path) else []
        return self._with_numbers(draft.data, numbers, sandbox) if numbers else draft.data

    def _with_numbers(self, values: Json, numbers: list[Edit], sandbox: Sandbox) -> Json:
        """Whole cores lose their quotes, unless the chart's schema or a template needs text."""
        plain = apply_edits(values, numbers)
        try:
            first, second = (
                with_cores_as_text([*map(sandbox.render(each).get, self._workloads)])
                for each in (plain, values)
            )
        except (BuildError, UnavailableError):
            return values
        return plain if first == second else values

    def verify(self, rendered: dict[Identity, Json], wants: list[Want]) -> None:
        """Raise if a size is not as planned, unless it may follow one that is."""
        followers: dict[RenderedField, tuple[Want, list[RenderedField]]] = {}
        for slot, value in self._surprises(rendered, wants):
            leader = self._leader(slot, value, wants)
            if leader is None:
                raise self._unplanned(slot, value, wants)
            block = RenderedField(leader.slot.identity, leader.slot.path[:-2])
            followers.setdefault(block, (leader, []))[1].append(slot)
        for leader, slots in followers.values():
            route = self._routes[leader.slot]
            value = path_text(route[:-2] if is_amount(route) else route)
            names = some_of(f"{self._container(each)} in {each.identity.key}" for each in slots)
            text = f"the value {value} also sizes {names}, which will follow the change."
            self._warn(Writing.VALUE_SHARED, leader.change, text)

    def is_as_planned(self, rendered: dict[Identity, Json], wants: list[Want]) -> bool:
        return all(self._leader(*each, wants) for each in self._surprises(rendered, wants))

    def _leader(self, slot: RenderedField, value: Any, wants: list[Want]) -> Want | None:
        """The change that a container may follow, because it only runs to completion.

        That is an init container of the same workload, or a job that loses no memory by it.
        """
        path, declared = slot.path, self._declared[slot.identity]
        if not is_amount(path) or any(want.slot == slot for want in wants):
            return None
        is_job = slot.identity.key.kind in ("Job", "CronJob")
        is_safe = path[-2:] != ("limits", "memory") or _is_no_less(value, dig(declared, path))
        is_init = "initContainers" in path and dig(declared, (*path[:-3], "restartPolicy")) is None
        for want in wants:
            is_alike = want.slot.path[-2:] == path[-2:] and same_value(path, want.edit.value, value)
            is_own = want.slot.identity == slot.identity
            if is_alike and (is_init if is_own else is_job and is_safe):
                return want
        return None

    def _container(self, slot: RenderedField) -> str:
        role = "init container" if "initContainers" in slot.path else "container"
        return f"{role} {dig(self._declared[slot.identity], (*slot.path[:-3], 'name'))}"

    def _surprises(
        self, rendered: dict[Identity, Json], wants: list[Want]
    ) -> Iterator[tuple[RenderedField, Any]]:
        """Other fields may follow the new values, as a checksum does. No other size may."""
        edits: dict[Identity, list[Edit]] = {identity: [] for identity in self._workloads}
        for want in wants:
            edits.setdefault(want.slot.identity, []).append(want.edit)
        for identity, own in edits.items():
            expected = apply_edits(self._declared[identity], own)
            actual = rendered.get(identity, {} if own else expected)
            for path in (edit.path for edit in differences(expected, actual)):
                matters = is_amount(path) or is_placement(path) or any(e.path == path for e in own)
                if matters and not same_value(path, dig(expected, path), dig(actual, path)):
                    yield RenderedField(identity, path), dig(actual, path)

    def _unplanned(self, slot: RenderedField, value: Any, wants: list[Want]) -> PodsizeError:
        for want in wants:
            is_same = same_value(slot.path, want.edit.value, value)
            is_alike = want.edit.path[-1] == slot.path[-1] and is_same
            if is_alike and want.slot != slot:
                return self._shared(self._routes[want.slot], want.slot, slot)
        return PodsizeError(
            f"{self._name}: with the new values, {self._named(slot)} would not come out "
            "as planned. " + self._advice("check the policy's helm.resources and --set")
        )

    def _shared(self, route: Path, first: RenderedField, second: RenderedField) -> PodsizeError:
        return PodsizeError(
            f"{self._name}: the value {path_text(route)} sets both {self._named(first)} "
            f"and {self._named(second)}, which must differ. {self._advice('size them alike')}"
        )

    def _advice(self, fix: str) -> str:
        """Flux and Argo CD run no post-renderer of the user's."""
        if self._can_post_render:
            return f"Use podsize as a post-renderer, or {fix}."
        return f"{fix[0].upper()}{fix[1:]}."

    def _named(self, slot: RenderedField) -> str:
        return f"{self._describe(slot)} in {slot.identity.key}"

    def _warn(self, code: Code, change: Change, text: str) -> None:
        key, file = change.manifest.key, change.manifest.document.file
        finding = Finding(code.slug, code.severity, text, file, None, key)
        if finding not in self.findings:
            self.findings.append(finding)


def _crowded(
    wants: list[Want], found: dict[RenderedField, Path], fed: dict[Path, set[RenderedField]]
) -> list[RenderedField]:
    """The sizes of each container that shares a value with one that must differ."""
    values = {w.slot: w.edit.value for w in wants if w.slot in found and is_amount(w.slot.path)}
    blocks = {
        (slot.identity, slot.path[:-2])
        for slot, value in values.items()
        if any(other not in values or values[other] != value for other in fed.get(found[slot], ()))
    }
    return [slot for slot in values if (slot.identity, slot.path[:-2]) in blocks]


def _is_no_less(limit: Any, old: Any) -> bool:
    try:
        return limit is None or (old is not None and Quantity(limit) >= Quantity(old))
    except InvalidValueError:
        return False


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
