"""What the webhook does to one pod. tests/live repeats the main cases with the API server."""

import pytest

from support.builders import container, limit_range, manifest
from support.webhook import GENERAL, MARK, Server, pod

SIZED = {"requests": {"cpu": "250m", "memory": "1Gi"}, "limits": {"memory": "1Gi"}}
LIMITS = limit_range(
    default={"cpu": "200m", "memory": "256Mi"}, defaultRequest={"cpu": "100m", "memory": "128Mi"}
)
URGENT = manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=9)
NOT_READY = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}


def defaulted(name="app"):
    return container(name, {"cpu": "100m", "memory": "128Mi"}, {"cpu": "200m", "memory": "256Mi"})


def note(name="app"):
    clauses = (f"cpu, memory {side} for container {name}" for side in ("request", "limit"))
    return {"kubernetes.io/limit-ranger": "LimitRanger plugin set: " + "; ".join(clauses)}


def sent(fields):
    return {"managedFields": [{"fieldsV1": fields}]}


def test_a_bare_pod_gets_its_class_and_a_mark():
    answer = Server(GENERAL).review(pod())
    assert answer.resources() == SIZED
    assert [op["path"] for op in answer.patch] == [
        "/metadata/annotations",
        "/spec/containers/0/resources",
    ]
    assert answer.response["patchType"] == "JSONPatch"
    assert answer.codes == ["limit-added"]


def test_a_pod_that_needs_nothing_gets_no_patch_and_no_warning():
    declared = pod(container("app", {"cpu": 0.5, "memory": "1024Mi"}))
    assert Server(GENERAL).review(declared).response == {"uid": "the-uid", "allowed": True}


def test_annotations_apply_with_no_policy():
    answer = Server().review(pod(annotations={"podsize.dev/memory.app": "2Gi"}))
    assert answer.resources() == {"requests": {"memory": "2Gi"}, "limits": {"memory": "2Gi"}}
    assert answer.patch[0]["path"] == "/metadata/annotations/podsize.dev~1patched"


@pytest.mark.parametrize("cluster", [None, [LIMITS]])
def test_defaults_are_replaced_but_not_removed_and_only_once(cluster):
    server = Server(GENERAL, cluster=cluster)
    first = server.review(pod(defaulted(), annotations=note()))
    assert first.resources() == {
        "requests": {"cpu": "200m", "memory": "1Gi"},
        "limits": {"cpu": "200m", "memory": "1Gi"},
    }
    assert first.codes == ["clamped"]
    assert server.review(first.pod).patch == []


@pytest.mark.parametrize("cluster", [None, [LIMITS]])
def test_a_sidecar_injected_later_is_sized_and_the_rest_stays(cluster):
    server = Server(GENERAL, cluster=cluster)
    first = server.review(pod(defaulted(), annotations=note()))
    first.pod["spec"]["containers"].insert(0, defaulted("proxy"))
    first.pod["metadata"]["annotations"].update(note("proxy"))
    second = server.review(first.pod)
    assert second.resources(0) == second.resources(1) == first.resources(1)
    assert server.review(second.pod).patch == []


def test_values_that_only_look_like_defaults_stay():
    resources = {"f:cpu": {}, "f:memory": {}}
    fields = {'k:{"name":"app"}': {"f:resources": {"f:requests": resources, "f:limits": resources}}}
    copied = pod(
        defaulted(), annotations=note(), metadata=sent({"f:spec": {"f:containers": fields}})
    )
    assert Server(GENERAL, cluster=[LIMITS]).review(copied).patch == []
    assert Server(GENERAL, cluster=[LIMITS]).review(pod(defaulted())).patch == []
    assert Server(GENERAL, cluster=[]).review(pod(defaulted(), annotations=note())).patch == []


def test_a_default_request_stays_under_a_limit_that_another_webhook_added():
    noted = {"kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu request for container app"}
    arrived = pod(container("app", {"cpu": "100m"}, {"cpu": "3"}), annotations=noted)
    assert Server(cluster=[limit_range(defaultRequest={"cpu": "100m"})]).review(arrived).patch == []


def test_a_pod_with_no_room_for_the_mark_is_left_alone():
    answer = Server(GENERAL).review(pod(annotations={"a": "é" * (128 * 1024 - 10)}))
    assert (answer.patch, answer.codes) == ([], ["cannot-size"])


def test_a_copy_of_a_marked_pod_counts_as_declared():
    copy = Server(GENERAL).review(pod()).pod
    copy["metadata"] |= sent({"f:metadata": {"f:annotations": {f"f:{MARK}": {}}}})
    assert Server({**GENERAL, "memory": {"default": "2Gi"}}).review(copy).patch == []
    strict = Server({**GENERAL, "memory": {"max": "512Mi"}}, enforce=True)
    assert not strict.review(copy).response["allowed"]


@pytest.mark.parametrize("mark", ["true", "", "{", '{"v":2}', '{"v":1,"defaults":{"limits":1}}'])
def test_an_unreadable_mark_excuses_nothing(mark):
    assert Server(GENERAL).review(pod(annotations={MARK: mark})).resources() == SIZED


def test_a_filled_in_pod_level_request_follows_its_containers():
    level = {"requests": {"memory": "100Mi"}, "limits": {"memory": "4Gi"}}
    arrived = pod(
        container("app", {"memory": "100Mi"}),
        annotations={"podsize.dev/memory": "1Gi"},
        resources=level,
    )
    answer = Server().review(arrived)
    assert answer.pod["spec"]["resources"]["requests"] == {"memory": "1Gi"}
    assert Server().review(answer.pod).patch == []


@pytest.mark.parametrize(
    ("annotations", "code"),
    [
        ({"podsize.dev/memory": "9Gi"}, "memory-out-of-bounds"),
        ({"podsize.dev/memory": "lots"}, "invalid-annotation"),
        ({"podsize.dev/class": "genral"}, "unknown-class"),
        ({"podsize.dev/class": "x", "podsize.dev/ignore": "unknown-class"}, "unknown-class"),
        ({"podsize.dev/class": "x", "kueue.x-k8s.io/workload": "w"}, "unknown-class"),
    ],
)
def test_violations_warn_and_are_denied_when_enforcing(annotations, code):
    policy = {"memory": {"max": "8Gi"}}
    warned = Server(GENERAL, **policy).review(pod(annotations=annotations))
    assert (warned.response["allowed"], warned.patch, warned.codes) == (True, [], [code])
    refused = Server(GENERAL, enforce=True, **policy).review(pod(annotations=annotations)).response
    assert (refused["allowed"], refused["status"]["code"]) == (False, 403)
    assert code in refused["status"]["message"]


def test_the_policy_excuses_a_workload_and_a_pod_silences_a_remark():
    server = Server(
        requireClass=True, ignore=[{"code": "class-required", "name": "web"}], enforce=True
    )
    assert server.review(pod()).response["allowed"]
    assert not server.review(pod(metadata={"name": "other"})).response["allowed"]
    quiet = pod(annotations={"podsize.dev/ignore": "limit-added"})
    assert Server(GENERAL).review(quiet).warnings == []


def test_an_annotation_for_a_container_yet_to_be_injected_is_no_violation():
    answer = Server(GENERAL, enforce=True).review(pod(annotations={"podsize.dev/memory.x": "1Gi"}))
    assert answer.resources() == SIZED
    assert "invalid-annotation" in answer.codes


def test_a_size_that_the_limit_range_refuses_is_not_applied():
    server = Server(cluster=[limit_range(max={"memory": "1Gi"})])
    arrived = pod(container("app", SIZED["limits"], SIZED["limits"]))
    arrived["metadata"]["annotations"] = {"podsize.dev/memory": "2Gi"}
    answer = server.review(arrived)
    assert (answer.patch, answer.codes) == ([], ["cannot-size"])


def test_a_priority_class_replaces_the_global_default_but_not_a_declared_one():
    usual = manifest("scheduling.k8s.io/v1", "PriorityClass", "usual", value=1, globalDefault=True)
    server = Server({**GENERAL, "priorityClassName": "urgent"}, cluster=[usual, URGENT])
    spec = {"priorityClassName": "usual", "priority": 1, "preemptionPolicy": "Never"}
    patched = server.review(pod(**spec)).pod["spec"]
    assert {key: patched[key] for key in spec if key in patched} == {"priorityClassName": "urgent"}
    declared = pod(metadata=sent({"f:spec": {"f:priorityClassName": {}}}), **spec)
    assert server.review(declared).codes == ["placement-conflict"]


@pytest.mark.parametrize("cluster", [None, []])
def test_classes_that_cannot_be_confirmed_are_not_set(cluster):
    placed = {**GENERAL, "priorityClassName": "urgent", "runtimeClassName": "sandbox"}
    answer = Server(placed, cluster=cluster, enforce=True).review(pod(priority=0))
    assert answer.pod["spec"] == {"containers": [container(resources=SIZED)], "priority": 0}
    assert answer.codes[:2] == ["missing-priority-class", "missing-runtime-class"]


def test_placement_joins_the_pods_own():
    tolerations = [{"key": "gpu", "operator": "Exists", "effect": ""}]
    server = Server({**GENERAL, "nodeSelector": {"a/b": "c"}, "tolerations": tolerations})
    own = {**NOT_READY, "tolerationSeconds": 300}
    answer = server.review(pod(nodeSelector={"zone": "1"}, tolerations=[own]))
    assert answer.patch[-2:] == [
        {"op": "add", "path": "/spec/nodeSelector/a~1b", "value": "c"},
        {"op": "add", "path": "/spec/tolerations/-", "value": tolerations[0]},
    ]
    del answer.pod["spec"]["tolerations"][1]["effect"]  # As the API server does.
    assert server.review(answer.pod).patch == []


def test_a_default_toleration_yields_to_the_classs():
    quick = {**NOT_READY, "tolerationSeconds": 20}
    arrived = pod(tolerations=[{**NOT_READY, "tolerationSeconds": 300}])
    answer = Server({**GENERAL, "tolerations": [quick]}).review(arrived)
    assert answer.pod["spec"]["tolerations"] == [quick]


@pytest.mark.parametrize(
    "arrived",
    [pod(nodeName="a"), pod(metadata={"ownerReferences": [{"kind": "DaemonSet", "name": "d"}]})],
)
def test_a_pod_that_has_its_node_is_sized_but_not_sent_elsewhere(arrived):
    answer = Server({**GENERAL, "nodeSelector": {"pool": "b"}}).review(arrived)
    assert answer.resources() == SIZED
    assert "nodeSelector" not in answer.pod["spec"]
    assert "pinned-to-node" in answer.codes


@pytest.mark.parametrize(
    "arrived",
    [
        pod(metadata={"labels": {"kueue.x-k8s.io/queue-name": "q"}}),
        pod(annotations={"kueue.x-k8s.io/workload": "job-a"}),
        pod(schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]),
        pod(annotations={"scheduling.k8s.io/group-name": "g"}),
        pod(metadata={"labels": {"scheduling.x-k8s.io/pod-group": "g"}}),
        pod(schedulerName="volcano"),
    ],
)
def test_pods_counted_from_their_template_are_left_alone(arrived):
    answer = Server(GENERAL, enforce=True).review(arrived)
    assert (answer.response["allowed"], answer.patch) == (True, [])
    assert answer.codes == ["counted-from-template"]
    assert "podsize render" in answer.warnings[0]


def test_a_mirror_pod_is_left_alone():
    mirror = pod(annotations={"kubernetes.io/config.mirror": "x", "podsize.dev/class": "none"})
    assert Server(GENERAL, enforce=True).review(mirror).response.keys() == {"uid", "allowed"}


def test_warnings_are_few_short_and_printable():
    annotations = {f"podsize.dev/{n}\x1b[2J\n{'x' * 400}": "" for n in range(30)}
    warnings = Server().review(pod(container("a", {"cpu": 1}), annotations=annotations)).warnings
    assert len(warnings) == 8
    assert all(text.isprintable() and len(text) <= 256 for text in warnings)
    assert "23 more findings" in warnings[-1]
