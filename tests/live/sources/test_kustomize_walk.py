"""What the walk through kustomizations finds, and what it keeps from the real Kustomize."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from podsize._sources.kustomize.building import build as building
from podsize._sources.kustomize.source import OverlayRef
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout

from support.flux import kustomization, put, text, web
from support.growing import aliases

PLUGIN = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "p"}}


def ref(folder, checkout=None):
    options = RenderOptions(checkout=checkout or Checkout(["."]))
    return OverlayRef(f"{folder}/kustomization.yaml", options)


def cpu(source):
    [document] = source.documents
    container = document.data["spec"]["template"]["spec"]["containers"][0]
    return container["resources"]["requests"]["cpu"]


@pytest.fixture(autouse=True)
def repository(cli, tmp_path, monkeypatch):
    text("outside/patch.yaml", web().replace("100m", "777m"))
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    subprocess.run(["git", "init", "--quiet"], check=True)
    text("base/web.yaml", web())
    put("base/kustomization.yaml", {"resources": ["web.yaml"]})


def test_a_changed_checkout_is_built_and_can_be_traced_after_it_ends():
    put("prod/kustomization.yaml", {"resources": ["../base"]})
    changes = {os.path.realpath("base/web.yaml"): f"# New\n{web()}".replace("100m", "2").encode()}
    with Checkout(["."]).with_changes(changes) as trial:
        source = ref("prod", trial).read()
    assert (cpu(source), cpu(ref("prod").read())) == (2, "100m")
    traced = source.documents[0]._position.traced()
    assert (traced.file, traced.line) == ("base/web.yaml", 2)


def test_an_overlay_that_cannot_be_built_names_all_its_inputs():
    text("prod/secrets.yaml", "apiVersion: viaduct.ai/v1\nkind: ksops\nfiles: [db.enc.yaml]\n")
    resources = ["https://example.invalid/a", "gone.yaml", "../sparse", "../../outside", "../base"]
    settings = {"Resources": resources, "generators": ["secrets.yaml"], "patches": [{"Path": "p"}]}
    put("prod/kustomization.yaml", settings)
    names = {os.path.relpath(each) for each in ref("prod").inputs()}
    assert names >= {"base/web.yaml", "base/kustomization.yaml", "sparse/kustomization.yaml"}
    assert names >= {f"prod/{name}" for name in ("gone.yaml", "db.enc.yaml", "p", "secrets.yaml")}
    assert not any(name.startswith("..") for name in names)


def test_a_patch_is_found_under_keys_in_any_letter_case(cli):
    text("prod/size.yaml", web().replace("100m", "200m"))
    put("prod/kustomization.yaml", {"RESOURCES": ["../base"], "Patches": [{"PATH": "size.yaml"}]})
    assert cli("write", "prod", "--request", "cpu=300m").err == "changed prod/size.yaml\n"


OUTSIDE = "../../outside/patch.yaml"


@pytest.mark.parametrize(
    "settings",
    [
        {"patche\u017f": [{"pAth": OUTSIDE}]},
        {"patches": [{"path": "{\n/../" + OUTSIDE}]},
        {"patchesStrategicMerge": ["{a: b} #/../" + OUTSIDE]},
        {"Transformers": [json.dumps(PLUGIN | {"Path": OUTSIDE})]},
        {"transformers": ["../plugins"]},
    ],
)
def test_no_spelling_of_a_path_leads_outside(cli, settings):
    put("plugins/p.yaml", PLUGIN | {"path": "web.yaml"})
    operations = json.dumps(
        [{"op": "replace", "path": "/path", "value": os.path.abspath(OUTSIDE[3:])}]
    )
    changing = [{"target": {"name": "p"}, "patch": operations}]
    put("plugins/kustomization.yaml", {"resources": ["p.yaml"], "patches": changing})
    put("prod/kustomization.yaml", {"resources": ["../base"], **settings})
    result = cli("plan", "prod")
    assert (result.status, "777m" in result.out) == (2, False)
    assert "leaves its repository" in result.err or "which file a plugin reads" in result.err


def test_an_absolute_path_cannot_climb_out_through_a_link(cli):
    Path("link").symlink_to("../outside")
    path = f"{os.getcwd()}/link/../outside/patch.yaml"
    put("prod/kustomization.yaml", {"resources": ["../base"], "patches": [{"path": path}]})
    result = cli("plan", "prod")
    assert (result.status, "Make it relative" in result.err) == (2, True)


def test_a_plugins_path_is_checked_from_each_folder_that_uses_it(cli):
    put("plugins/p.yaml", PLUGIN | {"path": OUTSIDE})
    put("plugins/kustomization.yaml", {"resources": ["p.yaml"]})
    put("a/b/kustomization.yaml", {"resources": ["../../base"], "transformers": ["../../plugins"]})
    put("prod/kustomization.yaml", {"resources": ["../a/b"], "transformers": ["../plugins"]})
    assert "leaves its repository" in cli("plan", "prod").err


def test_a_folder_of_plugins_is_built(cli):
    put("plugins/p.yaml", PLUGIN | {"path": "size.yaml"})
    put("plugins/kustomization.yaml", {"resources": ["p.yaml"]})
    text("prod/size.yaml", web().replace("100m", "200m"))
    put("prod/kustomization.yaml", {"resources": ["../base"], "transformers": ["../plugins"]})
    assert cpu(ref("prod").read()) == "200m"


@pytest.mark.parametrize("field", ["patches", "patchesStrategicMerge", "transformers"])
def test_aliases_in_an_inline_patch_are_bounded(cli, field):
    patch = web() + aliases("[x, x, x]", 10)
    entries = {"patches": {"patch": patch}, "transformers": yaml.dump(PLUGIN | {"patch": patch})}
    put("prod/kustomization.yaml", {"resources": ["../base"], field: [entries.get(field, patch)]})
    result = cli("plan", "prod")
    assert (result.status, "limit" in result.err) == (2, True)


def test_kustomizations_that_double_at_each_level_are_refused(cli):
    for level in range(20):
        below = f"../l{level + 1}" if level < 19 else "../base"
        put(f"l{level}/kustomization.yaml", {"resources": [below, f"{below}/"]})
    assert "more than 100,000 kustomizations" in cli("plan", "l0").err


def test_origins_are_noted_in_a_build_without_the_many_patches(cli, monkeypatch):
    names, builds = [f"w{number}" for number in range(20)], []
    for name in names:
        text(f"apps/{name}.yaml", web(name))
    patches = [{"patch": web(name).replace("100m", "200m")} for name in names[1:]]
    patches.append({"patch": web(names[0]) + "$patch: delete\n"})
    put("apps/kustomization.yaml", {"resources": [f"{n}.yaml" for n in names], "patches": patches})
    put("cluster/apps.yaml", kustomization("./apps"))

    def watched(name, folder, *flags, run=building.run_kustomize, **options):
        settings = json.loads(Path(folder, "kustomization.yaml").read_text())
        builds.append((len(settings["patches"]), "buildMetadata" in settings))
        return run(name, folder, *flags, **options)

    monkeypatch.setattr(building, "run_kustomize", watched)
    workloads = cli("plan", "cluster", "-o", "json").json["workloads"]
    assert {w["name"]: w["file"] for w in workloads} == {n: f"apps/{n}.yaml" for n in names[1:]}
    assert builds == [(20, False), (1, True)]


def test_an_overlay_below_one_that_does_not_use_it_is_not_passed_over(cli):
    put("apps/kustomization.yaml", {"resources": ["../base"]})
    put("apps/large/kustomization.yaml", {"resources": ["../../base"]})
    text("apps/idle/api.yaml", web("api"))
    put("apps/idle/kustomization.yaml", {"resources": ["api.yaml"]})
    plan = cli("plan", ".", "-o", "json").json
    assert [each["name"] for each in plan["environments"]] == ["apps", "apps/large"]
    assert {each["file"] for each in plan["uncounted"]} == {"apps/idle"}
