"""Two plans side by side."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from operator import attrgetter

from msgspec.structs import replace

from podsize._engine.comparing.quotas import quota_changes
from podsize._engine.comparing.uncounted import UnrenderedByName, uncounted_changes
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.metrics import metric_summary
from podsize._model.objects.pod import SIDES
from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis, PlannedWorkload, by_namespace
from podsize._model.results.comparison import (
    Comparison,
    FieldChange,
    QueueChange,
    TotalsChange,
    VerdictChange,
    WorkloadChange,
)
from podsize._model.results.fit import paired
from podsize._model.results.queues import QueueCheck
from podsize._model.results.totals import totals_of
from podsize._model.values.amounts import format_amounts
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import SCENARIOS

_Facts = dict[tuple[str | None, str | None, str], str]
FIT_CODES = {code.slug for code in Fitting.codes()}


def compare(
    old: Analysis,
    new: Analysis,
    prices: Prices | None,
    unrendered: tuple[UnrenderedByName, UnrenderedByName] = ({}, {}),
    hidden: tuple[Collection[Key], Collection[Key]] = ((), ()),
    renamed: Mapping[Key, Key] | None = None,
) -> Comparison:
    """`hidden` holds each side's objects whose source the other side could not render.

    `renamed` gives the new keys of the old side's workloads that only go by another name now.
    """
    renamed = renamed or {}
    earlier = [replace(f, key=f.key and renamed.get(f.key, f.key)) for f in old.findings]
    fixed, fresh = _unmatched(earlier, new.findings)
    uncounted, unseen = uncounted_changes(old, new, unrendered)
    unseen = tuple(each for each in unseen if not any(each.entry.key in keys for keys in hidden))
    if hidden[0]:
        # What is no longer seen is not mended, and neither is a shortfall that it may have caused.
        then, now = (Counter(each.key for each in side.manifests) for side in (old, new))
        seen = {key for key in now if now[key] >= then[key]}
        fixed = [each for each in fixed if each.key in seen and each.code not in FIT_CODES]
        staying = set(new.uncounted)
        unseen = tuple(u for u in unseen if u.entry.is_deployed or u.entry in staying)
    old, new = _in_sight(old, hidden[0]), _in_sight(new, hidden[1])
    before, after = by_namespace(old.workloads), by_namespace(new.workloads)
    namespaces = {
        name: TotalsChange(totals_of(before.get(name, ())), totals_of(after.get(name, ())))
        for name in sorted({*before, *after})
    }
    return Comparison(
        tuple(_workload_changes(old, new, renamed)),
        {name: change for name, change in namespaces.items() if change.old != change.new},
        TotalsChange(totals_of(old.workloads), totals_of(new.workloads)),
        tuple(_verdict_changes(old, new, renamed)),
        tuple(fresh),
        tuple(_not_outdone(fixed, fresh)),
        prices,
        new.environment,
        uncounted=uncounted,
        unseen=unseen,
        quotas=tuple(quota_changes(old, new)),
        queues=tuple(_queue_changes(old, new)),
    )


def _in_sight(analysis: Analysis, hidden: Collection[Key]) -> Analysis:
    return replace(
        analysis,
        manifests=tuple(each for each in analysis.manifests if each.key not in hidden),
        workloads=tuple(each for each in analysis.workloads if each.key not in hidden),
    )


def _queue_changes(old: Analysis, new: Analysis) -> Iterator[QueueChange]:
    checks = (side.fit.find(QueueCheck) for side in (old, new))
    before, after = ({use.place: use for use in check.uses} if check else {} for check in checks)
    for place in sorted({*before, *after}):
        if before.get(place) != after.get(place):
            yield QueueChange(before.get(place), after.get(place))


def renamed_jobs(
    old: Analysis, new: Analysis, hidden: tuple[Collection[Key], Collection[Key]]
) -> dict[Key, Key]:
    """Pair the Jobs and hooks that went with those that came, as many are named after a tag.

    Two are the same if their sizes are, or else if their names differ only in the last part.
    """
    shared = {w.key for w in old.workloads} & {w.key for w in new.workloads}
    went, came = (
        {w.key: w for w in side.workloads if _runs_once(w) and w.key not in apart}
        for side, apart in ((old, shared.union(hidden[0])), (new, shared.union(hidden[1])))
    )
    renamed: dict[Key, Key] = {}
    for traits in ((_stem, _sizes), (_sizes,), (_stem, _container_names)):
        alike: dict[Hashable, list[Key]] = {}
        for key, workload in came.items():
            alike.setdefault((key[:3], *(trait(workload) for trait in traits)), []).append(key)
        for key, workload in list(went.items()):
            if partners := alike.get((key[:3], *(trait(workload) for trait in traits))):
                renamed[key] = partners.pop(0)
                del went[key], came[renamed[key]]
    return renamed


def _runs_once(workload: PlannedWorkload) -> bool:
    return workload.key.kind == "Job" or bool(workload.phases)


def _stem(workload: PlannedWorkload) -> Hashable:
    return re.sub(r"-[^-]+(-\d+)*$", "", workload.key.name)


def _sizes(workload: PlannedWorkload) -> Hashable:
    return frozenset(_facts(workload).items())


def _container_names(workload: PlannedWorkload) -> Hashable:
    return frozenset(c.admitted.name for s in workload.pod_sets for c in s.containers)


def lasting_workloads(
    old: Analysis, new: Analysis, renamed: Mapping[Key, Key]
) -> Iterator[tuple[PlannedWorkload, PlannedWorkload]]:
    """Yield both versions of each workload that both sides have."""
    before, after = _by_identity(old, renamed), _by_identity(new, {})
    return ((before[identity], now) for identity, now in after.items() if identity in before)


def _by_identity(
    analysis: Analysis, renamed: Mapping[Key, Key]
) -> dict[tuple[Key, int], PlannedWorkload]:
    """Workloads that share a `generateName` pair up in their order."""
    seen, found = Counter[Key](), {}
    for workload in analysis.workloads:
        key = renamed.get(workload.key, workload.key)
        found[key, seen[key]] = workload
        seen[key] += 1
    return found


def _workload_changes(
    old: Analysis, new: Analysis, renamed: Mapping[Key, Key]
) -> Iterator[WorkloadChange]:
    before, after = _by_identity(old, renamed), _by_identity(new, {})
    for identity in sorted({*before, *after}, key=lambda i: (i[0].namespace, i[0].name, i)):
        was, now = before.get(identity), after.get(identity)
        totals = totals_of([was] if was else []), totals_of([now] if now else [])
        if was is None or now is None:
            yield WorkloadChange(*totals, identity[0], "added" if now else "removed", ())
            continue
        fields = field_changes(was, now)
        if fields or totals[0] != totals[1]:
            yield WorkloadChange(*totals, identity[0], "changed", fields)


def field_changes(old: PlannedWorkload, new: PlannedWorkload) -> tuple[FieldChange, ...]:
    then, today = _facts(old), _facts(new)
    return tuple(
        FieldChange(*name, then.get(name), today.get(name))
        for name in {**today, **then}
        if then.get(name) != today.get(name)
    )


def _facts(workload: PlannedWorkload) -> _Facts:
    facts: _Facts = {}
    for pod_set in workload.pod_sets:
        name = pod_set.name
        for scenario in SCENARIOS:
            facts[name, None, f"count.{scenario}"] = str(pod_set.counts.of(scenario))
        facts[name, None, "admitted"] = str(pod_set.admitted).lower()
        facts[name, None, "qos"] = pod_set.admission.qos
        for field, value in pod_set.placement.items():
            facts[name, None, field] = json.dumps(value, sort_keys=True, ensure_ascii=False)
        for container in pod_set.containers:
            admitted = container.admitted
            if container.class_name:
                facts[name, admitted.name, "class"] = container.class_name
            for side in SIDES:
                for resource, text in format_amounts(admitted.side(side)).items():
                    facts[name, admitted.name, f"{side}.{resource}"] = text
    for planned in workload.autoscalers:
        for metric in planned.autoscaler.metrics:
            what, measured_in, target = metric_summary(metric)
            facts[planned.pod_set, measured_in, f"target.{what}"] = target or "set"
    if workload.gang:
        facts[None, None, "gang.minMember"] = str(workload.gang.min_member)
        for resource, text in format_amounts(workload.gang.min_resources).items():
            facts[None, None, f"gang.minResources.{resource}"] = text
    return facts


def _verdict_changes(
    old: Analysis, new: Analysis, renamed: Mapping[Key, Key]
) -> Iterator[VerdictChange]:
    changes: dict[Hashable, VerdictChange] = {}
    for pair in paired(old.fit, new.fit):
        was, now = (side.outcome if side else None for side in (pair.old, pair.new))
        scope = pair.scope
        if scope.workload and scope.workload in renamed:
            scope = scope._replace(workload=renamed[scope.workload])
        # A renamed workload has a verdict under each of its names.
        if other := changes.get(place := (pair.check, scope, pair.scenario)):
            was, now = was or other.old, now or other.new
        changes[place] = VerdictChange(pair.check, scope, pair.scenario, was, now)
    return (change for change in changes.values() if change.old != change.new)


def _unmatched(
    old: Sequence[Finding], new: Sequence[Finding]
) -> tuple[Sequence[Finding], Sequence[Finding]]:
    """A finding stays the same one when it moves, or when only its figures change."""
    for trait in (attrgetter("text"), attrgetter("path", "topic")):
        old, new = _without(old, new, trait), _without(new, old, trait)
    return old, new


def _not_outdone(gone: Sequence[Finding], fresh: Sequence[Finding]) -> Iterator[Finding]:
    """A shortfall is reported for its first scenario only, so it also goes when it gets worse."""
    worst = {each.key: _harm(each) for each in sorted(fresh, key=_harm) if each.code in FIT_CODES}
    for each in gone:
        if each.code not in FIT_CODES or _harm(each) >= worst.get(each.key, _harm(each)):
            yield each


def _harm(finding: Finding) -> tuple[bool, bool]:
    # What is unknown does not mend a shortfall, in whichever scenario.
    unknown = finding.code == Fitting.NODES_UNKNOWN.slug
    return finding.severity == "error", finding.scenario != "rollout" or unknown


def _without(
    findings: Sequence[Finding], others: Sequence[Finding], trait: Callable[[Finding], Hashable]
) -> list[Finding]:
    def identity(finding: Finding) -> Hashable:
        return (
            finding.code,
            finding.severity,
            finding.cause or finding.key or finding.file,
            trait(finding),
        )

    partners, left = Counter(map(identity, others)), []
    for finding in findings:
        partners[identity(finding)] -= 1
        if partners[identity(finding)] < 0:
            left.append(finding)
    return left
