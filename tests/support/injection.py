"""Builders for injected pods."""

from support.builders import ROOT, container, deployment, manifest, pod_set
from support.fit import owned

CASES = ROOT / "tests/cases/pods"
ISTIO = {"istio-injection": "enabled"}
SMALL = {"cpu": "250m", "memory": "256Mi"}
PROXY = {"cpu": "100m", "memory": "128Mi"}, {"cpu": "2", "memory": "1Gi"}


def namespace(labels=None, annotations=None, name="default"):
    found = manifest("v1", "Namespace", name, annotations=annotations)
    found["metadata"]["labels"] = labels or {}
    return found


def web(annotations=None, labels=None, containers=None, pod=None, **options):
    """A Deployment with these annotations and labels on its pods."""
    containers = containers or [container("app", SMALL, SMALL)]
    found = deployment(*containers, sizing=annotations, pod=pod, **options)
    found["spec"]["template"]["metadata"]["labels"] |= labels or {}
    return found


def pod_of(workload, *added, init=(), number=0, containers=None):
    """A running pod of a Deployment, with what was added on its way in."""
    name, template = workload["metadata"]["name"], workload["spec"]["template"]
    spec = template["spec"] | {
        "containers": [*(containers or template["spec"]["containers"]), *added]
    }
    spec["initContainers"] = [*init, *spec.get("initContainers", ())]
    pod = manifest("v1", "Pod", f"{name}-5d8f-{number}", spec, status={"phase": "Running"})
    pod["metadata"]["labels"] = template["metadata"]["labels"] | {"pod-template-hash": "5d8f"}
    return owned(pod, "ReplicaSet", f"{name}-5d8f")


def layout(plan):
    """Each container as name:type, in the order in which they start."""
    return " ".join(f"{c['name']}:{c['type']}" for c in pod_set(plan)["containers"])


def injectors(plan):
    return {c["name"]: c["injectedBy"] for c in pod_set(plan)["containers"] if c["injectedBy"]}
