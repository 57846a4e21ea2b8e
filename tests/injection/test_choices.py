"""Istio's templates, and the containers that OpenTelemetry instruments."""

import pytest
import yaml

from support.builders import codes, container, manifest, message, planned, pod_set, policy
from support.fit import node, verdicts
from support.injection import CASES, ISTIO, SMALL, layout, namespace, pod_of, web

TEMPLATES = "inject.istio.io/templates"
AGENT = "opentelemetry-auto-instrumentation"
SETTINGS = manifest("opentelemetry.io/v1alpha1", "Instrumentation", "auto", {})
TWO = {"inject-java": "true", "inject-python": "true"}


def case(name):
    return planned(*yaml.safe_load_all((CASES / name / "in.yaml").read_text()))


def otel(annotations):
    return {f"instrumentation.opentelemetry.io/{key}": v for key, v in annotations.items()}


def test_the_grpc_agent_does_not_run_beside_init_containers():
    plan = case("istio-grpc-agent")
    assert layout(plan) == "setup:init app:app istio-proxy:app"
    assert pod_set(plan)["requests"] == {"cpu": "2", "memory": "384Mi"}


@pytest.mark.parametrize(
    ("templates", "expected", "is_known"),
    [
        ("grpc-simple", "grpc-bootstrap-init:init app:app", True),
        ("gateway", "app:app", True),
        ("sidecar, grpc-agent", "istio-init:init istio-proxy:sidecar app:app", True),
        ("sidecar, spire", "istio-init:init istio-proxy:sidecar app:app", False),
        ("my-sidecar", "app:app", False),
    ],
)
def test_istio_applies_the_templates_that_are_listed(templates, expected, is_known):
    plan = planned(web({TEMPLATES: templates}), namespace(ISTIO), node("a"))
    assert (layout(plan), verdicts(plan, "nodes")) == (expected, "yyyy" if is_known else "????")
    assert ("injector-source-missing" not in codes(plan)) == is_known


def test_the_policy_or_running_pods_settle_a_custom_template():
    given = web({TEMPLATES: "spire"}), namespace(ISTIO)
    own = policy(injectors=[{"name": "istio", "emptyTemplates": ["spire"]}])
    assert verdicts(planned(*given, node("a"), policy=own), "nodes") == "yyyy"
    plan = planned(*given, existing=[given[0], pod_of(given[0], container("helper", SMALL))])
    assert (layout(plan), codes(plan, "warning")) == ("app:app helper:app", [])


def test_a_template_from_kube_inject_is_injected_again_and_a_running_pod_is_not():
    own = [container("app", SMALL), container("istio-proxy", SMALL)]
    written = web({"sidecar.istio.io/status": "{}"}, containers=own)
    assert (
        layout(planned(written, namespace(ISTIO))) == "istio-init:init istio-proxy:sidecar app:app"
    )
    spec = {"containers": own, "nodeName": "a"}
    pod = manifest("v1", "Pod", "web", spec, annotations={"sidecar.istio.io/status": "{}"})
    assert layout(planned(pod, namespace(ISTIO))) == "app:app istio-proxy:app"


def test_two_languages_without_containers_inject_nothing():
    plan = case("otel-two-languages")
    assert (layout(plan), codes(plan)) == ("app:app", ["injector-ignores"])
    assert "python-container-names" in message(plan, "injector-ignores")


@pytest.mark.parametrize(
    ("annotations", "expected", "complaint"),
    [
        (TWO | {"container-names": "app"}, "setup -java -python app", ""),
        (
            TWO | {"java-container-names": "app", "python-container-names": "setup"},
            "-python setup -java app",
            "",
        ),
        (TWO | {"inject-python": "false"}, "setup -java app", ""),
        (TWO | {"java-container-names": "app"}, "setup app", "python-container-names"),
        ({"inject-java": "true", "inject-sdk": "true"}, "setup app", "sdk-container-names"),
        (TWO | {"container-names": "app, setup"}, "setup app", "commas alone"),
        (TWO | {"container-names": "app", "java-container-names": "app"}, "setup app", "again"),
        (
            TWO | {"java-container-names": "ap", "python-container-names": "app"},
            "setup -python app",
            "ap, which the pod lacks",
        ),
        ({"inject-go": "true"}, "setup app ", ""),
        (
            {"inject-nginx": "true"},
            "setup otel-agent-source-container-clone otel-agent-attach-nginx app",
            "",
        ),
    ],
)
def test_opentelemetry_instruments_the_named_containers(annotations, expected, complaint):
    plan = planned(
        web(otel(annotations), pod={"initContainers": [container("setup", SMALL)]}), SETTINGS
    )
    names = (each["name"].removeprefix(AGENT) for each in pod_set(plan)["containers"])
    assert " ".join(names) == expected
    text = message(plan, "injector-ignores")
    assert complaint in text
    assert bool(text) == bool(complaint)


def test_a_pod_that_has_an_agent_gets_no_other():
    pod = {"initContainers": [container(f"{AGENT}-java", SMALL)]}
    plan = planned(web(otel({"inject-python": "true"}), pod=pod), SETTINGS)
    assert layout(plan) == f"{AGENT}-java:init app:app"


def test_running_pods_beat_the_rule_for_several_languages():
    given = web(otel(TWO))
    agents = [container(f"{AGENT}-{language}", SMALL) for language in ("java", "python")]
    plan = planned(given, SETTINGS, existing=[given, pod_of(given, init=agents)])
    assert layout(plan) == f"{AGENT}-java:init {AGENT}-python:init app:app"
    assert "injector-ignores" not in codes(plan)
