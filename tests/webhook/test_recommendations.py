import json

import pytest
from msgspec.structs import replace

from podsize import PodsizeError
from podsize._policy.overrides.flags import Resize
from podsize._webhook.reviewing.owners import Owner
from podsize._webhook.reviewing.recommendations import read_recommendations

from support.builders import ROOT, container, deployment, limit_range, policy_data, write_yaml
from support.webhook import GENERAL, Server, pod

APP = container("app", {"cpu": "100m", "memory": "100Mi"}, {"cpu": "200m", "memory": "300Mi"})
LWS = "leaderworkerset.sigs.k8s.io"


def advice(workload="web", kind=None, pod_set=None, limits=None, current=None, **requests):
    return {
        "namespace": "default",
        "kind": kind,
        "workload": workload,
        "podSet": pod_set,
        "container": "app",
        "current": current,
        "recommended": {"requests": requests or {"cpu": "300m"}, "limits": limits or {}},
        "reasons": ["keys that the webhook does not know are ignored"],
    }


def owned(kind, name, labels=None):
    reference = {"kind": kind, "name": name, "controller": True}
    return pod(APP, metadata={"ownerReferences": [reference], "labels": labels or {}})


@pytest.mark.parametrize(
    ("workload", "arrived"),
    [
        (("web", "Pod", "main"), pod(APP)),
        (("a-b", "Deployment", "main"), owned("ReplicaSet", "a-b-7", {"pod-template-hash": "7"})),
        (("a", None, None), owned("ReplicaSet", "a-7", {"pod-template-hash": "7"})),
        (("a", "Rollout", "main"), owned("ReplicaSet", "a-7", {"rollouts-pod-template-hash": "7"})),
        (("a-7", "ReplicaSet", "main"), owned("ReplicaSet", "a-7")),
        (("db", "StatefulSet", "main"), owned("StatefulSet", "db")),
        (("logs", "DaemonSet", None), owned("DaemonSet", "logs")),
        (("once", "Job", "main"), owned("Job", "once")),
        (("nightly", "CronJob", "main"), owned("Job", "nightly-29123456")),
        (("mine", "Widget", "cogs"), owned("Widget", "mine")),
        (
            ("set", "JobSet", "workers"),
            owned(
                "Job",
                "set-workers-0",
                {
                    "jobset.sigs.k8s.io/jobset-name": "set",
                    "jobset.sigs.k8s.io/replicatedjob-name": "workers",
                },
            ),
        ),
        (
            ("llm", "LeaderWorkerSet", "worker"),
            owned("StatefulSet", "llm-0", {f"{LWS}/name": "llm", f"{LWS}/worker-index": "2"}),
        ),
        (
            ("train", "PyTorchJob", "Worker"),
            owned("PyTorchJob", "train", {"training.kubeflow.org/replica-type": "worker"}),
        ),
        (
            ("ray", "RayJob", "head"),
            owned("RayCluster", "ray-raycluster-ab1cd", {"ray.io/node-type": "head"}),
        ),
        (
            ("k8s", "Prometheus", "main"),
            owned(
                "StatefulSet",
                "prometheus-k8s-shard-1",
                {"app.kubernetes.io/managed-by": "prometheus-operator"},
            ),
        ),
        (("f", "Function", "main"), owned("StatefulSet", "f-function", {"component": "function"})),
    ],
)
def test_a_pod_is_resized_in_proportion_by_its_workloads_advice(workload, arrived):
    server = Server(advice=[advice(*workload)])
    answer = server.review(arrived)
    assert answer.resources() == {
        "requests": {"cpu": "300m", "memory": "100Mi"},
        "limits": {"cpu": "600m", "memory": "300Mi"},
    }
    assert server.review(answer.pod).patch == []


@pytest.mark.parametrize(
    ("entry", "arrived"),
    [
        (advice("api"), owned("ReplicaSet", "api-gateway-7", {"pod-template-hash": "7"})),
        (advice("api"), owned("ReplicaSet", "api-gateway")),
        (advice("api"), owned("Job", "api-migrate")),
        (advice("db", "Deployment"), owned("StatefulSet", "db")),
        (advice("r", "RayCluster", "head"), owned("RayCluster", "r", {"ray.io/group": "small"})),
        ({**advice(), "namespace": "other"}, pod(APP)),
        ({**advice(), "container": "other"}, pod(APP)),
        ({**advice(), "recommended": None}, pod(APP)),
    ],
)
def test_other_pods_are_not(entry, arrived):
    assert Server(advice=[entry]).review(arrived).patch == []


def test_a_limit_above_the_proportional_one_is_honoured():
    server = Server(advice=[advice(memory="110Mi", limits={"memory": "500Mi"})])
    answer = server.review(pod(APP))
    assert answer.resources()["limits"]["memory"] == "500Mi"
    assert server.review(answer.pod).patch == []


def test_advice_for_requests_only_keeps_the_limit():
    entry = advice(cpu="150m", limits={"cpu": "200m"}, current=APP["resources"])
    resources = Server(advice=[entry]).review(pod(APP)).resources()
    assert (resources["requests"]["cpu"], resources["limits"]["cpu"]) == ("150m", "200m")


CUT = advice(
    cpu="131m",
    memory="1664Mi",
    limits={"memory": "1664Mi"},
    current={"requests": {"cpu": "2", "memory": "4Gi"}, "limits": {"memory": "4Gi"}},
)


def sized(cpu="2", memory="4Gi", limit=None, annotations=None, **limits):
    app = container("app", {"cpu": cpu, "memory": memory}, {"memory": limit or memory, **limits})
    return pod(app, annotations=annotations)


@pytest.mark.parametrize(
    ("arrived", "change"),
    [
        (sized(memory="8Gi"), "memory request is 8Gi, and the advice was for 4Gi"),
        (sized(limit="8Gi"), "memory limit is 8Gi, and the advice was for 4Gi"),
        (sized(cpu="3"), "cpu request is 3, and the advice was for 2"),
        (pod(container("app", {"cpu": "2", "memory": "4Gi"})), "memory limit is none"),
    ],
)
def test_a_size_that_someone_changed_after_the_advice_stays(arrived, change):
    answer = Server(advice=[CUT]).review(arrived)
    assert (answer.patch, answer.codes) == ([], ["advice-outdated"])
    assert change in answer.warnings[0]


def test_a_size_that_an_annotation_raised_after_the_advice_stays():
    answer = Server(advice=[CUT]).review(sized(annotations={"podsize.dev/memory": "8Gi"}))
    assert answer.resources()["requests"] == {"cpu": "2", "memory": "8Gi"}
    assert answer.codes == ["advice-outdated"]


@pytest.mark.parametrize(
    "arrived", [sized(), sized("2000m", "4096Mi"), sized(cpu="131m"), sized("131m", "1664Mi")]
)
def test_advice_holds_while_it_is_pending_or_written_and_on_a_second_call(arrived):
    server = Server(advice=[CUT])
    answer = server.review(arrived)
    assert (answer.resources(), answer.codes) == (CUT["recommended"], [])
    again = server.review(answer.pod)
    assert (again.patch, again.codes) == ([], [])


@pytest.mark.parametrize("knows_cluster", [True, False])
@pytest.mark.parametrize("limits", [{}, {"memory": "1Gi"}])
def test_a_limit_ranges_default_is_no_change_whether_or_not_recommend_knew_it(
    limits, knows_cluster
):
    current = {"requests": {"cpu": "1", "memory": "512Mi"}, "limits": limits}
    entry = advice(cpu="300m", memory="512Mi", limits=limits, current=current)
    note = "LimitRanger plugin set: memory limit for container app"
    app = container("app", current["requests"], {"memory": "1Gi"})
    cluster = [limit_range(default={"memory": "1Gi"})] if knows_cluster else None
    server = Server(advice=[entry], cluster=cluster)
    answer = server.review(pod(app, annotations={"kubernetes.io/limit-ranger": note}))
    assert (answer.resources()["requests"]["cpu"], answer.codes) == ("300m", [])
    assert server.review(answer.pod).patch == []


def test_advice_that_was_made_for_the_policys_sizes_applies():
    current = {"requests": {"cpu": "250m", "memory": "1Gi"}, "limits": {"memory": "1Gi"}}
    entry = advice(cpu="100m", memory="2Gi", limits={"memory": "2Gi"}, current=current)
    answer = Server(GENERAL, advice=[entry]).review(pod())
    assert (answer.resources(), answer.codes) == (entry["recommended"], ["limit-added"])


@pytest.mark.parametrize(
    "memory", [{"memory": "50Mi"}, {"memory": "150Mi", "limits": {"memory": "200Mi"}}]
)
def test_advice_that_knew_no_current_sizes_raises_but_lowers_nothing(memory):
    server = Server(advice=[advice(cpu="300m", **memory)])
    answer = server.review(pod(APP))
    assert answer.resources() == {
        "requests": {"cpu": "300m", "memory": "100Mi"},
        "limits": {"cpu": "600m", "memory": "300Mi"},
    }
    assert answer.codes == ["advice-without-sizes"]
    assert server.review(answer.pod).patch == []


def test_a_cut_that_knew_no_current_sizes_is_applied_with_the_advice_for_review(tmp_path):
    (tmp_path / "advice.json").write_text(json.dumps({"recommendations": [advice(cpu="50m")]}))
    server = Server()
    found = read_recommendations(str(tmp_path / "advice.json"), include_review=True)
    server.config = replace(server.config, recommendations=found)
    assert server.review(pod(APP)).resources()["requests"]["cpu"] == "50m"


def test_a_request_whose_hpa_would_have_to_move_is_held():
    entry = advice(cpu="50m", memory="50Mi", current=APP["resources"])
    entry["targets"] = [{"resource": "cpu"}]
    answer = Server(advice=[entry]).review(pod(APP))
    assert answer.resources()["requests"] == {"cpu": "100m", "memory": "50Mi"}
    assert answer.codes == ["advice-needs-hpa"]


@pytest.mark.parametrize("strategy", ["default", "burstable"])
@pytest.mark.parametrize("cpu_limit", ["keep", "proportional", "none"])
@pytest.mark.parametrize("usage", ["0.4,9e8", "0.02,2e7"])
def test_pods_get_what_recommend_itself_advises(cli, tmp_path, strategy, cpu_limit, usage):
    write_yaml(tmp_path / "web.yaml", deployment(APP))
    write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[{"cpuLimit": cpu_limit}]))
    rows = (f"{1700000000 + 600 * n},default,web,web-7-a,app,{usage}\n" for n in range(2000))
    header = "timestamp,namespace,workload,pod,container,cpu,memory\n"
    (tmp_path / "usage.csv").write_text(header + "".join(rows))
    flags = "--usage=usage.csv", "-ojson", "--strategy", strategy
    (entry,) = cli("recommend", "web.yaml", *flags).json["recommendations"]
    server = Server(advice=[entry])
    answer = server.review(owned("ReplicaSet", "web-7", {"pod-template-hash": "7"}))
    assert answer.resources() == entry["recommended"] != entry["current"]
    assert server.review(answer.pod).patch == []


def test_a_file_of_the_first_release_is_applied_as_it_was():
    path = ROOT / "tests/stored/recommendations-v1.json"
    found = read_recommendations(str(path)).for_pod("default", [Owner("Deployment", "web")])
    assert found["app"].resizes == {
        "cpu": Resize(405, least_limit=810),
        "memory": Resize(1140 * 2**20 * 1000, least_limit=3420 * 2**20 * 1000),
    }


def test_a_file_of_the_first_release_may_have_no_advice_for_a_container():
    entries = json.loads((ROOT / "tests/stored/recommendations-v1-partial.json").read_text())
    server = Server(advice=entries["recommendations"])
    arrived = owned("ReplicaSet", "web-7", {"pod-template-hash": "7"})
    arrived["spec"]["containers"] = [container("app", APP["resources"]["requests"])]
    answer = server.review(arrived)
    assert answer.resources()["requests"] == {"cpu": "405m", "memory": "467Mi"}


def test_advice_stays_inside_the_limit_range():
    server = Server(advice=[advice()], cluster=[limit_range(max={"cpu": "400m"})])
    answer = server.review(pod(APP))
    assert (answer.resources()["requests"]["cpu"], answer.codes) == ("200m", ["clamped"])


def test_a_classs_cpu_follows_the_advised_memory():
    server = Server(GENERAL, advice=[advice(memory="2Gi")])
    answer = server.review(pod())
    assert answer.resources()["requests"] == {"cpu": "500m", "memory": "2Gi"}
    assert server.review(answer.pod).patch == []


def test_the_file_is_read(tmp_path):
    path = tmp_path / "advice.json"
    path.write_text(json.dumps({"schemaVersion": 1, "recommendations": [advice()], "later": 1}))
    found = read_recommendations(str(path)).for_pod("default", [Owner("Deployment", "web")])
    assert found["app"].resizes == {"cpu": Resize(300)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not the output of podsize recommend"),
        ({"workloads": []}, "not the output of podsize recommend"),
        ({"schemaVersion": 2, "recommendations": []}, ":2: schemaVersion is that of a newer"),
        ({"recommendations": {}}, "must be a list"),
        ({"recommendations": [{"namespace": "a"}]}, "workload is missing"),
        ({"recommendations": [advice(cpu="fast")]}, r":\d+: .*requests.cpu"),
        ({"recommendations": [advice(cpu="-1")]}, "must be at least 0"),
    ],
)
def test_a_bad_file_names_the_place_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "advice.json"
    path.write_text(content and json.dumps(content, indent=1))
    with pytest.raises(PodsizeError, match=f"advice.json.*{cause}"):
        read_recommendations(str(path))


@pytest.mark.parametrize(
    ("change", "include_review", "is_applied"),
    [("safe", False, True), (None, False, True), ("review", False, False), ("review", True, True)],
)
def test_advice_for_review_is_applied_only_on_request(tmp_path, change, include_review, is_applied):
    entry = advice() | ({"change": change} if change else {})
    (tmp_path / "advice.json").write_text(json.dumps({"recommendations": [entry]}))
    server = Server()
    found = read_recommendations(str(tmp_path / "advice.json"), include_review=include_review)
    server.config = replace(server.config, recommendations=found)
    assert bool(server.review(pod(APP)).patch) == is_applied
