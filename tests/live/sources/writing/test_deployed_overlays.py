"""Overlays that Flux deploys, beside others that share their files. The real flux confirms each."""

from pathlib import Path
from textwrap import indent

import pytest
import yaml

from support.argo import application, source
from support.builders import policy_data, program, write_yaml
from support.flux import chart, kustomization, put, release, text, web
from support.writing import printed, refused, sizes_in, written

CPU = "--request", "web:cpu=300m"
GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
GENERAL |= {"nodeSelector": {"pool": "a"}}
SIZE = "/spec/template/spec/containers/0/resources/requests/cpu"
VALUES = {"resources": {"requests": {"cpu": "200m"}}}


@pytest.fixture(autouse=True)
def checkout(cli):
    printed("git", "init", "--quiet")


def folder(name, *resources, **settings):
    put(f"apps/{name}/kustomization.yaml", {"resources": list(resources), **settings})


def workloads(name, *names, **settings):
    for each in names:
        text(f"apps/{name}/{each}.yaml", web(each))
    folder(name, *(f"{each}.yaml" for each in names), **settings)


def cluster(name, path=None, **spec):
    put(f"clusters/{name}/apps.yaml", kustomization(f"./apps/{path or name}", **spec))


def built(name):
    file = f"clusters/{name}/apps.yaml"
    path = yaml.safe_load(Path(file).read_text())["spec"]["path"]
    flags = f"--path={path}", f"--kustomization-file={file}", "--dry-run"
    return printed("flux", "build", "kustomization", "apps", *flags)


def cpu(name, workload="web"):
    return sizes_in(built(name), workload)["requests"]["cpu"]


def sized(amount, name="web"):
    container = {"name": "app", "resources": {"requests": {"cpu": amount}}}
    spec = {"template": {"spec": {"containers": [container]}}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def for_all(amount, **target):
    operations = [{"op": "add", "path": SIZE, "value": amount}]
    return {"target": {"kind": "Deployment", **target}, "patch": yaml.dump(operations)}


def assert_only_prod_is_patched(cli, *where):
    """The patch is in the cluster's own Kustomization, and is taken out again for the caller."""
    file = Path("clusters/prod/apps.yaml")
    before = file.read_text()
    assert (list(written(cli, *where, *CPU)), cpu("prod")) == ([str(file)], "300m")
    file.write_text(before)


def set_policy(**changes):
    write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL | changes]))


@pytest.mark.parametrize("where", ["clusters/prod", "apps/prod"])
def test_the_same_files_change_whichever_folder_is_named(cli, where):
    workloads("base", "web")
    folder("prod", "../base")
    cluster("prod")
    changed = written(cli, where, *CPU)
    assert sorted(changed) == ["apps/prod/kustomization.yaml", "apps/prod/web-resources.yaml"]
    assert cpu("prod") == "300m"


@pytest.mark.parametrize("where", [("clusters/prod",), (".", "--env", "clusters/prod")])
def test_an_overlay_that_flux_does_not_deploy_stays(cli, where):
    workloads("base", "web")
    for name in ("prod", "laptop"):
        folder(name, "../base")
    cluster("prod")
    written(cli, *where, *CPU)
    laptop = sizes_in(printed("kustomize", "build", "apps/laptop"))
    assert (cpu("prod"), laptop["requests"]["cpu"]) == ("300m", "100m")


def test_an_overlay_on_top_of_a_deployed_one_stays(cli):
    workloads("prod", "web")
    folder("laptop", "../prod")
    cluster("prod")
    assert "apps/laptop" in refused(cli, "apps/prod", *CPU)
    assert_only_prod_is_patched(cli, "clusters/prod")


def test_a_cluster_that_the_policy_does_not_name_stays(cli):
    workloads("base", "web")
    for name in ("prod", "staging"):
        cluster(name, "base")
    named = [{"name": "prod", "paths": ["clusters/prod"]}]
    write_yaml(Path("podsize.yaml"), policy_data(environments=named))
    assert_only_prod_is_patched(cli)


@pytest.mark.parametrize("is_policy", [True, False])
def test_two_clusters_whose_overlays_are_stacked_are_written_together(cli, is_policy):
    workloads("base", "web")
    folder("other", "../base")
    folder("prod", "../base")
    folder("canary", "../prod")
    for name in ("prod", "canary"):
        cluster(name)
    if is_policy:
        set_policy()
        assert "in clusters/canary" in refused(cli, "clusters/prod", *CPU)
    else:
        assert_only_prod_is_patched(cli, "clusters/prod")
    assert all(name.startswith("apps/prod/") for name in written(cli, "clusters", *CPU))
    assert (cpu("prod"), cpu("canary")) == ("300m", "300m")


@pytest.mark.parametrize("request_", ["web:cpu=300m", "web:cpu=300m,memory=2Gi"])
def test_a_request_and_a_policy_go_into_one_manifest(cli, request_):
    workloads("prod", "web")
    cluster("prod")
    set_policy()
    assert list(written(cli, "clusters/prod", "--request", request_)) == ["apps/prod/web.yaml"]
    assert (cpu("prod"), "pool: a" in yaml.dump(built("prod"))) == ("300m", True)
    assert written(cli, "clusters/prod") == written(cli, "apps/prod") == {}
    assert list(written(cli, "clusters/prod", "--request", "cpu=1")) == ["apps/prod/web.yaml"]
    assert cpu("prod") == 1


@pytest.mark.parametrize("is_own", [True, False])
def test_a_clusters_patch_for_all_workloads_does_not_hide_the_change(cli, is_own):
    workloads("prod" if is_own else "base", "web", "api")
    if not is_own:
        folder("prod", "../base")
    cluster("prod", patches=[for_all("200m")])
    for amount in ("300m", "100m", "400m"):
        written(cli, "clusters/prod", "--request", f"web:cpu={amount}")
        assert (cpu("prod"), cpu("prod", "api")) == (amount, "200m")


def test_a_clusters_own_patch_is_edited_beside_podsizes_files(cli):
    workloads("base", "web", "api")
    folder("prod", "../base")
    folder("other", "../base")
    cluster("prod", patches=[{"patch": yaml.dump(sized("200m"))}])
    written(cli, "clusters/prod", "--request", "api:cpu=1")
    assert list(written(cli, "clusters/prod", *CPU)) == ["clusters/prod/apps.yaml"]
    assert (cpu("prod"), cpu("prod", "api")) == ("300m", 1)


def test_a_patch_that_selects_other_workloads_is_not_taken_for_the_winner(cli):
    workloads("prod", "web", patches=[for_all("100m", labelSelector="tier in (batch)")])
    cluster("prod")
    written(cli, "clusters/prod", *CPU)
    assert cpu("prod") == "300m"


def test_a_value_that_a_replacement_sets(cli):
    path = SIZE[1:].replace("/", ".")
    copied = {
        "source": {"name": "api", "fieldPath": path},
        "targets": [{"select": {"name": "web"}, "fieldPaths": [path]}],
    }
    workloads("prod", "web", "api", replacements=[copied])
    cluster("prod")
    written(cli, "clusters/prod", "--request", "api:cpu=1")
    assert (cpu("prod"), cpu("prod", "api")) == ("100m", 1)


def test_a_generated_manifest_gets_a_patch(cli):
    workloads("prod", "web")
    text("apps/prod/web.yaml", "# Code generated by make. DO NOT EDIT.\n" + web())
    cluster("prod")
    assert "apps/prod/web.yaml" not in written(cli, "clusters/prod", *CPU)
    assert cpu("prod") == "300m"


def test_an_overlay_that_two_clusters_deploy_is_not_written_for_one(cli):
    workloads("base", "web")
    folder("shared", "../base")
    for name in ("prod", "staging"):
        cluster(name, "shared")
    for where in ("clusters/prod",), (".", "--env", "prod"):
        assert_only_prod_is_patched(cli, *where)
    written(cli, "clusters", *CPU)
    assert (cpu("prod"), cpu("staging")) == ("300m", "300m")


def test_an_overlay_that_another_cluster_gathers_is_not_written_alone(cli):
    workloads("group/prod", "web")
    cluster("prod", "group/prod")
    cluster("staging", "group")
    assert_only_prod_is_patched(cli, "clusters/prod")
    assert list(written(cli, "clusters", *CPU)) == ["apps/group/prod/web.yaml"]


def test_a_release_that_an_undeployed_overlay_shares_stays(cli):
    chart()
    put("apps/base/web.yaml", release(values=VALUES))
    folder("base", "web.yaml")
    for name in ("prod", "laptop"):
        folder(name, "../base")
    cluster("prod")
    changed = written(cli, "clusters/prod", *CPU)
    assert sorted(changed) == ["apps/prod/kustomization.yaml", "apps/prod/web-resources.yaml"]
    assert "cpu: 300m" in yaml.dump(built("prod"))


def test_a_release_and_a_deployment_in_one_file(cli):
    chart()
    text("apps/prod/all.yaml", yaml.dump(release(values=VALUES)) + "---\n" + web("api"))
    folder("prod", "all.yaml")
    cluster("prod")
    assert list(written(cli, "clusters/prod", "--request", "cpu=300m")) == ["apps/prod/all.yaml"]
    assert yaml.dump(built("prod")).count("cpu: 300m") == 2


def test_a_release_and_a_patched_deployment_in_one_overlay(cli):
    chart()
    text("apps/base/all.yaml", yaml.dump(release(values=VALUES)) + "---\n" + web("api"))
    folder("base", "all.yaml")
    folder("staging", "../base")
    patch = {**release(), "spec": {"values": {"replicas": 2}}}
    block = indent(yaml.dump(patch), "    ")
    text("apps/prod/kustomization.yaml", f"resources: [../base]\npatches:\n- patch: |\n{block}")
    for name in ("prod", "staging"):
        cluster(name)
    written(cli, "clusters/prod", "--request", "cpu=300m")
    assert [yaml.dump(built(name)).count("cpu: 300m") for name in ("prod", "staging")] == [2, 0]


def test_a_patch_of_a_release_that_selects_others_is_not_taken_for_the_winner(cli):
    chart()
    put("apps/prod/web.yaml", release(values=VALUES))
    patch = yaml.dump({**release(), "spec": {"values": VALUES}})
    target = {"kind": "HelmRelease", "labelSelector": "tier=batch"}
    folder("prod", "web.yaml", patches=[{"patch": patch, "target": target}])
    cluster("prod")
    assert list(written(cli, "clusters/prod", *CPU)) == ["apps/prod/web.yaml"]


def test_a_patch_for_another_namespace_is_not_taken_for_the_winner(cli):
    chart()
    other = release(values=VALUES)
    other["metadata"]["namespace"] = "other"
    put("apps/prod/web.yaml", release(), other)
    put("apps/prod/patch.yaml", {**other, "spec": {"values": {"replicas": 2}}})
    folder("prod", "web.yaml", patches=[{"path": "patch.yaml"}])
    cluster("prod")
    written(cli, "clusters/prod", *CPU)
    assert yaml.dump(built("prod")).count("cpu: 300m") == 2


def test_a_variable_keeps_its_place_under_a_policy(cli):
    workloads("prod", "web")
    text("apps/prod/web.yaml", web().replace("100m", "${CPU}"))
    cluster("prod", postBuild={"substitute": {"CPU": "200m"}})
    set_policy()
    written(cli, "clusters/prod", *CPU)
    assert (cpu("prod"), "${CPU}" in Path("apps/prod/web.yaml").read_text()) == ("300m", True)


def test_a_variable_is_not_overridden_for_good_in_a_shared_folder(cli):
    workloads("shared", "web", "api")
    for name in ("web", "api"):
        text(f"apps/shared/{name}.yaml", web(name).replace("100m", "${CPU}"))
    for name in ("prod", "staging"):
        cluster(name, "shared", postBuild={"substitute": {"CPU": "200m"}})
    assert_only_prod_is_patched(cli, "clusters/prod")


@pytest.mark.parametrize("where", ["clusters", "clusters/prod"])
def test_a_component_that_two_clusters_add_changes_only_for_both(cli, where):
    workloads("extra", "web", kind="Component", apiVersion="kustomize.config.k8s.io/v1alpha1")
    for name in ("prod", "staging"):
        workloads(name, "api")
        cluster(name, components=["../extra"])
    is_both = where == "clusters"
    assert ("apps/extra/web.yaml" in written(cli, where, *CPU)) == is_both
    assert (cpu("prod"), cpu("staging")) == ("300m", "300m" if is_both else "100m")
    assert len(printed("kustomize", "build", "apps/prod")) == 1


def test_two_overlays_that_share_a_base_are_asked_the_same(cli):
    workloads("base", "web")
    for name in ("prod", "staging"):
        folder(name, "../base")
        cluster(name)
    written(cli, "clusters", *CPU)
    assert (cpu("prod"), cpu("staging")) == ("300m", "300m")


def test_a_cluster_may_change_a_folder_that_another_overrides(cli):
    workloads("base", "web")
    folder("staging", "../base", patches=[{"patch": yaml.dump(sized("50m"))}])
    cluster("prod", "base")
    cluster("staging")
    assert all(name.startswith("apps/base/") for name in written(cli, "clusters/prod", *CPU))
    assert (cpu("prod"), cpu("staging")) == ("300m", "50m")


def test_a_folder_that_two_clusters_deploy_takes_a_value_in_one_clusters_patch(cli):
    workloads("base", "web")
    patch = sized("1")
    patch["spec"]["template"]["spec"]["containers"][0]["resources"] = {"limits": {"memory": "2Gi"}}
    cluster("prod", "base", patches=[{"patch": yaml.dump(patch)}])
    cluster("staging", "base")
    assert list(written(cli, "clusters/prod", *CPU)) == ["clusters/prod/apps.yaml"]
    assert (cpu("prod"), cpu("staging")) == ("300m", "100m")


@pytest.mark.parametrize("holder", ["own variable", "shared variable", "patch"])
def test_a_request_takes_over_from_an_annotation_that_displaced_the_deployers_value(cli, holder):
    home = "prod" if holder == "own variable" else "base"
    folder("prod", "../base")
    workloads(home, "web")
    if holder == "patch":
        operations = [{"op": "add", "path": SIZE.replace("cpu", "memory"), "value": "128Mi"}]
        cluster("prod", patches=[{"target": {"name": "web"}, "patch": yaml.dump(operations)}])
    else:
        text(f"apps/{home}/web.yaml", web(memory="${MEMORY}"))
        cluster("prod", postBuild={"substitute": {"MEMORY": "128Mi"}})
    manifest, labels = Path(f"apps/{home}/web.yaml"), "metadata: {labels: {app: web}"
    annotated = f"{labels}, annotations: {{podsize.dev/memory: 512Mi}}"
    manifest.write_text(manifest.read_text().replace(labels, annotated))
    set_policy()
    for flags, wanted in ((), "512Mi"), (("--request", "memory=2Gi"), "2Gi"):
        written(cli, "clusters/prod", *flags)
        assert sizes_in(built("prod"))["requests"]["memory"] == wanted
    assert ("${MEMORY}" in manifest.read_text()) == (holder != "patch")
    assert holder == "patch" or "MEMORY: 2Gi" in Path("clusters/prod/apps.yaml").read_text()


@pytest.mark.parametrize("where", ["clusters/prod", "apps/prod"])
def test_an_overlay_with_a_remote_base_gets_no_new_file(cli, where):
    workloads("base", "api")
    folder("staging", "../base")
    text("apps/prod/web.yaml", web())
    folder("prod", "web.yaml", "../base", "https://example.invalid/base.yaml")
    cluster("prod")
    assert list(written(cli, where, *CPU)) == ["apps/prod/web.yaml"]
    flags = where, "--request", "api:cpu=1"
    if where == "apps/prod":
        assert "Add --fetch" in refused(cli, *flags).partition("error:")[2]
    else:
        assert list(written(cli, *flags)) == ["clusters/prod/apps.yaml"]


def test_a_memory_size_and_an_autoscaler_reach_a_deployed_overlay(cli):
    scaled = web().replace("spec:", '  annotations: {podsize.dev/max-replicas: "3"}\nspec:', 1)
    workloads("base", "web")
    text("apps/base/web.yaml", scaled)
    for name in ("prod", "staging"):
        folder(name, "../base")
        cluster(name, targetNamespace="shop")
    set_policy()
    changed = written(cli, "clusters/prod", "--memory", "2Gi")
    assert all(name.startswith("apps/prod/") for name in changed)
    assert sizes_in(built("prod"))["requests"] == {"cpu": "100m", "memory": "2Gi"}
    assert [len(built(name)) for name in ("prod", "staging")] == [2, 1]


def test_an_application_that_shares_its_overlay_gets_a_patch_of_its_own(cli):
    workloads("shared", "web")
    for name in ("prod", "staging"):
        put(f"argo/{name}.yaml", application(source("apps/shared"), name=name, namespace=name))
    assert list(written(cli, "argo/prod.yaml", *CPU)) == ["argo/prod.yaml"]
    settings = yaml.safe_load(Path("argo/prod.yaml").read_text())["spec"]["source"]["kustomize"]
    folder("as-argo-builds-it", "../shared", **settings)
    objects = printed("kustomize", "build", "apps/as-argo-builds-it")
    assert sizes_in(objects)["requests"]["cpu"] == "300m"


def test_an_overlay_that_a_helmfile_deploys_is_written_like_any_other(cli):
    helmfile = program("helmfile")
    workloads("base", "web")
    folder("prod", "../base")
    put(
        "helmfile.yaml",
        {"releases": [{"name": "web", "namespace": "shop", "chart": "./apps/prod"}]},
    )
    set_policy()
    names = "kustomization", "podsize-policy", "web-resources"
    changed = written(cli, "helmfile.yaml", "--helmfile", *CPU)
    assert sorted(changed) == [f"apps/prod/{n}.yaml" for n in names]
    objects = printed(helmfile, "template")
    assert (sizes_in(objects)["requests"]["cpu"], "pool: a" in yaml.dump(objects)) == ("300m", True)
    write_yaml(Path("podsize.yaml"), policy_data())
    written(cli, "helmfile.yaml", "--helmfile")
    assert not Path("apps/prod/podsize-policy.yaml").exists()
