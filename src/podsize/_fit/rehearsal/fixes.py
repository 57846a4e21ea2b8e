"""Changes that may let a stalled release through. One is given only if every run then completes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from podsize._cluster.nodes import HOSTNAME, ZONE, Node, NodeIndex
from podsize._fit.rehearsal.runs import Run, Stall, Variation, runs_of
from podsize._fit.rehearsal.start import Start
from podsize._fit.rehearsal.state import OutOfStepsError
from podsize._fit.solver.search import Effort
from podsize._fit.wording import counted, some_of
from podsize._model.objects.workload import RollingUpdate, Share
from podsize._model.values.amounts import CPU, MEMORY, format_amount

_STEPS = 500_000
_STEPS_TO_PREPARE_PODS = 100
_MOST_RAISES = 8
_MOST_ZONES = 4
_MORE_NODES = (1, 2, 3, 4, 6, 8)


class Fixes:
    def __init__(
        self,
        start: Start,
        variation: Variation,
        stalls: Sequence[Stall],
        start_on: Callable[[NodeIndex], Start],
    ) -> None:
        self._start, self._variation, self._stalls = start, variation, stalls
        self._start_on, self._effort = start_on, Effort(_STEPS)

    def advice(self) -> str | None:
        """One way that needs no more room, and one that makes room, as far as there are any."""
        if any(stall.kind == "admission" for stall in self._stalls):
            return None
        ways = []
        with suppress(OutOfStepsError):
            ways.append(self._quota())
            ways.append(self._strategy() or self._order())
            ways.append(None if ways[0] else self._nodes())
        found = [way for way in ways if way]
        return (
            " Or ".join([found[0], *(w[0].lower() + w[1:] for w in found[1:])]) if found else None
        )

    def _failure(self, variation: Variation, start: Start | None = None) -> Run | None:
        runs = runs_of(start or self._start, variation, self._effort)
        return next((run for run in runs if run.stalls), None)

    def _strategy(self) -> str | None:
        rolling = {
            stall.rollout: RollingUpdate(Share(0) if scale.per_node else now.max_surge, Share(1))
            for stall in self._stalls
            if (now := (scale := stall.rollout.workload.workload.scale).rolling_update)
            and stall.rollout.may_remove == 0
            and stall.rollout.replaces_pods
        }
        if not rolling or self._failure(replace(self._variation, rolling=rolling)):
            return None
        names = some_of(str(rollout.key) for rollout in rolling)
        text = f"Set maxUnavailable: 1 on {names}."
        if any(rollout.workload.workload.scale.per_node for rollout in rolling):
            text += " A DaemonSet then needs maxSurge: 0."
        if any(rollout.workload.replicas.declared == 1 for rollout in rolling):
            text += " With one replica, that means a moment with none."
        return text

    def _order(self) -> str | None:
        keys = list(dict.fromkeys(stall.rollout.key for stall in self._stalls))
        every = {each.rollout.key for each in self._start.pod_sets}
        for first in dict.fromkeys((*((key,) for key in keys[:3]), tuple(keys))):
            if len(first) < len(every) and not self._failure(replace(self._variation, first=first)):
                up = "it is" if len(first) == 1 else "they are"
                return f"Apply {some_of(map(str, first))} first, and the rest once {up} up."
        rest = every.difference(keys)
        if rest and not self._failure(replace(self._variation, first=rest)):
            return f"Apply {some_of(map(str, keys))} last, once the rest is up."
        return None

    def _quota(self) -> str | None:
        if not any(stall.refusal for stall in self._stalls):
            return None
        raised: dict[int, int] = {}
        for _ in range(_MOST_RAISES):
            run = self._failure(replace(self._variation, raised=dict(raised)))
            if run is None:
                return f"Raise {some_of(self._raised(n, more) for n, more in raised.items())}."
            refused = [(stall, stall.refusal) for stall in run.stalls if stall.refusal]
            if not refused:
                return None
            limit = refused[0][1].limit
            # One more pod gets a rollout moving, and then old pods make room.
            lacking = sum(
                r.amount * r.pods for s, r in refused if r.limit == limit and not _rolls(s)
            )
            spare = run.state.hard[limit] - run.state.used[limit]
            raised[limit] = raised.get(limit, 0) + (lacking or refused[0][1].amount) - spare
        return None

    def _raised(self, number: int, more: int) -> str:
        limit = self._start.limits[number]
        key = limit.usage.quota_key
        return f"{key.key} to {format_amount(key.resource, limit.hard + more)} in {limit.quota}"

    def _nodes(self) -> str | None:
        samples = self._samples()
        for count in _MORE_NODES:
            choices = [[sample] for sample in samples] + [samples] * (len(samples) > 1)
            for chosen in choices:
                if not self._failure(self._variation, self._with_more(chosen, count)):
                    return f"Add {' and '.join(_described(node, count) for node in chosen)}."
        return None

    def _samples(self) -> list[Node]:
        """In each zone, the largest node that a pending pod may use."""
        index, found = self._start.index, dict[str | None, Node]()
        pending = [stall.pending for stall in self._stalls if stall.kind == "nodes"]
        for pods, _ in islice((each for each in pending if each.node is None), _MOST_ZONES):
            nodes = sorted(
                (index.nodes[node] for node in pods.batch.nodes), key=_size, reverse=True
            )
            for node in nodes:
                found.setdefault(node.labels.get(ZONE), node)
        return sorted(found.values(), key=lambda node: node.name)[:_MOST_ZONES]

    def _with_more(self, samples: Sequence[Node], count: int) -> Start:
        start = self._start
        groups = len(start.pods) + len(start.capacity.residents) + len(start.index.nodes)
        if not self._effort.spend(groups * _STEPS_TO_PREPARE_PODS):
            raise OutOfStepsError
        added = (node for sample in samples for node in _copies(sample, count))
        return self._start_on(NodeIndex([*start.index.nodes, *added]))


def _rolls(stall: Stall) -> bool:
    return stall.rollout.replaces_pods and stall.rollout.old is not None


def _size(node: Node) -> tuple[int, int]:
    return node.allocatable.get(CPU, 0), node.allocatable.get(MEMORY, 0)


def _copies(node: Node, count: int) -> Iterator[Node]:
    for name in (f"{node.name}+{number}" for number in range(count)):
        labels = {**node.labels, HOSTNAME: name}
        yield replace(node, name=name, labels=labels, cordoned=False, is_new=True)


def _described(node: Node, count: int) -> str:
    nodes = "one node" if count == 1 else counted(count, "node")
    if node.pool:
        return f"{nodes} to pool {node.pool}"
    zone = f" in zone {node.labels[ZONE]}" if ZONE in node.labels else ""
    return f"{nodes} like {node.name}{zone}"
