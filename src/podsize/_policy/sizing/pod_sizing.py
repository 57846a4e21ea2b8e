"""One pod while its sizes are being decided."""

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.remarks import about
from podsize._admission.rules import Rules
from podsize._model.findings.finding import Code, Severity
from podsize._model.objects.document import Json
from podsize._model.objects.pod import Container, Pod, ResourceSlot, Side
from podsize._model.objects.workload import PodSet
from podsize._model.policy.spec import ComputeClass
from podsize._model.results.decisions import Decision
from podsize._model.values.keys import Path
from podsize._policy.catalog import Catalog
from podsize._policy.overrides.containers import ContainerOverrides


class Note(Struct, frozen=True, gc=False):
    code: Code
    path: Path
    text: str
    severity: Severity


class ContainerSizing:
    """One container's values so far, and the decisions that led to them."""

    __slots__ = ("asks", "compute_class", "container", "decisions", "limits", "requests")

    def __init__(self, container: Container, asks: ContainerOverrides) -> None:
        self.container = container
        self.asks = asks
        self.compute_class: ComputeClass | None = None
        self.requests = dict(container.requests)
        self.limits = dict(container.limits)
        self.decisions: dict[ResourceSlot, Decision] = {}

    def follow(self, leader: "ContainerSizing") -> None:
        """Give this container whatever values `leader` gets."""
        self.requests, self.limits, self.decisions = (
            leader.requests,
            leader.limits,
            leader.decisions,
        )

    def put(self, side: Side, resource: str, amount: int | None) -> None:
        values = self.requests if side == "requests" else self.limits
        if amount is None:
            values.pop(resource, None)
        else:
            values[resource] = amount

    def decide(self, side: Side, resource: str, decision: Decision) -> None:
        if (earlier := self.decisions.get((side, resource))) and earlier.origin != decision.origin:
            decision = replace(decision, overrides=earlier)
        self.put(side, resource, decision.amount)
        self.decisions[side, resource] = decision

    def request(self, resource: str) -> int | None:
        """A lone limit is also the request."""
        return self.requests.get(resource, self.limits.get(resource))


class PodSizing:
    def __init__(
        self,
        pod_set: PodSet,
        asks: list[ContainerOverrides],
        catalog: Catalog,
        rules: Rules,
        written: Json,
    ) -> None:
        self.pod_set = pod_set
        self.written = written
        """The object as it is now, with what podsize wrote earlier."""
        self.catalog = catalog
        self.rules = rules
        self.containers = [
            ContainerSizing(*pair) for pair in zip(pod_set.pod.containers, asks, strict=True)
        ]
        self.editable = [entry for entry in self.containers if entry.container.is_resizable]
        self._has_operator = False
        for entry in self.containers:
            self._has_operator |= entry.container.operator is not None
            if (injection := entry.container.injection) and injection.follows:
                entry.follow(
                    next(e for e in self.containers if e.container.name == injection.follows)
                )
        self.is_bounded = bool(rules.bounds or pod_set.pod.pod_level)
        """Whether admission can object to a derived value at all."""
        self.placement: dict[str, object] = {}
        self.notes: list[Note] = []

    @property
    def errors(self) -> list[Note]:
        return [note for note in self.notes if note.severity == "error"]

    def note(self, code: Code, path: Path, text: str, severity: Severity | None = None) -> None:
        self.notes.append(Note(code, path, about(self.pod_set, text), severity or code.severity))

    def pod(self) -> Pod:
        old = self.pod_set.pod
        containers = [each.container.sized(each.requests, each.limits) for each in self.containers]
        if self._has_operator:
            by_name = {container.name: container for container in containers}
            containers = [container.following(by_name) for container in containers]
        spec = {**old.spec, **self.placement} if self.placement else old.spec
        return Pod(tuple(containers), spec, old.labels, old.pod_level, old.overhead)
