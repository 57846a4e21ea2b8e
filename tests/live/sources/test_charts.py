"""Dependencies, capabilities, and downloads from servers on loopback."""

import base64
import json
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from podsize._model.errors import PodsizeError
from podsize._sources.helm.downloads.oci import OciRepository
from podsize._system import programs

from support.builders import manifest, program
from support.flux import (
    chart,
    holding,
    kustomization,
    put,
    read,
    release,
    replicas,
    source,
    text,
    web,
)

SCALER = """{{- if .Capabilities.APIVersions.Has "keda.sh/v1alpha1" }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: web}
spec:
  scaleTargetRef: {name: "{{ .Release.Name }}"}
  minReplicaCount: 3
  maxReplicaCount: 30
  triggers: [{type: cpu, metricType: Utilization, metadata: {value: "70"}}]
{{- end }}
"""
HPA = """{{- $new := .Capabilities.APIVersions.Has "autoscaling/v2/HorizontalPodAutoscaler" }}
apiVersion: autoscaling/{{ ternary "v2" "v2beta2" $new }}
kind: HorizontalPodAutoscaler
metadata: {name: "v{{ .Capabilities.KubeVersion.Minor }}"}
"""


@pytest.fixture(autouse=True)
def own_settings(cli, tmp_path, monkeypatch):
    for name in ("PODSIZE_CACHE_DIR", "HELM_CONFIG_HOME", "HELM_CACHE_HOME", "DOCKER_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / ".home" / name))


def helm(*args):
    subprocess.run(["helm", *args], check=True, capture_output=True)


def packaged(*versions):
    for count, version in enumerate(versions, 2):
        chart(".source", version, count)
        helm("package", ".source", "--destination=.served")


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.headers["Authorization"] == self.server.authorization:
            super().do_GET()
        else:
            self.send_error(401)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    handler = partial(Handler, directory=tmp_path / ".served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as found:
        found.asked, found.authorization = [], None
        found.url = f"http://127.0.0.1:{found.server_port}"
        threading.Thread(target=found.serve_forever, args=(0.01,)).start()
        yield found
        found.shutdown()


@pytest.fixture
def registry(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    storage = {"filesystem": {"rootdirectory": str(tmp_path / ".registry")}}
    settings = {"version": 0.1, "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}
    command = [program("docker-registry"), "serve", put(".registry.yaml", settings)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        for _ in range(200):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield f"oci://127.0.0.1:{port}/charts", process
        process.kill()


def from_repository(server, version):
    packaged("1.0.0", "1.1.0", "2.0.0")
    helm("repo", "index", ".served")
    template = {"chart": "web", "version": version}
    template["sourceRef"] = {"kind": "HelmRepository", "name": "r"}
    repository = source("HelmRepository", "r", url=server.url)
    put("prod/all.yaml", repository, *(release(name, chart={"spec": template}) for name in "ab"))


def test_a_spared_remote_chart_is_rendered_if_it_may_hold_anothers_values(cli, server):
    chart()
    put(".source/templates/sizes.yaml", holding("ConfigMap", "sizes", **{"values.yaml": "a: 1"}))
    from_repository(server, "1.0.0")
    put("prod/web.yaml", release(valuesFrom=[{"kind": "ConfigMap", "name": "sizes"}]))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ("init -q", "add prod charts", "commit -qm A"):
        subprocess.run([*git, *step.split()], check=True)
    # A release that lacks some of its values is not checked against the schema.
    text("charts/web/values.schema.json", '{"required": ["missing"]}')
    own, whole = (cli("diff", "prod", "--base=HEAD", "--fetch", *f) for f in ([], ["--all"]))
    assert own.status == whole.status == 1


@pytest.mark.parametrize(("version", "count"), [("1.0.0", 2), ("1.x", 3), ("", 4)])
def test_a_chart_is_downloaded_once_when_asked_and_then_found_offline(cli, server, version, count):
    from_repository(server, version)
    assert (len(read("prod").uncounted), server.asked) == (2, [])
    assert f"Fetching {server.url}/web" in cli("plan", "prod", "--fetch").err
    assert replicas(read("prod")) == {"shop/a": count, "shop/b": count}
    assert len(server.asked) == 2


def test_the_users_login_is_used(server):
    from_repository(server, "1.0.0")
    server.authorization = "Basic " + base64.b64encode(b"me:word").decode()
    assert "401" in read("prod", fetch=True).uncounted[0].reason
    helm("repo", "add", "own", server.url, "--username=me", "--password=word")
    assert replicas(read("prod", fetch=True)) == {"shop/a": 2, "shop/b": 2}


def test_a_broken_download_leaves_nothing_in_the_cache(server):
    from_repository(server, "1.0.0")
    text(".served/web-1.0.0.tgz", "<html>")
    assert read("prod", fetch=True).uncounted[0].cause == "a download failed"
    assert list(Path(".home/PODSIZE_CACHE_DIR/charts").iterdir()) == []


def test_a_registry_by_tag_and_range_and_for_a_dependency(registry):
    url, process = registry
    packaged("1.0.0", "1.1.0")
    for version in ("1.0.0", "1.1.0"):
        helm("push", f".served/web-{version}.tgz", url, "--plain-http")
    from_registry(url, a={"tag": "1.0.0"}, b={"semver": "^1"})
    umbrella(url, "~1.0")
    expected = {"shop/a": 2, "shop/b": 3, "None/release-name": 2}
    assert len(read("prod", "app").uncounted) == 3
    assert replicas(read("prod", "app", fetch=True)) == expected
    process.kill()
    assert replicas(read("prod", "app")) == expected


def pushed(url, version, count, *tags):
    chart(".source", version, count)
    helm("package", ".source", "--destination=.served")
    helm("push", f".served/web-{version}.tgz", url, "--plain-http")
    manifests = url.replace("oci:", "http:").replace("/charts", "/v2/charts/web/manifests/")
    headers = dict.fromkeys(
        ("Accept", "Content-Type"), "application/vnd.oci.image.manifest.v1+json"
    )
    with urlopen(Request(manifests + version.replace("+", "_"), headers=headers)) as answer:
        content = answer.read()
    for tag in tags:
        urlopen(Request(manifests + tag, content, headers, method="PUT")).close()


def from_registry(url, **revisions):
    for name, revision in revisions.items():
        repository = source("OCIRepository", name, url=f"{url}/web", ref=revision, insecure=True)
        reference = {"kind": "OCIRepository", "name": name}
        put(f"prod/{name}.yaml", repository, release(name, chartRef=reference))


def test_a_tag_is_a_tag_and_a_filter_applies(registry):
    url, process = registry
    pushed(url, "1.0.0", 2, "latest", "stable", "1.x", "1.1")
    pushed(url, "1.0.1+a", 3)
    pushed(url, "1.1.0", 4)
    pushed(url, "1.2.0-rc.1", 5)
    tags = {"a": {}, "b": {"tag": "latest"}, "c": {"tag": "stable"}, "d": {"tag": "1.x"}}
    ranges = {
        "e": {"semver": ">=1.0.0", "semverFilter": "^1[.]0[.]"},
        "f": {"semver": ">=1.0.0"},
        "g": {"semver": ">=1.0.0-0", "semverFilter": ".*-rc.*"},
        "h": {"semver": "1.1"},
    }
    from_registry(url, **tags, **ranges, i={"semver": "2.x", "semverFilter": "."})
    contents = read("prod", fetch=True)
    assert list(replicas(contents).values()) == [2, 2, 2, 2, 3, 4, 5, 4]
    assert "no tag is in the range" in contents.uncounted[0].reason
    process.kill()
    assert replicas(read("prod")) == replicas(contents)


def test_a_version_or_tag_that_was_pushed_again_is_noticed(cli, registry):
    url, process = registry
    pushed(url, "1.0.0", 2, "stable")
    from_registry(url, a={"tag": "1.0.0"}, b={"tag": "stable"})
    assert [cli("plan", "prod", "--fetch").err.count("Fetching") for _ in "ab"] == [2, 0]
    pushed(url, "1.0.0", 9, "stable")
    assert replicas(read("prod", fetch=True)) == {"shop/a": 9, "shop/b": 9}
    process.kill()
    assert replicas(read("prod", fetch=True)) == {"shop/a": 9}


def test_a_chart_repository_is_asked_whether_its_archive_changed(server):
    from_repository(server, "1.0.0")
    for _ in range(2):
        read("prod", fetch=True)
    assert server.asked.count("/web-1.0.0.tgz") == 1
    chart(".source", "1.0.0", 9)
    helm("package", ".source", "--destination=.served")
    helm("repo", "index", ".served")
    assert replicas(read("prod", fetch=True)) == {"shop/a": 9, "shop/b": 9}


@pytest.mark.parametrize("kept", [0, 200, -4])
def test_a_damaged_archive_is_named_and_replaced(server, kept):
    from_repository(server, "1.0.0")
    read("prod", fetch=True)
    cache = Path(".home/PODSIZE_CACHE_DIR/charts").absolute()
    (archive,) = cache.rglob("*.tgz")
    archive.write_bytes(archive.read_bytes()[:kept])
    for name in (".download-killed", ".download-running"):
        (cache / name).mkdir()
    os.utime(cache / ".download-killed", (0, 0))
    assert read("prod").uncounted[0].reason == f"a cached chart is damaged ({archive})"
    assert replicas(read("prod", fetch=True)) == {"shop/a": 2, "shop/b": 2}
    assert [each.name for each in cache.glob(".download-*")] == [".download-running"]


class TokenHandler(Handler):
    """It asks for a token as public registries do, and gives its tags in two pages."""

    def do_GET(self):
        is_token = self.path.startswith("/token?service=own&scope=")
        wanted = self.server.authorization if is_token else "Bearer given"
        self.send_response(200 if self.headers["Authorization"] == wanted else 401)
        challenge = (
            f'Bearer realm="{self.server.url}/token",service="own",scope="repository:a:pull"'
        )
        self.send_header("WWW-Authenticate", challenge)
        if is_first := self.path.endswith("/list"):
            self.send_header("Link", '</v2/a/tags/list?last=1>; rel="next"')
        self.end_headers()
        answer = {"token": "given"} if is_token else {"tags": ["1" if is_first else "2"]}
        self.wfile.write(json.dumps(answer).encode())


def test_a_registry_gets_the_users_login_for_a_token(server):
    server.RequestHandlerClass, login = TokenHandler, base64.b64encode(b"me:word").decode()
    server.authorization, host = f"Basic {login}", server.url.removeprefix("http://")
    registry = OciRepository(f"oci://{host}/a", "helm", plain_http=True)
    with pytest.raises(PodsizeError, match="401"):
        list(registry.tags())
    text(
        ".home/HELM_CONFIG_HOME/registry/config.json",
        json.dumps({"auths": {host: {"auth": login}}}),
    )
    assert list(registry.tags()) == ["1", "2"]


OLD_HELM = """#!/bin/sh
case "$*" in
  version*) echo 'version.BuildInfo{{Version:"v3.14.4", GoVersion:"go1.21.9"}}' ;;
  *--skip-schema-validation*) echo "Error: unknown flag: --skip-schema-validation" >&2; exit 1 ;;
  *) exec {} "$@" ;;
esac
"""


def test_a_helm_that_is_too_old_is_named(monkeypatch):
    chart()
    text("charts/web/values.schema.json", "{}")
    put("prod/web.yaml", release(install={"disableSchemaValidation": True}))
    text(".bin/helm", OLD_HELM.format(shutil.which("helm")))
    Path(".bin/helm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('.bin').absolute()}:{os.environ['PATH']}")
    (entry,) = read("prod").uncounted
    assert (entry.cause, entry.way_out) == ("Helm 3.14.4 is too old", "Install Helm 3.17 or later.")


def umbrella(repository, version="1.0.0"):
    dependencies = [{"name": "web", "version": version, "repository": repository}]
    fields = {"apiVersion": "v2", "name": "app", "version": "1.0.0", "dependencies": dependencies}
    put("app/Chart.yaml", fields)


def test_a_file_dependency_leaves_the_checkout_alone_and_can_be_written(cli):
    chart("lib/web")
    umbrella("file://../lib/web")
    for path in ("app", "."):
        assert "1 workload, 1 pod: no findings" in cli("plan", path).out
    assert [path.name for path in Path("app").iterdir()] == ["Chart.yaml"]
    assert cli("write", "app", "--request", "release-name:cpu=300m").status == 0
    assert "300m" in Path("app/values.yaml").read_text()


def test_the_policy_maps_a_remote_chart():
    chart("vendor/web", replicas=5)
    umbrella("https://charts.invalid/")
    contents = read("app", charts=(("https://charts.invalid/web", "vendor/web"),))
    assert replicas(contents) == {"None/release-name": 5}


def test_no_schema_base_or_patch_is_downloaded_unasked(cli, server):
    chart()
    text("charts/web/values.schema.json", f'{{"$ref": "{server.url}/schema.json"}}')
    text("base/web.yaml", web("own"))
    text(".served/more.yaml", web("more"))
    put("base/kustomization.yaml", {"resources": ["web.yaml", f"{server.url}/more.yaml"]})
    put("app/kustomization.yaml", {"resources": ["../base"]})
    put("other/kustomization.yaml", {"patches": [{"path": f"{server.url}/patch.yaml"}]})
    put("cluster/all.yaml", kustomization("./app"), kustomization("./other", "b"), release())
    contents = read("cluster")
    assert replicas(contents) == {"None/own": 1, "shop/web": 1}
    assert [entry.cause for entry in contents.uncounted] == ["a kustomization names a URL"] * 2
    assert [cli("plan", path).status for path in (".", "app", "other")] == [0, 0, 0]
    assert server.asked == []
    assert "None/more" in replicas(read("cluster", fetch=True))


def test_apis_come_from_the_flag_or_from_definitions_in_the_input(cli):
    chart()
    text("charts/web/templates/scaler.yaml", SCALER)
    assert "3-30" not in cli("plan", "charts/web").out
    assert "3-30" in cli("plan", "charts/web", "--api-versions", "keda.sh/v1alpha1").out
    put("crds/keda.yaml", scaled_objects())
    put("prod/web.yaml", release())
    assert "3-30" in cli("plan", "prod", "crds").out
    assert "3-30" in cli("plan", "charts/web", "crds").out


def scaled_objects():
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": "keda.sh",
        "scope": "Namespaced",
        "names": {"kind": "ScaledObject", "plural": "scaledobjects"},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    kind = "CustomResourceDefinition"
    return manifest("apiextensions.k8s.io/v1", kind, "scaledobjects.keda.sh", spec)


@pytest.mark.parametrize(("version", "served"), [("1.33", "v2"), ("1.22", "v2beta2")])
def test_built_in_kinds_follow_the_version(version, served):
    chart()
    text("charts/web/templates/hpa.yaml", HPA)
    hpa = read("charts/web", kube_version=version).documents[-1].data
    assert hpa["apiVersion"] == f"autoscaling/{served}"
    assert hpa["metadata"]["name"] == f"v{version[2:]}"


def test_a_program_is_stopped_at_the_deadline(monkeypatch):
    chart()
    text("charts/web/templates/slow.yaml", "{{ range until 99999 }}" * 2 + "{{ end }}" * 2)
    put("prod/web.yaml", release())
    monkeypatch.setattr(programs, "DEADLINE_SECONDS", 0.3)
    assert "stopped at the limit" in read("prod").uncounted[0].reason


def test_sparing_sees_the_archive_of_a_release_with_values_files(server):
    from_repository(server, "1.0.0")
    template = {"chart": "web", "version": "1.0.0", "valuesFiles": ["values.yaml"]}
    template["sourceRef"] = {"kind": "HelmRepository", "name": "r"}
    put("prod/web.yaml", release(chart={"spec": template}))
    refs = [each.ref for each in read("prod", fetch=True).sources if each.declared_by]
    assert [[Path(a).name for a in ref.archives()] for ref in refs] == [["1.0.0.tgz"]] * 3
