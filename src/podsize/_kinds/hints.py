"""What the shape of an unknown object says about pods, where it holds no container."""

import re
from collections.abc import Iterator

from podsize._kinds.catalog import counts_other_things
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path

_REPLICAS = r"(min|max|num|numberOf)?([rR]eplica(s|Count)|[iI]nstances)|[a-z]+Replicas"
_BARE_COUNTS = ("count", "members", "nodeCount", "nodes", "size", "clusterSize")
"""These only mean pods directly under `spec`."""
_OTHER_OBJECTS = frozenset(
    ("config", "data", "forProvider", "manifest", "manifests", "objectDefinition", "parameters")
)
"""A count below one of these keys is a setting, or belongs to something outside the cluster."""
_MOST_DEPTH = 4
_SCALER = "(?i)scaler$|scaling(policy)?$|[hv]pa$"
_KEYS = "|".join((_REPLICAS, *_BARE_COUNTS, "containers", "requests", "limits", "scaleTargetRef"))
HINT_WORDS = rf"""\b({_KEYS})["']?:|kind\W{{1,4}}\w*([sS]cal(er|ing)|[HV]PA)"""
"""This finds the same hints, and those of a container, in an object's text."""


def replica_count(manifest: Manifest) -> Path | None:
    """Find a field that looks like a number of pods above zero."""
    if "." not in manifest.key.group or counts_other_things(manifest.key):
        return None
    return next(_counts(manifest.data.get("spec"), ("spec",)), None)


def _counts(value: object, path: Path) -> Iterator[Path]:
    if len(path) > _MOST_DEPTH or not isinstance(value, dict | list):
        return
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if type(inner) is int and inner > 0:
            if re.fullmatch(_REPLICAS, str(step)) or (len(path) == 1 and step in _BARE_COUNTS):
                yield (*path, step)
        elif isinstance(inner, (dict, list)) and step not in _OTHER_OBJECTS:
            yield from _counts(inner, (*path, step))


def scale_target(manifest: Manifest) -> str | None:
    """Name the workload that an object seems to scale, such as `Deployment web`.

    Many policies have a `targetRef`, so that alone says nothing.
    """
    key, spec = manifest.key, manifest.data.get("spec")
    if "." not in key.group or not isinstance(spec, dict) or counts_other_things(key):
        return None
    scales = re.search(_SCALER, key.kind) or replica_count(manifest)
    for field, reference in spec.items():
        is_target = str(field).lower().endswith(("target", "targetref", "workloadref"))
        is_target = is_target or bool(re.search(_SCALER, key.kind) and str(field).endswith("Ref"))
        name, kind = (dig(reference, (part,)) for part in ("name", "kind"))
        if isinstance(name, str) and (field == "scaleTargetRef" or (scales and is_target)):
            return f"{kind} {name}" if isinstance(kind, str) else name
    return "workloads" if key.kind.endswith(("Autoscaler", "Scaler")) else None
