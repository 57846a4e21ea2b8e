"""Objects that podsize does not translate are named if their shape says that they change pods."""

import pytest

from support.builders import codes, limit_range, manifest, message, planned, policy
from support.fit import app, quota, verdicts

WEB = {"kind": "Deployment", "name": "web"}


def beside(*objects, **options):
    return planned(app(), quota({"pods": "9"}), *objects, **options)


def is_named(*objects, code="not-counted"):
    plan = beside(*objects)
    assert not codes(plan, "error")
    assert verdicts(plan, "quota") == ("????" if code in codes(plan) else "yyyy")
    return code in codes(plan)


@pytest.mark.parametrize(
    ("group", "kind", "spec", "named"),
    [
        ("example.com", "Bus", {"replicas": 3}, True),
        ("example.com", "Bus", {"size": 3}, True),
        ("example.com", "Bus", {"pools": [{"replicaCount": 2}]}, True),
        ("example.com", "Bus", {"scaling": {"maxReplicas": 2}}, True),
        ("http.keda.sh", "HTTPScaledObject", {"scaleTargetRef": {"name": "web"}}, True),
        ("example.com", "CronScaler", {"target": WEB}, True),
        ("example.com", "Schedule", {"targetRef": WEB, "steps": [{"replicas": 4}]}, True),
        ("example.com", "Bus", {"replicas": 0}, False),
        ("example.com", "Bus", {"size": "10Gi", "retry": {"count": 3}}, False),
        ("example.com", "Bus", {"replicas": True}, False),
        ("example.com", "Database", {"forProvider": {"replicas": 2}}, False),
        ("example.com", "RetryPolicy", {"targetRef": WEB}, False),
        ("kafka.strimzi.io", "KafkaTopic", {"replicas": 3}, False),
        ("cluster.x-k8s.io", "MachineDeployment", {"replicas": 3}, False),
        ("autoscaling.openshift.io", "MachineAutoscaler", {"scaleTargetRef": WEB}, False),
        ("operator.openshift.io", "IngressController", {"replicas": 2}, False),
        ("ceph.rook.io", "CephBlockPool", {"replicated": {"size": 3}}, False),
        ("networking.istio.io", "Gateway", {"selector": {"istio": "edge"}}, False),
    ],
)
def test_counts_and_scalers(group, kind, spec, named):
    assert is_named(manifest(f"{group}/v1", kind, "x", spec), code="unknown-kind") == named


def test_the_policy_can_say_that_a_count_is_no_pods():
    rules = policy(templateKinds=[{"group": "example.com", "kind": "Bus"}])
    plan = beside(manifest("example.com/v1", "Bus", "x", {"replicas": 3}), policy=rules)
    assert verdicts(plan, "quota") == "yyyy"


def gateway(name, namespace=None, **spec):
    spec["gatewayClassName"] = name
    return manifest("gateway.networking.k8s.io/v1", "Gateway", "edge", spec, namespace=namespace)


def gateway_class(controller):
    spec = {"controllerName": controller}
    return manifest("gateway.networking.k8s.io/v1", "GatewayClass", "public", spec)


@pytest.mark.parametrize(
    ("objects", "named"),
    [
        ([gateway("istio-waypoint")], True),
        ([gateway("public")], True),
        ([gateway("public"), gateway_class("gateway.envoyproxy.io/gatewayclass-controller")], True),
        ([gateway("public"), gateway_class("io.cilium/gateway-controller")], False),
        ([gateway("gke-l7-rilb")], False),
        ([gateway("istio", addresses=[{"type": "Hostname", "value": "edge.istio.svc"}])], False),
    ],
)
def test_gateways(objects, named):
    assert is_named(*objects) == named


def test_a_gateway_leaves_other_namespaces_alone():
    plan = beside(gateway("istio", "edge"))
    assert "not-counted" in codes(plan)
    assert verdicts(plan, "quota") == "yyyy"


ADDS = {"spec": {"containers": [{"name": "shipper", "image": "shipper"}]}}


def kyverno(mutate, kind="ClusterPolicy", namespace=None, exclude=None, **resources):
    rule = {"match": {"any": [{"resources": {"kinds": ["Pod"], **resources}}]}, "mutate": mutate}
    rule["exclude"] = exclude
    return manifest("kyverno.io/v1", kind, "x", {"rules": [rule]}, namespace=namespace)


def merging(**entry):
    return {"patchStrategicMerge": {"spec": {"containers": [entry]}}}


def pointing(path):
    return {"patchesJson6902": f"- op: add\n  path: {path}\n  value: 1"}


@pytest.mark.parametrize(
    ("mutate", "named"),
    [
        ({"patchStrategicMerge": ADDS}, True),
        (merging(**{"(name)": "*", "+(resources)": {"requests": {"cpu": "1"}}}), True),
        ({"foreach": [merging(name="{{element.name}}", resources={"limits": {}})]}, True),
        (pointing("/spec/containers/-"), True),
        (pointing("/metadata/annotations/linkerd.io~1inject"), True),
        ({"patchStrategicMerge": {"spec": {"runtimeClassName": "kata"}}}, True),
        (pointing("/spec/containers/{{elementIndex}}/resources/limits"), True),
        ({"foreach": [merging(name="{{element.name}}", image="mirror/app")]}, False),
        (merging(**{"(name)": "*", "imagePullPolicy": "Always"}), False),
        ({"patchStrategicMerge": {"metadata": {"labels": {"resources": "a"}}}}, False),
        (pointing("/spec/containers/0/image"), False),
        (pointing("/spec/containers/{{elementIndex}}/env/-"), False),
        (pointing("/metadata/labels/replicas"), False),
        ("text", False),
    ],
)
def test_what_a_kyverno_rule_can_change(mutate, named):
    assert is_named(kyverno(mutate)) == named


@pytest.mark.parametrize(
    ("scope", "named"),
    [
        ({"kinds": ["apps/v1/Deployment"]}, True),
        ({"namespaces": ["def*"]}, True),
        ({"selector": {"matchLabels": {"app": "w*"}}}, True),
        ({"namespaceSelector": {"matchLabels": {"team": "a"}}}, True),
        ({"kind": "Policy"}, True),
        ({"kinds": ["Job"]}, False),
        ({"namespaces": ["other"]}, False),
        ({"selector": {"matchLabels": {"app": "other"}}}, False),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "a"}}}, False),
        ({"exclude": {"any": [{"resources": {"namespaces": ["default"]}}]}}, False),
        ({"kind": "Policy", "namespace": "other"}, False),
    ],
)
def test_whom_a_kyverno_rule_matches(scope, named):
    assert is_named(kyverno({"patchStrategicMerge": ADDS}, **scope)) == named


def admission_policy(expression):
    version = "admissionregistration.k8s.io/v1"
    spec = {
        "matchConstraints": {"resourceRules": [{"resources": ["pods"]}]},
        "mutations": [{"applyConfiguration": {"expression": expression}}],
    }
    binding = manifest(version, "MutatingAdmissionPolicyBinding", "b", {"policyName": "x"})
    return manifest(version, "MutatingAdmissionPolicy", "x", spec), binding


EACH = "Object{spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers"


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ('Object.spec{initContainers: [Object.spec.initContainers{name: "a"}]}', True),
        (EACH + "{name: c.name, resources: {}})}}", True),
        ('[JSONPatch{op: "add", path: "/spec/initContainers/-", value: params.proxy}]', True),
        (
            "Object.spec{containers: variables.all.map(c, Object.spec.containers{name: c.name})}",
            False,
        ),
        ("[Object.spec.containers{name: object.spec.containers[0].name, tty: true}]", False),
        (EACH + '{name: c.name, imagePullPolicy: "Always"})}}', False),
        ('Object{metadata: Object.metadata{labels: {"resources": "a"}}}', False),
    ],
)
def test_an_admission_policy_counts_once_it_is_bound(expression, named):
    rule, binding = admission_policy(expression)
    assert is_named(rule, binding) == named
    assert not is_named(rule)


@pytest.mark.parametrize(("field", "named"), [("resources.limits.cpu", True), ("image", False)])
def test_gatekeepers_mutators(field, named):
    spec = {"applyTo": [{"kinds": ["Pod"]}], "location": f"spec.containers[name: *].{field}"}
    assert is_named(manifest("mutations.gatekeeper.sh/v1", "Assign", "x", spec)) == named


def certificate(solver):
    issuer = manifest("cert-manager.io/v1", "Issuer", "acme", {"acme": {"solvers": [solver]}})
    return issuer, manifest(
        "cert-manager.io/v1", "Certificate", "c", {"issuerRef": {"name": "acme"}}
    )


SIZED = {"podTemplate": {"spec": {"resources": {"requests": {"cpu": "50m"}}}}}


@pytest.mark.parametrize(
    ("solver", "least", "warns"),
    [
        ({"http01": {"ingress": {}}}, "50m", True),
        ({"http01": {"ingress": {}}}, "10m", False),
        ({"http01": {"ingress": SIZED}}, "50m", False),
        ({"dns01": {}}, "50m", False),
    ],
)
def test_a_limit_range_that_refuses_cert_managers_solver(solver, least, warns):
    plan = planned(app(), limit_range(min={"cpu": least}), *certificate(solver))
    assert codes(plan, "warning") == ["limit-range"] * warns
    assert ("acmesolver has a cpu request of 10m" in message(plan, "limit-range")) == warns
