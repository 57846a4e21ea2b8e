"""Which setting of a pool keeps it from adding a node for a pod, and by how much."""

from collections.abc import Iterator, Sequence

from podsize._cluster.pools.pool import NODES, Machine, Pool
from podsize._cluster.scheduling.constraints import Constraints
from podsize._cluster.scheduling.nodes import NodeIndex
from podsize._fit.nodes.demands import Demand
from podsize._model.values.amounts import CPU, MI, Amounts, human_amount, is_bytes, weighted_sum

DaemonNeeds = Sequence[tuple[Constraints, Amounts]]


def limit_setting(pool: Pool, resource: str) -> str:
    if pool.most is not None:
        return f"{pool.title} has max: {pool.most:,}"
    return f"{pool.title} has limits.{resource}: {human_amount(resource, pool.limits[resource])}"


def why_not(pool: Pool, demand: Demand) -> str:
    """Explain why none of the machines that a pool may have holds one of these pods."""
    for resource, need in demand.need.items():
        sizes = [b.most_allocatable.get(resource, need * b.has_others) for b in pool.bounds]
        if (most := max(sizes, default=0)) < need:
            # A bound from a machine's capacity lies just below it.
            most += not pool.is_exact and most > 0
            has, needs = (_amount(resource, amount) for amount in (most, need))
            return (
                f"the machines of {pool.title} have too little {resource}{_setting(pool)}: "
                f"{has if pool.is_exact else f'under {has}'} for a pod that needs {needs}"
            )
    large = (
        b
        for b in pool.bounds
        if all(b.most_allocatable.get(r, n) >= n for r, n in demand.need.items())
    )
    smallest = min((b.least_capacity for b in large), key=lambda c: c.get(CPU, 0), default={})
    needs_of = {r: max(smallest.get(r, 0), demand.need.get(r, 0)) for r in pool.left}
    return next(_over_limit(pool, needs_of), f"{pool.title} is at its limit")


def known_machines_lack(pool: Pool, demand: Demand, daemons: DaemonNeeds) -> str:
    """Explain why no known machine of a pool takes the pod. The text is empty if one does."""
    index = NodeIndex([machine.node for machine in pool.machines])
    masks = [(index.eligible(constraints, daemon=True), need) for constraints, need in daemons]
    lacks: list[tuple[float, str]] = []
    for number in index.members(index.eligible(demand.constraints)):
        machine, beside = pool.machines[number], [n for mask, n in masks if mask >> number & 1]
        need = weighted_sum((each, 1) for each in (demand.need, *beside))
        size = machine.node.allocatable
        share, resource = min((size.get(r, 0) / n, r) for r, n in need.items() if n)
        if share < 1:
            lacks.append((share, _too_small(pool, machine, resource, need, bool(beside))))
        elif limit := next(_over_limit(pool, machine.capacity), None):
            lacks.append((1 + 1 / share, limit))
        else:
            return ""
    share, text = max(lacks, default=(0, ""))
    # Without a setting that narrows its machines, a pool has larger ones than those it has added.
    return text if pool.is_exact or (pool.sized_by and (share > 1 or _is_estimated(pool))) else ""


def _is_estimated(pool: Pool) -> bool:
    return any(machine.is_estimate for machine in pool.machines)


def _too_small(pool: Pool, machine: Machine, resource: str, need: Amounts, daemons: bool) -> str:
    size = machine.node.allocatable.get(resource, 0)
    has, needs, short = (
        _amount(resource, n) for n in (size, need[resource], need[resource] - size)
    )
    what = "a node" if pool.is_exact else f"the largest known machine, {machine.name},"
    return (
        f"in {pool.title}{_setting(pool)}, {what} has {'about ' * machine.is_estimate}{has} of "
        f"{resource}, and the pod{' with the DaemonSets' * daemons} needs {needs}: {short} short"
    )


def _over_limit(pool: Pool, capacity: Amounts) -> Iterator[str]:
    for resource, left in pool.left.items():
        if (more := capacity.get(resource, 0) - left) > 0:
            fix = "raise it by 1" if resource == NODES else f"raise it by {_amount(resource, more)}"
            yield f"{limit_setting(pool, resource)}, and is at its limit: {fix} or more"


def _setting(pool: Pool) -> str:
    return pool.sized_by and f", by {pool.sized_by}"


def _amount(resource: str, amount: int) -> str:
    """Sizes that differ by little must not be rounded to the same figure."""
    is_odd = is_bytes(resource) and amount % (1024 * MI) and amount >= MI
    return f"{amount // MI}Mi" if is_odd else human_amount(resource, amount)
