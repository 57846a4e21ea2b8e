"""Placement at admission: what a class may still set on a pod, and what must go with it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from podsize._admission.rules import Rules
from podsize._model.findings.codes import Refusal, Webhook
from podsize._model.findings.finding import Code
from podsize._model.objects.document import Json, dig
from podsize._model.objects.pod import Pod
from podsize._model.policy.spec import ComputeClass
from podsize._model.values.amounts import format_amounts
from podsize._policy.catalog import Catalog
from podsize._webhook.reviewing.cluster_view import ClusterView
from podsize._webhook.reviewing.recovering import RecoveredPod

Omissions = list[tuple[Code, str]]

_DEFAULT_TOLERATIONS = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
]


def applicable(
    catalog: Catalog,
    names: Iterable[str],
    recovered: RecoveredPod,
    *,
    pinned: bool,
    knows_cluster: bool,
) -> tuple[Catalog, Omissions]:
    """Take out of the named classes what they cannot give this pod, and say why."""
    classes = dict(catalog.classes)
    notes: Omissions = []
    for name in names:
        if name in classes and classes[name].placement:
            confirmed = _confirmed(classes[name], recovered, notes, knows_cluster)
            classes[name] = _unpinned(confirmed, recovered.declared, notes) if pinned else confirmed
    default = catalog.default and classes[catalog.default.name]
    return replace(catalog, classes=classes, default=default), notes


def _confirmed(
    compute_class: ComputeClass, recovered: RecoveredPod, notes: Omissions, knows_cluster: bool
) -> ComputeClass:
    cause = "does not exist. Create it" if knows_cluster else "cannot be looked up with no cluster"

    def confirm(name: str, field: str, kind: str, known: Mapping[str, object], code: Code) -> str:
        if not name or name in known or recovered.declared.spec.get(field):
            return name
        notes.append(
            (code, f"{field} of class {compute_class.name} is not set: {kind} {name} {cause}.")
        )
        return ""

    priority = confirm(
        compute_class.priority_class_name,
        "priorityClassName",
        "PriorityClass",
        recovered.rules.priorities,
        Refusal.MISSING_PRIORITY_CLASS,
    )
    runtime = confirm(
        compute_class.runtime_class_name,
        "runtimeClassName",
        "RuntimeClass",
        recovered.rules.runtime_classes,
        Refusal.MISSING_RUNTIME_CLASS,
    )
    return replace(compute_class, priority_class_name=priority, runtime_class_name=runtime)


def _unpinned(compute_class: ComputeClass, pod: Pod, notes: Omissions) -> ComputeClass:
    """Selecting other nodes would strand a pod whose node is already chosen."""
    affinity: Any = dict(compute_class.affinity or {})
    selected = compute_class.node_selector.items() <= (pod.spec.get("nodeSelector") or {}).items()
    wanted = _node_expressions(affinity.pop("nodeAffinity", None))
    own = _node_expressions(dig(pod.spec.get("affinity"), ("nodeAffinity",)))
    if not selected or wanted not in ([], own):
        text = (
            f"its node is already chosen, so class {compute_class.name} selects none for it. "
            "To apply that, use podsize render on its manifest."
        )
        notes.append((Webhook.PINNED_TO_NODE, text))
    return replace(compute_class, node_selector={}, affinity=affinity or None)


def _node_expressions(affinity: Json | None) -> list[object]:
    """Return the terms' expressions, but not `matchFields`, where a DaemonSet names the node."""
    terms = dig(affinity, ("requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"))
    return [dig(term, ("matchExpressions",)) for term in terms or ()]


def placed_fields(placement: Mapping[str, Any], recovered: RecoveredPod, view: ClusterView) -> Json:
    """Return the pod spec's new values. None removes a field."""
    fields, spec = dict(placement), recovered.declared.spec
    if "tolerations" in fields:
        own = spec.get("tolerations") or []
        added = fields["tolerations"][len(own) :]
        fields["tolerations"] = [t for t in own if not _yields_to(t, added)] + added
    if name := fields.get("priorityClassName"):
        # The Priority plugin refuses stale values and fills in new ones, but only after the
        # first round of webhooks.
        again = recovered.marked
        fields["priority"] = recovered.rules.priorities[name] if again else None
        fields["preemptionPolicy"] = view.preemption_policy(name) if again else None
    if name := fields.get("runtimeClassName"):
        fields.update(_from_runtime_class(name, {**spec, **fields}, recovered.rules))
    return fields


def _yields_to(toleration: Json, others: list[Json]) -> bool:
    """A default toleration would hide a class's for the same taint: the first match counts."""
    return toleration in _DEFAULT_TOLERATIONS and any(
        all(other.get(field, "") in ("", toleration[field]) for field in ("key", "effect"))
        for other in others
    )


def _from_runtime_class(name: str, spec: Json, rules: Rules) -> Iterator[tuple[str, object]]:
    """Add the RuntimeClass's fields. On a second call the server does not, yet requires them."""
    runtime, own = rules.runtime_classes[name], spec.get("tolerations") or []
    if runtime.overhead and runtime.copyable:
        yield "overhead", format_amounts(runtime.overhead)
    if runtime.node_selector:
        yield "nodeSelector", {**(spec.get("nodeSelector") or {}), **runtime.node_selector}
    if runtime.tolerations:
        yield "tolerations", [*own, *(t for t in runtime.tolerations if t not in own)]
