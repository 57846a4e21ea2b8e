"""A runtime that may use more memory than its container's limit."""

import pytest

from support.builders import codes, container, deployment, limit_range, manifest, planned

SETTINGS = manifest(
    "v1", "ConfigMap", "settings", data={"O": "-Xmx1G", "redis.conf": "port 1\nmaxmemory 1gb\n"}
)
VOLUMES = {"volumes": [{"name": "v", "configMap": {"name": "settings"}}]}


def env(**values):
    return {"env": [{"name": name, "value": value} for name, value in values.items()]}


def plan_of(fields, limit="768Mi"):
    return planned(deployment(container(limits={"memory": limit}, **fields), pod=VOLUMES), SETTINGS)


@pytest.mark.parametrize(
    ("fields", "setting"),
    [
        (env(KAFKA_HEAP_OPTS="-Xms1g -Xmx1g"), "-Xmx"),
        ({"args": ["-XX:MaxRAMPercentage=50", "-Xmx$(N)m"], **env(N="1024")}, "-Xmx"),
        ({"envFrom": [{"configMapRef": {"name": "settings"}}]}, "-Xmx"),
        (env(GOMEMLIMIT="1GiB"), "GOMEMLIMIT"),
        (env(GOMEMLIMIT="1073741824"), "GOMEMLIMIT"),
        (env(NODE_OPTIONS="--max-old-space-size=1024"), "--max-old-space-size"),
        ({"command": ["node", "--max_old_space_size=1024"]}, "--max-old-space-size"),
        ({"args": ["--maxmemory", "1GB", "--maxmemory-policy", "allkeys-lru"]}, "maxmemory"),
        ({"volumeMounts": [{"name": "v", "mountPath": "/etc/redis"}]}, "maxmemory"),
    ],
)
def test_a_heap_above_the_limit_is_a_warning(fields, setting):
    (finding,) = plan_of(fields)["findings"]
    assert (finding["code"], finding["severity"]) == ("heap-over-limit", "warning")
    assert f"{setting} allows it 1Gi" in finding["message"]
    assert not codes(plan_of(fields, "1280Mi"))


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"args": ["-Xmx1g", "-Xmx512m"]},
        {"args": ["--maxmemory", "0", "--maxmemory-samples", "9999999999"]},
        {"args": ["--maxmemory", "800m"]},
        env(JAVA_TOOL_OPTIONS="-XX:MaxRAMPercentage=90", GOMEMLIMIT="off"),
        {"env": [None, {"name": "-Xmx"}, {"valueFrom": 3}], "args": "-Xmx", "envFrom": [1]},
    ],
)
def test_other_settings_are_not(fields):
    assert not codes(plan_of(fields))


def test_a_default_limit_counts():
    java = deployment(container(args=["-Xmx1g"]))
    assert "heap-over-limit" in codes(planned(java, limit_range(default={"memory": "512Mi"})))


def test_variables_that_would_expand_to_gigabytes_are_read_as_they_are():
    fields = {"args": ["$(A)" * 10**5], **env(A="-Xmx1g" + " " * 10**5)}
    assert codes(plan_of(fields)) == ["heap-over-limit"]
