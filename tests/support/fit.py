"""Builders for quotas, nodes and running pods."""

from copy import deepcopy
from types import SimpleNamespace

import podsize

from support.builders import ROOT, container, deployment, manifest, planned

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def app(cpu="1", replicas=1, name="web", pod=None, rolling=None, memory=None, **metadata):
    """`rolling` is maxSurge and maxUnavailable. Without it the strategy is Recreate."""
    requests = {"cpu": cpu, **({"memory": memory} if memory else {})}
    strategy = {"type": "Recreate"}
    if rolling is not None:
        strategy = {"rollingUpdate": dict(zip(("maxSurge", "maxUnavailable"), rolling))}  # noqa: B905
    spec = {"replicas": replicas, "strategy": strategy}
    return deployment(container(requests=requests), name=name, pod=pod, spec=spec, **metadata)


def as_kind(kind, workload, **spec):
    kept = {key: workload["spec"][key] for key in ("selector", "template")}
    return {**workload, "kind": kind, "spec": kept | spec}


def quota(hard, name="compute", used=None, namespace=None, **spec):
    status = {"status": {"used": used}} if used else {}
    body = {"hard": hard, **spec}
    return manifest("v1", "ResourceQuota", name, body, namespace=namespace, **status)


def node(name, cpu="4", memory="16Gi", labels=None, pods="110", extra=None, **spec):
    size = {"cpu": cpu, "memory": memory, "pods": pods, **(extra or {})}
    found = manifest("v1", "Node", name, spec, status={"allocatable": size})
    found["metadata"]["labels"] = {HOST: name, **(labels or {})}
    return found


def owned(obj, kind, name):
    group = "batch/v1" if kind.endswith("Job") else "apps/v1"
    reference = {"apiVersion": group, "kind": kind, "name": name, "controller": True}
    return {**obj, "metadata": {**obj["metadata"], "ownerReferences": [reference]}}


def running(name, cpu="1", on=None, phase="Running", labels=None, metadata=None, **spec):
    spec = {"containers": [container(requests={"cpu": cpu})], **spec}
    pod = manifest("v1", "Pod", name, spec | ({"nodeName": on} if on else {}))
    pod["metadata"] |= {"labels": labels or {}, **(metadata or {})}
    return pod | {"status": {"phase": phase}}


def pods_of(name, nodes, cpu="1", **spec):
    """A Deployment's pods, one for each entry of `nodes`."""
    labels = {"app": name, "pod-template-hash": "5d8f"}
    pods = (running(f"{name}-5d8f-{i}", cpu, n, labels=labels, **spec) for i, n in enumerate(nodes))
    return [owned(pod, "ReplicaSet", f"{name}-5d8f") for pod in pods]


def apart(name="web", key=HOST, **term):
    term = {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": key, **term}
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def spread(*keys, name="web", skew=1, **rule):
    rule = {"maxSkew": skew, "whenUnsatisfiable": "DoNotSchedule", **rule}
    rule["labelSelector"] = {"matchLabels": {"app": name}}
    return {"topologySpreadConstraints": [{**rule, "topologyKey": key} for key in keys]}


def verdicts(plan, what):
    """One letter for each scenario: y fits, n does not, ? unknown."""
    letters = {"fits": "y", "does-not-fit": "n", "unknown": "?"}
    return "".join(letters[verdict] for verdict in plan["fit"][what].values())


def problems(plan):
    return [f["code"] for f in plan["findings"] if f["severity"] != "info"]


def claim(name="data", size="10Gi", storage_class=None, **spec):
    named = {} if storage_class is None else {"storageClassName": storage_class}
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec}
    return manifest("v1", "PersistentVolumeClaim", name, spec | named)


def with_claims(replicas, template, name="db", **spec):
    """A StatefulSet."""
    spec |= {"volumeClaimTemplates": [template], "podManagementPolicy": "Parallel"}
    return as_kind("StatefulSet", app("10m", name=name), replicas=replicas, **spec)


def with_scratch(replicas, size="10Gi", **options):
    """A Deployment with an ephemeral volume."""
    volume = {
        "name": "tmp",
        "ephemeral": {"volumeClaimTemplate": {"spec": claim(size=size)["spec"]}},
    }
    return app("10m", replicas, pod={"volumes": [volume]}, **options)


def service(name="web", kind="ClusterIP", ports=1, **spec):
    listed = [{"name": f"p{n}", "port": 80 + n} for n in range(ports)]
    return manifest("v1", "Service", name, {"type": kind, "ports": listed, **spec})


def storage_class(name, default=False):
    marks = {"storageclass.kubernetes.io/is-default-class": "true"} if default else None
    fields = {"provisioner": "example.com/disk", "annotations": marks}
    return manifest("storage.k8s.io/v1", "StorageClass", name, **fields)


def case(name):
    return podsize.load(ROOT / "tests" / "fit" / "cases" / f"{name}.yaml")


def changed(workload):
    """The same with another image."""
    new = deepcopy(workload)
    new["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/app:2"
    return new


def up(workload, *nodes):
    """A Deployment or StatefulSet with its pods, one for each of `nodes`."""
    name, template = workload["metadata"]["name"], workload["spec"]["template"]
    is_ordered = workload["kind"] == "StatefulSet"
    owner = ("StatefulSet", name) if is_ordered else ("ReplicaSet", f"{name}-5d8f")
    labels = template["metadata"]["labels"] | ({} if is_ordered else {"pod-template-hash": "5d8f"})
    pods = []
    for i, host in enumerate(nodes):
        spec = deepcopy(template["spec"])
        for each in workload["spec"].get("volumeClaimTemplates", ()):
            spec |= mounts(f"{each['metadata']['name']}-{name}-{i}")
        pods.append(owned(running(f"{owner[1]}-{i}", on=host, labels=labels, **spec), *owner))
    return [workload, *pods]


def mounts(name="data"):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


def zoned(cpu="4", **zones):
    """Nodes, from each one's name and zone."""
    return [node(name, cpu, labels={ZONE: zone}) for name, zone in zones.items()]


def rehearsed(*objects, **options):
    """The rehearsal, and with it as `problems` the plan's errors and warnings."""
    plan = planned(*objects, **options)
    found = [(f["severity"], f["code"]) for f in plan["findings"] if f["severity"] != "info"]
    return SimpleNamespace(**plan["fit"]["rehearsal"], problems=found, plan=plan)
