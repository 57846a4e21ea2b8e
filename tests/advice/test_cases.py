"""Workloads for which a percentile and a proportional limit would cause an incident."""

import shutil
from pathlib import Path

import pytest

from podsize import Quantity

from support.builders import ROOT
from support.usage import HEADER, START

CASES = ROOT / "tests/cases/advice"


class Case:
    def __init__(self, result):
        assert result.status == 0, result.err
        (self.row,) = result.json["recommendations"]
        self.requests, self.limits = self.row["recommended"].values()
        self.findings = {each["code"]: each for each in result.json["findings"]}
        self.held = {(each["resource"], each["value"]) for each in self.row["held"]}


@pytest.fixture
def case(cli):
    def run(name, usage="usage.csv.gz", *flags):
        paths = CASES / name / "app.yaml", "--usage", CASES / name / usage
        return Case(cli("recommend", *paths, "-o", "json", *flags))

    return run


def test_a_start_up_keeps_its_cpu_limit(case):
    found = case("cpu-limit-startup")
    assert (found.requests["cpu"], found.limits["cpu"]) == ("165m", "2")
    assert "from Guaranteed to Burstable" in found.findings["qos-changed"]["message"]


def test_a_weekly_peak_keeps_its_cpu_limit(case):
    found = case("cpu-limit-weekly-peak")
    assert (found.requests["cpu"], found.limits["cpu"]) == ("35m", "4")


def test_a_hot_node_is_named_with_its_cost(case):
    found = case("daemonset-hot-node")
    reasons = " ".join(found.row["reasons"])
    assert "One pod of 16, app-old-3, sets the CPU request: the others need 25m" in reasons
    assert "reserves 8775m more" in reasons
    assert "one-pod-sets-size" in found.findings


def test_a_release_of_seven_hours_ago_is_covered(case):
    assert case("fresh-release").requests["cpu"] == "1125m"


def test_a_memory_hpa_can_still_scale_below_the_limit(case):
    found = case("hpa-cannot-scale")
    assert (found.requests["memory"], found.limits["memory"]) == ("2Gi", "2Gi")
    assert (found.row["targets"], ("memory", "request") in found.held) == ([], True)


def test_a_cpu_hpa_sees_as_much_load_as_before(case):
    found = case("hpa-cpu-ceiling")
    assert (found.requests["cpu"], found.limits["cpu"]) == ("1250m", "2")
    assert found.row["targets"][0]["recommended"] == 80


def test_a_leak_is_not_given_less(case):
    found = case("leak")
    assert (found.requests["memory"], found.limits["memory"]) == ("4Gi", "4Gi")
    assert "151Mi a day" in found.findings["memory-growing"]["message"]
    assert found.row["backtest"]["daysAboveLimit"] == 0
    assert found.row["risk"] == "high"


def test_a_threshold_below_idle_memory_is_mended(case):
    found = case("memory-hpa-pinned")
    assert (found.requests["memory"], found.row["targets"]) == ("825Mi", [])
    assert "rises to 660Mi" in found.findings["hpa-always-scales"]["message"]


@pytest.mark.parametrize(
    ("name", "setting", "limit"),
    [
        ("gomemlimit", "GOMEMLIMIT of 1800Mi", "4Gi"),
        ("node", "--max-old-space-size of 3Gi", "4Gi"),
        ("redis", "maxmemory of 3Gi", "4Gi"),
    ],
)
def test_a_runtimes_setting_is_respected(case, name, setting, limit):
    found = case(f"runtime-{name}")
    assert found.limits["memory"] == limit
    assert setting in " ".join(found.row["reasons"])


def test_a_pre_touched_heap_does_not_ratchet(cli, tmp_path):
    path = Path(shutil.copyfile(CASES / "jvm-ratchet/app.yaml", tmp_path / "app.yaml"))
    rows = (f"{START + 900 * n},shop,ledger,p,app,0.3,3948Mi" for n in range(200))
    (tmp_path / "usage.csv").write_text("\n".join([HEADER, *rows]))
    for _ in range(2):
        assert "usage-follows-limit" in cli("recommend", path, "--usage=usage.csv", "--write").out
        assert path.read_text().count("memory: 4Gi") == 2


@pytest.mark.parametrize("usage", ["future.csv", "future-same.csv", "compact.csv"])
def test_a_stray_timestamp_does_not_move_the_window(cli, usage):
    folder = CASES / "stray-timestamp"
    found = cli("recommend", folder / "app.yaml", "--usage", folder / usage, "-o", "json").json
    assert found["history"] == {"start": "2026-01-01T00:00:00Z", "end": "2026-01-05T22:00:00Z"}
    assert Quantity(found["recommendations"][0]["recommended"]["requests"]["cpu"])
    strays = [each for each in found["findings"] if each["code"] == "stray-timestamp"]
    told = [(each["line"], each["message"][:20]) for each in strays]
    assert told == ([] if usage == "compact.csv" else [(62, "2062-01-05T22:00:00Z")])
