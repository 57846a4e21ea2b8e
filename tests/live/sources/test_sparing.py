"""`--env`, `diff --base` and `write` render only what they need, and answer as a full run does."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support import argo, flux
from support.builders import manifest, policy_data
from support.flux import put, text

STAGES, APPS = ("dev", "staging", "production"), ("api", "web")
WORKLOAD = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: {app.kubernetes.io/version: "TAG"}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME, version: "TAG"}}
    spec:
      containers:
        - name: app
          image: example.invalid/web:TAG
          env: [{name: OPTIONS, value: "SETTING"}]
          resources: {requests: {memory: "MEMORY"}, limits: {memory: "MEMORY"}}
"""
ROOT_TEMPLATE = """\
{{- range $name, $values := .Values.apps }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: {{ $name }}, namespace: argocd, annotations: {tag: {{ $values.tag }}}}
spec:
  destination: {name: in-cluster, namespace: shop}
  source:
    repoURL: ADDRESS
    path: charts/web
    helm: {valuesObject: {{ toJson $values }}}
{{- end }}
"""


def workload(name, tag="v1", memory="1Gi", setting="fast", **_):
    return (
        WORKLOAD.replace("NAME", name)
        .replace("TAG", tag)
        .replace("MEMORY", memory)
        .replace("SETTING", setting)
    )


def chart(folder="charts/web", name="{{ .Release.Name }}"):
    put(f"{folder}/Chart.yaml", {"apiVersion": "v2", "name": "web", "version": "1.0.0"})
    put(f"{folder}/values.yaml", {"tag": "v0", "memory": "512Mi", "setting": "fast"})
    values = ("{{ .Values.tag }}", "{{ .Values.memory }}", "{{ .Values.setting }}")
    text(f"{folder}/templates/web.yaml", workload(name, *values))


def application_set(values):
    chart()
    for (stage, app), own in values.items():
        put(f"values/{stage}/{app}.yaml", own)
    lists = (
        {"elements": [{key: v} for v in each]} for key, each in (("app", APPS), ("to", STAGES))
    )
    helm = {"releaseName": "{{app}}", "valueFiles": ["/values/{{to}}/{{app}}.yaml"]}
    spec = argo.application_spec(
        argo.source("charts/web", helm=helm), destination={"name": "{{to}}"}
    )
    generators = [{"matrix": {"generators": [{"list": each} for each in lists]}}]
    put("argocd/set.yaml", argo.application_set(generators, "{{app}}-{{to}}", spec))


def chart_of_applications(values):
    chart()
    put("charts/root/Chart.yaml", {"apiVersion": "v2", "name": "root", "version": "1.0.0"})
    text("charts/root/templates/all.yaml", ROOT_TEMPLATE.replace("ADDRESS", argo.URL))
    for stage in STAGES:
        put(f"charts/root/values-{stage}.yaml", {"apps": {a: values[stage, a] for a in APPS}})


def named_environments(values):
    chart_of_applications(values)
    named = {
        "name": "{name}",
        "paths": ["charts/root"],
        "values": ["charts/root/values-{name}.yaml"],
    }
    put("podsize.yaml", policy_data(environments=[named]))


def charts_with_values_files(values):
    for (stage, app), own in values.items():
        chart(f"charts/{app}", app)
        put(f"charts/{app}/values-{stage}.yaml", own)


def overlays(values):
    for (stage, app), own in values.items():
        text(f"{app}/base/web.yaml", workload(app))
        put(f"{app}/base/kustomization.yaml", {"resources": ["web.yaml"]})
        text(f"{app}/overlays/{stage}/patch.yaml", workload(app, **own))
        settings = {"resources": ["../../base"], "patches": [{"path": "patch.yaml"}]}
        put(f"{app}/overlays/{stage}/kustomization.yaml", settings)


def fleet(values):
    overlays(values)
    for stage in STAGES:
        own = (flux.kustomization(f"./{app}/overlays/{stage}", app) for app in APPS)
        put(f"clusters/{stage}/apps.yaml", *own)


def releases(values):
    chart()
    for stage in STAGES:
        put(
            f"clusters/{stage}/apps.yaml", *(flux.release(a, values=values[stage, a]) for a in APPS)
        )


def values_from_another_overlay(values):
    """The releases look up ConfigMaps that only a build shows."""
    chart()
    for stage in STAGES:
        for app in APPS:
            put(f"settings/{stage}/{app}.yaml", values[stage, app])
        generators = [{"name": app, "files": [f"values.yaml={app}.yaml"]} for app in APPS]
        settings = {"namespace": "shop", "generatorOptions": {"disableNameSuffixHash": True}}
        put(f"settings/{stage}/kustomization.yaml", settings | {"configMapGenerator": generators})
        own = (
            flux.release(app, valuesFrom=[{"kind": "ConfigMap", "name": app, "optional": True}])
            for app in APPS
        )
        put(f"clusters/{stage}/apps.yaml", flux.kustomization(f"./settings/{stage}"), *own)


# The runs for one stage, and for a new image. A chart or overlay that deploys others always runs.
LAYOUTS = {
    application_set: (2, 2),
    chart_of_applications: (3 + 2, 4 + 2),
    named_environments: (1 + 2, 4 + 2),
    charts_with_values_files: (2, 2),
    overlays: (2, 2),
    fleet: (2, 2),
    releases: (2, 2),
    values_from_another_overlay: (3 + 2, 4 + 3),  # A changed ConfigMap may set a heap.
}
every_layout = pytest.mark.parametrize("layout", LAYOUTS)


def values_with(**changes):
    """Each application has other values in each stage. `changes` are for production's web."""
    pairs = [(stage, app) for stage in STAGES for app in APPS]
    values = {pair: {"tag": "v1", "memory": f"{n}Gi"} for n, pair in enumerate(pairs, 1)}
    values["production", "web"] |= changes
    return values


def commit():
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in ("init -q", f"config remote.origin.url {argo.URL}", "add -A", "commit -qm A"):
        subprocess.run([*git, *arguments.split()], check=True)


@pytest.fixture
def diff(cli, calls):
    """Gives the first line and the runs. `--fail-on not-counted` makes the full run."""

    def run(*flags):
        calls.taken()
        own, runs = cli("diff", ".", "--base=HEAD", *flags), calls.taken().total()
        assert own == cli("diff", ".", "--base=HEAD", "--fail-on=not-counted", *flags)
        return own.out.partition("\n")[0], runs

    return run


def assert_selects_as_a_full_run(cli, glob, *names):
    own, whole = (cli("plan", ".", "-o", "json", *flags).json for flags in (["--env", glob], []))
    assert [each["name"] for each in own["environments"]] == list(names)
    for key in ("workloads", "findings"):
        assert own[key] == [each for each in whole[key] if each["environment"] in names]
    assert own["workloads"]


@every_layout
def test_env_renders_only_its_own(cli, calls, layout):
    layout(values_with())
    commit()
    (found,) = cli("plan", ".", "--env=production", "-o", "json").json["environments"]
    assert calls.taken().total() == LAYOUTS[layout][0]
    for glob in ("production", found["name"], "*prod*"):
        assert_selects_as_a_full_run(cli, glob, found["name"])


def test_env_finds_a_cluster_that_only_rendering_parts_from_its_neighbour(cli):
    for folder in ("production/blue", "production/green", "staging/blue"):
        text(f"apps/{folder}/web.yaml", workload("web"))
        put(f"apps/{folder}/kustomization.yaml", {"resources": ["web.yaml"]})
    assert_selects_as_a_full_run(cli, "blue", "apps/production/blue", "apps/staging/blue")
    assert_selects_as_a_full_run(cli, "green", "apps/production/green")


def test_env_takes_in_a_shared_overlay_without_pods(cli):
    overlays(values_with())
    put("quotas/budget.yaml", manifest("v1", "ResourceQuota", "a", {"hard": {"pods": "1"}}))
    put("quotas/kustomization.yaml", {"resources": ["budget.yaml"]})
    assert cli("plan", ".", "--env=production").status == 1


def test_a_mistyped_env_is_told_the_real_names(cli):
    overlays(values_with())
    assert "*/overlays/production" in cli("plan", ".", "--env=*/overlays/prodution").err


@every_layout
def test_a_new_image_renders_only_its_release(diff, layout):
    layout(values_with())
    commit()
    layout(values_with(tag="v2", setting="faster"))
    assert diff() == ("No changes.", LAYOUTS[layout][1])


@every_layout
def test_a_new_size_renders_only_its_environment(diff, layout):
    layout(values_with())
    commit()
    layout(values_with(tag="v2", memory="9Gi"))
    assert diff() == (
        "1 workload changed.",
        LAYOUTS[layout][1] + (layout is not values_from_another_overlay),
    )
    assert diff("--env=staging")[0] == "No changes."


@every_layout
def test_a_change_shows_against_what_it_does_not_reach(diff, layout):
    """The quota holds web alone, but not beside api."""
    layout(values_with())
    budget = manifest("v1", "ResourceQuota", "budget", {"hard": {"limits.memory": "24Gi"}})
    put("quota.yaml", budget, budget | {"metadata": {"name": "budget", "namespace": "shop"}})
    commit()
    layout(values_with(memory="20Gi"))
    assert diff("--all")[0] == diff()[0] != "No changes."


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"setting": "-Xmx7g"}, "New: 1 warning."),
        ({"resources": {"limits": {"memory": "3Gi"}}}, "New: 1 warning."),
        ({"tag": '"'}, None),
    ],
)
def test_what_is_no_size_can_still_matter(cli, diff, change, told):
    releases(values_with())
    commit()
    releases(values_with(**change))
    if told:
        assert diff()[0] == told
    else:
        assert cli("diff", ".", "--base=HEAD").status == 1


def flux_overlays(**contents):
    """One cluster deploys an overlay for each of these texts."""
    for name, content in contents.items():
        text(f"{name}/objects.yaml", content)
        put(f"{name}/kustomization.yaml", {"resources": ["objects.yaml"]})
    put("cluster/apps.yaml", *(flux.kustomization(f"./{name}", name) for name in contents))


def disruption_budget(version, **spec):
    spec["selector"] = {"matchLabels": {"version": version}}
    return json.dumps(manifest("policy/v1", "PodDisruptionBudget", "all", spec))


@pytest.mark.parametrize(("version", "told"), [("v2", "New: 1 warning."), ("v9", "No changes.")])
def test_a_version_label_counts_if_another_overlay_selects_by_it(diff, version, told):
    budget = disruption_budget(version, maxUnavailable=0)
    flux_overlays(web=workload("web"), budget=budget)
    commit()
    flux_overlays(web=workload("web", tag="v2"), budget=budget)
    assert diff() == (told, 3 if version == "v2" else 2)


def test_a_budget_also_counts_the_pods_that_the_change_does_not_reach(diff):
    others = {"api": workload("api", tag="v2")}
    flux_overlays(web=workload("web"), **others)
    text("cluster/budget.yaml", disruption_budget("v2", minAvailable=1))
    commit()
    flux_overlays(web=workload("web", tag="v2"), **others)
    assert diff() == ("Fixed: 1 warning.", 3)


def test_an_annotation_counts_if_the_policy_names_it(diff):
    sidecar = {"name": "agent", "resources": {"requests": {"memory": "9Gi"}}}
    injector = {"name": "agent", "when": [{"podAnnotations": {"agent": "on"}}]}
    put("podsize.yaml", policy_data(injectors=[injector | {"containers": [sidecar]}]))
    quota = manifest("v1", "ResourceQuota", "budget", {"hard": {"requests.memory": "4Gi"}})
    for switch in ("off", "on"):
        web = workload("web").replace("{labels", f'{{annotations: {{agent: "{switch}"}}, labels')
        flux_overlays(web=web, quota=json.dumps(quota))
        if switch == "off":
            commit()
    assert diff()[0] == "1 workload changed; new: 1 error."


@pytest.mark.parametrize(
    ("kind", "spec", "is_counted"),
    [
        ("example.com/v1 Cache", {"replicas": 3}, False),
        ("example.com/v1 Cache", {"resources": {"limits": {"memory": "1Gi"}}}, False),
        ("example.com/v1 QueueScaler", {}, False),
        ("minio.min.io/v2 Tenant", {}, False),
        ("operators.coreos.com/v1alpha1 Subscription", {}, False),
        ("gateway.networking.k8s.io/v1 Gateway", {"gatewayClassName": "istio"}, False),
        ("external-secrets.io/v1 ExternalSecret", {"refreshInterval": "1h"}, True),
    ],
)
def test_no_changes_means_that_what_the_change_does_not_reach_is_counted_too(
    cli, calls, kind, spec, is_counted
):
    other = json.dumps(manifest(*kind.split(), "other", spec))
    flux_overlays(web=workload("web"), other=other)
    commit()
    flux_overlays(web=workload("web", tag="v2"), other=other)
    own, runs = cli("diff", ".", "--base=HEAD"), calls.taken().total()
    assert own == cli("diff", ".", "--base=HEAD", "--all")
    told = "No changes.\n" if is_counted else "What was counted is the same; 1 not counted.\n"
    assert (own.out, runs) == (told, 2 if is_counted else 3)


@pytest.mark.parametrize(
    ("start", "told", "runs"),
    [
        ("kind: List\nitems:\n  -", "What was counted is the same; 1 not counted.\n", 3),
        ("kind: ConfigMap\nmetadata: {name: a}\ndata:\n  script: |", "No changes.\n", 2),
    ],
)
def test_an_indented_object_is_rendered_only_in_a_list(cli, calls, start, told, runs):
    inner = "apiVersion: argoproj.io/v1alpha1\n    kind: Workflow\n    metadata: {name: a}\n"
    other = f"apiVersion: v1\n{start}\n    {inner}"
    flux_overlays(web=workload("web"), other=other)
    commit()
    flux_overlays(web=workload("web", tag="v2"), other=other)
    assert (cli("diff", ".", "--base=HEAD").out, calls.taken().total()) == (told, runs)


def test_an_overlay_in_utf_16_can_deploy_others(diff):
    chart()
    flux_overlays(apps="")
    Path("apps/objects.yaml").write_text(json.dumps(flux.release()), encoding="utf-16")
    put("podsize.yaml", policy_data(environments=[{"name": "main", "paths": ["cluster"]}]))
    commit()
    put("charts/web/values.yaml", {"tag": "v0", "memory": "5Gi", "setting": "fast"})
    assert diff()[0] == "1 workload changed."


def shared_values(file="/common.yaml", *, is_named=False):
    """Only production's chart reads the size in common.yaml."""
    chart()
    chart("charts/big")
    size = "{{ .Values.extra.resources.limits.memory }}"
    text("charts/big/templates/extra.yaml", workload("extra", memory=size))
    for name in ("common", "own"):
        put(f"{name}.yaml", {"extra": {"resources": {"limits": {"memory": "1Gi"}}}})
    for stage in STAGES:
        folder, own = ("big", file) if stage == "production" else ("web", "/common.yaml")
        source = argo.source(f"charts/{folder}", helm={"valueFiles": [own]})
        put(f"clusters/{stage}/app.yaml", argo.application(source))
    if is_named:
        named = {"name": "clusters/{name}", "paths": ["clusters/{name}"]}
        put("podsize.yaml", policy_data(environments=[named]))


@pytest.mark.parametrize("is_named", [False, True])
def test_env_knows_that_another_environment_uses_a_shared_value(cli, diff, is_named):
    shared_values(is_named=is_named)
    commit()
    assert_selects_as_a_full_run(cli, "clusters/dev", "clusters/dev")
    Path("common.yaml").write_text("{}")
    commit()
    shared_values(is_named=is_named)
    assert diff("--env=clusters/dev")[0] == "No changes."


@pytest.mark.parametrize("is_named", [False, True])
def test_two_folders_with_env_know_that_another_environment_uses_a_value(
    cli, monkeypatch, is_named
):
    for side in ("old", "new"):
        Path(side).mkdir()
        with monkeypatch.context() as inside:
            inside.chdir(side)
            shared_values(is_named=is_named)
            commit()
    Path("old/common.yaml").write_text("{}")
    assert cli("diff", "old", "new", "--env=clusters/dev").out == "No changes.\n"


def test_a_value_becomes_unused_when_its_only_user_takes_another_file(cli, diff):
    shared_values()
    commit()
    shared_values("/own.yaml")
    assert diff()[0] == "New: 1 warning."
    assert_selects_as_a_full_run(cli, "dev", "clusters/dev")
    assert "value-unused" in cli("plan", ".", "--env=dev").out


def test_a_value_becomes_unused_when_its_only_user_is_removed(diff):
    shared_values()
    commit()
    for folder in ("clusters/production", "charts/big"):
        shutil.rmtree(folder)
    assert diff()[0].endswith("new: 1 warning.")


def test_a_value_becomes_unused_when_its_only_user_drops_the_config_map(diff):
    shared_values()
    Path("charts/big/templates/web.yaml").unlink()
    Path("charts/big/values.yaml").write_text(values := Path("common.yaml").read_text())
    put("shared/values.yaml", flux.holding("ConfigMap", "sizes", **{"values.yaml": values}))

    def deploy(stage, folder, *references):
        own = {"spec": {"chart": f"./charts/{folder}", "sourceRef": flux.OWN}}
        release = flux.release(chart=own, valuesFrom=list(references))
        put(f"clusters/{stage}/app.yaml", flux.kustomization("./shared"), release)

    for stage, folder in zip(STAGES, ("web", "web", "big"), strict=True):
        deploy(stage, folder, {"kind": "ConfigMap", "name": "sizes"})
    commit()
    deploy("production", "big")
    assert diff()[0] == "New: 1 warning."


def deploy_to(*clusters):
    chart()
    spec = argo.application_spec(argo.source("charts/web"), destination={"name": "{{to}}"})
    generators = [{"list": {"elements": [{"to": name} for name in clusters]}}]
    put("argocd/set.yaml", argo.application_set(generators, "web-{{to}}", spec))


def test_a_cluster_stays_itself_when_it_gets_its_first_neighbour(diff):
    deploy_to("east")
    commit()
    deploy_to("east", "west")
    assert diff()[0] == "1 environment added; 1 workload changed."


def test_clusters_stay_themselves_when_another_root_lengthens_their_names(diff):
    deploy_to("east", "west")
    commit()
    chart("charts/other")
    put("charts/other/values-dev.yaml", {"tag": "v1"})
    assert diff()[0] == "1 environment added; 1 workload changed."


def test_an_edit_to_a_chart_reaches_all_its_releases(diff):
    releases(values_with())
    commit()
    text("charts/web/templates/more.yaml", workload("more-{{ .Release.Name }}"))
    assert diff() == ("6 workloads changed.", 12)


def test_a_new_image_starts_a_rollout_in_a_running_cluster(cli, calls):
    releases(values_with())
    put("cluster.json", manifest("v1", "Namespace", "shop"))
    commit()
    releases(values_with(tag="v2"))
    cli("diff", "clusters", "--base=HEAD", "--existing=cluster.json", "--env=production")
    assert calls.taken() == {"helm": 3}


def test_json_has_the_totals_of_every_environment(cli):
    releases(values_with())
    commit()
    listed = cli("diff", ".", "--base=HEAD", "-o", "json").json["environments"]
    memory = [each["totals"]["new"]["declared"]["limits"]["memory"] for each in listed]
    assert sorted(memory) == ["11Gi", "3Gi", "7Gi"]


def test_two_folders_with_env_still_name_a_changed_file_that_nothing_read(cli, monkeypatch):
    for side, memory in (("old", "1Gi"), ("new", "2Gi")):
        Path(side).mkdir()
        with monkeypatch.context() as inside:
            inside.chdir(side)
            overlays(values_with())
            put("jobs/sizes.yaml", {"resources": {"limits": {"memory": memory}}})
    assert "new/jobs/sizes.yaml" in cli("diff", "old", "new", "--env=production").out


@pytest.mark.parametrize(
    ("template", "runs"),
    [
        ("", 0),
        ('{{ .Files.Get (printf "tags/%s" "a") }}', 0),
        ('# {{ .Files.Get "values-dev.yaml" | quote }}', 1),
        ("# {{ toJson $ | sha256sum }}", 1),
        ("# {{ mustToJson $ | sha256sum }}", 1),
        ("# {{ .Files.Glob .Values.setting | len }}", 1),
    ],
)
def test_another_environments_values_file_counts_only_if_a_template_can_read_it(
    cli, calls, template, runs
):
    charts_with_values_files(values_with())
    text("charts/web/templates/files.yaml", template)
    for tag in ("v2", "v3"):
        calls.taken()
        put("charts/web/values-dev.yaml", {"tag": tag})
        cli("plan", "charts/web", "--values=charts/web/values-production.yaml")
    assert calls.taken()["helm"] == runs


def test_a_value_can_read_another_values_file(cli):
    chart()
    text("charts/web/templates/web.yaml", workload("web", memory="{{ tpl .Values.memory . }}"))
    put("own.yaml", {"memory": '{{ (.Files.Get "sizes.yaml" | fromYaml).web }}'})
    for memory in ("2Gi", "3Gi"):
        put("charts/web/sizes.yaml", {"web": memory})
        assert memory in cli("plan", "charts/web", "--values=own.yaml").out


@every_layout
def test_a_write_renders_no_other_environments_leaves(cli, calls, layout):
    layout(values_with())
    commit()
    cli("plan", ".", "--env=production")
    calls.taken()
    assert cli("write", ".", "--env=production", "--request=web:memory=8Gi").status == 0
    assert calls.taken().total() <= 6
    changed = cli("diff", ".", "--base=HEAD", "-o", "json").json["workloads"]
    assert [(each["name"], "production" in each["environment"]) for each in changed] == [
        ("web", True)
    ]


def test_both_sides_of_a_diff_share_the_limit_of_jobs(cli, calls, monkeypatch, tmp_path_factory):
    chart_of_applications(values_with())
    commit()
    text("charts/root/templates/more.yaml", "# Every root differs now.")
    running = tmp_path_factory.mktemp("running")
    look = f"touch {running}/$$; ls {running} | wc -l >>{running}.log; sleep 0.1; rm {running}/$$"
    monkeypatch.setenv(calls.BEFORE, look)
    assert cli("diff", ".", "--base=HEAD", "--jobs=2").out == "No changes.\n"
    assert max(map(int, Path(f"{running}.log").read_text().split())) <= 2
