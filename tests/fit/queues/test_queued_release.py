"""Queued workloads in the other checks, in a cluster, and in the reports."""

import json
import subprocess
import sys
from copy import deepcopy

import pytest
import yaml

from podsize._clients.kubernetes.trimming import trimmed
from podsize._cluster.queues.names import QUEUE_SHAPES
from podsize._kinds.registry import KINDS
from podsize._model.objects.snapshot import Coverage, Forbidden, qualified

from support.builders import ROOT, codes, manifest, message, planned, write_yaml
from support.fit import app, node, owned, quota, running, verdicts
from support.queues import (
    KUEUE,
    cluster_queue,
    flavor,
    job,
    local_queue,
    outcomes,
    queued,
    queues,
    reservation,
    volcano_job,
    volcano_queue,
)

GPU = {"key": "gpu", "effect": "NoSchedule"}


def coverage(*forbidden, **fields):
    refused = tuple(Forbidden(KUEUE, kind, f"{kind.lower()}s") for kind in forbidden)
    return Coverage(1, None, refused, tuple(map(qualified, QUEUE_SHAPES)), **fields).as_object()


def reserved(cpu):
    return {"flavorsReservation": [{"name": "std", "resources": [{"name": "cpu", "total": cpu}]}]}


def test_a_job_that_waits_must_fit_the_quota_alone_beside_what_stays():
    setup = *queues(), quota({"requests.cpu": 4}), job("a", 2), job("b", 4), job("c", 3)
    assert verdicts(planned(*setup), "quota") == "yyyy"
    plan = planned(*setup, app())
    assert verdicts(plan, "quota") == "nnnn"
    assert codes(plan, "error") == ["quota-exceeded"]
    assert "with Job default/b admitted alone" in message(plan, "quota-exceeded")
    assert [each["name"] for each in plan["fit"]["rehearsal"]["stuck"]] == ["b"]


def test_a_running_job_has_ended_by_the_turn_of_the_next():
    cluster = [
        *queues(),
        job("old", 4),
        reservation("old", 4, 4),
        quota({"requests.cpu": 4}, used={"requests.cpu": 4}),
    ]
    plan = planned(
        job(count=4), existing=[*cluster, owned(running("old-abcde", "4"), "Job", "old")]
    )
    assert (outcomes(plan), verdicts(plan, "quota")) == (["waits"], "yyyy")


def test_gated_pods_count_against_a_quota_but_not_against_the_nodes():
    both = *queues(), job(count=4), queued(manifest("v1", "Pod", "p", running("p")["spec"]))
    plan = planned(*both, quota({"requests.cpu": 4}), node("n", 4))
    assert (verdicts(plan, "quota"), verdicts(plan, "nodes")) == ("nnnn", "yyyy")


def test_jobs_whose_queue_was_not_given_are_not_proved_too_many():
    jobs = job("a", 3), job("b", 3)
    assert verdicts(planned(*jobs, quota({"requests.cpu": 6})), "quota") == "yyyy"
    assert verdicts(planned(*jobs, quota({"requests.cpu": 4})), "quota") == "????"
    assert verdicts(planned(*jobs, quota({"requests.cpu": 2})), "quota") == "nnnn"
    assert verdicts(planned(*jobs, node("n", 8, taints=[GPU])), "nodes") == "????"


def test_a_job_that_is_admitted_in_part_takes_only_that():
    partial = job(count=9, annotations={f"{KUEUE}/job-min-parallelism": "2"})
    plan = planned(*queues(), partial, quota({"requests.cpu": 4}), node("n", 4))
    assert (codes(plan), plan["fit"]["rehearsal"]["outcome"]) == (["partly-admitted"], "completes")


def test_a_flavor_holds_its_pods_to_its_nodes():
    setup = flavor(nodeLabels={"pool": "a"}), *queues()[1:], job(count=2), node("large", 8)
    for cpu, answers in ((2, ("yyyy", "completes")), (1, ("nnnn", "stalls"))):
        plan = planned(*setup, node("own", cpu, labels={"pool": "a"}))
        assert (verdicts(plan, "nodes"), plan["fit"]["rehearsal"]["outcome"]) == answers


FINISHED = reservation("old", 3)
FINISHED["status"]["conditions"] = [{"type": "Finished", "status": "True", "message": "hunter2"}]
STRICT = queues(queueingStrategy="StrictFIFO")
OWN = job(count=2), reservation("a", 2, 2)


@pytest.mark.parametrize(
    ("cluster", "outcome"),
    [
        ([*queues(), reservation("old", 3)], "waits"),
        ([*queues(), FINISHED], "admitted"),
        (queues(status=reserved(3)), "waits"),
        ([*queues(status=reserved(2)), reservation("old", 2)], "admitted"),
        ([*queues(status=reserved(4)), *OWN, reservation("old", 2)], "admitted"),
        ([*queues(1, stopPolicy="Hold"), *OWN], "admitted"),
        ([*queues(status=reserved(4)), job(), reservation("a", 1), reservation("old", 3)], "waits"),
        ([*queues(status=reserved(4)), OWN[0]], "admitted"),
        ([*queues(), reservation("old")], "admitted"),
        ([*STRICT, reservation("old")], "waits"),
        ([*STRICT, reservation("a")], "admitted"),
        (queues(queueingStrategy="StrictFIFO", status={"pendingWorkloads": 1}), "unknown"),
        ([coverage()], "never"),
        ([coverage(api_versions=("apps/v1",))], "unknown"),
        ([coverage("LocalQueue")], "unknown"),
        ([coverage("Workload"), *queues(status=reserved(3))], "waits"),
        ([coverage("Workload"), *queues()], "unknown"),
    ],
)
def test_beside_what_a_cluster_has_admitted(cluster, outcome):
    plan = planned(job(count=2), existing=cluster)
    assert outcomes(plan) == [outcome]
    kept = [
        each if each["kind"] == "Snapshot" else trimmed(deepcopy(each), KINDS) for each in cluster
    ]
    assert planned(job(count=2), existing=kept)["fit"] == plan["fit"]
    assert "hunter2" not in json.dumps(kept)


def test_a_forbidden_list_names_the_permission():
    plan = planned(job(), existing=[coverage("ClusterQueue"), flavor(), local_queue()])
    assert f"Grant the verb list on clusterqueues.{KUEUE}" in message(plan, "not-listed")


def test_a_snapshot_keeps_what_queues_a_workload():
    partial = job(count=9, annotations={f"{KUEUE}/job-min-parallelism": "2"})
    cron = manifest("batch/v1", "CronJob", "c", {"jobTemplate": partial})
    objects = *queues(12), partial, cron, volcano_queue(capability={"cpu": 1}), volcano_job("v", 2)
    fit = planned(*(trimmed(deepcopy(each), KINDS) for each in objects))["fit"]
    assert fit == planned(*objects)["fit"]
    assert [entry.get("count") for entry in fit["queues"]] == [9, 3, None]


@pytest.mark.parametrize("form", ["table", "markdown", "html"])
def test_each_report_shows_the_use_by_flavor(cli, tmp_path, form):
    name = "<b>spot"
    objects = flavor(name), cluster_queue({name: 44}), local_queue(), job("a", 33), job("b", 22)
    text = cli("plan", write_yaml(tmp_path / "in.yaml", *objects), "-o", form).out
    assert all(word in text for word in ("spot", "44", "main → cq", "admitted", "waits"))
    assert (name in text) == (form == "table")


def test_a_diff_shows_outcomes_and_use(cli, tmp_path):
    old = write_yaml(tmp_path / "old.yaml", *queues(8), job("a", 3), job("b", 3))
    new = write_yaml(tmp_path / "new.yaml", *queues(4), job("a", 3), job("b", 3))
    for form in ("table", "markdown"):
        text = cli("diff", old, new, "-o", form).out
        assert all(part in text for part in ("8 → 4", "6 → 3", "admitted → waits"))
    found = json.loads(cli("diff", old, new, "-o", "json").out)
    assert [(each["name"], each["new"]) for each in found["verdicts"]] == [("b", "waits")]
    assert [(each["old"]["quota"], each["new"]["quota"]) for each in found["queueUsage"]] == [
        ("8", "4")
    ]


def test_a_plan_with_no_queues_does_not_load_them():
    objects = [job(queue=None), quota({"pods": 1})]
    script = f"import podsize, sys; podsize.plan({objects}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "podsize._fit.checks" in loaded
    assert not [name for name in loaded if name.startswith("podsize._fit.queues")]


CHART = manifest("helm.cattle.io/v1", "HelmChart", "platform", {"chart": "platform"})
VOLCANO = volcano_queue(capability={"cpu": 4})


def unknown_kind(inner):
    return manifest("example.com/v1", "Wrapper", "w", {"job": inner})


@pytest.mark.parametrize(
    ("objects", "answers"),
    [
        ([*queues(), job(), unknown_kind(job())], ["unknown"]),
        ([*queues(), job(), unknown_kind(job(queue=None))], ["admitted"]),
        ([*queues(), job(), CHART], ["unknown"]),
        ([*queues(), job(queue="other"), CHART], ["unknown"]),
        ([*queues(), job(queue="other"), unknown_kind(job())], ["never"]),
        ([*queues(), job(count=5), CHART], ["never"]),
        ([VOLCANO, volcano_job(), unknown_kind(volcano_job())], ["unknown"]),
        ([VOLCANO, volcano_job(), unknown_kind(job())], ["admitted"]),
        ([volcano_queue(), volcano_job(), CHART], ["admitted"]),
        ([VOLCANO, volcano_job(queue="other"), CHART], ["unknown"]),
        ([VOLCANO, volcano_job("a", 3), volcano_job("b", 3), CHART], ["unknown", "waits"]),
    ],
)
def test_what_is_not_counted_may_use_or_deploy_a_queue(objects, answers):
    plan = planned(*objects, quota({"requests.cpu": 5}))
    assert outcomes(plan) == answers
    assert codes(plan, "error") == ["never-admitted"] * answers.count("never")
    assert ("which is not counted" in message(plan, "queue-unknown")) == ("unknown" in answers)


def test_the_documented_role_may_list_every_queue_kind():
    manual = (ROOT / "docs/reference/cluster.md").read_text()
    rules = yaml.safe_load(manual.split("```yaml\n")[1].split("```")[0])["rules"]
    granted = {(rule["apiGroups"][0], name) for rule in rules for name in rule["resources"]}
    for group, kind in QUEUE_SHAPES:
        assert (group, kind.lower() + ("es" if kind.endswith("s") else "s")) in granted
