"""HelmReleases, beside the real `helm template`."""

import subprocess

import pytest
import yaml

from support.flux import (
    OWN,
    budget,
    chart,
    holding,
    kustomization,
    put,
    read,
    release,
    replicas,
    text,
)


@pytest.fixture(autouse=True)
def web_chart(cli):
    chart()


def test_a_release_counts_against_the_quota_and_its_chart_is_not_counted_bare(cli):
    values = {"replicas": 4, "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}
    put("prod/all.yaml", release(values=values), budget())
    for path in ("prod", "."):
        result = cli("plan", path)
        assert (result.status, "1 workload, 4 pods: 1 error" in result.out) == (1, True)


def test_layers_merge_as_helm_merges_them():
    first = {"replicas": 2, "resources": {"limits": {"memory": "2Gi"}}}
    second, inline = {"replicas": 3}, {"resources": {"requests": {"cpu": None}}}
    references = [{"kind": "ConfigMap", "name": "a"}, {"kind": "Secret", "name": "b"}]
    put(
        "prod/all.yaml",
        release(valuesFrom=references, values=inline, targetNamespace="live"),
        holding("ConfigMap", "a", **{"values.yaml": yaml.dump(first)}),
        holding("Secret", "b", **{"values.yaml": yaml.dump(second)}),
    )
    files = [f"--values={put(f'{i}.yaml', v)}" for i, v in enumerate((first, second, inline))]
    printed = subprocess.check_output(["helm", "template", "live-web", "charts/web", *files])
    expected = yaml.safe_load(printed)
    expected["metadata"]["namespace"] = "live"
    assert read("prod").documents[-1].data == expected


def test_a_target_path_beats_a_nested_inline_value_and_not_one_at_the_top():
    references = [
        {"kind": "ConfigMap", "name": "a", "valuesKey": key, "targetPath": path}
        for key, path in (("cpu", "resources.requests.cpu"), ("count", "replicas"))
    ]
    values = {"replicas": 2, "resources": {"requests": {"cpu": "1"}}}
    settings = holding("ConfigMap", "a", cpu="700m", count="9")
    put("prod/all.yaml", release(valuesFrom=references, values=values), settings)
    spec = read("prod").documents[-1].data["spec"]
    requests = spec["template"]["spec"]["containers"][0]["resources"]["requests"]
    assert (spec["replicas"], requests["cpu"]) == (2, "700m")


def test_values_files_replace_the_charts_own():
    put("big.yaml", {"replicas": 5})
    template = {"chart": "./charts/web", "sourceRef": OWN, "valuesFiles": ["./big.yaml"]}
    put("prod/all.yaml", release(chart={"spec": template}))
    spec = read("prod").documents[-1].data["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["resources"]) == (5, None)


def test_post_renderers_run_in_order():
    def setting(count):
        patch = f"- {{op: replace, path: /spec/replicas, value: {count}}}"
        return {"kustomize": {"patches": [{"target": {"kind": "Deployment"}, "patch": patch}]}}

    put("prod/all.yaml", release(postRenderers=[setting(5), setting(6)]))
    assert replicas(read("prod")) == {"shop/web": 6}


def test_a_finding_leads_to_the_generator_file_behind_values_from(cli):
    put("prod/web.yaml", release(valuesFrom=[{"kind": "ConfigMap", "name": "a"}]))
    text("app/sizes.yaml", "replicas: 2\nresources:\n  requests:\n    memory: 1GB\n")
    generator = {"name": "a", "namespace": "shop", "files": ["values.yaml=sizes.yaml"]}
    generator["options"] = {"disableNameSuffixHash": True}
    put(
        "app/kustomization.yaml",
        {"resources": ["../prod/web.yaml"], "configMapGenerator": [generator]},
    )
    put("cluster/apps.yaml", kustomization("./app"))
    findings = cli("plan", "cluster", "-o", "json").json["findings"]
    (finding,) = (each for each in findings if each["code"] == "invalid-quantity")
    assert (finding["file"], finding["line"]) == ("app/sizes.yaml", 4)


def test_missing_values_are_named():
    put("prod/all.yaml", release(valuesFrom=[{"kind": "Secret", "name": "gone"}]))
    (finding,) = read("prod").findings
    assert finding.severity == "warning"
    assert "Secret shop/gone is not in the input" in finding.text


def test_helms_message_is_withheld_where_it_may_quote_a_secret(cli):
    text("charts/web/templates/fail.yaml", "{{ fail (b64enc .Values.word) }}")
    secret = holding("Secret", "s", **{"values.yaml": "word: hunter2"})
    put("prod/all.yaml", release(valuesFrom=[{"kind": "Secret", "name": "s"}]), secret)
    (entry,) = read("prod").uncounted
    assert entry.reason == "rendering failed, and Helm's message may quote a Secret (charts/web)"


def test_a_name_is_never_a_flag():
    put("prod/all.yaml", release(releaseName="--help"))
    (entry,) = read("prod").uncounted
    assert 'release name "--help"' in entry.reason


@pytest.mark.parametrize(
    ("length", "name"),
    [(53, "a" * 53), (54, "a" * 40 + "-a3f01b693925")],
    ids=["kept", "shortened"],
)
def test_a_name_of_over_53_characters_is_shortened_as_by_flux(length, name):
    put("prod/all.yaml", release(releaseName="a" * length))
    assert read("prod").documents[-1].data["metadata"]["name"] == name
