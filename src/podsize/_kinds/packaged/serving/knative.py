"""Knative's Service, and the queue-proxy that each of its pods gets."""

from fractions import Fraction
from functools import partial
from typing import Any

from msgspec.structs import replace

from podsize._kinds.builtin import MAIN
from podsize._kinds.described.owned import pods_of
from podsize._kinds.kind import Kind, Lookup
from podsize._kinds.reading.computed import computed, count_in
from podsize._kinds.reading.counts import unbounded
from podsize._kinds.reading.defaults import added, assume, overlaid, slots
from podsize._kinds.reading.pods import assemble_pod, read_container
from podsize._kinds.shapes import keep
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Container, OperatorSizes, Resources, Side
from podsize._model.objects.workload import PodSet, Workload
from podsize._model.policy.custom_kinds import POD_FIELDS, Owned
from podsize._model.values.amounts import CPU, MEMORY, MI, STORAGE, format_amount, step_of
from podsize._model.values.keys import Path
from podsize._model.values.scenarios import Counts

_SCALING, _QUEUE = "autoscaling.knative.dev/", "queue.sidecar.serving.knative.dev/"
_SCALES = {name: (f"{name}-scale", f"{name}Scale") for name in ("min", "initial", "max")}
_PERCENTAGE = ("resource-percentage", "resourcePercentage")
_PROXY = "queue-proxy"
_DEFAULT = Resources({CPU: 25}, {})
_BOUNDS: dict[tuple[Side, str], tuple[int, int]] = {
    ("requests", CPU): (25, 100),
    ("limits", CPU): (40, 500),
    ("requests", MEMORY): (50 * MI, 200 * MI),
    ("limits", MEMORY): (200 * MI, 500 * MI),
}
"""What a share of the main container is clamped to."""
_ANNOTATED = (*_BOUNDS, *((side, STORAGE) for side in SIDES))


def service(manifest: Manifest, root: Field, _: Lookup) -> Workload:
    template = root["spec"]["template"].required()
    spec, metadata = template["spec"], template["metadata"]
    items, annotations = spec["containers"].items(), metadata["annotations"]
    if not items:
        spec["containers"].invalid("is missing or empty. A pod needs a container.")
    annotations.texts()
    apps = [
        read_container(item, name=item["name"].text("user-container" + f"-{i}" * (len(items) > 1)))
        for i, item in enumerate(items)
    ]
    serving = next((each for each in apps if each.fields.get("ports")), apps[0] if apps else None)
    inits = [
        read_container(item, "init", item["name"].text(f"init-container-{i}"))
        for i, item in enumerate(spec["initContainers"].items())
    ]
    containers = [*inits, *apps]
    containers += [queue_proxy(root, annotations, serving)] if serving else []
    pod = assemble_pod(spec, containers, metadata["labels"].texts())
    # Each pod field needs a feature flag, so only those that are in use are written.
    allowed = frozenset(POD_FIELDS).intersection(pod.spec)
    pod_set = PodSet(MAIN, pod, template.path, spec.path, metadata.path, spec_fields=allowed)
    least, initial, most = (_scale(annotations, name) for name in _SCALES)
    pod_set = revision(pod_set, least or 0, 1 if initial is None else initial, most or 0)
    return Workload(
        manifest, (pod_set if most else unbounded(pod_set, template, f"{_SCALING}max-scale"),)
    )


def revision(pod_set: PodSet, least: int, initial: int, most: int) -> PodSet:
    """A new revision starts beside the old one. `most` is 0 for no bound."""
    declared = max(least, min(initial, most or initial))
    most = max(most, declared)
    return replace(pod_set, counts=Counts(least, declared, most, most + declared))


def _either(annotations: Field, prefix: str, names: tuple[str, str]) -> Field:
    return annotations[prefix + names[0]] or annotations[prefix + names[1]]


def _scale(annotations: Field, name: str) -> int | None:
    field = _either(annotations, _SCALING, _SCALES[name])
    return count_in(field, 0) if field else None


class _ProxyShare(OperatorSizes, frozen=True, kw_only=True):
    share: Fraction
    fixed: Resources

    def followed(self, leader: Resources) -> Resources:
        values = {side: dict(_DEFAULT.side(side)) for side in SIDES}
        for (side, resource), (least, most) in _BOUNDS.items():
            if amount := leader.side(side).get(resource):
                step = step_of(resource)
                values[side][resource] = min(max(amount * self.share // step * step, least), most)
        return overlaid(Resources(values["requests"], values["limits"]), self.fixed)


def queue_proxy(root: Field, annotations: Field, serving: Container) -> Container:
    assume(root, "that Knative's config-deployment gives queue-proxy 25m and nothing else")
    fixed, percentage = _annotated(annotations), _either(annotations, _QUEUE, _PERCENTAGE)
    proxy = added(_PROXY, annotations, _DEFAULT, assumed=True)
    if percentage:
        operator = _ProxyShare(follows=serving.name, share=_share(percentage), fixed=fixed)
        return replace(proxy, operator=operator).following({serving.name: serving})
    if not slots(fixed):
        return proxy
    path = annotations.path
    return computed(_PROXY, root, annotations, partial(_read, path), partial(_write, path))


def _share(field: Field) -> Fraction:
    amount = field.amount()
    if amount is not None and not 100 <= amount <= 100_000:
        field.expected("a percentage from 0.1 to 100")
    return Fraction(amount or 0, 100_000)


def _key(side: Side, resource: str) -> str:
    return f"{_QUEUE}{resource}-resource-{side[:-1]}"


def _annotated(annotations: Field) -> Resources:
    values: dict[Side, dict[str, int]] = {side: {} for side in SIDES}
    for side, resource in _ANNOTATED:
        if (field := annotations[_key(side, resource)]) and (amount := field.amount()) is not None:
            values[side][resource] = amount
    return Resources(values["requests"], values["limits"])


def _read(path: Path, root: Field) -> Resources:
    return overlaid(_DEFAULT, _annotated(root.at(path)))


def _write(path: Path, _: Field, resource: str, wanted: Resources) -> dict[Path, Any]:
    return {
        (*path, _key(side, resource)): format_amount(resource, wanted.side(side)[resource])
        for side in SIDES
        if (side, resource) in _ANNOTATED and resource in wanted.side(side)
    }


ANNOTATIONS = keep(
    *(_SCALING + name for names in _SCALES.values() for name in names),
    *(_QUEUE + name for name in _PERCENTAGE),
    *(_key(*slot) for slot in _ANNOTATED),
)
_TEMPLATE = keep(
    metadata=keep(annotations=ANNOTATIONS),
    spec=keep(containers=keep("name", ports=keep("containerPort"))),
)
_REVISION = Owned(
    "Deployment", "{name}-{number}-deployment", name_label="serving.knative.dev/service"
)

KINDS = (
    Kind(
        "serving.knative.dev",
        "Service",
        service,
        keep(spec=keep(template=_TEMPLATE)),
        pods_of([_REVISION]),
    ),
)
