"""What advice saves, and what to do first."""

import pytest

from podsize._advice.usage.history import Kill
from podsize._model.objects.metrics import utilization
from podsize._reports.recommend.phrases import describe_savings

from support.builders import container, deployment, hpa, manifest, template
from support.usage import HOUR, MI, START, Advised, cron_job, measured, runs

PRICES = {"cpu": 10, "memory": 0}


def app(cpu="1105m", **limits):
    return container(requests={"cpu": cpu, "memory": "106Mi"}, limits=limits or None)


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
        "killed": app(memory="106Mi"),
    }
    kills = {"killed": (Kill(START, 106 * MI * 1000),)}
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


def pool(**fields):
    return {"name": "a", "allocatable": ROOM, **fields}


TWELVE = deployment(app(), spec={"replicas": 12})


def test_the_nodes_needed_may_pass_a_pools_max_but_leave_no_pod_out():
    def nodes(*objects):
        return Advised(objects, [measured()], nodePools=[pool(max=2)]).json["savings"]["nodes"]

    assert nodes(TWELVE) == {"current": 4, "recommended": 1}
    assert nodes(deployment(app("5"))) == {"current": None, "recommended": 1}


@pytest.mark.parametrize(
    ("pools", "cost"),
    [
        ([pool(price=140)], {"current": 560, "recommended": 140}),
        ([pool(price=140, max=1), pool(name="b", price=100)], {"current": 440, "recommended": 140}),
        ([pool(price=140, max=1), pool(name="b")], None),
        ([pool()], None),
    ],
)
def test_nodes_are_priced_if_each_has_a_price(pools, cost):
    savings = Advised([TWELVE], [measured()], nodePools=pools).json["savings"]
    assert (savings["nodeCost"], savings["currency"]) == (cost, cost and "USD")


def test_an_autoscaled_workload_needs_nodes_for_the_pods_that_ran():
    objects = [deployment(app("2")), hpa(least=1, most=20, metrics=[utilization("cpu", 40)])]
    usage = [measured(0.8, pod=f"web-{number}") for number in range(10)]
    advised = Advised(objects, usage, nodePools=[pool()])
    assert advised.json["savings"]["nodes"] == {"current": 5, "recommended": 3}


def test_a_daemon_set_on_pools_is_priced_for_the_pods_that_ran():
    usage = [measured(0.02, workload="logs", pod=f"logs-{number}") for number in range(3)]
    advised = Advised([LOGS], usage, nodePools=[pool(max=50)])
    assert advised.first["saving"]["cpu"] == "225m"


def test_the_summary_has_totals_that_can_be_compared_and_the_nodes_cost():
    advice = Advised([TWELVE], [measured()], nodePools=[pool(price=1400)]).advice
    assert describe_savings(advice) == (
        "CPU requests go from 13.3 cores to 1.26 cores (-90%), and memory requests stay at 1.24Gi. "
        "Nodes needed: 4 → 1, for 5,600.00 → 1,400.00 USD a month."
    )
