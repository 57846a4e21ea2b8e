"""The kinds that podsize knows, and translating an object of one."""

from collections.abc import Mapping
from functools import lru_cache

from msgspec.structs import replace

from podsize._kinds import builtin
from podsize._kinds.kind import Kind, Kinds, Lookup
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Workload
from podsize._model.policy.custom_kinds import CustomKind

__all__ = ["KINDS", "RUNTIMES", "Kinds", "kinds_with", "translate"]

_COMMON = (
    ("serving/argo_rollouts.py", "argoproj.io", "Rollout"),
    ("batch/flux_framework.py", "flux-framework.org", "MiniCluster"),
    ("streaming/function_mesh.py", "compute.functionmesh.io", "Function Source Sink FunctionMesh"),
    ("batch/kubeflow.py", "kubecluster.org", "KubeCluster"),
    ("batch/kubeflow.py", "kubeflow.org", "JAXJob MPIJob PaddleJob PyTorchJob TFJob XGBoostJob"),
    ("observability/monitoring.py", "monitoring.coreos.com", "Prometheus PrometheusAgent"),
    ("observability/monitoring.py", "monitoring.coreos.com", "Alertmanager ThanosRuler"),
    ("serving/openshift.py", "apps.openshift.io", "DeploymentConfig"),
    ("batch/ray.py", "ray.io", "RayCluster RayJob RayCronJob RayService"),
    ("batch/sets.py", "jobset.x-k8s.io", "JobSet"),
    ("batch/sets.py", "leaderworkerset.x-k8s.io", "LeaderWorkerSet"),
    ("batch/volcano.py", "batch.volcano.sh", "Job"),
)
"""podsize also reads these files to recognise running pods, whatever kinds the input has."""
_PACKAGED = (
    ("applications/keycloak.yaml", "k8s.keycloak.org", "Keycloak"),
    ("applications/notebooks.yaml", "kubeflow.org", "Notebook"),
    ("batch/keda.yaml", "keda.sh", "ScaledJob"),
    ("batch/spark.py", "sparkoperator.k8s.io", "SparkApplication"),
    ("batch/trainer.py", "trainer.kubeflow.org", "TrainJob"),
    ("databases/cloudnative_pg.yaml", "postgresql.cnpg.io", "Cluster Pooler"),
    ("databases/crunchy.yaml", "postgres-operator.crunchydata.com", "PostgresCluster"),
    ("databases/elastic.yaml", "elasticsearch.k8s.elastic.co", "Elasticsearch"),
    ("databases/elastic.yaml", "kibana.k8s.elastic.co", "Kibana"),
    ("databases/zalando.yaml", "acid.zalan.do", "postgresql"),
    ("machines/kubevirt.py", "kubevirt.io", "VirtualMachine"),
    ("observability/grafana.yaml", "grafana.integreatly.org", "Grafana"),
    ("observability/opentelemetry.yaml", "opentelemetry.io", "OpenTelemetryCollector"),
    ("observability/victoria.yaml", "operator.victoriametrics.com", "VMAgent VMCluster VMSingle"),
    ("serving/flagger.py", "flagger.app", "Canary"),
    ("serving/knative.py", "serving.knative.dev", "Service"),
    ("serving/kruise.yaml", "apps.kruise.io", "CloneSet"),
    ("serving/kserve.py", "serving.kserve.io", "InferenceService"),
    ("streaming/flink.py", "flink.apache.org", "FlinkDeployment"),
    ("streaming/rabbitmq.yaml", "rabbitmq.com", "RabbitmqCluster"),
    ("streaming/strimzi.py", "kafka.strimzi.io", "Kafka KafkaConnect KafkaNodePool"),
)
"""podsize reads one of these files in `packaged` only if the input has one of its kinds."""
_SERVICE, _JOB = ("serving.kserve.io", "InferenceService"), ("trainer.kubeflow.org", "TrainJob")
_MACHINE = "kubevirt.io", "VirtualMachine"
RUNTIMES = {
    ("serving.kserve.io", "ServingRuntime"): _SERVICE,
    ("serving.kserve.io", "ClusterServingRuntime"): _SERVICE,
    ("trainer.kubeflow.org", "TrainingRuntime"): _JOB,
    ("trainer.kubeflow.org", "ClusterTrainingRuntime"): _JOB,
    ("instancetype.kubevirt.io", "VirtualMachineInstancetype"): _MACHINE,
    ("instancetype.kubevirt.io", "VirtualMachineClusterInstancetype"): _MACHINE,
}
"""The kinds that only hold templates, each with the kind that `reads` it."""


def _load(file: str) -> Mapping[str, Kind]:
    from podsize._kinds.packaged.loading import load

    return load(file)


KINDS = Kinds(
    builtin.KINDS,
    {(group, name): file for file, group, names in _COMMON + _PACKAGED for name in names.split()},
    _load,
    common={file for file, _, _ in _COMMON},
)
_ALONE = Lookup()


@lru_cache(maxsize=8)
def kinds_with(custom: tuple[CustomKind, ...]) -> Kinds:
    """The policy's kinds may also replace the translations of podsize's own."""
    if not custom:
        return KINDS
    from podsize._kinds.described.kinds import custom_kind
    from podsize._kinds.packaged.loading import with_own_defaults

    kinds = dict(KINDS.loaded)
    for described in custom:
        key = described.group, described.kind
        if described.defaults:
            kinds[key] = with_own_defaults(KINDS.packaged[key], described)
            continue
        known = KINDS.get(key)
        kind = custom_kind(described, known.pods if known else None)
        if known:
            kind = replace(
                kind, plural=known.plural, running=known.running, queueing=known.queueing
            )
        kinds[kind.key] = kind
    return Kinds(kinds.values(), KINDS.packaged, _load, KINDS.common)


def translate(manifest: Manifest, root: Field, kind: Kind, lookup: Lookup = _ALONE) -> Workload:
    """Translate `root`, the manifest's content. Its faults go to `root`'s reporter."""
    errors_before = root.reporter.errors
    _check_identity(manifest, root, kind.served)
    workload = kind.translation(manifest, root, lookup)
    return workload if root.reporter.errors == errors_before else replace(workload, valid=False)


def _check_identity(manifest: Manifest, root: Field, served: str | None) -> None:
    metadata = root["metadata"]
    if not metadata["name"].text() and not metadata["generateName"].text():
        metadata["name"].required()
    metadata["namespace"].text()
    for key in metadata.mapping().keys() & ("labels", "annotations"):
        metadata[key].texts()
    if served and manifest.api_version != served:
        root["apiVersion"].invalid(f"{manifest.api_version} is not served. Write {served}.")
