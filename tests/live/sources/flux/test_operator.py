"""The Flux Operator's FluxInstance and ResourceSet."""

from pathlib import Path

import pytest
import yaml

from support.builders import manifest, policy_data
from support.flux import holding, instance, kustomization, put, read, replicas, text, web

pytestmark = pytest.mark.usefixtures("cli")
API = "fluxcd.controlplane.io/v1"
SYNC = {"kind": "GitRepository", "url": "https://example.com/a.git", "ref": "refs/heads/main"}
TEAMS = [{"team": "red", "pods": 2}, {"team": "blue", "pods": 3}]
EACH_TEAM = web("web-<< inputs.team >>", "<< inputs.pods | int >>")


def resource_set(**spec):
    return manifest(API, "ResourceSet", "web", spec, namespace="shop")


def provider(name, kind="Static", **values):
    spec = {"type": kind, "defaultValues": values}
    data = manifest(API, "ResourceSetInputProvider", name, spec, namespace="shop")
    data["metadata"]["labels"] = {"a": "b"}
    return data


@pytest.mark.parametrize("path", [".", "cluster"])
def test_an_instance_deploys_its_path_which_may_hold_the_instance(cli, path):
    text("apps/web.yaml", web(replicas=4))
    put("cluster/flux.yaml", instance(sync=SYNC | {"path": "cluster"}))
    put("cluster/apps.yaml", kustomization("./apps", targetNamespace="shop"))
    plan = cli("plan", path, "-o", "json").json
    assert [(each["namespace"], each["name"]) for each in plan["workloads"]] == [("shop", "web")]
    assert plan["totals"]["declared"]["pods"] == 4
    (finding,) = plan["findings"]
    assert "the pods of Flux's controllers" in finding["message"]
    assert cli("write", path, "--check").status == 0


def test_an_instance_patches_its_kustomization_and_names_its_source():
    text("apps/web.yaml", web(replicas="${PODS}"))
    setting = "- {op: add, path: /spec/postBuild, value: {substitute: {PODS: '6'}}}"
    patches = [
        {"patch": web("helm-controller")},
        {"target": {"kind": "Kustomization"}, "patch": setting},
    ]
    sync = SYNC | {"path": "apps", "name": "fleet"}
    put("cluster/flux.yaml", instance(sync=sync, kustomize={"patches": patches}))
    text("more/web.yaml", web("more"))
    fleet = {"kind": "GitRepository", "name": "fleet"}
    put("cluster/more.yaml", kustomization("./more", "more", sourceRef=fleet))
    contents = read("cluster", repositories=((SYNC["url"], "."),))
    assert (replicas(contents), contents.findings) == ({"None/web": 6, "None/more": 1}, [])


@pytest.mark.parametrize(
    "spec",
    [
        {"resources": [yaml.safe_load(EACH_TEAM)]},
        {"resourcesTemplate": EACH_TEAM},
        {"steps": [{"name": "a", "resourcesTemplate": EACH_TEAM}]},
    ],
    ids=lambda spec: next(iter(spec)),
)
def test_a_set_gives_its_objects_once_for_each_input(spec):
    put("cluster/set.yaml", resource_set(inputs=TEAMS, **spec))
    contents = read("cluster")
    assert (replicas(contents), contents.uncounted) == ({"None/web-red": 2, "None/web-blue": 3}, [])


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("<< inputs.name | slugify >>", "r-and-d-shop"),
        ("<< inputs.name | repeat 6 | slugify | len >>", "59"),
        ("{{ .Values.a }}{<< inputs.provider.name >>}", "{{ .Values.a }}{web}"),
        ('<< get inputs "gone" | default ">> inputs" >>', ">> inputs"),
        ("<< range $each := inputs.list >><< $each.a >><< .a >><< inputs.top >><< end >>", "xx7"),
        ("a  <<- /* inputs.gone */ ->>  b", "ab"),
    ],
)
def test_templates_mean_what_they_mean_to_the_operator(template, filled):
    made = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  a: |-\n    {template}"
    inputs = [{"name": "R & D/shop!", "list": [{"a": "x"}], "top": 7}]
    put("cluster/set.yaml", resource_set(inputs=inputs, resourcesTemplate=made))
    assert read("cluster").documents[-1].data["data"] == {"a": filled}


def test_the_first_of_one_name_stays_and_a_disabled_one_goes():
    switch = '<< if eq inputs.team "red" >>enabled<< else >>disabled<< end >>'
    optional = yaml.safe_load(EACH_TEAM)
    optional["metadata"]["annotations"] = {"fluxcd.controlplane.io/reconcile": switch}
    shared = yaml.safe_load(web("shared", "<< inputs.pods >>"))
    put("cluster/set.yaml", resource_set(inputs=TEAMS, resources=[optional, shared]))
    assert replicas(read("cluster")) == {"None/web-red": 2, "None/shared": 2}


def test_static_providers_are_flattened_or_permuted():
    chosen = [{"selector": {"matchLabels": {"a": "b"}}}]
    put("cluster/inputs.yaml", provider("green-one", team="green", pods=5))
    spec = {"inputs": TEAMS, "inputsFrom": chosen}
    put("cluster/set.yaml", resource_set(**spec, resourcesTemplate=EACH_TEAM))
    assert list(replicas(read("cluster")).values()) == [2, 3, 5]
    both = web("<< inputs.web.team >>", "<< mul inputs.web.pods inputs.green_one.pods >>")
    spec |= {"inputStrategy": {"name": "Permute"}, "resourcesTemplate": both}
    put("cluster/set.yaml", resource_set(**spec))
    assert replicas(read("cluster")) == {"None/red": 10, "None/blue": 15}


@pytest.mark.parametrize(
    ("spec", "reason", "counted"),
    [
        ({"inputs": [{"team": "red"}]}, 'an input has no "pods"', 0),
        ({"inputs": TEAMS, "inputsFrom": [{"name": "pulls"}]}, "not static", 2),
        ({"inputsFrom": [{"name": "gone"}]}, "not in the input (gone)", 0),
        ({"inputs": ["red"]}, "an input must be a mapping", 0),
        ({"resourcesTemplate": '<< include "a" . >>'}, 'no function "include"', 0),
        ({"resourcesTemplate": "<< inputs.a"}, "has no >>", 0),
        ({"resourcesTemplate": "a: ["}, "gives no valid objects", 0),
    ],
)
def test_what_a_set_cannot_give_is_named(spec, reason, counted):
    put("cluster/inputs.yaml", provider("pulls", "GitHubPullRequest"))
    put("cluster/set.yaml", resource_set(**{"resourcesTemplate": EACH_TEAM} | spec))
    contents = read("cluster")
    assert reason in contents.uncounted[0].reason
    assert len(replicas(contents)) == counted


def test_a_set_deploys_kustomizations_with_copied_variables():
    text("apps/web.yaml", web(replicas="${PODS}"))
    copy = holding("ConfigMap", "own", "flux-system")
    copy["metadata"]["annotations"] = {"fluxcd.controlplane.io/copyFrom": "shop/settings"}
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "own"}]}
    team = "<< inputs.team >>"
    each = kustomization("./apps", team, targetNamespace=team, postBuild=variables)
    settings = holding("ConfigMap", "settings", PODS="4")
    put("cluster/set.yaml", resource_set(inputs=TEAMS, resources=[copy, each]), settings)
    assert replicas(read(".")) == {"red/web": 4, "blue/web": 4}


def test_a_size_is_written_to_its_input_and_never_to_a_shared_template(cli):
    inputs = [{"team": team, "memory": "1Gi"} for team in ("red", "blue")]
    template = yaml.safe_load(web("web-<< inputs.team >>", memory="<< inputs.memory >>"))
    put("cluster/set.yaml", resource_set(inputs=inputs, resources=[template]))
    assert cli("write", "cluster", "--request", "web-blue/app:memory=2Gi").status == 0
    written = Path("cluster/set.yaml").read_text()
    assert [each["memory"] for each in yaml.safe_load(written)["spec"]["inputs"]] == ["1Gi", "2Gi"]
    assert cli("write", "cluster", "--request", "web-blue/app:cpu=2").status != 0
    assert Path("cluster/set.yaml").read_text() == written


def test_a_secret_in_an_input_is_not_shown(cli):
    template = yaml.safe_load(web(memory="<< inputs.memory | upper >>"))
    put("apps/set.yaml", resource_set(inputs=[{"memory": "${WORD}"}], resources=[template]))
    variables = {"substituteFrom": [{"kind": "Secret", "name": "s"}]}
    secret = holding("Secret", "s", "flux-system", WORD="hunter2")
    put("cluster/apps.yaml", kustomization("./apps", postBuild=variables), secret)
    result = cli("plan", "cluster")
    assert result.status == 1
    assert "hunter2" not in result.out.lower()


def test_what_a_policy_derives_is_not_written_and_is_named(cli):
    put(
        "cluster/set.yaml",
        resource_set(inputs=TEAMS, resourcesTemplate=EACH_TEAM.replace("cpu: 100m", "")),
    )
    general = {"name": "general", "default": True, "cpuPerGi": "250m"}
    put("podsize.yaml", policy_data() | {"spec": {"classes": [general]}})
    result = cli("write", "cluster")
    assert (result.status, (result.out + result.err).count("not-in-template")) == (0, 1)
