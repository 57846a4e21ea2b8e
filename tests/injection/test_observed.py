"""Containers that running pods have and their templates lack."""

import json

import pytest

from podsize._clients.kubernetes.trimming import trimmed
from podsize._kinds.registry import KINDS

from support.builders import codes, container, manifest, planned, sizes
from support.fit import quota, verdicts
from support.injection import (
    CASES,
    ISTIO,
    PROXY,
    SMALL,
    injectors,
    layout,
    namespace,
    pod_of,
    web,
)

TUNED = {"cpu": "10m", "memory": "40Mi"}, {"cpu": "300m"}
SIDECAR = container("istio-proxy", *TUNED)
AGENT = container("agent", {"cpu": "30m"})


@pytest.mark.parametrize(
    ("case", "name", "side", "needed"),
    [("istio-live", "in.yaml", "limits", "9"), ("sidecar-quota", "web.yaml", "requests", "1400m")],
)
def test_a_running_sidecar_is_counted_again(cli, case, name, side, needed):
    existing = CASES / case / "existing.yaml"
    result = cli("plan", CASES / case / name, "--existing", existing, "-o", "json")
    assert (result.status, verdicts(result.json, "quota")) == (1, "nnnn")
    assert injectors(result.json) == {"istio-proxy": "observed"}
    assert result.json["totals"]["declared"][side]["cpu"] == needed


def test_the_observed_size_and_form_beat_the_defaults():
    check = container("istio-validation", *TUNED)
    plan = planned(web(), existing=[namespace(ISTIO), web(), pod_of(web(), SIDECAR, init=[check])])
    assert layout(plan) == "istio-validation:init app:app istio-proxy:app"
    assert set(injectors(plan).values()) == {"istio"}
    assert (sizes(plan, "istio-proxy"), codes(plan)) == (TUNED, [])


def test_new_annotations_beat_the_observed_size_and_old_ones_are_no_default():
    sized = web({"sidecar.istio.io/proxyCPU": "70m"})
    plan = planned(sized, existing=[web(), pod_of(web(), SIDECAR)])
    assert sizes(plan, "istio-proxy") == ({"cpu": "70m"}, {})
    running = pod_of(sized, container("istio-proxy", {"cpu": "70m"}))
    plan = planned(web(), existing=[namespace(ISTIO), sized, running])
    assert (sizes(plan, "istio-proxy"), codes(plan)) == (PROXY, ["injector-assumed"])


def test_an_unknown_container_keeps_its_place():
    first = container("tunnel", {"cpu": "20m"}, restartPolicy="Always")
    workload = web(pod={"initContainers": [container("migrate", SMALL)]})
    plan = planned(workload, existing=[workload, pod_of(workload, AGENT, init=[first])])
    assert layout(plan) == "tunnel:sidecar migrate:init app:app agent:app"
    assert injectors(plan) == {"tunnel": "observed", "agent": "observed"}


@pytest.mark.parametrize(
    ("old", "added", "new"),
    [
        (web(containers=[container("app", SMALL), AGENT]), [], web()),
        (web(), [SIDECAR], web(labels={"sidecar.istio.io/inject": "false"})),
        (web(labels={"sidecar.istio.io/inject": "true"}), [SIDECAR], web()),
        (web(), [AGENT], web(containers=[container("app", SMALL), AGENT])),
        (web(), [], web(containers=[container("renamed", SMALL)])),
    ],
)
def test_what_the_change_removes_or_switches_off_is_not_injected(old, added, new):
    assert injectors(planned(new, existing=[old, pod_of(old, *added)])) == {}


def test_without_the_old_template_an_unknown_container_is_a_doubt():
    budget = quota({"requests.cpu": "9"})
    assert verdicts(planned(web(), budget, existing=[pod_of(web(), AGENT)]), "quota") == "????"
    assert injectors(planned(web(), existing=[pod_of(web(), SIDECAR)]))


def test_applying_a_namespace_keeps_the_labels_that_it_has():
    assert injectors(planned(namespace(), web(), existing=[namespace(ISTIO)]))
    off = namespace({"istio-injection": "disabled"})
    assert not injectors(planned(off, web(), existing=[namespace(ISTIO)]))


def test_a_snapshot_keeps_what_injectors_read_and_no_secret_template():
    annotations = {
        "vault.hashicorp.com/agent-inject": "true",
        "vault.hashicorp.com/agent-requests-cpu": "20m",
        "vault.hashicorp.com/agent-inject-template-db": "hunter2",
        "sidecar.opentelemetry.io/inject": "true",
    }
    spec = {"mode": "sidecar", "resources": {"requests": SMALL}, "config": {"token": "hunter2"}}
    objects = [
        namespace(ISTIO, {"owner": "hunter2"}),
        web(annotations),
        manifest("opentelemetry.io/v1beta1", "OpenTelemetryCollector", "otel", spec),
    ]
    kept = [trimmed(each, KINDS) for each in objects]
    assert "hunter2" not in json.dumps(kept)
    assert len(injectors(planned(*kept))) == 5
    assert planned(*kept)["totals"] == planned(*objects)["totals"]
