"""Which translation a group and kind gets."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from importlib import import_module

from msgspec.structs import replace

from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Workload
from podsize._model.policy.custom_kinds import CustomKind

Translation = Callable[[Manifest, Field], Workload]
Kinds = Mapping[tuple[str, str], Translation]

# Named, not imported: a run loads only the translations that its input needs.
_TRANSLATIONS = {
    ("", "Pod"): "builtin.pod",
    ("", "ReplicationController"): "builtin.replicated",
    ("apps", "DaemonSet"): "builtin.daemon_set",
    ("apps", "Deployment"): "builtin.deployment",
    ("apps", "ReplicaSet"): "builtin.replicated",
    ("apps", "StatefulSet"): "builtin.stateful_set",
    ("batch", "CronJob"): "builtin.cron_job",
    ("batch", "Job"): "builtin.job",
    ("apps.openshift.io", "DeploymentConfig"): "openshift.deployment_config",
    ("argoproj.io", "Rollout"): "argo_rollouts.rollout",
    ("batch.volcano.sh", "Job"): "volcano.job",
    ("compute.functionmesh.io", "Function"): "function_mesh.component",
    ("compute.functionmesh.io", "FunctionMesh"): "function_mesh.mesh",
    ("compute.functionmesh.io", "Sink"): "function_mesh.component",
    ("compute.functionmesh.io", "Source"): "function_mesh.component",
    ("flux-framework.org", "MiniCluster"): "flux_framework.mini_cluster",
    ("jobset.x-k8s.io", "JobSet"): "sets.job_set",
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): "sets.leader_worker_set",
    ("monitoring.coreos.com", "Alertmanager"): "monitoring.alertmanager",
    ("monitoring.coreos.com", "Prometheus"): "monitoring.prometheus",
    ("ray.io", "RayCluster"): "ray.cluster",
    ("ray.io", "RayJob"): "ray.job",
    ("ray.io", "RayService"): "ray.service",
    ("kubecluster.org", "KubeCluster"): "kubeflow.training_job",
    **{
        ("kubeflow.org", f"{framework}Job"): "kubeflow.training_job"
        for framework in ("JAX", "MPI", "Paddle", "PyTorch", "TF", "XGBoost")
    },
}


@cache
def _load(name: str) -> Callable[..., Workload]:
    module, function = name.split(".")
    module = module if module == "custom" else f"workloads.{module}"
    translation: Callable[..., Workload] = getattr(
        import_module(f"{__package__}.{module}"), function
    )
    return translation


def _run(name: str, *arguments: object) -> Workload:
    return _load(name)(*arguments)


KINDS: Kinds = {key: partial(_run, name) for key, name in _TRANSLATIONS.items()}

_BUILT_IN_GROUPS = ("", "apps", "batch")


def kinds_with(custom: Sequence[CustomKind]) -> Kinds:
    """The policy's kinds may also replace built-in translations."""
    return {
        **KINDS,
        **{(kind.group, kind.kind): partial(_run, "custom.custom_kind", kind) for kind in custom},
    }


def translate(manifest: Manifest, root: Field, translation: Translation) -> Workload:
    """Translate `root`, the manifest's content. Its faults go to `root`'s reporter."""
    errors_before = root.reporter.errors
    _check_identity(manifest, root)
    workload = translation(manifest, root)
    return workload if root.reporter.errors == errors_before else replace(workload, valid=False)


def _check_identity(manifest: Manifest, root: Field) -> None:
    metadata, group = root["metadata"], manifest.key.group
    if not metadata["name"].text() and not metadata["generateName"].text():
        metadata["name"].required()
    metadata["namespace"].text()
    for key in metadata.mapping().keys() & ("labels", "annotations"):
        metadata[key].texts()
    served = f"{group}/v1".lstrip("/")
    if group in _BUILT_IN_GROUPS and manifest.api_version != served:
        root["apiVersion"].invalid(f"{manifest.api_version} is not served. Write {served}.")
