"""What a sync adds to an Application's objects, what it refuses, and where its model ends."""

from pathlib import Path

import pytest
import yaml

from podsize._sources.argocd.syncing import as_synced

from support.argo import (
    OWN_CLUSTER,
    application,
    application_set,
    application_spec,
    counts,
    findings,
    plan_of,
    source,
    web_file,
    write,
)
from support.builders import write_yaml

HOOK = "argocd.argoproj.io/hook"


@pytest.fixture(autouse=True)
def web(cli):
    web_file("web/a.yaml")
    web_file("api/a.yaml", "api")


def managing(folder, options=("CreateNamespace=true",), **labels):
    policy = {"syncOptions": list(options), "managedNamespaceMetadata": {"labels": labels}}
    return application(source(folder), name=folder, syncPolicy=policy)


def namespace(**labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": labels}}


def labels_of_namespaces(cli, *objects):
    assert findings(plan_of(cli, *objects), "duplicate-object") == []
    rendered = yaml.safe_load_all(cli("render", "argocd").out)
    return [each["metadata"]["labels"] for each in rendered if each["kind"] == "Namespace"]


def test_managed_labels_join_those_that_others_give(cli):
    objects = managing("web", a="1"), managing("api", b="2"), namespace(c="3")
    assert labels_of_namespaces(cli, *objects) == [{"a": "1", "b": "2", "c": "3"}]
    before = Path("argocd/apps.yaml").read_text()
    assert cli("write", "argocd", "--request", "memory=1Gi").status == 0
    assert "1Gi" in Path("web/a.yaml").read_text()
    assert Path("argocd/apps.yaml").read_text() == before


def test_an_applications_own_namespace_wins_whole(cli):
    write_yaml(Path("web/namespace.yaml"), namespace(c="3"))
    assert labels_of_namespaces(cli, managing("web", a="1")) == [{"c": "3"}]


def test_managed_labels_need_create_namespace(cli):
    assert labels_of_namespaces(cli, managing("web", (), a="1")) == []


@pytest.mark.parametrize(
    ("annotations", "phases"),
    [
        ({"helm.sh/hook": "pre-install, pre-upgrade,post-install"}, "PreSync,PostSync"),
        ({"helm.sh/hook": "post-upgrade,unknown", HOOK: "misspelt"}, "PostSync"),
        ({"helm.sh/hook": "pre-install", HOOK: "Skip"}, "Skip"),
        ({"helm.sh/hook": "test"}, None),
    ],
)
def test_helms_hooks_get_argo_cds_phases(annotations, phases):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"annotations": annotations}}
    assert as_synced(job, "shop")["metadata"]["annotations"].get(HOOK) == phases


@pytest.mark.parametrize(
    ("name", "text", "is_refused"),
    [
        ("x.json", "{} {}", True),
        ("x.json", "{a: 1}", True),
        ("x.json", "", True),
        ("x.json", '\ufeff{"title": "a dashboard"}', False),
        ("x.yaml", "kind: ConfigMap\n---\nreplicas: 1", True),
        ("x.yaml", "items: [{apiVersion: v1, kind: Pod, metadata: {}}]", True),
        ("x.yaml", "replicas: 1\n---\n- a", False),
        ("x.yaml", "a: [", False),
    ],
)
def test_a_file_that_argo_cd_cannot_read_stops_its_directory(cli, name, text, is_refused):
    write(f"web/{name}", text)
    plan = plan_of(cli, application(source("web")))
    assert (len(findings(plan, "operator-refuses")), len(counts(plan))) == (
        is_refused,
        not is_refused,
    )


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        (application(source("web"), destination={"name": "a", "server": OWN_CLUSTER}), "both"),
        (application(source("web"), destination={"name": ""}), "no name and no server"),
        (application({"repoURL": "https://charts.invalid", "chart": "a"}), "a targetRevision"),
    ],
)
def test_an_application_that_argo_cd_refuses(cli, refused, cause):
    plan = plan_of(cli, refused)
    assert (counts(plan), cause in findings(plan, "operator-refuses")[0]["message"]) == ({}, True)


def ignoring(key, entry, options=("RespectIgnoreDifferences=true",)):
    policy = {"syncOptions": list(options)}
    return application(source("web"), syncPolicy=policy, ignoreDifferences=[{key: [entry]}])


def a_set(**spec):
    generators = [{"list": {"elements": [{"a": "b"}]}}]
    return application_set(generators, "web", application_spec(source("web")), **spec)


@pytest.mark.parametrize(
    ("deployer", "is_named"),
    [
        (ignoring("jsonPointers", "/spec/template/spec/containers/0/resources"), True),
        (ignoring("jqPathExpressions", ".spec.template.spec.containers[]?"), True),
        (ignoring("jqPathExpressions", ".spec.template.spec.containers[].resources", ()), False),
        (ignoring("jqPathExpressions", ".spec.template.spec.containers[].image"), False),
        (ignoring("jsonPointers", "/spec/replicas"), False),
        (ignoring("jsonPointers", "/a", ("Replace=true", "Force=true")), True),
        (ignoring("jsonPointers", "/a", ("Replace=true",)), False),
        (a_set(syncPolicy={"applicationsSync": "create-only"}), True),
        (a_set(syncPolicy={"applicationsSync": "create-update"}), False),
        (a_set(ignoreApplicationDifferences=[{"jsonPointers": ["/spec/source/helm"]}]), True),
        (a_set(ignoreApplicationDifferences=[{"jsonPointers": ["/spec/syncPolicy"]}]), False),
    ],
)
def test_a_field_that_is_not_modelled_is_named_once(cli, deployer, is_named):
    plan = plan_of(cli, deployer)
    assert (counts(plan), len(findings(plan, "not-counted"))) == ({"shop/web": 1}, is_named)
