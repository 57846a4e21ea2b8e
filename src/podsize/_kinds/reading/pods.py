"""Pod templates, pod specs and containers, as every kind embeds them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import EMPTY, PREFERRED, REQUIRED, SIDES, Container, Pod, Role
from podsize._model.objects.resources import read_amounts, read_resources
from podsize._model.objects.workload import PodSet
from podsize._model.policy.custom_kinds import AFFINITIES
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import ONE, Counts

_POD_FIELDS = ("containers", "initContainers", "resources", "overhead")


def read_template(name: str, template: Field, counts: Counts = ONE) -> PodSet:
    spec, metadata = template.required()["spec"], template["metadata"]
    metadata["annotations"].texts()
    pod = read_pod(spec, metadata["labels"].texts(), required=isinstance(template.value, dict))
    return PodSet(name, pod, template.path, spec.path, metadata.path, counts)


def report_template_not_given(field: Field, holder: Key) -> None:
    text = f"its pods are those of {holder}, which was not given, so the totals leave them out."
    field.report(Reading.TEMPLATE_NOT_FOUND, f"{text} Add it to the input.")


def read_pod(spec: Field, labels: Mapping[str, str] = EMPTY, *, required: bool = True) -> Pod:
    values = spec.mapping()
    spec.check_spelling(_POD_FIELDS, others=("resourceClaims",))
    if "replicas" in values:
        spec["replicas"].invalid("belongs to the workload's spec. Move it.", Reading.MISSPELT_FIELD)
    apps = read_containers(spec["containers"])
    if required and not apps:
        spec["containers"].invalid("is missing or empty. A pod needs a container.")
    inits = read_init_containers(spec["initContainers"]) if "initContainers" in values else []
    pod_level = None if values.get("resources") is None else read_resources(spec["resources"])
    overhead = None if values.get("overhead") is None else read_amounts(spec["overhead"])
    return assemble_pod(spec, [*inits, *apps], labels, pod_level=pod_level, overhead=overhead)


def assemble_pod(
    spec: Field,
    containers: list[Container],
    labels: Mapping[str, str] = EMPTY,
    only: Iterable[str] | None = None,
    **rest: Any,
) -> Pod:
    """Join containers with the placement in `spec`, or `only` what an operator copies."""
    values = spec.mapping()
    if only is not None:
        values = {key: values[key] for key in only if key in values}
    for key in values.keys() & _PLACEMENT_READERS.keys():
        _PLACEMENT_READERS[key](spec[key])
    names: set[str] = set()
    for container in containers:
        if container.name and container.name in names:
            message = f"two containers are named {container.name}. Rename one."
            spec.reporter.report(Reading.INVALID_FIELD, container.path, message)
        names.add(container.name)
    return Pod(tuple(containers), values, labels, **rest)


def _read_tolerations(field: Field) -> None:
    for toleration in field.items():
        for key in ("key", "operator", "value", "effect"):
            toleration[key].text()


def _read_affinity(field: Field) -> None:
    for key in AFFINITIES:
        _read_affinity_part(key, field[key])


def _read_affinity_part(key: str, field: Field) -> None:
    terms = field[REQUIRED]
    for term in (terms["nodeSelectorTerms"] if key == "nodeAffinity" else terms).items():
        term["matchFields"].sequence()
        for rule in term.required()["matchExpressions"].items():
            rule.required()["key"].text()
            for value in rule["values"].items():
                value.text()
    field[PREFERRED].sequence()


def read_placement(name: str, field: Field) -> None:
    """Check a pod spec field, or a part of `affinity`, that an operator keeps elsewhere."""
    if name in AFFINITIES:
        _read_affinity_part(name, field)
    elif name in _PLACEMENT_READERS:
        _PLACEMENT_READERS[name](field)


_PLACEMENT_READERS: Mapping[str, Any] = {
    "nodeSelector": Field.texts,
    "tolerations": _read_tolerations,
    "affinity": _read_affinity,
    "nodeName": Field.text,
    "schedulerName": Field.text,
    "priorityClassName": Field.text,
    "runtimeClassName": Field.text,
    "priority": lambda field: field.integer(0),
    "activeDeadlineSeconds": lambda field: field.integer(1, least=1),
}


def read_containers(field: Field) -> list[Container]:
    return [read_container(item) for item in field.items()]


def read_init_containers(field: Field) -> list[Container]:
    return [
        read_container(item, "sidecar" if item["restartPolicy"].text() == "Always" else "init")
        for item in field.items()
    ]


def read_container(field: Field, role: Role = "app", name: str | None = None) -> Container:
    """Read anything that has a `resources` field as a container."""
    values = field.mapping()
    field.check_spelling(("resources",))
    for side in SIDES:
        if side in values:
            field[side].invalid("belongs under resources. Indent it.", Reading.MISSPELT_FIELD)
    if name is None:
        name = field["name"].text()
        if not name:
            field["name"].invalid("is missing or empty. Name the container.")
    return container_from(field["resources"], name, role, values)


def container_from(
    block: Field, name: str, role: Role = "app", fields: Mapping[str, Any] = EMPTY
) -> Container:
    found = read_resources(block)
    return Container(found.requests, found.limits, name, role, block.path[:-1], block.path, fields)


def with_container(pod_set: PodSet, added: Container) -> PodSet:
    """Add a container after the others of its role, unless the pod has one of that name."""
    own = pod_set.pod.containers
    if any(container.name == added.name for container in own):
        return pod_set
    containers = sorted((*own, added), key=lambda container: container.role == "app")
    return replace(pod_set, pod=replace(pod_set.pod, containers=tuple(containers)))


def with_copied(pod_set: PodSet, labels: Sequence[Field], annotations: Sequence[Field]) -> PodSet:
    """Add the labels and annotations that the operator copies. The pod's own ones win."""
    for field in annotations:
        field.texts()
    copied = {key: value for field in labels for key, value in field.texts().items()}
    pod = replace(pod_set.pod, labels={**copied, **pod_set.pod.labels})
    return replace(pod_set, pod=pod, copied_annotations=tuple(each.path for each in annotations))
