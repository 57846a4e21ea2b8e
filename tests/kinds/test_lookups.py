"""A workload whose template is in another object."""

import pytest

import podsize

from support.builders import codes, container, deployment, manifest, planned, sizes, template
from support.usage import Advised, measured

SIZING = {"podsize.dev/memory": "1Gi"}
APP = container("app", {"cpu": "1", "memory": "100Mi"})
HOLDERS = [
    deployment(APP, sizing=SIZING, spec={"replicas": 0}),
    manifest("v1", "PodTemplate", "web", template=template(APP, annotations=SIZING)),
]


def rollout(name, holder):
    reference = {"apiVersion": holder["apiVersion"], "kind": holder["kind"], "name": "web"}
    return manifest(
        "argoproj.io/v1alpha1", "Rollout", name, {"replicas": 2, "workloadRef": reference}
    )


@pytest.mark.parametrize("holder", HOLDERS, ids=lambda each: each["kind"])
def test_it_is_sized_once_and_edited_where_it_is_written(holder):
    objects = [rollout("a", holder), holder, rollout("b", holder)]
    plan = planned(*objects)
    assert (plan["totals"]["declared"]["requests"]["memory"], codes(plan)) == ("4Gi", [])
    first, edited, last = rendered = podsize.render(podsize.plan(objects))
    assert [first, last] == objects[::2]
    assert (
        edited.get("spec", edited)["template"]["spec"]["containers"][0]["resources"]["requests"][
            "memory"
        ]
        == "1Gi"
    )
    assert podsize.render(podsize.plan(rendered)) == rendered
    assert sizes(planned(*rendered)) == sizes(plan)


def test_a_fault_in_the_template_is_its_holders():
    holder = manifest("v1", "PodTemplate", "web", template=template(container("app", {"cpu": "x"})))
    [finding] = planned(rollout("a", holder), holder)["findings"]
    assert finding["code"] == "invalid-quantity"
    assert "PodTemplate default/web" in finding["message"]


@pytest.mark.parametrize("name", ["web", "other"])
def test_a_reference_to_an_object_with_no_template_is_a_finding(name):
    target = rollout("web", {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"})
    objects = [target] if name == "web" else [rollout(name, target), target]
    assert set(codes(planned(*objects))) == {"invalid-field"}


def test_advice_is_written_to_the_holder():
    holder = manifest("v1", "PodTemplate", "web", template=template(APP))
    advised = Advised([rollout("a", holder), holder], [measured(workload="a")])
    assert advised.first["recommended"]["requests"]["cpu"] == "105m"
