"""One object of every kind, and pods as each one's controller names, labels and owns them."""

from support import packaged_fixtures
from support.builders import manifest
from support.operator_fixtures import FIXTURES, cpu_template

_RS, _STS, _JOB = "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "batch/v1 Job"
_LWS, _SET = "leaderworkerset.sigs.k8s.io/", "jobset.sigs.k8s.io/"
_TRAINING, _MESH = "training.kubeflow.org/", "compute.functionmesh.io"
_MANAGED = {"app.kubernetes.io/managed-by": "prometheus-operator"}
_HASH = "6d4cf56db6"


def _built_in(api_version, kind, **spec):
    return manifest(api_version, kind, "x", {"template": cpu_template(1), **spec})


_RUN = {"template": cpu_template(1), "parallelism": 3, "completions": 2}
_SURGE = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2, "maxUnavailable": 0}}
OBJECTS = {
    "Deployment": _built_in("apps/v1", "Deployment", replicas=3, strategy=_SURGE),
    "StatefulSet": _built_in("apps/v1", "StatefulSet", replicas=2, podManagementPolicy="Parallel"),
    "DaemonSet": _built_in("apps/v1", "DaemonSet", updateStrategy=_SURGE),
    "ReplicaSet": _built_in("apps/v1", "ReplicaSet", replicas=2),
    "ReplicationController": _built_in("v1", "ReplicationController", replicas=2),
    "Job": manifest("batch/v1", "Job", "x", _RUN),
    "CronJob": manifest(
        "batch/v1", "CronJob", "x", {"concurrencyPolicy": "Forbid", "jobTemplate": {"spec": _RUN}}
    ),
    "Pod": manifest("v1", "Pod", "x", cpu_template(1)["spec"]),
    **FIXTURES,
    **packaged_fixtures.OBJECTS,
}

_WORKER = "Worker", "x-worker-1", [], {f"{_TRAINING}replica-type": "worker"}
_RAY_CLUSTER = ["ray.io/v1 RayCluster x-raycluster-b7k2p"]
_RAY_WORKER = "gpu", "x-raycluster-b7k2p-gpu-worker-x7k2p", _RAY_CLUSTER, {"ray.io/group": "gpu"}

# The pod set, the pod's name, the objects between it and the workload, and its labels.
PODS = {
    "Deployment": [
        ("main", f"x-{_HASH}-x7k2p", [f"{_RS} x-{_HASH}"], {"pod-template-hash": _HASH})
    ],
    "StatefulSet": [("main", "x-1", [], {})],
    **{
        kind: [("main", "x-x7k2p", [], {})]
        for kind in ("DaemonSet", "ReplicaSet", "ReplicationController", "Job")
    },
    "CronJob": [("main", "x-29453760-x7k2p", [f"{_JOB} x-29453760"], {"job-name": "x-29453760"})],
    "MiniCluster": [
        ("main", "x-0-x7k2p", [f"{_JOB} x"], {"hpa-selector": "x"}),
        ("services", "x-services", [], {}),
    ],
    **{
        kind: [
            (
                "main",
                f"x-{kind.lower()}-0",
                [f"{_STS} x-{kind.lower()}"],
                {"component": kind.lower()},
            )
        ]
        for kind in ("Function", "Source", "Sink")
    },
    "FunctionMesh": [
        (
            "read",
            "x-read-source-0",
            [f"{_STS} x-read-source", f"{_MESH}/v1alpha1 Source x-read"],
            {f"{_MESH}/component": "source"},
        )
    ],
    **{
        kind: [_WORKER]
        for kind in (
            "KubeCluster",
            "PyTorchJob",
            "TFJob",
            "XGBoostJob",
            "PaddleJob",
            "JAXJob",
            "MPIJob v1",
        )
    },
    "MPIJob v2beta1": [
        (
            "Launcher",
            "v2-launcher-x7k2p",
            [f"{_JOB} v2-launcher"],
            {f"{_TRAINING}job-name": "v2", f"{_TRAINING}job-role": "launcher"},
        )
    ],
    "Volcano Job": [("ps", "x-ps-1", [], {"volcano.sh/task-spec": "ps"})],
    "JobSet": [
        (
            "workers",
            "x-workers-1-0-x7k2p",
            [f"{_JOB} x-workers-1"],
            {f"{_SET}jobset-name": "x", f"{_SET}replicatedjob-name": "workers"},
        )
    ],
    "LeaderWorkerSet": [
        ("leader", "x-1", [f"{_STS} x"], {f"{_LWS}name": "x", f"{_LWS}worker-index": "0"}),
        ("worker", "x-1-2", [f"{_STS} x-1"], {f"{_LWS}name": "x", f"{_LWS}worker-index": "2"}),
    ],
    "RayCluster": [
        ("head", "x-head-x7k2p", [], {"ray.io/node-type": "head", "ray.io/group": "headgroup"})
    ],
    "RayJob": [_RAY_WORKER, ("submitter", "x-x7k2p", [f"{_JOB} x"], {"job-name": "x"})],
    "RayCronJob": [
        (
            "head",
            "x-29001440-x7k2p-head-x7k2p",
            ["ray.io/v1 RayCluster x-29001440-x7k2p", "ray.io/v1 RayJob x-29001440"],
            {"ray.io/node-type": "head"},
        )
    ],
    "RayService": [_RAY_WORKER],
    "Rollout": [
        ("main", f"x-{_HASH}-x7k2p", [f"{_RS} x-{_HASH}"], {"rollouts-pod-template-hash": _HASH})
    ],
    "DeploymentConfig": [
        ("main", "x-3-x7k2p", ["v1 ReplicationController x-3"], {"deploymentconfig": "x"})
    ],
    "Prometheus": [("main", "prometheus-x-shard-1-0", [f"{_STS} prometheus-x-shard-1"], _MANAGED)],
    "Alertmanager": [("main", "alertmanager-x-0", [f"{_STS} alertmanager-x"], _MANAGED)],
    **packaged_fixtures.PODS,
    "Custom": [("slow", "x-slow-0", [f"{_STS} x-slow"], {}), ("fast", "x-fast-2", [], {})],
}
