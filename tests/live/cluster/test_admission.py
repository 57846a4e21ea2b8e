"""Fresh seeded cases against the real API server. PODSIZE_SEED and PODSIZE_CASES vary them."""

import os
import time
from random import Random

from podsize import PodsizeError, Quantity

from live.control_plane import eventually
from live.generators import amounts, random_limit_item, random_pod_spec, random_quantity
from support.builders import by_value, codes, container, limit_range, manifest, planned, pod_set

SEED = os.environ.get("PODSIZE_SEED", "live")
CASES = int(os.environ.get("PODSIZE_CASES", "300"))
METERED = {
    "requests": [
        "cpu",
        "memory",
        "ephemeral-storage",
        "nvidia.com/gpu",
        "hugepages-2Mi",
        "hugepages-1Gi",
    ],
    "limits": ["cpu", "memory", "ephemeral-storage"],
}


def random_case(cluster, rng, number):
    spec, objects = random_pod_spec(rng), []
    kinds = rng.choice([[], ["Container"], ["Container"], ["Pod"], ["Container", "Pod"]])
    while kinds and not objects:
        items = [random_limit_item(rng, kind) for kind in kinds]
        candidate = manifest("v1", "LimitRange", "limits", {"limits": items})
        accepted = cluster.post(candidate, dry_run=True).is_success
        assert accepted == (not codes(planned(candidate), "error")), candidate
        objects += [candidate] * accepted
    if rng.random() < 0.2:
        name = spec["runtimeClassName"] = f"runtime-{number}"
        fixed = {
            r: amounts(rng, r, (0, 0.5))[0]
            for r in rng.sample(["cpu", "memory"], rng.randint(1, 2))
        }
        spec.update({"overhead": fixed} if rng.random() < 0.3 else {})
        runtime = manifest(
            "node.k8s.io/v1", "RuntimeClass", name, handler="vm", overhead={"podFixed": fixed}
        )
        objects.append(runtime)
    return [*objects, manifest("v1", "Pod", "pod", spec)]


def create_all(cluster, cases):
    """Return each case's namespace, and the stored pod or None."""
    namespaces = [cluster.new_namespace() for _ in cases]
    for namespace, objects in zip(namespaces, cases, strict=True):
        for obj in objects[:-1]:
            cluster.create(obj, namespace)
    time.sleep(2)  # Admission reads those objects from caches.
    answers = [cluster.post(objects[-1], ns) for ns, objects in zip(namespaces, cases, strict=True)]
    return [
        (ns, a.json() if a.is_success else None) for ns, a in zip(namespaces, answers, strict=True)
    ]


def assert_same_pod(objects, stored):
    ours = pod_set(planned(*objects))
    assert ours["admitted"] == bool(stored), objects
    if stored:
        assert ours["qos"] == stored["status"]["qosClass"], objects
        real = stored["spec"].get("initContainers", []) + stored["spec"]["containers"]
        for mine, theirs in zip(ours["containers"], real, strict=True):
            for side in METERED:
                assert by_value(mine[side]) == by_value(theirs["resources"].get(side, {})), objects


def test_seeded_pods_are_admitted_and_counted_as_predicted(cluster):
    rng = Random(SEED)
    cases = [random_case(cluster, rng, number) for number in range(CASES)]
    results = create_all(cluster, cases)
    for objects, (_, stored) in zip(cases, results, strict=True):
        assert_same_pod(objects, stored)
    admitted = [
        (objects, ns) for objects, (ns, stored) in zip(cases, results, strict=True) if stored
    ]
    assert CASES * 0.3 < len(admitted) < CASES * 0.9
    time.sleep(2)  # A quota that misses its pod at first is not recounted for minutes.
    hard = {f"{side}.{r}": "1P" for side, names in METERED.items() for r in names} | {"pods": "1"}
    for _, namespace in admitted:
        cluster.create(manifest("v1", "ResourceQuota", "meter", {"hard": hard}), namespace)
    for objects, namespace in admitted:

        def usage(namespace=namespace):
            used = cluster.list("v1", "ResourceQuota", namespace)[0]["status"].get("used", {})
            return used if used.get("pods") == "1" else None

        used, ours = eventually(usage), pod_set(planned(*objects))
        for side, names in METERED.items():
            real = {r: used[f"{side}.{r}"] for r in names if used[f"{side}.{r}"] != "0"}
            assert by_value(ours[side]) == by_value(real), objects


def test_exact_ratios_are_judged_as_the_servers_floating_point_judges_them(cluster):
    cases = [
        [
            limit_range(maxLimitRequestRatio={"cpu": f"{ratio}m"}),
            manifest(
                "v1",
                "Pod",
                "pod",
                {"containers": [container("app", {"cpu": 1}, {"cpu": f"{ratio}m"})]},
            ),
        ]
        for ratio in range(2000, 2030)
    ]
    results = create_all(cluster, cases)
    assert {bool(stored) for _, stored in results} == {True, False}
    for objects, (_, stored) in zip(cases, results, strict=True):
        assert_same_pod(objects, stored)


def test_resource_names(cluster):
    names = "gpu CPU storage pods a/b a.b/C_d /x a/b/c A/b kubernetes.io/x requests.a/b hugepages-x"
    for name in [*names.split(), "hugepages-1Ki", "a/" + "b" * 64, "example.com/-a"]:
        pod = manifest(
            "v1", "Pod", "pod", {"containers": [container("app", None, {name: 1024, "cpu": 1})]}
        )
        answer = cluster.post(pod, dry_run=True)
        assert_same_pod([pod], answer.json() if answer.is_success else None)


def test_seeded_quantities(cluster):
    rng = Random(SEED)
    for text in (random_quantity(rng) for _ in range(CASES)):
        # A device's capacity is the one quantity that is neither rounded nor checked.
        device = {"name": "device", "capacity": {"size": {"value": text}}}
        pool = {"name": "pool", "generation": 1, "resourceSliceCount": 1}
        spec = {"driver": "example.com", "allNodes": True, "pool": pool, "devices": [device]}
        answer = cluster.post(
            manifest("resource.k8s.io/v1", "ResourceSlice", "probe", spec), dry_run=True
        )
        try:
            ours = Quantity(text)
        except PodsizeError:
            assert not answer.is_success, text
            continue
        theirs = answer.json()["spec"]["devices"][0]["capacity"]["size"]["value"]
        assert abs(ours.value) >= 10**21 or ours == Quantity(theirs), text
