"""Which value carries each change to a rendered object."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from podsize._engine.changes.layers import (
    Identity,
    by_identity,
    differences,
    is_amount,
    is_placement,
    layers_of,
    rests_on_policy,
)
from podsize._engine.changes.rendering import Change, joins_pod_group
from podsize._engine.changes.whole_cores import as_number, as_text
from podsize._model.errors import InvalidValueError, PodsizeError
from podsize._model.findings.codes import Writing
from podsize._model.findings.finding import Code, Finding
from podsize._model.objects.document import Document, Json, dig, path_text
from podsize._model.objects.edits import Draft, Edit, apply_edits
from podsize._model.objects.spelling import with_cores_as_text
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.values.keys import Path
from podsize._model.values.quantity import Quantity
from podsize._model.wording import some_of
from podsize._policy.overrides.flags import Flag
from podsize._policy.receipts import RECEIPT_PATH, same_value
from podsize._sources.helm.bare import BareRelease
from podsize._sources.helm.probing.probes import (
    MOST_RENDERS,
    WHOLE_FIELDS,
    RenderedField,
    find_overrides,
    find_values,
    put,
)
from podsize._sources.helm.probing.sandboxes import Sandbox
from podsize._sources.helm.release import ReleaseSource
from podsize._system.programs import BuildError, UnavailableError
from podsize._write.request import ObjectField, WriteRequest
from podsize._write.wanted import Outcome


class FieldEdit(NamedTuple):
    """One edit to a rendered object."""

    field: RenderedField
    edit: Edit
    is_derived: bool
    change: Change

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.change.manifest.document, self.edit.path, self.edit.value)

    @property
    def group(self) -> RenderedField:
        """A request and its limit are written together or not at all."""
        identity, path = self.field
        return RenderedField(identity, (*path[:-2], path[-1]) if is_amount(path) else path)


class ValueEdit(NamedTuple):
    """One value of a release that has to change."""

    route: Path
    value: Any
    """None takes it away."""
    present: Any
    outcomes: Sequence[Outcome]
    old_list: Any
    new_list: Any
    """The first list on the route, before and after all changes to it."""


def value_edit(
    computed: Json, changed: Mapping[Path, Any], route: Path, outcomes: Sequence[Outcome]
) -> ValueEdit:
    """`changed` are all the values that change together."""
    draft, head = Draft({}), list_on(route)
    for path in (path for path in changed if head and path[: len(head)] == head):
        put(draft, computed, path, changed[path])
    lists = (dig(computed, head), dig(draft.data, head)) if head else (None, None)
    return ValueEdit(route, changed[route], dig(computed, route), outcomes, *lists)


def list_on(route: Path) -> Path | None:
    """The path of the first list that a route goes through."""
    return next((route[:i] for i, step in enumerate(route) if isinstance(step, int)), None)


class Router:
    """Finds the values for one release's changes."""

    def __init__(
        self, source: ReleaseSource, request: WriteRequest, findings: list[Finding]
    ) -> None:
        """It adds its warnings to `findings`."""
        self.findings, self.sandbox = findings, Sandbox(source)
        self.missed: list[ObjectField] = []
        """The changed fields that no value reaches."""
        self._name, self._declared, self._release = source.label, source.declared, source.release
        declared, changes = source.declared, request.changes_to(source)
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
        self._gave_up = False
        self._routes: dict[RenderedField, Path] = {}
        self._fed: dict[Path, set[RenderedField]] = {}

    @property
    def rests_on_policy(self) -> bool:
        return rests_on_policy(self._changes.values())

    def field_edits(self) -> Iterator[FieldEdit]:
        for identity, change in self._changes.items():
            declared = self._declared[identity]
            resized, wanted = layers_of(change, declared)
            derived = differences(resized, wanted) if identity in self._workloads else ()
            for is_derived, edits in ((False, differences(declared, resized)), (True, derived)):
                for edit in map(as_text, edits):
                    if edit.path != RECEIPT_PATH and not joins_pod_group(edit):
                        yield FieldEdit(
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

    def probe(self, wants: list[FieldEdit]) -> PodsizeError | None:
        """Find the values for these edits. Several releases may do this side by side."""
        sandbox = self.sandbox
        try:
            self._routes = dict(self._mapped(sandbox.values, wants))
            unmapped = [want.field for want in wants if want.field not in self._routes]
            found, self._gave_up, self._fed = find_values(sandbox, unmapped)
            self._routes |= found | find_overrides(sandbox, _crowded(wants, found, self._fed))
        except PodsizeError as error:
            return error
        return None

    def reachable(self, wants: list[FieldEdit]) -> list[FieldEdit]:
        """Return the edits for which `probe` found values, and warn of the others."""
        gave_up = self._gave_up
        lost = {want.group: want for want in wants if want.field not in self._routes}
        places: dict[RenderedField, list[FieldEdit]] = {}
        for group, want in lost.items():
            block = group.path[:-1] if is_amount(want.field.path) else group.path
            places.setdefault(RenderedField(group.identity, block), []).append(want)
        advice = self._advice("give the template a value for it")
        if isinstance(self._release, BareRelease) and self._release.flags:
            advice += " Note that --set beats every values file."
        if lost and gave_up:
            self._warn_of_giving_up([missed[0] for missed in places.values()])
        for missed in () if gave_up else places.values():
            text = f"no value of the chart reaches {self._describe(*(w.field for w in missed))}"
            text += f", so it stays. {advice}"
            self._warn(Writing.NO_HELM_VALUE, missed[0].change, text, cause=advice)
        left = (want for want in wants if want.group in lost)
        self.missed += (ObjectField(want.change.manifest.key, want.edit.path) for want in left)
        return [want for want in wants if want.group not in lost]

    def _warn_of_giving_up(self, missed: list[FieldEdit]) -> None:
        fields = some_of((self._named(want.field) for want in missed), most=3)
        text = (
            f"podsize stopped looking for values after {MOST_RENDERS} renders, as its trial values "
            f"kept breaking the templates. These stay as they are: {fields}. "
            "Name their values under helm.resources in the policy."
        )
        self._warn(Writing.PROBING_STOPPED, missed[0].change, text)

    def _mapped(self, values: Json, wants: list[FieldEdit]) -> Iterator[tuple[RenderedField, Path]]:
        for slot in (want.field for want in wants):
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

    def route_of(self, want: FieldEdit) -> Path:
        return self._routes[want.field]

    def values_for(self, wants: list[FieldEdit], beside: list[FieldEdit]) -> Json:
        """The values that carry `wants`. `beside` are all the changes that hold by then."""
        self._refuse_shared(wants, beside)
        draft, seen, numbers, sandbox = (
            Draft({}),
            dict[Path, FieldEdit](),
            list[Edit](),
            self.sandbox,
        )
        for want in wants:
            route, edit = self._routes[want.field], want.edit
            path = (*route, *edit.path[len(want.field.path) :])
            if seen.setdefault(path, want).edit.value != edit.value:
                raise self._shared(path, seen[path].field, want.field)
            block, now = route[:-2], dig(self._declared[want.field.identity], edit.path[:-2])
            is_empty = not (dig(sandbox.values, block) or dig(draft.data, block))
            if is_amount(route) and is_empty and now:
                # Filling an empty block switches off the chart's own defaults for it.
                put(draft, sandbox.values, block, now)
            if edit.value is None and dig(draft.data, path) is not None:
                draft.remove(path)
            elif not same_value(edit.path, dig(draft.data, path, draft), edit.value):
                put(draft, sandbox.values, path, edit.value)
                if (plain := as_number(edit, self._declared[want.field.identity])) is not edit:
                    numbers += [Edit(path, plain.value)] if is_amount(path) else []
        return self._with_numbers(draft.data, numbers) if numbers else draft.data

    def _with_numbers(self, values: Json, numbers: list[Edit]) -> Json:
        """Whole cores lose their quotes, unless the chart's schema or a template needs text."""
        plain = apply_edits(values, numbers)
        try:
            first, second = (
                with_cores_as_text([*map(self.sandbox.render(each).get, self._workloads)])
                for each in (plain, values)
            )
        except (BuildError, UnavailableError):
            return values
        return plain if first == second else values

    def _refuse_shared(self, wants: list[FieldEdit], beside: list[FieldEdit]) -> None:
        """No layer can help where probing saw one value reach two containers that must differ."""
        planned = {each.field: each.edit.value for each in beside}
        for want in wants:
            route, value = self._routes[want.field], want.edit.value
            for other in sorted(self._fed.get(route, ()), key=str):
                if other.identity in self._workloads and self._routes.get(other, route) == route:
                    stays = planned.get(other, dig(self._declared[other.identity], other.path))
                    is_alike = same_value(other.path, stays, value)
                    if not (is_alike or self._leader(other, value, beside)):
                        raise self._shared(route, want.field, other)

    def value_edits(self, values: Json, wants: list[FieldEdit]) -> Iterator[ValueEdit]:
        """`values` are those for `wants`."""
        computed, outcomes = self.sandbox.values, dict[Path, list[Outcome]]()
        changed = dict(_leaves(computed, values, ()))
        for want in wants:
            path = (*self._routes[want.field], *want.edit.path[len(want.field.path) :])
            related = [each for each in changed if each[: len(path)] == path[: len(each)]]
            if not related:
                changed[path] = want.edit.value
            for each in related or [path]:
                outcomes.setdefault(each, []).append(want.outcome)
        blocks = {self._routes[want.field][:-2]: want for want in wants}
        for route in changed:
            if route not in outcomes and (beside := blocks.get(route[:-2])):  # It is a preset.
                path = (*beside.edit.path[:-2], *route[-2:])
                outcomes[route] = [Outcome(beside.outcome.document, path, changed[route])]
            yield value_edit(computed, changed, route, outcomes.get(route, ()))

    def follower_test(self, wants: list[FieldEdit]) -> Callable[[Outcome], bool]:
        """Tells the loop which other sizes may change, and notes those that follow a value."""
        identities = {each.manifest.document: key for key, each in self._changes.items()}

        def may_follow(move: Outcome) -> bool:
            if (identity := identities.get(move.document)) is None:
                return False
            # It may have been in the file of derived values, and be there no longer.
            if same_value(move.path, dig(self._expected(identity, wants), move.path), move.value):
                return True
            field = RenderedField(identity, move.path)
            if leader := self._leader(field, move.value, wants):
                route = self._routes[leader.field]
                value = path_text(route[:-2] if is_amount(route) else route)
                name = f"{self._container(field)} in {identity.key}"
                text = f"the value {value} also sizes {name}, which will follow the change."
                self._warn(Writing.VALUE_SHARED, leader.change, text)
            return leader is not None

        return may_follow

    def _expected(self, identity: Identity, wants: list[FieldEdit]) -> Json:
        edits = (each.edit for each in wants if each.field.identity == identity)
        return apply_edits(self._declared[identity], edits)

    def is_as_planned(self, documents: Sequence[Document], wants: list[FieldEdit]) -> bool:
        """Whether the objects have the planned sizes and placement as they are."""
        actual = by_identity(each.data for each in documents)
        for identity in self._workloads:
            expected = self._expected(identity, wants)
            for edit in differences(expected, actual.get(identity, expected)):
                path, value = edit.path, edit.value
                is_off = not same_value(path, dig(expected, path), value)
                is_off &= is_amount(path) or is_placement(path)
                if is_off and not self._leader(RenderedField(identity, path), value, wants):
                    return False
        return True

    def _leader(self, slot: RenderedField, value: Any, wants: list[FieldEdit]) -> FieldEdit | None:
        """The change that a container may follow, because it only runs to completion.

        That is an init container of the same workload, or a job that loses no memory by it.
        """
        path, declared = slot.path, self._declared[slot.identity]
        if not is_amount(path) or any(want.field == slot for want in wants):
            return None
        is_job = slot.identity.key.kind in ("Job", "CronJob")
        is_safe = path[-2:] != ("limits", "memory") or _is_no_less(value, dig(declared, path))
        is_init = "initContainers" in path and dig(declared, (*path[:-3], "restartPolicy")) is None
        for want in wants:
            is_alike = want.field.path[-2:] == path[-2:] and same_value(
                path, want.edit.value, value
            )
            is_own = want.field.identity == slot.identity
            if is_alike and (is_init if is_own else is_job and is_safe):
                return want
        return None

    def _container(self, slot: RenderedField) -> str:
        role = "init container" if "initContainers" in slot.path else "container"
        return f"{role} {dig(self._declared[slot.identity], (*slot.path[:-3], 'name'))}"

    def _shared(self, route: Path, first: RenderedField, second: RenderedField) -> PodsizeError:
        return PodsizeError(
            f"{self._name}: the value {path_text(route)} sets both {self._named(first)} "
            f"and {self._named(second)}, which must differ. {self._advice('size them alike')}"
        )

    def _advice(self, fix: str) -> str:
        """Flux and Argo CD run no post-renderer of the user's."""
        if isinstance(self._release, BareRelease):
            return f"Use podsize as a post-renderer, or {fix}."
        return f"{fix[0].upper()}{fix[1:]}."

    def _named(self, slot: RenderedField) -> str:
        return f"{self._describe(slot)} in {slot.identity.key}"

    def _warn(self, code: Code, change: Change, text: str, cause: str = "") -> None:
        key, file = change.manifest.key, change.manifest.document.file
        finding = Finding(code.slug, code.severity, text, file, None, key, cause=cause)
        if finding not in self.findings:
            self.findings.append(finding)


def _leaves(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    """What `new` sets, without what it only has because Helm replaces lists whole."""
    if isinstance(new, dict) and new:
        for key, value in new.items():
            yield from _leaves(dig(old, (key,)), value, (*path, key))
    elif isinstance(new, list) and isinstance(old, list):
        yield from ((edit.path, edit.value) for edit in differences(old, new, path))
    else:
        yield path, new


def _crowded(
    wants: list[FieldEdit], found: dict[RenderedField, Path], fed: dict[Path, set[RenderedField]]
) -> list[RenderedField]:
    """The sizes of each container that shares a value with one that must differ."""
    values = {w.field: w.edit.value for w in wants if w.field in found and is_amount(w.field.path)}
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
