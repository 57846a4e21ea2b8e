"""Applications over charts and overlays, compared with the real Helm and Kustomize."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from podsize._model.errors import PodsizeError
from podsize._sources.argocd.refusals import RefusedError
from podsize._sources.argocd.sets.go_templates import TextMap
from podsize._sources.argocd.sets.templates import Syntax

from live.control_plane import program
from support.argo import (
    URL,
    application,
    application_set,
    application_spec,
    counts,
    findings,
    line_at,
    plan_of,
    reasons,
    source,
    web_chart,
    web_file,
    write,
)
from support.builders import codes, manifest, policy_data, sizes, write_yaml
from support.growing import counter


@pytest.fixture(autouse=True)
def chart(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(tmp_path / ".cache/podsize"))
    web_chart()


def output_of(name, *args, cwd=None):
    return subprocess.run([program(name), *args], check=True, capture_output=True, cwd=cwd).stdout


def rendered(cli, *objects):
    write_yaml(Path("argocd/apps.yaml"), *objects)
    result = cli("render", "argocd")
    return [each for each in yaml.safe_load_all(result.out) if each["kind"] == "Deployment"]


def placed(text, namespace="shop"):
    objects = filter(None, yaml.safe_load_all(text))
    return [each | {"metadata": {"namespace": namespace} | each["metadata"]} for each in objects]


def test_an_application_that_exceeds_its_quota(cli):
    values = {"replicas": 4, "resources": {"requests": {"cpu": "500m", "memory": "1Gi"}}}
    budget = {"hard": {"requests.memory": "2Gi"}}
    quota = manifest("v1", "ResourceQuota", "budget", budget, namespace="shop")
    app = application(source("charts/web", helm={"valuesObject": values}))
    write_yaml(Path("prod/app.yaml"), app, quota)
    for path in ("prod", "."):
        result = cli("plan", path, "--fail-on", "warning", "-o", "json")
        assert (result.status, counts(result.json)) == (1, {"shop/web": 4})
        assert "needs 4Gi with 2Gi" in findings(result.json, "quota-exceeded")[0]["message"]


def test_every_layer_of_values_as_helm_merges_them(cli):
    write("charts/web/own.yaml", "a: own\nb: own\nresources: {requests: {cpu: null}}\n")
    write("envs/shop.yaml", "b: ref\nc: ref\n")
    write("envs/more/1.yaml", "c: first\nd: first\ne: first\n")
    write("envs/more/2.yaml", "d: second\ne: second\n")
    write("envs/note.txt", "a,b")
    write("inline.yaml", "e: inline\nf: inline\n")
    helm = {
        "releaseName": "front",
        "namespace": "told",
        "valueFiles": [
            "own.yaml",
            "$values/envs/$ARGOCD_APP_NAMESPACE.yaml",
            "none.yaml",
            "/envs/**/[12].yaml",
            "../../envs/more/1.yaml",
        ],
        "ignoreMissingValueFiles": True,
        "values": "unused: true",
        "valuesObject": {"e": "inline", "f": "inline"},
        "parameters": [
            {"name": "f", "value": "${ARGOCD_APP_NAME},$$x$HOME"},
            {"name": "replicas", "value": "3"},
            {"name": "tag", "value": "1", "forceString": True},
            {"name": "list", "value": "{a,b}"},
        ],
        "fileParameters": [{"name": "note", "path": "$values/envs/note.txt"}],
    }
    app = application(source("charts/web", helm=helm), {"repoURL": URL, "ref": "values"})
    files = "charts/web/own.yaml,envs/shop.yaml,envs/more/2.yaml,envs/more/1.yaml,inline.yaml"
    flags = ["--values", files, "--set", r"f=web\,$x,replicas=3,list={a,b}"]
    flags += ["--set-string", "tag=1", "--set-file", "note=envs/note.txt"]
    expected = output_of("helm", "template", "front", "charts/web", "--namespace=told", *flags)
    assert rendered(cli, app) == placed(expected)


def test_a_source_chooses_its_capabilities(cli):
    name = 'v{{ .KubeVersion.Minor }}-{{ .APIVersions.Has "example.com/v1" }}'
    file = web_file("charts/web/templates/web.yaml", name)
    file.write_text("{{ with .Capabilities }}\n" + file.read_text() + "{{ end }}")
    own = {"kubeVersion": "1.29.0", "apiVersions": ["example.com/v1"]}
    apps = application(source("charts/web", helm=own)), application(source("charts/web"), name="b")
    plan = plan_of(cli, *apps, flags=["--kube-version", "1.31"])
    assert set(counts(plan)) == {"shop/v29-true", "shop/v31-false"}


@pytest.mark.parametrize(
    ("declared", "address"),
    [
        (
            {"repoURL": "https://example.invalid/a/", "chart": "web"},
            "https://example.invalid/a/web",
        ),
        ({"repoURL": "example.invalid/a", "chart": "web"}, "oci://example.invalid/a/web"),
        ({"repoURL": "oci://example.invalid/a/web", "path": "."}, "oci://example.invalid/a/web"),
    ],
)
def test_a_remote_chart_is_uncounted_until_it_is_mapped(cli, declared, address):
    write("charts/web/large.yaml", "replicas: 6\n")
    app = application(
        declared | {"targetRevision": "1.0.0", "helm": {"valueFiles": ["large.yaml"]}}
    )
    assert reasons(plan_of(cli, app)) == [("web", f"a chart is remote ({address} 1.0.0)")]
    output_of("helm", "package", "charts/web")
    for stand_in in ("charts/web", "web-1.0.0.tgz"):
        write_yaml(Path("podsize.yaml"), policy_data(charts={address: stand_in}))
        assert counts(plan_of(cli, app)) == {"shop/web": 6}


def test_no_name_becomes_a_flag(cli):
    app = application(source("charts/web", helm={"releaseName": "--output-dir=out"}))
    ((_, reason),) = reasons(plan_of(cli, app))
    assert "invalid release name" in reason
    assert not Path("out").exists()


def test_encrypted_values_are_named_as_an_assumption(cli):
    plan = plan_of(
        cli, application(source("charts/web", helm={"valueFiles": ["secrets://a.yaml"]}))
    )
    assert counts(plan) == {"shop/web": 1}
    assert any("encrypted" in each["message"] for each in findings(plan, "source-assumed"))


@pytest.mark.parametrize("where", ["values", "valuesObject", "parameters", "file", "override"])
def test_a_finding_leads_to_the_value(cli, where):
    text = "resources:\n  requests:\n    memory: 128m\n"
    parameters = {"parameters": [{"name": "resources.requests.memory", "value": "128m"}]}
    helm = {
        "values": {"values": "TEXT"},
        "valuesObject": {"valuesObject": yaml.safe_load(text)},
        "parameters": parameters,
        "file": {"valueFiles": ["/prod.yaml"]},
    }.get(where, {})
    write("prod.yaml", text)
    if where == "override":
        write_yaml(Path("charts/web/.argocd-source.yaml"), {"helm": parameters})
    file = write_yaml(Path("app.yaml"), application(source("charts/web", helm=helm)))
    file.write_text(file.read_text().replace("TEXT", f"|\n{text}".replace("\n", "\n        ")))
    (found,) = findings(cli("plan", file, "-o", "json").json, "suspicious-unit")
    assert line_at(found) in ("memory: 128m", "value: 128m")


def test_a_chart_that_renders_applications(cli):
    app = application(source("charts/web", helm={"values": "VALUES"}), name="{{ .name }}")
    text = yaml.safe_dump(app).replace("VALUES", "{{ toYaml .values | quote }}")
    write("charts/apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0\n")
    write("charts/apps/templates/a.yaml", f"{{{{ range .Values.apps }}}}\n---\n{text}{{{{ end }}}}")
    entry = "- name: {}\n  values:\n    resources:\n      requests:\n        memory: 128m\n"
    write("prod.yaml", "apps:\n" + entry.format("a") + entry.format("b"))
    root = application(source("charts/apps", helm={"valueFiles": ["/prod.yaml"]}), name="root")
    write_yaml(Path("root.yaml"), root)
    for paths in (["."], ["charts/apps", "--values", "prod.yaml"]):
        plan = cli("plan", *paths, "-o", "json").json
        places = [(each["file"], each["line"]) for each in findings(plan, "suspicious-unit")]
        assert counts(plan) == {"shop/a": 1, "shop/b": 1}
        assert places == [("prod.yaml", 6), ("prod.yaml", 11)]


def test_an_overlay_as_kustomize_edits_it(cli):
    web_file("base/web.yaml")
    write("base/kustomization.yaml", "resources: [web.yaml]\n")
    write("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: old-\n")
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
    write("extra/kustomization.yaml", component + "commonAnnotations: {extra: added}\n")
    path = "/spec/template/spec/containers/0/resources/requests/memory"
    patch = json.dumps([{"op": "replace", "path": path, "value": "1Gi"}])
    settings = {
        "namePrefix": "new-",
        "nameSuffix": "-x",
        "images": ["example.com/app=registry.invalid:5000/app:v2"],
        "replicas": [{"name": "web", "count": "4"}],
        "commonLabels": {"by": "$ARGOCD_APP_NAME"},
        "commonAnnotations": {"kept": "$HOME"},
        "patches": [{"target": {"kind": "Deployment"}, "patch": patch}],
        "components": ["../extra", "../none"],
        "ignoreMissingComponents": True,
    }
    app = application(source("prod", kustomize=settings))
    ours = rendered(cli, app)
    assert counts(cli("plan", "argocd", "base", "prod", "-o", "json").json) == {"shop/new-web-x": 4}
    for edit in (
        "set nameprefix new-",
        "set namesuffix -- -x",
        "set image example.com/app=registry.invalid:5000/app:v2",
        "set replicas web=4",
        "add label by:web",
        "add annotation kept:$HOME",
        "add component ../extra",
        f"add patch --kind Deployment --patch {patch.replace(' ', '')}",
    ):
        output_of("kustomize", "edit", *edit.split(), cwd="prod")
    assert ours == placed(output_of("kustomize", "build", "prod"))


def test_a_remote_base_is_uncounted_beside_the_rest(cli):
    web_file("prod/web.yaml")
    write("prod/kustomization.yaml", "resources: [web.yaml, 'https://example.invalid/base']\n")
    plan = plan_of(cli, application(source("prod")))
    assert counts(plan) == {"shop/web": 1}
    assert "https://example.invalid/base" in reasons(plan)[0][1]


def test_an_application_set_with_go_templates(cli):
    elements = [{"team": "Shop_EU", "size": {"replicas": 3}}, {"team": "us"}]
    patch = """
    {{- with .size }}
    spec: {source: {helm: {valuesObject: {{ toJson . }} }}}
    {{- end }}"""
    helm = {"parameters": [{"name": "resources.requests.cpu", "value": '{{ dig "cpu" "2" . }}'}]}
    template = application_spec(
        source("charts/web", helm=helm), namespace="{{ .team | normalize }}"
    )
    generators, name = [{"list": {"elements": elements}}], "web-{{ normalize .team }}"
    plan = plan_of(
        cli, application_set(generators, name, template, goTemplate=True, templatePatch=patch)
    )
    assert counts(plan) == {"shop-eu/web-shop-eu": 3, "us/web-us": 1}
    assert (sizes(plan)[0]["cpu"], codes(plan, "warning")) == ("2", [])


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{{ .n }} {{ .on }} {{ .none }}", "2 true <no value>"),
        ('{{ "normalize" }} {{ .normalize }}', "normalize é"),
        ("a\n  {{- $x := .n }}{{ range until (int $x) }}-{{ end }}\n", "a--\n"),
        ('{{ "{{ .Release.Name }}" }}', "{{ .Release.Name }}"),
        ("{{ .a.b.c | default 3 }} {{ $.a.b }} {{ if .a.b }}x{{ end }}", "3 <no value> "),
        ('{{ "A/b_c..d" | slugify }} {{ slugify 4 "ab-c-de" | upper }}', "a-b-c-d AB-C"),
        ('{{ slugify 5 "ab-cdef" }} {{ (slugify 5 false "ab-cdef") -}} .', "ab ab-cd."),
        ('{{ slugify 3 "abcdef" }}', "abc"),
        ('{{ (fromYaml "a: 1").a }} {{ "[4]" | fromYamlArray | first }}', "1 4"),
        ('{{ index (fromJson "[5]") 0 }}{{/* required */}}', "5"),
        ('{{ $t := toDate "2006" "2020" }}{{ $t.Format "06" }}', "20"),
        ("{{ .Files }}{{ .Values }}", "<no value><no value>"),
    ],
)
def test_go_templates_see_only_their_parameters(text, filled):
    assert Syntax(counter(), is_go=True).fill(text, [{"n": 2, "on": True, "normalize": "é"}]) == [
        filled
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{{ env "HOME" }}', 'function "env" not defined'),
        ('{{ expandenv "$HOME" }}', 'function "expandenv" not defined'),
        ("{{ .a ", "unclosed action"),
        ("{{ .none }}", "a parameter that is not set"),
        ("{{ .none | default 1 }}", '"none" is a parameter that is not set'),
        ("{{ if $.none }}{{ end }}", '"none" is a parameter that is not set'),
        ('{{ with dict "x" (dict) }}{{ .x.z }}{{ end }}', '"z" is a parameter that is not set'),
        ('{{ getHostByName "localhost" }}', 'function "getHostByName" not defined'),
        ('{{ lookup "v1" "Pod" "" "" }}', 'function "lookup" not defined'),
        ("{{ fromYaml .a }}", "error unmarshaling JSON"),
        ("{{ fromYamlArray .a }}", "error unmarshaling JSON"),
        ('{{ fail "no size" }}', "no size"),
    ],
)
def test_a_go_template_that_fails_says_why(text, cause):
    with pytest.raises(PodsizeError) as raised:
        Syntax(counter(), is_go=True, missing_key="error").fill(text, [{"a": "b"}])
    assert cause in str(raised.value)
    assert "texts/" not in str(raised.value)
    assert isinstance(raised.value, RefusedError)


def test_a_missing_key_is_no_fault_where_it_is_not_read():
    text = '{{ if false }}{{ .none }}{{ end }}{{ dig "none" .a . }}[{{ index .labels "x" }}]'
    text += '{{ (semver "1.2.3").Minor }}{{ $p := split "-" "c-d" }}{{ $p._1 }}'
    text += "{{ range .l }}{{ .k }}{{ end }}"
    parameters = {"a": "b", "labels": TextMap(), "l": [{"k": False}]}
    assert Syntax(counter(), True, "error").fill(text, [parameters]) == ["b[]2dfalse"]


@pytest.mark.parametrize(
    ("api", "since"),
    [
        ("admissionregistration.k8s.io/v1/MutatingAdmissionPolicy", 36),
        ("storagemigration.k8s.io/v1", 37),
    ],
)
def test_a_chart_is_told_of_an_api_from_its_first_version(cli, api, since):
    web_file(
        "charts/web/templates/web.yaml", f'has-{{{{ .Capabilities.APIVersions.Has "{api}" }}}}'
    )
    for minor, name in ((since - 1, "has-false"), (since, "has-true")):
        plan = plan_of(
            cli, application(source("charts/web")), flags=["--kube-version", f"1.{minor}"]
        )
        assert set(counts(plan)) == {f"shop/{name}"}
