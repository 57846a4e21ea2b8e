"""What Flux's controllers leave out, refuse or run besides, and how that depends on the version."""

import pytest
import yaml

from support.builders import manifest
from support.flux import (
    OWN,
    budget,
    chart,
    holding,
    instance,
    kustomization,
    put,
    read,
    release,
    replicas,
    source,
    text,
    web,
)

pytestmark = pytest.mark.usefixtures("cli")
GATE = "--feature-gates=Other=true,StrictPostBuildSubstitutions="


def own_source(**spec):
    return source("GitRepository", "flux-system", "flux-system", **spec)


def controller(name, version, *args):
    data = yaml.safe_load(web(name))
    data["metadata"]["namespace"] = "flux-system"
    container = data["spec"]["template"]["spec"]["containers"][0]
    container |= {"image": f"ghcr.io/fluxcd/{name}:{version}", "args": list(args)}
    return data


def marked(name, field, key, value):
    data = yaml.safe_load(web(name))
    data["metadata"][field] = {f"kustomize.toolkit.fluxcd.io/{key}": value}
    return data


def codes(plan):
    return [each["code"] for each in plan["findings"]]


@pytest.mark.parametrize(
    ("spec", "files", "is_built"),
    [
        ({"ignore": "/*\n!/apps"}, {}, False),
        ({"ignore": "/*\n!/apps\n!/lib/base"}, {}, True),
        ({"ignore": "web.yaml"}, {}, False),
        ({"ignore": "/apps/"}, {}, False),
        ({}, {"lib/.sourceignore": "base/"}, False),
        ({"ignore": "!base/"}, {"lib/.sourceignore": "base/"}, True),
        ({"sparseCheckout": ["apps"]}, {}, False),
        ({"sparseCheckout": ["apps", "./lib/"]}, {}, True),
        ({}, {".gitmodules": "[submodule 'a']\n\tpath = lib\n"}, False),
        ({"recurseSubmodules": True}, {".gitmodules": "[submodule 'a']\n\tpath = lib\n"}, True),
    ],
    ids=str,
)
def test_a_build_fails_on_what_its_source_leaves_out(spec, files, is_built):
    text("lib/base/web.yaml", web())
    put("lib/base/kustomization.yaml", {"resources": ["web.yaml"]})
    put("apps/kustomization.yaml", {"resources": ["../lib/base"]})
    for name, content in files.items():
        text(name, content)
    put("cluster/apps.yaml", own_source(**spec), kustomization("./apps"))
    contents = read("cluster")
    assert bool(replicas(contents)) == is_built
    causes = ["leaves out of the artifact" in each.cause for each in contents.uncounted]
    assert causes == ([] if is_built else [True])


def test_a_chart_that_its_source_ignores_is_not_counted():
    chart()
    put("cluster/apps.yaml", own_source(ignore="/charts"), release())
    assert "leaves out of the artifact" in read("cluster").uncounted[0].cause


def test_a_chart_is_rendered_without_the_templates_that_its_source_ignores():
    chart()
    text("charts/web/templates/debug.yaml", web("debug"))
    put("cluster/apps.yaml", own_source(ignore="debug.yaml"), release())
    assert replicas(read("cluster")) == {"shop/web": 1}


def test_skipped_objects_are_not_planned(cli):
    skipped = [
        marked("a", "annotations", "ssa", "Ignore"),
        marked("b", "labels", "reconcile", "disabled"),
    ]
    put("apps/web.yaml", *skipped, marked("web", "annotations", "ssa", "Merge"))
    put("cluster/apps.yaml", kustomization("./apps", targetNamespace="shop"), budget())
    plan = cli("plan", ".", "-o", "json").json
    assert [each["name"] for each in plan["workloads"]] == ["web"]
    assert (plan["fit"]["quota"]["declared"], set(codes(plan))) == ("fits", {"source-assumed"})


STRICT_PATCH = {"target": {"name": "kustomize-controller"}, "patch": f"- value: {GATE}true"}


@pytest.mark.parametrize(
    ("installs", "code", "status"),
    [
        ([], "not-counted", 0),
        ([controller("kustomize-controller", "v1.9.4")], "operator-refuses", 1),
        ([controller("kustomize-controller", "v1.9.4", f"{GATE}false")], "value-assumed", 0),
        ([controller("kustomize-controller", "v1.8.2")], "value-assumed", 0),
        ([controller("kustomize-controller", "v1.4.0", f"{GATE}true")], "operator-refuses", 1),
        ([instance("2.x")], "operator-refuses", 1),
        ([instance("2.8.x")], "value-assumed", 0),
        ([instance(">=2.6.0 <2.9.0")], "value-assumed", 0),
        ([instance("v2.7.3", kustomize={"patches": [STRICT_PATCH]})], "operator-refuses", 1),
    ],
)
def test_an_unset_variable_stops_a_strict_controller(cli, installs, code, status):
    text("apps/web.yaml", web(replicas="${PODS}") + "---\n" + web("other"))
    variables = {"substitute": {"A": "b"}}
    put("cluster/apps.yaml", kustomization("./apps", postBuild=variables), *installs)
    result = cli("plan", "cluster", "-o", "json")
    (finding,) = (each for each in result.json["findings"] if "PODS" in each["message"])
    assert (finding["code"], result.status) == (code, status)
    assert ("as the input installs none" in finding["message"]) == (not installs)
    names = [each["name"] for each in result.json["workloads"]]
    assert ("other" in names) == (code == "value-assumed")


def test_a_config_map_that_others_add_to_may_hold_any_variable():
    text("apps/web.yaml", web("web-${REGION}"))
    shared = holding("ConfigMap", "info", "flux-system", A="b")
    shared["metadata"]["annotations"] = {"kustomize.toolkit.fluxcd.io/ssa": "Merge"}
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "info"}]}
    put("cluster/apps.yaml", kustomization("./apps", postBuild=variables), shared)
    assert replicas(read("cluster")) == {"None/web-unknown-value-region": 1}


def test_a_variable_with_a_name_that_flux_refuses():
    text("apps/web.yaml", web())
    put("cluster/apps.yaml", kustomization("./apps", postBuild={"substitute": {"a-b": "c"}}))
    assert "refuses a variable's name" in read("cluster").uncounted[0].reason


@pytest.mark.parametrize(("strategy", "count"), [("Always", 3), ("WithVariables", "${PODS:=3}")])
def test_the_strategy_says_whether_to_substitute_without_variables(strategy, count):
    text("apps/web.yaml", web(replicas="${PODS:=3}"))
    put("cluster/apps.yaml", kustomization("./apps", postBuild={"substituteStrategy": strategy}))
    contents = read("cluster")
    assert (replicas(contents), contents.findings) == ({"None/web": count}, [])


@pytest.mark.parametrize(
    ("rule", "found"),
    [
        ({"paths": ["/spec/replicas"]}, []),
        ({"paths": ["/spec/replicas"], "target": {"kind": "Deployment", "name": "w.*"}}, []),
        ({"paths": ["/spec/replicas"], "target": {"labelSelector": "a"}}, ["replicas-fight-hpa"]),
        ({"paths": ["/spec/replicas"], "target": {"name": "w"}}, ["replicas-fight-hpa"]),
        ({"paths": ["/metadata/annotations"]}, ["replicas-fight-hpa"]),
        (
            {"paths": ["/spec/replicas", "/spec/template/spec/containers/0/resources"]},
            ["not-counted"],
        ),
    ],
    ids=str,
)
def test_an_ignore_rule_leaves_the_count_to_the_autoscaler(cli, rule, found):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    scaler = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 5}
    text("apps/web.yaml", web(replicas=2))
    put("apps/hpa.yaml", manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", scaler))
    put("cluster/apps.yaml", kustomization("./apps", targetNamespace="shop", ignore=[rule]))
    assert codes(cli("plan", "cluster", "-o", "json").json) == found


@pytest.mark.parametrize("spec", [{"suspend": True}, {"upgrade": {"preserveValues": True}}])
def test_a_field_that_is_not_modelled_makes_the_verdict_unknown(cli, spec):
    chart()
    put("cluster/apps.yaml", release(**spec), budget())
    plan = cli("plan", "cluster", "-o", "json").json
    assert plan["fit"]["quota"]["declared"] == "unknown"
    assert "podsize does not model spec." in plan["uncounted"][0]["reason"]


def hook(name, events, memory="1Gi"):
    pod = yaml.safe_load(web(memory=memory))["spec"]["template"]["spec"]
    spec = {"template": {"spec": pod | {"restartPolicy": "Never"}}}
    job = manifest("batch/v1", "Job", name, spec, annotations={"helm.sh/hook": events})
    put(f"charts/web/templates/{name}.yaml", job)


def jobs():
    objects = (each.data for each in read("cluster").documents if each.data["kind"] == "Job")
    return {data["metadata"]["name"]: data for data in objects}


OFF = {"disableHooks": True}
AFTER = "post-install,post-upgrade"


@pytest.mark.parametrize(
    ("spec", "events"),
    [
        ({}, {"first": "pre-install", "both": AFTER}),
        ({"install": OFF}, {"both": "post-upgrade"}),
        ({"install": OFF, "upgrade": OFF, "test": {"enable": True}}, {"a": AFTER, "b": AFTER}),
        (
            {"upgrade": OFF, "test": {"enable": True, "filters": [{"name": "a", "exclude": True}]}},
            {"first": "pre-install", "both": "post-install", "b": AFTER},
        ),
        (
            {"install": OFF, "upgrade": OFF, "test": {"enable": True, "filters": [{"name": "a"}]}},
            {"a": AFTER},
        ),
    ],
    ids=str,
)
def test_which_hooks_and_tests_run(spec, events):
    chart()
    for each in {"first": "pre-install", "both": AFTER, "a": "test", "b": "test-success"}.items():
        hook(*each)
    put("cluster/apps.yaml", release(**spec))
    run = {name: data["metadata"]["annotations"]["helm.sh/hook"] for name, data in jobs().items()}
    assert run == events


@pytest.mark.parametrize(("memory", "status"), [("1500Mi", 0), ("3Gi", 1)])
def test_tests_are_a_last_phase_of_their_own(cli, memory, status):
    chart()
    hook("migrate", AFTER, "1500Mi")
    hook("smoke", "test", memory)
    put("cluster/apps.yaml", release(test={"enable": True}), budget())
    assert cli("plan", "cluster").status == status


@pytest.mark.parametrize(
    ("strategy", "installs", "is_patched"),
    [
        (None, [], True),
        ("nohooks", [], False),
        ("separate", [], True),
        (None, [controller("helm-controller", "v1.4.5")], False),
        (None, [controller("helm-controller", "v1.5.0")], True),
        (
            None,
            [controller("helm-controller", "v1.6.3", "--feature-gates=UseHelm3Defaults=true")],
            False,
        ),
    ],
)
def test_whether_hooks_are_post_rendered(strategy, installs, is_patched):
    chart()
    hook("first", "pre-install")
    patch = {"target": {"kind": "Job"}, "patch": "- {op: add, path: /spec/parallelism, value: 3}"}
    renderers = [{"kustomize": {"patches": [patch]}}]
    own = release(postRenderers=renderers, postRenderStrategy=strategy)
    put("cluster/apps.yaml", own, *installs)
    assert ("parallelism" in jobs()["first"]["spec"]) == is_patched
    assert len(read("cluster").findings) == (not strategy and not installs)


def test_a_path_pattern_makes_an_artifact_for_each_folder():
    text("apps/Web/envs/prod/web.yaml", web(replicas=4))
    text("apps/Web/envs/dev/web.yaml", web())
    copy = {"from": "@own/apps/{app}/envs/{env}/**", "to": "@artifact/"}
    spec = {
        "sources": [OWN | {"alias": "own"}],
        "pathPattern": "@own/apps/{app}/envs/{env}",
        "artifacts": [{"name": "{app}-{env}", "copy": [copy]}],
    }
    version = "source.extensions.fluxcd.io/v1beta1"
    generator = manifest(version, "ArtifactGenerator", "a", spec, namespace="flux-system")
    artifact = {"kind": "ExternalArtifact", "name": "web-prod"}
    put("cluster/apps.yaml", generator, kustomization("./", sourceRef=artifact))
    assert replicas(read("cluster")) == {"None/web": 4}
