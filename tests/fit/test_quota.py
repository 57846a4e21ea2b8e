"""Quotas: running pods, rollouts, findings and suggestions. test_recorded has the rules."""

import pytest
import yaml

import podsize

from support.builders import (
    SHARED,
    codes,
    container,
    deployment,
    hpa,
    manifest,
    message,
    needs_shared,
    planned,
    policy,
    template,
    write_yaml,
)
from support.fit import app, as_kind, node, owned, pods_of, problems, quota, running, verdicts


def cpu(amount, **options):
    return quota({"requests.cpu": amount}, **options)


def figures(plan, key="requests.cpu"):
    return plan["fit"]["quotas"][0]["keys"][key]


def test_a_shortfall_gives_its_figures_consumers_and_what_would_fit():
    plan = planned(app("500m", 10), existing=[cpu("4"), *pods_of("db", [None])])
    assert problems(plan) == ["quota-exceeded"]
    assert message(plan, "quota-exceeded") == (
        "ResourceQuota default/compute: as declared, requests.cpu needs 5 with 3 of 4 available, "
        "short by 2. Largest in requests.cpu: Deployment default/web 5, Deployment default/db "
        "(running) 1. Beside the rest, 6 of the 10 replicas of Deployment default/web would fit. "
        "Raise requests.cpu to 6, or lower replicas or sizes."
    )


def test_a_maximum_past_the_quota_is_one_warning():
    scaled = app("1", 2, rolling=(), annotations={"podsize.dev/max-replicas": "9"})
    del scaled["spec"]["replicas"]
    plan = planned(scaled, app("5", name="big"), cpu("10"))
    assert verdicts(plan, "quota") == "yynn"
    assert problems(plan) == ["quota-exceeded-at-max"]
    assert "5 of the 9 replicas of Deployment default/web" in message(plan, "quota-exceeded-at-max")


@pytest.mark.parametrize(
    ("replicas", "rolling", "hard", "expected"),
    [
        (3, (), "3", ["rollout-stalls"]),
        (3, (), "3999m", ["rollout-stalls"]),
        (3, (), "4", []),
        (4, (), "4", ["quota-exceeded-in-rollout"]),
        (4, (3, 0), "5", ["quota-exceeded-in-rollout"]),
        (3, (0, 1), "3", []),
        (3, None, "3", []),
        (3, (), "2", ["quota-exceeded"]),
    ],
)
def test_a_rollout_stalls_only_if_no_old_pod_may_go(replicas, rolling, hard, expected):
    assert problems(planned(app("1", replicas, rolling=rolling), cpu(hard))) == expected


@pytest.mark.parametrize(("old", "new", "peak"), [("500m", "250m", "2250m"), ("1", "2", "9")])
def test_a_rollout_mixes_old_and_new_sizes(old, new, peak):
    given = app(new, 4, rolling=())
    for present in (pods_of("web", [None] * 4, old), [app(old, 4)]):
        use = figures(planned(given, existing=[cpu("100"), *present]))
        assert (use["others"], use["needed"]["rollout"]) == ("0", peak)


def test_shrinking_stalls_when_the_old_pods_fill_the_quota():
    existing = [cpu("3"), *pods_of("web", [None] * 3)]
    plan = planned(app("100m", 3, rolling=()), existing=existing)
    assert problems(plan) == ["rollout-stalls"]
    assert "Raise requests.cpu to 3100m" in message(plan, "rollout-stalls")
    assert "rollout-stalls" not in problems(
        planned(app("100m", 3, rolling=(1, 1)), existing=existing)
    )


def test_a_workload_replaces_its_running_self_however_it_is_linked():
    pods = pods_of("web", [None] * 2)
    replica_set = owned(as_kind("ReplicaSet", app(name="web-5d8f")), "Deployment", "web")
    no_hash = [owned(running(f"p{i}", labels={"app": "web"}), "ReplicaSet", "x") for i in range(2)]
    for present in ([app("1", 2), replica_set, *pods], pods, no_hash):
        plan = planned(app("1", 2), existing=[cpu("2", used={"requests.cpu": "2"}), *present])
        assert verdicts(plan, "quota") == "yyyy"
    namesakes = [running("web", labels={"app": "web"}), *pods_of("web-canary", [None])]
    assert figures(planned(app(), existing=[cpu("9"), *namesakes]))["others"] == "2"


def test_a_cron_job_replaces_its_runs_and_finished_ones_count_only_as_objects():
    job = {"spec": {"template": template(container(requests={"cpu": "1"}))}}
    nightly = manifest("batch/v1", "CronJob", "nightly", {"jobTemplate": job})
    runs = [
        owned(running("now"), "Job", "nightly-29000002"),
        owned(running("then", phase="Succeeded"), "Job", "nightly-29000001"),
        running("leaving", "250m", metadata={"deletionTimestamp": "2030-01-01T00:00:00Z"}),
    ]
    hard = quota({"requests.cpu": "9", "pods": "9", "count/pods": "9"})
    plan = planned(nightly, existing=[hard, *runs])
    assert [figures(plan, k)["others"] for k in hard["spec"]["hard"]] == ["250m", "1", "2"]


def test_the_quotas_own_count_stands_in_for_pods_that_are_not_listed():
    stored = cpu("10", used={"requests.cpu": "7"})
    assert figures(planned(app(), existing=[stored]))["others"] == "7"
    assert figures(planned(app(), existing=[stored, app("1", 3)]))["others"] == "4"
    assert figures(planned(app(), cpu("20"), existing=[stored]))["available"] == "13"
    assert figures(planned(app(), existing=[cpu("10"), app("2", 2, name="db")]))["others"] == "4"


def test_a_pod_being_resized_holds_the_larger_size():
    pod = running("db", "1")
    pod["status"]["containerStatuses"] = [{"name": "app", "resources": {"requests": {"cpu": "3"}}}]
    assert figures(planned(app(), existing=[cpu("9"), pod]))["others"] == "3"


def test_keys_that_a_pod_does_not_use_never_refuse_it():
    gpus = container(limits={"nvidia.com/gpu": 2})
    over = quota({"requests.nvidia.com/gpu": "1", "limits.nvidia.com/gpu": "0"})
    plan = planned(app(), existing=[over, running("ml", containers=[gpus])])
    assert verdicts(plan, "quota") == "yyyy"
    assert verdicts(planned(deployment(gpus), over), "quota") == "nnnn"


def test_cross_namespace_affinity_scope():
    term = {"podAffinityTerm": {"topologyKey": "k", "namespaceSelector": {}}, "weight": 1}
    pod = {"affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}}
    none = quota({"pods": "0"}, scopes=["CrossNamespacePodAffinity"])
    assert verdicts(planned(app(pod=pod), none), "quota") == "nnnn"
    assert verdicts(planned(app(), none), "quota") == "yyyy"


def test_quotas_bind_only_their_namespace():
    plan = planned(app("2"), app("2", namespace="shop"), cpu("1", namespace="shop"))
    assert plan["namespaces"]["default"]["fit"]["quota"] is None
    assert plan["namespaces"]["shop"]["fit"]["quota"]["declared"] == "does-not-fit"
    assert planned(app(), existing=[cpu("0", namespace="shop")])["fit"]["quota"] is None


def test_a_refused_pod_is_a_proof_without_a_second_finding():
    plan = planned(deployment(container(requests={"cpu": 2}, limits={"cpu": 1})), cpu("100"))
    assert (verdicts(plan, "quota"), problems(plan)) == ("nnnn", ["invalid-resources"])


def test_what_is_not_counted_leaves_the_verdict_unknown():
    widget = manifest("example.com/v1", "Widget", "w", {"template": template()})
    for objects in ([app(pod={"runtimeClassName": "kata"})], [app(), widget]):
        plan = planned(*objects, cpu("100"))
        assert verdicts(plan, "quota") == "????"
        assert "quota-unknown" in problems(plan)
        assert verdicts(planned(*objects, cpu("1m")), "quota") == "nnnn"


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"hard": {"request.cpu": "1"}}, "Did you mean requests.cpu?"),
        ({"hard": {"cpu": "lots"}}, "not a quantity"),
        ({"hard": []}, "must be a mapping"),
        ({"hard": {"pods": 1}, "scopes": ["Terminated"]}, "must be BestEffort or"),
    ],
)
def test_a_faulty_quota_is_an_error(spec, said):
    plan = planned(app(), manifest("v1", "ResourceQuota", "q", spec))
    assert any(said in f["message"] and f["severity"] == "error" for f in plan["findings"])


@needs_shared
def test_online_boutique_needs_a_default_for_its_init_container():
    objects = [*podsize.load(SHARED / "manifests" / "online-boutique"), cpu("100")]
    plan = planned(*objects)
    assert (verdicts(plan, "quota"), problems(plan)) == ("nnnn", ["quota-must-specify"])
    assert "init container frontend-check" in message(plan, "quota-must-specify")
    general = {"name": "g", "default": True, "cpuPerGi": "250m", "memory": {"default": "64Mi"}}
    assert verdicts(planned(*objects, policy=policy(classes=[general])), "quota") == "yyyy"


@pytest.mark.parametrize(
    ("flags", "pods"), [(["min"], 1), (["declared"], 3), (["max"], 8), (["rollout"], 10), ([], 10)]
)
def test_a_suggested_quota_is_the_least_that_fits(cli, tmp_path, flags, pods):
    objects = [app("250m", 3, rolling=()), hpa(most=8)]
    write_yaml(tmp_path / "app.yaml", *objects)
    write_yaml(tmp_path / "now.yaml", running("db", "1"))
    result = cli("plan", "--existing", "now.yaml", "--suggest-quota", *flags, "app.yaml")
    suggested = yaml.safe_load(result.out)
    assert suggested["metadata"]["namespace"] == "default"
    hard = {key: podsize.Quantity(text) for key, text in suggested["spec"]["hard"].items()}
    assert hard == {
        "pods": podsize.Quantity(pods + 1),
        "requests.cpu": podsize.Quantity(f"{250 * pods + 1000}m"),
    }


def test_a_suggestion_leaves_out_keys_that_would_refuse_a_pod(cli, tmp_path):
    limited = deployment(container(limits={"cpu": "1"}), name="db")
    write_yaml(tmp_path / "app.yaml", app(), limited, cpu("1m"))
    result = cli("plan", "app.yaml", "--suggest-quota", "declared", "-o", "json")
    assert result.json["items"][0]["spec"]["hard"] == {"pods": "2", "requests.cpu": "2"}
    assert result.status == 0
    assert "leaves out limits.cpu, which would refuse Deployment web" in result.err
    assert "Did you mean max?" in cli("plan", "app.yaml", "--suggest-quota", "mx").err


@pytest.mark.parametrize(("room", "expected"), [("4250m", "yyyy"), ("4249m", "yyyn")])
def test_a_deployment_gains_replicas_at_the_old_size_first(room, expected):
    now = [cpu(room), node("a", room), *pods_of("web", "aa")]
    plan = planned(app("250m", 4, rolling=(1, 1)), existing=now)
    assert (verdicts(plan, "quota"), verdicts(plan, "nodes")) == (expected, expected)
    advice = message(plan, "quota-exceeded-in-rollout")
    assert ("apply the new size before the new replicas" in advice) == (expected == "yyyn")


def test_the_advised_quota_leaves_room_for_every_rollout():
    def plan_under(cpu):
        apps = [deployment(container("app", {"cpu": n}), name=f"w{n}") for n in (1, 3)]
        return planned(*apps, manifest("v1", "ResourceQuota", "q", {"hard": {"cpu": cpu}}))

    assert "cpu to 4 (7, for every rollout to progress)" in message(plan_under(2), "quota-exceeded")
    assert "cpu to 5 (7, for every rollout to progress)" in message(plan_under(4), "rollout-stalls")
    assert not codes(plan_under(7), "error")


def daemon_set():
    workload = deployment(container("app", {"cpu": "1"}), name="agent") | {"kind": "DaemonSet"}
    workload["spec"].pop("replicas", None)
    return workload


@pytest.mark.parametrize(
    ("limit", "flags", "verdict"),
    [
        ("2", [], "unknown"),
        ("2", ["--node-count=2"], "fits"),
        ("2", ["--node-count=3"], "does-not-fit"),
        ("500m", [], "does-not-fit"),
    ],
)
def test_a_daemon_set_fits_only_with_a_number_of_nodes(cli, tmp_path, limit, flags, verdict):
    write_yaml(tmp_path / "app.yaml", daemon_set(), cpu(limit))
    assert cli("plan", "app.yaml", "-o", "json", *flags).json["fit"]["quota"]["declared"] == verdict


def test_no_quota_is_suggested_for_pods_that_are_not_all_known(cli, tmp_path):
    unknown = {**app(), "apiVersion": "example.com/v1", "kind": "Pipeline"}
    for other, cause in ((unknown, "is not counted"), (daemon_set(), "--node-count")):
        write_yaml(tmp_path / "app.yaml", app(), other)
        result = cli("plan", "app.yaml", "--suggest-quota", "max")
        assert (result.status, result.out, cause in result.err) == (2, "", True)
    assert cli("plan", "app.yaml", "--suggest-quota", "max", "--node-count=3").status == 0
