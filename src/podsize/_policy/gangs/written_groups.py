"""The groups that users write themselves, held against the pods that join them."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from msgspec.structs import replace

from podsize._model.findings.codes import Gangs
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import NATIVE_SCHEDULING, Manifest
from podsize._model.objects.workload import GangRole
from podsize._model.results.analysis import Blocker, Gang, PlannedPodSet, PlannedWorkload
from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.values.keys import Key
from podsize._model.wording import counted
from podsize._policy.gangs.members import check_min_resources, choose_members
from podsize._policy.gangs.membership import GroupRef, groups_of, minimum_of


class GroupMember(NamedTuple):
    workload: PlannedWorkload
    pod_set: PlannedPodSet


class RunningMembers(NamedTuple):
    """Running pods of one of Kubernetes' own groups."""

    group: GroupRef
    owners: Sequence[Key]
    pods: int
    has_node: bool


class WrittenGroups:
    def __init__(
        self,
        known: Mapping[Key, Manifest],
        given: Set[Key],
        running: Sequence[RunningMembers] | None,
    ) -> None:
        """`running` is None if there may be members that neither it nor the input shows."""
        self._known, self._given, self._sees_all = known, given, running is not None
        self._running: dict[GroupRef, list[RunningMembers]] = {}
        for each in running or ():
            self._running.setdefault(each.group, []).append(each)
        self.findings: list[Finding] = []

    def applied_to(self, workloads: Sequence[PlannedWorkload]) -> list[PlannedWorkload]:
        """Give each member its gang, or the reason why the scheduler holds it back."""
        groups: dict[GroupRef, list[GroupMember]] = {}
        for planned in workloads:
            for pod_set in planned.pod_sets:
                for group in groups_of(planned.workload, pod_set.source, planned.base):
                    groups.setdefault(group, []).append(GroupMember(planned, pod_set))
        changed: dict[int, PlannedWorkload] = {}
        for group, members in groups.items():
            gang, blocker = self._judged(group, members)
            for planned, pod_set in members:
                old = changed.get(id(planned), planned)
                held = old.blocker or (blocker if pod_set.counts.max else None)
                changed[id(planned)] = replace(old, gang=old.gang or gang, blocker=held)
        return [changed.get(id(planned), planned) for planned in workloads]

    def _judged(
        self, group: GroupRef, members: Sequence[GroupMember]
    ) -> tuple[Gang | None, Blocker | None]:
        manifest, is_native = self._known.get(group.key), group.key.group == NATIVE_SCHEDULING
        if not is_native and (
            not manifest or manifest.is_generated or group.key not in self._given
        ):
            return None, None
        root = manifest.root() if manifest else None
        if root is None or (field := minimum_of(group, root)) is None:
            cause = f"its pods wait for {group}, which was not given"
            return None, Blocker(cause, "Add it to the input.", False, is_by_scheduler=True)
        least, pods = field.count(0), sum(member.pod_set.counts.max for member in members)
        blocker = self._blocker(group, members, field, least) if pods else None
        gang, pod_sets = None, [member.pod_set for member in members]
        if not is_native and least <= pods > 0:
            _check_resources(root, pod_sets, least)
        elif is_native and least and not blocker:
            gang = self._gang(group, members, least)
        self.findings += field.reporter.findings
        return gang, blocker

    def _running_in(self, group: GroupRef, workloads: Set[Key]) -> tuple[int, int]:
        """Count the running members that belong to these workloads, and the others."""
        pods = self._running.get(group, ())
        own = sum(each.pods for each in pods if not workloads.isdisjoint(each.owners))
        return own, sum(each.pods for each in pods) - own

    def _blocker(
        self, group: GroupRef, members: Sequence[GroupMember], field: Field, least: int
    ) -> Blocker | None:
        own, others = self._running_in(group, {member.workload.key for member in members})
        pods = others + sum(member.pod_set.counts.max for member in members)
        at_once = own + others + sum(map(_created_at_once, members))
        if own + others >= least and pods >= least:
            return None
        # A gang that has started is left alone, also once some of its members have ended.
        has_started = any(each.has_node for each in self._running.get(group, ()))
        is_native = group.key.group == NATIVE_SCHEDULING
        is_certain = is_native and self._sees_all and not has_started
        if pods < least:
            code, state = (
                Gangs.GANG_TOO_LARGE,
                f"the workloads given have {counted(pods, 'pod')} in it",
            )
            fix = f"Lower {field.path[-1]}, or add the other members."
        elif at_once < least:
            code, state = Gangs.GANG_NEVER_COMPLETE, f"only {at_once} can be created at first"
            fix = "Start with more replicas, and give a StatefulSet podManagementPolicy: Parallel."
        else:
            return None
        # An autoscaler or an operator may yet create the rest.
        is_certain &= pods < least or all(m.workload.workload.scale.one_by_one for m in members)
        text = f"it needs {least} members, and {state}. {fix}"
        field.report(code, text, "error" if is_certain else "warning")
        cause = f"{group} needs {least} members, and {state}"
        return Blocker(cause, fix, is_certain, is_by_scheduler=True, is_reported=True)

    def _gang(self, group: GroupRef, members: Sequence[GroupMember], least: int) -> Gang | None:
        """Only a group that is one workload's is shown as that workload's gang."""
        keys = {member.workload.key for member in members}
        pod_sets = [member.pod_set for member in members]
        if len(keys) > 1 or self._running_in(group, keys)[1]:
            return None
        if sum(pod_set.counts.declared for pod_set in pod_sets) < least:
            return None
        # Any members will do for this scheduler, so the cheapest decide if the gang can start.
        taken = _chosen(sorted(pod_sets, key=_cost), least, by_priority=False)
        return Gang(least, _need(taken), 1, {pod_set.name: pods for pod_set, pods in taken})


def _created_at_once(member: GroupMember) -> int:
    pods = member.pod_set.counts.declared
    return min(pods, 1) if member.workload.workload.scale.one_by_one else pods


def _check_resources(root: Field, pod_sets: Sequence[PlannedPodSet], least: int) -> None:
    if field := root["spec"]["minResources"]:
        # Nothing ranks the members of separate workloads, so take the costliest first.
        taken = _chosen(sorted(pod_sets, key=_cost, reverse=True), least, by_priority=True)
        check_min_resources(field, field.amounts(), _need(taken))


def _cost(pod_set: PlannedPodSet) -> list[tuple[str, int]]:
    return sorted(pod_set.requests.items())


def _chosen(
    pod_sets: Sequence[PlannedPodSet], least: int, *, by_priority: bool
) -> list[tuple[PlannedPodSet, int]]:
    by_place = {f"{place:09}": pod_set for place, pod_set in enumerate(pod_sets)}
    roles = [GangRole(place, pod_set.counts.max) for place, pod_set in by_place.items()]
    priorities = {place: s.admission.priority for place, s in by_place.items() if by_priority}
    return [(by_place[place], n) for place, n in choose_members(roles, priorities, least).items()]


def _need(taken: Sequence[tuple[PlannedPodSet, int]]) -> Amounts:
    return weighted_sum((pod_set.requests, pods) for pod_set, pods in taken)
