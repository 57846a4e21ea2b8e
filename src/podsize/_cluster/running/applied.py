"""What the cluster remembers of who set a workload's `replicas`."""

from contextlib import suppress
from typing import Literal, get_args

import msgspec

from podsize._model.objects.document import Json, dig, mappings_at
from podsize._model.objects.workload import Workload

APPLIED_REPLICAS = "appliedReplicas"
"""The key in a snapshot's `metadata`."""

AppliedReplicas = Literal["client-side", "server-side", "none"]
"""The kind of apply that would take the field away if a manifest lost it."""

_LAST_APPLIED = ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")


def applied_replicas(running: Workload) -> AppliedReplicas | None:
    """Return None if the object does not tell, as after Helm 3 or in an older snapshot."""
    data, path = running.manifest.data, running.scale.path
    stored = dig(data, ("metadata", APPLIED_REPLICAS))
    if path is None or stored is not None:
        return stored if stored in get_args(AppliedReplicas) else None
    managers = mappings_at(data, "metadata", "managedFields")
    if appliers := [each for each in managers if _applies_workload(each, str(path[-1]))]:
        field = ("fieldsV1", *(f"f:{step}" for step in path))
        owners = [each for each in managers if dig(each, field) is not None]
        return "server-side" if len(owners) == 1 and owners[0] in appliers else "none"
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        if isinstance(text := dig(data, _LAST_APPLIED), str):
            return "none" if dig(msgspec.json.decode(text), path) is None else "client-side"
    return None


def _applies_workload(manager: Json, field: str) -> bool:
    """A manager that applies nothing but the count only holds it for the autoscaler."""
    owned = dig(manager, ("fieldsV1", "f:spec"))
    is_apply = manager.get("operation") == "Apply"
    return is_apply and isinstance(owned, dict) and bool(owned.keys() - {f"f:{field}"})
