"""One pod through every injector.

Labels and annotations say which injectors act. Running pods, where there are any, correct that:
they show the installation's sizes, and containers that no known injector accounts for. A workload
whose own pods show nothing learns from its neighbours, the others in its namespace.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from podsize._admission.rules import Rules
from podsize._injection.catalog import injectors_with, sources_of
from podsize._injection.containers import (
    AS_OBSERVED,
    Addition,
    Additions,
    Installation,
    Sighting,
    injected_container,
    merged,
    with_additions,
)
from podsize._injection.misplaced import Misplaced
from podsize._injection.observed import Neighbours, Observed, unexplained
from podsize._injection.selection import (
    ShownPod,
    acts_on,
    any_holds,
    check_namespace,
    check_switches,
    heeds_namespaces,
    unknown_templates,
)
from podsize._injection.sizes import size_keys, slot_values
from podsize._injection.sources import SourceObjects
from podsize._model.findings.codes import Injecting
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Container, Injection, Pod
from podsize._model.policy.injectors import OBSERVED, Injector
from podsize._model.values.versions import KubeVersion


class Injected(Struct, frozen=True):
    pod: Pod
    doubts: tuple[str, ...]


class Injectors:
    def __init__(
        self, own: Sequence[Injector], manifests: Iterable[Manifest], version: KubeVersion
    ) -> None:
        injectors, confirmed = injectors_with(own), {entry.name for entry in own}
        self.objects = SourceObjects(manifests, sources_of(injectors))
        self.enabled = [injector for injector in injectors if injector.enabled]
        self._installations = [
            Installation(injector, injector.name in confirmed, version, self.objects)
            for injector in self.enabled
        ]
        self.misplaced = Misplaced(self.enabled)

    def inject(
        self,
        candidate: ShownPod,
        observed: Observed | None,
        neighbours: Neighbours,
        rules: Rules,
        *,
        by_operator: bool,
    ) -> Injected:
        """`by_operator` is for pods that an operator creates with no built-in controller."""
        pod, doubts = candidate.pod, list[str]()
        unknown = set(observed.extra if observed else ())
        for installation in self._installations:
            injector = installation.injector
            seen = observed.sighting(injector, observed.template or candidate) if observed else None
            unknown -= seen.containers.keys() if seen else set()
            by = _cause(injector, candidate, seen)
            if by and (seen or not (by_operator and injector.built_in_controllers_only)):
                if not (seen or installation.confirmed) and injector.size_annotations:
                    seen = neighbours.sighting(injector)
                additions = Additions(installation, candidate, by, seen)
                doubts += additions.doubts
                pod = with_additions(pod, list(_beside_own(injector, additions, pod, rules)))
        unknown -= {container.name for container in pod.containers}
        if observed and observed.template:
            pod = with_additions(pod, list(_as_observed(observed, unknown, candidate)))
        elif unknown:
            names = ", ".join(sorted(unknown))
            doubts.append(f"its running pods also have {names}, and their template was not given")
        return Injected(pod, tuple(doubts))

    def doubts_of_new(self, candidate: ShownPod, pod: Pod, neighbours: Neighbours) -> Iterator[str]:
        """Say what else may be added to `pod`, whose workload does not run yet."""
        injectors, namespace = self.enabled, candidate.namespace
        for injector in () if namespace.known else filter(heeds_namespaces, injectors):
            switches = (key for each in injector.never for key in each.pod_annotations)
            hints = candidate.annotations.keys() & {*size_keys(injector).values(), *switches}
            if hints and not any_holds((*injector.when, *injector.never), candidate):
                yield (
                    f"it has {min(hints)}, and Namespace {namespace.name}, which may switch "
                    f"{injector.name} on, was not given"
                )
        for injector in injectors:
            if (own := unknown_templates(injector, candidate)) and acts_on(injector, candidate):
                cause = f"podsize does not know what {injector.name}'s template {own[0]} adds"
                fix = "Use --cluster, or list it in the policy's emptyTemplates if that is nothing."
                field = candidate.field(injector.template_annotation)
                code = Injecting.INJECTOR_SOURCE_MISSING
                field.reporter.report(code, field.path, f"{cause}. {fix}", cause=cause)
                yield cause
        usual = neighbours.usual_additions(injectors) - {each.name for each in pod.containers}
        switched_off = [each for each in injectors if usual and any_holds(each.never, candidate)]
        if names := ", ".join(sorted(unexplained(usual, switched_off))):
            yield f"something adds {names} to most workloads that run in its namespace"


def _cause(injector: Injector, candidate: ShownPod, seen: Sighting | None) -> str | None:
    """Return the name under which an injector acts on this pod, or None if it does not."""
    selected = any_holds(injector.when, candidate)
    if not (selected or seen or injector.switches) or any_holds(injector.never, candidate):
        return None
    if not check_switches(injector, candidate, selected=selected):
        return None
    if selected:
        return injector.name if check_namespace(injector, candidate) else None
    # If the old template explains the running containers, the new one has switched them off.
    return OBSERVED if seen and not any_holds(injector.when, seen.template) else None


def _beside_own(
    injector: Injector, additions: Additions, pod: Pod, rules: Rules
) -> Iterator[Addition]:
    own = {container.name: container for container in pod.containers}
    for addition in additions.found:
        if addition.container.name not in own or injector.replaces:
            yield addition
        elif injector.merges:
            yield merged(addition, own[addition.container.name], rules)


def _as_observed(observed: Observed, names: set[str], candidate: ShownPod) -> Iterator[Addition]:
    """Add containers as they were seen. One that ran before the template's own goes first."""
    passed: set[bool] = set()
    for each in observed.pod.containers:
        if each.name not in observed.extra:
            passed.add(each.role == "app")
        elif each.name in names:
            yield Addition(_copy(each, candidate), (each.role == "app") not in passed)


def _copy(running: Container, candidate: ShownPod) -> Container:
    values, path = slot_values(running, AS_OBSERVED), candidate.place.path
    return injected_container(running.name, running.role, path, values, Injection(OBSERVED))
