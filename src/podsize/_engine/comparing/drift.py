"""What runs beside what Git has, without the differences that the cluster is meant to make.

Autoscalers choose counts, LimitRanges and injectors add sizes, and controllers make workloads of
their own. Where only such things part a running workload from Git's, Git's stands on both sides.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import cached_property

from msgspec.structs import replace

from podsize._cluster.coverage import Unlisted
from podsize._cluster.group_kinds import LIMIT_RANGE, NAMESPACE, POD, QUOTA
from podsize._cluster.running.applied import applied_replicas
from podsize._cluster.running.owners import has_ended
from podsize._cluster.running.pods import RunningPods
from podsize._cluster.state import ClusterState
from podsize._engine.comparing.plans import FIT_CODES, compare, field_changes
from podsize._engine.mutation import autopilot
from podsize._kinds.owners.references import controller_of
from podsize._model.findings.codes import Usage, WhatRuns
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Side
from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis, PlannedContainer, PlannedWorkload
from podsize._model.results.comparison import Comparison, FieldChange, QuotaChange
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._model.wording import some_of

_BOUNDS = (QUOTA, LIMIT_RANGE)


def own_namespaces(git: Analysis) -> set[str]:
    """Kubernetes' own namespaces are shared with the cluster's provider."""
    declared = (m.key.name for m in git.manifests if m.key[:2] == NAMESPACE)
    names = {*declared, *(workload.key.namespace for workload in git.workloads)}
    return {name for name in names if not name.startswith("kube-")}


def strangers(git: Analysis, running: list[Manifest], known: Set[Key]) -> Iterator[Manifest]:
    """Yield the running workloads in Git's namespaces that neither Git nor a controller made."""
    places = own_namespaces(git)
    prefixes: dict[tuple[str, ...], tuple[str, ...]] = {}
    for key in {each.key for each in git.workloads if not each.workload.manifest.named}:
        prefixes[key[:3]] = (*prefixes.get(key[:3], ()), key.name)
    for manifest in running:
        key = manifest.key
        is_made = controller_of(manifest) or manifest.is_helm_hook
        is_generated = key.name.startswith(prefixes.get(key[:3], ()))
        if key.namespace in places and key not in known and not (is_made or is_generated):
            yield manifest


def may_deploy(entry: Uncounted, key: Key) -> bool:
    return entry.is_deployed and (entry.namespaces is None or key.namespace in entry.namespaces)


def running_bounds(git: Analysis, cluster: ClusterState) -> list[Manifest]:
    """Return the cluster's versions of Git's quotas and LimitRanges."""
    keys = (each.key for each in git.manifests if each.key[:2] in _BOUNDS)
    return [cluster.existing[key] for key in dict.fromkeys(keys) if key in cluster.existing]


class Drift:
    def __init__(
        self, running: Analysis, git: Analysis, cluster: ClusterState, keeps: Callable[[Key], bool]
    ) -> None:
        """`keeps` says if a workload's deployer leaves its `replicas` as the cluster has it."""
        self._cluster, self._keeps = cluster, keeps
        self._unlisted: set[Unlisted] = set()
        self._fields: dict[Key, tuple[FieldChange, ...]] = {}
        found = {workload.key: workload for workload in running.workloads}
        old = [self._as_it_runs(found.pop(each.key, None), each) for each in git.workloads]
        self.old = replace(running, workloads=(*filter(None, old), *found.values()))
        self.new = git

    def _as_it_runs(
        self, was: PlannedWorkload | None, now: PlannedWorkload
    ) -> PlannedWorkload | None:
        """Return Git's own workload if nothing has drifted, and None if it does not run."""
        manifest, stored = now.workload.manifest, self._cluster.existing.get(now.key)
        is_passing = now.phases or manifest.is_helm_hook or not manifest.named
        if is_passing or (stored and has_ended(stored)):
            return now
        if was is None:
            is_idle = not any(pod_set.counts.rollout for pod_set in now.pod_sets)
            return now if stored or is_idle or self._is_unlisted(now.key) else None
        if self._leaves_count(was, now):
            was = _with_counts_of(was, now)
        fields = [each for each in field_changes(was, now) if not self._is_meant(each, was, now)]
        self._fields[now.key] = tuple(fields)
        pod_level = ([s.source.pod.pod_level for s in each.pod_sets] for each in (was, now))
        return was if fields or next(pod_level) != next(pod_level) else now

    def _is_unlisted(self, key: Key) -> bool:
        unlisted = self._cluster.listing.unlisted(key[:2], key.namespace)
        self._unlisted |= unlisted
        return bool(unlisted)

    def _leaves_count(self, was: PlannedWorkload, now: PlannedWorkload) -> bool:
        """Whether the number of pods that runs is the cluster's to choose."""
        scale = now.workload.scale
        if was.autoscalers and now.autoscalers:
            return True
        is_unwritten = scale.autoscalable and scale.path is None and not now.autoscalers
        if is_unwritten and applied_replicas(was.workload) in (None, "none"):
            return True
        return scale.autoscalable and self._keeps(now.key)

    def _is_meant(self, change: FieldChange, was: PlannedWorkload, now: PlannedWorkload) -> bool:
        name, _, resource = change.field.partition(".")
        side = next((side for side in SIDES if side == name), None)
        if side is None:
            return name not in ("count", "target")
        then, today = (_container(each, change) for each in (was, now))
        if now.key[:2] == POD and not _is_written(today, side, resource):
            return True  # A pod has what admission added, with nothing to tell it by.
        if not (_is_written(then, side, resource) or _is_written(today, side, resource)):
            return True
        if today is None:
            return False
        asked = today.admitted.requests
        records = autopilot.recorded(was.workload.manifest.data)
        if any(
            (container, before) == (change.container, asked) for container, before, _ in records
        ):
            return True
        return bool(today.decisions) and self._pods_have(now.key, today)

    def _pods_have(self, key: Key, planned: PlannedContainer) -> bool:
        """podsize's webhook sizes the pods, and leaves their template as it is written."""
        own = self._live_pods.get(key, ())
        wanted = planned.admitted
        found = [c for p in own for c in p.admission.pod.containers if c.name == wanted.name]
        return {(c.requests, c.limits) == (wanted.requests, wanted.limits) for c in found} == {True}

    @cached_property
    def _live_pods(self) -> dict[Key, list[RunningPods]]:
        found: dict[Key, list[RunningPods]] = {}
        for pods in self._cluster.running.pods:
            for owner in pods.owners if pods.state == "live" else ():
                found.setdefault(owner, []).append(pods)
        return found

    def comparison(self, prices: Prices | None) -> Comparison:
        whole = compare(self.old, self.new, prices)
        workloads = tuple(replace(c, fields=self._fields.get(c.key, ())) for c in whole.workloads)
        quotas = tuple(filter(None, map(self._quota, whole.quotas)))
        keys = {each.key for each in workloads} | {each.key for each in quotas}

        def follows(finding: Finding) -> bool:
            is_fit = finding.code in FIT_CODES and finding.severity != "info"
            # A snapshot lacks images and commands, so other findings only seem to be new.
            return bool(keys) and (
                is_fit or (finding.code == Usage.OOM_KILLED.slug and finding.key in keys)
            )

        drifted = replace(whole, workloads=workloads, quotas=quotas)
        own = (*self._findings(drifted), *self._cluster.listing.findings(self._unlisted))
        return replace(
            drifted,
            verdicts=whole.verdicts if keys else (),
            queues=whole.queues if keys else (),
            new_findings=(*own, *filter(follows, whole.new_findings)),
            fixed_findings=tuple(filter(follows, whole.fixed_findings)),
            uncounted=tuple(each for each in self.new.uncounted if each.is_deployed),
            unseen=(),
            is_live=True,
        )

    def _quota(self, change: QuotaChange) -> QuotaChange | None:
        """The API server fills in a LimitRange's defaults from its bounds."""
        if change.key[:2] not in _BOUNDS:
            return None
        if change.status == "added":
            return None if self._is_unlisted(change.key) else change
        values = tuple(v for v in change.values if v.new is not None or ".default" not in v.field)
        return change._replace(values=values) if values else None

    def _findings(self, comparison: Comparison) -> Iterator[Finding]:
        manifests = {each.key: each for side in (self.old, self.new) for each in side.manifests}
        for change in comparison.workloads:
            values = ((_label(each), each.old, each.new) for each in change.fields)
            yield from _finding(manifests[change.key], change.status, list(values))
        for key, status, changed in comparison.quotas:
            yield from _finding(manifests[key], status, [each[:3] for each in changed])


def _with_counts_of(was: PlannedWorkload, now: PlannedWorkload) -> PlannedWorkload:
    """An autoscaler's own range still differs, as does a count of 0 that switches it off."""
    counts = {pod_set.name: pod_set.counts for pod_set in now.pod_sets}
    is_whole = not was.autoscalers or was.replicas[::2] == now.replicas[::2]
    pod_sets = tuple(
        replace(s, counts=c if is_whole else s.counts._replace(declared=c.declared))
        if (c := counts.get(s.name)) and (is_whole or s.counts.max)
        else s
        for s in was.pod_sets
    )
    return replace(was, pod_sets=pod_sets)


def _container(workload: PlannedWorkload, change: FieldChange) -> PlannedContainer | None:
    own = (c for s in workload.pod_sets if s.name == change.pod_set for c in s.containers)
    return next((each for each in own if each.admitted.name == change.container), None)


def _is_written(container: PlannedContainer | None, side: Side, resource: str) -> bool:
    if container is None or resource not in container.admitted.side(side):
        return False
    if container.admitted.is_injected and (injection := container.admitted.injection):
        key = container.admitted.annotation_for(side, resource)
        is_annotated = key is not None and injection.bases.get((side, resource)) == key
        return is_annotated or (side, resource) in container.decisions
    return container.origin(side, resource) != "limit-range"


def _label(change: FieldChange) -> str:
    return " ".join(filter(None, (change.container, change.field)))


_TEXTS: Mapping[str, str] = {
    "added": "Git has it, and the cluster does not. Sync it.",
    "removed": "it runs, and Git does not have it. Commit it, or delete it.",
}


def _finding(
    manifest: Manifest, status: str, values: list[tuple[str, str | None, str | None]]
) -> Iterator[Finding]:
    parts = (f"{name} {old or 'none'} where Git has {new or 'none'}" for name, old, new in values)
    differs = some_of(parts, "; ") or "other pod-level sizes than Git"
    changed = f"the cluster has {differs}. The next sync undoes that: commit what should stay."
    root = manifest.root()
    root.report(WhatRuns.DRIFT, _TEXTS.get(status, changed))
    yield from root.reporter.findings
