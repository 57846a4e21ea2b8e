"""Builders for the objects of Kueue and Volcano."""

from support.builders import container, manifest, template

KUEUE = "kueue.x-k8s.io"
LABEL = f"{KUEUE}/queue-name"


def kueue(kind, name, spec=None, version="v1beta2", **fields):
    return manifest(f"{KUEUE}/{version}", kind, name, spec, **fields)


def flavor(name="std", **spec):
    return kueue("ResourceFlavor", name, spec)


def groups(cpu):
    """`cpu` is the quota of the flavor std, or each flavor's. A quota may be a whole entry."""
    flavors = [
        {
            "name": name,
            "resources": [{"name": "cpu", **(q if isinstance(q, dict) else {"nominalQuota": q})}],
        }
        for name, q in (cpu if isinstance(cpu, dict) else {"std": cpu}).items()
    ]
    return [{"coveredResources": ["cpu"], "flavors": flavors}]


def cluster_queue(cpu=4, name="cq", version="v1beta2", status=None, **spec):
    spec = {"namespaceSelector": {}, "resourceGroups": groups(cpu), **spec}
    return kueue("ClusterQueue", name, spec, version, **({"status": status} if status else {}))


def local_queue(name="main", to="cq", **spec):
    return kueue("LocalQueue", name, {"clusterQueue": to, **spec})


def queues(cpu=4, **spec):
    return flavor(), cluster_queue(cpu, **spec), local_queue()


def queued(obj, queue="main", **labels):
    labels = {**obj["metadata"].get("labels", {}), LABEL: queue, **labels}
    return {**obj, "metadata": {**obj["metadata"], "labels": labels}}


def pods(cpu=1, **spec):
    return template(container(requests={"cpu": cpu}), **spec)


def job(name="a", count=1, cpu=1, queue="main", annotations=None, pod=None, **spec):
    spec = {"parallelism": count, "template": pods(cpu, **(pod or {})), **spec}
    found = manifest("batch/v1", "Job", name, spec, annotations=annotations)
    return queued(found, queue) if queue else found


def reservation(owner, cpu=None, count=1, on="std", queue="cq", kind="Job", priority=0):
    """Kueue's Workload. With no `cpu` it waits."""
    found = kueue("Workload", f"job-{owner}", {"queueName": "main", "priority": priority})
    version = {"Job": "batch/v1", "Pod": "v1"}.get(kind, "apps/v1")
    found["metadata"]["ownerReferences"] = [{"apiVersion": version, "kind": kind, "name": owner}]
    each = {"name": "main", "count": count, "flavors": {"cpu": on}, "resourceUsage": {"cpu": cpu}}
    admission = {"clusterQueue": queue, "podSetAssignments": [each]}
    return found | ({"status": {"admission": admission}} if cpu else {})


def volcano_queue(name="small", status=None, **spec):
    fields = {"status": status} if status else {}
    return manifest("scheduling.volcano.sh/v1beta1", "Queue", name, spec, **fields)


def volcano_job(name="a", count=1, cpu=1, queue="small", **spec):
    tasks = [{"name": "w", "replicas": count, "template": pods(cpu)}]
    return manifest(
        "batch.volcano.sh/v1alpha1", "Job", name, {"queue": queue, "tasks": tasks, **spec}
    )


def outcomes(plan):
    return [entry["outcome"] for entry in plan["fit"]["queues"]]
