"""Making a `Kind` from its description."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.described.counts import (
    pods_per_replica,
    replicas_of,
    rolling_update_of,
    scaling_of,
)
from podsize._kinds.described.fields import fields_of
from podsize._kinds.described.owned import pod_prefixes, pods_of
from podsize._kinds.described.places import PathOrigin
from podsize._kinds.described.pods import pod_path, pod_set_of
from podsize._kinds.kind import Kind, Lookup, Pods
from podsize._kinds.reading.counts import is_suspended, report_stopped, with_surge
from podsize._kinds.reading.roles import in_name_order, is_role
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import GangRole, GangRule, PodSet, Scale, Workload
from podsize._model.policy.custom_kinds import CustomKind, CustomRole, parse_path
from podsize._model.values.scenarios import Counts


def custom_kind(kind: CustomKind, pods: Pods | None = None) -> Kind:
    """`pods` stands in where the description does not say what the operator makes."""
    pods = pods if pods and not kind.owns else pods_of(kind.owns)
    return Kind(kind.group, kind.kind, partial(translate_described, kind), fields_of(kind), pods)


def translate_described(kind: CustomKind, manifest: Manifest, root: Field, _: Lookup) -> Workload:
    top = PathOrigin(root, root, manifest.key.name)
    found = [(role, place) for role in kind.roles for place in _places(role, top)]
    pod_sets = [_counted(role, place) for role, place in found]
    roles = tuple(
        GangRole(pod_set.name, pod_set.counts.declared, role.leader)
        for (role, _), pod_set in zip(found, pod_sets, strict=True)
    )
    scale = Scale()
    if _is_stopped(kind, top):
        scale = Scale(0, autoscalable=kind.scalable)
    elif found and _holds_the_scale(kind, found[0][0], pod_sets[0]):
        role, place = found[0]
        scale, roles = _scale(kind, role, place), ()
        lead = replace(pod_sets[0], counts=pods_per_replica(role, place))
        pod_sets = [lead, *(replace(s, scaled=False) for s in pod_sets[1:])]
    elif kind.scalable and found:
        scale, pod_sets = Scale(autoscalable=True), [replace(s, scaled=False) for s in pod_sets]
    gang = None
    if kind.min_member:
        least = top[kind.min_member]
        gang = GangRule(roles, least.count(0) if least else None, least.path, made_by_operator=True)
    elif kind.gang and len(pod_sets) > 1:
        gang = GangRule(roles)
    prefixes = pod_prefixes(kind.owns, manifest.key.name)
    return Workload(manifest, in_name_order(pod_sets, root), scale, gang, pod_prefixes=prefixes)


def _is_stopped(kind: CustomKind, top: PathOrigin) -> bool:
    cause = next(filter(top.holds, kind.stopped), None)
    if cause:
        report_stopped(top[cause.each or cause.path])
    return is_suspended(top[kind.suspend]) or cause is not None


def _holds_the_scale(kind: CustomKind, role: CustomRole, pod_set: PodSet) -> bool:
    """Whether the role's count is the workload's own. Later roles of its name are its variants."""
    first = kind.roles[0]
    if role.each or role.name != first.name or pod_set.operator_scaling:
        return False
    is_fixed = pod_set.counts.min == pod_set.counts.max and not role.only_in_rollout
    return kind.scalable or role.per_node or (role.rollout is not None and is_fixed)


def _scale(kind: CustomKind, role: CustomRole, place: PathOrigin) -> Scale:
    written = place[role.replicas if isinstance(role.replicas, str) else ""]
    return Scale(
        replicas_of(role, place).declared,
        written.path if written else None,
        kind.scalable and not role.per_node,
        role.per_node,
        rolling_update=rolling_update_of(role, place),
    )


def _counted(role: CustomRole, place: PathOrigin) -> PodSet:
    replicas = replicas_of(role, place)
    counts = with_surge(replicas, rolling_update_of(role, place))
    if role.only_in_rollout:
        counts = Counts(0, 0, 0, counts.max)
    return replace(
        pod_set_of(role, place),
        counts=counts.times(pods_per_replica(role, place)),
        operator_scaling=scaling_of(role, place, replicas),
    )


def _places(role: CustomRole, top: PathOrigin) -> Iterator[PathOrigin]:
    for name, holder in _instances(role, top):
        if role.at:
            holder = holder.at(parse_path(role.at))
            if not (holder and is_role(holder)):
                continue
        place = PathOrigin(top.root, holder, top.workload, name)
        is_absent = role.optional and pod_path(role) and not place[pod_path(role)]
        if place.allows(role) and not is_absent:
            yield place


def _instances(role: CustomRole, top: PathOrigin) -> Iterator[tuple[str, Field]]:
    if not role.each:
        yield role.name or MAIN, top.root
        return
    holder = top[role.each]
    if not role.optional:
        holder.required()
    if isinstance(holder.value, dict):
        entries = list(holder.entries())
    else:
        entries = [(_default_name(role, i), item) for i, item in enumerate(holder.items())]
    for key, entry in entries:
        if is_role(entry):
            by_field = role.name_from or isinstance(holder.value, list)
            yield (
                entry.at(parse_path(role.name_from or "name")).text(key) if by_field else key,
                entry,
            )


def _default_name(role: CustomRole, index: int) -> str:
    return role.default_name.replace("{number}", f"{index:02}") or f"{role.name or 'role'}{index}"
