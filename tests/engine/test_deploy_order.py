"""Pods that need an object which their deploy applies later."""

import pytest

from support.builders import container, deployment, manifest, message, planned, template, write_yaml
from support.fit import node, quota, rehearsed

ARGO, WAVE = "argocd.argoproj.io/hook", "argocd.argoproj.io/sync-wave"
HELM, WEIGHT = "helm.sh/hook", "helm.sh/hook-weight"
USES = {"serviceAccountName": "m"}
WEB = deployment(container(requests={"cpu": "1"}))


def job(marks, pod=USES, **fields):
    spec = template(container(requests={"cpu": "1"}, **fields), restartPolicy="Never", **pod)
    return manifest("batch/v1", "Job", "migrate", {"template": spec}, annotations=marks)


def account(marks=None, name="m"):
    return manifest("v1", "ServiceAccount", name, annotations=marks)


@pytest.mark.parametrize(
    ("own", "other", "stalls"),
    [
        ({ARGO: "PreSync"}, None, True),
        ({ARGO: "PreSync"}, {WAVE: "-5"}, True),
        ({ARGO: "PreSync"}, {ARGO: "PreSync", WAVE: "1"}, True),
        ({ARGO: "PreSync"}, {ARGO: "PreSync"}, False),
        ({ARGO: "PreSync"}, {HELM: "pre-upgrade"}, False),
        ({ARGO: "Sync"}, None, False),
        ({ARGO: "PostSync"}, {WAVE: "9"}, False),
        ({WAVE: "-1"}, None, True),
        ({HELM: "pre-install"}, None, True),
        ({HELM: "pre-install"}, {HELM: "pre-upgrade"}, True),
        ({HELM: "pre-install"}, {HELM: "pre-install", WEIGHT: "-1"}, False),
        ({HELM: "pre-upgrade"}, None, False),
        ({HELM: "post-install"}, None, False),
        (None, {ARGO: "PostSync"}, False),
    ],
)
def test_the_order_on_a_first_install(own, other, stalls):
    result = rehearsed(job(own), account(other), node("a"))
    assert result.outcome == ("stalls" if stalls else "completes")
    assert result.problems == [("error", "release-stalls")] * stalls


@pytest.mark.parametrize(
    ("hook", "needed"),
    [
        ({"pod": {"priorityClassName": "m"}}, ("scheduling.k8s.io/v1", "PriorityClass")),
        ({"pod": {"runtimeClassName": "m"}}, ("node.k8s.io/v1", "RuntimeClass")),
        ({"pod": {"volumes": [{"name": "v", "secret": {"secretName": "m"}}]}}, ("v1", "Secret")),
        ({"envFrom": [{"configMapRef": {"name": "m"}}]}, ("v1", "ConfigMap")),
    ],
)
def test_other_objects_that_a_pod_needs(hook, needed):
    plan = planned(job({ARGO: "PreSync"}, **hook), manifest(*needed, "m", value=1))
    assert f"without {needed[1]} m" in message(plan, "release-stalls")


def test_an_optional_object_holds_nothing_up():
    hook = job({ARGO: "PreSync"}, envFrom=[{"configMapRef": {"name": "m", "optional": True}}])
    assert rehearsed(hook, manifest("v1", "ConfigMap", "m"), node("a")).outcome == "completes"


@pytest.mark.parametrize(
    ("kinds", "there", "outcome"),
    [(["ServiceAccount"], [], "stalls"), ([], [], "unknown"), ([], [account()], "completes")],
)
def test_an_upgrade_depends_on_what_the_cluster_has(kinds, there, outcome):
    listed = manifest("podsize.dev/v1", "Snapshot", "coverage", {"version": 1, "kinds": kinds})
    existing = [listed, node("a"), WEB, *there]
    result = rehearsed(job({HELM: "pre-upgrade"}), account(), WEB, existing=existing)
    assert result.outcome == outcome


def test_another_application_may_go_first(cli, tmp_path):
    def application(name):
        source = {"repoURL": "https://git.example/deploy.git", "path": name}
        spec = {"source": source, "destination": {"name": "in-cluster", "namespace": "shop"}}
        return manifest("argoproj.io/v1alpha1", "Application", name, spec)

    write_yaml(tmp_path / "one" / "all.yaml", job({ARGO: "PreSync"}))
    write_yaml(tmp_path / "two" / "all.yaml", account())
    write_yaml(tmp_path / "apps.yaml", application("one"), application("two"), node("a"))
    plan = cli("plan", "apps.yaml", "-o", "json").json
    assert (len(plan["workloads"]), plan["fit"]["rehearsal"]["outcome"]) == (1, "completes")


def test_a_quota_alone_does_not_show_that_the_account_is_missing():
    result = rehearsed(job({ARGO: "PreSync"}), account(), quota({"pods": "9"}))
    assert result.problems == [("warning", "release-stalls")]
