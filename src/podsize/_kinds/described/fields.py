"""The fields that a description names, which a snapshot keeps."""

from collections.abc import Iterator

from podsize._kinds.described.places import condition_shapes, shape_at
from podsize._kinds.described.pods import pod_field_paths, pod_path
from podsize._kinds.shapes import (
    CONTAINER,
    JOB_COUNTS,
    POD_PATCH,
    ROLLING_UPDATE,
    Shape,
    keep,
    merged,
    whole,
)
from podsize._model.policy.custom_kinds import Conditional, CustomKind, CustomRole


def fields_of(kind: CustomKind) -> Shape:
    own = shape_at(None, kind.suspend), shape_at(None, kind.min_member)
    roles = (shape for role in kind.roles for shape in _role_fields(role))
    return merged(*own, *condition_shapes(None, kind.stopped), *roles)


def _role_fields(role: CustomRole) -> Iterator[Shape]:
    scalars = [pod_path(role), role.min_replicas, role.max_replicas, role.shards, role.node_label]
    scalars += [role.replicas] if isinstance(role.replicas, str) else []
    scalars += [role.name_from or "name"] if role.each else ["."]
    shaped: list[tuple[str, Shape]] = [(role.job, JOB_COUNTS)]
    shaped += ((path, whole) for path in pod_field_paths(role).values())
    shaped += ((path, whole) for path in role.labels_from)
    rules: list[Conditional | None] = [role, role.rollout, role.apart]
    for container in role.operator_containers:
        scalars += container.heap, container.least_memory
        blocks = container.resources, container.defaults.copied_from if container.defaults else ""
        shaped += ((path, keep(requests=whole, limits=whole)) for path in blocks)
        rules += container, container.defaults
    if role.operator_containers:
        shaped += (role.template, keep(spec=POD_PATCH)), (role.pod_spec, POD_PATCH)
        shaped += (role.containers, CONTAINER), (role.init_containers, CONTAINER)
    if role.rollout:
        shaped.append((role.rollout.settings, ROLLING_UPDATE))
    if role.apart:
        scalars.append(role.apart.topology_key)
    if role.hpa:
        scalars += role.hpa.cpu, role.hpa.memory
        shaped.append((role.hpa.metrics, whole))
    yield from (shape_at(role, path) for path in scalars)
    yield from (shape_at(role, path, shape) for path, shape in shaped)
    for rule in filter(None, rules):
        yield from condition_shapes(role, (*rule.when, *rule.unless))
