"""What a container runs, as far as its name, image and command tell."""

import re

from podsize._model.objects.document import dig
from podsize._model.objects.pod import Container
from podsize._model.results.analysis import PlannedPodSet

_DATA_STORES = """
    activemq aerospike arangodb artemis cassandra clickhouse cockroach cockroachdb couchbase couchdb
    database db dragonfly dragonflydb elasticsearch emqx etcd hazelcast influxdb kafka keydb mariadb
    memcached milvus minio mongo mongod mongodb mosquitto mssql mysql mysqld nats neo4j opensearch
    percona pgvector postgis postgres postgresql prometheus pulsar pxc qdrant rabbitmq redis
    redpanda scylla scylladb solr spilo tikv timescaledb valkey varnish victoria-metrics vmsingle
    vmstorage weaviate yugabyte zookeeper
"""
_EDITIONS = (
    "server|cluster|community|enterprise|oss|stack|ha|galera|repmgr|sharded|xtradb|gis|alpine"
    "|[0-9]+"
)
_DATA_STORE = re.compile(
    r"(?:(?:cp|crunchy|eclipse|percona|percona-server)-)?"
    rf"(?:{'|'.join(_DATA_STORES.split())})(?:-(?:{_EDITIONS}))*"
)
"""The whole name must match, as `redis-exporter` and `kafka-consumer` store nothing."""
_DOES_NOTHING = re.compile(r"pause(?:-\w+)?|sleep")


def is_data_store(*names: str) -> bool:
    """Whether one of these is the name of a database, a broker or a cache."""
    return any(_DATA_STORE.fullmatch(name) for name in names)


def programs_of(container: Container) -> tuple[str, ...]:
    """Return the last parts of its image's repository and of its command."""
    image, command = container.fields.get("image"), dig(dict(container.fields), ("command", 0))
    return tuple(
        re.split("[:@]", text.partition("@")[0].rpartition("/")[2])[0]
        for text in (image, command)
        if isinstance(text, str)
    )


def is_placeholder(pod_set: PlannedPodSet) -> bool:
    """Whether its pods only reserve room, which any other pod may take from them."""
    pod, priority = pod_set.admission.pod, pod_set.admission.priority
    # A PriorityClass that was not given counts as 0.
    gives_way = priority < 0 or (priority == 0 and bool(pod.spec.get("priorityClassName")))
    apps = (each for each in pod.containers if each.role == "app" and not each.is_injected)
    return gives_way and all(map(_does_nothing, apps))


def _does_nothing(container: Container) -> bool:
    words = (container.fields.get(key) for key in ("command", "args"))
    line = " ".join(str(word) for each in words if isinstance(each, list) for word in each)
    return any(map(_DOES_NOTHING.fullmatch, programs_of(container))) or bool(
        re.fullmatch(r"(?:\S*sh -c )?sleep \w+", line)
    )
