"""Quotas on storage and on other objects. The live tests have the API server's own answers."""

from pathlib import Path

import pytest

import podsize

from support.builders import codes, hpa, manifest, message, planned
from support.fit import (
    app,
    claim,
    owned,
    pods_of,
    problems,
    quota,
    running,
    service,
    storage_class,
    verdicts,
    with_claims,
    with_scratch,
)

GOLD = "gold.storageclass.storage.k8s.io/requests.storage"


def case(name):
    return podsize.load(Path(__file__).parent / "cases" / f"{name}.yaml")


def snapshot(*kinds):
    return manifest("podsize.dev/v1", "Snapshot", "coverage", {"version": 1, "kinds": kinds})


def judged(*objects, existing=()):
    return verdicts(planned(*objects, existing=list(existing)), "quota")


def needed(key, *objects):
    keys = planned(*objects, quota({key: "1000Gi"}))["fit"]["quotas"][0]["keys"]
    return list(keys[key]["needed"].values())


def secrets(count):
    return [manifest("v1", "Secret", f"s{n}") for n in range(count)]


def test_a_stateful_sets_third_claim_is_refused():
    plan = planned(*case("storage-quota"))
    assert (verdicts(plan, "quota"), problems(plan)) == ("nnnn", ["quota-exceeded"])
    assert "requests.storage needs 150Gi with 100Gi available" in message(plan, "quota-exceeded")
    assert plan["findings"][0]["line"] == 14
    rehearsal = plan["fit"]["rehearsal"]
    assert (rehearsal["outcome"], [each["name"] for each in rehearsal["stuck"]]) == (
        "stalls",
        ["db"],
    )


def test_a_device_class_is_unknown_only_for_pods_that_claim_devices():
    plan = planned(*case("dra-quota"))
    assert (verdicts(plan, "quota"), problems(plan)) == ("????", ["quota-unknown"])
    assert judged(app(), case("dra-quota")[-1]) == "yyyy"


def test_what_each_key_needs():
    assert needed("requests.storage", with_scratch(2, rolling=()), hpa(most=4), claim()) == [
        "20Gi",
        "30Gi",
        "50Gi",
        "60Gi",
    ]
    assert needed("persistentvolumeclaims", with_claims(3, claim()), claim("data-db-0"))[1] == "3"
    quiet = service("c", "LoadBalancer", 4, allocateLoadBalancerNodePorts=False)
    services = service("a", "NodePort", 2), service("b", "LoadBalancer", 3), quiet, service()
    assert needed("services.nodeports", *services)[1] == "5"
    assert needed("services.loadbalancers", *services)[1] == "2"
    assert needed("count/endpoints", service(selector={"a": "b"}), service("bare"))[1] == "1"
    assert needed("count/replicasets.apps", app()) == ["1", "1", "1", "2"]
    for kind, plural in (("Policy", "policies"), ("Gateway", "gateways"), ("Mesh", "meshes")):
        assert needed(f"count/{plural}.a.io", manifest("a.io/v1", kind, "x"))[1] == "1"
        assert needed(f"count/{plural}.b.io", manifest("a.io/v1", kind, "x"))[1] == "0"


def test_a_cron_job_keeps_its_finished_jobs():
    spec = {"schedule": "@daily", "jobTemplate": {"spec": {"template": app()["spec"]["template"]}}}
    plan = planned(manifest("batch/v1", "CronJob", "c", spec), quota({"count/jobs.batch": "3"}))
    assert verdicts(plan, "quota") == "yynn"
    assert "lower successfulJobsHistoryLimit" in message(plan, "quota-exceeded-at-max")


def test_every_namespace_has_a_config_map():
    own = manifest("v1", "ConfigMap", "own")
    assert [judged(own, quota({"configmaps": n})) for n in "12"] == ["nnnn", "yyyy"]


def test_a_claim_gets_the_default_class():
    limit = quota({GOLD: "5Gi"})
    assert judged(claim(storage_class="gold"), limit) == "nnnn"
    assert judged(claim(storage_class=""), limit, storage_class("gold", True)) == "yyyy"
    assert judged(claim(), limit, storage_class("gold", True)) == "nnnn"
    assert judged(claim(), limit, storage_class("tin", True)) == "yyyy"
    assert judged(claim(size="5Gi"), limit) == "yyyy"
    assert "gets that class by default" in message(planned(claim(), limit), "quota-unknown")


def test_only_the_scope_for_claims_covers_objects():
    rule = {"scopeName": "VolumeAttributesClass", "operator": "In", "values": ["fast"]}
    scoped = quota({"requests.storage": "1Gi"}, scopeSelector={"matchExpressions": [rule]})
    assert judged(claim(volumeAttributesClassName="fast"), scoped) == "nnnn"
    assert judged(claim(), scoped) == "yyyy"


@pytest.mark.parametrize("listed", [True, False])
def test_a_running_stateful_set_is_charged_only_for_what_it_adds(listed):
    claims = [claim(f"data-db-{n}") for n in range(3)] if listed else []
    for hard, expected in (("20Gi", "yynn"), ("40Gi", "yyyn")):
        limit = quota({"requests.storage": hard}, used={"requests.storage": "30Gi"})
        existing = [limit, with_claims(3, claim()), *claims]
        found = [judged(with_claims(n, claim()), existing=existing)[1] for n in (2, 3, 4, 5)]
        assert "".join(found) == expected


def test_claims_outlive_their_pods_and_may_grow():
    limit = quota({"requests.storage": "30Gi"}, used={"requests.storage": "30Gi"})
    existing = [snapshot("PersistentVolumeClaim"), limit, claim("data-db-1", "20Gi"), claim()]
    assert judged(with_claims(1, claim(), ordinals={"start": 1}), existing=existing) == "yyyy"
    assert judged(with_claims(1, claim()), existing=existing) == "nnnn"
    assert [judged(claim(size=s), existing=existing) for s in ("10Gi", "11Gi")] == ["yyyy", "nnnn"]


def test_an_ephemeral_volumes_claim_goes_with_its_pod():
    pods = pods_of("web", "ab")
    claims = [owned(claim(f"{n}-tmp"), "Pod", p["metadata"]["name"]) for n, p in enumerate(pods)]
    limit = quota({"requests.storage": "20Gi"}, used={"requests.storage": "20Gi"})
    existing = [limit, with_scratch(2), *pods, *claims]
    assert judged(with_scratch(2, rolling=()), existing=existing) == "yyyn"
    assert judged(with_scratch(3), existing=existing) == "nnnn"
    for size, rolling, outcome in (
        ("10Gi", (1, 0), "completes"),
        ("9Gi", (1, 0), "stalls"),
        ("9Gi", (1, 1), "completes"),
    ):
        plan = planned(with_scratch(2, size, rolling=rolling), existing=existing)
        assert plan["fit"]["rehearsal"]["outcome"] == outcome
        assert codes(plan, "error") == (["rollout-stalls"] if outcome == "stalls" else [])


def test_a_hook_may_be_gone_before_the_rest_comes():
    hook = manifest("v1", "Secret", "hook", annotations={"helm.sh/hook": "pre-install"})
    assert [judged(hook, *secrets(n), quota({"secrets": "2"}))[1] for n in (1, 2, 3)] == [*"y?n"]


def test_secrets_may_exist_already():
    existing = [snapshot(), quota({"secrets": "10"}, used={"secrets": "9"})]
    found = [judged(*secrets(n), existing=existing)[1] for n in (1, 2, 10, 11)]
    assert found == ["y", "?", "?", "n"]
    plan = planned(*secrets(2), existing=existing)
    assert "only if the input's secrets exist already" in message(plan, "quota-unknown")
    assert judged(*secrets(1), quota({"secrets": "10"}), existing=[snapshot()]) == "????"


def test_a_namespace_that_does_not_exist_yet_holds_nothing():
    objects = *secrets(2), quota({"secrets": "1"})
    assert judged(*objects, existing=[snapshot("Namespace")]) == "nnnn"
    default = manifest("v1", "Namespace", "default")
    assert judged(*objects, existing=[snapshot("Namespace"), default]) == "????"


def test_a_new_template_needs_a_replica_set_unless_it_is_an_old_one():
    key, current = "count/replicasets.apps", manifest("apps/v1", "ReplicaSet", "web-5d8f")
    for count, changed in (("1", "n"), ("2", "?")):
        existing = [quota({key: count}, used={key: count}), app(), current, *pods_of("web", "a")]
        assert [judged(app(cpu), existing=existing)[1] for cpu in "12"] == ["y", changed]


def test_a_snapshot_says_whether_it_looked_for_services():
    full = quota({"services": "1"}, used={"services": "1"})
    assert judged(service(), existing=[snapshot(), full]) == "????"
    assert judged(service(), existing=[snapshot("Service"), full, service()]) == "yyyy"
    assert judged(service(), existing=[snapshot("Service"), full, service("other")]) == "nnnn"


def test_an_operator_may_make_objects():
    prometheus = manifest("monitoring.coreos.com/v1", "Prometheus", "main", {})
    assert judged(prometheus, quota({"secrets": "9"})) == "????"
    assert judged(prometheus, quota({"count/widgets.a.io": "9"})) == "yyyy"


@pytest.mark.parametrize(
    ("faulty", "said"),
    [
        (claim(size="10GB"), "spec.resources.requests.storage"),
        (claim(size=None), "storage is missing"),
        (claim(size="-1"), "must be above zero"),
        (claim(storage_class=3), "storageClassName must be text"),
        (with_claims(1, claim(size=[])), "volumeClaimTemplates"),
        (with_scratch(1, "much"), "volumeClaimTemplate.spec"),
        (service(kind="Nodeport"), "spec.type must be"),
    ],
)
def test_a_faulty_field_is_named(faulty, said):
    plan = planned(faulty, quota({"requests.storage": "1Ti", "services.nodeports": "9"}))
    assert verdicts(plan, "quota") == "????"
    assert said in "".join(f["message"] for f in plan["findings"] if f["severity"] == "error")


def test_a_key_that_kubernetes_never_charges_is_a_note():
    plan = planned(app(), quota({"limits.example.com/gpu": "0"}))
    assert (verdicts(plan, "quota"), codes(plan)) == ("yyyy", ["quota-keys-unchecked"])


def shared(selector, hard="3", **status):
    spec = {"selector": selector, "quota": {"hard": {"requests.cpu": hard}}}
    fields = {"status": status} if status else {}
    return manifest("quota.openshift.io/v1", "ClusterResourceQuota", "team", spec, **fields)


def test_a_cluster_resource_quota_spans_its_namespaces():
    plan = planned(*case("cluster-resource-quota"))
    assert (verdicts(plan, "quota"), problems(plan)) == ("nnnn", ["quota-exceeded"])
    assert plan["fit"]["quotas"][-1]["namespaces"] == ["blue-dev", "blue-test"]


def test_which_namespaces_a_cluster_resource_quota_selects():
    mine, web = shared({"annotations": {"owner": "me"}}), app("4")
    for owner, expected in (("me", "nnnn"), ("you", None)):
        namespace = manifest("v1", "Namespace", "default", annotations={"owner": owner})
        plan = planned(mine, namespace, web)
        assert (plan["fit"]["quota"] and verdicts(plan, "quota")) == expected
    assert judged(mine, web) == "????"
    assert "needs labels or annotations" in message(planned(shared({}), web), "invalid-field")


def test_a_running_cluster_resource_quota_names_its_namespaces():
    status = {
        "namespaces": [{"namespace": "default"}, {"namespace": "other"}],
        "total": {"used": {"requests.cpu": "3"}},
    }
    existing = [shared({"annotations": {"owner": "me"}}, **status), *pods_of("web", "a")]
    neighbour = running("n", "2", metadata={"namespace": "other"})
    for cluster in (existing, [snapshot(), *existing, neighbour]):
        assert [judged(app("1", n), existing=cluster) for n in (1, 2)] == ["yyyy", "nnnn"]
