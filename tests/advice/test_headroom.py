"""Advice under an HPA whose threshold is no share of the containers' present requests."""

import pytest

from podsize._model.objects.metrics import resource_metric, utilization

from support.builders import container, deployment, hpa
from support.injection import web
from support.usage import Advised, measured

SIZE = {"cpu": "2", "memory": "2Gi"}
GUARANTEED = deployment(container(requests=SIZE, limits=SIZE))
USAGE = [measured(0.15, 460)]


def by_value(resource, value):
    target = {"type": "AverageValue", "averageValue": value}
    return hpa(metrics=[resource_metric(resource, target)])


def settled(objects, usage=USAGE, **options):
    advised = Advised(objects, usage, **options)
    assert Advised(advised.applied, usage, **options).applied == advised.applied
    return advised


@pytest.mark.parametrize("strategy", ["default", "burstable"])
@pytest.mark.parametrize(
    ("resource", "value", "limit"), [("memory", "1400Mi", "1712Mi"), ("cpu", "1", "1223m")]
)
def test_a_limit_stays_clear_of_an_average_value(strategy, resource, value, limit):
    rules = [{"cpuLimit": "proportional", "memoryLimit": "proportional"}]
    advised = settled([GUARANTEED, by_value(resource, value)], strategy=strategy, recommend=rules)
    assert advised.size["limits"][resource] == limit
    assert any("where HPA web adds pods" in held["reason"] for held in advised.first["held"])


def test_a_limit_that_an_average_value_cannot_be_reached_under_rises():
    advised = settled([GUARANTEED, by_value("memory", "2Gi")])
    assert advised.size["limits"]["memory"] == "2504Mi"
    assert "hpa-cannot-scale" in advised.codes


def test_an_average_value_below_idle_usage_is_reported():
    advised = settled([GUARANTEED, by_value("memory", "300Mi")])
    assert "hpa-always-scales" in advised.codes
    assert advised.first["risk"] == "high"


def test_a_limit_stays_clear_of_a_share_of_the_pods_own_request():
    own = {"memory": "1800Mi"}
    pod = {"resources": {"requests": {"memory": "2Gi"}}}
    objects = [deployment(container(requests=own, limits=own), pod=pod)]
    objects.append(hpa(metrics=[utilization("memory", 50)]))
    advised = settled(objects, recommend=[{"memoryLimit": "proportional"}])
    assert advised.size["limits"]["memory"] == "1252Mi"
    assert advised.first["saving"]["memory"] == "0"


@pytest.mark.parametrize(("resource", "request_"), [("cpu", "194m"), ("memory", "610Mi")])
def test_a_first_request_does_not_set_the_hpa_off(resource, request_):
    advised = settled([deployment(container()), hpa(metrics=[utilization(resource, 50)])])
    assert advised.size["requests"][resource] == request_
    assert advised.first["targets"][0]["recommended"] == 80
    assert advised.codes == ["utilization-needs-request"]
    assert "With this advice it starts to" in advised.reasons


def test_no_first_request_is_given_under_an_hpa_that_cannot_be_edited():
    advised = settled([deployment(container())], existing=[hpa(metrics=[utilization("cpu", 50)])])
    assert advised.size["requests"] == {"memory": "488Mi"}
    assert set(advised.codes) == {"utilization-needs-request", "request-held"}


@pytest.mark.parametrize(("proxy", "request_"), [(True, "1225m"), (False, "1250m")])
def test_a_sidecar_with_no_request_does_not_lose_the_threshold(proxy, request_):
    meshed = web({"linkerd.io/inject": "enabled"}, containers=[container("app", SIZE)])
    usage = USAGE + [measured(0.02, 40, name="linkerd-proxy")] * proxy
    advised = settled([meshed, hpa(metrics=[utilization("cpu", 50)])], usage)
    app = advised.all[-1]
    assert app["recommended"]["requests"]["cpu"] == request_
    assert app["targets"][0]["recommended"] == 80
    assert ("With this advice it starts to" in " ".join(app["reasons"])) == proxy
