"""`recommend`, `verify` and `nodes` answer on one screen, and say each thing once."""

import pytest

from support.builders import container, deployment, hpa, manifest, write_yaml
from support.fit import ZONE, app, node, up
from support.usage import HEADER, HOUR, START, rows, write_usage

SCREEN = 60
QOS = "QoS class changes from Guaranteed to Burstable"
ADVISE = "recommend", "apps.yaml", "--usage", "usage.csv"
VERIFY = "verify", "--usage", "usage.csv"


@pytest.fixture
def run(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    return cli


def said(result):
    return " ".join((result.out + result.err).split())


def height(result):
    return (result.out + result.err).count("\n")


def services(folder, count):
    """In turn: Guaranteed, near its limit, a database, barely measured, autoscaled, too large."""
    objects, usage = [], []
    for index in range(count):
        name, sort = f"service-{index}", index % 6
        size = {"cpu": f"{1000 + 10 * index}m", "memory": "2Gi"}
        own = "postgres" if sort == 2 else "app"
        workload = deployment(container(own, size, size if sort < 2 else {}), name=name)
        workload["metadata"]["labels"] = {"team": f"team-{index % 40}"}
        objects.append(workload)
        if sort == 4:
            objects.append(scaler := hpa(targetCPUUtilizationPercentage=50))
            scaler["apiVersion"] = "autoscaling/v1"
            scaler["metadata"]["name"] = scaler["spec"]["scaleTargetRef"]["name"] = name
        memory, hours = 2000 if sort == 1 else 300, 2 if sort == 3 else 49
        usage.append(rows(0.2, memory, hours=hours, workload=name, name=own))
    write_yaml(folder / "apps.yaml", *objects)
    write_usage(folder / "usage.csv", *usage)


@pytest.mark.parametrize("flags", [(), ("--group-by", "team")])
def test_advice_for_300_workloads_is_one_screen(run, tmp_path, flags):
    services(tmp_path, 300)
    result = run(*ADVISE, *flags)
    lines = result.out.splitlines()
    assert height(result) <= SCREEN
    assert lines[0].startswith("300 containers: 250 to resize")
    assert lines[-1].startswith("Next: add --diff")
    assert said(result).count(QOS) == 1
    assert result.out.index("Most urgent") < result.out.index("Largest savings")
    assert "Deployment/service-299 in default" in result.out


def test_with_no_manifests_it_is_one_screen_too(run, tmp_path):
    services(tmp_path, 300)
    result = run("recommend", "--usage", "usage.csv")
    assert height(result) <= SCREEN
    assert result.out.splitlines()[-1].startswith("Next: give the PATH")


def test_all_lists_every_container_and_still_says_each_sentence_once(run, tmp_path):
    services(tmp_path, 60)
    text = said(run(*ADVISE, "--all"))
    assert all(f"Deployment/service-{index} in default" in text for index in range(60))
    assert (text.count(QOS), text.count("it is a database"), "BACKTEST" in text) == (1, 1, True)
    assert "default/service-54 container app (apps.yaml:" in text
    assert "default/service-56/postgres" in text


def test_little_advice_is_shown_whole(run, tmp_path):
    services(tmp_path, 3)
    result = run(*ADVISE)
    assert result.out.count("Deployment/service-") == 3
    assert "--all" not in said(result)


@pytest.mark.parametrize("flag", ["--write", "--diff"])
def test_a_write_of_advice_says_nothing_of_what_it_leaves_alone(run, tmp_path, flag):
    services(tmp_path, 6)
    assert "too-little-history" in run(*ADVISE).out
    assert "too-little-history" in said(run(*ADVISE, "--diff", "--fail-on", "warning"))
    text = said(run(*ADVISE, flag))
    assert text.count(QOS) == 1
    assert "Left for review: default/service-2/postgres." in text
    assert not any(word in text for word in ("too-little-history", "BACKTEST", "Next:"))


def resized(folder, count):
    """Each workload's memory is cut after a day, and every third is then killed."""
    lines = [f"{HEADER},cpu_request,memory_request,memory_limit,restarts,oom_kills"]
    for index in range(count):
        for hour in range(0, 60, 2):
            pod, size = ("old", "1Gi") if hour < 30 else ("new", "256Mi")
            kills = max(hour - 30, 0) // 8 * (index % 3 == 0)
            names = f"default,service-{index},service-{index}-{pod},app"
            lines.append(f"{START + hour * HOUR},{names},0.1,200Mi,1,{size},{size},{kills},{kills}")
    (folder / "usage.csv").write_text("\n".join(lines))


def test_300_resizes_are_one_screen_with_those_that_hurt(run, tmp_path):
    resized(tmp_path, 300)
    result = run(*VERIFY)
    assert (result.status, height(result) <= SCREEN) == (1, True)
    assert result.out.startswith("300 resizes: 100 hurt, 200 fine.\n\nhurt: ")
    assert "fine:" not in result.out
    assert result.out.splitlines()[-1].startswith("Next: ")
    whole = run(*VERIFY, "--all").out
    assert (whole.count("\nhurt: "), whole.count("\nfine: ")) == (100, 200)


def test_a_restoring_write_lists_only_what_it_restores(run, tmp_path):
    resized(tmp_path, 3)
    small = container("app", {"cpu": "1", "memory": "256Mi"}, {"memory": "256Mi"})
    write_yaml(tmp_path / "apps.yaml", *(deployment(small, name=f"service-{i}") for i in range(3)))
    assert run(*VERIFY, "apps.yaml").out.count("\nfine: ") == 2
    text = run(*VERIFY, "apps.yaml", "--diff").err
    assert ("service-0" in text, "service-1" in text) == (True, False)


def test_kills_come_before_other_warnings(run, tmp_path):
    resized(tmp_path, 4)
    small = container("app", *[{"cpu": "1", "memory": "256Mi"}] * 2)
    write_yaml(tmp_path / "apps.yaml", *(deployment(small, name=f"service-{i}") for i in (1, 3)))
    text = run(*ADVISE).out
    assert text.index("[oom-killed]") < text.index("[qos-changed]")


def test_the_nodes_of_300_workloads_are_one_screen(run, tmp_path):
    objects = []
    for index in range(15):
        objects.append(each := node(f"node-{index}"))
        each["metadata"]["labels"] |= {"pool": f"pool-{index}", ZONE: f"zone-{index % 3}"}
    for index in range(300):
        name, host = f"service-{index}", f"node-{index % 15}"
        objects += up(app("50m", name=name), host)
        if index % 15 < 14:
            spec = {"selector": {"matchLabels": {"app": name}}, "minAvailable": 1 + index % 7}
            objects.append(manifest("policy/v1", "PodDisruptionBudget", name, spec))
    write_yaml(tmp_path / "cluster.yaml", *objects)
    result = run("nodes", "--existing", "cluster.yaml")
    assert (result.status, height(result) <= SCREEN) == (0, True)
    assert "more pools. --all shows them." in result.out
    assert "\nNext: " in result.out
    whole = run("nodes", "--existing", "cluster.yaml", "--all").out
    assert all(f"\npool-{index} " in whole for index in range(15))
