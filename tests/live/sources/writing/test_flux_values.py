"""Writing to what Flux deploys, confirmed by the real flux and helm."""

import shutil
from pathlib import Path

import pytest
import yaml

from support.builders import ROOT, policy_data, write_yaml
from support.flux import chart, holding, kustomization, put, release, source, text, web
from support.usage import rows, write_usage
from support.writing import files, helm_sizes, printed, refused, sizes_in, written

CPU = "--request", "cpu=300m"
FROM_A = [{"kind": "ConfigMap", "name": "a"}]
GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}


@pytest.fixture(autouse=True)
def web_chart(cli):
    chart()


def cpu(amount):
    return {"resources": {"requests": {"cpu": amount}}}


def cluster(name, path=None, **spec):
    put(f"clusters/{name}/apps.yaml", kustomization(path or f"./apps/{name}", **spec))


def overlay(name, **settings):
    cluster(name)
    put(f"apps/{name}/kustomization.yaml", {"resources": ["../base"], **settings})


def base(*objects):
    put("apps/base/all.yaml", *objects)
    put("apps/base/kustomization.yaml", {"resources": ["all.yaml"]})


def built(name):
    file = f"clusters/{name}/apps.yaml"
    path = yaml.safe_load(Path(file).read_text())["spec"]["path"]
    flags = f"--path={path}", f"--kustomization-file={file}", "--dry-run"
    return printed("flux", "build", "kustomization", "apps", *flags)


def deployed(name):
    """The sizes of a cluster's one HelmRelease."""
    objects = built(name)
    [spec] = (each["spec"] for each in objects if each["kind"] == "HelmRelease")
    maps = {each["metadata"]["name"]: each.get("data") for each in objects}
    texts = [maps[each["name"]]["values.yaml"] for each in spec.get("valuesFrom", ())]
    return helm_sizes(values=[*texts, spec.get("values", {})])


def values_patch(values):
    return {**release(), "spec": {"values": values}}


def generator(file):
    options = {"disableNameSuffixHash": True}
    return [
        {"name": "a", "namespace": "shop", "files": [f"values.yaml={file}"], "options": options}
    ]


def test_inline_values_are_changed_in_place(cli):
    cluster("prod")
    put("apps/prod/web.yaml", release(values=cpu("200m")))
    assert written(cli, ".", *CPU) == {
        "apps/prod/web.yaml": ["-        cpu: 200m", "+        cpu: 300m"]
    }
    assert deployed("prod")["requests"]["cpu"] == "300m"


def test_a_default_is_added_to_the_release_and_the_chart_stays(cli):
    cluster("prod")
    put("apps/prod/web.yaml", release())
    added = ["+  values:", "+    resources:", "+      requests:", "+        cpu: 300m"]
    assert written(cli, "clusters/prod", *CPU) == {"apps/prod/web.yaml": added}
    assert deployed("prod")["requests"] == {"cpu": "300m", "memory": "128Mi"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("end", ["", "\n", "\n\n# end\n"])
def test_a_config_maps_text_keeps_its_other_bytes(cli, newline, end):
    cluster("prod")
    put("apps/prod/web.yaml", release(valuesFrom=FROM_A))
    head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\ndata:\n"
    block = "  values.yaml: | # sizes\n\n     # why\n     resources:\n       requests:\n"
    old = f"{head}{block}         cpu: '200m' # peak"
    new = f"{head}{block}         cpu: '300m' # peak\n         memory: 1Gi"
    Path("apps/prod/a.yaml").write_bytes((old + end).replace("\n", newline).encode())
    assert list(written(cli, ".", "--request", "cpu=300m,memory=1Gi")) == ["apps/prod/a.yaml"]
    assert Path("apps/prod/a.yaml").read_bytes().decode() == (new + end).replace("\n", newline)
    assert deployed("prod")["requests"] == {"cpu": "300m", "memory": "1Gi"}


def test_a_target_path_is_changed_in_its_config_map(cli):
    reference = FROM_A[0] | {"valuesKey": "cpu", "targetPath": "resources.requests.cpu"}
    put("prod/all.yaml", release(valuesFrom=[reference]), holding("ConfigMap", "a", cpu="200m"))
    assert written(cli, "prod", *CPU) == {"prod/all.yaml": ["-  cpu: 200m", "+  cpu: 300m"]}


@pytest.mark.parametrize("where", [("clusters/prod",), (".", "--env", "prod"), ("apps/prod",)])
def test_a_generator_file_takes_the_value_of_its_environment(cli, where):
    base(release(valuesFrom=FROM_A))
    for name in ("prod", "staging"):
        overlay(name, configMapGenerator=generator("sizes.yaml"))
        text(f"apps/{name}/sizes.yaml", "replicas: 2\n")
    assert list(written(cli, *where, *CPU)) == ["apps/prod/sizes.yaml"]
    assert [deployed(name)["requests"]["cpu"] for name in ("prod", "staging")] == ["300m", "100m"]


@pytest.mark.parametrize("where", [("clusters/prod",), (".", "--env", "prod"), ("apps/prod",)])
@pytest.mark.parametrize("form", ["file", "inline", "operations"])
def test_a_value_of_a_shared_base_is_overridden_in_the_environments_patch(cli, where, form):
    base(release(values=cpu("200m")))
    overlay("staging")
    patch = values_patch({"replicas": 3})
    operations = [{"op": "add", "path": "/spec/values/resources", "value": {"requests": {}}}]
    entries = {
        "file": {"path": "patch.yaml"},
        "inline": {"patch": yaml.dump(patch)},
        "operations": {"patch": yaml.dump(operations), "target": {"kind": "HelmRelease"}},
    }
    put("apps/prod/patch.yaml", patch) if form == "file" else None
    overlay("prod", patches=[entries[form]])
    [file] = written(cli, *where, *CPU)
    assert file.startswith("apps/prod/")
    assert [deployed(name)["requests"]["cpu"] for name in ("prod", "staging")] == ["300m", "200m"]


def test_a_shared_base_changes_if_both_are_asked(cli):
    base(release(values=cpu("200m")))
    overlay("prod")
    overlay("staging")
    assert list(written(cli, ".", *CPU)) == ["apps/base/all.yaml"]


@pytest.mark.parametrize("where", [("clusters/prod",), (".", "--env", "prod")])
@pytest.mark.parametrize("values", [cpu("200m"), {}])
def test_an_overlay_gets_a_patch_for_a_shared_release(cli, where, values):
    base(release(values=values))
    overlay("prod")
    overlay("staging")
    before = deployed("staging")
    assert all(file.startswith("apps/prod/") for file in written(cli, *where, *CPU))
    assert (deployed("prod")["requests"]["cpu"], deployed("staging")) == ("300m", before)


def test_a_shared_release_does_not_stop_advice_from_being_written(cli):
    shutil.copytree(
        ROOT / "tests/cases/writing/helmrelease-blocks-the-write", ".", dirs_exist_ok=True
    )
    staging = printed("kustomize", "build", "apps/staging")
    advise = "recommend", "apps/production", "--usage", "usage.csv.gz"
    assert (cli(*advise, "--write").status, cli(*advise, "--check").status) == (0, 0)
    assert printed("kustomize", "build", "apps/staging") == staging
    production = printed("kustomize", "build", "apps/production")
    assert [old != new for old, new in zip(staging, production, strict=True)] == [True, True]


def test_a_base_that_every_other_environment_overrides_is_changed(cli):
    base(release(values=cpu("200m")))
    overlay("prod")
    overlay("staging", patches=[{"patch": yaml.dump(values_patch(cpu("50m")))}])
    assert list(written(cli, "clusters/prod", *CPU)) == ["apps/base/all.yaml"]
    assert [deployed(name)["requests"]["cpu"] for name in ("prod", "staging")] == ["300m", "50m"]


@pytest.mark.parametrize("variables", [{"CPU": "200m"}, {"OTHER": "x"}])
@pytest.mark.parametrize("is_release", [True, False])
def test_a_variable_is_changed_or_set_for_one_cluster(cli, variables, is_release):
    plain = yaml.safe_load(web().replace("100m", "${CPU:=100m}"))
    base(release(values=cpu("${CPU:=100m}")) if is_release else plain)
    for name in ("prod", "staging"):
        cluster(name, "./apps/base", postBuild={"substitute": variables})
    assert list(written(cli, "clusters/prod", *CPU)) == ["clusters/prod/apps.yaml"]
    sizes = deployed("prod") if is_release else sizes_in(built("prod"))
    assert sizes["requests"]["cpu"] == "300m"


def test_a_variable_in_a_config_map_stays_text(cli):
    text("apps/web.yaml", web().replace("100m", "${CPU}"))
    cluster("prod", "./apps", postBuild={"substituteFrom": FROM_A})
    put("clusters/prod/a.yaml", holding("ConfigMap", "a", "flux-system", CPU="200m"))
    changed = written(cli, "clusters/prod", "--request", "cpu=2")
    assert changed == {"clusters/prod/a.yaml": ["-  CPU: 200m", '+  CPU: "2"']}


def test_a_variable_that_another_workload_uses_is_left_to_it(cli):
    for name in ("web", "api"):
        text(f"apps/{name}.yaml", web(name).replace("100m", "${CPU}"))
    cluster("prod", "./apps", postBuild={"substitute": {"CPU": "200m"}})
    file = Path("clusters/prod/apps.yaml")
    before = file.read_text()
    assert list(written(cli, ".", "--request", "web:cpu=300m")) == [str(file)]
    spec = yaml.safe_load(file.read_text())["spec"]
    assert spec["postBuild"]["substitute"] == {"CPU": "200m"}
    assert [patch["target"]["name"] for patch in spec["patches"]] == ["web"]
    file.write_text(before)
    assert list(written(cli, "clusters/prod", *CPU)) == ["clusters/prod/apps.yaml"]


def test_a_secret_is_never_edited(cli):
    secret = holding("Secret", "a", **{"values.yaml": yaml.dump(cpu("200m"))})
    put("prod/secret.yaml", secret)
    put("prod/web.yaml", release(valuesFrom=[{"kind": "Secret", "name": "a"}]))
    assert list(written(cli, "prod", *CPU)) == ["prod/web.yaml"]


def test_an_encrypted_file_is_never_edited(cli):
    sops = {"sops": {"mac": "ENC[AES256_GCM,data:AAAA,type:str]"}}
    put("prod/web.yaml", release(values=cpu("200m")) | sops)
    assert "prod/web.yaml is encrypted" in refused(cli, "prod", *CPU)
    put("plain/web.yaml", yaml.safe_load(web()) | sops)
    assert "plain/web.yaml is encrypted" in refused(cli, "plain", *CPU)


def test_a_remote_charts_stand_in_is_never_edited(cli):
    url = "oci://example.invalid/web"
    write_yaml(Path("podsize.yaml"), policy_data(charts={url: "charts/web"}))
    reference = {"kind": "OCIRepository", "name": "web"}
    put("prod/web.yaml", release(chartRef=reference), source("OCIRepository", "web", url=url))
    assert list(written(cli, ".", *CPU)) == ["prod/web.yaml"]


def test_a_target_may_be_in_a_release_that_is_not_counted(cli):
    reference, url = {"kind": "OCIRepository", "name": "web"}, "oci://example.invalid/web"
    put("prod/web.yaml", release(chartRef=reference), source("OCIRepository", "web", url=url))
    assert "It may be in what is not counted (1)" in refused(cli, "prod", "--request", "web:cpu=1")


def test_advice_is_previewed_checked_and_written_to_a_release(cli):
    cluster("prod")
    put("apps/prod/web.yaml", release(values=cpu("2")))
    write_usage(Path("u.csv"), [row.replace("default", "shop") for row in rows()])
    advise, before = ("recommend", "clusters/prod", "--usage", "u.csv"), files()
    preview = cli(*advise, "--diff", "--check")
    assert (preview.status, "+++ apps/prod/web.yaml" in preview.out, files()) == (1, True, before)
    assert (cli(*advise, "--write").status, cli(*advise, "--check").status) == (0, 0)
    assert f"+        cpu: {deployed('prod')['requests']['cpu']}" in preview.out.replace("'", "")


def test_a_generated_release_is_written_with_a_warning(cli):
    text("prod/web.yaml", "# Code generated by make. DO NOT EDIT.\n" + yaml.dump(release()))
    result = cli("write", "prod", *CPU)
    assert (result.status, "[generated-file]" in result.err) == (0, True)


def test_two_releases_that_share_values_through_an_anchor(cli):
    items = [release(name, values=cpu("200m")) for name in ("web", "api")]
    items[1]["spec"]["values"] = items[0]["spec"]["values"]
    text("prod/all.yaml", yaml.dump({"apiVersion": "v1", "kind": "List", "items": items}))
    assert "YAML anchor" in refused(cli, "prod", "--request", "web:cpu=300m")
    changed = ["-          cpu: 200m", "+          cpu: 300m"]
    assert written(cli, "prod", *CPU) == {"prod/all.yaml": changed}


def test_a_patch_whose_value_does_not_come_out_is_not_edited(cli):
    base(release(values=cpu("200m")))
    target = {"kind": "HelmRelease", "labelSelector": "tier in (batch)"}
    overlay("prod", patches=[{"patch": yaml.dump(values_patch(cpu("200m"))), "target": target}])
    written(cli, "clusters/prod", *CPU)
    assert "300m" not in str(yaml.safe_load(Path("apps/prod/kustomization.yaml").read_text()))
    assert deployed("prod")["requests"]["cpu"] == "300m"


def test_a_post_renderers_patch_is_changed_where_it_wins(cli):
    path = "/spec/template/spec/containers/0/resources/requests/cpu"
    patch = {"target": {"kind": "Deployment"}, "patch": f"- {{op: add, path: {path}, value: 200m}}"}
    put("prod/web.yaml", release(postRenderers=[{"kustomize": {"patches": [patch]}}]))
    written(cli, "prod", *CPU)
    spec = yaml.safe_load(Path("prod/web.yaml").read_text())["spec"]
    assert ("values" in spec, "value: 300m" in str(spec["postRenderers"])) == (False, True)


def test_policy_values_go_into_a_generators_file(cli):
    write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL]))
    put("charts/web/values.yaml", {"replicas": 1, "resources": {}})
    base(release(valuesFrom=FROM_A))
    overlay("prod", configMapGenerator=generator("web.podsize.yaml"))
    text("apps/prod/web.podsize.yaml", "{}\n")
    assert list(written(cli, ".")) == ["apps/prod/web.podsize.yaml"]
    assert deployed("prod")["requests"] == {"cpu": 1, "memory": "1Gi"}
    write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL | {"cpuPerGi": 2}]))
    written(cli, ".")
    assert deployed("prod")["requests"] == {"cpu": 2, "memory": "1Gi"}
    Path("podsize.yaml").unlink()
    assert written(cli, ".") == {}


@pytest.mark.parametrize("is_shared", [True, False])
def test_policy_values_get_a_config_map_of_the_environments_own(cli, is_shared):
    put("charts/web/values.yaml", {"replicas": 1, "resources": {}})
    if is_shared:
        base(release())
        overlay("prod")
        overlay("staging")
    else:
        cluster("prod")
        put("apps/prod/web.yaml", release())
    for ratio in (1, 2):
        write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL | {"cpuPerGi": ratio}]))
        assert "apps/prod/web.podsize.yaml" in written(cli, "clusters/prod")
        assert deployed("prod")["requests"] == {"cpu": ratio, "memory": "1Gi"}
    if is_shared:
        [spec] = (each["spec"] for each in built("staging"))
        assert [each["optional"] for each in spec["valuesFrom"]] == [True]


def test_plain_manifests_are_written_with_their_generated_objects(cli):
    cluster("prod", targetNamespace="shop")
    scaled = web().replace("spec:", '  annotations: {podsize.dev/max-replicas: "3"}\nspec:', 1)
    text("apps/prod/web.yaml", scaled)
    assert list(written(cli, "clusters/prod", *CPU)) == ["apps/prod/web.yaml"]
    objects = built("prod")
    assert {each["kind"] for each in objects} == {"Deployment", "HorizontalPodAutoscaler"}
    assert sizes_in(objects)["requests"]["cpu"] == "300m"


def test_an_overlay_gets_a_patch_for_a_shared_base(cli):
    base(yaml.safe_load(web()))
    overlay("staging")
    overlay("prod")
    cluster("prod", targetNamespace="shop", namePrefix="prod-")
    for amount in ("300m", "400m"):
        changed = written(cli, "clusters/prod", "--request", f"cpu={amount}")
        assert all(file.startswith("apps/prod/") for file in changed)
        sizes = [sizes_in(built(name))["requests"]["cpu"] for name in ("prod", "staging")]
        assert sizes == [amount, "100m"]


def test_an_overlays_policy_values_are_recomputed(cli):
    base(yaml.safe_load(web().replace("cpu: 100m", "")))
    overlay("prod")
    for ratio in (1, 2):
        write_yaml(Path("podsize.yaml"), policy_data(classes=[GENERAL | {"cpuPerGi": ratio}]))
        assert all(file.startswith("apps/prod/") for file in written(cli, "clusters"))
        assert sizes_in(built("prod"))["requests"]["cpu"] == ratio


def test_a_folder_that_two_clusters_deploy_is_not_written_for_one(cli):
    base(yaml.safe_load(web()))
    for name in ("prod", "staging"):
        cluster(name, "./apps/base")
    assert list(written(cli, "clusters", *CPU)) == ["apps/base/all.yaml"]
    assert list(written(cli, "clusters/prod", "--request", "cpu=400m")) == [
        "clusters/prod/apps.yaml"
    ]
