"""What a packaged kind takes from the policy and from other objects, and writing beside that."""

import pytest

import podsize
from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS

from support.builders import codes, container, manifest, message, planned, pod_set, policy, sizes
from support.packaged_fixtures import OBJECTS

ZALANDO = {"group": "acid.zalan.do", "kind": "postgresql"}
DATABASE = manifest("acid.zalan.do/v1", "postgresql", "db", {"numberOfInstances": 1})
OTHER = container("other", {"cpu": "1", "memory": "1Gi"}, env=[{"name": "A", "value": "hunter2"}])
GPU = {"name": "a", "deviceName": "example.com/gpu"}
PATCH = {"spec": {"containers": [OTHER]}}


def test_the_policy_changes_one_default():
    own = {"postgres": {"requests": {"memory": "300Mi"}, "limits": {"cpu": 0}}}
    plan = planned(DATABASE, policy=policy(kinds=[ZALANDO | {"defaults": own}]))
    assert sizes(plan) == ({"cpu": "100m", "memory": "300Mi"}, {"memory": "500Mi"})
    assert "setting-assumed" not in codes(plan)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        (ZALANDO, "give roles, or defaults"),
        (ZALANDO | {"defaults": {"postgress": {}}}, "Did you mean postgres"),
        (ZALANDO | {"defaults": {"postgres": {}}, "scalable": True}, "only group and kind"),
        ({"group": "apps", "kind": "Deployment", "defaults": {"a": {}}}, "cannot be changed"),
        ({"group": "flagger.app", "kind": "Canary", "defaults": {"a": {}}}, "cannot be changed"),
    ],
)
def test_defaults_that_cannot_apply(entry, said):
    with pytest.raises(podsize.PodsizeError, match=said):
        policy(kinds=[entry])


@pytest.mark.parametrize(
    ("kind", "name", "spec"),
    [
        ("Elasticsearch", "elasticsearch", {"nodeSets": [{"name": "a", "podTemplate": PATCH}]}),
        ("Grafana", "grafana", {"deployment": {"spec": {"template": PATCH}}}),
        ("Pooler", "pgbouncer", {"template": PATCH}),
    ],
)
def test_a_main_container_that_the_template_leaves_out_is_sized(kind, name, spec):
    workload = OBJECTS[kind] | {"spec": spec}
    workload["metadata"] = workload["metadata"] | {
        "annotations": {f"podsize.dev/memory.{name}": "3Gi"}
    }
    plan = podsize.plan([workload])
    assert sizes(plan.to_dict(), name)[1]["memory"] == "3Gi"
    [written] = podsize.render(plan)
    assert podsize.render(podsize.plan([written])) == [written]
    annotations = written["metadata"].pop("annotations")
    assert "hunter2" not in str(annotations)
    for each in (name, "other"):
        assert sizes(planned(written), each) == sizes(plan.to_dict(), each)
    del annotations[f"podsize.dev/memory.{name}"]
    written["metadata"]["annotations"] = annotations
    assert sizes(planned(written), name) == sizes(planned(OBJECTS[kind] | {"spec": spec}), name)


def test_an_unbounded_maximum_is_in_the_json():
    spec = {"template": {"spec": {"containers": [container()]}}}
    assert pod_set(planned(manifest("serving.knative.dev/v1", "Service", "a", spec)))["unbounded"]
    assert not pod_set(planned(DATABASE))["unbounded"]


def machine(domain, **spec):
    return manifest(
        "kubevirt.io/v1", "VirtualMachine", "vm", {"template": {"spec": {"domain": domain}}, **spec}
    )


def instance_type(kind="VirtualMachineClusterInstancetype", **memory):
    spec = {"cpu": {"guest": 4}, "memory": {"guest": "8Gi", **memory}, "gpus": [GPU]}
    return manifest("instancetype.kubevirt.io/v1beta1", kind, "large", spec)


@pytest.mark.parametrize("kind", ["", "VirtualMachineInstancetype"])
@pytest.mark.parametrize(("percent", "requested"), [(0, "8Gi"), (25, "6Gi")])
def test_an_instance_type_sizes_a_virtual_machine(kind, percent, requested):
    source = instance_type(*filter(None, [kind]), overcommitPercent=percent)
    typed = machine({}, instancetype={"name": "large", "kind": kind})
    domain = {"cpu": {"cores": 4}, "resources": {"requests": {"memory": requested}}}
    expected = sizes(planned(machine(domain | {"devices": {"gpus": [GPU]}})), "compute")
    plan = planned(typed, source)
    assert (sizes(plan, "compute"), plan["uncounted"]) == (expected, [])
    stored = planned(trimmed(typed, KINDS), existing=[trimmed(source, KINDS)])
    assert sizes(stored, "compute") == expected


def test_an_instance_type_that_is_missing_unreadable_or_contradicted():
    typed = machine({}, instancetype={"name": "large"})
    assert "was not given" in message(planned(typed), "template-not-found")
    assert "spec.memory.guest" in message(
        planned(typed, instance_type(guest="8GB")), "invalid-quantity"
    )
    both = machine({"cpu": {"cores": 2}}, instancetype={"name": "large"})
    assert "cpu.cores conflicts" in message(planned(both, instance_type()), "operator-refuses")
