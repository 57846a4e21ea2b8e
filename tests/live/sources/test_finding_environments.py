"""A first run finds what is deployed: values files, clusters' folders, and nothing else."""

import shutil
from pathlib import Path

import pytest
import yaml

from support import argo, flux
from support.builders import ROOT, policy_data, write_yaml
from support.writing import commit_all, written

CASES = ROOT / "tests/cases/repositories"


def pods(cli, *args):
    plan = cli("plan", *(args or ["."]), "-o", "json").json
    every = plan["environments"] or [{"name": None, **plan}]
    return {each["name"]: each["totals"]["declared"]["pods"] for each in every}


def replicas(files):
    for name, count in files.items():
        flux.text(name, f"replicas: {count}\n")


def after_init(cli):
    """The entries that `init` writes, which must change no answer."""
    before = cli("plan", ".", "-o", "json").json
    assert cli("init").status == 0
    assert cli("plan", ".", "-o", "json").json == before
    return yaml.safe_load(Path("podsize.yaml").read_text())["spec"].get("environments")


@pytest.mark.parametrize(
    "pattern",
    [
        "shop/values-{name}.yaml",
        "shop/{name}.values.yaml",
        "shop/env/{name}.yaml",
        "shop/{name}/values.yaml",
        "values/shop-{name}.yaml",
        "deploy/envs/{name}/shop.yml",
    ],
)
def test_each_values_file_is_an_environment(cli, pattern):
    flux.chart("shop")
    replicas({pattern.format(name="prod"): 5, pattern.format(name="staging"): 2})
    assert pods(cli) == {"prod": 5, "staging": 2}
    assert after_init(cli) == [{"name": "{name}", "paths": ["shop"], "values": [pattern]}]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("shop/ci/big-values.yaml", "replicas: 9"),
        ("shop/values.example.yaml", "replicas: 9"),
        ("shop/values-test.yaml", "replicas: 9"),
        ("shop/values-prod.podsize.yaml", "replicas: 9"),
        ("shop/values-spec.yaml", "{$schema: x, replicas: 9, resources: {}}"),
        ("config/production.yaml", "{replicas: 9, database: a, cache: b}"),
        ("shop/alerts.yaml", "groups: []"),
    ],
)
def test_other_files_are_none(cli, file, content):
    flux.chart("shop")
    flux.text(file, content)
    assert pods(cli) == {None: 1}


def test_a_schema_is_not_offered(cli):
    shutil.copytree(CASES / "schema-file-offered-as-environment", ".", dirs_exist_ok=True)
    for path in (".", "web"):
        result = cli("plan", path)
        assert (result.status, "schema" in result.out + result.err) == (0, False)


def test_a_common_file_lies_under_its_siblings(cli):
    flux.chart("shop")
    replicas({"shop/env/common.yaml": 3, "shop/env/prod.yaml": 5})
    flux.text("shop/env/berlin.yaml", "resources: {requests: {cpu: 2}}")
    assert pods(cli) == {"berlin": 3, "prod": 5}
    assert after_init(cli)[0]["values"] == ["shop/env/common.yaml", "shop/env/{name}.yaml"]


def test_charts_that_share_a_name_go_together_each_with_its_own_values(cli):
    for name, count in (("api", 2), ("web", 30)):
        flux.chart(f"charts/{name}")
        replicas({f"charts/{name}/values-prod.yaml": count, f"charts/{name}/values-dev.yaml": 1})
    assert pods(cli) == {"dev": 2, "prod": 32}
    entry = {"name": "{name}", "paths": ["charts/*"], "values": ["charts/*/values-{name}.yaml"]}
    assert after_init(cli) == [entry]


def test_a_file_that_something_deploys_is_not_counted_again(cli):
    flux.chart("shop")
    replicas({"shop/values-prod.yaml": 5})
    source = argo.source("shop", helm={"valueFiles": ["values-prod.yaml"]})
    flux.put("argocd/app.yaml", argo.application(source))
    assert pods(cli) == {None: 5}


def test_a_named_chart_and_named_values_are_taken_as_given(cli):
    flux.chart("shop")
    replicas({"shop/values-prod.yaml": 5, "shop/values-dev.yaml": 2})
    assert pods(cli, "shop") == {None: 1}
    assert "Add --values shop/values-prod.yaml" in cli("plan", "shop").err
    assert pods(cli, ".", "--values", "shop/values-dev.yaml") == {None: 2}
    assert pods(cli, "shop", "--env", "prod") == pods(cli, ".", "--exclude", "*-dev.yaml")
    assert pods(cli, "shop", "--env", "prod") == {"prod": 5}


def test_a_repository_that_is_a_chart_is_searched(cli):
    flux.chart(".")
    replicas({"values-prod.yaml": 5})
    commit_all()
    assert pods(cli) == {"prod": 5}


def test_a_write_goes_to_the_environments_own_file(cli):
    flux.chart("shop")
    replicas({"shop/env/prod.yaml": 5, "shop/env/dev.yaml": 2})
    flags = ".", "--env", "prod", "--request", "release-name:cpu=2"
    assert list(written(cli, *flags)) == ["shop/env/prod.yaml"]


def test_diff_counts_a_change_to_a_values_file(cli):
    case = CASES / "diff-misses-values-in-env-folder"
    shutil.copytree(case / "old", ".", dirs_exist_ok=True)
    commit_all()
    shutil.copytree(case / "new", ".", dirs_exist_ok=True)
    for flags in ([], ["--values", "chart/env/prod.yaml"]):
        out = cli("diff", ".", "--base", "HEAD", "-o", "markdown", *flags).out
        assert ("+60 cores" in out, "not counted" in out) == (True, False)
    entry = {"name": "{name}", "paths": ["chart"], "values": ["chart/env/{name}.yaml"]}
    write_yaml(Path("podsize.yaml"), policy_data(environments=[entry]))
    assert "+60 cores" in cli("diff", "--base", "HEAD", "-o", "markdown").out


def test_values_that_the_pipeline_sets_are_named(cli):
    flux.chart("shop")
    replicas({"shop/values-prod.yaml": 5})
    needs = '# {{ .Values.image.tag }}\n# {{ required "set a host" .Values.host }}\n'
    flux.text("shop/templates/needs.yaml", needs)
    assert "--set image.tag=x --set host=x" in " ".join(cli("plan", ".").out.split())
    assert pods(cli, ".", "--set", "image.tag=x", "--set", "host=x") == {"prod": 5}
    entry = {"name": "prod", "paths": ["shop"], "values": ["shop/values-prod.yaml"]}
    write_yaml(Path("podsize.yaml"), policy_data(environments=[entry]))
    for paths in (), ("shop",):
        result = cli("plan", *paths)
        assert "--set image.tag=x --set host=x" in " ".join((result.out + result.err).split())


def test_no_environment_joins_two_clusters(cli):
    shutil.copytree(CASES / "cluster-folders-are-mixed", ".", dirs_exist_ok=True)
    assert pods(cli) == {
        "components/*/production/east-1": 2,
        "components/*/production/north-1": 2,
        "components/*/production/west-1": 3,
        "components/*/staging": 3,
        "components/proxy/production": 1,
    }
    pattern = "components/*/production/{name}"
    assert after_init(cli)[0] == {"name": pattern, "paths": [pattern]}


def overlay(folder, name):
    flux.text(f"{folder}/web.yaml", flux.web(name))
    write_yaml(Path(folder, "kustomization.yaml"), {"resources": ["web.yaml"]})


def test_examples_tests_and_unused_bases_are_in_no_total(cli):
    for number, folder in enumerate(("k8s/web", "k8s/old/base", "examples/big", "test/load")):
        overlay(folder, f"w{number}")
    flux.text("tests/chart/Chart.yaml", "broken")
    assert not cli("plan", ".").err
    result = cli("plan", ".", "--all")
    assert (result.status, pods(cli)) == (0, {None: 1})
    assert "left out as examples, tests or bases: test, tests, examples, and 1 more" in result.err
    assert pods(cli, "examples") == {None: 1}


def test_an_example_counts_if_there_is_nothing_else(cli):
    overlay("examples/big", "web")
    assert pods(cli) == {None: 1}


def test_the_note_on_lone_roots_has_the_policy_that_joins_them(cli):
    for folder in ("web/prod", "web/test", "tools/a", "tools/b", "tools/c"):
        overlay(folder, folder[-1])
    assert list(pods(cli)) == ["tools/a", "tools/b", "tools/c", "web/prod", "web/test"]
    lines = yaml.safe_load(cli("plan", ".", "--all").err.rpartition("writes: ")[2])
    write_yaml(Path("podsize.yaml"), policy_data(**lines))
    assert pods(cli) == {"main": 3}


def test_a_file_beside_an_environments_needs_no_usual_name(cli):
    flux.chart("shop")
    replicas({"config/prod.yaml": 5, "config/berlin.yaml": 2, "config/test-secrets.yaml": 9})
    assert pods(cli) == {"berlin": 2, "prod": 5}


def test_the_spare_options_of_two_applications_make_no_environment(cli):
    for name in ("api", "web"):
        overlay(f"apps/{name}/base", name)
        for option in ("istio", "mysql"):
            own = Path("apps", name, "overlays", option, "kustomization.yaml")
            write_yaml(own, {"resources": ["../../base"]})
    chosen = ["../apps/api/overlays/istio", "../apps/web/overlays/istio"]
    write_yaml(Path("example/kustomization.yaml"), {"resources": chosen})
    assert pods(cli) == {None: 2}


def test_the_defaults_of_charts_that_helmfiles_install_are_in_no_total(cli):
    flux.chart("charts/web")
    write_yaml(Path("web/helmfile.yaml"), {"releases": [{"name": "web", "chart": "stable/web"}]})
    replicas({"web/values-prod.yaml": 5})
    assert pods(cli) == {None: 0}
