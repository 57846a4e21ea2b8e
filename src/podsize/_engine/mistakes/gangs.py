"""The gangs that the scheduler holds back, because they have too few pods."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from podsize._cluster.group_kinds import POD
from podsize._cluster.state import ClusterState
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import NATIVE_SCHEDULING, Manifest
from podsize._model.results.analysis import Blocker, PlannedWorkload
from podsize._model.values.keys import Key
from podsize._policy.gangs.membership import native_group
from podsize._policy.gangs.written_groups import RunningMembers, WrittenGroups


def with_groups(
    workloads: Sequence[PlannedWorkload],
    cluster: ClusterState,
    known: Mapping[Key, Manifest],
    *,
    is_all_counted: bool,
) -> tuple[list[PlannedWorkload], list[Finding]]:
    running = None
    has_native = any(key.group == NATIVE_SCHEDULING for key in known)
    if has_native and cluster.existing and is_all_counted and not cluster.listing.missing(POD):
        running = list(_running_members(cluster))
    groups = WrittenGroups(known, {m.key for m in cluster.given if m.key in known}, running)
    return groups.applied_to([_with_own_gang(each) for each in workloads]), groups.findings


def _running_members(cluster: ClusterState) -> Iterator[RunningMembers]:
    for pods in cluster.running.pods:
        if pods.state == "live" and (
            group := native_group(pods.admission.pod.spec, pods.namespace)
        ):
            yield RunningMembers(group, pods.owners, pods.count, any(pods.nodes))


def _with_own_gang(planned: PlannedWorkload) -> PlannedWorkload:
    gang = planned.gang
    if not (gang and gang.groups and sum(gang.pods.values()) < gang.min_member):
        return planned
    cause = f"its gang needs {gang.min_member} members, and it has fewer pods"
    blocker = Blocker(cause, "Lower the minimum.", True, is_by_scheduler=True, is_reported=True)
    return replace(planned, blocker=planned.blocker or blocker)
