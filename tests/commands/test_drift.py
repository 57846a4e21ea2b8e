"""`diff --live`."""

import pytest

import podsize

from support.builders import (
    container,
    deployment,
    hpa,
    limit_range,
    manifest,
    policy,
    policy_data,
    write_yaml,
)
from support.fit import app, node, owned, quota, up
from support.injection import ISTIO, web


@pytest.fixture
def drift(cli, tmp_path):
    def run(git, running, *flags):
        write_yaml(tmp_path / "git.yaml", *git)
        write_yaml(tmp_path / "cluster.yaml", node("a", "64"), *running)
        return cli("diff", "git.yaml", "--live", "--existing", "cluster.yaml", *flags)

    return run


def unwritten(workload):
    return workload | {"spec": {k: v for k, v in workload["spec"].items() if k != "replicas"}}


def job(name, marks=None, **fields):
    spec = {"template": app()["spec"]["template"]}
    return manifest("batch/v1", "Job", name, spec, annotations=marks, **fields)


MESH = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default", "labels": ISTIO}}
DONE = {"conditions": [{"type": "Complete", "status": "True"}]}
SAME = {
    "another spelling": ([app("500m")], [app("0.5")]),
    "an autoscaler": ([app("1", 2), hpa()], [app("1", 4), hpa()]),
    "an unwritten count": ([unwritten(app())], [app("1", 3)]),
    "an injector": ([web()], [MESH, web()]),
    "a hook": ([app(), job("migrate", {"argocd.argoproj.io/hook": "PreSync"})], [app()]),
    "a job that has ended": ([job("once")], [job("once", status=DONE)]),
    "another namespace": ([app()], [app(), app(name="other", namespace="theirs")]),
    "an operator's own": ([app()], [app(), owned(app(name="proxy"), "Gateway", "edge")]),
    "a quota of the platform's": ([app()], [app(), quota({"pods": "9"})]),
    "a LimitRange's own defaults": (
        [app(), limit_range(max={"cpu": "2"})],
        [app(), limit_range(max={"cpu": "2"}, default={"cpu": "2"}, defaultRequest={"cpu": "2"})],
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_what_is_no_drift(drift, name):
    result = drift(*SAME[name], "--fail-on", "warning")
    assert (result.status, result.out) == (0, "No drift.\n")


SIZED = {"sidecar.istio.io/proxyCPU": "2"}
DRIFTED = {
    "pods 5 → 2": ([app("1", 2)], [app("1", 5)]),
    "pods at max 9 → 5": ([app("1", 2), hpa()], [app("1", 7), hpa(most=9)]),
    "pods 0 → 2": ([app("1", 2), hpa()], [app("1", 0), hpa()]),
    "runs, and is not in Git": ([app()], [app(), app(name="debug")]),
    "in Git, and not in the cluster": ([app(), app(name="new")], [app()]),
    "istio-proxy requests.cpu 2 → 100m": ([web()], [MESH, web(SIZED)]),
    "hard.pods 20 → 9": ([app(), quota({"pods": "9"})], [app(), quota({"pods": "20"})]),
}


@pytest.mark.parametrize("said", DRIFTED)
def test_what_is_drift(drift, said):
    result = drift(*DRIFTED[said], "--fail-on", "warning")
    assert (result.status, said in result.out) == (1, True), result.out
    assert drift(*DRIFTED[said]).status == 0


def test_totals_show_the_patch_and_not_the_autoscaler(drift):
    out = drift([app("1", 2), hpa()], [app("2", 4), hpa()]).out
    assert "as declared: cpu -2 cores" in out
    assert "  pods" not in out


def test_a_limit_range_that_differs_is_told_once(drift):
    git, running = ([app(), limit_range(default={"memory": size})] for size in ("1Gi", "2Gi"))
    assert drift(git, running).out.startswith("1 LimitRange drifted.\n")


def test_a_sync_that_would_bring_the_kills_back_says_so(drift):
    git, patched = (deployment(container(limits={"memory": m})) for m in ("1Gi", "4Gi"))
    _, pod = up(git, "a")
    killed = {"name": "app", "lastState": {"terminated": {"reason": "OOMKilled"}}}
    pod["status"]["containerStatuses"] = [killed]
    assert "at a limit of 1Gi, which stays" in " ".join(drift([git], [patched, pod]).out.split())


def test_what_could_not_be_listed_is_not_called_missing(drift):
    denied = {"group": "apps", "kind": "Deployment", "resource": "deployments"}
    listed = manifest("podsize.dev/v1", "Snapshot", "c", {"version": 1, "forbidden": [denied]})
    out = drift([app()], [listed]).out
    assert ("not-listed" in out, "not in the cluster" in out, "No drift" in out) == (1, 0, 0)


def test_a_remote_chart_may_deploy_what_git_seems_to_lack(drift):
    source = {"repoURL": "https://charts.example", "chart": "redis", "targetRevision": "1.0.0"}
    spec = {"source": source, "destination": {"name": "in-cluster", "namespace": "default"}}
    remote = manifest("argoproj.io/v1alpha1", "Application", "redis", spec)
    result = drift([app(), remote], [app(), app(name="redis")])
    assert "1 not counted" in result.out
    assert "not in Git" not in result.out
    assert "Deployment default/redis" in result.err


def test_one_cluster_runs_one_environment(cli, tmp_path):
    named = [{"name": name, "paths": [name]} for name in ("staging", "production")]
    write_yaml(tmp_path / "podsize.yaml", policy_data(environments=named))
    write_yaml(tmp_path / "staging" / "web.yaml", app("1"))
    write_yaml(tmp_path / "production" / "web.yaml", app("2"))
    flags = "--live", "--existing", write_yaml(tmp_path / "cluster.yaml", app("2"))
    assert "Choose the cluster's own with --env" in cli("diff", *flags).err
    assert cli("diff", *flags, "--env", "production").out.endswith("No drift.\n")


def test_it_needs_a_cluster_and_no_base(cli, tmp_path):
    path = write_yaml(tmp_path / "git.yaml", app())
    assert "Add --cluster" in cli("diff", path, "--live").err
    assert "Give one of them" in cli("diff", path, "--live", "--base", "main").err


def test_what_the_webhook_gives_the_pods_is_no_drift(drift, tmp_path):
    classes = [{"name": "small", "cpuPerGi": "1", "memory": {"default": "1Gi"}}]
    write_yaml(tmp_path / "podsize.yaml", policy_data(classes=classes))
    written = deployment(container(), sizing={"podsize.dev/class": "small"})
    assert "drifted" in drift([written], up(written, "a")).out
    [sized] = podsize.render(podsize.plan([written], policy=policy(classes=classes)))
    assert drift([written], [written, up(sized, "a")[1]]).out == "No drift.\n"
