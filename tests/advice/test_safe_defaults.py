"""Workloads that a lowered limit, or a cut that nobody looked at, would hurt."""

import shutil

import pytest
import yaml

from support.builders import ROOT, policy_data, write_yaml


@pytest.fixture
def run(cli, tmp_path):
    def run(name, *flags):
        if not (tmp_path / "app.yaml").exists():
            shutil.copytree(ROOT / "tests/cases/advice" / name, tmp_path, dirs_exist_ok=True)
        return cli("recommend", "app.yaml", "--usage", "usage.csv.gz", *flags)

    return run


def rows(result):
    assert result.status == 0, result.err
    return {(each["workload"], each["container"]): each for each in result.json["recommendations"]}


def sizes(row, resource):
    return tuple(side.get(resource) for side in row["recommended"].values())


def codes(result):
    return {finding["code"] for finding in result.json["findings"]}


def written(tmp_path):
    objects = yaml.safe_load_all((tmp_path / "app.yaml").read_text())
    return [each["spec"]["template"]["spec"]["containers"][0]["resources"] for each in objects]


@pytest.mark.parametrize(
    ("name", "memory", "change"),
    [
        ("jvm-default-heap", ("1376Mi", "4Gi"), "safe"),
        ("memcached-below-its-cache", ("800Mi", "5Gi"), "review"),
        ("postgres-limit-equals-shared-buffers", ("4Gi", "16Gi"), "review"),
        ("small-container-doubled", ("50Mi", "100Mi"), "safe"),
        ("tmpfs-cut-is-written", ("736Mi", "4Gi"), "safe"),
    ],
)
def test_the_memory_limit_stays(run, name, memory, change):
    result = run(name, "-o", "json")
    for row in rows(result).values():
        assert (sizes(row, "memory"), row["change"], row["risk"]) == (memory, change, "low")
        assert "Too little history" not in " ".join(row["reasons"])
    assert not codes(result) & {"kills-not-seen", "volume-over-limit"}


def test_a_proportional_limit_follows_the_request(run, tmp_path):
    write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[{"memoryLimit": "proportional"}]))
    (row,) = rows(run("jvm-default-heap", "-o", "json")).values()
    assert sizes(row, "memory") == ("1664Mi", "1664Mi")


def test_limits_do_not_rise_with_their_requests(run):
    images, operator = (row for _, row in sorted(rows(run("limits-balloon", "-o", "json")).items()))
    assert (sizes(images, "cpu"), sizes(images, "memory")) == (("900m", "1125m"), ("960Mi", "2Gi"))
    assert (sizes(operator, "cpu"), sizes(operator, "memory")) == (
        ("10m", "500m"),
        ("53Mi", "500Mi"),
    )
    assert "The CPU limit rises to 1125m" in " ".join(images["reasons"])
    assert (images["change"], operator["change"]) == ("safe", "safe")


def test_an_idle_standby_is_written_only_on_request(run, tmp_path):
    name = "idle-standby-gutted"
    standby = rows(run(name, "-o", "json"))["gateway-standby", "app"]
    assert (standby["change"], "idle" in standby["held"][0]["reason"]) == ("review", True)
    assert "Deployment/gateway-standby in shop, for review" in run(name).out
    assert run(name, "--diff").out.count("cpu: 850m") == 1
    assert "cpu: 10m" not in run(name, "--diff").out
    assert "Left for review: shop/gateway-standby/app." in run(name, "--write").err
    assert [each["requests"]["memory"] for each in written(tmp_path)] == ["416Mi", "2Gi"]
    assert (run(name, "--check").status, run(name, "--check", "--include-review").status) == (0, 1)
    run(name, "--write", "--include-review")
    assert [each["requests"]["memory"] for each in written(tmp_path)] == ["416Mi", "96Mi"]
    assert [each["limits"]["memory"] for each in written(tmp_path)] == ["2Gi", "2Gi"]


@pytest.mark.parametrize(
    ("name", "flags", "reason"),
    [
        ("placeholder-pods-shrunk", [], "placeholder"),
        ("vpa-savings-are-fiction", [], "VPA recommend"),
        ("vpa-savings-are-fiction", ["--existing", "cluster.yaml"], "VPA recommend"),
    ],
)
def test_what_usage_must_not_size_claims_no_saving(run, name, flags, reason):
    result = run(name, "-o", "json", *flags)
    (row,) = rows(result).values()
    assert (row["recommended"], reason in row["reasons"][0]) == (None, True)
    assert result.json["savings"]["saved"] == {"cpu": "0", "memory": "0"}


def test_stale_usage_cuts_nothing(run, cli, tmp_path):
    name, until = "stale-usage-no-warning", "--until=2026-01-14T00:00:00Z"
    result = run(name, until, "--write")
    assert "stale-usage" in result.out
    assert written(tmp_path)[0]["requests"] == {"cpu": "1", "memory": "2Gi"}
    assert "stale-usage" not in run(name).out
    assert "stale-usage" in cli("recommend", "--usage", "usage.csv.gz", until).out
