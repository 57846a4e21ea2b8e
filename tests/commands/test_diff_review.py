"""What `diff` tells a reviewer, and what it spares them."""

from pathlib import Path

import pytest

from support.builders import (
    ROOT,
    container,
    deployment,
    limit_range,
    manifest,
    policy_data,
    template,
    write_yaml,
)


def job(name, requests=None, limits=None):
    pods = template(container("run", requests, limits), restartPolicy="Never")
    return manifest("batch/v1", "Job", name, {"template": pods})


def web(cpu, **more):
    return deployment(container("app", {"cpu": cpu}), **more)


@pytest.fixture
def diff(cli):
    def run(old, new, *args):
        write_yaml(Path("old.yaml"), *old)
        write_yaml(Path("new.yaml"), *new)
        return cli("diff", "old.yaml", "new.yaml", *args)

    return run


def environments(side, **objects):
    for name, own in objects.items():
        write_yaml(Path(side, name, "all.yaml"), *own)
    named = [{"name": name, "paths": [name]} for name in objects]
    write_yaml(Path(side, "podsize.yaml"), policy_data(environments=named))


def test_a_job_that_is_named_after_its_tag_is_no_change(cli):
    case = ROOT / "tests/cases/output/image-bump-renames-a-job"
    result = cli("diff", str(case / "old"), str(case / "new"), "-o", "markdown")
    assert result.out == "### podsize: no changes\n"


def test_a_renamed_job_keeps_its_findings(diff):
    assert diff([job("migrate-1")], [job("migrate-2")]).out == "No changes.\n"


def test_only_jobs_are_renamed_and_each_only_once(diff):
    old = [web(1, name="a"), job("seed-1", {"cpu": 1}), job("migrate-1", {"cpu": 1})]
    new = [web(1, name="b"), job("migrate-2", {"cpu": 1}), job("other", {"cpu": 2})]
    statuses = {w["name"]: w["status"] for w in diff(old, new, "-o", "json").json["workloads"]}
    assert statuses == {"a": "removed", "b": "added", "seed-1": "removed", "other": "added"}


def test_a_renamed_job_shows_its_lower_limit(diff):
    old, new = ([job(f"migrate-{n}", None, {"memory": m})] for n, m in ((1, "2Gi"), (2, "1Gi")))
    assert diff(old, new).out.startswith("1 workload changed; 1 limit lowered.\n")


@pytest.mark.parametrize(
    ("old", "new", "codes"),
    [
        (None, "1Gi", ["limit-added"]),
        ("2Gi", "1Gi", ["limit-lowered"]),
        ("1Gi", "2Gi", []),
        ("1Gi", None, []),
    ],
)
def test_a_first_or_lower_limit_is_called_out(diff, old, new, codes):
    sides = (
        [deployment(container("app", {"memory": "1Gi"}, limit and {"memory": limit}))]
        for limit in (old, new)
    )
    result = diff(*sides, "-o", "json", "--fail-on", "warning")
    assert (result.status, [f["code"] for f in result.json["findings"]["new"]]) == (0, codes)


def test_a_limit_from_a_limit_range_says_so_and_can_be_silenced(diff):
    sides = [web(1)], [web(1), limit_range(default={"memory": "1Gi"})]
    assert "A LimitRange sets it." in diff(*sides, "-o", "markdown").out
    write_yaml(Path("podsize.yaml"), policy_data(ignore=["limit-added"]))
    assert "limit-added" not in diff(*sides, "-o", "markdown").out


def test_a_limit_from_the_policy_is_told_once(cli):
    for side in ("old", "new"):
        write_yaml(Path(side, "web.yaml"), web(1))
    classes = [{"name": "c", "default": True, "memory": {"default": "1Gi"}}]
    write_yaml(Path("new/podsize.yaml"), policy_data(classes=classes))
    assert cli("diff", "old", "new").out.count("[limit-added]") == 1


@pytest.mark.parametrize("output", ["table", "markdown"])
def test_identical_changes_are_merged_and_others_are_not(cli, output):
    names = ("alpha", "beta", "gamma", "quiet")
    environments("old", **{name: [web(1, namespace=name)] for name in names})
    cpus = zip(names, (2, 2, 3, 1), strict=True)
    environments("new", **{name: [web(cpu, namespace=name)] for name, cpu in cpus})
    out = cli("diff", "old", "new", "-o", output).out
    shared, own = out.split("Environment gamma")
    assert "In each of 2 environments: alpha, beta" in shared
    assert (shared.count("1 → 2"), "Deployment web" in shared) == (1, True)
    assert ("1 → 3" in own, "Deployment gamma/web" in own, "quiet" in out) == (True, True, False)


@pytest.mark.parametrize("count", [1, 3, 30])
def test_a_long_table_is_one_screen_and_all_prints_the_rest(cli, monkeypatch, count):
    monkeypatch.setenv("COLUMNS", "100")

    def own(cpu, limit):
        sizes = ({"cpu": cpu + n} for n in range(20))
        apps = (container("app", each, {"memory": limit}) for each in sizes)
        return [deployment(app, name=f"web-{n}") for n, app in enumerate(apps)]

    environments("old", **{f"e{n}": own(1, "2Gi") for n in range(count)})
    environments("new", **{f"e{n}": [*own(2 + n, "1Gi"), web(900 + n)] for n in range(count)})
    result = cli("diff", "old", "new")
    lines = result.out.splitlines()
    assert len(lines) + len(result.err.splitlines()) <= 60
    assert max(map(len, lines)) <= 100
    assert (lines[0].startswith(f"{21 * count} workloads"), lines.count(lines[0])) == (True, 1)
    assert f"cpu +{899 + count} cores" in result.out, "the largest change is shown"
    shown = sum(line.startswith("Deployment ") for line in lines)
    assert f" {21 * count - shown} workloads" in result.out.partition("Not shown:")[2]
    whole = cli("diff", "old", "new", "--all").out
    assert (whole.count("\nDeployment "), "Not shown" in whole) == (21 * count, False)
