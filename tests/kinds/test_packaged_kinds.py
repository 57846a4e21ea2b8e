"""The kinds in `_kinds/packaged`."""

import subprocess
import sys
from importlib.resources import files

import pytest
import yaml

import podsize
from podsize._clients.kubernetes.trimming import trimmed
from podsize._engine.changes.rendering import rendered_objects
from podsize._engine.planning import analyse
from podsize._kinds.packaged.loading import load
from podsize._kinds.registry import KINDS
from podsize._policy.overrides.flags import parse_flags

from support.builders import (
    codes,
    container,
    deployment,
    hpa,
    manifest,
    message,
    planned,
    pod_set,
    policy,
    sizes,
    template,
    write_yaml,
)
from support.fit import node, quota
from support.packaged_fixtures import APP, BESIDE, OBJECTS, PODS, sized
from support.usage import Advised, measured


def changed(kind, /, **spec):
    return OBJECTS[kind] | {"spec": OBJECTS[kind]["spec"] | spec}


def objects(name):
    return [OBJECTS[name], *BESIDE.get(name, ())]


def counts(plan, kind=None):
    workload = next(w for w in plan["workloads"] if kind in (None, w["kind"]))
    return {s["name"]: tuple(s["count"].values()) for s in workload["podSets"]}


def fixed(count):
    return (count,) * 4


def both(cpu=None, memory=None):
    return {key: value for key, value in (("cpu", cpu), ("memory", memory)) if value}


COUNTS = {
    "Cluster": {"main": fixed(3)},
    "Pooler": {"main": (4, 4, 4, 6)},
    "PostgresCluster": {
        "a": fixed(2),
        "01": fixed(1),
        "repo-host": fixed(1),
        "pgbouncer": (2, 2, 2, 3),
    },
    "postgresql": {"main": fixed(2), "pooler": (2, 2, 2, 3), "pooler-repl": (2, 2, 2, 3)},
    "Kafka": {
        "kafka": fixed(3),
        "zookeeper": fixed(3),
        "entity-operator": fixed(1),
        "cruise-control": (1, 1, 1, 2),
        "kafka-exporter": (1, 1, 1, 2),
    },
    "KafkaNodePool": {"main": fixed(3)},
    "KafkaConnect": {"main": fixed(3), "build": (0, 0, 0, 1)},
    "Elasticsearch": {"hot": fixed(3), "cold": fixed(1)},
    "Kibana": {"main": (1, 1, 1, 2)},
    "RabbitmqCluster": {"main": fixed(3)},
    "OpenTelemetryCollector": {"main": (2, 2, 8, 10), "targetallocator": (1, 1, 1, 2)},
    "VMSingle": {"main": fixed(1)},
    "VMAgent": {"main": fixed(6)},
    "VMCluster": {"vmstorage": fixed(2), "vmselect": fixed(1), "vminsert": (2, 2, 4, 5)},
    "ThanosRuler": {"main": fixed(2)},
    "PrometheusAgent": {"main": fixed(4)},
    "Service": {"main": (2, 2, 5, 7)},
    "InferenceService": {"predictor": (1, 1, 3, 4), "transformer": (0, 1, 2, 3)},
    "SparkApplication": {"driver": fixed(1), "executor": (1, 2, 6, 6)},
    "FlinkDeployment": {"jobmanager": fixed(1), "taskmanager": fixed(3)},
    "TrainJob": {"node": fixed(4)},
    "Notebook": {"main": fixed(1)},
    "ScaledJob": {"main": (2, 2, 200, 200)},
    "VirtualMachine": {"main": fixed(1)},
    "CloneSet": {"main": (5, 5, 5, 7)},
    "Grafana": {"main": (2, 2, 2, 3)},
    "Keycloak": {"main": fixed(2)},
    "Canary": {"main": (4, 4, 4, 5)},
}


@pytest.mark.parametrize("name", OBJECTS)
def test_counts(name):
    plan = planned(*objects(name))
    assert counts(plan, name) == COUNTS[name]
    assert set(codes(plan)) <= {"no-requests", "setting-assumed"}


@pytest.mark.parametrize(
    ("name", "spec", "part", "requests", "limits"),
    [
        ("Cluster", {}, "bootstrap-controller", both("1", "1Gi"), {}),
        ("PostgresCluster", {}, "pgbouncer-config", both("5m", "16Mi"), both("5m", "16Mi")),
        ("postgresql", {}, "exporter", both("100m", "100Mi"), both("1", "500Mi")),
        (
            "postgresql",
            {"resources": {"requests": {"cpu": "0", "memory": "1Gi"}, "limits": {"cpu": "100m"}}},
            "postgres",
            both("100m", "1Gi"),
            both("250m", "1Gi"),
        ),
        ("Kafka", {}, "kafka-init", both("2", "16Gi"), {}),
        ("Elasticsearch", {}, "sysctl", both("2"), {}),
        ("Kibana", {}, "kibana", both(None, "2Gi"), both(None, "2Gi")),
        ("RabbitmqCluster", {}, "rabbitmq", both("1", "2Gi"), both("2", "2Gi")),
        ("RabbitmqCluster", {"resources": {}}, "rabbitmq", {}, {}),
        (
            "RabbitmqCluster",
            {
                "override": {
                    "statefulSet": {
                        "spec": {"template": template(container("rabbitmq", {"cpu": "2"}))}
                    }
                }
            },
            "rabbitmq",
            both("2", "2Gi"),
            both("2", "2Gi"),
        ),
        ("VMSingle", {}, "vmsingle", both("2", "500Mi"), both("2", "1500Mi")),
        ("VMSingle", {"useDefaultResources": False}, "vmsingle", both("2"), both("2")),
        ("ThanosRuler", {}, "config-reloader", both("10m", "50Mi"), both("10m", "50Mi")),
        ("Service", {}, "queue-proxy", both("25m"), {}),
        (
            "Service",
            {
                "template": template(
                    APP, annotations={"queue.sidecar.serving.knative.dev/resource-percentage": "5"}
                )
            },
            "queue-proxy",
            both("50m", "53687091"),
            {},
        ),
        ("InferenceService", {}, "kserve-container", both("1", "2Gi"), both("1", "2Gi")),
        (
            "SparkApplication",
            {},
            "spark-kubernetes-driver",
            both("1", "896Mi"),
            both(None, "896Mi"),
        ),
        (
            "SparkApplication",
            {},
            "spark-kubernetes-executor",
            both("1", "9011Mi"),
            both("2", "9011Mi"),
        ),
        (
            "SparkApplication",
            {"type": "Python"},
            "spark-kubernetes-executor",
            both("1", "11468Mi"),
            both("2", "11468Mi"),
        ),
        ("FlinkDeployment", {}, "flink-main-container", both("500m", "1Gi"), both("500m", "1Gi")),
        (
            "FlinkDeployment",
            {
                "jobManager": sized("1", "2048m"),
                "flinkConfiguration": {
                    "kubernetes": {"jobmanager": {"memory": {"limit-factor": 1.5}}}
                },
            },
            "flink-main-container",
            both("1", "2Gi"),
            both("1", "3Gi"),
        ),
        ("TrainJob", {}, "node", both("8", "4Gi"), {}),
        # 2Gi, 4,194,304 bytes of page tables, and 240 + 2 × 8 + 8 + 32 Mi.
        (
            "VirtualMachine",
            {},
            "compute",
            {**both("200m", "2348Mi"), "ephemeral-storage": "50M"},
            {},
        ),
        ("Grafana", {}, "grafana", both("100m", "256Mi"), both(None, "1Gi")),
        (
            "Keycloak",
            {"unsupported": {"podTemplate": template({"args": []})}},
            "keycloak",
            both(None, "1700Mi"),
            both(None, "2Gi"),
        ),
    ],
)
def test_sizes(name, spec, part, requests, limits):
    plan = planned(changed(name, **spec), *BESIDE.get(name, ()))
    assert (sizes(plan, part), codes(plan, "error")) == ((requests, limits), [])


def containers_of(plan):
    found = (c for w in plan.workloads for s in w.pod_sets for c in s.admission.pod.containers)
    return [(c.name, dict(c.requests), dict(c.limits)) for c in found]


_CLASS = {
    "name": "c",
    "default": True,
    "cpuPerGi": "300m",
    "memory": {"default": "1Gi"},
    "nodeSelector": {"pool": "a"},
    "resources": {"limits": {"example.com/gpu": 1}},
}
ASKS = {
    "cpu": {"overrides": parse_flags(requests=["cpu=700m"])},
    "memory": {"overrides": parse_flags(requests=["memory=3001Mi"])},
    "size": {"overrides": parse_flags(memory=["5Gi"])},
    "class": {"policy": policy(classes=[_CLASS])._spec},
}


def decided(given, **options):
    return analyse([podsize.Document(each) for each in given], **options)


@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("name", OBJECTS)
def test_what_is_written_gives_the_sizes_that_were_planned(name, ask):
    plan = decided(objects(name), **ASKS[ask])
    rendered = rendered_objects(plan)
    assert rendered != objects(name) or ask == "class"
    assert rendered_objects(decided(rendered, **ASKS[ask])) == rendered
    assert containers_of(decided(map(without_ours, rendered))) == containers_of(plan)


def without_ours(value):
    if isinstance(value, dict):
        return {k: without_ours(v) for k, v in value.items() if not k.startswith("podsize.dev/")}
    return list(map(without_ours, value)) if isinstance(value, list) else value


def written(name, request, **spec):
    plan = decided([changed(name, **spec)], overrides=parse_flags(requests=[request]))
    return rendered_objects(plan)[0]["spec"]


def test_sizes_are_written_in_the_operators_units():
    spark = written("SparkApplication", "memory=2432Mi")
    assert (spark["driver"]["memory"], spark["sparkConf"]) == (
        "2g",
        {"spark.executor.memory": "2g"},
    )
    flink = written("FlinkDeployment", "cpu=1500m,memory=3Gi")
    assert flink["jobManager"] == {"resource": {"cpu": 1.5, "memory": "3072m"}}
    assert flink["taskManager"] == sized("1500m", "3072Mi")
    assert written("VirtualMachine", "memory=4400Mi")["template"]["spec"]["domain"]["memory"] == {
        "guest": "4Gi"
    }


def test_writing_one_value_keeps_the_operators_other_defaults():
    memory = {"memory": "2Gi"}
    assert written("Kibana", "cpu=1")["podTemplate"]["spec"]["containers"] == [
        {"name": "kibana", "resources": {"requests": {"cpu": "1", **memory}, "limits": memory}}
    ]
    assert written("RabbitmqCluster", "cpu=2")["resources"] == {
        "requests": both("2", "2Gi"),
        "limits": both("4", "2Gi"),
    }
    assert written("Keycloak", "cpu=2")["resources"] == {"requests": {"cpu": "2"}}


def test_a_policys_new_container_entry_is_spliced_in_and_undone(cli, tmp_path):
    path = write_yaml(tmp_path / "es.yaml", OBJECTS["Elasticsearch"])
    before, rules = path.read_text(), tmp_path / "podsize.yaml"
    for classes in ([{"name": "c", "default": True, "cpuPerGi": 1}], []):
        write_yaml(
            rules, {"apiVersion": "podsize.dev/v1", "kind": "Policy", "spec": {"classes": classes}}
        )
        cli("write", "es.yaml")
        assert ("memory: 2Gi" in path.read_text()) == bool(classes)
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("name", "pod", "part"),
    [
        ("Elasticsearch", "x-es-hot-0", "elasticsearch"),
        ("KafkaNodePool", "bus-x-0", "kafka"),
        ("SparkApplication", "x-driver", "spark-kubernetes-driver"),
        ("VMCluster", "vmstorage-x-0", "vmstorage"),
        ("Canary", "x-primary-6d4cf56db6-x7k2p", "app"),
    ],
)
def test_advice(name, pod, part):
    advised = Advised(objects(name), [measured(pod=pod, name=part, owners=())])
    changes = (each["recommended"] for each in advised.all if each["container"] == part)
    assert "105m" in [each["requests"].get("cpu") for each in changes if each]


UNBOUNDED = [
    changed("Service", template=template(APP)),
    changed("InferenceService", predictor={"containers": [APP]}),
    changed("SparkApplication", dynamicAllocation={"enabled": True}),
    changed("FlinkDeployment", job=None),
]


@pytest.mark.parametrize("workload", UNBOUNDED, ids=lambda each: each["kind"])
def test_an_unbounded_maximum_is_said_and_never_fits(workload):
    plan = planned(workload, quota({"pods": "99"}), node("a", "64", "256Gi"))
    assert "without bound" in message(plan, "count-assumed")
    for check in ("quota", "nodes"):
        assert list(plan["fit"][check].values())[:4] == ["fits", "fits", "unknown", "unknown"]


def test_knative_names_the_containers_that_have_no_name():
    plan = planned(changed("Service", template=template(sized(), initContainers=[sized("3")])))
    assert (pod_set(plan)["requests"]["cpu"], codes(plan, "error")) == ("3", [])


def test_advice_for_pod_sets_that_share_a_field_is_one_advice():
    pods = {"x-pooler-6d4cf56db6-x7k2p": 0.1, "x-pooler-repl-6d4cf56db6-x7k2p": 2}
    usage = [
        measured(cpu, pod=pod, name="connection-pooler", owners=()) for pod, cpu in pods.items()
    ]
    plan = Advised(objects("postgresql"), usage).plan
    assert (
        rendered_objects(plan)[0]["spec"]["connectionPooler"]["resources"]["requests"]["cpu"]
        == "2025m"
    )


@pytest.mark.parametrize("name", OBJECTS)
def test_advice_for_any_pod_set_can_be_written(name):
    own = {s.name: s.source for s in decided(objects(name)).workloads[0].pod_sets}
    for role, pod, _, _ in PODS[name]:
        parts = (c.name for c in own[role].pod.containers if c.role == "app")
        usage = [measured(0.3, 3000, pod=pod, name=part, owners=()) for part in parts]
        assert rendered_objects(Advised(objects(name), usage).plan) != objects(name), role


def test_no_error_rests_on_a_container_whose_size_is_assumed():
    workload = changed("Service", template=template(container("app", limits={"memory": "1Gi"})))
    plan = planned(workload, quota({"limits.memory": "9Gi"}))
    assert "quota-must-specify" in codes(plan, "warning")
    assert not codes(plan, "error")


def test_flinks_older_option_for_cpu():
    job = changed(
        "FlinkDeployment", jobManager={}, flinkConfiguration={"kubernetes.jobmanager.cpu": "3"}
    )
    assert sizes(planned(job))[0] == {"cpu": "3"}


def test_an_assumed_setting_is_named_once():
    others = [OBJECTS["VMAgent"] | {"metadata": {"name": name}} for name in "abc"]
    assert codes(planned(OBJECTS["VMCluster"], *others)) == ["setting-assumed"]


def test_a_refusal_that_rests_on_a_setting_is_a_warning():
    plan = planned(changed("Keycloak", resources={"requests": {"memory": "3Gi"}}))
    assert (codes(plan, "error"), codes(plan, "warning")) == ([], ["operator-refuses"])


@pytest.mark.parametrize(
    ("workload", "field"),
    [
        (changed("Cluster", instances="three"), "spec.instances"),
        (changed("RabbitmqCluster", **sized(memory="2GB")), "requests.memory"),
        (changed("SparkApplication", driver={"memory": "2Gi"}), "spec.driver.memory"),
        (changed("FlinkDeployment", jobManager={"resource": {"memory": "lots"}}), "memory"),
        (
            changed(
                "Service",
                template=template(APP, annotations={"autoscaling.knative.dev/max-scale": "x"}),
            ),
            "max-scale",
        ),
        (
            changed("Cluster", postgresql={"parameters": {"shared_buffers": "2GB"}}),
            "shared_buffers",
        ),
    ],
)
def test_bad_input_is_a_finding_on_its_field(workload, field):
    [error] = [f["message"] for f in planned(workload)["findings"] if f["severity"] == "error"]
    assert field in error
    assert "operator refuses" in error


def test_a_resize_stays_above_shared_buffers():
    spec = written(
        "Cluster", "memory=100Mi", postgresql={"parameters": {"shared_buffers": "512MB"}}
    )
    assert spec["resources"]["requests"]["memory"] == "512Mi"


def test_required_anti_affinity_needs_a_node_for_each_instance():
    nodes = [node(name, "64", "256Gi") for name in "abc"]
    assert "nodes-exceeded" in codes(planned(OBJECTS["Cluster"], *nodes[:2]))
    assert not codes(planned(OBJECTS["Cluster"], *nodes))


def test_a_pool_takes_what_it_lacks_from_its_kafka():
    shared = {"listeners": [{"type": "nodeport"}], **sized("2", "16Gi")}
    kafka = manifest("kafka.strimzi.io/v1beta2", "Kafka", "bus", {"kafka": shared})
    plan = planned(changed("KafkaNodePool", resources=None), kafka)
    assert (plan["totals"]["declared"]["requests"], codes(plan)) == (both("6", "48Gi"), [])
    assert sizes(plan, "kafka-init") == sizes(plan, "kafka")
    assert codes(planned(kafka)) == ["template-not-found"]


def test_a_canarys_target_runs_only_during_a_rollout():
    scaler = {
        "kind": "HorizontalPodAutoscaler",
        "name": "x",
        "primaryScalerReplicas": {"maxReplicas": 8},
    }
    plan = planned(
        changed("Canary", autoscalerRef=scaler), deployment(APP, name="x"), hpa("x", 2, 4)
    )
    assert counts(plan, "Canary") == {"main": (2, 2, 8, 10)}
    assert counts(plan, "Deployment") == {"main": (0, 0, 0, 4)}


def test_a_train_job_is_counted_only_with_its_runtime_which_a_snapshot_keeps():
    job, runtime = objects("TrainJob")
    assert "unknown" in planned(job, quota({"pods": "99"}))["fit"]["quota"].values()
    assert (
        planned(job, existing=[trimmed(runtime, KINDS)])["totals"]
        == planned(job, runtime)["totals"]
    )


def test_a_model_takes_the_sizes_of_its_runtime():
    spec = {
        "supportedModelFormats": [{"name": "sklearn", "autoSelect": True}],
        "containers": [
            container("kserve-container", {"cpu": "3"}),
            container("proxy", {"cpu": "1"}),
        ],
    }
    runtime = trimmed(
        manifest("serving.kserve.io/v1alpha1", "ClusterServingRuntime", "a", spec), KINDS
    )
    plan = planned(OBJECTS["InferenceService"], runtime)
    assert pod_set(plan, "predictor")["requests"]["cpu"] == "4025m"
    assert "unknown-kind" not in codes(plan)


@pytest.mark.parametrize(("mode", "pods"), [("daemonset", 4), ("statefulset", 3), ("sidecar", 1)])
def test_a_collectors_modes(mode, pods):
    collector = changed("OpenTelemetryCollector", mode=mode, autoscaler=None)
    plan = planned(collector, *(node(name, "64", "256Gi") for name in "abc"))
    assert plan["totals"]["declared"]["pods"] == pods
    assert plan["fit"]["nodes"]["declared"] == "fits"


def test_zalandos_stateful_set_is_its_clusters_without_an_owner_reference():
    own = deployment(APP, name="x", spec={"replicas": 2}) | {"kind": "StatefulSet"}
    plan = planned(
        OBJECTS["postgresql"], existing=[OBJECTS["postgresql"], own, quota({"pods": "99"})]
    )
    assert plan["fit"]["quotas"][0]["keys"]["pods"]["others"] == "0"


def test_the_registry_names_what_each_file_has():
    found = {
        kind.key: file for file in set(KINDS.packaged.values()) for kind in load(file).values()
    }
    assert found == KINDS.packaged


def test_the_packaged_descriptions_are_valid_in_a_policy():
    data = files("podsize._kinds.packaged").glob("*/*.yaml")
    data = (file for file in data if file.name != "not_modelled.yaml")
    rules = policy(kinds=[kind for file in data for kind in yaml.safe_load(file.read_text())])
    for name in ("Elasticsearch", "PostgresCluster", "VMCluster"):
        assert planned(OBJECTS[name], policy=rules)["totals"] == planned(OBJECTS[name])["totals"]


def test_an_input_without_these_kinds_loads_only_the_common_ones_and_only_for_a_cluster():
    script = (
        f"import podsize, sys; podsize.plan([{deployment()}]);"
        "assert 'podsize._kinds.packaged' not in sys.modules;"
        f"podsize.plan([{deployment()}], existing=[{quota({'pods': '9'})}]);"
        "from podsize._kinds.packaged.loading import load;"
        f"assert load.cache_info().currsize == {len(KINDS.common)}"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
