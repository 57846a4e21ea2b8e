"""What a repository's files may make podsize read, with the real git, Helm and Kustomize."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import podsize

from live.control_plane import program
from live.sources.test_diff_base import commit, git
from support import flux
from support.builders import ROOT, policy_data
from support.flux import put, text

URL = "https://example.com/org/deploy.git"
REFUSED = "leaves its repository"


@pytest.fixture
def case(cli, tmp_path, monkeypatch):
    """Copies a case, and enters one of its folders as a git repository."""
    program("helm")

    def enter(name, folder, links=None):
        shutil.copytree(ROOT / "tests/cases/checkout" / name, tmp_path, dirs_exist_ok=True)
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        for link, target in (links or {}).items():
            Path(link).parent.mkdir(exist_ok=True)
            Path(link).symlink_to(target)
        if folder != "no-git":
            commit()
            git("config", "remote.origin.url", URL)

    return enter


def said(result):
    return " ".join((result.out + result.err).split())


@pytest.mark.parametrize("command", [["plan"], ["diff", "--base", "HEAD"]])
@pytest.mark.parametrize(
    ("folder", "links"),
    [
        ("link", {"charts/web/t": "../../../token"}),
        ("git-config", None),
        ("policy-link", {"podsize.yaml": "../token"}),
    ],
)
def test_no_outside_file_gets_into_a_comment(cli, case, folder, links, command):
    case("outside-file-in-comment", folder, links)
    git("config", "http.extraheader", "canary-in-git-config")
    assert "canary" not in said(cli(*command, "c", "-o", "markdown"))
    assert REFUSED in said(cli(*command, "c", "-o", "json"))


@pytest.mark.parametrize(
    ("folder", "links"),
    [
        ("file-dependency", None),
        ("overlay", None),
        ("folder-link", {"c/l": "../../outside/k"}),
        ("policy-repositories", None),
        ("no-git", None),
    ],
)
def test_a_folder_outside_needs_the_flag(cli, case, folder, links):
    case("read-outside-checkout", folder, links)
    refused = said(cli("plan", "c"))
    assert "Deployment/canary" not in refused
    assert folder == "no-git" or "--allow-path" in refused
    assert "Deployment/canary" in cli("plan", "c", "--allow-path", "..").out


@pytest.mark.parametrize(
    "fields",
    [
        {"paths": ["../outside/k"]},
        {"paths": ["c"], "existing": "../outside/k/d.yaml"},
        {"paths": ["charts/web"], "values": "../outside/c/values.yaml"},
    ],
)
def test_the_policy_names_nothing_outside(cli, case, fields):
    text("own/c/web.yaml", flux.web())
    flux.chart("own/charts/web")
    put("own/podsize.yaml", policy_data(environments=[{"name": "a", **fields}]))
    case("read-outside-checkout", "own")
    result = cli("plan")
    assert result.status == 2
    assert REFUSED in said(result)
    assert cli("plan", "--allow-path", "../outside").status == 0


def test_a_clone_of_the_repository_needs_no_flag(cli, case):
    case("read-outside-checkout", "policy-repositories")
    git("-C", "..", "init", "--quiet")
    git("-C", "..", "remote", "add", "origin", "https://example.com/org/other.git")
    assert "Deployment/canary" not in cli("plan", "c").out
    git("-C", "..", "remote", "set-url", "origin", "git@example.com:org/deploy")
    assert "Deployment/canary" in cli("plan", "c").out


def test_a_clone_is_recognised_inside_a_git_hook(cli, case, monkeypatch):
    case("read-outside-checkout", "policy-repositories")
    git("-C", "..", "init", "--quiet")
    git("-C", "..", "remote", "add", "origin", "git@example.com:org/deploy")
    monkeypatch.setenv("GIT_DIR", str(Path(".git").absolute()))
    assert "Deployment/canary" in cli("plan", "c").out


def test_the_library_has_the_same_guard(case):
    case("read-outside-checkout", "folder-link", {"c/l": "../../outside/k"})
    with pytest.raises(podsize.PodsizeError, match=REFUSED):
        podsize.load("c")
    assert len(podsize.load("c", allow_paths=["../outside"])) == 1
    assert len(podsize.load("../outside/k")) == 1


def test_outside_git_an_overlay_may_name_its_parent(cli, monkeypatch):
    text("base/web.yaml", flux.web())
    put("base/kustomization.yaml", {"resources": ["web.yaml"]})
    put("prod/kustomization.yaml", {"resources": ["../base"]})
    monkeypatch.chdir("prod")
    result = cli("write", ".", "--request", "web:cpu=3")
    assert result.status == 0, result.err
    assert "cpu: 3\n" in cli("render", ".").out


def test_a_pipe_that_the_user_names_is_read(cli):
    reading, writing = os.pipe()
    os.write(writing, flux.web().encode())
    os.close(writing)
    assert "Deployment/web" in cli("plan", f"/dev/fd/{reading}").out
    os.close(reading)


@pytest.fixture
def server(tmp_path):
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *args):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "www")) as own:
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own.server_port, asked
        own.shutdown()


@pytest.mark.parametrize(
    "folder", ["policy-values", "capital-key", "capital-path", "inline-plugin"]
)
def test_only_fetch_uses_the_network(cli, case, server, folder):
    port, asked = server
    case("network-without-fetch", folder)
    for file in Path().rglob("*.yaml"):
        file.write_text(file.read_text().replace("PORT", str(port)))
    assert "--fetch" in said(cli("plan", "."))
    assert not asked
    cli("plan", ".", "--fetch")
    assert asked


@pytest.fixture
def submodule(case):
    case("submodule-breaks-diff", "charts")
    case("submodule-breaks-diff", "repo")
    git(
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "--quiet",
        os.path.abspath("../charts"),
        "vendor",
    )
    git("commit", "--message", "Add the submodule")
    return Path("vendor/b/d.yaml")


@pytest.mark.parametrize("path", ["c", "o"])
def test_an_unchanged_submodule_is_no_change(cli, submodule, path):
    result = cli("diff", path, "--base", "HEAD")
    assert (result.status, result.out) == (0, "No changes.\n")


def test_a_submodule_is_read_at_its_recorded_commit(cli, submodule):
    submodule.write_text(submodule.read_text() + "---\n" + flux.web("new"))
    git("-C", "vendor", "commit", "--all", "--message", "Add one")
    changes = cli("diff", "o", "--base", "HEAD", "-o", "json").json["workloads"]
    assert [(each["name"], each["status"]) for each in changes] == [("new", "added")]


def test_a_missing_commit_of_a_submodule_is_named(cli, submodule):
    git("update-index", "--cacheinfo", f"160000,{'1' * 40},vendor")
    git("commit", "--message", "Point at another commit")
    result = cli("diff", "o", "--base", "HEAD")
    assert result.status == 2
    assert "the submodule vendor is at commit 111111111111" in result.err
    text("plain/web.yaml", flux.web())
    assert cli("diff", "plain", "--base", "HEAD").status == 0


def test_a_submodule_that_is_not_checked_out_is_named(cli, submodule):
    git("submodule", "deinit", "--quiet", "vendor")
    assert "the submodule vendor is not checked out" in cli("diff", "c", "--base", "HEAD").err


def test_a_nul_in_a_path_of_the_policy_is_named(cli):
    put("podsize.yaml", policy_data(environments=[{"name": "a", "paths": ["a\0b"]}]))
    assert "holds a NUL character" in cli("plan").err
