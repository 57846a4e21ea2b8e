"""Every question that `podsize nodes` asks."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from podsize._cluster.drain_marks import EMPTY_DIR, marks_of
from podsize._cluster.group_kinds import NODE, POD
from podsize._cluster.pools.described import members_of
from podsize._cluster.pools.karpenter import POOL_LABEL
from podsize._cluster.running.pods import UNBOUND
from podsize._cluster.scheduling.nodes import ZONE, NodeIndex
from podsize._fit.drains.questions import MOST_RUNS, Questions
from podsize._fit.drains.removing import Floor, RemovalSearch, orders
from podsize._fit.drains.runs import Removal
from podsize._fit.nodes.check import NodeFit
from podsize._fit.quota.check import QuotaResult, check_quotas
from podsize._fit.rehearsal.state import OutOfStepsError
from podsize._fit.release import Release
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json
from podsize._model.results.drains import Disruption, Hindrance, NodeSurvey, SurveyedNode
from podsize._model.values.keys import Key
from podsize._model.wording import counted, some_of

MOST_PLAYED = 500
"""Of more nodes than this, only this many are played one by one."""

_POOL_LABELS = (
    POOL_LABEL,
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "pool",
)
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")
_BOTH: tuple[Removal, Removal] = "drain", "loss"
_NOT_PLAYED = Disruption("unknown", (), ("it is not among the nodes that were played",))


class Surveyor:
    def __init__(self, release: Release, index: NodeIndex) -> None:
        self._release, self._cluster, self._index = release, release.cluster, index
        self._fit = NodeFit(release)
        quota = check_quotas(release) if release.rollouts else None
        limits = quota.limits if isinstance(quota, QuotaResult) else ()
        try:
            self._questions = Questions(release, limits, self._fit, index)
        except OutOfStepsError:
            raise PodsizeError("the release is too large to play. Give fewer PATHs.") from None
        self._doubts = list(dict.fromkeys(self._shared_doubts()))
        self._requested = self._questions.requested()
        members = members_of(self._cluster.pools, index.nodes)
        self._pools = {n.name: p for p in self._cluster.pools for n in members[p.name]}

    def _shared_doubts(self) -> Iterator[str]:
        release, fit = self._release, self._fit
        yield from fit.doubts.reasons
        for kind in sorted({each.kind for each in fit.doubts.unlisted}):
            yield f"not every {kind[1]} could be listed"
        yield from fit.unmodelled([r for r in release.rollouts if r.pod_set.counts.declared])
        if not self._questions.is_deployed:
            yield "not all pods come up even with every node, for which see podsize plan"
        if stand_ins := [str(pods.owners[0]) for pods in release.others if pods.pod_set]:
            yield f"the pods of {some_of(stand_ins, most=2)} were not given"
        sizeless = (node.name for node in self._index.nodes if not node.allocatable)
        if names := some_of(sizeless, most=2):
            yield f"Node {names} has no readable status.allocatable"

    def _ask(self, nodes: Sequence[int], removal: Removal) -> Disruption:
        answer = self._questions.ask(nodes, removal, self._doubts)
        listing = self._cluster.listing
        # Room may be on nodes that were not listed, and a budget may have more healthy pods.
        is_partial = listing.missing(NODE) or listing.missing(POD)
        return Disruption("unknown", answer.hindrances, self._doubts) if is_partial else answer

    @cached_property
    def _played(self) -> list[int]:
        """A sample has the fullest nodes, which stall first, and the emptiest, which go first."""
        every = range(len(self._index.nodes))
        if len(every) <= MOST_PLAYED:
            return list(every)
        _, emptiest, *_ = orders(self._index, every, self._requested)
        return sorted({*emptiest[: MOST_PLAYED // 2], *emptiest[-MOST_PLAYED // 2 :]})

    def survey(self, without: Sequence[str]) -> NodeSurvey:
        index, zones = self._index, dict[str, list[int]]()
        for number, zone in enumerate(index.values(ZONE)):
            if zone is not None:
                zones.setdefault(zone, []).append(number)
        down = {number for number, node in enumerate(index.nodes) if node.down_taint}
        asked: list[tuple[tuple[int, ...], Removal]] = [
            *(((node,), removal) for node in self._played for removal in _BOTH),
            *((tuple(nodes), "loss") for nodes in zones.values()),
        ]
        named = tuple(index.position[name] for name in without)
        asked += [(named, "drain")] if named else []
        answers = {each: self._ask(*each) for each in asked if down.issuperset(each[0])}
        # The pods of a node that is down already are replaced before anything else happens.
        is_whole = True
        for run in self._questions.runs if down else ():
            is_whole &= not run.take_away(sorted(down), "loss")
            run.undo(run.mark())
        for each in asked:
            answers[each] = answers.get(each) or self._ask(*each)
        nodes = [
            self._surveyed(number, *(answers.get(((number,), r), _NOT_PLAYED) for r in _BOTH))
            for number in range(len(index.nodes))
        ]
        # A loss that is only in doubt is kept survivable as well.
        losses = [
            lost
            for (lost, removal), answer in answers.items()
            if removal == "loss" and not answer.hindrances and not down.issuperset(lost)
        ]
        notes, removable = list(self._notes()), list[int]()
        if not is_whole:
            notes.append("no node is removable while pods of a node that is down find no place")
        elif not self._doubts:
            floors = list(self._floors(down))
            losses.sort(key=lambda lost: -len(lost))
            search = RemovalSearch(self._questions, self._requested, floors, losses)
            free = [
                n for n, e in enumerate(nodes) if e.drain.outcome == "completes" and not e.kept_by
            ]
            removable, is_cut_short = search.best(free, lambda n: float(nodes[n].price or 0))
            if is_cut_short:
                notes.append("the search ended early, so ask again once these nodes are gone")
        return NodeSurvey(
            nodes,
            [(zone, answers[tuple(zones[zone]), "loss"]) for zone in sorted(zones)],
            [index.nodes[node].name for node in removable],
            (without, answers[named, "drain"]) if named else None,
            len(self._questions.runs),
            len(self._played),
            self._cluster.currency,
            notes,
        )

    def _notes(self) -> Iterator[str]:
        cluster, count = self._cluster, len(self._index.nodes)
        if count > MOST_PLAYED:
            yield (
                f"of {count:,} nodes, a sample of {MOST_PLAYED} was played: "
                "the fullest and the emptiest. Every zone was played whole"
            )
        if (runs := len(self._questions.runs)) < MOST_RUNS:
            yield f"it is large, so it has {counted(runs, 'run')} and not {MOST_RUNS}"
        if not (cluster.listing.is_snapshot or cluster.budgets.all):
            yield "the files hold no PodDisruptionBudget, so the cluster is taken to have none"
        waiting = (p for p in self._release.others if p.state == "live" and not p.pod_set)
        if pending := sum(pods.nodes.get(UNBOUND, 0) for pods in waiting):
            yield f"no room is kept for the {counted(pending, 'pod')} that no node has taken"

    def _floors(self, down: set[int]) -> Iterator[Floor]:
        """Each zone keeps a node that takes pods, and each pool its `min`."""
        zones: dict[str | None, set[int]] = {}
        closed: dict[str | None, set[int]] = {}
        for number, node in enumerate(self._index.nodes):
            group = closed if node.cordoned or number in down else zones
            group.setdefault(node.labels.get(ZONE), set()).add(number)
        yield from (Floor(frozenset(nodes), 1) for nodes in (closed | zones).values())
        for pool in self._cluster.pools:
            members = (self._index.position[name] for name, p in self._pools.items() if p is pool)
            yield Floor(frozenset(members), pool.min or 0)

    def _surveyed(self, number: int, drain: Disruption, loss: Disruption) -> SurveyedNode:
        node, questions = self._index.nodes[number], self._questions
        pool, key = self._pools.get(node.name), Key(*NODE, "", node.name)
        own = marks_of(self._node_data[node.name])
        kept_by = [Hindrance(key, f"it has {mark}.") for mark in own]
        if not node.labels.keys().isdisjoint(_CONTROL_PLANE):
            kept_by.append(Hindrance(key, "it is part of the control plane."))
        there = dict.fromkeys(pods for run in questions.runs for pods in run.state.on_node[number])
        marks = [
            (pods, mark)
            for pods in there
            if (terms := questions.evictions.terms.get(pods)) and terms.is_live
            for mark in terms.marks
        ]
        kept_by += (
            Hindrance(pods.demand.key, f"its pod has {m}.") for pods, m in marks if m != EMPTY_DIR
        )
        labelled = (node.labels[label] for label in _POOL_LABELS if label in node.labels)
        return SurveyedNode(
            node.name,
            node.labels.get(ZONE),
            pool.name if pool else next(labelled, None),
            node.allocatable,
            self._requested[number],
            pool.price if pool else None,
            drain,
            loss,
            list(dict.fromkeys(kept_by)),
            any(mark == EMPTY_DIR for _, mark in marks),
        )

    @cached_property
    def _node_data(self) -> dict[str, Json]:
        return {manifest.key.name: manifest.data for manifest in self._cluster.objects(NODE)}
