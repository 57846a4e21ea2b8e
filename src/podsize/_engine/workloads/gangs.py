"""Each workload's gang and PodGroup, and the gangs that the scheduler holds back."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from podsize._cluster.group_kinds import POD
from podsize._cluster.state import ClusterState
from podsize._model.findings.codes import Versions
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import NATIVE_SCHEDULING
from podsize._model.objects.workload import Workload
from podsize._model.results.analysis import Blocker, PlannedWorkload
from podsize._model.values.keys import Key
from podsize._model.values.versions import JOB_SCHEDULING
from podsize._policy.catalog import Catalogs
from podsize._policy.gangs.members import plan_gang
from podsize._policy.gangs.membership import GROUP_KINDS, NATIVE_FIELDS, native_group
from podsize._policy.gangs.pod_groups import group_pods
from podsize._policy.gangs.written_groups import RunningMembers, WrittenGroups
from podsize._policy.overrides.flags import Overrides


class GangPlanner:
    def __init__(self, cluster: ClusterState, catalogs: Catalogs, overrides: Overrides) -> None:
        self._cluster, self._catalogs, self._overrides = cluster, catalogs, overrides
        self._known = {m.key: m for m in cluster.manifests if m.key[:2] in GROUP_KINDS}
        self._claimed: set[Key] = set()

    def plan(
        self, workloads: Sequence[PlannedWorkload], roots: Sequence[Field], *, is_all_counted: bool
    ) -> tuple[list[PlannedWorkload], list[Finding]]:
        """A finding on a workload's own fields goes to the reporter of its root."""
        cluster, known, running = self._cluster, self._known, None
        has_native = any(key.group == NATIVE_SCHEDULING for key in known)
        if has_native and cluster.existing and is_all_counted and not cluster.listing.missing(POD):
            running = list(_running_members(cluster))
        groups = WrittenGroups(known, cluster.given_keys, running)
        pairs = zip(workloads, roots, strict=True)
        workloads = groups.applied_to([_blocked_if_short(self._with_gang(*pair)) for pair in pairs])
        too_new = [f for each in workloads for f in _version_findings(each.workload, cluster)]
        return workloads, [*groups.findings, *too_new]

    def _with_gang(self, planned: PlannedWorkload, root: Field) -> PlannedWorkload:
        workload, pod_sets = planned.workload, planned.pod_sets
        gang, edits = (
            plan_gang(workload, pod_sets, planned.replicas, root) if workload.valid else (None, [])
        )
        if self._overrides.spares(planned.key):
            return replace(planned, gang=gang)
        catalog = self._catalogs[planned.key.namespace]
        grouped = group_pods(workload, pod_sets, gang, root, catalog, self._known, self._claimed)
        return replace(
            planned,
            gang=grouped.gang,
            edits=(*planned.edits, *edits, *grouped.edits),
            generated=planned.generated + grouped.generated,
            superseded=planned.superseded + grouped.superseded,
        )


def _running_members(cluster: ClusterState) -> Iterator[RunningMembers]:
    for pods in cluster.running.pods:
        if pods.state == "live" and (
            group := native_group(pods.admission.pod.spec, pods.namespace)
        ):
            yield RunningMembers(group, pods.owners, pods.count, any(pods.nodes))


def _blocked_if_short(planned: PlannedWorkload) -> PlannedWorkload:
    gang = planned.gang
    if not (gang and gang.groups and sum(gang.pods.values()) < gang.min_member):
        return planned
    cause = f"its gang needs {gang.min_member} members, and it has fewer pods"
    blocker = Blocker(cause, "Lower the minimum.", True, is_by_scheduler=True, is_reported=True)
    return replace(planned, blocker=planned.blocker or blocker)


def _version_findings(workload: Workload, cluster: ClusterState) -> Iterator[Finding]:
    needed = [
        (gate, (*(pod_set.spec_path or pod_set.path), name))
        for pod_set in workload.pod_sets
        for name, gate in NATIVE_FIELDS.items()
        if pod_set.pod.spec.get(name)
    ]
    if workload.gang and workload.gang.min_member_path and workload.key.group == "batch":
        needed.append((JOB_SCHEDULING, workload.gang.min_member_path[:-3]))
    for gate, path in needed:
        if cluster.version < gate.since:
            text = (
                f"{path[-1]} needs {gate}, and this plan is for {cluster.version}. "
                "Check the cluster, or give --kube-version."
            )
            reporter = workload.manifest.reporter()
            reporter.report(Versions.NEEDS_NEWER_KUBERNETES, path, text, cause=str(path[-1]))
            yield from reporter.findings
