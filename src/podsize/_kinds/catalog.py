"""Kinds that podsize does not translate, and what is known of them all the same."""

import re

from podsize._model.values.keys import Key


def _by_group(text: str) -> frozenset[tuple[str, str]]:
    """Each line has a group, and then its kinds. A star is all of them."""
    lines = map(str.split, text.strip().splitlines())
    return frozenset((group, kind) for group, *kinds in lines for kind in kinds)


DEPLOYERS = _by_group("""
    argoproj.io Application ApplicationSet
    fluxcd.controlplane.io FluxInstance ResourceSet
    helm.toolkit.fluxcd.io HelmRelease
    kustomize.toolkit.fluxcd.io Kustomization
""")
"""These are opened when they are read from files."""

_PIPE = "Render it, and pass the result as another PATH."
_RUNNING = "Once it runs, --cluster with no PATH counts its pods."
WRAPPERS = {
    **dict.fromkeys(
        DEPLOYERS, ("it was not read from a repository", "Give its folder as a PATH to open it.")
    ),
    ("template.openshift.io", "Template"): (
        "podsize does not process OpenShift Templates",
        "Pass it the output of oc process --local.",
    ),
    **dict.fromkeys(
        _by_group("""
            operators.coreos.com Subscription
            olm.operatorframework.io ClusterExtension
        """),
        ("OLM takes the operator's pods from a catalog", _RUNNING),
    ),
    **dict.fromkeys(
        _by_group("""
            addons.cluster.x-k8s.io HelmChartProxy
            fleet.cattle.io Bundle GitRepo HelmOp
            helm.cattle.io HelmChart
            helm.crossplane.io Release
            helm.fluxcd.io HelmRelease
            kappctrl.k14s.io App
            packaging.carvel.dev PackageInstall
        """),
        ("podsize cannot open this kind", _PIPE),
    ),
}
"""Kinds that deploy other objects: why one is not counted, and the way out."""

# These describe, patch or account for pods, and run none.
_NEVER_BY_NAME = frozenset(
    """ClusterPolicy ConfigMap ControllerRevision CustomResourceDefinition Kustomization PodMetrics
    PodTemplate Policy Secret""".split()  # noqa: SIM905
)
_NEVER = _by_group("""
    admin.acorn.io *
    apiextensions.crossplane.io *
    argoproj.io AnalysisTemplate ClusterAnalysisTemplate ClusterWorkflowTemplate WorkflowTemplate
    autoscaling.k8s.io *
    autoscaling.x-k8s.io *
    capsule.clastix.io *
    cert-manager.io *
    cloud.google.com ComputeClass
    constraints.gatekeeper.sh *
    helm.cattle.io HelmChartConfig
    instancetype.kubevirt.io *
    internal.admin.acorn.io *
    karpenter.sh *
    keda.sh ScaledObject
    kubeflow.org PodDefault
    kueue.x-k8s.io *
    kustomize.config.k8s.io *
    kyverno.io *
    mutations.gatekeeper.sh *
    opentelemetry.io Instrumentation
    podsize.dev *
    policies.kyverno.io *
    quota.openshift.io *
    resource.k8s.io *
    scheduling.volcano.sh *
    scheduling.x-k8s.io *
    serving.kserve.io ClusterServingRuntime ClusterStorageContainer ServingRuntime
    tekton.dev ClusterTask Pipeline StepAction Task
    trainer.kubeflow.org ClusterTrainingRuntime TrainingRuntime
    triggers.tekton.dev TriggerTemplate
""")
_MAKE_PODS = _by_group("""
    actions.github.com AutoscalingRunnerSet
    actions.summerwind.dev RunnerDeployment RunnerSet
    agent.k8s.elastic.co Agent
    apm.k8s.elastic.co ApmServer
    argoproj.io ArgoCD CronWorkflow EventBus EventSource Sensor Workflow
    autoops.k8s.elastic.co AutoOpsAgentPolicy
    beat.k8s.elastic.co Beat
    cassandra.datastax.com CassandraDatacenter
    ceph.rook.io CephCluster CephFilesystem CephObjectStore
    clickhouse.altinity.com ClickHouseInstallation
    databases.spotahome.com RedisFailover
    dragonflydb.io Dragonfly
    enterprisesearch.k8s.elastic.co EnterpriseSearch
    install.istio.io IstioOperator
    jaegertracing.io Jaeger
    k8s.mariadb.com MariaDB MaxScale
    k8ssandra.io K8ssandraCluster
    kafka.strimzi.io KafkaBridge KafkaMirrorMaker2
    kubevirt.io VirtualMachineInstance
    logstash.k8s.elastic.co Logstash
    loki.grafana.com LokiStack
    maps.k8s.elastic.co ElasticMapsServer
    minio.min.io Tenant
    mongodbcommunity.mongodb.com MongoDBCommunity
    mysql.oracle.com InnoDBCluster
    opensearch.opster.io OpenSearchCluster
    operator.victoriametrics.com VLSingle VMAlert VMAlertmanager VMAuth
    packageregistry.k8s.elastic.co PackageRegistry
    pgv2.percona.com PerconaPGCluster
    psmdb.percona.com PerconaServerMongoDB
    pxc.percona.com PerconaXtraDBCluster
    redis.redis.opstreelabs.in Redis RedisCluster RedisReplication RedisSentinel
    serving.kserve.io InferenceGraph LLMInferenceService
    serving.knative.dev Configuration
    sparkoperator.k8s.io ScheduledSparkApplication
    tekton.dev PipelineRun TaskRun
""")
MUTATING_POLICIES = _by_group("""
    admissionregistration.k8s.io MutatingAdmissionPolicy
    kubeflow.org PodDefault
    kyverno.io ClusterPolicy Policy
    mutations.gatekeeper.sh Assign
    policies.kyverno.io MutatingPolicy NamespacedMutatingPolicy
""")
"""These can change the pods of other objects."""

_OUTSIDE = (
    r"(^|\.)(cluster\.x-k8s\.io|cnrm\.cloud\.google\.com|services\.k8s\.aws|azure\.com|upbound\.io"
    r"|crossplane\.io|kops\.k8s\.io|longhorn\.io|jetstream\.nats\.io|metal3\.io"
    r"|(autoscaling|hive|hypershift|machine|operator)\.openshift\.io|open-cluster-management\.io)$"
)
_NO_PODS_BY_NAME = (
    "(Bucket|Class|Index|NodeGroup|Machine(Deployment|Pool|Set)|Queue|Snapshot|Stream|Template|Topic"
    "|Volume(Claim)?)$"
)


def counts_other_things(key: Key) -> bool:
    """Whether the kind's replicas are machines, a cloud's servers or copies of data.

    The pods of OpenShift's own operators are part of the cluster, and of no release.
    """
    return bool(re.search(_OUTSIDE, key.group) or re.search(_NO_PODS_BY_NAME, key.kind))


def never_makes_pods(key: Key) -> bool:
    return key.kind in _NEVER_BY_NAME or key[:2] in _NEVER or (key.group, "*") in _NEVER


def is_known_to_make_pods(key: Key) -> bool:
    """Whether an operator runs pods for the object, even if it names no container or size."""
    return key[:2] in _MAKE_PODS
