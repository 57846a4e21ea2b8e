"""Karpenter's NodePools."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from msgspec.structs import replace

from podsize._cluster.pools.instances import instances, size_bounds
from podsize._cluster.pools.pool import (
    INSTANCE_TYPE,
    NODES,
    ONE_NODE,
    Machine,
    Pool,
    lasting_taints,
    machines_like,
    relabelled,
    whole_number,
)
from podsize._cluster.scheduling.constraints import Taint
from podsize._cluster.scheduling.nodes import ZONE, Node
from podsize._model.objects.fields import Field
from podsize._model.objects.selectors import (
    NODE_OPERATORS,
    Requirement,
    Selector,
    equal_to,
    matches,
    read_requirements,
)
from podsize._model.values.amounts import CPU, WHOLE, Amounts, ceil_div, weighted_sum

POOL_LABEL = "karpenter.sh/nodepool"

_ARCH = "kubernetes.io/arch"
_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_DEFAULT_LABELS = {"kubernetes.io/os": "linux", _ARCH: "amd64", _CAPACITY_TYPE: "on-demand"}
_PROVIDERS = ("kubernetes.io", "k8s.aws", "amazonaws.com", "azure.com", "gke.io", "google.com")
_INCLUSIVE = {"Gte": ("Gt", -1), "Lte": ("Lt", 1)}
_MOST_VARIANTS = 64


def is_provider_label(key: str) -> bool:
    """Karpenter sets such a label as a pod asks. The NodePool must name any other label."""
    domain = key.partition("/")[0] if "/" in key else ""
    return domain.endswith(_PROVIDERS) or domain.startswith("karpenter.")


def read_node_pool(
    name: str, root: Field, members: Sequence[Node], zones: Sequence[str], in_use: Amounts
) -> Pool:
    """`zones` are the cluster's. `in_use` is what its status says of its nodes."""
    spec, template = root["spec"], root["spec"]["template"]
    labels = {**template["metadata"]["labels"].texts(), POOL_LABEL: name}
    requirements = (*_read_requirements(template["spec"]["requirements"]), *equal_to(labels))
    taints = tuple(
        Taint(each["key"].required().text(), each["value"].text(), each["effect"].text())
        for each in template["spec"]["taints"].items()
    )
    limits = spec["limits"].amounts()
    if spec["replicas"]:
        limits[NODES] = spec["replicas"].count(0) * WHOLE
    taken = weighted_sum((_capacity(node), 1) for node in members)
    left = {r: max(n - max(taken.get(r, 0), in_use.get(r, 0)), 0) for r, n in limits.items()}
    title = f"NodePool {name}"
    if root.reporter.errors:
        return Pool(name, title, may_set=lambda _: True, doubt="it cannot be read")
    group = template["spec"]["nodeClassRef"]["group"].text("aws")
    is_on_aws = "aws" in group or "amazon" in group
    found = list(_machines(requirements, members, is_on_aws))
    own_zones = sorted({node.labels[ZONE] for node in members if ZONE in node.labels})
    variants = list(islice(_variants(requirements, own_zones or zones), _MOST_VARIANTS))
    machines = [
        relabelled(each._replace(node=replace(each.node, taints=taints)), variant)
        for each in found
        for variant in variants
        if variant.get(_ARCH) in (None, each.node.labels.get(_ARCH, variant.get(_ARCH)))
    ]
    return Pool(
        name,
        title,
        [relabelled(each, {**_DEFAULT_LABELS, **each.node.labels}) for each in machines],
        left=left,
        bounds=size_bounds(requirements),
        taints=taints,
        requirements=requirements,
        may_set=is_provider_label,
        given=len(members),
        sized_by=_sized_by(requirements),
        limits=limits,
    )


def _sized_by(requirements: Selector) -> str:
    keys = (rule.key.rpartition("/")[2] for rule in requirements if _is_of_the_machine(rule.key))
    names = " and ".join(dict.fromkeys(keys))
    return names and f"its requirements on {names}"


def unread_node_pool(name: str, members: Sequence[Node]) -> Pool:
    """Make a pool for Nodes that name a NodePool which was not given."""
    return Pool(
        name,
        f"NodePool {name}",
        taints=lasting_taints(members[0]),
        requirements=equal_to({POOL_LABEL: name}),
        may_set=lambda key: is_provider_label(key) or key in members[0].labels,
        doubt="it was not given",
    )


def _read_requirements(field: Field) -> Iterator[Requirement]:
    for rule in read_requirements(field, (*NODE_OPERATORS, *_INCLUSIVE)):
        number = whole_number(rule.values[0]) if rule.values else None
        if rule.operator in ("Gt", "Lt", *_INCLUSIVE) and number is None:
            field.invalid(f"compares {rule.key} with {rule.values[0]}, which is no whole number.")
        elif rule.operator in _INCLUSIVE:
            operator, step = _INCLUSIVE[rule.operator]
            yield Requirement(rule.key, operator, (str((number or 0) + step),))
        else:
            yield rule


def _capacity(node: Node) -> Amounts:
    """Limits count a node's capacity, which a file may leave out."""
    cpus = ceil_div(node.allocatable.get(CPU, 0), WHOLE) * WHOLE
    return {**node.allocatable, CPU: cpus, **node.capacity, **ONE_NODE}


def _machines(
    requirements: Selector, members: Sequence[Node], is_on_aws: bool
) -> Iterator[Machine]:
    of_size = tuple(rule for rule in requirements if _is_of_the_machine(rule.key))
    for machine in machines_like(members, _capacity):
        labels = machine.node.labels
        if matches(tuple(rule for rule in of_size if rule.key in labels), labels):
            yield machine
    for name, labels, capacity, allocatable in instances(requirements) if is_on_aws else ():
        yield Machine(name, Node(name, labels, allocatable, ()), capacity, is_estimate=True)


def _is_of_the_machine(key: str) -> bool:
    return key == INSTANCE_TYPE or "/instance-" in key or "/sku-" in key


def _variants(requirements: Selector, zones: Sequence[str]) -> Iterator[Mapping[str, str]]:
    """Yield each set of labels that the pool may choose for any of its machines."""
    choices: dict[str, Sequence[str]] = {ZONE: zones} if zones else {}
    for rule in requirements:
        if rule.operator == "In" and not _is_of_the_machine(rule.key):
            choices[rule.key] = rule.values
    allowed = {
        key: [v for v in values if all(r.accepts(v) for r in requirements if r.key == key)]
        for key, values in sorted(choices.items(), key=lambda choice: choice[0] == ZONE)
    }
    return (dict(zip(allowed, values, strict=True)) for values in product(*allowed.values()))
