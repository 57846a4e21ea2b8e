"""`podsize recommend` on usage files: formats, flags and --write."""

import csv
import gzip
import re
import runpy
import sys

import pytest

from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS
from podsize._model.objects.snapshot import Coverage

from support.builders import (
    ROOT,
    container,
    deployment,
    hpa,
    manifest,
    policy_data,
    run_podsize,
    write_yaml,
)
from support.usage import HOUR, START, rows, write_usage

WEB = deployment(container(requests={"cpu": "1", "memory": "2Gi"}))
HALF = hpa(targetCPUUtilizationPercentage=50) | {"apiVersion": "autoscaling/v1"}


@pytest.fixture
def usage(tmp_path):
    return write_usage(tmp_path / "usage.csv", rows(), rows(0.5, 1024, workload="db"))


def test_with_no_manifests_every_series_is_sized(cli, usage):
    result = cli("recommend", "--usage", usage, "-o", "json")
    found = [
        (r["workload"], r["current"], r["recommended"]) for r in result.json["recommendations"]
    ]
    assert found == [
        ("db", None, {"requests": {"cpu": "510m", "memory": "1344Mi"}, "limits": {}}),
        ("web", None, {"requests": {"cpu": "105m", "memory": "196Mi"}, "limits": {}}),
    ]
    assert (result.status, result.json["findings"], result.json["savings"]) == (0, [], None)


@pytest.mark.parametrize(
    ("flags", "memory"),
    [
        ([], "2300Mi"),
        (["--until", START + 69 * HOUR], "1150Mi"),
        (["--until", "2026-01-03T21:00:00Z", "--history", "1d12h"], "115Mi"),
    ],
)
def test_history_and_until(cli, tmp_path, flags, memory):
    write_usage(
        tmp_path / "u.csv", rows(memory=lambda h: {0: 1000, 70: 2000}.get(h, 100), hours=72)
    )
    result = cli("recommend", "--usage", "u.csv", "--strategy", "krr", "-o", "json", *flags)
    assert result.json["recommendations"][0]["recommended"]["requests"]["memory"] == memory


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either --prometheus URL or --usage FILE"),
        ("--usage usage.csv --prometheus http://127.0.0.1:1", "either"),
        ("--prometheus localhost:9090", "takes a URL"),
        ("--usage nope.csv", "nope.csv: no such file"),
        ("--usage usage.csv --write", "--write needs a PATH"),
        ("--usage usage.csv --history 14", "not a duration"),
        ("--usage usage.csv --until yesterday", "not a time"),
        ("--usage usage.csv --until 2020-01-01", "samples run from 2026-01-01"),
        ("--usage usage.csv -n shop", "only in default"),
        ("--usage usage.csv --prometheus-token x", "needs --prometheus"),
        ("--usage usage.csv -l a=b", "--selector needs a PATH"),
        ("--usage usage.csv -l a>b", "is not a selector"),
        ("--usage usage.csv --max-step 0", "--max-step"),
    ],
)
def test_bad_command_lines(cli, usage, arguments, cause):
    result = cli("recommend", *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_table_markdown_and_csv(cli, usage, tmp_path):
    arguments = "recommend", write_yaml(tmp_path / "web.yaml", WEB), "--usage", usage
    assert "app 1 → 105m 2Gi → 106Mi 895m CPU" in " ".join(cli(*arguments).out.split())
    assert "| 1 → 105m | - | 2Gi → 106Mi |" in cli(*arguments, "-o", "markdown").out
    (line,) = csv.DictReader(cli(*arguments, "-o", "csv").out.splitlines())
    assert (line["current.requests.cpu"], line["recommended.requests.cpu"]) == ("1", "0.105")
    assert line["recommended.requests.memory"] == str(106 * 2**20)


@pytest.mark.parametrize("output", ["table", "csv", "markdown", "html"])
def test_names_stay_text(cli, tmp_path, output):
    write_usage(tmp_path / "u.csv", rows(workload="=cmd|<img src=x>\x1b[2j"))
    text = cli("recommend", "--usage", "u.csv", "-o", output).out
    assert "\x1b" not in text
    assert {"table": "\x1b", "csv": ",=cmd"}.get(output, "<img") not in text


def test_write_applies_the_advice_once(cli, usage, tmp_path):
    path = write_yaml(tmp_path / "web.yaml", WEB, HALF)
    path.write_text("# Mine.\n" + path.read_text())
    assert cli("recommend", path, "--usage", usage, "--write").status == 0
    written = path.read_text()
    for part in ("# Mine.", "625m", "106Mi", "targetCPUUtilizationPercentage: 80"):
        assert part in written
    again = cli("recommend", path, "--usage", usage, "--write")
    assert (path.read_text(), "0 to resize" in again.out) == (written, True)


def test_advice_that_does_not_fit_is_not_written(cli, usage, tmp_path):
    quota = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.cpu": "200m"}})
    small = deployment(container(requests={"cpu": "50m"}), name="db")
    path = write_yaml(tmp_path / "db.yaml", small, quota)
    before = path.read_text()
    result = cli("recommend", path, "--usage", usage, "--write")
    assert (result.status, path.read_text()) == (1, before)
    assert "advice-does-not-fit" in result.out


def test_the_demo_sizes_every_container_of_the_shop(cli, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["generate_usage.py", "u.csv"])
    runpy.run_path(str(ROOT / "examples" / "generate_usage.py"), run_name="__main__")
    shop = ROOT / "examples" / "shop"
    result = cli(
        "recommend",
        shop / "k8s",
        "--policy",
        shop / "podsize.yaml",
        "--usage",
        "u.csv",
        "-o",
        "json",
    )
    assert result.status == 0
    assert all(each["backtest"] for each in result.json["recommendations"])
    assert result.json["savings"]["monthly"] > 0


def test_help_loads_no_heavy_library():
    imports = run_podsize("recommend", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " click" in imports
    assert not any(f" {name}" in imports for name in ("numpy", "httpx2", "jinja2"))


def test_with_no_path_what_is_running_is_sized_with_its_autoscaler(cli, usage, tmp_path):
    running = write_yaml(tmp_path / "running.yaml", WEB, HALF)
    result = cli("recommend", "--existing", running, "--usage", usage, "-o", "json")
    (each,) = result.json["recommendations"]
    assert each["recommended"]["requests"] == {"cpu": "625m", "memory": "106Mi"}
    assert each["targets"][0]["recommended"] == 80


def test_a_selector_chooses_what_is_advised_and_written(cli, usage, tmp_path):
    db = deployment(container(requests={"cpu": "4"}), name="db")
    db["metadata"]["labels"] = {"tier": "data"}
    path = write_yaml(tmp_path / "all.yaml", WEB, db)

    def chosen(selector, *flags):
        result = cli("recommend", path, "--usage", usage, "-o", "json", "-l", selector, *flags)
        return [each["workload"] for each in result.json["recommendations"]]

    assert chosen("tier=data") == chosen("tier in (data, cache),!canary") == ["db"]
    assert chosen("tier!=data") == chosen("tier notin (data)") == ["web"]
    assert "matches the labels of no" in cli("recommend", path, "--usage", usage, "-la=b").err
    cli("recommend", path, "--usage", usage, "-l", "tier", "--write", "--max-step", 50)
    assert ("cpu: '2'" in path.read_text(), "memory: 2Gi" in path.read_text()) == (True, True)


@pytest.mark.parametrize("output", ["table", "json", "csv", "markdown", "html"])
def test_a_failed_backtest_names_its_workload(cli, tmp_path, output):
    write_usage(tmp_path / "u.csv", rows(memory=lambda hour: 900 if hour == 40 else 100))
    result = cli("recommend", write_yaml(tmp_path / "a.yaml", WEB), "--usage=u.csv", "-o", output)
    text = " ".join((result.out + result.err).split())
    assert re.search(r"Deployment \S*web: container app: Sized from the first half", text)


@pytest.mark.parametrize("output", ["markdown", "html", "csv"])
def test_targets_and_savings_have_columns(cli, usage, tmp_path, output):
    path = write_yaml(tmp_path / "a.yaml", WEB, HALF)
    text = cli("recommend", path, "--usage", usage, "-o", output).out
    assert "cpu 50% → 80%" in text
    saved = {"csv": "0.375,2036334592", "html": "<div>375m CPU</div><div>1.9Gi</div>"}
    assert saved.get(output, "375m CPU, 1.9Gi") in text


def test_rows_outside_the_window_are_counted(cli, usage):
    (finding,) = cli("recommend", "--usage", usage, "--history=30h", "-o", "json").json["findings"]
    assert finding["message"].startswith("Of 98 rows, 36 rows are outside the window from 2026")


def test_a_line_past_the_limit_is_refused(cli, tmp_path):
    (tmp_path / "u.csv.gz").write_bytes(gzip.compress(b"\n" + b"0" * (2**20 + 1)))
    result = cli("recommend", "--usage", "u.csv.gz")
    assert result.status == 2
    assert "u.csv.gz:2: the line is longer than the limit of 1,048,576" in result.err


def test_a_snapshot_cannot_show_heap_settings(cli, usage, tmp_path):
    java = deployment(container(limits={"memory": "2Gi"}, args=["-Xmx1g"]))

    def advised(*objects):
        path = write_yaml(tmp_path / "running.yaml", *objects)
        found = cli("recommend", "--existing", path, "--usage", usage, "-o", "json").json
        codes = [each["code"] for each in found["findings"]]
        return found["recommendations"][0]["recommended"]["limits"], "runtimes-not-checked" in codes

    write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[{"memoryLimit": "proportional"}]))
    assert advised(java) == ({"memory": "1280Mi"}, False)
    snapshot = Coverage(1).as_object(), trimmed(java, KINDS)
    assert advised(*snapshot) == ({"memory": "196Mi"}, True)
