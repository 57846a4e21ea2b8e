"""Where each injector reads its switches, and what it makes of odd ones."""

import pytest

import podsize
from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS
from podsize._model.objects.edits import Edit, apply_edits

from support.builders import codes, container, message, planned, sizes
from support.injection import ISTIO, SMALL, injectors, layout, namespace, web
from support.packaged_fixtures import OBJECTS

VAULT = {"vault.hashicorp.com/agent-inject": "true"}
LINKERD = {"linkerd.io/inject": "enabled"}
OFF = {"sidecar.istio.io/inject": "false"}


def injected_by(*objects):
    sets = (s for workload in planned(*objects)["workloads"] for s in workload["podSets"])
    return {c["injectedBy"] for s in sets for c in s["containers"]} - {None}


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("postgresql", "spec.podAnnotations"),
        ("OpenTelemetryCollector", "spec.podAnnotations"),
        ("OpenTelemetryCollector", "metadata.annotations"),
        ("PostgresCluster", "spec.metadata.annotations"),
        ("FlinkDeployment", "spec.podTemplate.metadata.annotations"),
        ("InferenceService", "metadata.annotations"),
        ("Notebook", "metadata.annotations"),
    ],
)
def test_annotations_that_an_operator_copies_to_its_pods(kind, path):
    values = VAULT | {"vault.hashicorp.com/agent-inject-template-a": "hunter2"}
    edits = (Edit((*path.split("."), key), value) for key, value in values.items())
    workload = apply_edits(OBJECTS[kind], edits)
    assert injected_by(workload) == injected_by(trimmed(workload, KINDS)) == {"vault"}
    assert "hunter2" not in str(trimmed(workload, KINDS))


@pytest.mark.parametrize(
    ("kind", "path", "value"),
    [
        ("Notebook", "metadata.labels", OFF),
        ("InferenceService", "metadata.labels", OFF),
        ("PostgresCluster", "spec.metadata.labels", OFF),
        ("VMSingle", "spec.hostNetwork", True),
    ],
)
def test_an_operators_pods_opt_out(kind, path, value):
    assert injected_by(OBJECTS[kind], namespace(ISTIO)) == {"istio"}
    workload = apply_edits(OBJECTS[kind], [Edit(tuple(path.split(".")), value)])
    for each in (workload, trimmed(workload, KINDS)):
        assert not injected_by(each, namespace(ISTIO))


def test_gcsfuse_takes_only_the_image_of_a_container_with_its_name():
    own = [container("app", SMALL), container("gke-gcsfuse-sidecar", {"cpu": "1"})]
    plan = planned(web({"gke-gcsfuse/volumes": "true"}, containers=own))
    assert layout(plan) == "gke-gcsfuse-sidecar:sidecar app:app"
    assert sizes(plan)[0]["cpu"] == "250m"


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({"inject.istio.io/templates": "grpc-agent"}, "app:app istio-proxy:app"),
        (
            {"sidecar.istio.io/nativeSidecar": "False"},
            "istio-init:init istio-proxy:sidecar app:app",
        ),
        (
            OFF | LINKERD | {"config.linkerd.io/enable-debug-sidecar": "true"},
            "linkerd-init:init linkerd-proxy:sidecar app:app linkerd-debug:app",
        ),
        (
            OFF | {"instrumentation.opentelemetry.io/inject-apache-httpd": "true"},
            "otel-agent-source-container-clone:init otel-agent-attach-apache:init app:app",
        ),
    ],
)
def test_rarer_containers(annotations, expected):
    assert layout(planned(web(annotations), namespace(ISTIO))) == expected


def test_consul_leaves_out_the_namespaces_of_its_chart():
    workload = web({"consul.hashicorp.com/connect-inject": "true"})
    assert not injectors(podsize.plan([workload], namespace="openebs").to_dict())


@pytest.mark.parametrize(
    ("annotations", "code"),
    [
        (LINKERD | {"config.linkerd.io/proxy-enable-native-sidecar": "no"}, "injector-ignores"),
        (VAULT | {"vault.hashicorp.com/agent-pre-populate": "no"}, "injector-refuses"),
        ({"sidecar.istio.io/interceptionMode": "none"}, "injector-refuses"),
        ({"sidecar.istio.io/proxyCPU": "-1"}, "injector-refuses"),
    ],
)
def test_a_value_that_the_injector_cannot_read(annotations, code):
    key = [*annotations][-1]
    mesh = [namespace(ISTIO)] * ("istio" in key)
    assert key in message(planned(web(annotations), *mesh), code)
    assert not codes(planned(web({key: annotations[key]})))


@pytest.mark.parametrize(
    ("part", "values", "labels", "matters"),
    [
        ("labels", {"sidecar.istio.io/inject": "true"}, {}, True),
        ("labels", {"sidecar.istio.io/inject": "true"}, ISTIO, False),
        ("labels", {"istio.io/rev": "default"}, {}, False),
        ("annotations", OFF, ISTIO, True),
        ("annotations", OFF, {}, False),
        ("annotations", {"sidecar.istio.io/proxyCPU": "1"}, ISTIO, True),
    ],
)
def test_a_switch_on_the_workload_instead_of_its_pods(part, values, labels, matters):
    workload = web()
    workload["metadata"][part] = values
    assert ("injector-ignores" in codes(planned(workload, namespace(labels)))) == matters
