"""What advice saves, and what to do first."""

import pytest

from podsize._advice.usage.history import Kill

from support.builders import container, deployment, hpa, manifest, template
from support.usage import HOUR, MI, START, Advised, cron_job, measured, runs

PRICES = {"cpu": 10, "memory": 0}


def app(cpu="1105m", **limits):
    return container(requests={"cpu": cpu, "memory": "196Mi"}, limits=limits or None)


def test_a_nightly_job_is_priced_for_the_hours_that_it_runs():
    usage = [*runs(14, 12), measured(hours=14 * 24, workload="other")]
    advised = Advised([cron_job(app())], usage, prices=PRICES)
    assert advised.first["saving"] == {"cpu": "42m", "memory": "0", "money": 0.42}
    assert advised.json["savings"]["monthly"] == 0.42


def test_an_autoscaled_workload_is_priced_for_the_pods_that_ran():
    scaler = hpa(
        metrics=[
            {
                "type": "Pods",
                "pods": {
                    "metric": {"name": "a"},
                    "target": {"type": "AverageValue", "averageValue": 1},
                },
            }
        ]
    )
    pods = [measured(hours=48, pod=f"web-{n}") for n in range(4)]
    pods[2:] = (pod.between(START + 23 * HOUR, START + 48 * HOUR) for pod in pods[2:])
    advised = Advised([deployment(app()), scaler], pods)
    assert advised.first["saving"] == {"cpu": "3", "memory": "0", "money": None}


def test_risk_comes_first_and_then_the_saving():
    sizes = {
        "small": app("200m"),
        "large": app("4"),
        "short": app("20m"),
        "killed": app(memory="196Mi"),
    }
    kills = {"killed": (Kill(START, 196 * MI * 1000),)}
    advised = Advised(
        [deployment(each, name=name) for name, each in sizes.items()],
        [measured(workload=name, kills=kills.get(name, ())) for name in sizes],
    )
    assert [(each["workload"], each["risk"]) for each in advised.json["recommendations"]] == [
        ("killed", "high"),
        ("short", "medium"),
        ("large", "low"),
        ("small", "low"),
    ]


ROOM = {"cpu": "4", "memory": "16Gi", "pods": "110"}
NODES = [manifest("v1", "Node", f"n{n}", status={"allocatable": ROOM}) for n in range(5)]
LOGS = manifest("apps/v1", "DaemonSet", "logs", {"template": template(app("100m"))})


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ({}, None),
        ({"existing": NODES}, {"current": 4, "recommended": 1}),
        ({"existing": NODES[:2]}, {"current": None, "recommended": 1}),
        ({"nodePools": [{"name": "a", "allocatable": ROOM}]}, {"current": 4, "recommended": 1}),
    ],
)
def test_nodes_needed_before_and_after(options, nodes):
    objects = [deployment(app(), spec={"replicas": 12}), LOGS]
    assert Advised(objects, [measured()], **options).json["savings"]["nodes"] == nodes
