"""Flux Kustomizations, beside the real `flux build`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support.builders import ROOT, manifest, program
from support.flux import budget, holding, kustomization, put, read, replicas, text, web
from support.flux_expressions import EXPRESSIONS, VARIABLES

pytestmark = pytest.mark.usefixtures("cli")
FOUR = {
    "target": {"kind": "Deployment", "name": "web"},
    "patch": "- {op: replace, path: /spec/replicas, value: 4}",
}


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_built_as_by_flux(path):
    before = files()
    ours = [d.data for d in read("cluster").documents if d.data["kind"] != "Kustomization"]
    assert files() == before
    command = [program("flux"), "build", "kustomization", "apps", "--path", path, "--dry-run"]
    printed = subprocess.check_output([*command, "--kustomization-file", "cluster/apps.yaml"])
    theirs = list(filter(None, yaml.safe_load_all(printed)))
    for metadata in (data["metadata"] for data in (*ours, *theirs)):
        labels = metadata.pop("labels", {})
        metadata["labels"] = {k: v for k, v in labels.items() if "fluxcd.io" not in k}
    assert theirs
    assert sorted(ours, key=name_of) == sorted(theirs, key=name_of)


def name_of(data):
    return data["kind"], data["metadata"]["name"]


def test_patches_and_the_target_namespace_count_against_the_quota(cli):
    text("web/web.yaml", web())
    put("cluster/apps.yaml", kustomization("./web", targetNamespace="shop", patches=[FOUR]))
    assert_built_as_by_flux("web")
    put("cluster/quota.yaml", budget())
    assert replicas(read(".")) == {"shop/web": 4}
    result = cli("plan", ".")
    assert (result.status, "needs 4Gi with 2Gi" in " ".join(result.out.split())) == (1, True)


def test_variables_and_their_defaults(cli):
    text("web/web.yaml", web(replicas="${REPLICAS:=2}", memory="${MEMORY}"))
    off = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    put("web/off.yaml", manifest("v1", "ConfigMap", "off", annotations=off, data={"a": "${B}"}))
    put("cluster/apps.yaml", kustomization("./web", postBuild={"substitute": {"MEMORY": "1Gi"}}))
    assert_built_as_by_flux("web")
    assert "1 workload, 2 pods: no findings" in cli("plan", ".").out


def test_the_expressions_that_the_quick_tests_use():
    printed = subprocess.check_output(
        [program("flux"), "envsubst"],
        input="\n".join(EXPRESSIONS),
        text=True,
        env=os.environ | VARIABLES,
    )
    assert printed.splitlines() == list(EXPRESSIONS.values())


def test_files_outside_the_folder(cli):
    text("common/web.yaml", web(replicas=2))
    put("prod/kustomization.yaml", {"resources": ["../common/web.yaml"]})
    put("cluster/apps.yaml", kustomization("./prod"))
    assert_built_as_by_flux("prod")
    for path in ("prod", "."):
        assert "1 workload, 2 pods" in cli("plan", path).out


def test_settings_replace_or_extend_the_kustomizations_own():
    text("web/web.yaml", web())
    own = {"namespace": "a", "namePrefix": "a-", "nameSuffix": "-z", "resources": ["web.yaml"]}
    put("web/kustomization.yaml", own | {"configMapGenerator": [{"name": "c", "files": ["f"]}]})
    text("web/f", "content")
    text("extra/more.yaml", web("more"))
    head = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
    put("extra/kustomization.yaml", head | {"resources": ["more.yaml"]})
    spec = {
        "targetNamespace": "shop",
        "namePrefix": "b-",
        "patches": [FOUR],
        "components": ["../extra"],
        "images": [{"name": "example.invalid/web", "newTag": "2"}],
    }
    put("cluster/apps.yaml", kustomization("./web", **spec))
    assert_built_as_by_flux("web")


def test_gathering_heeds_sourceignore_and_does_not_enter_an_overlay():
    for name in ("a", "deep/b", "old/c", "overlay/d", "overlay/unused"):
        text(f"apps/{name}.yaml", web(os.path.basename(name)))
    put("apps/overlay/kustomization.yaml", {"resources": ["d.yaml"]})
    text("apps/.sourceignore", "old/\n")
    put("cluster/apps.yaml", kustomization("./apps"))
    assert_built_as_by_flux("apps")
    assert sorted(replicas(read("cluster"))) == ["None/a", "None/b", "None/d"]


def test_a_parent_patches_its_child_and_a_sibling_holds_its_variables():
    text("web/web.yaml", web(replicas="${N}"))
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    put("apps/web.yaml", kustomization("./web", "web", postBuild=post_build))
    put("apps/settings.yaml", kustomization("./settings", "settings"))
    put("settings/settings.yaml", holding("ConfigMap", "settings", "flux-system", N="7"))
    operation = "- {op: add, path: /spec/targetNamespace, value: shop}"
    patch = {"target": {"name": "web"}, "patch": operation}
    put("cluster/apps.yaml", kustomization("./apps", patches=[patch]))
    contents = read("cluster")
    assert (replicas(contents), contents.uncounted, contents.findings) == ({"shop/web": 7}, [], [])


def test_an_encrypted_variable_is_named_and_a_size_from_it_is_not_counted():
    text("web/sized.yaml", web("sized", memory="${MEMORY}"))
    text("web/other.yaml", web("other").replace("example.invalid", "${HOST}"))
    hidden = dict.fromkeys(("MEMORY", "HOST"), "ENC[AES256_GCM,data:abc,type:str]")
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "s"}]}
    secret = holding("Secret", "s", "flux-system", **hidden)
    put("cluster/apps.yaml", kustomization("./web", postBuild=post_build), secret)
    contents = read("cluster")
    assert list(replicas(contents)) == ["None/other"]
    assert [entry.key.name for entry in contents.uncounted] == ["sized"]
    assert sorted(finding.topic for finding in contents.findings) == [("HOST",), ("MEMORY",)]
    assert not read("cluster", variables=(("MEMORY", "1Gi"),)).uncounted


def test_a_finding_leads_to_the_variable_and_does_not_quote_a_secret(cli):
    text("web/web.yaml", web(memory="${MEMORY}"))
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "s"}]}
    put("cluster/apps.yaml", kustomization("./web", postBuild=post_build))
    put("cluster/secret.yaml", holding("Secret", "s", "flux-system", MEMORY="hunter2"))
    result = cli("plan", "cluster", "-o", "json")
    (finding,) = (each for each in result.json["findings"] if each["code"] == "invalid-quantity")
    assert (finding["file"], finding["line"]) == ("cluster/secret.yaml", 7)
    assert "hunter2" not in result.out


def test_an_artifact_is_put_together_from_the_repository():
    text("apps/base/web.yaml", web())
    put("apps/base/kustomization.yaml", {"resources": ["web.yaml"]})
    put("apps/prod/kustomization.yaml", {"resources": ["../shared"], "patches": [FOUR]})
    copy = [
        {"from": "@own/apps/base/**", "to": "@artifact/shared/"},
        {"from": "@own/apps/prod", "to": "@artifact/"},
    ]
    spec = {
        "sources": [{"alias": "own", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "apps", "copy": copy}],
    }
    version = "source.extensions.fluxcd.io/v1beta1"
    generator = manifest(version, "ArtifactGenerator", "g", spec, namespace="flux-system")
    reference = {"kind": "ExternalArtifact", "name": "apps"}
    put("cluster/apps.yaml", kustomization("./prod", sourceRef=reference), generator)
    contents = read("cluster")
    assert replicas(contents) == {"None/web": 4}
    assert contents.documents[-1].file == "apps/base/web.yaml"


def test_a_base_outside_the_repository_is_not_read(monkeypatch):
    text("outside/web.yaml", web())
    put("repo/app/kustomization.yaml", {"resources": ["../../outside/web.yaml"]})
    put("repo/cluster/apps.yaml", kustomization("./app"))
    monkeypatch.chdir("repo")
    (entry,) = read("cluster").uncounted
    assert 'app/kustomization.yaml:2: the path "../../outside/web.yaml" leaves' in entry.reason


def test_the_example(monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples/gitops", "example"))
    assert replicas(read("clusters/staging")) == {"shop/worker": 1, "shop/web": 2}


def test_a_folder_that_deploys_itself_counts_only_with_its_variables_filled_in(cli):
    text("apps/prod/web.yaml", web(replicas="${COUNT}"))
    text("workers/worker.yaml", web("worker", replicas="${COUNT}"))
    passed_on = {"substitute": {"COUNT": "${COUNT}"}}
    own = {"substitute": {"STAGE": "prod", "COUNT": "3"}}
    shop = {"postBuild": passed_on, "targetNamespace": "shop"}
    put(
        "cluster/all.yaml",
        kustomization("./cluster", "flux-system", postBuild=own),
        kustomization("./apps/${STAGE}", **shop),
        kustomization("./workers", "workers", **shop),
    )
    put("cluster/kustomization.yaml", {"resources": ["all.yaml"]})
    plan = cli("plan", "cluster", "-o", "json").json
    assert plan["totals"]["declared"]["pods"] == 6
    assert (plan["uncounted"], plan["findings"]) == ([], [])


def test_a_variable_in_a_definitions_description_needs_no_value():
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "a", {"about": "a ${b}"})
    put("app/crd.yaml", crd)
    put("cluster/apps.yaml", kustomization("./app", postBuild={"substitute": {"A": "1"}}))
    assert read("cluster").findings == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a:\n\tb: 1\n", "line 2: found character"), ("kind: Pod\n", "missing metadata.name")],
)
def test_a_fault_in_a_base_is_named_without_kustomizes_detours(content, cause):
    text("base/web.yaml", content)
    put("base/kustomization.yaml", {"resources": ["web.yaml"]})
    put("app/kustomization.yaml", {"resources": ["../base"]})
    put("cluster/apps.yaml", kustomization("./app"))
    (entry,) = read("cluster").uncounted
    assert f"in {Path('base').resolve()}: accumulating resources from 'web.yaml'" in entry.detail
    assert cause in entry.detail
    assert "directory" not in entry.detail
