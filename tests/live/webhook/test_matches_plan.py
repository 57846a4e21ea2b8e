"""Seeded pods through the real API server and the webhook, against what `plan` predicts.

It goes on until 200 pods are stored without LimitRanges, and 200 with them. `PODSIZE_WEBHOOK_PODS`
sets that number.
"""

import os
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

import podsize

from live.control_plane import ControlPlane, eventually
from live.generators import random_limit_item, random_pod_spec
from live.webhook_process import Webhook
from support.builders import by_value, manifest, pod_set, policy_data, write_yaml

PODS = int(os.environ.get("PODSIZE_WEBHOOK_PODS", 200))
PODS_PER_NAMESPACE = 10
POLICY = {
    "memory": {"default": "200Mi", "max": "64Gi"},
    "classes": [
        {
            "name": "general",
            "default": True,
            "cpuPerGi": "250m",
            "memory": {"default": "512Mi", "requestRatio": 0.5},
        },
        {"name": "plain", "cpuPerGi": "1", "nodeSelector": {"pool": "plain"}},
        {"name": "steps", "memory": {"values": ["128Mi", "256Mi", "1Gi"], "default": "256Mi"}},
        {
            "name": "gpu",
            "cpuPerGi": "2",
            "memory": {"default": "1Gi"},
            "resources": {"limits": {"nvidia.com/gpu": 1, "ephemeral-storage": "1Gi"}},
            "tolerations": [{"key": "gpu", "operator": "Exists"}],
            "priorityClassName": "urgent",
            "runtimeClassName": "sandbox",
        },
    ],
}
CLASSES = [
    manifest("scheduling.k8s.io/v1", "PriorityClass", "usual", value=5, globalDefault=True),
    manifest("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=90, preemptionPolicy="Never"),
    manifest(
        "node.k8s.io/v1",
        "RuntimeClass",
        "sandbox",
        handler="runsc",
        overhead={"podFixed": {"cpu": "50m", "memory": "64Mi"}},
    ),
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster"), controllers=False) as control_plane:
        for each in CLASSES:
            control_plane.create(each)
        yield control_plane


@pytest.fixture(scope="module")
def webhook(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("webhook")
    flags = folder, "--include-review"  # The advice here records no current sizes.
    with Webhook(*flags, policy=POLICY, kubeconfig=cluster.kubeconfig).start() as server:
        cluster.create(server.registration("sized"))
        namespace = cluster.new_namespace({"sized": ""})
        eventually(
            lambda: "podsize.dev/patched" in cluster.post(bare_pod(), namespace, dry_run=True).text
        )
        yield server


def bare_pod():
    return manifest("v1", "Pod", "probe", {"containers": [{"name": "app", "image": "app"}]})


def random_pod(rng, name):
    spec = random_pod_spec(rng)
    containers = [*spec["containers"], *spec.get("initContainers", ())]
    annotations = {}
    for container in containers:
        if rng.random() < 0.35:
            container.pop("resources", None)
    for key, values in (
        ("class", ["general", "plain", "steps", "gpu"]),
        ("memory", ["128Mi", "256Mi", "1Gi", "300M", "0"]),
    ):
        for suffix in ("", f".{rng.choice(containers)['name']}"):
            if rng.random() < 0.2:
                annotations[f"podsize.dev/{key}{suffix}"] = rng.choice(values)
    return manifest("v1", "Pod", name, spec, annotations=annotations)


def random_limit_ranges(rng):
    """One LimitRange, or one for CPU and one for the rest, whose notes overwrite each other."""
    items = [random_limit_item(rng, "Container")]
    if rng.random() < 0.3:
        items.append(random_limit_item(rng, "Pod"))
    if rng.random() < 0.7:
        return [manifest("v1", "LimitRange", "all", {"limits": items})]
    return [
        manifest("v1", "LimitRange", name, {"limits": [only(i, name == "cpu") for i in items]})
        for name in ("cpu", "rest")
    ]


def only(item, cpu):
    return {
        key: value if key == "type" else {r: q for r, q in value.items() if (r == "cpu") == cpu}
        for key, value in item.items()
    }


def random_advice(rng):
    """New requests for the first container of a few of the pods' names."""
    cpu, memory = ["30m", "400m", "3"], ["90Mi", "700Mi", "3Gi"]
    return {
        f"pod-{index}": {"cpu": rng.choice(cpu), "memory": rng.choice(memory)}
        for index in rng.sample(range(PODS_PER_NAMESPACE), 3)
    }


class Case(NamedTuple):
    pod: dict
    requests: dict | None
    limit_ranges: list
    sized: str
    plain: str
    """A twin of the namespace `sized` that has no webhook."""


def seeded_cases(cluster, webhook, rng, with_limit_ranges):
    """Without end, as pods that are refused anyway do not count."""
    while True:
        spaces = [
            (cluster.new_namespace({"sized": ""}), cluster.new_namespace(), random_advice(rng))
            for _ in range(10)
        ]
        entries = [
            {
                "namespace": sized,
                "workload": name,
                "container": "c0",
                "recommended": {"requests": r},
            }
            for sized, _, advice in spaces
            for name, r in advice.items()
        ]
        webhook.reconfigure(POLICY, entries)
        for sized, plain, advice in spaces:
            drawn = random_limit_ranges(rng) if with_limit_ranges else []
            if not all(cluster.post(each, plain).is_success for each in drawn):
                continue
            for each in drawn:
                cluster.create(each, sized)
            webhook.wait_until_current(cluster)
            for name in (f"pod-{index}" for index in range(PODS_PER_NAMESPACE)):
                yield Case(random_pod(rng, name), advice.get(name), drawn, sized, plain)


def plan_of(cli, case):
    write_yaml(Path("podsize.yaml"), policy_data(**POLICY))
    write_yaml(Path("pod.yaml"), case.pod, *case.limit_ranges, *CLASSES)
    pairs = ",".join(f"{name}={amount}" for name, amount in (case.requests or {}).items())
    return cli(
        "plan", "pod.yaml", "-o", "json", *(["--request", f"*/c0:{pairs}"] * bool(pairs))
    ).json


def values_of(block):
    return tuple(by_value((block or {}).get(side, {})) for side in ("requests", "limits"))


def has_filled_in_request(pod):
    """The documented exception: a webhook cannot always tell it from a declared one."""
    level = pod["spec"].get("resources", {})
    return bool(level.get("limits") and {"cpu", "memory"} - level.get("requests", {}).keys())


def compare(cluster, case, plan):
    expected = pod_set(plan)
    response = cluster.post(case.pod, case.sized)
    if not response.is_success:
        unpatched = cluster.post(case.pod, case.plain, dry_run=True)
        assert not unpatched.is_success, f"refused only because of us: {response.text}"
        assert not expected["admitted"] or has_filled_in_request(case.pod), response.text
        return "refused"
    spec, qos = response.json()["spec"], response.json()["status"]["qosClass"]
    containers = [*spec.get("initContainers", ()), *spec["containers"]]
    total = podsize.pod_resources(spec).requests
    stored = True, {c["name"]: values_of(c["resources"]) for c in containers}, total, qos
    predicted = (
        expected["admitted"],
        {c["name"]: values_of(c) for c in expected["containers"]},
        by_value(expected["requests"]),
        expected["qos"],
    )
    if stored != predicted and has_filled_in_request(case.pod):
        return "excepted"
    assert stored == predicted, case
    return "patched" if "podsize.dev/patched" in response.text else "unchanged"


@pytest.mark.parametrize("with_limit_ranges", [False, True])
def test_stored_pods_are_as_planned(cli, cluster, webhook, with_limit_ranges, record_property):
    outcomes = Counter()
    for case in seeded_cases(cluster, webhook, Random(7 + with_limit_ranges), with_limit_ranges):
        outcomes[compare(cluster, case, plan_of(cli, case))] += 1
        if outcomes.total() - outcomes["refused"] == PODS:
            break
    record_property("outcomes", dict(outcomes))
    assert outcomes["patched"] > PODS / 2
    assert outcomes["excepted"] <= PODS / 40
    assert webhook.metric("podsize_reviews_total", outcome="error") == 0
