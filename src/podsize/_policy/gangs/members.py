"""Which pods a gang needs in order to start, and what they add up to."""

from collections.abc import Mapping, Sequence

from podsize._model.findings.codes import Gangs
from podsize._model.objects.document import dig
from podsize._model.objects.edits import Edit
from podsize._model.objects.fields import Field
from podsize._model.objects.workload import GangRole, GangRule, Workload
from podsize._model.results.analysis import Gang, PlannedPodSet
from podsize._model.values.amounts import Amounts, format_amount, weighted_sum
from podsize._model.values.scenarios import Counts
from podsize._policy.annotations import GANG, ON_WORKLOAD
from podsize._policy.autoscaling.choosing import annotated_count


def choose_members(
    roles: Sequence[GangRole], priorities: Mapping[str, int], min_member: int
) -> dict[str, int]:
    """Take each role's own minimum, then pods by priority, leader and name."""
    members = [role for role in roles if role.member]
    members.sort(key=lambda r: (-priorities.get(r.pod_set, 0), not r.leader, r.pod_set))
    # Below the sum of the minima, priority alone decides.
    reach = sum(role.minimum for role in members) <= min_member
    taken = {role.pod_set: min(role.minimum, role.pods) if reach else 0 for role in members}
    left = min_member - sum(taken.values())
    for role in members:
        spare = min(left, role.pods - taken[role.pod_set])
        taken[role.pod_set] += spare
        left -= spare
    return taken | {role.pod_set: role.pods for role in roles if not role.member}


def plan_gang(
    workload: Workload, pod_sets: Sequence[PlannedPodSet], replicas: Counts, root: Field
) -> tuple[Gang | None, list[Edit]]:
    """The edits fill in an operator's own gang fields from the annotation."""
    annotated = dig(root.value, (*ON_WORKLOAD, GANG)) is not None
    if not (workload.gang or annotated):
        return None, []
    rule, annotation = workload.gang or GangRule(()), root.at((*ON_WORKLOAD, GANG))
    roles, groups = (
        (rule.roles, replicas.declared) if rule.roles else _one_group(workload, replicas)
    )
    pods = sum(role.pods for role in roles if role.member)
    asked = _asked(annotation, pods) if annotated else None
    own_field = root.at(rule.min_member_path) if rule.min_member_path else None
    # A kind's own rule beats the annotation, unless it only reflects a field that is not set.
    if asked is None or own_field or (rule.min_member is not None and own_field is None):
        min_member, source = pods if rule.min_member is None else rule.min_member, own_field
    else:
        min_member, source = asked, annotation
    if min_member > pods > 0 or (min_member and source and rule.roles and not pods):
        text = f"its gang needs {min_member} members but has {pods} pods, so it never starts."
        (source or root).report(Gangs.GANG_TOO_LARGE, f"{text} Lower it to {pods} or fewer.")
    if not pods:
        return None, []
    if not rule.roles:
        _check_reachable(workload, replicas, min_member, annotation)
    by_name = {pod_set.name: pod_set for pod_set in pod_sets}
    priorities = {name: pod_set.admission.priority for name, pod_set in by_name.items()}
    members = choose_members(roles, priorities, min_member)
    need = weighted_sum((by_name[name].requests, count) for name, count in members.items())
    resources, edits = need, []
    if annotated and rule.made_by_operator and own_field is not None and not own_field:
        edits.append(Edit(own_field.path, min_member, "annotation"))
    if rule.min_resources_path:
        field = root.at(rule.min_resources_path)
        if rule.min_resources is not None:
            resources = dict(rule.min_resources)
            check_min_resources(field, resources, need)
        elif _operator_sum(rule, by_name, members) != need:
            edits += _correct_operator(field, need, annotated=annotated)
    return Gang(min_member, resources, groups, members), edits


def _one_group(workload: Workload, replicas: Counts) -> tuple[tuple[GangRole, ...], int]:
    # A suspended Job's gang is the one that it will have when it is resumed.
    elastic = workload.scale.autoscalable or workload.scale.per_node
    times = replicas.declared if elastic else 1
    roles = tuple(
        GangRole(s.name, s.counts.declared * (times if s.scaled else 1))
        for s in workload.pod_sets
        if s.scaled or s.metadata_path is not None
    )
    return roles, 1 if elastic else replicas.declared


def _check_reachable(
    workload: Workload, replicas: Counts, min_member: int, annotation: Field
) -> None:
    least = sum(s.counts.min * (replicas.min if s.scaled else 1) for s in workload.pod_sets)
    if workload.scale.one_by_one and min_member > 1:
        cause = "it creates its pods one by one. Set podManagementPolicy: Parallel"
    elif 0 < least < min_member and replicas.min < replicas.declared:
        cause = f"its autoscaler may go down to {least}. Raise that minimum, or lower the gang's"
    else:
        return
    annotation.report(Gangs.GANG_NEVER_COMPLETE, f"its gang needs {min_member} pods, but {cause}.")


def _asked(annotation: Field, pods: int) -> int | None:
    if annotation.text().strip() == "all":
        return pods
    return annotated_count(annotation, pods, "all or a whole number from 1")


def spell_resources(amounts: Amounts) -> str:
    pairs = (
        f"{resource}: {format_amount(resource, amounts[resource])}" for resource in sorted(amounts)
    )
    return f"{{{', '.join(pairs)}}}"


def check_min_resources(field: Field, given: Amounts, need: Amounts) -> None:
    short = sorted(r for r, n in need.items() if given.get(r, given.get(f"requests.{r}", 0)) < n)
    if short:
        field.invalid(
            f"has less {' and '.join(short)} than the gang needs, so it can be let in without "
            f"room to start. Set it to {spell_resources(need)}.",
            Gangs.GANG_RESOURCES_LOW,
        )


def _operator_sum(
    rule: GangRule, pod_sets: Mapping[str, PlannedPodSet], members: Mapping[str, int]
) -> Amounts:
    parts = []
    for name, count in members.items():
        for container in pod_sets[name].containers:
            if container.declared.role == "app" and not container.declared.is_injected:
                written = container.decided()
                fills_gaps = rule.operator_sum == "containers" or not written.requests
                parts.append(
                    ({**(written.limits if fills_gaps else {}), **written.requests}, count)
                )
    return {resource: amount for resource, amount in weighted_sum(parts).items() if amount}


def _correct_operator(field: Field, need: Amounts, *, annotated: bool) -> list[Edit]:
    if annotated:
        return [
            Edit((*field.path, r), format_amount(r, need[r]), "annotation") for r in sorted(need)
        ]
    field.invalid(
        "is not set, and with gang scheduling the operator's own sum misses part of the need "
        f"(limits without requests, init containers, defaults or overhead). Set it to "
        f"{spell_resources(need)}.",
        Gangs.GANG_SUM_DIFFERS,
    )
    return []
