"""Which workload a past pod belonged to."""

import pytest

import podsize
from podsize._advice.usage.attribution import WorkloadIndex, top_owner
from podsize._advice.usage.history import MeasuredOwner
from podsize._engine.planning import analyse

from support.builders import deployment, manifest, template
from support.usage import measured

LONG = "a-name-so-long-that-kubernetes-cuts-its-pods-names-short"
ROLES = {"Master": {"template": template()}, "Worker": {"template": template()}}
TASKS = [{"name": name, "replicas": 1, "template": template()} for name in ("ps", "ps-spare")]
OBJECTS = [
    deployment(name="api"),
    deployment(name="api-gateway"),
    deployment(name=LONG),
    deployment(name="db") | {"kind": "StatefulSet"},
    deployment(name="agent") | {"kind": "DaemonSet"},
    manifest("batch/v1", "CronJob", "api", {"jobTemplate": {"spec": {"template": template()}}}),
    manifest("kubeflow.org/v1", "PyTorchJob", "train", {"pytorchReplicaSpecs": ROLES}),
    manifest("batch.volcano.sh/v1alpha1", "Job", "sim", {"tasks": TASKS}),
    manifest("monitoring.coreos.com/v1", "Prometheus", "k8s", {"containers": [{"name": "app"}]}),
]
DIRECTORY = WorkloadIndex(analyse([podsize.Document(each) for each in OBJECTS]).workloads)


def found(pod, *owners):
    match = DIRECTORY.find(
        measured(pod=pod, owners=tuple(MeasuredOwner(*o.split("/")) for o in owners))
    )
    return match and f"{match[0].key.kind}/{match[0].key.name}/{match[1].name}".removesuffix(
        "/main"
    )


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ("api-6d4cf56db6-x7k2p", "Deployment/api"),
        ("api-gateway-6d4cf56db6-x7k2p", "Deployment/api-gateway"),
        ("api-29453760-x7k2p", "CronJob/api"),
        ("api-gateway-x7k2p", None),
        ("api-v2-x7k2p", None),
        ("api-oauth2-x7k2p", None),
        ("api-cache-6d4cf56db6-x7k2p", None),
        ("api-0", None),
        (f"{LONG}-6x7k2p", f"Deployment/{LONG}"),
        ("db-12", "StatefulSet/db"),
        ("db-backup-0", None),
        ("agent-x7k2p", "DaemonSet/agent"),
        ("agent-6d4cf56db6-x7k2p", None),
        ("train-worker-3", "PyTorchJob/train/Worker"),
        ("train-big-worker-3", None),
        ("sim-ps-0", "Job/sim/ps"),
        ("sim-ps-spare-0", "Job/sim/ps-spare"),
        ("prometheus-k8s-1", "Prometheus/k8s"),
    ],
)
def test_by_name(pod, expected):
    assert found(pod) == expected


@pytest.mark.parametrize(
    ("pod", "owners", "expected"),
    [
        ("odd", ["ReplicaSet/x", "Deployment/api"], "Deployment/api"),
        ("odd", ["Job/x", "CronJob/api"], "CronJob/api"),
        ("api-abc-def", ["ReplicaSet/api-abc"], "Deployment/api"),
        ("api-6d4cf56db6-x7k2p", ["DaemonSet/api-6d4cf56db6"], None),
        ("api-gateway-x7k2p", ["ReplicaSet/api-gateway", "ReplicaSet/api-gateway"], None),
        ("prometheus-k8s-0", ["StatefulSet/prometheus-k8s"], "Prometheus/k8s"),
        ("api-6d4cf56db6-x7k2p", ["/other"], None),
        ("api-29453760-x7k2p", ["/api"], "CronJob/api"),
    ],
)
def test_owners_beat_names(pod, owners, expected):
    assert found(pod, *owners) == expected


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        ("api-gateway-6d4cf56db6-x7k2p", ("Deployment", "api-gateway")),
        ("report-29453760-x7k2p", ("CronJob", "report")),
        ("node-agent-x7k2p", ("", "node-agent")),
        ("db-0", ("StatefulSet", "db")),
        ("my-debug", ("Pod", "my-debug")),
    ],
)
def test_with_no_manifests(pod, expected):
    assert top_owner(measured(pod=pod, owners=())) == expected
