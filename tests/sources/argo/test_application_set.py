"""ApplicationSets whose templates need no Helm."""

import pytest

from podsize import PodsizeError
from podsize._sources.argocd.merging import strategically_patched
from podsize._sources.argocd.sets.templates import Syntax

from support.argo import (
    URL,
    application_set,
    application_spec,
    counts,
    findings,
    plan_of,
    reasons,
    source,
    web_file,
    write,
)
from support.growing import counter


@pytest.fixture(autouse=True)
def apps(cli):
    for replicas, name in enumerate(("api", "Web_UI", "old", ".hidden"), 1):
        web_file(f"apps/{name}/a.yaml", f"n{replicas}", replicas)


def listed(*elements, **more):
    return {"list": {"elements": list(elements), **more}}


def from_git(**settings):
    return {"git": {"repoURL": URL, "revision": "HEAD", **settings}}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def merge(keys, *generators):
    return {"merge": {"mergeKeys": keys, "generators": list(generators)}}


def plan_set(cli, generators, path, namespace, name=None, **spec):
    template = application_spec(source(path), namespace=namespace)
    return plan_of(cli, application_set(generators, name or namespace, template, **spec))


@pytest.mark.parametrize(("go", "dot"), [(False, ""), (True, ".")])
def test_a_list(cli, go, dot):
    first = {"app": "api", "values": {"team": "a"}}
    generator = listed(first, elementsYaml="- {app: old, values.team: b, values: {team: b}}")
    path, namespace = f"apps/{{{{{dot}app}}}}", f"{{{{ {dot}values.team }}}}"
    plan = plan_set(cli, [generator], path, namespace, goTemplate=go)
    assert counts(plan) == {"a/n1": 1, "b/n3": 3}


@pytest.mark.parametrize(
    ("go", "path", "namespace"),
    [
        (False, "{{path}}", "{{path[0]}}-{{path.basenameNormalized}}"),
        (True, "{{.path.path}}", "{{index .path.segments 0}}-{{.path.basenameNormalized}}"),
    ],
)
def test_git_directories(cli, go, path, namespace):
    generator = from_git(directories=[{"path": "apps/o*", "exclude": True}, {"path": "apps/*"}])
    plan = plan_set(cli, [generator], path, namespace, goTemplate=go)
    assert counts(plan) == {"apps-api/n1": 1, "apps-web-ui/n2": 2}


@pytest.mark.parametrize(("go", "dot"), [(False, ""), (True, ".")])
def test_git_files_where_a_star_crosses_folders(cli, go, dot):
    write("clusters/eu/west/config.json", '{"app": {"name": "api"}}')
    write("clusters/us/config.json", '[{"app": {"name": "old"}}]')
    write("clusters/test/config.json", "{}")
    files = [{"path": "clusters/*/config.json"}, {"path": "clusters/test", "exclude": True}]
    values = {"where": f"{{{{{dot}at.path.basename}}}}"}
    generator = from_git(files=files, pathParamPrefix="at", values=values)
    path, namespace = f"apps/{{{{{dot}app.name}}}}", f"{{{{{dot}values.where}}}}"
    plan = plan_set(cli, [generator], path, namespace, goTemplate=go)
    assert counts(plan) == {"west/n1": 1, "us/n3": 3}


@pytest.mark.parametrize(("go", "dot"), [(False, ""), (True, ".")])
def test_a_matrix_whose_second_generator_uses_the_first(cli, go, dot):
    teams = listed({"team": "a", "owns": "[aW]*"}, {"team": "b", "owns": "old"})
    values = {"app": f"{{{{{dot}path.basename}}}}"}
    folders = from_git(directories=[{"path": f"apps/{{{{{dot}owns}}}}"}], values=values)
    path, team = f"apps/{{{{{dot}values.app}}}}", f"{{{{{dot}team}}}}"
    name = f"{{{{{dot}path.basenameNormalized}}}}"
    plan = plan_set(cli, [matrix(teams, folders)], path, team, name, goTemplate=go)
    assert counts(plan) == {"a/n1": 1, "a/n2": 2, "b/n3": 3}


def test_a_selector_a_generators_template_and_a_patch(cli):
    own = {"metadata": {}, "spec": {"project": "", "source": {"path": "apps/old", "repoURL": ""}}}
    generator = listed({"env": "a"}, {"env": "b"}, template=own)
    generator["selector"] = {"matchLabels": {"env": "b"}}
    patch = "spec: {destination: {namespace: 'patched-{{.env}}'}}"
    plan = plan_set(cli, [generator], "apps/api", "{{.env}}", goTemplate=True, templatePatch=patch)
    assert counts(plan) == {"patched-b/n3": 3}


@pytest.mark.parametrize(
    ("generator", "cause"),
    [
        ({"scmProvider": {}}, "asks another system (scmProvider)"),
        (matrix(listed({"a": "1"}), {"pullRequest": {}}), "(pullRequest)"),
        (matrix(*(listed(*({k: str(n)} for n in range(80))) for k in "ab")), "limit of 5,000"),
        (listed({"other": "x"}), '"{{env}}" lacks a parameter'),
        (from_git(files=[{"path": "../*.json"}]), "leaves its repository"),
        ({}, "must name one generator"),
    ],
)
def test_a_generator_that_cannot_be_evaluated_hides_no_other(cli, generator, cause):
    plan = plan_set(cli, [generator, listed({"env": "a"})], "apps/api", "{{env}}")
    ((name, reason),) = reasons(plan)
    assert (name, counts(plan)) == ("set", {"a/n1": 1})
    assert cause in reason


@pytest.mark.parametrize(
    ("generator", "cause"),
    [
        (matrix(listed({"a": "1"})), "must have two generators, not 1"),
        (matrix(listed({"env": "x"}), listed({"env": "z"})), 'set "env"'),
        (matrix(matrix(matrix(listed(), listed()), listed()), listed()), "nested more than once"),
        (listed({"env": 1}), "Put it in quotes"),
        (from_git(), "needs directories or files"),
        (merge(["env"], listed({"env": "x"})), "at least two generators"),
        (merge([], listed(), listed()), "needs mergeKeys"),
        (merge(["a.b"], listed({"env": "x"}, {"env": "z"}), listed()), 'have {"a.b": null}'),
    ],
)
def test_a_generator_that_argo_cd_refuses_stops_the_whole_set(cli, generator, cause):
    plan = plan_set(cli, [generator, listed({"env": "a"})], "apps/api", "{{env}}")
    (error,) = findings(plan, "operator-refuses")
    assert (error["severity"], counts(plan), findings(plan, "not-counted")) == ("error", {}, [])
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("names", "cause"), [(["b", "b"], '2 of its Applications are named "b"'), (["B_"], '"B_"')]
)
def test_a_name_that_argo_cd_refuses_costs_only_its_application(cli, names, cause):
    plan = plan_set(cli, [listed(*({"env": n} for n in ["a", *names]))], "apps/api", "{{env}}")
    assert counts(plan) == {"a/n1": 1}
    assert cause in findings(plan, "operator-refuses")[0]["message"]


@pytest.mark.parametrize(("go", "dot"), [(False, ""), (True, ".")])
def test_a_merge_overrides_the_first_generator_and_adds_no_entry(cli, go, dot):
    base = listed(*({"env": env, "values": {"app": "api", "end": "x"}} for env in "ab"))
    later = listed(*({"env": env, "values": {"app": "old"}} for env in "bc"))
    path, namespace = "apps/{{.values.app}}", "{{.env}}{{.values.end}}"
    path, namespace = (each.replace("{{.", "{{" + dot) for each in (path, namespace))
    plan = plan_set(cli, [merge(["env"], base, later)], path, namespace, goTemplate=go)
    assert counts(plan) == {"ax/n1": 1, "bx/n3": 3}


def test_the_first_generator_of_a_matrix_fills_the_seconds_values(cli):
    values = {"first": "{{.team}}", "own": "{{.path.basename}}"}
    both = matrix(
        listed({"team": "a"}), from_git(directories=[{"path": "apps/api"}], values=values)
    )
    plan = plan_set(cli, [both], "apps/{{.values.own}}", "{{.values.first}}", goTemplate=True)
    assert counts(plan) == {"a/n1": 1}


def test_one_entry_may_hold_two_generators(cli):
    write("envs/b.yaml", "env: b")
    both = listed({"env": "a"}) | from_git(files=[{"path": "envs/*.yaml"}])
    assert counts(plan_set(cli, [both], "apps/api", "{{env}}")) == {"a/n1": 1, "b/n1": 1}


def test_an_empty_tag_names_no_parameter():
    assert Syntax(counter()).fill("{{ }}", [{"": "a"}]) == ["{{ }}"]


def test_filling_drops_nulls_unless_there_is_no_parameter():
    template = {"limits": None, "a": "{{a}}"}
    assert Syntax(counter()).fill(template, [{"a": "b"}, {}]) == [{"a": "b"}, template]


def test_a_patch_may_replace_values_that_it_could_not_merge():
    own, new = {"requests": {"cpu": 1}, "replicas": 2}, {"requests": {"memory": 1}}
    patch = {"valuesObject": {"$patch": "replace", **new}}
    assert strategically_patched({"valuesObject": own}, patch) == {"valuesObject": new}
    with pytest.raises(PodsizeError, match=r"both hold valuesObject\.requests"):
        strategically_patched({"valuesObject": own}, {"valuesObject": new})


def test_without_helm_a_template_is_not_guessed(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    plan = plan_set(cli, [listed({"env": "A"})], "apps/api", "{{ lower .env }}", goTemplate=True)
    assert reasons(plan) == [("set", 'a Go template could not be evaluated ("{{ lower .env }}")')]


def test_the_older_syntax_fills_keys_once_and_keeps_what_it_does_not_know():
    template = {"{{a}}": ["{{ b }}-{{ .Release.Name }}", 1]}
    filled = Syntax(counter()).fill(template, [{"a": "key", "b": "{{a}}"}])
    assert filled == [{"key": ["{{a}}-{{ .Release.Name }}", 1]}]


def test_the_generators_together_have_a_limit(cli, monkeypatch):
    monkeypatch.setattr("podsize._sources.argocd.sets.application_set.MOST_APPLICATIONS", 2)
    plan = plan_set(cli, [listed({"env": name}) for name in "abc"], "apps/api", "{{env}}")
    assert "limit of 2 Applications" in reasons(plan)[0][1]


@pytest.mark.parametrize(("go", "tag"), [(False, "{{a}}"), (True, "{{ .a }}")])
def test_a_template_that_would_grow_past_the_limit_is_refused(go, tag):
    with pytest.raises(PodsizeError, match="limit of 64 MiB"):
        Syntax(counter(), go).fill({"name": tag * 10**5}, [{"a": "x" * 10**5}])
