"""The sizes that a Karpenter NodePool's requirements allow, and the EC2 instances among them."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from podsize._cluster.pools.pool import INSTANCE_TYPE, ONE_NODE, SizeBound, whole_number
from podsize._model.objects.selectors import Selector
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import CPU, GI, MEMORY, MI, STORAGE, WHOLE, Amounts

_AWS = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")
_AZURE = "karpenter.azure.com/sku-"
_GI_PER_CPU = {"c": 2, "m": 4, "r": 8}
_COMMON_CPUS = (2, 4, 8, 16, 32, 48, 64, 96)
_SIZE = re.compile(r"large|([0-9]{0,3})xlarge")
_FAMILY = re.compile("([cmr])([5-9])([a-z-]*)")
# Current instances of every common size exist for whatever these ask.
_MET = ("generation", "hypervisor", "cpu-manufacturer")


class Instance(NamedTuple):
    name: str
    labels: Mapping[str, str]
    capacity: Amounts
    allocatable: Amounts


def _rules(requirements: Selector, trait: str) -> Selector:
    keys = {prefix + trait for prefix in (*_AWS, _AZURE)}
    return tuple(rule for rule in requirements if rule.key in keys)


def _listed(rules: Selector) -> list[str] | None:
    """Return every value that the rules accept, if one of the rules lists values."""
    values = next((rule.values for rule in rules if rule.operator == "In"), None)
    return None if values is None else [v for v in values if all(r.accepts(v) for r in rules)]


def _types(requirements: Selector) -> list[str] | None:
    return _listed(tuple(rule for rule in requirements if rule.key == INSTANCE_TYPE))


def _cpus_of(size: str) -> int | None:
    found = _SIZE.fullmatch(size)
    return found and (2 if size == "large" else 4 * int(found[1] or 1))


def _size_of(cpus: int) -> str:
    return {2: "large", 4: "xlarge"}.get(cpus, f"{cpus // 4}xlarge")


def _at_most(rules: Selector) -> int | None:
    below = [whole_number(rule.values[0]) for rule in rules if rule.operator == "Lt"]
    numbers = [number - 1 for number in below if number is not None]
    if (listed := _listed(rules)) is not None:
        numbers.append(max((whole_number(value) or 0 for value in listed), default=0))
    return min(numbers, default=None)


def _cpu_counts(requirements: Selector) -> list[int] | None:
    """Return the allowed CPU counts, or None if the requirements do not list them."""
    if (listed := _listed(_rules(requirements, "cpu"))) is not None:
        return [number for number in map(whole_number, listed) if number]
    names = _types(requirements) or _listed(_rules(requirements, "size"))
    # The burstable families have 2 CPUs at every size up to large.
    sizes = (name.rpartition(".")[2] for name in names or ())
    counts = [
        2 if size in ("nano", "micro", "small", "medium") else _cpus_of(size) for size in sizes
    ]
    return None if not counts or None in counts else sorted(set(filter(None, counts)))


def size_bounds(requirements: Selector) -> list[SizeBound]:
    """A node always keeps something for itself, so pods get less than its capacity."""
    most_memory = _at_most(_rules(requirements, "memory"))
    memory = {} if most_memory is None else {MEMORY: max(most_memory * MI - 1, 0)}
    if (counts := _cpu_counts(requirements)) is not None:
        # A size that is named `medium` may also have 1 CPU.
        least = ({**ONE_NODE, CPU: (n if n > 2 else 1) * WHOLE} for n in counts)
        most = ({CPU: n * WHOLE - 1, **memory} for n in counts)
        return [SizeBound(*pair) for pair in zip(least, most, strict=True)]
    most_cpus = _at_most(_rules(requirements, "cpu"))
    cpu = {} if most_cpus is None else {CPU: max(most_cpus * WHOLE - 1, 0)}
    return [SizeBound(ONE_NODE, {**cpu, **memory})]


def instances(requirements: Selector) -> Iterator[Instance]:
    """Yield the allowed c, m and r instances, or none if nothing narrows the size."""
    types, cpu_rules = _types(requirements), _rules(requirements, "cpu")
    counts = _cpu_counts(requirements) or (_COMMON_CPUS if cpu_rules else ())
    if types is None:
        families = _listed(_rules(requirements, "family")) or _GI_PER_CPU
        types = [
            f"{family}.{_size_of(n)}" for n in counts for family in families if n in _COMMON_CPUS
        ]
    for name in types:
        if (found := _instance(name)) and _is_allowed(found, requirements):
            yield found


def _instance(name: str) -> Instance | None:
    family, _, size = name.partition(".")
    named, cpus = _FAMILY.fullmatch(family), _cpus_of(size)
    if not cpus or not (named or family in _GI_PER_CPU):
        return None
    memory = cpus * _GI_PER_CPU[family[0]] * GI
    traits = {"category": family[0], "cpu": str(cpus), "memory": str(memory // MI), "size": size}
    traits |= {"family": family, "generation": named[2]} if named else {}
    labels = {prefix + trait: value for prefix in _AWS for trait, value in traits.items()}
    if named:
        labels |= {
            INSTANCE_TYPE: name,
            "kubernetes.io/arch": "arm64" if "g" in named[3] else "amd64",
        }
    # Karpenter's own estimate: the hypervisor's share, EKS's reservations and the eviction margin.
    pods = 29 if cpus == 2 else 58 if cpus <= 8 else 234
    allocatable = {
        CPU: cpus * WHOLE - (70 if cpus == 2 else 70 + cpus * 5 // 2),
        MEMORY: (memory // MI * 925 // 1000 - 11 * pods - 355) * MI,
        STORAGE: 17 * GI,
        PODS: pods * WHOLE,
    }
    capacity = {**ONE_NODE, CPU: cpus * WHOLE, MEMORY: memory}
    return Instance(
        name if named else f"{cpus} CPUs, {memory // GI}Gi", labels, capacity, allocatable
    )


def _is_allowed(instance: Instance, requirements: Selector) -> bool:
    for rule in requirements:
        value = instance.labels.get(rule.key)
        is_trait = rule.key.startswith((*_AWS, _AZURE)) and not rule.key.endswith(_MET)
        if (value is not None or is_trait) and not rule.accepts(value):
            return False
    return True
