"""Restarts, kills and throttling, as a real Prometheus gives them."""

import gzip
import shutil
import subprocess

import pytest
import yaml

from live.prometheus_server import END, HOUR, MI, History, prometheus
from support.builders import ROOT

CASES = ROOT / "tests/cases/advice"


@pytest.fixture
def recorded(cli, tmp_path):
    def advise(name, until):
        source = tmp_path / "metrics.txt"
        source.write_bytes(gzip.decompress((CASES / name / "metrics.txt.gz").read_bytes()))
        command = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "--quiet"]
        subprocess.run([*command, "--max-block-duration=1000h", source, "data"], check=True)
        with prometheus(tmp_path) as url:
            flags = "--prometheus", url, "--until", f"{until}T00:00:00Z", "-o", "json"
            return told(cli("recommend", CASES / name / "app.yaml", *flags))

    return advise


def told(result):
    assert result.status == 0, result.err
    (row,) = result.json["recommendations"]
    return row, {each["code"]: each["message"] for each in result.json["findings"]}


def test_a_container_in_a_crash_loop_is_not_cut(recorded):
    row, findings = recorded("crash-loop-is-cut-again", "2026-01-03")
    assert (row["recommended"], row["risk"]) == (row["current"], "high")
    assert "287 times (Error)" in findings["restarting"]


def test_a_kill_just_after_a_cut_is_blamed_on_the_new_limit(recorded):
    row, findings = recorded("oom-blames-old-limit", "2026-01-04")
    assert "Its limit was 6Gi" in findings["oom-killed"]
    assert [side["memory"] for side in row["recommended"].values()] == ["7373Mi", "7373Mi"]


def test_throttling_that_a_resize_ended_is_over(recorded):
    row, findings = recorded("throttling-after-the-fix", "2026-01-05")
    assert ("cpu-throttled" in findings, row["risk"]) == (False, "low")
    assert "Its throttling ended when its CPU limit rose to 4." in row["reasons"]


def throttle(history, labels, times, share):
    history.counter("container_cpu_cfs_periods_total", labels, times, 6)
    history.counter("container_cpu_cfs_throttled_periods_total", labels, times, 6 * share)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder, history = tmp_path_factory.mktemp("prometheus"), History(END - 50 * HOUR)
    labels = history.container("throttle", "exporter-6d4cf56db6-x7k2p", cpu=0.06, memory=70 * MI)
    throttle(history, labels, history.times(), 0.22)

    start = END - HOUR // 2
    times = history.times(30, start)
    labels = history.container("suite", "database-0", memory=190 * MI, times=times)
    throttle(history, labels, times, 0.4)
    limit = labels | {"resource": "memory"}
    history.gauge("kube_pod_container_resource_limits", limit, times, 192 * MI)
    restarts = "kube_pod_container_status_restarts_total"
    history.gauge(restarts, labels, times, lambda time: (time - start) // 360)
    reason = "kube_pod_container_status_last_terminated_reason"
    history.gauge(reason, labels | {"reason": "OOMKilled"}, times[12:], 1)
    history.backfill(folder)
    with prometheus(folder) as url:
        yield url


def test_throttling_far_below_the_limit_points_at_threads(cli, url):
    path = CASES / "throttled-below-limit/app.yaml"
    row, findings = told(cli("recommend", path, "--prometheus", url, "--until", END, "-o", "json"))
    assert "GOMAXPROCS" in findings["cpu-throttled"]
    assert row["recommended"] == row["current"]


def test_a_presets_fatal_limit_is_raised_after_half_an_hour(cli, url, tmp_path):
    shutil.copytree(CASES / "preset-crash-loop/chart", tmp_path / "chart")
    result = cli(
        "recommend", "chart", "-n", "suite", "--prometheus", url, "--until", END, "--write"
    )
    assert result.status == 0, result.err
    text = subprocess.run(["helm", "template", "chart"], check=True, capture_output=True).stdout
    assert yaml.safe_load(text)["spec"]["template"]["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "100m", "memory": "292Mi"},
        "limits": {"cpu": "150m", "memory": "292Mi"},
    }


def test_a_scrape_that_stopped_cuts_nothing(cli, url):
    path, until = CASES / "throttled-below-limit/app.yaml", END + 7 * 24 * HOUR
    _, findings = told(cli("recommend", path, "--prometheus", url, "--until", until, "-o", "json"))
    assert "ends on 2026-01-01" in findings["stale-usage"]
