"""The rehearsal leads the plan's reports, and `diff` and `recommend` tell when it changes."""

import pytest

from support.builders import policy_data, write_yaml
from support.fit import app, changed, up, zoned

NODES = zoned(a="east", b="west")


@pytest.fixture
def run(cli, tmp_path):
    """Against a cluster on which `old.yaml` is running."""

    def invoke(old, new, *args):
        write_yaml(tmp_path / "old.yaml", old)
        write_yaml(tmp_path / "new.yaml", new)
        write_yaml(tmp_path / "cluster.yaml", *NODES, *up(old, "a", "b"))
        return cli(*args, "--existing", "cluster.yaml")

    return invoke


def web(cpu):
    return app(cpu, 2, rolling=(1, 0))


@pytest.mark.parametrize(
    ("form", "table"), [("table", "WORKLOAD"), ("markdown", "| Scenario"), ("html", "<table")]
)
def test_it_leads_the_plan(run, form, table):
    result = run(web("1"), web("3500m"), "plan", "new.yaml", "-o", form)
    lead = " ".join(result.out.partition(table)[0].split())
    assert result.status == 1
    assert "0 of 10 runs completed" in lead
    assert lead.count("0/2 nodes are available: 2 Insufficient cpu.") == 1
    assert lead.count("maxUnavailable: 1 on Deployment default/web") == 1


@pytest.mark.parametrize("flags", [(), ("--all",), ("-o", "markdown")])
@pytest.mark.parametrize("ignored", [[], ["rollout-stalls"]])
def test_a_stall_is_told_once_with_or_without_its_finding(run, tmp_path, flags, ignored):
    write_yaml(tmp_path / "podsize.yaml", policy_data(ignore=ignored))
    said = " ".join(run(web("1"), web("3500m"), "plan", "new.yaml", *flags).out.split())
    assert (said.count("2 Insufficient cpu"), said.count("maxUnavailable: 1")) == (1, 1)
    assert ("gets stuck" in said) == bool(ignored)


def test_why_the_outcome_is_unknown_is_told_once(run):
    foreign = web("3500m")
    foreign["spec"]["template"]["spec"]["schedulerName"] = "other"
    [note] = run(web("1"), foreign, "plan", "new.yaml", "-o", "json").json["fit"]["rehearsal"][
        "notes"
    ]
    said = " ".join(run(web("1"), foreign, "plan", "new.yaml").out.lower().split())
    assert said.count(note.lower()) == 1


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_diff_fails_when_a_later_risk_becomes_this_releases(run, form):
    result = run(web("3"), changed(web("3")), "diff", "old.yaml", "new.yaml", "-o", form)
    assert "Rehearsal: completes → stalls" in result.out
    assert "its rollout never finishes" in result.out
    assert "fixed" not in result.out.lower()
    assert result.status == 1


def test_recommend_rehearses_its_advice(run, tmp_path):
    rows = (f"{1767225600 + 300 * i},default,web,web-1,app,2.8,200000000\n" for i in range(2400))
    header = "timestamp,namespace,workload,pod,container,cpu,memory\n"
    (tmp_path / "usage.csv").write_text(header + "".join(rows))
    command = web("1500m"), web("1"), "recommend", "old.yaml", "--usage", "usage.csv", "-o"
    fit = run(*command, "json").json["fit"]
    assert [fit[side]["rehearsal"]["outcome"] for side in fit] == ["completes", "stalls"]
    assert "| Rehearsal | completes | stalls |" in run(*command, "markdown").out


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_added_nodes_have_their_pools_price(run, tmp_path, form):
    pool = {"name": "general", "allocatable": {"cpu": "4", "memory": "16Gi"}, "price": 140.5}
    write_yaml(tmp_path / "podsize.yaml", policy_data(nodePools=[pool], prices={"currency": "EUR"}))
    out = run(web("1"), app("3", 4), "plan", "new.yaml", "-o", form).out
    assert "The nodes to add cost 281.00 EUR a month as declared" in out
