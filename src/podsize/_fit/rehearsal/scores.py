"""The default scheduler's scores and weights. Each is from 0 to 100, for each feasible node."""

from collections.abc import Iterator, Sequence
from math import log

from podsize._fit.rehearsal.pods import AlikePods
from podsize._fit.rehearsal.start import SCORED
from podsize._fit.rehearsal.state import RunState

_TAINTS, _NODE_AFFINITY, _SPREAD, _POD_AFFINITY = 3, 2, 2, 2


class Scores:
    def __init__(self, state: RunState) -> None:
        self._state = state
        nodes = state.start.index.nodes
        self._sizes = [[node.allocatable.get(r, 0) or 1 for node in nodes] for r in SCORED]

    def best(self, pods: AlikePods, nodes: Sequence[int]) -> int:
        if len(nodes) == 1:
            return nodes[0]
        totals = self._resources(pods, nodes)
        for weight, scores in self._others(pods, nodes):
            totals = [total + weight * score for total, score in zip(totals, scores, strict=True)]
        top = max(totals)
        return self._state.random.choice(
            [n for n, t in zip(nodes, totals, strict=True) if t == top]
        )

    def _resources(self, pods: AlikePods, nodes: Sequence[int]) -> list[int]:
        """Score the nodes by how much they have free, and how evenly CPU and memory are taken."""
        state = self._state
        cpu, memory = (pods.demand.need.get(resource, 0) for resource in SCORED)
        free_cpu, free_memory = (state.placement.free[resource] for resource in SCORED)
        (cpus, memories), (cpu_padding, memory_padding) = self._sizes, state.padding
        own_cpu, own_memory = state.start.padding[pods]
        evenness, scores = 100 if cpu or memory else 0, []
        for node in nodes:
            cpu_left, memory_left = free_cpu[node] - cpu, free_memory[node] - memory
            by_cpu = (cpu_left - cpu_padding[node] - own_cpu) * 100 // cpus[node]
            by_memory = (memory_left - memory_padding[node] - own_memory) * 100 // memories[node]
            least = ((by_cpu if by_cpu > 0 else 0) + (by_memory if by_memory > 0 else 0)) // 2
            deviation = abs(cpu_left / cpus[node] - memory_left / memories[node]) / 2
            scores.append(least + int((1 - deviation) * evenness))
        return scores

    def _others(self, pods: AlikePods, nodes: Sequence[int]) -> Iterator[tuple[int, list[int]]]:
        scoring = pods.scoring
        if scoring.taints:
            taints = [sum(mask >> node & 1 for mask in scoring.taints) for node in nodes]
            yield _TAINTS, [100 - score for score in _normalised(taints)]
        if scoring.nodes:
            liked = [sum(w for w, mask in scoring.nodes if mask >> node & 1) for node in nodes]
            yield _NODE_AFFINITY, _normalised(liked)
        if any(self._state.counts(counter) for _, counter in scoring.spreads):
            yield _SPREAD, self._spreads(pods, nodes)
        elif scoring.spreads and scoring.needs_every_label:
            yield _SPREAD, [100 * _is_labelled(pods, node) for node in nodes]
        if scoring.pods:
            yield _POD_AFFINITY, self._affinities(pods, nodes)

    def _spreads(self, pods: AlikePods, nodes: Sequence[int]) -> list[int]:
        scored = (
            [n for n in nodes if _is_labelled(pods, n)] if pods.scoring.needs_every_label else nodes
        )
        costs = [0.0] * len(scored)
        for skew, counter in pods.scoring.spreads:
            domains, count = [counter.domains[n] for n in scored], self._state.counts(counter).get
            weight = log(len(set(domains)) + 2)
            costs = [
                cost if domain is None else cost + count(domain, 0) * weight + skew - 1
                for cost, domain in zip(costs, domains, strict=True)
            ]
        whole = [int(cost + 0.5) for cost in costs]
        most, least = max(whole, default=0), min(whole, default=0)
        scores = [100 * (most + least - cost) // most if most else 100 for cost in whole]
        if len(scored) == len(nodes):
            return scores
        by_node = dict(zip(scored, scores, strict=True))
        return [by_node.get(node, 0) for node in nodes]

    def _affinities(self, pods: AlikePods, nodes: Sequence[int]) -> list[int]:
        sums = [0] * len(nodes)
        for weight, counter in pods.scoring.pods:
            count, domains = self._state.counts(counter).get, counter.domains
            sums = [s + weight * count(domains[n], 0) for s, n in zip(sums, nodes, strict=True)]
        least = min(sums)
        return _normalised([each - least for each in sums])


def _is_labelled(pods: AlikePods, node: int) -> bool:
    return all(counter.domains[node] is not None for _, counter in pods.scoring.spreads)


def _normalised(values: Sequence[int]) -> list[int]:
    most = max(values) or 1
    return [100 * value // most for value in values]
