"""Warnings that need only the manifests."""

import pytest

from support.builders import codes, container, deployment, hpa, manifest, message, planned, template

SIZE = {"cpu": "100m", "memory": "128Mi"}


def with_volume(size, *containers, **pod):
    volume = {"name": "cache", "emptyDir": {"medium": "Memory", "sizeLimit": size}}
    return planned(deployment(*containers, pod={"volumes": [volume], **pod}))


def mounting(name="app", limit="512Mi", **mount):
    limits = {"memory": limit} if limit else None
    return container(name, SIZE, limits, volumeMounts=[{"name": "cache", **mount}])


def test_a_volume_in_memory_above_the_limit_of_its_writer():
    text = message(with_volume("1Gi", mounting(), container("other", SIZE)), "volume-over-limit")
    assert "may hold 1Gi in memory, above the limit of 512Mi of container app" in text


def test_a_volume_in_memory_above_the_pod_level_limit():
    plan = with_volume("1Gi", mounting(limit=None), resources={"limits": {"memory": "256Mi"}})
    assert "256Mi of the pod" in message(plan, "volume-over-limit")


@pytest.mark.parametrize(
    ("size", "containers"),
    [
        ("512Mi", [mounting()]),
        ("1Gi", [mounting(), mounting("second")]),
        ("1Gi", [mounting(limit=None)]),
        ("1Gi", [mounting(readOnly=True)]),
        (None, [mounting()]),
    ],
)
def test_a_volume_that_its_writers_can_hold(size, containers):
    assert codes(with_volume(size, *containers)) == []


def test_an_ephemeral_storage_limit_on_only_some_containers():
    agent = container("agent", SIZE, {"ephemeral-storage": "128Mi"})
    text = message(planned(deployment(container("app", SIZE), agent)), "partial-storage-limit")
    assert "container agent has an ephemeral-storage limit and container app has none" in text
    assert "evicted at 128Mi" in text
    assert codes(planned(deployment(agent | {"name": "app"}, agent))) == []


def test_a_container_that_a_patch_added_by_its_wrong_name():
    added = {"name": "web", "resources": {"requests": SIZE}}
    text = message(planned(deployment(added, container("app", SIZE))), "no-image")
    assert "container web has no image" in text
    assert "(app)" in text
    assert codes(planned(deployment(added))) == []


def job(labels, requests=None):
    pods = template(container("migrate", requests), labels=labels)
    return manifest("batch/v1", "Job", "migrate", {"template": pods})


@pytest.mark.parametrize(
    ("requests", "effect"),
    [(None, "cannot compute cpu utilization"), (SIZE, "counts their usage as its own")],
)
def test_pods_of_another_workload_that_an_hpa_measures(requests, effect):
    plan = planned(deployment(container("app", SIZE)), hpa(), job({"app": "web"}, requests))
    text = message(plan, "foreign-pods")
    assert text.startswith("Deployment default/web: its selector also matches the pods of Job")
    assert effect in text


def test_an_hpa_is_not_misled_by_other_labels_or_on_an_external_metric():
    web = deployment(container("app", SIZE))
    assert codes(planned(web, hpa(), job({"app": "other"}, SIZE))) == []
    source = {"metric": {"name": "lag"}, "target": {"type": "AverageValue", "averageValue": "1"}}
    external = hpa(metrics=[{"type": "External", "external": source}])
    assert codes(planned(web, external, job({"app": "web"}, SIZE))) == []


CPU = {"type": "cpu", "metricType": "Utilization", "metadata": {"value": "70"}}
CRON = {"type": "cron", "metadata": {"desiredReplicas": "5"}}
OLD = {"type": "cpu", "metadata": {"type": "Utilization", "value": "70"}}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"triggers": [OLD], "minReplicaCount": 1}, "spec.triggers[0].metadata.type"),
        ({"triggers": [CPU]}, "spec.minReplicaCount"),
        ({"triggers": [CPU], "minReplicaCount": 0}, "spec.minReplicaCount"),
        ({"triggers": [CRON], "idleReplicaCount": 0}, "spec.idleReplicaCount"),
        (
            {"triggers": [CRON], "idleReplicaCount": 2, "minReplicaCount": 2},
            "spec.idleReplicaCount",
        ),
        ({"triggers": [CRON], "idleReplicaCount": 0, "minReplicaCount": 0}, ""),
        ({"triggers": [CPU, CRON]}, ""),
        ({"triggers": [CPU], "minReplicaCount": 1}, ""),
    ],
)
def test_a_scaled_object_that_keda_refuses(spec, field):
    spec = {"scaleTargetRef": {"name": "web"}, **spec}
    scaler = manifest("keda.sh/v1alpha1", "ScaledObject", "web", spec)
    plan = planned(deployment(container("app", SIZE)), scaler)
    assert codes(plan, "warning") == ["operator-refuses"] * bool(field)
    assert field in message(plan, "operator-refuses")


def test_fractional_bytes_get_one_note():
    objects = [deployment(container("app", {"memory": "1.2Gi"}), name=name) for name in "abc"]
    (note,) = planned(*objects)["findings"]
    assert (note["code"], note["severity"]) == ("fractional-bytes", "info")
    assert note["message"].endswith("write 1229Mi. The same holds in 2 more places.")


def test_cron_jobs_that_may_overlap_get_one_note():
    spec = {"jobTemplate": {"spec": {"template": template(container("app", SIZE))}}}
    objects = [manifest("batch/v1", "CronJob", f"job-{n}", spec) for n in range(98)]
    (note,) = planned(*objects)["findings"]
    assert "Runs that overlap" in note["message"]
    assert "97 more places" in note["message"]


def test_a_size_limit_that_cannot_be_read():
    volumes = [{"name": "a", "emptyDir": {"medium": "Memory", "sizeLimit": "1GB"}}]
    plan = planned(deployment(container(), pod={"volumes": volumes}))
    assert "emptyDir.sizeLimit" in message(plan, "invalid-quantity")
