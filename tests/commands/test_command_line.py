import json
import os
import re
import shutil
import signal
import subprocess
import sys
from functools import partial

import pytest
import yaml

import podsize

from support.builders import (
    ROOT,
    codes,
    container,
    deployment,
    manifest,
    planned,
    policy,
    run_podsize,
    write_yaml,
)
from support.operator_fixtures import FIXTURES, cpu_template

SHOP = ROOT / "examples/shop"


def test_exit_statuses(cli, tmp_path):
    write_yaml(tmp_path / "warns.yaml", deployment())
    write_yaml(tmp_path / "fails.yaml", deployment(container("app", {"cpu": 2}, {"cpu": 1})))
    assert cli("plan", "warns.yaml").status == 0
    assert cli("plan", "warns.yaml", "--fail-on", "warning").status == 1
    assert cli("plan", "fails.yaml").status == 1
    assert cli("plan", "absent.yaml").status == cli("plan").status == cli("plna").status == 2


def test_standard_input_gives_the_librarys_json():
    web = deployment(container("app", {"cpu": 1}))
    result = run_podsize("plan", "-", "-o", "json", "-n", "shop", stdin=json.dumps(web))
    expected = planned(web, namespace="shop")
    expected["workloads"][0].update(file="<stdin>", line=1)
    assert json.loads(result.stdout) == expected


def test_the_table_fits_80_columns_and_cuts_nothing(cli, tmp_path):
    name = "a-very-long-name-" * 3 + "x"
    write_yaml(tmp_path / "in.yaml", deployment(name=name), *FIXTURES.values())
    out = cli("plan", "in.yaml", "--explain").out
    assert f"Deployment/{name}\n" in out
    assert max(len(line) for line in out.splitlines() if ".yaml:" not in line) <= 80


def test_explain_shows_the_arithmetic_and_what_was_overridden(cli):
    out = cli(
        "plan",
        SHOP / "k8s",
        "--policy",
        SHOP / "podsize.yaml",
        "--explain",
        "--request",
        "web/app:memory=256Mi",
    ).out
    text = " ".join(out.split())
    assert "requests.cpu 63m class: 500m per Gi in class general × 128Mi of memory" in text
    assert "limits.memory 512Mi resize: 1Gi × 256Mi ÷ 512Mi; overrides the declared 1Gi" in text
    assert "pod requests.cpu 563m = 500m + 63m" in text


def test_version_help_and_completion(cli):
    assert cli("--version").out == f"podsize {podsize.__version__}\n"
    for command in re.findall(
        r"^  ([a-z-]+)  ", cli("--help").out.partition("Commands:")[2], re.MULTILINE
    ):
        assert "Example" in cli(command, "--help").out, command
    assert "_PODSIZE_COMPLETE" in cli("completion", "zsh").out
    asking = {
        "_PODSIZE_COMPLETE": "bash_complete",
        "COMP_WORDS": "podsize plan --expl",
        "COMP_CWORD": "2",
    }
    assert run_podsize(env=asking).stdout == "plain,--explain\n"


def test_plan_imports_nothing_heavy():
    stderr = run_podsize("plan", "k8s", cwd=SHOP, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert "yaml" in imported
    heavy = {"cryptography", "httpx2", "jinja2", "lightkube", "numpy", "rich.console", "starlette"}
    assert not imported & heavy


def start(*args, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "podsize", *map(str, args)], stderr=subprocess.PIPE, **options
    )


@pytest.mark.parametrize("output", ["table", "json"])
def test_a_closed_pipe_ends_quietly(output):
    reader, writer = os.pipe()
    os.close(reader)
    with start(
        "plan", SHOP / "k8s", "--policy", SHOP / "podsize.yaml", "-o", output, stdout=writer
    ) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(tmp_path / "slow.yaml")
    # A background job inherits an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with (
        start("plan", tmp_path / "slow.yaml", preexec_fn=heed) as process,
        open(tmp_path / "slow.yaml", "w"),
    ):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_findings_are_silenced_by_policy_or_annotation():
    quiet = deployment(name="quiet", annotations={"podsize.dev/ignore": "no-requests, limit-added"})
    objects = quiet, deployment(), deployment(name="api", namespace="b")
    assert codes(planned(*objects)) == ["no-requests"] * 2
    assert not codes(planned(*objects, policy=policy(ignore=["no-requests"])))
    plan = planned(*objects, policy=policy(ignore=[{"code": "no-requests", "name": "w*"}]))
    assert [finding["subject"] for finding in plan["findings"]] == ["Deployment b/api"]
    with pytest.raises(podsize.PodsizeError, match="Did you mean no-requests"):
        policy(ignore=["no-request"])


def test_init_writes_a_policy_that_works_and_never_replaces_one(cli, tmp_path):
    sized = container("app", {"cpu": "500m", "memory": "512Mi"}, {"memory": "1Gi"})
    thing = manifest("example.com/v1", "Thing", "x", {"replicas": 1, "template": cpu_template(1)})
    write_yaml(tmp_path / "k8s/in.yaml", deployment(sized, container("bare")), thing)
    assert cli("init", "k8s").status == 0
    text = (tmp_path / "podsize.yaml").read_text()
    uncommented = re.sub(r"# (?=[a-z]\w+:|  -)", "", text)
    (general,) = yaml.safe_load(uncommented)["spec"]["classes"]
    assert (general["cpuPerGi"], general["memory"]) == (1, {"default": "1Gi", "requestRatio": 0.5})
    assert cli("plan", "k8s").status == 0
    assert cli("init", "k8s").status == 2
    assert (tmp_path / "podsize.yaml").read_text() == text
    (tmp_path / "podsize.yaml").write_text(uncommented)
    plan = cli("plan", "k8s", "-o", "json").json
    assert (len(plan["workloads"]), plan["fit"]["nodes"]["declared"]) == (2, "fits")


def test_a_nearby_policy_that_is_not_in_use_is_named(cli):
    assert f"--policy {SHOP / 'podsize.yaml'}" in cli("plan", SHOP / "k8s").err
    assert not cli("plan", SHOP / "k8s", "--policy", SHOP / "podsize.yaml").err


def test_once_written_decisions_are_no_news(cli, tmp_path):
    shutil.copytree(SHOP, tmp_path, dirs_exist_ok=True)
    news = ("`write` or `render`", "limit-added", "threshold-moved")
    assert all(text in cli("plan", "k8s", "--all").out for text in news)
    assert "limit-added" not in cli("plan", "k8s").out, "a note needs no action"
    cli("write", "k8s")
    out = cli("plan", "k8s", "--all").out
    assert not any(text in out for text in news)
    assert "cost 125.42 USD a month" in out


@pytest.mark.parametrize(
    ("args", "hint"),
    [
        (["in.yaml", "--memory", "web=1Gi"], "web:1Gi"),
        (["--nope"], "error: No such option"),
    ],
)
def test_hints(cli, tmp_path, args, hint):
    write_yaml(tmp_path / "in.yaml", deployment())
    assert hint in cli("plan", *args).err


@pytest.mark.parametrize(
    ("workload", "cpu", "code"),
    [("web", 250, "suspicious-unit"), ("Deployment/web", 0.25, "usage-unmatched")],
)
def test_usage_that_cannot_be_meant(cli, tmp_path, workload, cpu, code):
    write_yaml(tmp_path / "in.yaml", deployment(container("app", {"cpu": "100m"}, {"cpu": 1})))
    rows = [f"{1_700_000_000 + 3600 * n},default,{workload},p,app,{cpu},3e8" for n in range(100)]
    (tmp_path / "u.csv").write_text(
        "\n".join(["timestamp,namespace,workload,pod,container,cpu,memory", *rows])
    )
    result = cli("recommend", "in.yaml", "--usage", "u.csv", "--write", "-o", "json")
    assert code in codes(result.json)
    assert "cpu: 100m" in (tmp_path / "in.yaml").read_text()
