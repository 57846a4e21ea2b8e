"""The user's own kinds, by the field paths in the policy."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from podsize._kinds.kind import (
    Child,
    Kind,
    Lookup,
    Pods,
)
from podsize._kinds.reading.pods import (
    assemble_pod,
    container_from,
    read_containers,
    read_pod,
    read_template,
)
from podsize._kinds.reading.roles import in_name_order, is_role, once_unless_suspended
from podsize._kinds.shapes import (
    SCALAR,
    Shape,
    each,
    merged,
    under,
)
from podsize._kinds.workloads.builtin import MAIN
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import GangRole, GangRule, PodSet, Scale, Workload
from podsize._model.policy.custom_kinds import CustomKind, CustomRole, parse_path
from podsize._model.values.scenarios import ONE, Counts

_USUAL_PODS = Pods(
    tuple(
        Child(group, kind, "(-(?P<role>.+))?", assumed=True)
        for group, kind in (
            ("apps", "StatefulSet"),
            ("apps", "Deployment"),
            ("apps", "DaemonSet"),
            ("batch", "Job"),
        )
    )
)
"""Most operators name what they make after the workload, or after it and a role."""


def custom_kind(kind: CustomKind, pods: Pods | None = None) -> Kind:
    """`pods` is for an operator that names or labels its pods in a way of its own."""
    fields = merged(*_fields(kind))
    return Kind(kind.group, kind.kind, partial(_translate, kind), fields, pods or _USUAL_PODS)


def _fields(kind: CustomKind) -> Iterator[Shape]:
    def at(*paths: object) -> Shape:
        return merged(*(under(parse_path(p), SCALAR) for p in paths if p and isinstance(p, str)))

    yield at(kind.suspend, kind.min_member)
    for role in kind.roles:
        own = at(role.replicas, role.min_replicas, role.max_replicas, _shape(role))
        if role.each:
            own = under(parse_path(role.each), each(merged(own, at(role.name_from or "name"))))
        yield own


def _translate(kind: CustomKind, manifest: Manifest, root: Field, _: Lookup) -> Workload:
    found = [
        (role, _pod_set(role, name, holder))
        for role in kind.roles
        for name, holder in _instances(role, root)
        if not role.optional or _at(holder, _shape(role))
    ]
    scale = once_unless_suspended(_at(root, kind.suspend)) if kind.suspend else Scale()
    roles = tuple(GangRole(s.name, s.counts.declared, role.leader) for role, s in found)
    pod_sets = [pod_set for _, pod_set in found]
    if kind.scalable and scale.replicas and found and found[0][0] is kind.roles[0]:
        count = kind.roles[0].replicas
        written = _at(root, count) if isinstance(count, str) else None
        scale = Scale(pod_sets[0].counts.declared, written.path if written else None, True)
        pod_sets = [replace(s, scaled=False) for s in pod_sets]
        pod_sets[0], roles = replace(pod_sets[0], counts=ONE, scaled=True), ()
    gang = None
    if kind.min_member:
        least = _at(root, kind.min_member)
        gang = GangRule(roles, least.count(0) if least else None, least.path, made_by_operator=True)
    elif len(pod_sets) > 1:
        gang = GangRule(roles)
    return Workload(manifest, in_name_order(pod_sets, root), scale, gang)


def _at(holder: Field, path: str) -> Field:
    return holder.at(parse_path(path))


def _shape(role: CustomRole) -> str:
    return role.template or role.pod_spec or role.containers or role.resources


def _instances(role: CustomRole, root: Field) -> Iterator[tuple[str, Field]]:
    if not role.each:
        yield role.name or MAIN, root
        return
    holder = _at(root, role.each)
    if not role.optional:
        holder.required()
    if isinstance(holder.value, dict):
        entries = list(holder.entries())
    else:
        entries = [(f"{role.name or 'role'}{i}", item) for i, item in enumerate(holder.items())]
    for key, entry in entries:
        if is_role(entry):
            by_field = role.name_from or isinstance(holder.value, list)
            yield _at(entry, role.name_from or "name").text(key) if by_field else key, entry


def _pod_set(role: CustomRole, name: str, holder: Field) -> PodSet:
    field, counts = _at(holder, _shape(role)), _counts(role, holder)
    if role.template:
        return read_template(name, field, counts)
    if role.pod_spec:
        return PodSet(name, read_pod(field), field.path, field.path, None, counts)
    containers = (
        read_containers(field.required())
        if role.containers
        else [container_from(field, role.container)]
    )
    return PodSet(name, assemble_pod(holder, containers, only=()), field.path, None, None, counts)


def _counts(role: CustomRole, holder: Field) -> Counts:
    def read(path: str, default: int) -> int:
        return _at(holder, path).count(default) if path else default

    count = role.replicas
    replicas = read(count, role.default_replicas) if isinstance(count, str) else count
    least = read(role.min_replicas, 0)
    most = read(role.max_replicas, max(replicas, least))
    if least > most:
        _at(holder, role.min_replicas).expected(f"at most the maximum of {most}")
    declared = min(max(least, replicas), most)
    has_least = role.min_replicas and _at(holder, role.min_replicas)
    return Counts(min(least, most) if has_least else declared, declared, most, most)
