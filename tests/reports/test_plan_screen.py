"""`plan` answers on one screen, whatever the input, and `--all` leaves nothing out."""

import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._reports.findings_text import worst_findings

from support.builders import ROOT, container, deployment, manifest, policy_data
from support.flux import put, release, source

SIZED = container(requests={"cpu": "100m", "memory": "64Mi"})
REFUSED = container(requests={"cpu": 2}, limits={"cpu": 1})


def rows_of(result, width=100):
    lines = (result.out + result.err).splitlines()
    return sum(max(-(-len(line) // width), 1) for line in lines)


def troubled(folder, count, name):
    """Write workloads with errors and warnings, quotas, and releases that are not counted."""
    for n in range(count):
        space, pod = f"team-{n % 7}", {"priorityClassName": f"class-{n}"}
        app = REFUSED if n % 3 == 1 else container(requests={"cpu": n + 1, f"a.io/r{n}": 0})
        quota = manifest("v1", "ResourceQuota", f"q{n}", {"hard": {"pods": n}}, namespace=space)
        put(
            f"{folder}/{n}.yaml",
            deployment(app, name=f"{name}{n}", namespace=space, pod=pod),
            quota,
        )
    wanted = {"spec": {"chart": "web", "sourceRef": {"kind": "GitRepository", "name": "charts"}}}
    repository = source("GitRepository", "charts", url="https://example.invalid/charts")
    put(f"{folder}/r.yaml", repository, *(release(f"r{n}", chart=wanted) for n in range(count)))


def environments(*names):
    put("podsize.yaml", policy_data(environments=[{"name": n, "paths": [n]} for n in names]))


@pytest.mark.parametrize("name", ["w", "w" * 200], ids=["short", "long"])
@pytest.mark.parametrize("broken", [0, 40])
@pytest.mark.parametrize(("count", "size"), [(1, 1), (1, 4), (1, 60), (2, 2), (25, 5)])
def test_no_input_takes_more_than_60_rows(cli, monkeypatch, count, size, broken, name):
    monkeypatch.setenv("COLUMNS", "100")
    names = [f"{name}-{n}" for n in range(count)]
    for each in names:
        troubled(each, size, name)
    for n in range(broken):
        Path(names[0], f"broken-{n}.yaml").write_text("apiVersion: v1\nkind: Pod\nspec: [\n")
    environments(*names)
    brief, whole = cli("plan"), cli("plan", "--all")
    assert rows_of(brief) <= 60
    assert brief.status == whole.status == (2 if broken else 1)
    assert " error [" in brief.out or "\nerror [" in brief.out
    assert "\nNext" in brief.out
    assert whole.out.count(f"Deployment/{name}") == count * size
    assert whole.err.count("broken-") == broken
    assert ("--all shows" in brief.err) == bool(broken)


@given(
    st.lists(
        st.tuples(st.sampled_from("abcdefgh"), st.sampled_from(SEVERITIES), st.integers(1, 90)),
        max_size=30,
    ),
    st.integers(3, 30),
)
def test_findings_keep_their_budget_and_the_worst_comes_first(drawn, budget):
    findings = [Finding(code, severity, "word " * words) for code, severity, words in drawn]
    lines = worst_findings(findings, 80, budget)
    assert len(lines) <= budget
    assert not any("info" in line for line in lines)
    worst = [each for each in SEVERITIES[:2] if any(f.severity == each for f in findings)]
    assert worst[0] in lines[0] if worst else not lines


def test_one_cause_is_one_entry_with_a_count(cli):
    pod = {"priorityClassName": "urgent"}
    put("in.yaml", *(deployment(SIZED, name=f"w{n}", pod=pod) for n in range(6)))
    out = cli("plan", "in.yaml").out
    assert out.count("[missing-priority-class]") == 1
    assert "And 5 more like it, such as Deployment default/w1" in out
    assert cli("plan", "in.yaml", "--all").out.count("[missing-priority-class]") == 6


def test_a_small_plan_is_whole_and_says_each_thing_once(cli):
    pods = (manifest("v1", "Pod", n, {"containers": [SIZED]}, namespace=n) for n in ("a", "b"))
    put("in.yaml", *pods)
    out = cli("plan", "in.yaml").out
    assert out.startswith("Every pod is admitted. 2 workloads") and out.count("2 workloads") == 1
    assert "Pod/a" in out and "Pod/b" in out
    assert "every scenario 2 200m 128Mi" in " ".join(out.split())
    assert "SUBTOTAL" not in out and "LIMIT" not in out
    assert out.endswith(": podsize plan in.yaml --cluster\n")


def test_production_and_the_worst_lead_and_the_next_command_runs(cli):
    names = [*(f"dev-{n}" for n in range(20)), "non-prod", "bad one", "prod"]
    for name in names:
        put(f"{name}/in.yaml", deployment(REFUSED if name == "bad one" else SIZED))
    environments(*names)
    lines = cli("plan").out.splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith("ENVIRONMENT"))
    assert [line.split()[0] for line in lines[start + 1 : start + 4]] == ["prod", "bad", "dev-0"]
    assert "And 15 more environments. --all shows them." in lines
    following = cli(*shlex.split(lines[-1].partition(": podsize ")[2]))
    assert following.out.startswith("Kubernetes will refuse some pods. 1 workload")


def test_the_largest_workloads_stand_for_many(cli):
    big = deployment(SIZED, name="zebra", spec={"replicas": 50})
    put("in.yaml", *(deployment(SIZED, name=f"w{n}") for n in range(40)), big)
    words = " ".join(cli("plan", "in.yaml").out.split())
    assert "MEMORY Deployment default/zebra 50 5 cores 3.13Gi" in words
    assert "And 36 more workloads" in words


def test_the_next_command_repeats_no_option(cli):
    put("in.yaml", deployment(SIZED))
    assert cli("plan", "in.yaml", "-n", "shop").out.endswith(": run it with --cluster\n")


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        (["--name", "w*"], ["web", "worker"]),
        (["--name", "deployment/api", "--name", "default/web"], ["web", "api"]),
        (["-l", "team=shop"], ["web", "api"]),
        (["-l", "team=shop", "--name", "w*"], ["web"]),
    ],
)
def test_filters_choose_the_workloads(cli, flags, names):
    teams = {"web": "shop", "worker": "mail", "api": "shop"}
    objects = [deployment(SIZED, name=name) for name in teams]
    for each in objects:
        each["metadata"]["labels"] = {"team": teams[each["metadata"]["name"]]}
    put("in.yaml", *objects)
    plan = cli("plan", "in.yaml", *flags, "-o", "json").json
    assert sorted(each["name"] for each in plan["workloads"]) == sorted(names)
    assert cli("plan", "in.yaml", *flags).out.count("Deployment/") == len(names)


def test_a_filter_hides_no_error_and_must_match(cli):
    put("in.yaml", deployment(SIZED), deployment(REFUSED, name="bad"))
    result = cli("plan", "in.yaml", "--name", "web")
    assert (result.status, "Deployment default/bad" in result.out) == (1, True)
    assert "Did you mean web?" in cli("plan", "in.yaml", "--name", "wep").err
    assert "matches the labels of no workload" in cli("plan", "in.yaml", "-l", "a=b").err


@pytest.mark.parametrize("flags", [[], ["--existing", "../cluster.yaml"]])
def test_a_class_that_an_uncounted_chart_may_create_is_not_missing(cli, monkeypatch, flags):
    shutil.copytree(ROOT / "tests/cases/output/priority-class-in-uncounted-chart", "case")
    put("cluster.yaml", manifest("v1", "Namespace", "shop"))
    monkeypatch.chdir("case")

    def codes():
        return {each["code"] for each in cli("plan", ".", *flags, "-o", "json").json["findings"]}

    assert "not-counted" in codes() and "missing-priority-class" not in codes()
    Path("classes.yaml").unlink()
    assert "missing-priority-class" in codes()
