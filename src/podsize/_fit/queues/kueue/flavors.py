"""Choosing a flavor for each resource group of each pod set."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from podsize._cluster.queues.kueue import ClusterQueue, Flavor
from podsize._cluster.queues.quotas import FlavorResource, FlavorUsage, ResourceGroup
from podsize._cluster.queues.reservations import PodSetAssignment
from podsize._fit.queues.kueue.ledger import Ledger, QueueNode
from podsize._fit.queues.kueue.submissions import Part, Submission
from podsize._model.objects.selectors import Selector, matches
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import WHOLE, Amounts

Grant = tuple[PodSetAssignment, ...]
"""One for each part of a submission."""


class FlavorShortage(NamedTuple):
    flavor: str
    resource: str
    needed: int
    free: int


class Miss(NamedTuple):
    """Why a pod set gets no flavor."""

    part: Part
    pods: int
    uncovered: Sequence[str] = ()
    barred: Sequence[str] = ()
    shortfalls: Sequence[FlavorShortage] = ()


class Trial(NamedTuple):
    grants: Mapping[Grant, int]
    """The value is how many copies of the workload get that grant."""
    miss: Miss | None
    """What stops the next copy."""

    @property
    def usage(self) -> Counter[FlavorResource]:
        total = Counter[FlavorResource]()
        for grant, copies in self.grants.items():
            total.update({place: amount * copies for place, amount in usage_of(grant).items()})
        return total


def usage_of(assignments: Sequence[PodSetAssignment]) -> Counter[FlavorResource]:
    total = Counter[FlavorResource]()
    for each in assignments:
        usage = dict(each.usage)
        total.update({(flavor, r): usage.get(r, 0) for r, flavor in each.flavors})
    return total


def barrier(flavor: Flavor, part: Part) -> str:
    """Say why a pod set cannot have a flavor. The text is empty if it can."""

    def own(selector: Selector) -> Selector:
        return tuple(rule for rule in selector if rule.key in flavor.labels)

    rules, terms = (*part.constraints.tolerations, *flavor.rules), part.constraints.node_terms
    for taint in flavor.taints:
        if not any(rule.tolerates(taint) for rule in rules):
            return f"flavor {flavor.name} has the taint {taint}, which it does not tolerate"
    if not matches(own(part.constraints.node_selector), flavor.labels):
        return f"flavor {flavor.name} does not match its nodeSelector"
    if terms and not any(matches(own(term.labels), flavor.labels) for term in terms):
        return f"flavor {flavor.name} does not match its node affinity"
    return ""


class Assigner:
    """Chooses the flavors for one submission in one ClusterQueue."""

    def __init__(
        self,
        submission: Submission,
        queue: ClusterQueue,
        node: QueueNode,
        flavors: Mapping[str, Flavor],
    ) -> None:
        self.submission, self.queue, self.node = submission, queue, node
        self._covered = {resource for group in queue.groups for resource in group.resources}
        # A flavor that was not given may take any pod.
        self._barriers = [
            {
                name: barrier(flavors[name], part) if name in flavors else ""
                for name in queue.flavors
            }
            for part in submission.parts
        ]

    def trial(self, ledger: Ledger) -> Trial:
        """Admit as many copies as fit. Copies that get the same flavors are tried together."""
        grants, left = Counter[Grant](), self.submission.copies
        try:
            while left:
                grant = self._largest(ledger)
                if isinstance(grant, Miss):
                    return Trial(grants, grant)
                copies = self._run_length(ledger, grant, left)
                ledger.add(self.node, usage_of(grant), copies)
                grants[grant] += copies
                left -= copies
            return Trial(grants, None)
        finally:
            ledger.add(self.node, Trial(grants, None).usage, -1)

    def _run_length(self, ledger: Ledger, grant: Grant, most: int) -> int:
        usage = usage_of(grant)

        def differs_after(copies: int) -> bool:
            ledger.add(self.node, usage, copies)
            differs = self._assign(ledger) != grant
            ledger.add(self.node, usage, -copies)
            return differs

        return bisect_left(range(most), True, lo=1, key=differs_after)

    def _largest(self, ledger: Ledger) -> Grant | Miss:
        whole, least = self._assign(ledger), self.submission.least
        if not isinstance(whole, Miss) or least is None:
            return whole
        counts = range(least, self.submission.parts[0].pods)
        fitting = bisect_left(counts, True, key=lambda n: isinstance(self._assign(ledger, n), Miss))
        return self._assign(ledger, counts[fitting - 1] if fitting else least)

    def need(self, part: Part, pods: int) -> dict[str, int]:
        need = {r: n * pods for r, n in part.charge.items() if n * pods or r in self._covered}
        return need | ({PODS: pods * WHOLE} if PODS in self._covered else {})

    def _groups(self, need: Amounts) -> Iterator[tuple[ResourceGroup, Amounts]]:
        for group in self.queue.groups:
            if amounts := {r: need[r] for r in group.resources if r in need}:
                yield group, amounts

    def _assign(self, ledger: Ledger, count: int | None = None) -> Grant | Miss:
        grant: list[PodSetAssignment] = []
        for part, barriers in zip(self.submission.parts, self._barriers, strict=True):
            pods = part.pods if count is None else count
            need, flavors, earlier = self.need(part, pods), dict[str, str](), usage_of(grant)
            if uncovered := sorted(need.keys() - self._covered):
                return Miss(part, pods, uncovered)
            for group, amounts in self._groups(need):
                eligible = [name for name in group.flavors if not barriers[name]]
                chosen = self._choose(ledger, eligible, amounts, earlier)
                if not isinstance(chosen, str):
                    barred = [barriers[name] for name in group.flavors if barriers[name]]
                    return Miss(part, pods, (), barred, chosen)
                flavors |= dict.fromkeys(amounts, chosen)
            grant.append(PodSetAssignment.of(part.name, pods, flavors, need))
        return tuple(grant)

    def _choose(
        self, ledger: Ledger, eligible: Sequence[str], amounts: Amounts, earlier: FlavorUsage
    ) -> str | list[FlavorShortage]:
        shortfalls, heights = [], {}
        for name in eligible:
            needs = {(name, r): n + earlier.get((name, r), 0) for r, n in amounts.items()}
            figures = (
                FlavorShortage(*at, n, ledger.free(self.node, at)) for at, n in needs.items()
            )
            if short := [each for each in figures if each.needed > each.free]:
                shortfalls += short
            elif not self.queue.avoids_borrowing:
                return name
            else:
                heights[name] = max(ledger.borrowing(self.node, at, n) for at, n in needs.items())
        return min(heights, key=heights.__getitem__) if heights else shortfalls

    def first_choice(self) -> Trial:
        """Take the first eligible flavors, whether or not they have quota left."""
        grant = []
        for part, barriers in zip(self.submission.parts, self._barriers, strict=True):
            need, flavors = self.need(part, part.pods), dict[str, str]()
            for group, amounts in self._groups(need):
                if name := next((name for name in group.flavors if not barriers[name]), None):
                    flavors |= dict.fromkeys(amounts, name)
            grant.append(PodSetAssignment.of(part.name, part.pods, flavors, need))
        return Trial({tuple(grant): self.submission.copies}, None)

    def most_usage(self) -> Counter[FlavorResource]:
        """Charge the submission's whole need to every flavor that it may get."""
        total = Counter[FlavorResource]()
        for part, barriers in zip(self.submission.parts, self._barriers, strict=True):
            for group, amounts in self._groups(self.need(part, part.pods * self.submission.copies)):
                eligible = (name for name in group.flavors if not barriers[name])
                total.update({(name, r): n for name in eligible for r, n in amounts.items()})
        return total
