"""What each injector adds, and to which pods."""

import subprocess
import sys

import pytest
import yaml

import podsize
from podsize._injection.catalog import DATA, packaged
from podsize._injection.selection import heeds_namespaces
from podsize._injection.sizes import size_keys
from podsize._injection.triggers import TRIGGERS
from podsize._model.objects.document import Document
from podsize._policy.loading.documents import read_policy

from support.builders import (
    codes,
    container,
    hpa,
    limit_range,
    manifest,
    message,
    planned,
    pod_set,
    policy,
    policy_data,
    recorded,
    sizes,
    template,
    write_yaml,
)
from support.fit import node, quota, verdicts
from support.injection import CASES, ISTIO, PROXY, SMALL, injectors, layout, namespace, web

LINKERD = {"linkerd.io/inject": "enabled"}
VAULT = {"vault.hashicorp.com/agent-inject": "true"}
DAPR = {"dapr.io/enabled": "true"}
CONSUL = {"consul.hashicorp.com/connect-inject": "true"}
GCS = {"gke-gcsfuse/volumes": "true"}
OTEL = "sidecar.opentelemetry.io/inject"
MIGRATE = {"initContainers": [container("migrate", {"cpu": "1"})]}


def test_the_packaged_injectors_are_a_valid_policy():
    entries = yaml.safe_load(DATA.read_text())
    assert read_policy(Document(policy_data(injectors=entries))).injectors == packaged()


def test_the_triggers_are_the_keys_that_can_select_a_pod():
    parts = [
        {**c.namespace_labels, **c.namespace_annotations, **c.pod_labels, **c.pod_annotations}
        for injector in packaged()
        for c in injector.when
    ]
    assert all(parts)
    hints = {
        key for each in filter(heeds_namespaces, packaged()) for key in size_keys(each).values()
    }
    assert {key for part in parts for key in part} | hints == TRIGGERS


@pytest.mark.parametrize(("labels", "loaded"), [({}, False), (ISTIO, True)])
def test_injectors_are_loaded_only_when_one_could_act(labels, loaded):
    program = (
        f"import sys, podsize; podsize.plan({[namespace(labels), web()]!r});"
        "print('podsize._injection.catalog' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{loaded}\n"


@pytest.mark.parametrize("case", recorded("istio-selection"), ids=lambda case: case["id"])
def test_istio_selects_the_pods_that_its_webhook_is_called_for(case):
    objects = namespace(case["namespaceLabels"]), web(case["podAnnotations"], case["podLabels"])
    installed = policy(injectors=[{"name": "istio", "revisions": ["default", "canary"]}])
    assert bool(injectors(planned(*objects, policy=installed))) == bool(case["expect"]["revision"])
    if case["podLabels"].get("istio.io/rev") != "gone":
        assert bool(injectors(planned(*objects))) == bool(case["expect"]["revision"])


@pytest.mark.parametrize("case", ["istio-quota", "istio-silent"])
def test_a_mesh_namespace_does_not_fit_and_the_assumption_is_no_error(cli, case):
    result = cli("plan", CASES / case / "in.yaml", "-o", "json")
    assert (result.status, verdicts(result.json, "quota")) == (0, "nnnn")
    assert codes(result.json) == ["quota-exceeded", "injector-assumed"]
    assert "rests on the assumed size" in message(result.json, "quota-exceeded")
    limits = {"istio-quota": ("6", "3Gi"), "istio-silent": ("9", "5Gi")}[case]
    assert tuple(result.json["totals"]["declared"]["limits"].values()) == limits
    assert pod_set(result.json)["qos"] == "Burstable"


def test_an_error_stays_one_if_the_policy_confirms_the_sizes_or_it_needs_no_sidecar():
    objects = namespace(ISTIO), web(), quota({"limits.cpu": "2"})
    confirmed = planned(*objects, policy=policy(injectors=[{"name": "istio"}]))
    assert codes(confirmed) == codes(confirmed, "error") == ["quota-exceeded"]
    assert codes(planned(*objects[:2], quota({"limits.cpu": "100m"})), "error")


def test_an_assumed_default_is_named_once():
    plan = planned(namespace(ISTIO), *(web(name=f"web{n}") for n in range(5)))
    assert codes(plan) == ["injector-assumed"]
    assert "and 4 other workloads" in message(plan, "injector-assumed")


@pytest.mark.parametrize(
    ("annotations", "labels", "expected"),
    [
        ({}, {"sidecar.istio.io/inject": "true"}, "istio-init:init istio-proxy:sidecar M A"),
        (
            {"sidecar.istio.io/nativeSidecar": "false"},
            {"istio.io/rev": "stable"},
            "M istio-init:init A istio-proxy:app",
        ),
        (
            {"sidecar.istio.io/interceptionMode": "NONE"} | GCS,
            {"istio.io/rev": "stable"},
            "istio-proxy:sidecar gke-gcsfuse-sidecar:sidecar M A",
        ),
        (LINKERD, {}, "linkerd-init:init linkerd-proxy:sidecar M A"),
        (
            LINKERD | {"config.alpha.linkerd.io/proxy-enable-native-sidecar": "false"},
            {},
            "M linkerd-init:init linkerd-proxy:app A",
        ),
        (VAULT, {}, "M vault-agent-init:init A vault-agent:app"),
        (
            VAULT
            | {"vault.hashicorp.com/agent-init-first": "true"}
            | {"vault.hashicorp.com/agent-pre-populate-only": "true"},
            {},
            "vault-agent-init:init M A",
        ),
        (VAULT | {"vault.hashicorp.com/agent-pre-populate": "false"}, {}, "M A vault-agent:app"),
        ({"dapr.io/enabled": "Yes"}, {}, "M A daprd:app"),
        (DAPR | {"dapr.io/enable-native-sidecar": "true"}, {}, "M daprd:sidecar A"),
        (CONSUL, {}, "M consul-connect-inject-init:init consul-dataplane:app A"),
        (
            CONSUL | {"consul.hashicorp.com/connect-service": "a,b"},
            {},
            "M consul-connect-inject-init-a:init consul-connect-inject-init-b:init "
            "consul-dataplane-a:app consul-dataplane-b:app A",
        ),
        (GCS | {"gke-gcsfuse/enable-native-sidecar": "false"}, {}, "M gke-gcsfuse-sidecar:app A"),
        (
            {"instrumentation.opentelemetry.io/inject-java": "true"},
            {},
            "M opentelemetry-auto-instrumentation-java:init A",
        ),
    ],
)
def test_what_is_added_and_where(annotations, labels, expected):
    plan = planned(web(annotations, labels, pod=MIGRATE))
    assert layout(plan) == expected.replace("M", "migrate:init").replace("A", "app:app")


@pytest.mark.parametrize(
    "objects",
    [
        [namespace(ISTIO), web(pod={"hostNetwork": True})],
        [namespace(ISTIO), web({"sidecar.istio.io/inject": "false"})],
        [namespace(ISTIO), web({"inject.istio.io/templates": "gateway"})],
        [namespace(ISTIO, name="kube-system"), web(namespace="kube-system")],
        [namespace(ISTIO, name="other"), web()],
        [namespace(annotations=LINKERD), web({"linkerd.io/inject": "disabled"})],
        [namespace({"config.linkerd.io/admission-webhooks": "disabled"}), web(LINKERD)],
        [namespace(LINKERD), web()],
        [namespace(annotations=VAULT | DAPR), web()],
        [web(VAULT | {"vault.hashicorp.com/agent-inject-status": "injected"})],
        [web(DAPR, containers=[container("daprd", SMALL)])],
        [namespace(annotations={OTEL: "true"}), web({OTEL: "false"})],
    ],
)
def test_opt_outs(objects):
    plan = planned(*objects)
    assert (injectors(plan), codes(plan)) == ({}, [])


def test_dapr_leaves_the_pods_that_an_operator_makes_itself():
    task = {"name": "work", "replicas": 1, "template": template(annotations=DAPR)}
    job = manifest("batch.volcano.sh/v1alpha1", "Job", "train", {"tasks": [task]})
    assert not injectors(planned(job))
    task["template"]["metadata"]["annotations"] = VAULT
    assert injectors(planned(job))


def annotated(prefix, **values):
    return {prefix + key.replace("_", "-"): value for key, value in values.items()}


@pytest.mark.parametrize(
    ("annotations", "name", "requests", "limits"),
    [
        (annotated("sidecar.istio.io/", proxyCPU="50m"), "istio-proxy", {"cpu": "50m"}, {}),
        (annotated("sidecar.istio.io/", proxyCPULimit="1"), "istio-init", *[{"cpu": "1"}] * 2),
        (
            VAULT | annotated("vault.hashicorp.com/agent-", requests_mem="32Mi", limits_cpu=""),
            "vault-agent-init",
            {"cpu": "250m", "memory": "32Mi"},
            {"memory": "128Mi"},
        ),
        (
            GCS | annotated("gke-gcsfuse/", cpu_request="1", memory_limit="0"),
            "gke-gcsfuse-sidecar",
            {"cpu": "1", "memory": "256Mi", "ephemeral-storage": "5Gi"},
            {"cpu": "1"},
        ),
        (
            CONSUL | annotated("consul.hashicorp.com/sidecar-proxy-", cpu_request="1"),
            "consul-connect-inject-init",
            {"cpu": "50m", "memory": "25Mi"},
            {"memory": "150Mi"},
        ),
    ],
)
def test_size_annotations(annotations, name, requests, limits):
    assert sizes(planned(namespace(ISTIO), web(annotations)), name) == (requests, limits)


def test_linkerd_takes_each_size_from_the_pod_or_else_its_namespace():
    outer = annotated("config.linkerd.io/proxy-", cpu_request="10m", memory_request="20Mi")
    inner = annotated("config.linkerd.io/proxy-", cpu_request="30m")
    plan = planned(namespace(annotations=LINKERD | outer), web(inner))
    assert sizes(plan, "linkerd-proxy") == ({"cpu": "30m", "memory": "20Mi"}, {})


def test_the_pods_own_istio_proxy_is_merged_over_the_injected_one():
    own = container("istio-proxy", limits={"cpu": "500m"})
    plan = planned(namespace(ISTIO), web(containers=[container("app", SMALL), own]))
    assert layout(plan) == "istio-init:init istio-proxy:sidecar app:app"
    assert sizes(plan, "istio-proxy") == (PROXY[0] | {"cpu": "500m"}, PROXY[1] | {"cpu": "500m"})
    assert pod_set(plan)["containers"][1]["origins"] == {
        "requests.cpu": "limit",
        "requests.memory": "injector",
        "limits.cpu": "declared",
        "limits.memory": "injector",
    }


def collector(name="otel", mode="sidecar", **options):
    spec = {"mode": mode, "resources": {"requests": {"cpu": "70m"}}}
    spec["initContainers"] = [container("prepare", {"cpu": "10m"})]
    return manifest("opentelemetry.io/v1beta1", "OpenTelemetryCollector", name, spec, **options)


@pytest.mark.parametrize(
    ("outer", "inner", "others"),
    [
        ("", "true", [collector(), collector("gateway", "deployment")]),
        ("otel", "true", [collector(), collector("second")]),
        ("false", "tools/otel", [collector(namespace="tools")]),
    ],
)
def test_a_collector_sizes_its_sidecar(outer, inner, others):
    plan = planned(namespace(annotations={OTEL: outer}), web({OTEL: inner}), existing=others)
    assert layout(plan) == "prepare:init otc-container:sidecar app:app"
    assert (sizes(plan, "otc-container"), codes(plan)) == (({"cpu": "70m"}, {}), [])


def test_a_collector_that_is_missing_or_ambiguous():
    missing = planned(web({OTEL: "otel"}), quota({"requests.cpu": "9"}))
    assert verdicts(missing, "quota") == "????"
    assert "injector-source-missing" in codes(missing)
    several = planned(web({OTEL: "true"}), existing=[collector(), collector("second")])
    assert (injectors(several), codes(several)) == ({}, ["injector-ignores"])


def test_an_instrumentation_replaces_requests_and_limits_each_as_a_whole():
    spec = {"python": {"resourceRequirements": {"limits": {"memory": "64Mi"}}}}
    settings = manifest("opentelemetry.io/v1alpha1", "Instrumentation", "auto", spec)
    plan = planned(web({"instrumentation.opentelemetry.io/inject-python": "true"}), settings)
    assert sizes(plan) == ({"cpu": "50m", "memory": "64Mi"}, {"memory": "64Mi"})


def test_limit_ranges_quotas_nodes_and_autoscalers_see_the_sidecar():
    ranged = planned(web(LINKERD), limit_range(default={"cpu": "300m"}))
    assert pod_set(ranged)["requests"]["cpu"] == "550m"
    assert not pod_set(planned(namespace(ISTIO), web(), limit_range(max={"cpu": "1"})))["admitted"]
    unsized = planned(web(LINKERD), quota({"requests.cpu": "9"}))
    assert "linkerd-proxy" in message(unsized, "quota-must-specify")
    assert verdicts(planned(web(VAULT), node("a", cpu="400m")), "nodes") == "nnnn"
    scaled = planned(namespace(ISTIO), web(), hpa())
    assert pod_set(scaled)["autoscaler"]["thresholds"][0]["value"] == "280m"
    blind = message(planned(web(DAPR), hpa()), "utilization-needs-request")
    assert "dapr.io/sidecar-cpu-request" in blind


def test_a_native_sidecar_adds_to_the_init_containers_after_it():
    assert pod_set(planned(namespace(ISTIO), web(pod=MIGRATE)))["requests"]["cpu"] == "1100m"


@pytest.mark.parametrize(
    ("annotations", "code", "said"),
    [
        ({"sidecar.istio.io/proxyCPU": "lots"}, "injector-refuses", "istio refuses the pod"),
        ({"sidecar.istio.io/proxyCPU": ""}, "injector-refuses", "istio refuses the pod"),
        ({"sidecar.istio.io/proxyCPU": "1 "}, "injector-refuses", "spaces around it"),
        ({"sidecar.istio.io/proxyCPU": 1}, "invalid-field", "Put it in quotes"),
        ({"sidecar.istio.io/proxyMemory": "128"}, "suspicious-unit", "128 bytes"),
        ({"vault.hashicorp.com/agent-inject": "yes"}, "injector-refuses", "vault cannot read"),
        ({"linkerd.io/inject": "true"}, "injector-ignores", "injects nothing"),
        ({"config.linkerd.io/proxy-cpu-limit": "x"} | LINKERD, "injector-ignores", "ignores it"),
        ({"dapr.io/sidecar-cpu-limit": "1GB"} | DAPR, "injector-ignores", "drops all"),
    ],
)
def test_a_bad_annotation_is_reported_on_its_line(cli, tmp_path, annotations, code, said):
    path = write_yaml(tmp_path / "in.yaml", namespace(ISTIO), web(annotations))
    plan = cli("plan", path, "-o", "json").json
    [finding] = [each for each in plan["findings"] if each["code"] == code]
    assert said in finding["message"]
    assert next(iter(annotations)) in path.read_text().splitlines()[finding["line"] - 1]
    assert pod_set(plan)["admitted"] == (finding["severity"] != "error")


def test_other_mistakes():
    dapr = DAPR | annotated("dapr.io/sidecar-", cpu_limit="x", cpu_request="1")
    assert sizes(planned(web(dapr)), "daprd") == ({}, {})
    assert "injector-refuses" in codes(planned(web(VAULT, namespace="kube-system")), "error")
    misplaced = web()
    misplaced["metadata"]["annotations"] = VAULT
    assert "Move it to the pod template" in message(planned(misplaced), "injector-ignores")
    assert codes(planned(namespace({"istio-injection": True}), web())) == ["invalid-field"]
    wrong = planned(namespace(annotations={"linkerd.io/inject": "on"}), web(), web(name="other"))
    assert [f["subject"] for f in wrong["findings"]] == ["Namespace default"]


def test_the_policy_changes_adds_and_switches_off_injectors():
    own = {
        "name": "logs",
        "when": [{"namespaces": ["def*"]}],
        "containers": [{"name": "shipper", "resources": {"requests": {"cpu": "5m"}}}],
    }
    istio = {"name": "istio", "native": False, "resources": {"requests": {"cpu": "10m"}}}
    settings = policy(injectors=[istio, own, {"name": "vault", "enabled": False}])
    plan = planned(namespace(ISTIO), web(VAULT), policy=settings)
    assert layout(plan) == "istio-init:init app:app istio-proxy:app shipper:app"
    assert injectors(plan)["shipper"] == "logs"
    assert (pod_set(plan)["requests"]["cpu"], codes(plan)) == ("265m", [])


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"name": "isto"}, "Did you mean istio"),
        ({"name": "observed"}, "reserved"),
        ({"name": "istio", "nativeSince": "new"}, "not a Kubernetes version"),
        ({"name": "istio", "resources": {"limits": {"cpu": "x"}}}, "limits.cpu"),
        ({"name": "istio", "when": [{"podLabels": {"mesh": True}}]}, "Put it in quotes"),
    ],
)
def test_a_bad_entry_in_the_policy(entry, said):
    with pytest.raises(podsize.PodsizeError, match=said):
        policy(injectors=[entry])
