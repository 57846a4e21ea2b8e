"""One role's pod."""

from typing import Any

from msgspec.structs import replace

from podsize._kinds.described.containers import operator_containers
from podsize._kinds.described.places import PathOrigin
from podsize._kinds.reading.pods import (
    assemble_pod,
    container_from,
    read_containers,
    read_placement,
    read_pod,
    read_template,
    with_copied,
)
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Field
from podsize._model.objects.pod import REQUIRED, Pod
from podsize._model.objects.resources import read_resources
from podsize._model.objects.workload import PodSet
from podsize._model.policy.custom_kinds import AFFINITIES, POD_FIELDS, CustomRole
from podsize._model.values.keys import Path


def pod_path(role: CustomRole) -> str:
    return role.template or role.pod_spec or role.containers or role.resources


def pod_set_of(role: CustomRole, place: PathOrigin) -> PodSet:
    labels, annotations = (
        [place[path] for path in paths] for paths in (role.labels_from, role.annotations_from)
    )
    return with_copied(_own_pod_set(role, place), labels, annotations)


def _own_pod_set(role: CustomRole, place: PathOrigin) -> PodSet:
    name, field = place.role, place[pod_path(role)]
    if role.operator_containers:
        return _operators_pod_set(role, place)
    if role.template:
        return read_template(name, field)
    if role.pod_spec:
        return PodSet(name, read_pod(field), field.path, field.path, None)
    containers = (
        read_containers(field.required())
        if role.containers
        else [container_from(field, role.container)]
    )
    return PodSet(name, assemble_pod(place.holder, containers, only=()), field.path, None, None)


def _operators_pod_set(role: CustomRole, place: PathOrigin) -> PodSet:
    """A template is only a patch here, and may be absent in any part."""
    patch = place[role.template]["spec"] if role.template else place[role.pod_spec]
    metadata = place[role.template]["metadata"] if role.template else place[role.metadata]
    if role.template or role.pod_spec:
        apps, inits = patch["containers"], patch["initContainers"]
    else:
        apps, inits = place[role.containers], place[role.init_containers]
        apps = apps if role.containers else Field(None, (), apps.reporter)
    containers = operator_containers(role.operator_containers, place, apps, inits)
    own = {key: place.named(value) for key, value in role.labels.items()}
    pod = assemble_pod(patch, containers, {**metadata["labels"].texts(), **own})
    if patch["resources"]:
        pod = replace(pod, pod_level=read_resources(patch["resources"]))
    copied, paths = _pod_fields(role, place)
    if apps and (role.template or role.pod_spec):  # Schemas demand `containers` of a pod spec.
        paths |= {name: patch[name].path for name in POD_FIELDS}
    pod = replace(pod, spec={**copied, **pod.spec})
    if role.apart and place.allows(role.apart):
        pod = _with_anti_affinity(
            pod, own, place[role.apart.topology_key].text("kubernetes.io/hostname")
        )
    pod = on_labelled_nodes(pod, place[role.node_label].text())
    return PodSet(
        place.role,
        pod,
        place.holder.path if role.at or role.each else ("spec", *([place.role] * bool(role.name))),
        patch.path if patch else None,
        metadata.path if role.template or role.metadata else None,
        spec_fields=frozenset(),
        field_paths=paths,
    )


def pod_field_paths(role: CustomRole) -> dict[str, str]:
    start = "" if role.pod_fields.at == "." else f"{role.pod_fields.at}."
    return {name: start + name for name in role.pod_fields.names} | role.pod_fields.moved


def _pod_fields(role: CustomRole, place: PathOrigin) -> tuple[Json, dict[str, Path]]:
    values: Json = {}
    paths = {}
    for name, path in pod_field_paths(role).items():
        field = place[path]
        if name not in AFFINITIES:
            paths[name] = field.path
        if not field:
            continue
        read_placement(name, field)
        if name in AFFINITIES:
            affinity = values.get("affinity")
            values["affinity"] = {**_mapping(affinity), name: field.value}
        else:
            values[name] = field.value
    return values, paths


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _with_anti_affinity(pod: Pod, labels: dict[str, str], topology_key: str) -> Pod:
    affinity = _mapping(pod.spec.get("affinity"))
    rules = _mapping(affinity.get("podAntiAffinity"))
    terms = rules[REQUIRED] if isinstance(rules.get(REQUIRED), list) else []
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": topology_key}
    affinity = {**affinity, "podAntiAffinity": {**rules, REQUIRED: [*terms, term]}}
    return replace(pod, spec={**pod.spec, "affinity": affinity})


def on_labelled_nodes(pod: Pod, label: str) -> Pod:
    """Add to each term of the pod's required node affinity that the label, if any, must exist."""
    if not label:
        return pod
    affinity = _mapping(pod.spec.get("affinity"))
    rules = _mapping(affinity.get("nodeAffinity"))
    exists = {"key": label, "operator": "Exists"}
    terms = [
        {**term.mapping(), "matchExpressions": [*term["matchExpressions"].sequence(), exists]}
        for term in Field.quiet(rules)[REQUIRED]["nodeSelectorTerms"].items() or [Field.quiet({})]
    ]
    affinity = {**affinity, "nodeAffinity": {**rules, REQUIRED: {"nodeSelectorTerms": terms}}}
    return replace(pod, spec={**pod.spec, "affinity": affinity})
