"""The real API server accepts what podsize generates, with strict field validation."""

import pytest

import podsize

from support.builders import SHARED, container, deployment, manifest, needs_shared, policy, template

QUEUE = {
    "type": "External",
    "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": 30}},
}
APP = container("app", {"cpu": "500m"}, {"memory": "1Gi", "nvidia.com/gpu": 1})


@pytest.mark.parametrize(
    "scale_on", ["", "cpu:400,AverageUtilizationMemoryPercent20", "queue,cpu:50"]
)
def test_hpas(cluster, scale_on):
    behavior = {"scaleDown": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]}}
    rules = policy(scalers={"queue": {"metrics": [QUEUE], "behavior": behavior}})
    web = deployment(
        APP, annotations={"podsize.dev/max-replicas": "7", "podsize.dev/scale-on": scale_on}
    )
    _, hpa = podsize.render(podsize.plan([web], policy=rules))
    stored = cluster.create(hpa, cluster.new_namespace())
    assert (stored["spec"]["maxReplicas"], len(stored["spec"]["metrics"])) == (
        7,
        scale_on.count(",") + 1,
    )


@needs_shared
@pytest.mark.parametrize("scheduler", ["volcano", "scheduler-plugins"])
def test_pod_groups(cluster, scheduler):
    crd = SHARED / "schemas" / f"{scheduler}-podgroup.yaml"
    cluster.kubectl("create", "-f", crd)
    cluster.kubectl("wait", "--for=condition=Established", "-f", crd)
    pods = template(APP, restartPolicy="Never", priorityClassName="system-cluster-critical")
    job = manifest(
        "batch/v1",
        "Job",
        "train",
        {"parallelism": 3, "template": pods},
        annotations={"podsize.dev/gang": "all"},
    )
    rules = policy(gang={"scheduler": scheduler, "queue": "ml", "timeoutSeconds": 30})
    namespace = cluster.new_namespace()
    _, group = [
        cluster.create(obj, namespace) for obj in podsize.render(podsize.plan([job], policy=rules))
    ]
    assert group["spec"]["minMember"] == 3
    assert group["spec"]["minResources"] == {"cpu": "1500m", "memory": "3Gi", "nvidia.com/gpu": "3"}
