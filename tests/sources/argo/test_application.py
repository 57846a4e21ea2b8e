"""Applications over plain manifests, which need no other program."""

import shutil
import subprocess
from pathlib import Path

import pytest

from podsize._sources.argocd.clusters import Fleet

from support.argo import (
    URL,
    application,
    counts,
    findings,
    line_at,
    plan_of,
    reasons,
    source,
    web_file,
    write,
)
from support.builders import codes, hpa, policy_data, write_yaml

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is absent")


def git(*args):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    return subprocess.run(["git", *who, *args], check=True, capture_output=True, text=True).stdout


def test_objects_without_a_namespace_go_to_the_destination(cli):
    web_file("web/a.yaml", "a", 2)
    web_file("web/b.yaml", "b", 3, namespace="other")
    assert counts(plan_of(cli, application(source("web")))) == {"shop/a": 2, "other/b": 3}


def test_deployed_files_are_not_also_counted_bare(cli):
    web_file("web/a.yaml")
    write_yaml(Path("app.yaml"), application(source("web")))
    assert counts(cli("plan", ".", "-o", "json").json) == {"shop/web": 1}


@pytest.mark.parametrize(
    ("directory", "names"),
    [
        ({}, "ab"),
        ({"recurse": False, "jsonnet": {}}, "ab"),
        ({"recurse": True}, "abcd"),
        ({"recurse": True, "include": "*.yaml"}, "acd"),
        ({"recurse": True, "include": "{*.yml}"}, "b"),
        ({"recurse": True, "include": "{a.yaml,sub/*}", "exclude": "sub/deep/*"}, "ac"),
        ({"recurse": True, "exclude": "{*.yml,sub/*}"}, "a"),
    ],
)
def test_a_directory_takes_the_files_that_argo_cd_takes(cli, directory, names):
    for path in ("a.yaml", "b.yml", "sub/c.yaml", "sub/deep/d.yaml", "e.txt"):
        web_file(f"web/{path}", Path(path).stem)
    write("web/values.yaml", "replicas: 3\n")
    write("web/skipped.yaml", "# +argocd:skip-file-rendering\nkind: {{ x }}\napiVersion: [")
    plan = plan_of(cli, application(source("web", directory=directory)))
    assert (list(counts(plan)), reasons(plan)) == ([f"shop/{name}" for name in names], [])


def test_jsonnet_and_a_broken_file_hide_no_other(cli):
    web_file("web/a.yaml")
    write("web/b.jsonnet", "{}")
    write("web/c.yaml", "apiVersion: v1\nkind: [\n")
    plan = plan_of(cli, application(source("web")))
    (_, jsonnet), (_, broken) = reasons(plan)
    assert counts(plan) == {"shop/web": 1}
    assert "jsonnet (web/b.jsonnet)" in jsonnet
    assert "web/c.yaml:" in broken


def test_the_last_source_wins_and_a_failed_one_hides_no_other(cli):
    web_file("one/web.yaml", replicas=2)
    web_file("two/web.yaml", replicas=5)
    plugin = source("one", plugin={"name": "tanka"})
    plan = plan_of(cli, application(source("one"), plugin, source("two")))
    assert counts(plan) == {"shop/web": 5}
    assert reasons(plan) == [("web", "a plugin renders it (tanka)")]


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (source("../outside"), "leaves its repository"),
        (source("link"), "leaves its repository"),
        (source("linked"), "leaves its repository"),
        (source("web", directory={"recurse": "yes"}), "recurse must be true or false"),
        (source("web", helm={"releaseName": "a"}, kustomize={"namePrefix": "a"}), "both helm and"),
        (source("web", kustomize={"namePrefix": "a"}), "has no kustomization"),
        (source("web", helm={"valueFiles": ["../../outside/a.yaml"]}), "leaves its repository"),
        (source("web", helm={"valueFiles": ["../../outside/*"]}), "leaves its repository"),
        (source("web", helm={"valueFiles": ["none.yaml"]}), 'no values file "none.yaml"'),
        (source("web", helm={"valueFiles": ["https://u:pw@x.invalid/v"]}), "(https://x.invalid/v)"),
        (source("web", helm={"fileParameters": [{"name": "a=/b,c", "path": "a"}]}), "not the name"),
        (source("web", helm={"parameters": [{"name": "a", "value": 3}]}), "Put it in quotes"),
        ({"repoURL": URL}, "needs a path, a chart or a ref"),
        ({"path": "web"}, "repoURL is missing"),
        ("web", "must be a mapping"),
    ],
)
def test_a_faulty_source_is_uncounted_with_its_cause(cli, monkeypatch, faulty, cause):
    errors = ["operator-refuses"] if cause.startswith(("both helm", "needs a path")) else []
    web_file("outside/a.yaml")
    web_file("repository/web/a.yaml")
    monkeypatch.chdir("repository")
    Path("link").symlink_to("../outside")
    Path("linked").mkdir()
    Path("linked/a.yaml").symlink_to("../../outside/a.yaml")
    plan = plan_of(cli, application(faulty))
    ((name, reason),) = reasons(plan)
    assert (name, counts(plan), codes(plan, "error")) == ("web", {}, errors)
    assert cause in reason


def test_the_values_of_a_failed_applications_chart_are_an_environment(cli):
    write("apps/Chart.yaml", "name: apps\n")
    write("apps/values-production.yaml", "{}\n")
    write_yaml(
        Path("root.yaml"), application(source("apps", helm={"valueFiles": ["values-.yaml"]}))
    )
    assert "production" in [e["name"] for e in cli("plan", ".", "-o", "json").json["environments"]]


def test_a_folder_can_override_its_source(cli):
    web_file("web/sub/a.yaml", "a")
    web_file("web/sub/b.yaml", "b")
    write("web/.argocd-source.yaml", "directory: {recurse: true, include: '*a.yaml'}\npath: x\n")
    write("web/.argocd-source-two.yaml", "directory: {include: '*b.yaml'}\n")
    apps = (application(source("web"), name=name, namespace=name) for name in ("one", "two"))
    assert counts(plan_of(cli, *apps)) == {"one/a": 1, "two/b": 1}


def test_an_app_of_apps_may_manage_itself(cli):
    web_file("web/a.yaml", replicas=2)
    root = application(source("argocd"), name="root", namespace="argocd")
    plan = plan_of(cli, root, application(source("web")))
    assert (counts(plan), codes(plan, "warning")) == ({"shop/web": 2}, [])


def test_a_finding_names_the_line_in_the_deployed_file(cli):
    file = web_file("web/a.yaml")
    file.write_text(file.read_text().replace("128Mi", "128m"))
    (found,) = findings(plan_of(cli, application(source("web"))), "suspicious-unit")
    assert (found["file"], line_at(found)) == ("web/a.yaml", "memory: 128m")


def test_a_deployed_file_is_written_without_the_destinations_namespace(cli):
    file = web_file("web/a.yaml")
    before = file.read_text()
    write_yaml(Path("app.yaml"), application(source("web")))
    assert cli("write", ".", "--request", "web:memory=256Mi").status == 0
    assert file.read_text() == before.replace("128Mi", "256Mi")


@pytest.mark.parametrize(
    ("options", "rule", "warns"),
    [
        (["RespectIgnoreDifferences=true"], {"jsonPointers": ["/spec/replicas"]}, False),
        (["RespectIgnoreDifferences=true"], {"jqPathExpressions": [".spec.replicas"]}, False),
        (
            ["RespectIgnoreDifferences=true"],
            {"jsonPointers": ["/spec/replicas"], "name": "b"},
            True,
        ),
        ([], {"jsonPointers": ["/spec/replicas"]}, True),
    ],
)
def test_replicas_that_a_sync_leaves_alone_fight_no_autoscaler(cli, options, rule, warns):
    web_file("web/a.yaml", replicas=2)
    write_yaml(Path("web/hpa.yaml"), hpa())
    ignored = [{"group": "apps", "kind": "Deployment", **rule}]
    app = application(source("web"), syncPolicy={"syncOptions": options}, ignoreDifferences=ignored)
    assert ("replicas-fight-hpa" in codes(plan_of(cli, app))) == warns


@pytest.mark.parametrize(
    ("destination", "cluster"),
    [
        ({"server": "https://kubernetes.default.svc"}, None),
        ({"server": "https://kubernetes.default.svc.cluster.local:443/"}, None),
        ({"name": "in-cluster"}, None),
        ({"name": "production"}, "production"),
        ({"server": "https://me:secret@eu.example.invalid:6443/"}, "eu.example.invalid:6443"),
    ],
)
def test_a_cluster_has_one_name(destination, cluster):
    assert Fleet().cluster_of(destination) == cluster


def test_each_destination_cluster_is_an_environment(cli):
    web_file("web/a.yaml")
    apps = [application(source("web"), name=n, destination={"name": n}) for n in ("eu", "us")]
    plugin = application(source("web", plugin={}), name="tools", destination={"name": "us"})
    plan = plan_of(cli, *apps, plugin)
    assert [each["environment"] for each in plan["workloads"]] == ["eu", "us"]
    assert [each["environment"] for each in plan["uncounted"]] == ["us"]
    assert "duplicate-object" not in codes(plan)


@needs_git
class TestInGit:
    @pytest.fixture(autouse=True)
    def checkout(self, cli):
        web_file("web/a.yaml")
        git("init", "--initial-branch=change")
        git("remote", "add", "origin", "git@git.example.invalid:shop")
        git("add", ".")
        git("commit", "--message=first")
        git("tag", "v2")

    def test_a_remote_in_any_spelling_is_this_checkout(self, cli):
        plan = plan_of(cli, application(source("web")))
        assert (counts(plan), codes(plan)) == ({"shop/web": 1}, [])

    def test_another_repository_is_uncounted_until_it_is_mapped(self, cli):
        other = application(source("web", repoURL="https://me:token@git.example.invalid/other"))
        reason = "a repository is not this checkout (https://git.example.invalid/other)"
        assert reasons(plan_of(cli, other)) == [("web", reason)]
        web_file("other/web/a.yaml", replicas=7)
        mapped = {"git@git.example.invalid:other.git": "other"}
        write_yaml(Path("podsize.yaml"), policy_data(repositories=mapped))
        assert counts(plan_of(cli, other)) == {"shop/web": 7}

    def test_a_missing_folder_is_named_with_its_line(self, cli):
        ((_, reason),) = reasons(plan_of(cli, application(source("wbe"))))
        assert 'argocd/apps.yaml:13: there is no folder "wbe"' in reason

    def test_the_revision_that_is_checked_out_needs_no_note(self, cli):
        for revision in ("HEAD", "main", "change", "refs/tags/v2", git("rev-parse", "HEAD")[:9]):
            assert codes(plan_of(cli, application(source("web", targetRevision=revision)))) == []

    def test_other_revisions_are_noted_once(self, cli):
        apps = [
            application(source("web", targetRevision=name), name=name, namespace=name)
            for name in ("v1", "release")
        ]
        plan = plan_of(cli, *apps)
        (note,) = findings(plan, "source-assumed")
        assert counts(plan) == {"v1/web": 1, "release/web": 1}
        assert '"v1". podsize plans the working tree' in note["message"]

    def test_an_earlier_revision_has_the_same_remotes(self, cli, monkeypatch):
        other = application(source("web", repoURL="https://example.invalid/b"), name="other")
        own = application(source("web", targetRevision="change"))
        write_yaml(Path("argocd/apps.yaml"), own, other)
        git("add", ".")
        git("commit", "--message=second")
        web_file("web/a.yaml", replicas=3)
        monkeypatch.chdir("argocd")
        out = cli("diff", "--base", "HEAD", ".").out
        assert "pods 1 → 3" in out
        assert "findings" not in out
