"""The terminal's tables have no column that says nothing."""

from click import unstyle

from podsize._reports.text import Row, filled_table

from support.builders import manifest, policy_data, write_yaml
from support.fit import app, node, up


def header_of(out, first):
    line = next(line for line in out.splitlines() if line.startswith(first))
    return [title.strip() for title in line.split("  ") if title]


def test_equal_scenarios_share_a_column(cli, tmp_path):
    quota = manifest("v1", "ResourceQuota", "team", {"hard": {"requests.cpu": "10"}})
    write_yaml(tmp_path / "app.yaml", app("1", 2, rolling=(1, 0)), quota, node("a"))
    out = cli("plan", "app.yaml").out
    assert header_of(out, "KEY") == ["KEY", "HARD", "MIN, DECLARED, MAX", "ROLLOUT"]
    assert header_of(out, "RESOURCE") == [
        "RESOURCE",
        "ALLOCATABLE",
        "MIN, DECLARED, MAX",
        "ROLLOUT",
    ]
    assert ["requests.cpu", "10", "2", "3"] in [line.split() for line in out.splitlines()]


def test_what_others_take_has_a_column_only_if_they_take_something(cli, tmp_path):
    quota = manifest("v1", "ResourceQuota", "team", {"hard": {"requests.cpu": "10"}})
    write_yaml(tmp_path / "app.yaml", app("1", 1, rolling=(0, 1)), quota)
    write_yaml(tmp_path / "cluster.yaml", node("a"), *up(app("1", 1, name="other"), "a"))
    out = cli("plan", "app.yaml", "--existing", "cluster.yaml").out
    assert header_of(out, "KEY") == ["KEY", "HARD", "AVAILABLE", "EVERY SCENARIO"]
    assert header_of(out, "RESOURCE") == ["RESOURCE", "ALLOCATABLE", "OTHERS", "EVERY SCENARIO"]


def test_a_pool_that_needs_the_same_nodes_throughout_has_one_column_for_them(cli, tmp_path):
    pool = {"name": "general", "allocatable": {"cpu": "4", "memory": "16Gi"}}
    write_yaml(tmp_path / "podsize.yaml", policy_data(nodePools=[pool]))
    write_yaml(tmp_path / "app.yaml", app("1", 2))
    assert header_of(cli("plan", "app.yaml").out, "POOL")[-2:] == ["HAS", "EVERY SCENARIO"]


def test_a_limit_keeps_the_column_that_names_its_resource():
    header = "NAME", "CPU", "LIMIT", "MEMORY", "LIMIT"
    lines = filled_table(header, [Row(["web", "1", "-", "-", "2Gi"])], 80)
    assert [unstyle(line).split() for line in lines] == [
        ["NAME", "CPU", "MEMORY", "LIMIT"],
        ["web", "1", "-", "2Gi"],
    ]
