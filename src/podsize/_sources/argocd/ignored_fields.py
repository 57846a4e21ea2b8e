"""The fields that an Application leaves as the cluster has them."""

from fnmatch import fnmatchcase

from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Key

_NAMES_REPLICAS = {
    "jsonPointers": "/spec/replicas",
    "jqPathExpressions": ".spec.replicas",
    "managedFieldsManagers": "kube-controller-manager",
}


def keeps_replicas(application: Manifest, workload: Key) -> bool:
    """`ignoreDifferences` alone is not enough: a sync for another reason still sets the field."""
    spec = application.root()["spec"]
    if "RespectIgnoreDifferences=true" not in spec["syncPolicy"]["syncOptions"].sequence():
        return False
    return any(
        fnmatchcase(workload.group, rule["group"].text())
        and fnmatchcase(workload.kind, rule["kind"].text())
        and rule["name"].text() in ("", workload.name)
        and rule["namespace"].text() in ("", workload.namespace)
        and any(entry in rule[key].sequence() for key, entry in _NAMES_REPLICAS.items())
        for rule in spec["ignoreDifferences"].items()
    )
