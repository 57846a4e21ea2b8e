"""A workload as its queue lets it in: with its flavors' placement, and perhaps with fewer pods."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_
from typing import Any

from msgspec.structs import replace

from podsize._cluster.queues.kueue import Flavor
from podsize._fit.queues.decisions import QueueGrant
from podsize._model.results.analysis import PlannedPodSet, PlannedWorkload
from podsize._model.values.scenarios import Counts

_ANY_TAINT = {"operator": "Exists"}


def as_admitted(planned: PlannedWorkload, granted: Mapping[str, QueueGrant]) -> PlannedWorkload:
    pod_sets = tuple(
        _as_granted(s, granted[s.name]) if s.name in granted else s for s in planned.pod_sets
    )
    gang, fewer = planned.gang, {n: s.pods for n, s in granted.items() if s.pods is not None}
    if gang and fewer:
        gang = replace(gang, pods={n: min(p, fewer.get(n, p)) for n, p in gang.pods.items()})
    return replace(planned, pod_sets=pod_sets, gang=gang)


def _as_granted(pod_set: PlannedPodSet, grant: QueueGrant) -> PlannedPodSet:
    pod = pod_set.admission.pod
    placed = replace(pod, spec=_placed(pod.spec, grant.flavors))
    counts = pod_set.counts if grant.pods is None else Counts.fixed(grant.pods)
    return replace(pod_set, admission=replace(pod_set.admission, pod=placed), counts=counts)


def _placed(spec: Mapping[str, Any], sets: Sequence[Sequence[Flavor]] | None) -> Mapping[str, Any]:
    """Where the flavors vary or are not known, the pods may go wherever one would let them."""
    own, tolerations = spec.get("nodeSelector") or {}, spec.get("tolerations") or []
    if not (isinstance(own, dict) and isinstance(tolerations, list)):
        return spec
    if sets is None:
        return {**spec, "tolerations": [*tolerations, _ANY_TAINT]}
    labels = ({pair for flavor in each for pair in flavor.labels.items()} for each in sets)
    added = (t for each in sets for flavor in each for t in flavor.tolerations)
    selector = dict(sorted(reduce(and_, labels)))
    return {**spec, "nodeSelector": selector | own, "tolerations": [*tolerations, *added]}
