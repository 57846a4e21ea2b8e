"""One small object of each kind in `_kinds/packaged`, its pods, and the objects that it needs."""

from support.builders import container, deployment, manifest, template

_HASH = "6d4cf56db6"


def sized(cpu="1", memory="1Gi"):
    return {"resources": {"requests": {"cpu": cpu, "memory": memory}}}


def _kind(api_version, kind, **spec):
    return kind, manifest(api_version, kind, "x", spec)


def _labelled(data, **labels):
    return data | {"metadata": data["metadata"] | {"labels": labels}}


APP = container("app", {"cpu": "1", "memory": "1Gi"})
_POD = template(APP)
_STRIMZI, _VM = "kafka.strimzi.io/v1beta2", "operator.victoriametrics.com/v1beta1"
_TOLERANT = {"tolerations": [{"key": "db", "operator": "Exists"}]}
_SCALES = {"autoscaling.knative.dev/min-scale": "2", "autoscaling.knative.dev/max-scale": "5"}
_NODE_POOL = manifest(
    _STRIMZI, "KafkaNodePool", "x", {"replicas": 3, "roles": ["broker"], **sized()}
)

OBJECTS = dict(
    (
        _kind(
            "postgresql.cnpg.io/v1",
            "Cluster",
            instances=3,
            affinity={"podAntiAffinityType": "required", **_TOLERANT},
            **sized(),
        ),
        _kind(
            "postgresql.cnpg.io/v1",
            "Pooler",
            instances=4,
            deploymentStrategy={"rollingUpdate": {"maxSurge": 2}},
        ),
        _kind(
            "postgres-operator.crunchydata.com/v1beta1",
            "PostgresCluster",
            instances=[{"name": "a", "replicas": 2, **sized()}, sized()],
            backups={"pgbackrest": {"repos": [{"name": "repo1", "volume": {}}]}},
            proxy={"pgBouncer": {"replicas": 2, **sized()}},
        ),
        _kind(
            "acid.zalan.do/v1",
            "postgresql",
            numberOfInstances=2,
            connectionPooler={},
            enableReplicaConnectionPooler=True,
            sidecars=[container("exporter")],
            **_TOLERANT,
        ),
        _kind(
            _STRIMZI,
            "Kafka",
            kafka={"replicas": 3, "rack": {"topologyKey": "zone"}, **sized("2", "16Gi")},
            zookeeper={"replicas": 3, "template": {"pod": _TOLERANT}, **sized()},
            entityOperator={"topicOperator": {}, "userOperator": sized()},
            cruiseControl={},
            kafkaExporter={},
        ),
        ("KafkaNodePool", _labelled(_NODE_POOL, **{"strimzi.io/cluster": "bus"})),
        _kind(_STRIMZI, "KafkaConnect", build=sized(), jvmOptions={"-Xmx": "512m"}, **sized()),
        _kind(
            "elasticsearch.k8s.elastic.co/v1",
            "Elasticsearch",
            nodeSets=[
                {"name": "hot", "count": 3},
                {
                    "name": "cold",
                    "count": 1,
                    "podTemplate": template(
                        container("elasticsearch", {"cpu": "2"}),
                        initContainers=[container("sysctl")],
                    ),
                },
            ],
        ),
        _kind(
            "kibana.k8s.elastic.co/v1",
            "Kibana",
            count=1,
            secureSettings=[{"secretName": "s"}],
            podTemplate={"metadata": {"labels": {"a": "b"}}},
        ),
        _kind("rabbitmq.com/v1beta1", "RabbitmqCluster", replicas=3, **_TOLERANT),
        _kind(
            "opentelemetry.io/v1beta1",
            "OpenTelemetryCollector",
            replicas=2,
            autoscaler={"maxReplicas": 8},
            targetAllocator={"enabled": True},
            **sized(),
        ),
        _kind(_VM, "VMSingle", resources={"limits": {"cpu": "2"}}),
        _kind(_VM, "VMAgent", replicaCount=2, shardCount=3, statefulMode=True),
        _kind(
            _VM,
            "VMCluster",
            vmstorage={"replicaCount": 2},
            vmselect={},
            vminsert={"hpa": {"minReplicas": 2, "maxReplicas": 4}},
        ),
        _kind("monitoring.coreos.com/v1", "ThanosRuler", replicas=2, **_TOLERANT),
        _kind("monitoring.coreos.com/v1alpha1", "PrometheusAgent", replicas=2, shards=2, **sized()),
        _kind(
            "serving.knative.dev/v1",
            "Service",
            template=template({"image": "example.com/app", **sized()}, annotations=_SCALES),
        ),
        _kind(
            "serving.kserve.io/v1beta1",
            "InferenceService",
            predictor={
                "maxReplicas": 3,
                "model": {"modelFormat": {"name": "sklearn"}, "storageUri": "s3://models/a"},
            },
            transformer={"minReplicas": 0, "maxReplicas": 2, "containers": [container("t")]},
        ),
        _kind(
            "sparkoperator.k8s.io/v1beta2",
            "SparkApplication",
            type="Scala",
            driver={"cores": 1, "memory": "512m"},
            executor={"instances": 2, "coreLimit": "2"},
            sparkConf={"spark.executor.memory": "8g"},
            dynamicAllocation={"enabled": True, "minExecutors": 1, "maxExecutors": 6},
        ),
        _kind(
            "flink.apache.org/v1beta1",
            "FlinkDeployment",
            flinkConfiguration={"taskmanager.numberOfTaskSlots": "2"},
            job={"parallelism": 5},
            jobManager={"resource": {"cpu": 0.5, "memory": "1024m"}},
            taskManager=sized("1", "2048m"),
        ),
        _kind(
            "trainer.kubeflow.org/v1alpha1",
            "TrainJob",
            runtimeRef={"name": "torch"},
            trainer={"numNodes": 4, "resourcesPerNode": {"requests": {"cpu": "8"}}},
        ),
        _kind("kubeflow.org/v1", "Notebook", template=_POD),
        _kind(
            "keda.sh/v1alpha1",
            "ScaledJob",
            minReplicaCount=1,
            jobTargetRef={"parallelism": 2, "template": _POD},
        ),
        _kind(
            "kubevirt.io/v1",
            "VirtualMachine",
            runStrategy="Always",
            template={
                "spec": {
                    "domain": {"cpu": {"cores": 2}, "memory": {"guest": "2Gi"}},
                    "volumes": [{"name": "root", "containerDisk": {}}],
                }
            },
        ),
        _kind(
            "apps.kruise.io/v1alpha1",
            "CloneSet",
            replicas=5,
            updateStrategy={"maxSurge": "30%"},
            template=_POD,
        ),
        _kind(
            "grafana.integreatly.org/v1beta1",
            "Grafana",
            deployment={"spec": {"replicas": 2, "template": {"spec": _TOLERANT}}},
        ),
        _kind("k8s.keycloak.org/v2alpha1", "Keycloak", instances=2, scheduling=_TOLERANT),
        _kind(
            "flagger.app/v1beta1",
            "Canary",
            targetRef={"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"},
        ),
    )
)

_TRAINER = {
    "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
    "spec": {"template": template(container("node", {"cpu": "1", "memory": "4Gi"}))},
}
_JOBS = {"spec": {"replicatedJobs": [{"name": "node", "template": _TRAINER}]}}
BESIDE = {
    "Canary": [deployment(APP, name="x", spec={"replicas": 4})],
    "TrainJob": [
        manifest(
            "trainer.kubeflow.org/v1alpha1",
            "ClusterTrainingRuntime",
            "torch",
            {"mlPolicy": {"numNodes": 1}, "template": _JOBS},
        )
    ],
}


def _deployed(pod_set, name, *above, **labels):
    owners = [f"apps/v1 ReplicaSet {name}-{_HASH}", f"apps/v1 Deployment {name}", *above]
    return pod_set, f"{name}-{_HASH}-x7k2p", owners, {"pod-template-hash": _HASH, **labels}


def _ordered(pod_set, name, kind="apps/v1 StatefulSet", **labels):
    return pod_set, f"{name}-0", [f"{kind} {name}"], labels


_POD_SET, _KNATIVE = "core.strimzi.io/v1beta2 StrimziPodSet", "serving.knative.dev/"
_MANAGED = {"app.kubernetes.io/managed-by": "prometheus-operator"}
_JOB_SET = {"jobset.sigs.k8s.io/jobset-name": "x", "jobset.sigs.k8s.io/replicatedjob-name": "node"}

# As in kind_pods.py.
PODS = {
    "Cluster": [("main", "x-2", [], {})],
    "Pooler": [_deployed("main", "x")],
    "PostgresCluster": [
        _ordered("a", "x-a-k2lp"),
        _ordered("01", "x-01-k2lp"),
        _ordered("repo-host", "x-repo-host"),
        _deployed("pgbouncer", "x-pgbouncer"),
    ],
    "postgresql": [
        _ordered("main", "x"),
        _deployed("pooler", "x-pooler"),
        _deployed("pooler-repl", "x-pooler-repl"),
    ],
    "Kafka": [
        _ordered("kafka", "x-kafka", _POD_SET),
        _ordered("zookeeper", "x-zookeeper", _POD_SET),
        _deployed("entity-operator", "x-entity-operator"),
    ],
    "KafkaNodePool": [_ordered("main", "bus-x", _POD_SET, **{"strimzi.io/pool-name": "x"})],
    "KafkaConnect": [_ordered("main", "x-connect", _POD_SET)],
    "Elasticsearch": [_ordered("hot", "x-es-hot"), _ordered("cold", "x-es-cold")],
    "Kibana": [_deployed("main", "x-kb")],
    "RabbitmqCluster": [_ordered("main", "x-server")],
    "OpenTelemetryCollector": [
        _deployed("main", "x-collector"),
        _deployed("targetallocator", "x-targetallocator"),
    ],
    "VMSingle": [_deployed("main", "vmsingle-x")],
    "VMAgent": [_ordered("main", "vmagent-x-2")],
    "VMCluster": [_ordered("vmselect", "vmselect-x"), _deployed("vminsert", "vminsert-x")],
    "ThanosRuler": [_ordered("main", "thanos-ruler-x", **_MANAGED)],
    "PrometheusAgent": [_ordered("main", "prom-agent-x", **_MANAGED)],
    "Service": [
        _deployed(
            "main",
            "x-00002-deployment",
            f"{_KNATIVE}v1 Revision x-00002",
            f"{_KNATIVE}v1 Configuration x",
            **{f"{_KNATIVE}service": "x"},
        )
    ],
    "InferenceService": [
        _deployed("predictor", "x-predictor-00001-deployment"),
        _deployed("transformer", "x-transformer"),
    ],
    "SparkApplication": [
        ("driver", "x-driver", [], {"spark-role": "driver"}),
        (
            "executor",
            "x-8c1f0a9b2d3e4f56-exec-2",
            ["v1 Pod x-driver"],
            {"spark-role": "executor", "sparkoperator.k8s.io/app-name": "x"},
        ),
    ],
    "FlinkDeployment": [
        _deployed("jobmanager", "x", component="jobmanager"),
        (
            "taskmanager",
            "x-taskmanager-1-2",
            ["apps/v1 Deployment x"],
            {"component": "taskmanager"},
        ),
    ],
    "TrainJob": [
        (
            "node",
            "x-node-0-1-x7k2p",
            ["batch/v1 Job x-node-0", "jobset.x-k8s.io/v1alpha2 JobSet x"],
            _JOB_SET,
        )
    ],
    "Notebook": [_ordered("main", "x", **{"notebook-name": "x"})],
    "ScaledJob": [
        ("main", "x-b7k2p-x7k2p", ["batch/v1 Job x-b7k2p"], {"scaledjob.keda.sh/name": "x"})
    ],
    "VirtualMachine": [
        ("main", "virt-launcher-x-x7k2p", ["kubevirt.io/v1 VirtualMachineInstance x"], {})
    ],
    "CloneSet": [("main", "x-x7k2p", [], {})],
    "Grafana": [_deployed("main", "x-deployment")],
    "Keycloak": [_ordered("main", "x")],
    "Canary": [_deployed("main", "x-primary")],
}
