"""One small object of each operator-run kind."""

from support.builders import container, manifest, template

MEMORY = {"requests": {"memory": "1Gi"}, "limits": {"memory": "1Gi"}}


def cpu_template(cpu, memory=None, **spec):
    return template(
        container("app", {"cpu": cpu, **({"memory": memory} if memory else {})}), **spec
    )


def mini_cluster(**spec):
    return manifest("flux-framework.org/v1alpha2", "MiniCluster", "x", spec)


def function(kind="Function", **spec):
    return manifest("compute.functionmesh.io/v1alpha1", kind, "x", {"resources": MEMORY, **spec})


def training_job(
    roles=None,
    kind="PyTorchJob",
    field="pytorchReplicaSpecs",
    api_version="kubeflow.org/v1",
    annotations=None,
    **scheduling,
):
    roles = roles or {
        "Master": {"template": cpu_template(1, "2Gi")},
        "Worker": {"replicas": 4, "template": cpu_template(4, "8Gi")},
    }
    spec = {field: roles, "runPolicy": {"suspend": False, "schedulingPolicy": scheduling}}
    return manifest(api_version, kind, "x", spec, annotations=annotations)


def _cpu(cores):
    return {"resources": {"requests": {"cpu": cores}}}


def _job(**spec):
    return {"spec": {"template": cpu_template(1), **spec}}


_MPI_ROLES = {"Launcher": {"template": cpu_template(1)}, "Worker": {"template": cpu_template(2)}}
_RAY = {
    "enableInTreeAutoscaling": True,
    "headGroupSpec": {"template": cpu_template(1)},
    "workerGroupSpecs": [
        {
            "groupName": "gpu",
            "replicas": 3,
            "minReplicas": 1,
            "maxReplicas": 5,
            "numOfHosts": 2,
            "suspend": False,
            "template": cpu_template(4),
        }
    ],
}
CUSTOM_KIND = {
    "group": "example.com",
    "kind": "Pipeline",
    "roles": [
        {"name": "api", "resources": "spec.api.resources", "replicas": "spec.api.count"},
        {
            "each": "spec.stages",
            "template": "pod",
            "replicas": "size",
            "minReplicas": "min",
            "maxReplicas": "max",
        },
    ],
}

FIXTURES = {
    "MiniCluster": mini_cluster(
        size=4,
        maxSize=8,
        minSize=2,
        containers=[_cpu(2)],
        flux={"container": _cpu(3)},
        services=[{"name": "db", **_cpu(1)}],
    ),
    "Function": function(
        replicas=2,
        maxReplicas=5,
        minReplicas=1,
        pod={
            "initContainers": [container("fetch")],
            "labels": {"a": "b"},
            "builtinAutoscaler": ["AverageUtilizationMemoryPercent80"],
        },
    ),
    "Source": function("Source", replicas=2, pod={"tolerations": [{"key": "a"}]}),
    "Sink": function("Sink", minReplicas=2),
    "FunctionMesh": manifest(
        "compute.functionmesh.io/v1alpha1",
        "FunctionMesh",
        "x",
        {
            "functions": [{"name": "count", "maxReplicas": 3, **_cpu(1)}],
            "sources": [{"name": "read", "replicas": 2, **_cpu(1)}],
        },
    ),
    "KubeCluster": training_job(
        None, "KubeCluster", "clusterReplicaSpec", "kubecluster.org/v1alpha1"
    ),
    "PyTorchJob": training_job(minAvailable=3, minResources={"cpu": 9, "memory": "18Gi"}),
    "TFJob": training_job(None, "TFJob", "tfReplicaSpecs"),
    "XGBoostJob": training_job(None, "XGBoostJob", "xgbReplicaSpecs"),
    "PaddleJob": training_job(None, "PaddleJob", "paddleReplicaSpecs"),
    "JAXJob": training_job(None, "JAXJob", "jaxReplicaSpecs"),
    "MPIJob v1": training_job(_MPI_ROLES, "MPIJob", "mpiReplicaSpecs"),
    "MPIJob v2beta1": training_job(_MPI_ROLES, "MPIJob", "mpiReplicaSpecs", "kubeflow.org/v2beta1")
    | {"metadata": {"name": "v2"}},
    "Volcano Job": manifest(
        "batch.volcano.sh/v1alpha1",
        "Job",
        "x",
        {
            "tasks": [
                {"name": "ps", "replicas": 2, "minAvailable": 1, "template": cpu_template(1)},
                {"name": "worker", "replicas": 4, "minAvailable": 2, "template": cpu_template(10)},
            ]
        },
    ),
    "JobSet": manifest(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        "x",
        {
            "replicatedJobs": [
                {"name": "driver", "template": _job()},
                {"name": "workers", "replicas": 2, "template": _job(parallelism=4, completions=3)},
            ]
        },
    ),
    "LeaderWorkerSet": manifest(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        "x",
        {
            "replicas": 2,
            "rolloutStrategy": {"rollingUpdateConfiguration": {"maxSurge": 1}},
            "leaderWorkerTemplate": {"size": 4, "workerTemplate": cpu_template(2)},
        },
    ),
    "RayCluster": manifest("ray.io/v1", "RayCluster", "x", _RAY),
    "RayJob": manifest("ray.io/v1", "RayJob", "x", {"rayClusterSpec": _RAY}),
    "RayCronJob": manifest(
        "ray.io/v1", "RayCronJob", "x", {"jobTemplate": {"rayClusterSpec": _RAY}}
    ),
    "RayService": manifest("ray.io/v1", "RayService", "x", {"rayClusterConfig": _RAY}),
    "Rollout": manifest(
        "argoproj.io/v1alpha1",
        "Rollout",
        "x",
        {"replicas": 4, "strategy": {"canary": {}}, "template": cpu_template(1)},
    ),
    "DeploymentConfig": manifest(
        "apps.openshift.io/v1",
        "DeploymentConfig",
        "x",
        {
            "replicas": 4,
            "strategy": {"rollingParams": {"maxSurge": "50%"}, **_cpu("100m")},
            "template": cpu_template(1),
        },
    ),
    "Prometheus": manifest(
        "monitoring.coreos.com/v1",
        "Prometheus",
        "x",
        {"replicas": 2, "shards": 3, "resources": {"requests": {"memory": "400Mi"}}},
    ),
    "Alertmanager": manifest(
        "monitoring.coreos.com/v1",
        "Alertmanager",
        "x",
        {"replicas": 3, "podMetadata": {"labels": {"a": "b"}}},
    ),
    "Custom": manifest(
        "example.com/v1",
        "Pipeline",
        "x",
        {
            "api": {"count": 2},
            "stages": {
                "fast": {"size": 3, "min": 1, "max": 9, "pod": cpu_template(1)},
                "slow": {"pod": cpu_template(2)},
            },
        },
    ),
}
