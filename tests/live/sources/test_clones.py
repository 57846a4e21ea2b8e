"""Git bases and sources that `--fetch` clones, from a server on loopback."""

import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from podsize._sources.kustomize.building.remote_bases import local_base
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout

from support import argo
from support.flux import OWN, chart, kustomization, put, read, release, replicas, source, text, web


class GitHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.server.downloads += b"want " in body
        told = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "PATH_INFO": path.replace(".git/", "/"),
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "PATH": os.environ["PATH"],
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=told, capture_output=True)
        self.send_response(404 if self.server.is_down or done.stdout.startswith(b"Status") else 200)
        self.flush_headers()
        self.wfile.write(done.stdout)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def remote(cli, tmp_path_factory, monkeypatch):
    """It has the tags v1.0.0 and v1.1.0, with 2 and 3 pods, and 4 pods on its branch."""
    home = tmp_path_factory.mktemp("remote")
    monkeypatch.setenv("PODSIZE_CACHE_DIR", str(home / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    folder = home / "acme/tool"

    def git(*args):
        command = ["git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com"]
        return subprocess.check_output([*command, *args], text=True).strip()

    def commit(count, tag=None):
        text(folder / "base/web.yaml", web(replicas=count))
        git("add", ".")
        git("commit", "-qm", "Scale")
        if tag:
            git("tag", "-fam", "Release", tag)
        return git("rev-parse", "HEAD")

    put(folder / "base/kustomization.yaml", {"resources": ["web.yaml"]})
    chart(f"{folder}/charts/web", replicas=7)
    git("init", "-qb", "master")
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHandler) as found:
        found.root, found.downloads, found.is_down, found.commit = home, 0, False, commit
        found.commits = [commit(2, "v1.0.0"), commit(3, "v1.1.0"), commit(4)]
        found.url, found.cache = f"http://127.0.0.1:{found.server_port}/acme/tool", home / "cache"
        threading.Thread(target=found.serve_forever, args=(0.01,)).start()
        yield found
        found.shutdown()


def counts(path, **options):
    return list(replicas(read(path, **options)).values())


def overlay(remote, ref):
    put("prod/kustomization.yaml", {"resources": [f"{remote.url}//base?ref={ref}"]})


@pytest.mark.parametrize("length", [None, 40, 8], ids=["tag", "commit", "short"])
def test_a_pinned_base_is_fetched_once_and_then_found_offline(remote, length):
    overlay(remote, remote.commits[0][:length] if length else "v1.0.0")
    assert (counts("prod"), remote.downloads) == ([], 0)
    assert counts("prod", fetch=True) == counts("prod", fetch=True) == [2]
    assert remote.downloads == 1
    remote.is_down = True
    assert counts("prod") == counts("prod", fetch=True) == [2]


def test_a_fetched_base_gives_what_kustomize_builds(remote):
    overlay(remote, "v1.1.0")
    built = yaml.safe_load_all(subprocess.check_output(["kustomize", "build", "prod"]))
    assert [each.data for each in read("prod", fetch=True).documents] == list(built)


def test_a_moved_tag_is_noticed_and_a_branch_is_never_taken_from_the_cache(remote):
    overlay(remote, "v1.0.0")
    assert counts("prod", fetch=True) == [2]
    remote.commit(9, "v1.0.0")
    assert (counts("prod"), counts("prod", fetch=True), counts("prod")) == ([2], [9], [9])
    overlay(remote, "master")
    assert (counts("prod", fetch=True), counts("prod")) == ([9], [])


def test_a_damaged_clone_is_named_and_replaced(remote):
    overlay(remote, remote.commits[0])
    assert counts("prod", fetch=True) == [2]
    (file,) = remote.cache.rglob("base/web.yaml")
    file.write_text("")
    assert str(file.parent.parent) in read("prod").uncounted[0].reason
    assert counts("prod", fetch=True) == counts("prod") == [2]


def test_no_password_is_kept_or_shown(remote):
    remote.url = remote.url.replace("//", "//me:hunter2@")
    overlay(remote, "gone")
    (entry,) = read("prod", fetch=True).uncounted
    assert entry.cause == "a download failed"
    assert "hunter2" not in entry.reason
    overlay(remote, "v1.0.0")
    assert counts("prod", fetch=True) == [2]
    assert not any(b"hunter2" in f.read_bytes() for f in remote.cache.rglob("*") if f.is_file())


@pytest.mark.parametrize("path", ["prod", "cluster"])
def test_a_write_patches_the_overlay_and_leaves_the_clone_alone(cli, remote, path):
    overlay(remote, "v1.0.0")
    put("cluster/apps.yaml", kustomization("./prod"))
    result = cli("write", path, "--fetch", "--request", "web/app:cpu=300m")
    assert result.status == 0, result.err
    assert "300m" in Path("prod/web-resources.yaml").read_text()
    assert "300m" in cli("plan", path, "--explain").out


def from_flux(remote, ref):
    other = {"kind": "GitRepository", "name": "tool", "namespace": "shop"}
    own = release("chart", chart={"spec": {"chart": "charts/web", "sourceRef": other}})
    repository = source("GitRepository", "tool", url=remote.url, ref=ref)
    put("cluster/apps.yaml", repository, kustomization("./base", sourceRef=other), own)


@pytest.mark.parametrize(
    ("ref", "count", "is_pinned"),
    [
        ({"tag": "v1.0.0"}, 2, True),
        ({"name": "refs/tags/v1.1.0", "tag": "v1.0.0"}, 3, True),
        ({"semver": "1.x"}, 3, False),
        ({}, 4, False),
    ],
    ids=str,
)
def test_a_flux_source_is_cloned_at_its_revision(remote, ref, count, is_pinned):
    from_flux(remote, ref)
    assert "Add --fetch" in read("cluster").uncounted[0].way_out
    assert counts("cluster", fetch=True) == [count, 7]
    assert counts("cluster") == ([count, 7] if is_pinned else [])


@pytest.mark.parametrize("workload", ["web", "chart"])
def test_a_write_never_changes_a_source_that_was_fetched(cli, remote, workload):
    from_flux(remote, {"tag": "v1.0.0"})
    result = cli("write", "cluster", "--fetch", "--request", f"{workload}/app:cpu=300m")
    assert result.status == 0, result.err
    assert "300m" in Path("cluster/apps.yaml").read_text()
    assert counts("cluster") == [2, 7]


@pytest.mark.parametrize(("path", "count"), [("base", 2), ("charts/web", 7)])
def test_an_application_is_cloned_at_its_revision(remote, path, count):
    other = argo.source(path) | {"repoURL": remote.url, "targetRevision": "v1.0.0"}
    put("argocd/app.yaml", argo.application(other))
    assert "Add --fetch" in read("argocd").uncounted[0].way_out
    assert read("argocd", fetch=True).uncounted == []
    assert counts("argocd") == [count]


@pytest.mark.parametrize("settings", [{}, {"directory": {"include": "web.yaml"}}])
def test_no_write_reaches_a_cache_that_lies_in_the_checkout(cli, remote, monkeypatch, settings):
    monkeypatch.setenv("PODSIZE_CACHE_DIR", ".cache")
    other = argo.source("base") | {"repoURL": remote.url, "targetRevision": "v1.0.0"}
    put("argocd/app.yaml", argo.application(other | settings))
    result = cli("write", "argocd", "--fetch", "--request", "web/app:cpu=300m")
    assert (result.status == 0) == ("300m" in Path("argocd/app.yaml").read_text())
    assert counts("argocd") == [2]


def test_values_come_from_a_clone(remote):
    chart("charts/web")
    own = argo.source("charts/web", helm={"valueFiles": ["$other/charts/web/values.yaml"]})
    other = {"repoURL": remote.url, "targetRevision": "1.*", "ref": "other"}
    application = argo.application(own)
    application["spec"]["sources"] = [application["spec"].pop("source"), other]
    put("argocd/app.yaml", application)
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "remote", "add", "origin", own["repoURL"]], check=True)
    assert counts("argocd", fetch=True) == [7]


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://github.com/acme/tool//a/b?ref=v1", "a/b"),
        ("github.com/acme/tool/a/b?ref=v1&timeout=90s", "/a/b"),
        ("https://github.com/acme/tool/a", "/a"),
        ("git@github.com:acme/tool.git/a?version=v1", "/a"),
        ("git::ssh://git@github.com/acme/tool.git", ""),
        ("https://github.com/acme/tool/releases/download/v1/install.yaml", None),
        ("https://github.com/acme/other//a?ref=v1", None),
    ],
)
def test_the_policy_maps_a_base_in_any_spelling(cli, monkeypatch, url, path):
    monkeypatch.setenv("PODSIZE_CACHE_DIR", ".cache")
    mapped = (("https://github.com/acme/tool.git", "vendor"),)
    found = local_base(url, RenderOptions(repositories=mapped, checkout=Checkout(["."])))
    assert (found and found[1]) == path


def test_a_chart_in_a_clone_is_not_spared_as_its_inputs_do_not_show_it(remote):
    from_flux(remote, {"tag": "v1.0.0"})
    chart("own")
    put("cluster/own.yaml", release("own", chart={"spec": {"chart": "own", "sourceRef": OWN}}))
    sources = (each for each in read("cluster", fetch=True).sources if hasattr(each, "release"))
    plain = {each.key.name: each.ref.stand_in().is_plain for each in sources}
    assert plain == {"chart": False, "own": True}
