"""The containers that one injector adds to one pod, and where they go."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.rules import Rules
from podsize._injection.instrumenting import instrumented
from podsize._injection.selection import ShownPod, has_any, is_among, templates_of
from podsize._injection.sizes import SlotValues, read_annotated, size_keys, slot_values
from podsize._injection.sources import SourceObjects, reference_of
from podsize._model.errors import shown
from podsize._model.findings.codes import Injecting
from podsize._model.objects.pod import (
    SIDES,
    Container,
    Injection,
    Pod,
    Role,
    SizeAnnotations,
)
from podsize._model.policy.injectors import InjectedContainer, Injector, NativeValues, ObjectSource
from podsize._model.values.keys import Path
from podsize._model.values.versions import KubeVersion

AS_OBSERVED = "as in the running pods"


class Addition(NamedTuple):
    container: Container
    first: bool
    before: str | None = None
    """The pod's own init container that it must precede."""


class Sighting(Struct, frozen=True):
    """The containers of one injector that running pods have."""

    containers: Mapping[str, Container]
    template: ShownPod
    """The template that the running pods were made from."""


class Installation(Struct, frozen=True):
    """An injector, with all that it consults besides the pod."""

    injector: Injector
    confirmed: bool
    """Whether the policy has an entry for it, so that its defaults are no assumption."""
    version: KubeVersion
    objects: SourceObjects


def described(injector: Injector, name: str) -> InjectedContainer | None:
    """Return the injector's container that may run under this name."""
    for each in injector.containers:
        repeated = injector.repeat_for and name.startswith(f"{each.name}-")
        if name == each.name or name in each.other_names or repeated:
            return each
    return None


def injected_container(
    name: str, role: Role, path: Path, values: SlotValues, injection: Injection
) -> Container:
    requests, limits = (
        {r: v.amount for (s, r), v in values.items() if s == side} for side in SIDES
    )
    injection = replace(injection, bases={slot: value.basis for slot, value in values.items()})
    return Container(requests, limits, name, role, path, None, injection=injection)


class Additions:
    def __init__(
        self, installation: Installation, candidate: ShownPod, by: str, seen: Sighting | None
    ) -> None:
        self._installation, self._injector = installation, installation.injector
        self._candidate, self._by, self._seen = candidate, by, seen
        self._annotated = read_annotated(self._injector, candidate)
        self._native = self._is_native()
        self.doubts: list[str] = []
        self._targets = self._instrumented() if self._injector.languages else {}
        found: dict[str, Addition] = {}
        for suffix in self._suffixes():
            for spec in self._injector.containers:
                for addition in self._additions(spec, suffix):
                    found.setdefault(addition.container.name, addition)
        self.found = list(found.values())

    def _instrumented(self) -> Mapping[str, Container | None]:
        """Return the switches of the languages that take effect, each with its first container."""
        injector, seen = self._injector, self._seen
        found = instrumented(injector, self._candidate)
        if seen and found.complaints and instrumented(injector, seen.template).complaints:
            running = (described(injector, name) for name in seen.containers)
            switches = {spec.sized_by.annotation for spec in running if spec and spec.sized_by}
            # The running pods show that this installation does not keep to the rule.
            if ignored := (switches & injector.languages.keys()) - found.targets.keys():
                return dict.fromkeys(ignored) | dict(found.targets)
        for key, text in found.complaints.items():
            self._candidate.field(key).report(Injecting.INJECTOR_IGNORES, text)
        return found.targets

    def _asks_native(self, candidate: ShownPod) -> bool | None:
        injector, written = self._injector, candidate.annotations
        if injector.namespace_sizes:
            written = {**candidate.namespace.annotations, **written}
        key = next(filter(written.get, injector.native_annotations), None)
        if key is None:
            return None
        values = injector.native_values or NativeValues()
        for is_native, globs in ((False, values.regular), (True, values.native)):
            if is_among(written[key], globs):
                return is_native
        text = f"{key} is {shown(written[key])}, which {injector.name} cannot read, so it"
        fix = 'Write "true" or "false".'
        candidate.field(key).report(Injecting.INJECTOR_IGNORES, f"{text} ignores it. {fix}")
        return None

    def _is_native(self) -> bool:
        injector, seen = self._injector, self._seen
        if (asked := self._asks_native(self._candidate)) is not None:
            return asked
        is_usual = seen and injector.default_template in templates_of(injector, seen.template)
        if seen and is_usual and self._asks_native(seen.template) is None:
            roles = {container.role for container in seen.containers.values()} - {"init"}
            if roles:
                return "sidecar" in roles
        if injector.native is None and injector.native_since:
            return self._installation.version >= KubeVersion.parse(injector.native_since)
        return bool(injector.native)

    def _suffixes(self) -> list[str]:
        names = self._candidate.annotations.get(self._injector.repeat_for, "").split(",")
        return [f"-{name.strip()}" for name in names] if len(names) > 1 else [""]

    def _additions(self, spec: InjectedContainer, suffix: str) -> Iterator[Addition]:
        if self._is_omitted(spec, self._candidate):
            return
        name, running = spec.name + suffix, None
        if seen := self._seen:
            running = next(filter(None, map(seen.containers.get, (name, *spec.other_names))), None)
            # This installation does without it, as Linkerd's does with its CNI plugin.
            if not (running or suffix or spec.sized_by or self._is_omitted(spec, seen.template)):
                return
        confirmed = self._installation.confirmed
        basis = f"the policy's {self._by}" if confirmed else f"{self._injector.name}'s default"
        values = slot_values(spec.resources or self._injector.resources, basis)
        injection = Injection(self._by, assumed=not (confirmed or running))
        if spec.sized_by:
            yield from self._sized_by_object(spec, spec.sized_by, values, running, injection)
            return
        if spec.resources is None and self._injector.size_annotations:
            if running and seen:
                # What the old template's annotations set says nothing of the installation.
                then = read_annotated(self._injector, seen.template)
                shown = slot_values(running, AS_OBSERVED).items()
                values = {slot: value for slot, value in values.items() if slot in then.replaced}
                values |= {slot: value for slot, value in shown if slot not in then.replaced}
                unseen = then.replaced - self._annotated.replaced
                injection = replace(injection, assumed=bool(unseen) and not confirmed)
            values = self._annotated.over(values)
            assumed = injection.assumed and not self._annotated.is_complete
            injection = replace(injection, assumed=assumed, annotations=self._size_annotations())
        elif running:
            values = slot_values(running, AS_OBSERVED)
        yield self._addition(spec, running.name if running else name, values, injection)

    def _is_omitted(self, spec: InjectedContainer, candidate: ShownPod) -> bool:
        injector, written = self._injector, candidate.annotations
        is_wanted = not spec.only_if or has_any(written, spec.only_if)
        template = spec.template or injector.default_template
        is_listed = template in templates_of(injector, candidate)
        return not (is_wanted and is_listed) or has_any(written, spec.omitted_if)

    def _size_annotations(self) -> SizeAnnotations | None:
        injector, candidate = self._injector, self._candidate
        if not candidate.annotatable:
            return None
        rule = injector.size_rule or "each"
        return SizeAnnotations(size_keys(injector), rule, injector.unset)

    def _sized_by_object(
        self,
        spec: InjectedContainer,
        source: ObjectSource,
        defaults: SlotValues,
        running: Container | None,
        injection: Injection,
    ) -> Iterator[Addition]:
        candidate, objects = self._candidate, self._installation.objects
        reference = reference_of(source.annotation, candidate)
        is_language = source.annotation in self._injector.languages
        if reference is None or (is_language and source.annotation not in self._targets):
            return
        field, name = candidate.field(source.annotation), self._injector.name
        found = objects.find(source, reference, candidate.namespace.name)
        if found is None and running:
            yield self._addition(spec, spec.name, slot_values(running, AS_OBSERVED), injection)
        elif found is None and spec.resources:
            yield self._addition(spec, spec.name, defaults, injection)
        elif found is None:
            what = source.kind + ("" if reference == "true" else f" {reference}")
            text = f"{source.annotation} takes {spec.name} from the {what}, which was not given"
            field.report(Injecting.INJECTOR_SOURCE_MISSING, f"{text}. Add it to count that.")
            self.doubts.append(f"{name} adds {spec.name} from the {what}, which was not given")
        elif len(found) == 1:
            injection = replace(injection, assumed=False)
            for each in objects.init_containers(source, found[0]):
                values, path = slot_values(each, f"as in {found[0]}"), candidate.place.path
                yield Addition(
                    injected_container(each.name, each.role, path, values, injection), False
                )
            values = objects.values(source, found[0], defaults)
            yield self._addition(spec, spec.name, values, injection)
        else:
            needed = " and ".join(f"{path}: {value}" for path, value in source.where.items())
            cause = f"means any of {len(found)}" if found else f"names one without {needed}"
            text = f"{source.annotation} {cause}, so {name} adds no {spec.name}."
            field.report(Injecting.INJECTOR_IGNORES, f"{text} Name the {source.kind} to use.")

    def _addition(
        self, spec: InjectedContainer, name: str, values: SlotValues, injection: Injection
    ) -> Addition:
        role: Role = "init" if spec.type == "init" else "app"
        if spec.type == "sidecar" and self._native:
            role = "sidecar"
        position = (self._native and spec.native_position) or spec.position
        moved = has_any(self._candidate.annotations, spec.first_if)
        container = injected_container(name, role, self._candidate.place.path, values, injection)
        target = self._targets.get(spec.sized_by.annotation) if spec.sized_by else None
        before = target.name if target and target.role != "app" and role == "init" else None
        return Addition(container, moved or position == "first", before)


def merged(addition: Addition, own: Container, rules: Rules) -> Addition:
    """The pod's own container has been through defaulting by then, and wins key by key."""
    added, injection = addition.container, addition.container.injection
    assert injection
    taken = {
        "requests": {*own.requests, *own.limits, *rules.defaults.requests},
        "limits": {*own.limits, *rules.defaults.limits},
    }
    bases = {
        (side, r): basis for (side, r), basis in injection.bases.items() if r not in taken[side]
    }
    requests, limits = (
        {**{r: added.side(side)[r] for s, r in bases if s == side}, **own.side(side)}
        for side in SIDES
    )
    injection = Injection(injection.by, bases, injection.assumed and bool(bases), merged=True)
    container = replace(own.sized(requests, limits), role=added.role, injection=injection)
    return Addition(container, addition.first)


def with_leader(containers: Sequence[Container]) -> list[Container]:
    """If containers share annotations, size the one that keeps running. The others follow it."""
    leader = min(containers, key=lambda container: container.role == "init")
    return [
        replace(each, injection=replace(each.injection, follows=leader.name))
        if each.injection
        and each is not leader
        and (each.requests, each.limits) == (leader.requests, leader.limits)
        else each
        for each in containers
    ]


def with_additions(pod: Pod, additions: Sequence[Addition]) -> Pod:
    """An addition takes the place of the pod's container with its name."""
    added = {addition.container.name: addition.container for addition in additions}
    if sharing := [c for c in added.values() if c.injection and c.injection.annotations]:
        added |= {container.name: container for container in with_leader(sharing)}
    ordered = [added[each.container.name] for each in additions if each.first]
    for own in (container for container in pod.containers if container.name not in added):
        ordered += (added[each.container.name] for each in additions if each.before == own.name)
        ordered.append(own)
    placed = {container.name for container in ordered}
    ordered += (container for name, container in added.items() if name not in placed)
    return replace(pod, containers=tuple(sorted(ordered, key=lambda c: c.role == "app")))
