"""Noticing a kind that may make pods but has no translation."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any
from unicodedata import normalize

from podsize._kinds.builtin import BUILT_IN
from podsize._kinds.catalog import DEPLOYERS, WRAPPERS, is_known_to_make_pods, never_makes_pods
from podsize._kinds.hints import replica_count, scale_target
from podsize._model.errors import closest
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig, line_of, path_text
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.values.keys import Path

_SERVED = {
    **{name: str(kind.served) for name, kind in BUILT_IN.items()},
    **dict.fromkeys(("LimitRange", "Node", "ResourceQuota"), "v1"),
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "PriorityClass": "scheduling.k8s.io/v1",
    "RuntimeClass": "node.k8s.io/v1",
}
_DEPLOYING = {kind: group for group, kind in DEPLOYERS}
_COUNT_KEYS = ("replicas", "count", "size", "instances", "parallelism")
_SCALING_KEY = r"(?i)max\w*(replica|count|size|instance|node|pod|worker)|autoscal"
_COMPUTE = r"cpu|memory|ephemeral-storage|hugepages-.*|.+/.+"
_NOT_THE_SPEC = ("metadata", "status", "openAPIV3Schema")
_ROLE_KEY = re.compile(r"'(containers|requests|limits)':")
_MOST_ROLES = 6
_MOST_DEPTH = 12


def unknown_cause(manifest: Manifest) -> str | None:
    """Say why an untranslated object is not counted, or None if it seems to make no pods."""
    key = manifest.key
    if never_makes_pods(key) or key[:2] in WRAPPERS:
        return None
    if _meant(manifest):
        return f"Kubernetes has no {key.kind} in {manifest.api_version}"
    is_hinted = replica_count(manifest) or scale_target(manifest)
    if is_hinted or is_known_to_make_pods(key) or next(_roles(manifest), None):
        return f"podsize does not know {key.kind} of {manifest.api_version}"
    return None


def unknown_kind_finding(manifest: Manifest) -> Finding | None:
    if (cause := unknown_cause(manifest)) is None:
        return None
    code, document, key = Reading.UNKNOWN_KIND, manifest.document, manifest.key
    place = document.file, line_of(document, ("kind",)), key, ("kind",)
    if meant := _meant(manifest):
        served = (_SERVED | _DEPLOYING)[meant]
        text = f"{cause}, so it is left out. Did you mean {meant} of {served}?"
        return Finding(code.slug, "error", text, *place)
    if not next(_pod_specs(manifest), None) and (target := scale_target(manifest)):
        text = f"{cause}. It may scale {target}, and the totals leave that out."
        return Finding(code.slug, code.severity, text, *place, cause=cause)
    entry = _entry(manifest) if key.group else ""
    if entry:
        fix = f"To count it, add to the policy's spec: kinds: [{entry}]"
    elif count := replica_count(manifest):
        fix = f"Its {path_text(count)} may count pods. If so, give it requests, and add it to the "
        fix += "policy's kinds. If not, add it to templateKinds."
        text = f"{cause}, so the totals leave it out. {fix}"
        # One operator's kinds are told together, as there is no entry to suggest for each.
        return Finding(code.slug, code.severity, text, *place, cause=f"counts in {key.group}")
    elif key.group:
        fix = "It names no size: give it requests, and add it to the policy's kinds."
    else:
        fix = "Check its apiVersion and kind."
    text = f"{cause}, so the totals leave it out. {fix}"
    return Finding(code.slug, code.severity, text, *place, suggestion=entry, cause=cause)


def _meant(manifest: Manifest) -> str | None:
    group, kind = manifest.key[:2]
    if deployer := _nearest_deployer(group, kind):
        return deployer
    # A custom resource's group has a dot, so without one this is meant to be built in.
    meant = None if "." in group else _nearest_built_in(kind)
    return meant if meant and (group, kind) != (group_of(_SERVED[meant]), meant) else None


@lru_cache(maxsize=256)
def _nearest_deployer(group: str, kind: str) -> str | None:
    """Find the deployer that was meant, if only the group or only the kind is mistyped."""
    meant = closest(normalize("NFKC", kind), _DEPLOYING, cutoff=0.85)
    if meant is None:
        return None
    right = _DEPLOYING[meant]
    if kind != meant:
        return meant if group == right else None
    return meant if group != right and closest(group, [right], cutoff=0.85) else None


@lru_cache(maxsize=256)
def _nearest_built_in(kind: str) -> str | None:
    return closest(normalize("NFKC", kind), _SERVED, cutoff=0.85)


def _pod_specs(manifest: Manifest) -> Iterator[Path]:
    return (path for shape, path in _roles(manifest) if shape != "resources")


def _roles(manifest: Manifest) -> Iterator[tuple[str, Path]]:
    """Yield each place that looks like a pod: its key in a role of `kinds`, and its path."""
    is_custom = "." in manifest.key.group
    start = () if is_custom else ("spec",)
    # Most objects have no such key, which one search shows.
    if not _ROLE_KEY.search(repr(searched := dig(manifest.data, start))):
        return
    for path, value in _mappings(searched, start, set()):
        if _is_pod_spec(value):
            is_template = len(path) > 1 and path[-1] == "spec"
            yield ("template", path[:-1]) if is_template else ("podSpec", path)
        elif is_custom and any(_is_amounts(value.get(side)) for side in ("requests", "limits")):
            yield "resources", path


def _mappings(value: Any, path: Path, seen: set[int]) -> Iterator[tuple[Path, dict[Any, Any]]]:
    """Yield every mapping, but do not descend into a pod spec. Visit an alias only once."""
    if id(value) in seen or not isinstance(value, dict | list):
        return
    seen.add(id(value))
    if isinstance(value, dict):
        yield path, value
    if len(path) < _MOST_DEPTH and not _is_pod_spec(value):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(child, dict | list) and step not in _NOT_THE_SPEC:
                yield from _mappings(child, (*path, step), seen)


def _is_pod_spec(value: object) -> bool:
    containers = value.get("containers") if isinstance(value, dict) else None
    return isinstance(containers, list) and any(
        isinstance(each, dict) and each.keys() & {"image", "resources"} for each in containers
    )


def _is_amounts(value: object) -> bool:
    """Whether a value holds a container's sizes, and not a volume's size or a rate limit."""
    return isinstance(value, dict) and any(re.fullmatch(_COMPUTE, str(name)) for name in value)


def _entry(manifest: Manifest) -> str:
    """Suggest an entry for the policy's `kinds`. It says so if the pod count is a guess."""
    found = list(islice(_roles(manifest), _MOST_ROLES + 1))
    counts = [_count_path(manifest, path) for _, path in found]
    roles = []
    for index, (shape, path) in enumerate(found[:_MOST_ROLES]):
        fields = [f"name: {f'role{index}' if index else 'main'}"]
        fields.append(f'{shape}: "{path_text(path) or "."}"')
        fields += [f'replicas: "{path_text(count)}"'] if (count := counts[index]) else []
        roles.append(f"{{{', '.join(fields)}}}")
    keys = (str(key) for _, value in _mappings(manifest.data, (), set()) for key in value)
    is_known = (
        all(counts)
        and len(set(counts)) == len(roles)
        and not any(re.search(_SCALING_KEY, key) for key in keys)
    )
    doubt = "" if is_known else " countUnknown: true,"
    start = f"group: {manifest.key.group}, kind: {manifest.key.kind},{doubt}"
    return f"{{{start} roles: [{', '.join(roles)}]}}" if roles else ""


def _count_path(manifest: Manifest, path: Path) -> Path | None:
    counts = ((*path[:n], key) for n in range(len(path), 0, -1) for key in _COUNT_KEYS)
    return next((each for each in counts if type(dig(manifest.data, each)) is int), None)
