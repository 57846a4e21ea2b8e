"""Advice on an HPA's bounds, and totals for teams."""

import pytest
import yaml

from support.builders import ROOT, container, deployment, hpa, manifest, write_yaml
from support.usage import rows, write_usage

ZONE = "topology.kubernetes.io/zone"
TARGET = {"type": "Utilization", "averageUtilization": 70}
ON_CPU = [{"type": "Resource", "resource": {"name": "cpu", "target": TARGET}}]
SPREAD = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}


def web(**options):
    return deployment(container(requests={"cpu": "1", "memory": "1Gi"}), **options)


def budget(**bound):
    return manifest("policy/v1", "PodDisruptionBudget", "web", {"selector": {}, **bound})


def node(zone):
    found = manifest(
        "v1", "Node", zone, status={"allocatable": {"cpu": "64", "memory": "64Gi", "pods": 99}}
    )
    found["metadata"]["labels"] = {ZONE: zone}
    return found


@pytest.fixture
def advise(cli, tmp_path):
    def run(*objects, pods=9, extra=(), flags=("-o", "json"), **usage):
        groups = (rows(pod=f"web-{number}", **usage) for number in range(pods))
        write_usage(tmp_path / "usage.csv", *groups, *extra)
        path = write_yaml(tmp_path / "k8s.yaml", *objects)
        return cli("recommend", path, "--usage", "usage.csv", *flags)

    return run


def bounds(result):
    return [
        (each["field"], each["current"], each["recommended"]) for each in result.json["replicas"]
    ]


def test_nine_idle_pods_become_two(cli):
    case = ROOT / "tests/cases/advice/hpa-idle-at-minimum"
    command = "recommend", case / "app.yaml", "--usage", case / "usage.csv.gz"
    result = cli(*command, "-o", "json")
    assert bounds(result) == [("minReplicas", 9, 2)]
    (each,) = result.json["replicas"]
    assert (each["workload"], each["change"], each["saving"]["cpu"]) == ("ingress", "review", "7")
    for output in ("table", "markdown", "html"):
        assert "minReplicas 9 → 2" in cli(*command, "-o", output).out


@pytest.mark.parametrize(
    ("objects", "count"),
    [
        ([web()], 2),
        ([web(), budget(minAvailable=4)], 5),
        ([web(), budget(minAvailable="75%")], 4),
        ([web(), budget(maxUnavailable=1)], 2),
        ([web(pod={"topologySpreadConstraints": [SPREAD]})], 3),
        ([web(pod={"topologySpreadConstraints": [SPREAD]}), *map(node, "abcd")], 4),
        ([web(), *map(node, "abcd")], 2),
    ],
)
def test_the_minimum_keeps_two_a_budget_and_the_zones(advise, objects, count):
    result = advise(*objects, hpa(least=9, most=20, metrics=ON_CPU), cpu=0.01)
    assert bounds(result) == [("minReplicas", 9, count)]


def test_the_minimum_carries_the_peak_though_only_some_pods_are_measured(advise):
    scaler = hpa(least=9, most=20, metrics=ON_CPU)
    result = advise(web(), scaler, pods=2, cpu=lambda hour: 0.4 if hour == 30 else 0.05)
    assert bounds(result) == [("minReplicas", 9, 6)]


@pytest.mark.parametrize(
    "usage",
    [{"cpu": 0.68}, {"hours": 5}, {"extra": [rows(pod="web-9", hours=10)]}],
    ids=["needed", "too brief", "scales"],
)
def test_other_minimums_stay(advise, usage):
    assert bounds(advise(web(), hpa(least=9, most=20, metrics=ON_CPU), **usage)) == []


@pytest.mark.parametrize(("cpu", "advice"), [(0.95, [("maxReplicas", 5, 7)]), (0.65, [])])
def test_a_maximum_that_holds_the_hpa_back_rises(advise, cpu, advice):
    assert bounds(advise(web(), hpa(least=2, most=5, metrics=ON_CPU), pods=5, cpu=cpu)) == advice


@pytest.mark.parametrize(("flags", "least"), [((), 9), (("--include-review",), 2)])
def test_a_bound_is_written_only_with_the_advice_for_review(advise, tmp_path, flags, least):
    advise(web(), hpa(least=9, most=20, metrics=ON_CPU), flags=["--write", *flags])
    _, scaler = yaml.safe_load_all((tmp_path / "k8s.yaml").read_text())
    assert scaler["spec"]["minReplicas"] == least


def test_groups_add_up_to_the_whole(advise):
    objects = [web(name=name) for name in ("web", "cart", "pay", "misc")]
    objects[0]["metadata"]["labels"] = objects[1]["metadata"]["labels"] = {"team": "shop"}
    objects[2]["spec"]["template"]["metadata"]["labels"]["team"] = "money"
    extra = [rows(workload=name) for name in ("cart", "pay", "misc")]

    def report(output):
        return advise(*objects, pods=1, extra=extra, flags=["--group-by", "team", "-o", output])

    found = report("json").json
    groups = [(g["value"], g["toResize"], g["savings"]["saved"]["cpu"]) for g in found["groups"]]
    assert groups == [("shop", 2, "1790m"), ("money", 1, "895m"), (None, 1, "895m")]
    assert found["savings"]["saved"]["cpu"] == "3580m"
    assert all("(no label)" in report(output).out for output in ("table", "markdown", "html"))


def test_grouping_takes_one_label(advise):
    assert advise(web(), flags=["--group-by", "team=shop"]).status == 2
