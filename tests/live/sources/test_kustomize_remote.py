"""Overlays with a base that is not in the checkout."""

import subprocess

import pytest
import yaml

from support.flux import kustomization, put, read, replicas, text, web

pytestmark = pytest.mark.usefixtures("cli")
URL = "https://example.invalid/tool/install.yaml"
SETTINGS = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "tool.settings"},
    "data": {"count": "7"},
}


def count(name, number):
    spec = {"replicas": number}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def copying(path):
    source = {"kind": "ConfigMap", "name": "tool.settings", "fieldPath": "data.count"}
    return {"source": source, "targets": [{"select": {"name": "web"}, "fieldPaths": [path]}]}


def overlay(base, settings):
    text("tool/tool.yaml", web("tool"))
    put("tool/data.yaml", SETTINGS)
    put("tool/kustomization.yaml", {"resources": ["tool.yaml", "data.yaml"]})
    text("prod/web.yaml", web())
    put("prod/both.yaml", count("tool", 2), count("web", 4))
    text("prod/copies.yaml", yaml.safe_dump([copying("spec.template.spec.containers.0.image")]))
    head = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "a"}}
    put("prod/plugin.yaml", head | {"path": "both.yaml"})
    put("prod/kustomization.yaml", {"resources": ["web.yaml", base], **settings})


PATCH = {"patches": [{"path": "both.yaml"}]}
VARIABLE = {"name": "A", "objref": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "tool"}}
NAMING_THE_BASE = [
    PATCH | {"namespace": "shop", "namePrefix": "p-"},
    {"patches": [{"patch": yaml.safe_dump(count(name, 4))} for name in ("tool", "web")]},
    {"patchesStrategicMerge": ["both.yaml", yaml.safe_dump(count("tool", 3))]},
    {"transformers": ["plugin.yaml"]},
    {"replicas": [{"name": "tool", "count": 2}, {"name": "web", "count": 4}]},
    PATCH | {"configMapGenerator": [{"name": "tool.settings", "behavior": "merge"}]},
    PATCH | {"replacements": [{"path": "copies.yaml"}], "vars": [VARIABLE]},
]


@pytest.mark.parametrize("settings", NAMING_THE_BASE, ids=lambda each: "+".join(each))
def test_a_base_that_is_not_fetched_costs_only_its_own_objects(settings):
    overlay("../tool", settings)
    whole = yaml.safe_load_all(subprocess.check_output(["kustomize", "build", "prod"]))
    (wanted,) = (each for each in whole if each["metadata"]["name"].endswith("web"))
    overlay(URL, settings)
    contents = read("prod")
    (got,), gap = contents.documents, contents.uncounted[0]
    assert (got.data["metadata"], got.data["spec"]["replicas"]) == (wanted["metadata"], 4)
    assert (gap.cause, gap.detail) == ("a kustomization names a URL", URL)


def test_flux_keeps_the_other_objects_too():
    overlay(URL, PATCH)
    put("cluster/apps.yaml", kustomization("./prod", targetNamespace="shop"))
    assert replicas(read("cluster")) == {"shop/web": 4}


def test_a_count_that_comes_from_the_missing_base_is_not_guessed():
    overlay(URL, {"replacements": [copying("spec.replicas")]})
    contents = read("prod")
    assert not contents.documents
    assert "none of the overlay can be built" in contents.uncounted[0].reason
