"""`verify` against a real Prometheus: the whole loop, and the guide's workflow for teams."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from podsize import Quantity

from live.prometheus_server import DAY, END, HOUR, MI, History, prometheus
from support.builders import ROOT, container, deployment, policy_data, program, write_yaml

START, RESIZE = END - 4 * DAY, END - 2 * DAY
BIG = {"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"memory": "2Gi"}}
SMALL = {"requests": {"cpu": "200m", "memory": "256Mi"}, "limits": {"memory": "256Mi"}}


def run_pod(history, namespace, name, size, start, end, *, ends=(), reason="OOMKilled", **fate):
    """Record a pod as cAdvisor and kube-state-metrics would. `ends` are its restarts' times."""
    times, labels = history.times(120, start, end), {"namespace": namespace, "pod": name}
    own, runs_from = labels | {"container": "app"}, start + fate.get("pending", 0)
    if running := [time for time in times if time >= runs_from]:
        history.container(namespace, name, memory=200 * MI, times=running)
    for side, values in size.items():
        for resource, value in values.items():
            metric, amount = f"kube_pod_container_resource_{side}", float(Quantity(value).value)
            history.gauge(metric, own | {"resource": resource, "uid": start}, times, amount)
    own |= {"uid": start}
    status = "kube_pod_container_status"
    history.gauge(f"{status}_restarts_total", own, times, lambda t: sum(e <= t for e in ends))
    if ended := [time for time in times if ends and time >= ends[0]]:
        history.gauge(f"{status}_last_terminated_reason", own | {"reason": reason}, ended, 1)
    labels |= {"uid": start}
    phase, evicted = labels | {"phase": "Pending"}, labels | {"reason": "Evicted"}
    history.gauge("kube_pod_status_phase", phase, times, lambda t: int(t < runs_from))
    is_evicted = fate.get("evicted", False)
    history.gauge(
        "kube_pod_status_reason", evicted, times, lambda t: int(is_evicted and t == times[-1])
    )


def roll_out(history, namespace, before, after, name="web", **fate):
    run_pod(history, namespace, f"{name}-6d4cf56db6-x7k2p", before, START, RESIZE + 120)
    run_pod(history, namespace, f"{name}-7f9b8c5d44-b2c4d", after, RESIZE, END, **fate)


def served(folder, fill):
    folder.mkdir()
    fill(history := History(START))
    history.backfill(folder)
    return prometheus(folder)


def size_in(path):
    spec = next(yaml.safe_load_all(path.read_text()))["spec"]["template"]["spec"]
    return spec["containers"][0]["resources"]


def fill_cases(history):
    roll_out(history, "fine", BIG, SMALL)
    roll_out(history, "killed", BIG, SMALL, ends=[RESIZE + n * 600 for n in range(1, 15)])
    roll_out(history, "crashes", BIG, SMALL, ends=range(RESIZE + HOUR, END, HOUR), reason="Error")
    lean = BIG | {"requests": SMALL["requests"]}
    roll_out(history, "evicted", BIG, lean)
    run_pod(history, "evicted", "web-7f9b8c5d44-zzzzz", lean, RESIZE, END - DAY, evicted=True)
    run_pod(history, "stuck", "web-6d4cf56db6-x7k2p", SMALL, START, END)
    run_pod(history, "stuck", "web-7f9b8c5d44-b2c4d", BIG, RESIZE, END, pending=3 * DAY)
    again = RESIZE + 20 * 60
    run_pod(history, "same-name", "web-0", BIG, START, again - 120)
    run_pod(history, "same-name", "web-0", SMALL, again, END, ends=[again + 240])
    history.container("bare", "web-0", times=history.times(300))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with served(tmp_path_factory.mktemp("verify") / "server", fill_cases) as url:
        yield url


@pytest.mark.parametrize(
    ("namespace", "harm", "blamed"),
    [
        ("fine", {}, []),
        ("killed", {"oom-kills": 14}, ["limits.memory", "requests.memory"]),
        ("crashes", {"restarts": 47}, ["limits.memory", "requests.memory"]),
        ("evicted", {"evictions": 1}, ["requests.memory"]),
        (
            "stuck",
            {"pending": pytest.approx(2 * DAY, rel=0.01)},
            ["requests.cpu", "requests.memory"],
        ),
        ("same-name", {"oom-kills": 1}, ["limits.memory", "requests.memory"]),
    ],
)
def test_each_kind_of_harm_is_counted(cli, url, namespace, harm, blamed):
    result = cli("verify", "-n", namespace, "--prometheus", url, "--until", END, "-o", "json")
    (resize,) = result.json["resizes"]
    assert {each["name"]: each["after"] for each in resize["signals"] if each["hurt"]} == harm
    assert (resize["blamed"], resize["unseen"], result.status) == (blamed, [], bool(harm))
    assert resize["outcome"] == ("hurt" if harm else "fine")
    replicas = next(each["after"] for each in resize["signals"] if each["name"] == "replicas")
    assert replicas == pytest.approx(1.5 if namespace == "evicted" else 1, abs=0.01)
    assert "2025-12-29T23:55" <= resize["at"] <= "2025-12-30T00:30"


def test_without_kube_state_metrics_nothing_is_verified(cli, url):
    result = cli("verify", "-n", "bare", "--prometheus", url, "--until", END)
    assert (result.status, result.out) == (2, "")
    assert "kube_pod_container_resource_requests" in result.err


@pytest.mark.parametrize(
    ("rules", "reason"), [([], None), ([{"memoryLimit": "proportional"}], "OOMKilled")]
)
def test_the_whole_loop(cli, tmp_path, rules, reason):
    """By default only the request falls, and the harm is an eviction."""
    path = write_yaml(tmp_path / "k8s.yaml", deployment(container(**BIG)))
    if rules:
        write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=rules))

    def before(history):
        run_pod(history, "default", "web-6d4cf56db6-x7k2p", BIG, START, RESIZE)

    with served(tmp_path / "before", before) as url:
        assert cli("recommend", path, "--prometheus", url, "--until", RESIZE, "--write").status == 0
    cut = size_in(path)
    assert Quantity(cut["requests"]["memory"]) < Quantity("512Mi")

    def after(history):
        fate = {"ends": [RESIZE + 5 * HOUR]} if reason else {"evicted": True}
        roll_out(history, "default", BIG, cut, **fate)

    with served(tmp_path / "after", after) as url:
        usage = path, "--prometheus", url, "--until", END
        assert cli("verify", *usage, "--write").status == 1
        restored = size_in(path)
        assert restored == BIG | {"requests": cut["requests"] | {"memory": "2Gi"}}
        # The floor holds when the harm has left the history, and the history with no floor.
        assert cli("recommend", *usage[:-1], RESIZE, "--write").status == 0
        assert size_in(path) == restored
        write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=rules))
        assert cli("recommend", *usage, "--write").status == 0
        again = Quantity(size_in(path)["requests"]["memory"]).value
        assert again > Quantity(cut["requests"]["memory"]).value * 11 / 10


def test_the_guides_workflow_opens_a_pull_request_for_each_team(tmp_path):
    program("jq")
    text = re.search(
        r"```yaml\n(name: Right-size.*?)```", (ROOT / "docs/guides/sizing.md").read_text(), re.S
    )
    script = yaml.safe_load(text[1])["jobs"]["propose"]["steps"][-1]["run"]
    repository, remote, programs = (tmp_path / name for name in ("repository", "remote", "bin"))
    (repository / "k8s").mkdir(parents=True)
    programs.mkdir()
    for name, team in {"web": "shop", "cart": "shop", "pay": "money", "db": "data"}.items():
        workload = deployment(container(**(SMALL if name == "db" else BIG)), name=name)
        workload["metadata"]["labels"] = {"team": team}
        write_yaml(repository / f"k8s/{name}.yaml", workload)
    places = [{"name": "production", "paths": ["k8s"]}]
    write_yaml(repository / "podsize.yaml", policy_data(environments=places))
    # GitHub is the one part that is played: this notes each call, and the first line of its body.
    (programs / "gh").write_text(
        f'#!/bin/bash\necho "$2 $4 $(head -1 "${{@: -1}}")" >> {tmp_path}/calls\n'
    )
    (programs / "gh").chmod(0o755)

    def git(*args):
        command = "git", "-c", "user.name=test", "-c", "user.email=test@example.com", *args
        return subprocess.check_output(command, cwd=repository, text=True).split()

    git("init", "-q", "--bare", remote)
    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", remote)
    git("add", "-A")
    git("commit", "-q", "-m", "Start")

    def fill(history):
        for name in ("web", "cart", "pay"):
            run_pod(history, "default", f"{name}-6d4cf56db6-x7k2p", BIG, RESIZE, END)
        roll_out(history, "default", BIG, SMALL, "db", ends=[END - HOUR])

    with served(tmp_path / "server", fill) as url:
        path = os.pathsep.join([str(programs), os.path.dirname(sys.executable), os.environ["PATH"]])
        env = {"PATH": path, "FROM": f"--env production --prometheus {url} --until {END}"}
        command = "bash", "-eo", "pipefail", "-c", script
        done = subprocess.run(
            command, cwd=repository, env=os.environ | env, capture_output=True, check=False
        )
    assert done.returncode == 1, done.stderr.decode()
    changed = {
        "podsize/team-shop": ["k8s/cart.yaml", "k8s/web.yaml"],
        "podsize/team-money": ["k8s/pay.yaml"],
        "podsize/team-data": ["k8s/db.yaml"],
        "podsize/restore": ["k8s/db.yaml", "podsize.yaml"],
    }
    assert {b: git("diff", "--name-only", "main", f"origin/{b}") for b in changed} == changed
    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call.split()[:2] for call in calls] == [["create", branch] for branch in changed]
    assert calls[-1].endswith("### podsize verify: 1 resize: 1 hurt.")
