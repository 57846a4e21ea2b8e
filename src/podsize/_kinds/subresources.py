"""Which kinds serve the `scale` subresource, as far as that is known without their CRDs."""

from collections.abc import Mapping

from podsize._model.values.keys import GroupKind

HAS_SCALE: Mapping[GroupKind, bool] = {
    ("", "ReplicationController"): True,
    ("apps", "Deployment"): True,
    ("apps", "ReplicaSet"): True,
    ("apps", "StatefulSet"): True,
    ("argoproj.io", "Rollout"): True,
    ("", "Node"): False,
    ("apps", "DaemonSet"): False,
    ("batch", "CronJob"): False,
    ("batch", "Job"): False,
}
