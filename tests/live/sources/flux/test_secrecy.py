"""No report holds a Secret's value, whatever a variable or a chart made of it."""

import base64
import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import podsize

from support import flux
from support.flux import chart, holding, kustomization, put, release, source, text, web

CASE = Path(__file__).parents[3] / "cases/defaults/secret-masking-gaps"
CANARY = "zqxjkvwy"
FROM_SECRET = [{"kind": "Secret", "name": "s"}]
REMOTE = {"chart": "web", "version": "1.0.0", "sourceRef": {"kind": "HelmRepository", "name": "r"}}
FORMATS = ("table", "json", "markdown", "html", "csv", "sarif", "github")
POD = "spec.template.spec"
FIELDS = (
    "spec.replicas",
    "spec.strategy.type",
    "spec.strategy.rollingUpdate.maxSurge",
    "spec.selector.matchLabels.app",
    "spec.template.metadata.labels.app",
    "spec.template.metadata.annotations.podsize%dev/class",
    "spec.template.metadata.annotations.podsize%dev/memory",
    "metadata.labels.kueue%x-k8s%io/queue-name",
    "metadata.annotations.helm%sh/hook",
    f"{POD}.containers.0.resources",
    f"{POD}.containers.0.resources.requests.cpu",
    f"{POD}.containers.0.resources.limits.memory",
    f"{POD}.containers.0.image",
    f"{POD}.nodeSelector.zone",
    f"{POD}.nodeName",
    f"{POD}.priorityClassName",
    f"{POD}.runtimeClassName",
    f"{POD}.restartPolicy",
    f"{POD}.tolerations",
)
EXPRESSIONS = ("${PW}", "${PW^^}", "${PW:0:6}", "${PW}m", "a${PW/q/-}", "${NO:=${PW}}", "${PW%?}")
PIPES = ("", "| upper", "| b64enc", "| trunc 6", '| printf "%sm"', '| replace "q" "-"')
NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "n", "labels": {"zone": "a"}},
    "status": {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "10"}},
}


def deployment(field, value):
    data = holder = yaml.safe_load(web())
    *steps, last = (int(s) if s.isdigit() else s.replace("%", ".") for s in field.split("."))
    for step in steps:
        holder = holder[step] if isinstance(step, int) else holder.setdefault(step, {})
    holder[last] = value
    return data


def substituting(folder="cluster", path="./apps", **variables):
    apps = kustomization(path, postBuild={"substituteFrom": FROM_SECRET})
    put(f"{folder}/apps.yaml", apps, holding("Secret", "s", "flux-system", **variables))


def assert_hidden(printed, canary=CANARY):
    for piece in (canary[2:6], base64.b64encode(canary.encode()).decode()[:8]):
        assert piece.lower() not in printed.lower()


def printed_by(cli, *arguments):
    result = cli(*arguments)
    return result.out + result.err


def every_report(cli, path="cluster"):
    put("nodes.yaml", NODE)
    put("before/web.yaml", yaml.safe_load(web()))
    runs = [("plan", path, "-o", each) for each in FORMATS]
    runs += [("plan", path, "--explain"), ("diff", "before", path, "-o", "json")]
    results = [cli(*each, "--existing", "nodes.yaml") for each in runs]
    assert all(result.status in (0, 1) for result in results)
    printed = [result.out + result.err for result in results]
    plan = podsize.plan(podsize.load(path))
    return "".join(printed) + json.dumps(plan.to_dict()) + repr(plan.findings)


def by_variable(field, expression, canary):
    put("apps/web.yaml", deployment(field, expression))
    substituting(PW=canary)


def by_chart(field, pipe, canary):
    chart()
    template = yaml.dump(deployment(field, "HERE"))
    text("charts/web/templates/web.yaml", template.replace("HERE", f"{{{{ .Values.pw {pipe} }}}}"))
    secret = holding("Secret", "s", **{"values.yaml": f"pw: {canary}"})
    put("cluster/apps.yaml", release(valuesFrom=FROM_SECRET), secret)


@settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    field=st.sampled_from(FIELDS),
    route=st.tuples(st.just(by_variable), st.sampled_from(EXPRESSIONS))
    | st.tuples(st.just(by_chart), st.sampled_from(PIPES)),
    tail=st.text("jkqvwxz", min_size=6, max_size=12).filter(lambda t: len(set(t[:4])) > 2),
)
def test_no_report_holds_a_value_however_it_was_changed(cli, field, route, tail):
    build, change = route
    canary = "zq" + tail.replace("q", "y")
    build(field, change, canary)
    printed = every_report(cli)
    assert "web" in printed
    assert_hidden(printed, canary)


@pytest.mark.parametrize("field", FIELDS)
def test_no_field_shows_a_value(cli, field):
    by_variable(field, "${PW^^}", CANARY)
    assert_hidden(every_report(cli))


@pytest.fixture
def port():
    class NotFound(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        def log_message(self, *_):
            pass

    asked = []
    with http.server.HTTPServer(("127.0.0.1", 0), NotFound) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port, asked
        server.shutdown()


def test_quantities_a_download_and_a_generator(cli, port):
    shutil.copytree(CASE, ".", dirs_exist_ok=True)
    text("o/a.yaml", Path("o/a.yaml").read_text().replace("23001", str(port[0])))
    printed = printed_by(cli, "plan", "c", "--fetch", "-o", "markdown").replace("\\", "")
    assert f"Fetching http://127.0.0.1:{port[0]}/***/charts/web 1.0.0" in printed
    assert '"***m" is not a quantity' in printed
    assert '"***" is not a quantity' in printed
    assert port[1] == ["/hunter2canary/charts/index.yaml"]
    assert_hidden(printed + printed_by(cli, "plan", "c"), "hunter2canary")
    generated = printed_by(cli, "plan", "g")
    assert "literal sources [***]" in generated
    assert_hidden(generated, "hunter2canary")


def test_sizes_and_counts_are_planned_and_short_values_garble_nothing(cli):
    data = deployment("spec.replicas", "${PODS}")
    data["metadata"]["namespace"] = "${SPACE}"
    data["spec"]["template"]["spec"]["containers"][0]["image"] = "${PW}"
    data["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = "${M}"
    put("apps/all.yaml", data, flux.budget("1Gi"))
    variables = {"PODS": "1", "SPACE": "shop", "M": "1536Mi", "PW": CANARY}
    substituting(**variables)
    secret = cli("plan", "cluster").out
    apps = kustomization("./apps", postBuild={"substitute": variables})
    put("cluster/apps.yaml", apps)
    assert "1536Mi" in secret
    assert secret == cli("plan", "cluster").out


def test_render_keeps_the_real_value(cli):
    by_variable(f"{POD}.containers.0.image", "${PW^^}", CANARY)
    assert f"image: {CANARY.upper()}" in cli("render", "cluster").out


BAD = {"resources": {"requests": {"cpu": "${PW^^}"}}}
PATCH = {
    "target": {"kind": "Deployment"},
    "patch": "- op: add\n  path: /spec/template/spec/containers/0/resources/requests/cpu\n"
    "  value: ${PW^^}",
}
PASSED_ON = {
    "values": [release(values=BAD)],
    "ConfigMap": [
        release(valuesFrom=[{"kind": "ConfigMap", "name": "c"}]),
        holding("ConfigMap", "c", **{"values.yaml": yaml.dump(BAD)}),
    ],
    "post-renderer": [release(postRenderers=[{"kustomize": {"patches": [PATCH]}}])],
    "variable": [kustomization("./inner", "inner", postBuild={"substitute": {"M": "${PW^^}"}})],
    "patch": [kustomization("./plain", "inner", patches=[PATCH])],
    "path": [kustomization("./${PW^^}", "inner")],
    "chart's path": [
        release(chartRef={"kind": "HelmChart", "name": "c"}),
        source("HelmChart", "c", chart="./${PW^^}", sourceRef=flux.OWN),
    ],
    "repository": [
        release(chart={"spec": {"chart": "a", "sourceRef": {"kind": "Bucket", "name": "g"}}}),
        source("Bucket", "g", url="https://example.invalid/${PW^^}"),
    ],
}


@pytest.mark.parametrize("route", PASSED_ON)
def test_a_value_that_is_passed_on_stays_masked(cli, route):
    chart()
    text("inner/web.yaml", web(memory="${M}"))
    text("plain/web.yaml", web())
    put("apps/all.yaml", *PASSED_ON[route])
    substituting(PW=CANARY)
    printed = printed_by(cli, "plan", "cluster", "-o", "json")
    assert "***" in printed
    assert_hidden(printed)


@pytest.mark.parametrize(
    "settings",
    [
        {"secretGenerator": [{"name": "s", "literals": ["A=1", f"one\n{CANARY}"]}]},
        {"secretGenerator": [{"name": "s", "literals": [f"A={CANARY}", f"A={CANARY}"]}]},
        {"secretGenerator": [{"name": "s", "envs": ["bad.env"]}]},
        {"patches": [{"patch": f"kind: Secret\nstringData: {{a: {CANARY}}}"}]},
        {"patches": [{"patch": f"kind: Secret\nstringData: {{a: {CANARY}"}]},
    ],
)
def test_kustomize_quotes_no_secret(cli, settings):
    put("g/kustomization.yaml", settings)
    Path("g/bad.env").write_bytes(f"A={CANARY}".encode() + b"\xff\n")
    printed = printed_by(cli, "plan", "g")
    assert "failed" in printed
    assert_hidden(printed)
    assert "122 113 120" not in printed


def test_diff_masks_only_the_changed_values_that_a_secret_gave(cli):
    for side, memory, count in (("old", "1111", 1111), ("new", "2222", 3)):
        values = {"replicas": count, "resources": {"limits": {"memory": "${M}Mi"}}}
        repository = source("HelmRepository", "r", url="https://example.invalid")
        put(f"{side}/apps/all.yaml", release(chart={"spec": REMOTE}, values=values), repository)
        substituting(f"{side}/cluster", f"./{side}/apps", M=memory)
    (entry,) = cli("diff", "old/cluster", "new/cluster", "-o", "json").json["uncounted"]
    changes = {(each["old"], each["new"]) for each in entry["changes"]}
    assert changes == {("1111", "3"), ("***Mi", "***Mi")}


def test_diff_masks_a_quota(cli):
    for side, value in (("old", "1Gi"), ("new", CANARY)):
        put(f"{side}/apps/all.yaml", flux.budget("${M}"))
        substituting(f"{side}/cluster", f"./{side}/apps", M=value)
    printed = printed_by(cli, "diff", "old/cluster", "new/cluster")
    assert "hard.requests.memory *** → ***" in printed
    assert_hidden(printed)


def test_a_rehearsal_does_not_quote_a_selector(cli):
    data = deployment(f"{POD}.nodeSelector.zone", "${PW}")
    put("apps/web.yaml", data | {"spec": data["spec"] | {"replicas": 2}})
    substituting(PW=CANARY)
    printed = every_report(cli)
    assert "No node has zone=***" in printed
    assert_hidden(printed)


def test_diff_shows_nothing_from_a_generators_file(cli):
    for side, memory in (("old", "1111Mi"), ("new", "2222Mi")):
        values = yaml.dump({"resources": {"limits": {"memory": memory}}})
        text(f"{side}/secret.txt", values)
        generator = {"name": "s", "files": ["secret.txt"], "literals": [f"a:\n{values}=1"]}
        remote = ["https://example.invalid/base"]
        put(f"{side}/kustomization.yaml", {"resources": remote, "secretGenerator": [generator]})
    printed = printed_by(cli, "diff", "old", "new")
    assert ("2222" in printed, "1 changed" in printed) == (False, True)
