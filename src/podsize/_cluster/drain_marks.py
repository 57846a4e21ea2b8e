"""The annotations and volumes that keep kubectl or an autoscaler from draining a node."""

from typing import Any

from podsize._model.objects.document import Json, dig, mappings_at

EMPTY_DIR = "emptyDir"
"""`kubectl drain` evicts a pod with such a volume only with `--delete-emptydir-data`."""

KEEPING = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "cluster-autoscaler.kubernetes.io/scale-down-disabled": "true",
    "karpenter.sh/do-not-consolidate": "true",
    "karpenter.sh/do-not-disrupt": "true",
    "karpenter.sh/do-not-evict": "true",
}
"""The annotations that stop Cluster Autoscaler or Karpenter from removing a node."""


def _keeping_marks(annotations: Any) -> tuple[str, ...]:
    if not isinstance(annotations, dict):
        return ()
    return tuple(
        f'{key}: "{value}"'
        for key, value in KEEPING.items()
        if key in annotations and str(annotations[key]).lower() == value
    )


def has_empty_dir(spec: Any) -> bool:
    return any(EMPTY_DIR in volume for volume in mappings_at(spec, "volumes"))


def marks_of(data: Json) -> tuple[str, ...]:
    """List the `KEEPING` annotations of a pod, template or node, and `EMPTY_DIR` if it has one."""
    marks = _keeping_marks(dig(data, ("metadata", "annotations")))
    return (*marks, EMPTY_DIR) if has_empty_dir(data.get("spec")) else marks
