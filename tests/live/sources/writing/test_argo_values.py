"""Writing to what Argo CD deploys, confirmed by the real helm and kustomize."""

from pathlib import Path

import pytest
import yaml

from support.argo import (
    URL,
    application,
    application_set,
    application_spec,
    source,
    web_chart,
    web_file,
    write,
)
from support.builders import policy_data, write_yaml
from support.writing import helm_sizes, printed, refused, sizes_in, written

CPU = "--request", "cpu=300m"
VALUES = "resources:\n  requests:\n    cpu: 200m # peak\n"
CHANGED = ["-    cpu: 200m # peak", "+    cpu: 300m # peak"]
PARENT = """{{- range .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ .name }}, namespace: argocd}
spec:
  destination: {server: https://kubernetes.default.svc, namespace: shop}
  source:
    repoURL: ADDRESS
    path: charts/web
    helm:
      HELM
{{- end }}
""".replace("ADDRESS", URL)
PASSING = """values: |
        {{- toYaml (omit $.Values "apps") | nindent 8 }}
        {{- with .helmValues }}{{ toYaml . | nindent 8 }}{{ end }}"""


@pytest.fixture(autouse=True)
def chart(cli):
    web_chart()


def app(name="web", namespace="shop", **helm):
    own = source("charts/web", helm=helm) if helm else source("charts/web")
    write_yaml(Path(f"apps/{name}.yaml"), application(own, name=name, namespace=namespace))


def rendered(data):
    """As Argo CD calls Helm."""
    helm = data["spec"]["source"].get("helm", {})
    files = [f"--values=charts/web/{name}" for name in helm.get("valueFiles", ())]
    settings = [f"--set={each['name']}={each['value']}" for each in helm.get("parameters", ())]
    inline = helm.get("valuesObject") or helm.get("values") or {}
    return helm_sizes(*files, *settings, values=[inline])


def cpu_of(name="web"):
    return rendered(yaml.safe_load(Path(f"apps/{name}.yaml").read_text()))["requests"]["cpu"]


@pytest.mark.parametrize(
    "helm",
    [
        {},
        {"values": VALUES},
        {"values": "replicas: 2"},
        {"valuesObject": yaml.safe_load(VALUES)},
        {"parameters": [{"name": "resources.requests.cpu", "value": "200m"}], "values": VALUES},
    ],
)
def test_the_application_takes_the_value(cli, helm):
    app(**helm)
    assert (list(written(cli, ".", *CPU)), cpu_of()) == (["apps/web.yaml"], "300m")
    now = yaml.safe_load(Path("apps/web.yaml").read_text())["spec"]["source"]["helm"]
    assert now.keys() == (helm.keys() or {"valuesObject"})


@pytest.mark.parametrize("own", [VALUES, "", "# none\n", "replicas: 2\n"])
def test_the_last_values_file_takes_the_value(cli, own):
    write("common.yaml", VALUES)
    write("prod.yaml", own)
    app(valueFiles=["../../common.yaml", "../../prod.yaml"])
    changed = written(cli, "apps", *CPU)
    assert (list(changed), cpu_of()) == (["prod.yaml"], "300m")
    assert own != VALUES or changed["prod.yaml"] == CHANGED


def test_a_file_that_another_application_reads_is_left_alone(cli):
    write("common.yaml", VALUES)
    for name in ("web", "api"):
        app(name, valueFiles=["../../common.yaml"])
    assert written(cli, "apps", *CPU) == {"common.yaml": CHANGED}
    assert list(written(cli, "apps/web.yaml", "--request", "cpu=1")) == ["apps/web.yaml"]
    assert (cpu_of(), cpu_of("api")) == ("1", "300m")


def test_a_list_is_copied_into_the_environments_layer(cli):
    template = Path("charts/web/templates/web.yaml")
    template.write_text(
        template.read_text().replace(".Values.resources", "(first .Values.pods).resources")
    )
    write("charts/web/values.yaml", "replicas: 1\npods:\n- {name: a, resources: {}}\n- {name: b}\n")
    app(valuesObject={"replicas": 2})
    for amount in ("300m", "400m"):
        assert list(written(cli, ".", "--request", f"cpu={amount}")) == ["apps/web.yaml"]
        assert (cpu_of(), "name: b" in Path("apps/web.yaml").read_text()) == (amount, True)


def application_set_with(**helm):
    elements = [{"env": "prod"}, {"env": "staging"}]
    spec = application_spec(source("charts/web", helm=helm), namespace="{{env}}")
    write_yaml(
        Path("apps/set.yaml"), application_set([{"list": {"elements": elements}}], "{{env}}", spec)
    )


def test_an_application_sets_template_is_not_edited_for_one_application(cli):
    application_set_with(valuesObject=yaml.safe_load(VALUES))
    override = "charts/web/.argocd-source-prod.yaml"
    assert list(written(cli, ".", "--request", "prod:cpu=300m")) == [override]
    values = {"resources": {"requests": {"cpu": "300m"}}}
    assert yaml.safe_load(Path(override).read_text()) == {"helm": {"valuesObject": values}}
    Path(override).unlink()
    assert list(written(cli, ".", *CPU)) == ["apps/set.yaml"]
    for name in ("prod", "staging"):
        write(f"{name}.yaml", VALUES)
    application_set_with(valueFiles=["../../{{env}}.yaml"])
    assert written(cli, ".", "--request", "prod:cpu=300m") == {"prod.yaml": CHANGED}


def parent(values, helm=PASSING):
    write("parent/Chart.yaml", "apiVersion: v2\nname: parent\nversion: 1.0.0\n")
    write("parent/templates/apps.yaml", PARENT.replace("HELM", helm))
    write("prod.yaml", values)
    return "parent", "--values", "prod.yaml", "--request", "web:cpu=300m"


def children():
    objects = printed("helm", "template", "parent", "--values=prod.yaml")
    return {each["metadata"]["name"]: rendered(each)["requests"]["cpu"] for each in objects}


@pytest.mark.parametrize(
    "own",
    [
        "",
        "  helmValues: {replicas: 2}\n",
        "  helmValues:\n    resources: {requests: {cpu: 200m}}\n",
    ],
)
def test_the_parent_charts_entry_takes_the_value(cli, own):
    other = "- name: api\n  helmValues:\n    resources: {requests: {cpu: 200m}}\n"
    values = f"environment: prod\napps:\n{other}- name: web\n{own}"
    assert list(written(cli, *parent(values))) == ["prod.yaml"]
    assert children() == {"api": "200m", "web": "300m"}


def test_a_parents_value_for_all_applications_stays(cli):
    entries = "apps:\n- {name: api, helmValues: {replicas: 2}}\n- name: web\n"
    written(cli, *parent(VALUES + entries))
    assert children() == {"api": "200m", "web": "300m"}


@pytest.mark.parametrize(
    "helm",
    [
        "parameters: [{name: resources.requests.cpu, value: {{ quote .cores }}}]",
        "valuesObject: {resources: {requests: {cpu: {{ .cores }}}}}",
    ],
)
def test_a_parents_value_is_found_under_another_name(cli, helm):
    flags = parent("apps:\n- name: api\n  cores: 200m\n- name: web\n  cores: 200m\n", helm)
    assert written(cli, *flags) == {"prod.yaml": ["-  cores: 200m", "+  cores: 300m"]}
    assert children() == {"api": "200m", "web": "300m"}


def test_policy_values_go_into_a_file_that_podsize_lists(cli):
    general_policy()
    write("prod.yaml", "")
    app(valueFiles=["../../prod.yaml"])
    assert (set(written(cli, "apps")), cpu_of()) == ({"web.podsize.yaml", "apps/web.yaml"}, "1")
    changed = written(cli, "apps", "--request", "memory=2Gi")
    assert (set(changed), cpu_of()) == ({"prod.yaml", "web.podsize.yaml"}, "2")


def general_policy():
    general = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
    write_yaml(Path("podsize.yaml"), policy_data(classes=[general]))
    write("charts/web/values.yaml", "replicas: 1\nresources: {}\n")


def test_each_application_of_a_set_lists_its_own_policy_values(cli):
    general_policy()
    application_set_with(valuesObject={"replicas": 2})
    assert "apps/set.yaml" not in written(cli, "apps")
    for name in ("prod", "staging"):
        override = yaml.safe_load(Path(f"charts/web/.argocd-source-{name}.yaml").read_text())
        assert override == {"helm": {"valueFiles": [f"{name}.podsize.yaml"]}}


@pytest.mark.parametrize("flags", [CPU, ()], ids=["request", "policy"])
def test_an_application_in_a_shared_base_gets_a_patch(cli, flags):
    general_policy()
    app(valueFiles=["values.yaml"])
    write("apps/kustomization.yaml", "resources: [web.yaml]\n")
    for name in ("prod", "staging"):
        write(f"{name}/kustomization.yaml", "resources: [../apps]\n")
    before = printed("kustomize", "build", "staging")
    written(cli, "prod", *flags)
    [patched] = printed("kustomize", "build", "prod")
    assert rendered(patched)["requests"]["cpu"] == ("300m" if flags else "1")
    assert printed("kustomize", "build", "staging") == before


def test_an_overlay_is_written_for_its_application_alone(cli):
    web_file("base/web.yaml")
    write_yaml(Path("base/kustomization.yaml"), {"resources": ["web.yaml"]})
    for name in ("prod", "staging"):
        write_yaml(Path(f"{name}/kustomization.yaml"), {"resources": ["../base"]})
        write_yaml(Path(f"apps/{name}.yaml"), application(source(name), name=name, namespace=name))
    assert all(file.startswith("prod/") for file in written(cli, "apps/prod.yaml", *CPU))
    built = (sizes_in(printed("kustomize", "build", name)) for name in ("prod", "staging"))
    assert [each["requests"]["cpu"] for each in built] == ["300m", "100m"]


def test_a_directory_that_two_applications_deploy_is_not_written_for_one(cli):
    web_file("plain/web.yaml")
    for name in ("prod", "staging"):
        write_yaml(
            Path(f"apps/{name}.yaml"), application(source("plain"), name=name, namespace=name)
        )
    message = refused(cli, "apps/prod.yaml", *CPU)
    assert "would also move Deployment staging/web in Application argocd/staging." in message
    assert list(written(cli, "apps", *CPU)) == ["plain/web.yaml"]


def test_a_values_file_of_another_source_takes_the_value(cli):
    write("prod.yaml", VALUES)
    sources = source("charts/web", helm={"valueFiles": ["$own/prod.yaml"]}), {"repoURL": URL}
    write_yaml(Path("apps/web.yaml"), application(sources[0], sources[1] | {"ref": "own"}))
    assert written(cli, "apps", *CPU) == {"prod.yaml": CHANGED}


def test_a_parameter_of_an_override_file_is_changed_there(cli):
    override = "helm:\n  parameters:\n  - name: resources.requests.cpu\n    value: 200m\n"
    write("charts/web/.argocd-source-web.yaml", override)
    app(values=VALUES)
    changed = ["-    value: 200m", "+    value: 300m"]
    assert written(cli, "apps", *CPU) == {"charts/web/.argocd-source-web.yaml": changed}


@pytest.mark.parametrize("target", [{"name": "web"}, {}])
def test_an_applications_patch_does_not_hide_the_change(cli, target):
    for name in ("web", "api"):
        web_file(f"prod/{name}.yaml", name)
    write_yaml(Path("prod/kustomization.yaml"), {"resources": ["web.yaml", "api.yaml"]})
    path = "/spec/template/spec/containers/0/resources/requests/cpu"
    operation = f"- {{op: add, path: {path}, value: 200m}}"
    patches = [{"target": {"kind": "Deployment", **target}, "patch": operation}]
    settings = {"patches": patches, "namePrefix": "eu-"}
    write_yaml(Path("apps/web.yaml"), application(source("prod", kustomize=settings)))
    changed = written(cli, "apps", "--request", "eu-web:cpu=300m")
    assert ("apps/web.yaml" in changed) == bool(target)
    # Argo CD adds its settings to the kustomization, and then builds.
    settings = yaml.safe_load(Path("apps/web.yaml").read_text())["spec"]["source"]["kustomize"]
    with open("prod/kustomization.yaml", "a") as stream:
        yaml.dump(settings, stream)
    objects = printed("kustomize", "build", "prod")
    sizes = [sizes_in(objects, name)["requests"]["cpu"] for name in ("eu-web", "eu-api")]
    assert sizes == ["300m", "100m" if target else "200m"]


def test_a_file_stays_for_an_application_that_is_not_counted(cli):
    write("common.yaml", VALUES)
    app(valueFiles=["../../common.yaml"])
    remote = {
        "repoURL": "https://charts.example.invalid",
        "chart": "web",
        "targetRevision": "1.0.0",
    }
    remote["helm"] = {"valueFiles": ["$own/common.yaml"]}
    other = application(remote, {"repoURL": URL, "ref": "own"}, name="api")
    write_yaml(Path("apps/api.yaml"), other)
    assert list(written(cli, "apps", *CPU)) == ["apps/web.yaml"]


def test_an_application_set_deploys_an_overlay_for_each_environment(cli):
    web_file("base/web.yaml")
    write_yaml(Path("base/kustomization.yaml"), {"resources": ["web.yaml"]})
    for name in ("prod", "staging"):
        write_yaml(Path(f"{name}/kustomization.yaml"), {"resources": ["../base"]})
    generators = [{"list": {"elements": [{"env": "prod"}, {"env": "staging"}]}}]
    spec = application_spec(source("{{env}}"), destination={"name": "{{env}}"})
    write_yaml(Path("apps/set.yaml"), application_set(generators, "{{env}}", spec))
    assert all(name.startswith("prod/") for name in written(cli, "apps", "--env", "prod", *CPU))
    built = (sizes_in(printed("kustomize", "build", name)) for name in ("prod", "staging"))
    assert [each["requests"]["cpu"] for each in built] == ["300m", "100m"]


@pytest.mark.parametrize("name", ["web-{}", "{}-web", "web"])
def test_a_file_of_policy_values_names_its_environment_once(cli, name):
    general_policy()
    for stage in ("prod", "staging"):
        own = application(
            source("charts/web"), name=name.format(stage), destination={"name": stage}
        )
        write_yaml(Path(f"apps/{stage}.yaml"), own)
    stem = "prod-web" if name == "{}-web" else "web-prod"
    assert f"charts/web/{stem}.podsize.yaml" in written(cli, "apps")


def test_a_file_of_policy_values_takes_a_longer_name_if_its_own_is_taken(cli):
    general_policy()
    write("charts/web/web-prod.podsize.yaml", "{}\n")
    for stage in ("prod", "staging"):
        own = application(source("charts/web"), name=f"web-{stage}", destination={"name": stage})
        write_yaml(Path(f"apps/{stage}.yaml"), own)
    assert "charts/web/web-prod-prod.podsize.yaml" in written(cli, "apps")


@pytest.mark.parametrize("memory", ["1Gi", "2Gi"])
def test_applications_that_would_share_a_file_of_policy_values_get_one_each(cli, memory):
    general_policy()
    for name, stage, size in (
        ("web", "prod", "1Gi"),
        ("web-prod", "prod", memory),
        ("a", "b", "1Gi"),
    ):
        helm = {"valuesObject": {"resources": {"limits": {"memory": size}}}}
        own = application(source("charts/web", helm=helm), name=name, destination={"name": stage})
        write_yaml(Path(f"apps/{name}.yaml"), own)
    written(cli, "apps")
    listed = (yaml.safe_load(Path(f"apps/{name}.yaml").read_text()) for name in ("web", "web-prod"))
    first, second = (each["spec"]["source"]["helm"]["valueFiles"] for each in listed)
    assert first != second
    assert cli("write", "apps", "--check").status == 0
