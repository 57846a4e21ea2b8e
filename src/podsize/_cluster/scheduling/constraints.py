"""What a pod asks of a node besides room."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from podsize._model.objects.document import mappings_at
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import PREFERRED, REQUIRED, Pod
from podsize._model.objects.selectors import (
    NODE_OPERATORS,
    Requirement,
    Selector,
    equal_to,
    matches,
    read_requirements,
    read_selector,
)
from podsize._model.values.versions import COMPARING_TOLERATIONS

ANY_ADDRESS = "0.0.0.0"
CORDON = "node.kubernetes.io/unschedulable"

NAMESPACE_NAME = "kubernetes.io/metadata.name"
_COMPARISONS = dict.fromkeys(("Gt", "Lt"), COMPARING_TOLERATIONS)
_NUMBER = re.compile("0|-?[1-9][0-9]{0,18}")
_NO_POD: Selector = (Requirement("", "In"),)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @property
    def is_hard(self) -> bool:
        """Whether it keeps a pod out, and not only discourages it."""
        return self.effect in ("NoSchedule", "NoExecute")

    def __str__(self) -> str:
        return f"{self.key}={self.value}" if self.value else self.key


class TolerationRule(NamedTuple):
    key: str
    value: str | None
    """With None, the rule tolerates any value."""
    effect: str
    comparison: str = ""
    """With `Gt` or `Lt`, the taint's value must be a number above or below `value`."""

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.key in ("", taint.key)
            and (self._compares(taint) if self.comparison else self.value in (None, taint.value))
            and self.effect in ("", taint.effect)
        )

    def _compares(self, taint: Taint) -> bool:
        if not (self.value and _NUMBER.fullmatch(self.value) and _NUMBER.fullmatch(taint.value)):
            return False
        difference = int(taint.value) - int(self.value)
        return difference > 0 if self.comparison == "Gt" else difference < 0


class Port(NamedTuple):
    number: int
    protocol: str
    address: str


class NodeTerm(NamedTuple):
    labels: Selector
    fields: Selector


class AffinityTerm(NamedTuple):
    """A term of pod affinity or anti-affinity."""

    topology_key: str
    selector: Selector
    namespaces: frozenset[str] | None
    """With None, the term covers all namespaces."""
    exact: bool
    """It is False if the term picks namespaces by their labels, which are not known."""

    def selects(self, namespace: str, labels: Mapping[str, str]) -> bool:
        in_scope = self.namespaces is None or namespace in self.namespaces
        return in_scope and matches(self.selector, labels)


class SoleClaim(NamedTuple):
    """A PersistentVolumeClaim that one pod may use at a time."""

    namespace: str
    name: str


class SpreadRule(NamedTuple):
    topology_key: str
    selector: Selector | None
    max_skew: int
    min_domains: int
    honours_affinity: bool
    honours_taints: bool


class Constraints(Struct, frozen=True):
    node_name: str
    node_selector: Selector
    node_terms: tuple[NodeTerm, ...] | None
    tolerations: tuple[TolerationRule, ...]
    ports: tuple[Port, ...]
    anti_affinities: tuple[AffinityTerm, ...]
    spreads: tuple[SpreadRule, ...]
    unmodelled: tuple[str, ...]
    affinities: tuple[AffinityTerm, ...] = ()
    volume_terms: tuple[tuple[NodeTerm, ...], ...] = ()
    """For each volume that not every node can mount, the terms of which a node must match one."""
    sole_claims: tuple[SoleClaim, ...] = ()

    def tolerates(self, taint: Taint) -> bool:
        return any(toleration.tolerates(taint) for toleration in self.tolerations)


class Preferences(Struct, frozen=True):
    """The scheduler uses these to score nodes. They keep no pod off a node."""

    nodes: tuple[tuple[int, NodeTerm], ...]
    pods: tuple[tuple[int, AffinityTerm], ...]
    """The weight of anti-affinity is negative."""
    spreads: tuple[SpreadRule, ...]


def _node_condition(name: str, effect: str = "NoSchedule") -> TolerationRule:
    return TolerationRule(f"node.kubernetes.io/{name}", None, effect)


_DAEMON_TOLERATIONS = (
    *(_node_condition(name, "NoExecute") for name in ("not-ready", "unreachable")),
    *map(_node_condition, ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
)


def quiet_constraints(pod: Pod, namespace: str, *, daemon: bool = False) -> Constraints:
    """Read a pod's constraints without reporting their faults."""
    return read_constraints(
        Field.quiet(dict(pod.spec)), pod, namespace, daemon=daemon, has_gate=True
    )


def read_constraints(
    spec: Field, pod: Pod, namespace: str, *, daemon: bool, has_gate: bool
) -> Constraints:
    """`has_gate` says whether the cluster accepts the toleration operators `Gt` and `Lt`."""
    affinity, host_network = spec["affinity"], spec["hostNetwork"].flag()
    tolerations = tuple(read_toleration(t, has_gate=has_gate) for t in spec["tolerations"].items())
    if daemon:
        network = (_node_condition("network-unavailable"),) if host_network else ()
        tolerations += (*_DAEMON_TOLERATIONS, *network)
    apart, together = (
        tuple(_affinity_term(term, pod.labels, namespace) for term in affinity[k][REQUIRED].items())
        for k in ("podAntiAffinity", "podAffinity")
    )
    return Constraints(
        spec["nodeName"].text(),
        equal_to(spec["nodeSelector"].texts()),
        read_node_terms(affinity["nodeAffinity"][REQUIRED]),
        tolerations,
        tuple(_host_ports(pod, spec, host_network)),
        tuple(term for term in apart if term.selector is not _NO_POD),
        _spreads(spec, pod.labels, "DoNotSchedule"),
        ("resource claims",) if spec["resourceClaims"].sequence() else (),
        together,
    )


def read_preferences(pod: Pod, namespace: str) -> Preferences:
    spec = Field.quiet(dict(pod.spec))
    affinity = spec["affinity"]
    nodes = (
        (item["weight"].count(0), _node_term(item["preference"]))
        for item in affinity["nodeAffinity"][PREFERRED].items()
    )
    pods = (
        (
            sign * item["weight"].count(0),
            _affinity_term(item["podAffinityTerm"], pod.labels, namespace),
        )
        for kind, sign in (("podAffinity", 1), ("podAntiAffinity", -1))
        for item in affinity[kind][PREFERRED].items()
    )
    spreads = _spreads(spec, pod.labels, "ScheduleAnyway")
    return Preferences(tuple(each for each in nodes if any(each[1])), tuple(pods), spreads)


def read_toleration(field: Field, *, has_gate: bool = False) -> TolerationRule:
    allowed = _COMPARISONS if has_gate else ()
    operator = field["operator"].choice("Equal", "Exists", *allowed, gated=_COMPARISONS)
    value = None if operator == "Exists" else field["value"].text()
    comparison = operator if operator in _COMPARISONS else ""
    return TolerationRule(field["key"].text(), value, field["effect"].text(), comparison)


def compares_taints(pod: Pod) -> bool:
    tolerations = mappings_at(pod.spec, "tolerations")
    return any(str(each.get("operator")) in _COMPARISONS for each in tolerations)


def other_scheduler(pod: Pod) -> str:
    """Name the pod's scheduler, unless it is the default one."""
    name = str(pod.spec.get("schedulerName") or "")
    return "" if name == "default-scheduler" else name


def _node_term(term: Field) -> NodeTerm:
    return NodeTerm(
        read_requirements(term["matchExpressions"], NODE_OPERATORS),
        read_requirements(term["matchFields"], ("In", "NotIn")),
    )


def read_node_terms(required: Field) -> tuple[NodeTerm, ...] | None:
    if not required:
        return None
    terms = map(_node_term, required["nodeSelectorTerms"].items())
    # An empty term matches no node.
    return tuple(term for term in terms if any(term))


def _host_ports(pod: Pod, spec: Field, host_network: bool) -> Iterator[Port]:
    for container in pod.containers:
        ports = container.fields.get("ports") if container.role != "init" else None
        for port in Field(ports, (*container.path, "ports"), spec.reporter).items():
            number = port["hostPort"].count(0) or (host_network and port["containerPort"].count(0))
            if number:
                yield Port(number, port["protocol"].text("TCP"), port["hostIP"].text(ANY_ADDRESS))


def _pod_selector(term: Field, labels: Mapping[str, str]) -> Selector | None:
    selector = read_selector(term["labelSelector"])
    if selector is None:
        return None
    own = (
        Requirement(key, operator, (labels[key],))
        for name, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
        for key in (item.text() for item in term[name].items())
        if isinstance(labels.get(key), str)
    )
    return tuple(dict.fromkeys((*selector, *own)))


def _affinity_term(term: Field, labels: Mapping[str, str], namespace: str) -> AffinityTerm:
    key, selector = term["topologyKey"].required().text(), _pod_selector(term, labels)
    if selector is None:
        return AffinityTerm(key, _NO_POD, frozenset(), True)
    named = frozenset(item.text() for item in term["namespaces"].items())
    picking = read_selector(term["namespaceSelector"])
    if picking is None:
        return AffinityTerm(key, selector, named or frozenset((namespace,)), True)
    if len(picking) == 1 and picking[0][:2] == (NAMESPACE_NAME, "In"):
        return AffinityTerm(key, selector, named.union(picking[0].values), True)
    return AffinityTerm(key, selector, None, not picking)


def _spreads(spec: Field, labels: Mapping[str, str], when: str) -> tuple[SpreadRule, ...]:
    return tuple(
        _spread(item, labels)
        for item in spec["topologySpreadConstraints"].items()
        if item["whenUnsatisfiable"].choice("DoNotSchedule", "ScheduleAnyway") == when
    )


def _spread(field: Field, labels: Mapping[str, str]) -> SpreadRule:
    return SpreadRule(
        field["topologyKey"].required().text(),
        _pod_selector(field, labels),
        field["maxSkew"].required().count(1, least=1),
        field["minDomains"].count(1, least=1),
        field["nodeAffinityPolicy"].choice("Honor", "Ignore") == "Honor",
        field["nodeTaintsPolicy"].choice("Ignore", "Honor") == "Honor",
    )
