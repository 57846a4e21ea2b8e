"""The other checks, for a release of which the queues let in only a part at a time.

The checks first run on what is admitted. Each workload that is left out must then fit by itself,
beside the workloads that never end. What those tries find is added to the first results.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from podsize._fit.queues.check import QueueReport
from podsize._fit.release import GangMinimum, Release, declared_weight
from podsize._fit.result import ALL_NODES, CheckReport
from podsize._kinds.queueing import QUEUE_LABEL
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.fit import (
    Check,
    CheckName,
    QuotaCheck,
    QuotaFit,
    RehearsalCheck,
    StuckWorkload,
    Verdict,
    Verdicts,
    worst,
)
from podsize._model.values.keys import Key, namespace_key
from podsize._model.values.scenarios import SCENARIOS
from podsize._model.wording import counted, some_of

Checker = Callable[[Release], CheckReport | None]

_EFFORT = 50_000
"""One check may look at this many pod sets, running pods and nodes for all that waits."""
_LEAST_TRIES = 10


class _Doubt(NamedTuple):
    workloads: Sequence[PlannedWorkload]
    reason: str


class WaitingWorkloads:
    def __init__(self, queues: QueueReport, checkers: Mapping[CheckName, Checker]) -> None:
        self._queues, self._checkers = queues, checkers
        self._all, self._decisions = queues.release, queues.decisions
        self._entries = {id(w): self._decisions[id(w)].entry for w in self._queued()}
        self._out = [w for w in self._queued() if self._outcome(w) in ("waits", "never")]
        unsure = [w for w in self._queued() if self._outcome(w) == "unknown"]
        self.release = self._without(self._out)
        """What starts now."""
        together = [check(self.release) for check in checkers.values()] if unsure else []
        self._unsure = {r.check.name: unsure for r in together if r and _fails(r)}
        """For each check that fails with them, these workloads may or may not be admitted."""
        if self._unsure:
            self._out += unsure
            self.release = self._without(self._out)
        self._stuck: dict[Key, str] = {
            w.key: f"its queue never admits it: {self._entries[id(w)].reason}"
            for w in self._out
            if self._outcome(w) == "never"
        }
        self._doubts = [
            f"the queue of {each.key} has no room for the first pod of its rolling update"
            for each in self.release.rollouts
            if each.replaces_pods
            and (decision := self._decisions.get(id(each.workload)))
            and decision.blocks_rollout
        ]

    def _queued(self) -> Iterator[PlannedWorkload]:
        decided = (w for w in self._all.in_input_order if id(w) in self._decisions)
        return (w for w in decided if not self._decisions[id(w)].is_counted)

    def _outcome(self, workload: PlannedWorkload) -> str:
        return self._entries[id(workload)].outcome

    def _without(self, workloads: Sequence[PlannedWorkload]) -> Release:
        return self._all.only(set(map(id, self._all.workloads)) - set(map(id, workloads)))

    def amended(self, reports: Sequence[CheckReport]) -> list[CheckReport]:
        """Add what waits to the reports on `release`, and put the queues' after the rehearsal's."""
        others = [self._amended(each) for each in reports if each.check.name in self._checkers]
        played = (each for each in reports if each.check.name not in self._checkers)
        return [*map(self._rehearsed, played), self._queues, *others]

    def _amended(self, result: CheckReport) -> CheckReport:
        check = self._checkers[result.check.name]
        is_quota = isinstance(result.check, QuotaCheck)
        # Pods that are gated exist, and a quota counts them all.
        gated = [w for w in self._out if is_quota and not self._decisions[id(w)].holds_back_pods]
        alone = [w for w in self._out if not is_quota or self._decisions[id(w)].holds_back_pods]
        if gated and (with_gated := check(self._without(alone))):
            result = self._merged(result, with_gated, gated, "with the pods that wait in a queue")
        result, untried = self._each_alone(result, check, alone)
        doubts = [
            _Doubt(
                self._unsure.get(result.check.name, ()),
                "it is not known how many the queues admit at once",
            ),
            _Doubt(untried, f"{counted(len(untried), 'workload')} that wait were not tried alone"),
            _Doubt([] if is_quota else list(self._unplaced()), "their flavors are not known"),
        ]
        for doubt in (each for each in doubts if each.workloads):
            result = self._doubted(result, doubt)
        return result

    def _unplaced(self) -> Iterator[PlannedWorkload]:
        for each in (each for each in self._queued() if self._outcome(each) == "unknown"):
            if any(grant.flavors is None for grant in self._decisions[id(each)].granted.values()):
                yield each

    def _each_alone(
        self, result: CheckReport, check: Checker, workloads: Sequence[PlannedWorkload]
    ) -> tuple[CheckReport, list[PlannedWorkload]]:
        """Try each workload alone, the largest first. Also return those left untried."""
        if not workloads:
            return result, []
        gone = [*self._out, *(w for w in self._queued() if self._decisions[id(w)].ends)]
        staying = set(map(id, self._all.workloads)) - set(map(id, gone))
        release, cluster = self._all.without_pods_of(self._running_jobs()), self._all.cluster
        nodes = cluster.nodes.nodes if cluster.nodes else ()
        size = len(staying) + len(release.others) + len(nodes)
        tries, untried = max(_EFFORT // (size + 10), _LEAST_TRIES), []
        fitting: set[str] = set()
        gangs: dict[GangMinimum, Verdict] = {}
        for workload in sorted(workloads, key=lambda w: declared_weight(w.pod_sets), reverse=True):
            if (shape := _shape(workload)) in fitting:
                gangs |= {gang: "fits" for gang in release.gangs if gang.key == workload.key}
            elif tries == 0:
                untried.append(workload)
            elif tried := check(release.only(staying | {id(workload)})):
                tries -= 1
                fitting |= {shape} if tried.check.verdicts["declared"] == "fits" else set()
                result = self._merged(
                    result, tried, [workload], f"with {workload.key} admitted alone"
                )
        return replace(result, gangs=gangs | dict(result.gangs)), untried

    def _running_jobs(self) -> Set[Key]:
        """Return the jobs that the cluster's queues have admitted, and that will end."""
        cluster = self._all.cluster
        admitted = {key for each in cluster.reservations for key in each.owners}
        return {
            key
            for key, manifest in cluster.existing.items()
            if key[:2] in cluster.kinds
            and (queueing := cluster.kinds[key[:2]].queueing)
            and queueing.ends
            and queueing.holds_back_pods
            and (
                key in admitted
                or queueing.by == "volcano"
                or queueing.label(manifest.data, QUEUE_LABEL)
            )
        }

    def _merged(
        self,
        result: CheckReport,
        tried: CheckReport,
        workloads: Sequence[PlannedWorkload],
        when: str,
    ) -> CheckReport:
        told = {(f.code, f.key) for f in result.findings if not f.cause}
        keys, added = {workload.key for workload in workloads}, []
        for finding in (f for f in tried.findings if (f.code, f.key) not in told):
            is_shortage = finding.severity == "error" and finding.scenario is not None
            if is_shortage and finding.key not in keys:
                finding = replace(
                    finding,
                    text=f"{when}, {finding.text}",
                    cause=when,
                    topic=(*finding.topic, when),
                )
            if is_shortage and len(keys) == 1:
                self._stuck.setdefault(workloads[0].key, finding.text)
            added.append(finding)
        return replace(
            result,
            check=_worse(result.check, tried.check),
            findings=[*result.findings, *added],
            unlisted=result.unlisted | tried.unlisted,
            gangs={**tried.gangs, **result.gangs},
        )

    def _doubted(self, result: CheckReport, doubt: _Doubt) -> CheckReport:
        check, unknown = result.check, dict.fromkeys(SCENARIOS, "unknown")
        if "fits" not in check.verdicts.values():
            return result
        other = replace(check, verdicts=unknown)
        code, key = Fitting.NODES_UNKNOWN, ALL_NODES
        if isinstance(check, QuotaCheck):
            places = {w.key.namespace for w in doubt.workloads} & check.by_namespace.keys()
            if not places:
                return result
            other = replace(other, by_namespace=dict.fromkeys(places, unknown), quotas=())
            code, key = Fitting.QUOTA_UNKNOWN, namespace_key(min(places))
        names = some_of((str(workload.key) for workload in doubt.workloads), most=3)
        text = f"whether the pods of {names} fit {check.room} is unknown: {doubt.reason}."
        self._doubts.append(f"of {names}, {doubt.reason}")
        finding = Finding(code.slug, code.severity, text, key=key, stands_alone=True)
        return replace(result, check=_worse(check, other), findings=[*result.findings, finding])

    def _rehearsed(self, result: CheckReport) -> CheckReport:
        """The rehearsal played only what starts now, so add what `_amended` found of the rest."""
        check = result.check
        assert isinstance(check, RehearsalCheck)
        told = {each.workload for each in check.stuck}
        stuck = [
            StuckWorkload(k, why, check.runs) for k, why in self._stuck.items() if k not in told
        ]
        if stuck:
            check = replace(
                check, outcome="stalls", completed=0, stuck=(*check.stuck, *stuck), fix=None
            )
        elif self._doubts and check.outcome == "completes":
            check = replace(check, outcome="unknown", notes=(*self._doubts, *check.notes))
        if later := [str(w.key) for w in self._out if w.key not in self._stuck]:
            check = replace(
                check,
                notes=(*check.notes, f"it leaves out what waits in a queue: {some_of(later)}"),
            )
        return replace(result, check=check)


def _fails(result: CheckReport) -> bool:
    return result.check.verdicts["declared"] == "does-not-fit"


def _shape(workload: PlannedWorkload) -> str:
    """Return a key that two workloads share only if they need the same room."""
    pods = (
        (
            s.counts,
            s.admitted,
            s.admission.requests,
            s.admission.pod.spec,
            [(c.requests, c.limits) for c in s.admission.pod.containers],
        )
        for s in workload.pod_sets
    )
    return repr((workload.key[:3], *pods))


def _worse_verdicts(first: Verdicts, second: Verdicts) -> Verdicts:
    return {s: worst([verdict, second.get(s, "fits")]) for s, verdict in first.items()}


def _worse(check: Check, other: Check) -> Check:
    """Take the worse verdicts. Keep `check`'s figures, unless `other` is shorter of a key."""
    check = replace(check, verdicts=_worse_verdicts(check.verdicts, other.verdicts))
    if not (isinstance(check, QuotaCheck) and isinstance(other, QuotaCheck)):
        return check
    theirs = {quota.title: quota for quota in other.quotas}
    quotas = tuple(_worse_quota(quota, theirs.get(quota.title, quota)) for quota in check.quotas)
    places = {n: _worse_verdicts(v, other.verdicts_in(n)) for n, v in check.by_namespace.items()}
    return replace(check, by_namespace=places, quotas=quotas)


def _worse_quota(quota: QuotaFit, other: QuotaFit) -> QuotaFit:
    pairs = zip(quota.uses, other.uses, strict=True)
    uses = tuple(max(pair, key=lambda use: use.short_by("declared")) for pair in pairs)
    return replace(quota, uses=uses, verdicts=_worse_verdicts(quota.verdicts, other.verdicts))
