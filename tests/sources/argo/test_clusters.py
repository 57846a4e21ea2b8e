"""The clusters that Argo CD deploys to."""

from base64 import b64encode
from pathlib import Path

import pytest

from podsize._model.objects.document import Document
from podsize._model.objects.manifest import identify
from podsize._sources.argocd.mentioned_clusters import mentioned_clusters

from support.argo import (
    OWN_CLUSTER,
    application,
    application_set,
    application_spec,
    counts,
    findings,
    plan_of,
    reasons,
    source,
    web_file,
)
from support.builders import write_yaml

MARK = {"argocd.argoproj.io/secret-type": "cluster"}
PRODUCTION = {"selector": {"matchLabels": {"tier": "production"}}}


@pytest.fixture(autouse=True)
def web(cli):
    web_file("web/a.yaml")


def secret(name, server=None, namespace="argocd", **labels):
    values = {"name": name, "server": server or f"https://{name}.invalid", "config": "hush"}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": f"of-{name}", "namespace": namespace, "labels": MARK | labels},
        "data": {key: b64encode(text.encode()).decode() for key, text in values.items()},
    }


def fleet(settings, namespace="{{name}}", server="{{server}}", name="web-{{name}}", **spec):
    body = application_spec(source("web"), namespace=namespace, destination={"server": server})
    return application_set([{"clusters": settings}], name, body, **spec)


def policy(*clusters):
    spec = {"clusters": list(clusters)}
    write_yaml(
        Path("podsize.yaml"), {"apiVersion": "podsize.dev/v1", "kind": "Policy", "spec": spec}
    )


def places(plan):
    return {(each.get("environment"), each["namespace"]) for each in plan["workloads"]}


def test_without_a_selector_argo_cds_own_cluster_is_one_of_them(cli):
    plan = plan_of(cli, fleet({}), secret("eu"), secret("other", namespace="elsewhere"))
    assert places(plan) == {("eu", "eu"), ("in-cluster", "in-cluster")}
    assert "hush" not in str(plan)


def test_a_secret_for_the_own_cluster_takes_its_place(cli):
    assert counts(plan_of(cli, fleet({}), secret("hub", OWN_CLUSTER))) == {"hub/web": 1}


@pytest.mark.parametrize(("go", "dot"), [(False, ""), (True, ".")])
def test_the_policy_adds_clusters_and_a_secret_wins(cli, go, dot):
    labels = {"tier": "production", "team": "a"}
    policy({"name": "us", "labels": labels}, {"name": "eu", "labels": labels}, {"name": "test"})
    tags = (f"{{{{{dot}{key}}}}}" for key in ("metadata.labels.team", "server", "name"))
    plan = plan_of(cli, fleet(PRODUCTION, *tags, goTemplate=go), secret("eu", team="b"))
    assert (places(plan), plan["uncounted"]) == ({("eu", "b"), ("us", "a")}, [])


def test_a_cluster_by_name_and_by_server_is_one_environment(cli):
    destinations = {
        "a": {"name": "eu"},
        "b": {"server": "https://eu.invalid/"},
        "c": {"name": "us"},
    }
    apps = [
        application(source("web"), name=n, namespace=n, destination=d)
        for n, d in destinations.items()
    ]
    assert places(plan_of(cli, *apps, secret("eu"))) == {("eu", "a"), ("eu", "b"), ("us", "c")}


def test_clusters_that_are_not_known_are_asked_for(cli):
    plan = plan_of(cli, fleet({}))
    assert counts(plan) == {"in-cluster/web": 1}
    assert reasons(plan) == [("set", "Argo CD's other clusters are not known")]
    policy({"name": "in-cluster"})
    plan = plan_of(cli, fleet({}))
    assert (counts(plan), plan["uncounted"]) == ({"in-cluster/web": 1}, [])


def test_a_secret_for_the_own_cluster_alone_does_not_hide_that_others_are_meant(cli):
    hub, unknown = secret("hub", OWN_CLUSTER), [("set", "Argo CD's other clusters are not known")]
    assert reasons(plan_of(cli, fleet(PRODUCTION), hub)) == unknown
    naming = fleet({})
    both = [*naming["spec"]["generators"], {"list": {"elements": [{"name": "eu"}]}}]
    naming["spec"]["generators"] = [{"merge": {"mergeKeys": ["name"], "generators": both}}]
    assert reasons(plan_of(cli, naming, hub)) == unknown
    assert reasons(plan_of(cli, fleet({}), hub)) == []


def test_a_secret_that_an_application_deploys_counts(cli):
    write_yaml(Path("secrets/eu.yaml"), secret("eu", tier="production"))
    registers = application(source("secrets"), name="clusters", namespace="argocd")
    plan = plan_of(cli, fleet(PRODUCTION), registers)
    assert (counts(plan), plan["uncounted"]) == ({"eu/web": 1}, [])


def test_a_secret_that_cannot_be_read_is_named(cli):
    hidden = secret("us", tier="production") | {"data": {"name": "ENC[AES256_GCM,data:x]"}}
    plan = plan_of(cli, fleet(PRODUCTION), hidden, secret("eu", tier="production"))
    assert counts(plan) == {"eu/web": 1}
    assert reasons(plan) == [("set", "a cluster's Secret cannot be read (of-us)")]


def test_an_external_secret_that_spells_its_cluster_out(cli):
    data = {"name": "eu", "server": "https://eu.invalid", "config": "{{ .config }}"}
    template = {"metadata": {"labels": MARK | {"tier": "production"}}, "data": data}
    external = {"apiVersion": "external-secrets.io/v1", "kind": "ExternalSecret"}
    external |= {"metadata": {"name": "x"}, "spec": {"target": {"template": template}}}
    assert counts(plan_of(cli, fleet(PRODUCTION), external)) == {"eu/web": 1}


def test_a_selector_that_matches_no_cluster_has_a_note(cli):
    (note,) = findings(plan_of(cli, fleet(PRODUCTION), secret("eu")), "source-assumed")
    assert "no cluster that podsize knows" in note["message"]


def test_a_label_that_only_the_policy_lacks_is_no_error(cli):
    policy({"name": "eu", "labels": {"tier": "production"}})
    plan = plan_of(cli, fleet(PRODUCTION, "{{metadata.labels.team}}"))
    assert findings(plan, "operator-refuses") == []
    assert "lacks a parameter" in reasons(plan)[0][1]


def test_a_flat_list_is_one_application(cli):
    one = fleet(PRODUCTION | {"flatList": True}, "shop", OWN_CLUSTER, "web")
    clusters = [secret(name, tier="production") for name in ("eu", "us")]
    assert places(plan_of(cli, one, *clusters)) == {(None, "shop")}


def test_init_proposes_the_clusters_that_would_count_a_set(cli):
    chosen = fleet(PRODUCTION)
    chosen["spec"]["generators"][0]["selector"] = {"matchLabels": {"name": "eu"}}
    assert counts(plan_of(cli, chosen)) == {}
    assert cli("init", "argocd").status == 0
    text = Path("podsize.yaml").read_text()
    text = text.replace("# clusters:", "clusters:").replace('#   - {name: "eu"', '  - {name: "eu"')
    Path("podsize.yaml").write_text(text)
    assert places(plan_of(cli, chosen, flags=["--env", "eu"])) == {("eu", "eu")}


def test_the_clusters_that_sets_mention_have_the_labels_that_they_select():
    def mentioned(*generators):
        data = application_set(list(generators), "web", {})
        return {c.name: c.labels for c in mentioned_clusters([identify(Document(data), "")])}

    elements = {"list": {"elements": [{"nameNormalized": "eu"}]}}
    merged = {"mergeKeys": ["nameNormalized"], "generators": [{"clusters": PRODUCTION}, elements]}
    chosen = {"clusters": {}, "selector": {"matchLabels": {"name": "us"}}}
    assert mentioned({"merge": merged}, chosen) == {"eu": {"tier": "production"}, "us": {}}
    assert mentioned({"clusters": PRODUCTION}) == {"NAME": {"tier": "production"}}
    assert mentioned(elements) == {}
