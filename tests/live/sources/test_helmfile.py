"""helmfiles, compared with the real `helmfile template`."""

import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

from live.control_plane import program
from support.argo import counts, findings, line_at, reasons, web_chart, web_file, write
from support.builders import codes, policy_data, write_yaml


@pytest.fixture(autouse=True)
def chart(cli, monkeypatch, tmp_path):
    program("helmfile")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f".{name}"))
    monkeypatch.setenv("HELMFILE_UPGRADE_NOTICE_DISABLED", "true")
    web_chart()


@pytest.fixture
def repository(tmp_path):
    """A chart repository on loopback, which notes each request."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / ".served")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run("helm", "package", "charts/web", "--destination=.served")
        run("helm", "repo", "index", ".served")
        yield f"127.0.0.1:{server.server_port}", requests
        server.shutdown()


def run(name, *args):
    return subprocess.run([program(name), *args], check=True, capture_output=True).stdout


def plan_of(cli, *flags):
    return cli("plan", ".", "--helmfile", "-o", "json", *flags).json


def by_name(text):
    """Without namespaces, which helmfile does not print."""
    objects = list(filter(None, yaml.safe_load_all(text)))
    for each in objects:
        each["metadata"].pop("namespace", None)
    return {each["metadata"]["name"]: each for each in objects}


def test_two_releases_of_one_chart(cli):
    write("prod.yaml", "replicas: 4\nresources:\n  requests: {memory: 1Gi}\n")
    entry = "- {{name: {}, namespace: shop, chart: ./charts/web, values: [prod.yaml]}}\n"
    write("helmfile.yaml", "releases:\n" + entry.format("eu") + entry.format("us"))
    plan = plan_of(cli)
    assert (counts(plan), codes(plan)) == ({"shop/eu": 4, "shop/us": 4}, [])
    assert plan["totals"]["declared"]["requests"]["memory"] == "8Gi"


def test_releases_of_one_name_keep_their_namespaces(cli):
    entry = "- {{name: web, namespace: {}, chart: charts/web}}\n"
    write("helmfile.yaml", "releases:\n" + entry.format("eu") + entry.format("us"))
    assert counts(plan_of(cli)) == {"eu/web": 1, "us/web": 1}


def test_each_environment_is_what_helmfile_prints(cli):
    environments = {
        "staging": {"values": [{"size": 1, "more": {"enabled": False}}]},
        "production": {"values": [{"size": 5, "more": {"enabled": True}}]},
    }
    write_yaml(Path("environments.yaml"), {"environments": environments})
    write(
        "helmfile.yaml.gotmpl",
        """\
bases: [environments.yaml]
---
helmfiles: [{path: sub/helmfile.yaml, values: [{size: {{ .Values.size }} }]}]
templates:
  web:
    chart: ./charts/web
    namespace: shop
    missingFileHandler: Warn
    values: ["values/{{`{{ .Release.Name }}`}}.yaml.gotmpl"]
releases:
  - name: a
    inherit: [{template: web}]
    set: [{name: resources.requests.cpu, value: {{ exec "echo" (list "-n" "2") }} }]
  - {name: more, condition: more.enabled, needs: [shop/a], inherit: [{template: web}]}
  - {name: gone, installed: false, inherit: [{template: web}]}
  - name: patched
    chart: ./charts/web
    namespace: shop
    values: [{note: 'yes'}]
    strategicMergePatches:
      - {apiVersion: apps/v1, kind: Deployment, metadata: {name: patched}, spec: {replicas: 7}}
  - {name: raw, namespace: shop, chart: ./raw}
""",
    )
    write("values/a.yaml.gotmpl", "replicas: {{ .Values.size }}\nin: {{ .Environment.Name }}\n")
    write("sub/helmfile.yaml", "releases: [{name: b, chart: ../charts/web, values: [v.gotmpl]}]")
    write("sub/v.gotmpl", 'replicas: {{ .Values.size }}\nown: {{ readFile "v.gotmpl" | len }}\n')
    web_file("raw/web.yaml", "raw", 2)
    plan = plan_of(cli, "--allow-commands")
    assert (reasons(plan), [each["name"] for each in plan["environments"]]) == (
        [],
        ["production", "staging"],
    )
    for name, count in (("staging", 4), ("production", 5)):
        ours = by_name(cli("render", ".", "--helmfile", "--allow-commands", "--env", name).out)
        assert ours == by_name(run("helmfile", "template", "--skip-deps", "-q", "-e", name))
        assert len(ours) == count


def test_kube_contexts_are_environments(cli):
    entry = "- {{name: web, kubeContext: {}, chart: ./charts/web}}\n"
    write("helmfile.yaml", "releases:\n" + entry.format("eu") + entry.format("us"))
    assert [each["environment"] for each in plan_of(cli)["workloads"]] == ["eu", "us"]


def test_only_fetch_reaches_a_repository(cli, repository):
    host, requests = repository
    write(
        "helmfile.yaml",
        f"""\
repositories:
  - {{name: plain, url: "http://{host}"}}
  - {{name: registry, url: "{host}", oci: true, username: me, password: secret}}
releases:
  - {{name: local, chart: ./charts/web}}
  - {{name: remote, chart: plain/web, version: 1.0.0}}
  - name: patched
    chart: plain/web
    version: 1.0.0
    jsonPatches:
      - target: {{kind: Deployment, name: patched}}
        patch: [{{op: replace, path: /spec/replicas, value: 3}}]
  - name: added
    chart: ./empty
    dependencies: [{{chart: ./charts/web, version: 1.0.0}}]
  - {{name: oci, chart: registry/web, version: 1.0.0}}
  - {{name: values, chart: ./charts/web, values: ["http://{host}/index.yaml"]}}
""",
    )
    write("empty/Chart.yaml", "apiVersion: v2\nname: empty\nversion: 1.0.0\n")
    plan = plan_of(cli)
    assert (counts(plan), requests) == ({"default/local": 1, "default/added": 1}, [])
    assert dict(reasons(plan)) == {
        **dict.fromkeys(("remote", "patched"), f"a chart is remote (http://{host}/web 1.0.0)"),
        "oci": f"a chart is remote (oci://{host}/web 1.0.0)",
        "values": f"a file is remote (http://{host}/index.yaml)",
    }
    write_yaml(Path("podsize.yaml"), policy_data(charts={f"oci://{host}/web": "charts/web"}))
    cached = {f"default/{name}": 1 for name in ("local", "remote", "added", "oci")}
    cached["default/patched"] = 3
    assert counts(plan_of(cli, "--fetch")) == cached | {"default/values": 1}
    requests.clear()
    assert (counts(plan_of(cli)), requests) == (cached, [])


def test_a_remote_base_needs_fetch(cli, repository):
    host, requests = repository
    write("helmfile.yaml", f'helmfiles: ["http://{host}/helmfile.yaml"]\n')
    ((_, reason),) = reasons(plan_of(cli))
    assert (reason, requests) == (f"a file is remote (http://{host}/helmfile.yaml)", [])


def test_its_commands_get_no_cluster_and_no_way_out(cli):
    script = 'echo "$KUBECONFIG $GIT_ALLOW_PROTOCOL $HTTPS_PROXY" > seen'
    write("helmfile.yaml.gotmpl", f'# {{{{ exec "sh" (list "-c" `{script}`) }}}}\nreleases: []\n')
    cli("plan", ".")
    cli("plan", ".", "--helmfile")
    assert not Path("seen").exists()
    cli("plan", ".", "--helmfile", "--allow-commands")
    assert Path("seen").read_text().startswith("/dev/null none http://127.0.0.1:")


def test_a_failed_release_hides_no_other_and_secrets_are_assumed(cli):
    write(
        "helmfile.yaml",
        """\
releases:
  - {name: missing, chart: ./charts/web, values: [none.yaml]}
  - {name: broken, chart: ./charts/web, values: [{replicas: "a: b: c"}]}
  - {name: hooked, chart: ./charts/web, hooks: [{events: [prepare], command: 'false'}]}
  - {name: adding, chart: ./charts/web, dependencies: [{chart: unknown/web, version: 1.0.0}]}
  - {name: a, chart: ./charts/web, secrets: [none.yaml]}
  - {name: b, chart: ./charts/web, secrets: [none.yaml]}
""",
    )
    plan = plan_of(cli, "--allow-commands")
    assert counts(plan) == {"default/a": 1, "default/b": 1}
    assert "none.yaml" in dict(reasons(plan))["missing"]
    assert "YAML parse error" in dict(reasons(plan))["broken"]
    assert [each["line"] for each in findings(plan, "source-assumed")] == [6]
    assert set(dict(reasons(plan))) == {"missing", "broken", "hooked", "adding"}


def test_a_finding_leads_to_the_value(cli):
    write("prod.yaml", "resources:\n  requests:\n    memory: 1m\n")
    write(
        "helmfile.yaml.gotmpl",
        """\
releases:
  - {name: a, chart: ./charts/web, values: [prod.yaml]}
  {{- if true }}
  - name: b
    chart: ./charts/web
    namespace: {{ .Environment.Name }}
    values:
      - resources:
          requests:
            memory: 2m
  {{- end }}
  - name: c
    chart: ./charts/web
    set:
      - name: resources.requests.memory
        value: 3m
""",
    )
    lines = {line_at(each) for each in findings(plan_of(cli), "suspicious-unit")}
    assert lines == {"memory: 1m", "memory: 2m", "value: 3m"}
