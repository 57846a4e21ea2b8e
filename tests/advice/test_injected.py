"""Advice for sidecars that an injector adds."""

import podsize
from podsize._model.objects.metrics import utilization

from support.builders import container, hpa
from support.injection import ISTIO, namespace, web
from support.usage import Advised, measured

APP = container("app", {"cpu": "2", "memory": "1Gi"})
MESHED = [namespace(ISTIO), web(containers=[APP])]
USAGE = [measured(), measured(0.02, 40, name="istio-proxy")]


def test_it_is_advised_through_its_annotations_and_then_stays():
    advised = Advised(MESHED, USAGE)
    assert advised.applied[1]["spec"]["template"]["metadata"]["annotations"] == {
        "sidecar.istio.io/proxyCPU": "25m",
        "sidecar.istio.io/proxyCPULimit": "2",
        "sidecar.istio.io/proxyMemory": "42Mi",
        "sidecar.istio.io/proxyMemoryLimit": "1Gi",
    }
    assert Advised(advised.applied, USAGE).applied == advised.applied


def test_it_counts_in_an_hpas_utilization_whether_or_not_it_is_measured():
    objects = [*MESHED, hpa(metrics=[utilization("cpu", 40)])]
    for usage in (USAGE, USAGE[:1]):
        plan = podsize.plan(Advised(objects, usage).applied).to_dict()
        (threshold,) = plan["workloads"][0]["autoscaler"]["thresholds"]
        assert (threshold["percent"], threshold["value"]) == (80, "840m")


def test_an_init_container_that_shares_its_annotations_says_so():
    follower = Advised(MESHED, USAGE).first
    assert follower["container"] == "istio-init"
    assert follower["reasons"] == ["Its injector sizes it by the annotations of the sidecar."]
