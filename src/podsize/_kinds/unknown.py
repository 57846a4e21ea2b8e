"""Noticing a kind that holds containers but has no translation."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any
from unicodedata import normalize

from podsize._kinds.registry import BUILT_IN
from podsize._model.errors import closest
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import dig, path_text
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.values.keys import Path

# These describe, patch or account for pods, and run none.
_NEVER_WORKLOADS = frozenset(
    (
        "ClusterPolicy",
        "ConfigMap",
        "ControllerRevision",
        "CustomResourceDefinition",
        "Kustomization",
        "PodMetrics",
        "PodTemplate",
        "Policy",
        "Secret",
    )
)
_SERVED = {
    **{name: str(kind.served) for name, kind in BUILT_IN.items()},
    **dict.fromkeys(("LimitRange", "Node", "ResourceQuota"), "v1"),
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "PriorityClass": "scheduling.k8s.io/v1",
    "RuntimeClass": "node.k8s.io/v1",
}
_COUNT_KEYS = ("replicas", "count", "size", "instances", "parallelism")
_MOST_ROLES = 6
_MOST_DEPTH = 12


def report_unknown_kind(manifest: Manifest, root: Field) -> None:
    group, kind = manifest.key[:2]
    if kind in _NEVER_WORKLOADS:
        return
    # A custom resource's group has a dot, so without one this is meant to be built in.
    meant = "." not in group and _nearest_built_in(kind)
    if meant and (group, kind) != (group_of(_SERVED[meant]), meant):
        text = f"Kubernetes has no {kind} in {manifest.api_version}, so it is left out."
        fix = f"Did you mean {meant} of {_SERVED[meant]}?"
        root["kind"].report(Reading.UNKNOWN_KIND, f"{text} {fix}", "error")
        return
    spec = manifest.data.get("spec")
    paths = list(islice(_container_lists(spec, ("spec",), set()), _MOST_ROLES))
    if not paths:
        return
    start = f"podsize does not know {kind} of {manifest.api_version}, so the totals leave it out."
    if not group:
        root["kind"].report(Reading.UNKNOWN_KIND, f"{start} Check its apiVersion and kind.")
        return
    roles = ", ".join(
        _role(manifest, path, f"role{i}" if i else "main") for i, path in enumerate(paths)
    )
    entry = f"{{group: {group}, kind: {kind}, roles: [{roles}]}}"
    text = f"{start} To count it, add to the policy's spec: kinds: [{entry}]"
    root.reporter.report(Reading.UNKNOWN_KIND, ("kind",), text, suggestion=entry)


@lru_cache(maxsize=256)
def _nearest_built_in(kind: str) -> str | None:
    return closest(normalize("NFKC", kind), _SERVED, cutoff=0.85)


def _container_lists(value: Any, path: Path, seen: set[int]) -> Iterator[Path]:
    """Yield the path of each mapping that has a list of containers. Aliases are visited once."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, dict):
        containers = value.get("containers")
        if isinstance(containers, list) and any(map(_is_container, containers)):
            yield path
            return
    if len(path) < _MOST_DEPTH and isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(child, dict | list) and step != "openAPIV3Schema":
                yield from _container_lists(child, (*path, step), seen)


def _is_container(value: object) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"image", "resources"})


def _role(manifest: Manifest, pod_spec: Path, name: str) -> str:
    is_template = len(pod_spec) > 1 and pod_spec[-1] == "spec"
    shape, path = ("template", pod_spec[:-1]) if is_template else ("podSpec", pod_spec)
    fields = [f"name: {name}", f'{shape}: "{path_text(path)}"']
    counts = ((*path[:n], key) for n in range(len(path), 0, -1) for key in _COUNT_KEYS)
    if count := next((p for p in counts if type(dig(manifest.data, p)) is int), None):
        fields.append(f'replicas: "{path_text(count)}"')
    return f"{{{', '.join(fields)}}}"
