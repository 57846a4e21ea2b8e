"""What ten times the running workloads cost, for clusters of several shapes.

python benchmarks/cluster_shapes.py [SHAPE ...]

Each cluster runs 300 workloads of three pods on 100 nodes, and then ten times both. The input
resizes every workload, and adds a tenth more.
"""

import sys
import tempfile
from pathlib import Path

from large_cluster import HOST, REQUIRED, ZONE, owner, thing, timed, write

COMMANDS = {
    "plan": ("plan", "new.json"),
    "diff": ("diff", "new.json", "--live"),
    "nodes": ("nodes",),
}
REPLICAS = 3


class Cluster:
    """Deployments in one namespace. Each other shape overrides a part of this."""

    kind = "Deployment"

    def __init__(self, workloads):
        self.workloads, self.nodes = workloads, workloads // 3

    def namespace(self, i):
        return "shop"

    def labels(self, i):
        return {"app": f"app-{i}"}

    def placement(self, i):
        return {}

    def around(self):
        """The objects that exist beside nodes and workloads."""
        return []

    def node(self, n):
        labels = {HOST: f"node-{n}", ZONE: f"zone-{n % 3}"}
        status = {"allocatable": {"cpu": "16", "memory": "64Gi", "pods": "110"}}
        return thing("v1", "Node", {"name": f"node-{n}", "labels": labels}, status=status)

    def node_of(self, i, replica):
        return f"node-{(i * REPLICAS + replica) % self.nodes}"

    def workload(self, i, cpu):
        resources = {"requests": {"cpu": f"{cpu + i % 300}m", "memory": "256Mi"}}
        pod = {"containers": [{"name": "app", "resources": resources}], **self.placement(i)}
        spec = {
            "replicas": REPLICAS,
            "selector": {"matchLabels": self.labels(i)},
            "template": {"metadata": {"labels": self.labels(i)}, "spec": pod},
        }
        metadata = {"name": f"app-{i}", "namespace": self.namespace(i)}
        return thing("apps/v1", self.kind, metadata, spec=spec)

    def controller(self, i, workload):
        """The object that owns a workload's pods."""
        metadata = {"name": f"app-{i}-5d8f", "ownerReferences": owner(self.kind, f"app-{i}")}
        return {**workload, "kind": "ReplicaSet", "metadata": workload["metadata"] | metadata}

    def pod(self, i, replica, controller):
        name, template = controller["metadata"]["name"], controller["spec"]["template"]
        metadata = {
            "name": f"{name}-{replica}",
            "namespace": self.namespace(i),
            "labels": self.labels(i),
            "ownerReferences": owner(controller["kind"], name),
        }
        spec = {**template["spec"], "nodeName": self.node_of(i, replica)}
        return thing("v1", "Pod", metadata, spec=spec, status={"phase": "Running"})

    def running(self, i):
        workload = self.workload(i, 100)
        controller = self.controller(i, workload)
        yield from [workload] if controller is workload else [workload, controller]
        yield from (self.pod(i, replica, controller) for replica in range(REPLICAS))

    def snapshot(self):
        spec = {"version": 1, "kinds": ["PodDisruptionBudget.policy", "PersistentVolumeClaim"]}
        yield thing("podsize.dev/v1", "Snapshot", {"name": "coverage"}, spec=spec)
        yield from map(self.node, range(self.nodes))
        yield from self.around()
        for i in range(self.workloads):
            yield from self.running(i)

    def release(self):
        return (self.workload(i, 200) for i in range(self.workloads * 11 // 10))


class Budgets(Cluster):
    """Every workload has a budget and keeps apart. As in a chart, their first label is shared."""

    def labels(self, i):
        return {"app.kubernetes.io/instance": "shop", "app.kubernetes.io/name": f"app-{i}"}

    def placement(self, i):
        term = {"labelSelector": {"matchLabels": self.labels(i)}, "topologyKey": HOST}
        return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}

    def around(self):
        for i in range(self.workloads):
            spec = {"maxUnavailable": 1, "selector": {"matchLabels": self.labels(i)}}
            metadata = {"name": f"app-{i}", "namespace": self.namespace(i)}
            yield thing("policy/v1", "PodDisruptionBudget", metadata, spec=spec)


class Spreads(Cluster):
    """Every workload spreads over zones or nodes."""

    def placement(self, i):
        rule = {
            "maxSkew": 1,
            "topologyKey": (ZONE, HOST)[i % 2],
            "whenUnsatisfiable": "DoNotSchedule",
            "nodeTaintsPolicy": "Honor",
            "labelSelector": {"matchLabels": self.labels(i)},
        }
        return {"topologySpreadConstraints": [rule]}


class Volumes(Cluster):
    """StatefulSets whose pods each have a volume in one zone."""

    kind = "StatefulSet"

    def claim(self, **more):
        return {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "1Gi"}},
            **more,
        }

    def workload(self, i, cpu):
        found = super().workload(i, cpu)
        found["spec"]["volumeClaimTemplates"] = [
            {"metadata": {"name": "data"}, "spec": self.claim()}
        ]
        return found

    def controller(self, i, workload):
        return workload

    def pod(self, i, replica, controller):
        found, claim = super().pod(i, replica, controller), f"data-app-{i}-{replica}"
        found["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]
        return found

    def reach(self, node):
        return {"key": ZONE, "operator": "In", "values": [f"zone-{int(node[5:]) % 3}"]}

    def volume(self, name, node, **spec):
        affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [self.reach(node)]}]}}
        return thing(
            "v1", "PersistentVolume", {"name": name}, spec={"nodeAffinity": affinity, **spec}
        )

    def around(self):
        for i in range(self.workloads):
            for replica in range(REPLICAS):
                name = f"data-app-{i}-{replica}"
                claim = {"name": name, "namespace": self.namespace(i)}
                yield thing("v1", "PersistentVolumeClaim", claim, spec=self.claim(volumeName=name))
                yield self.volume(name, self.node_of(i, replica), claimRef=claim)


class LocalVolumes(Volumes):
    """Each volume is on one node, and new pods take the spare volume that each node has."""

    def claim(self, **more):
        return super().claim(storageClassName="local", **more)

    def around(self):
        yield from super().around()
        provisioner = "kubernetes.io/no-provisioner"
        yield thing("storage.k8s.io/v1", "StorageClass", {"name": "local"}, provisioner=provisioner)
        for n in range(self.nodes):
            yield self.volume(f"spare-{n}", f"node-{n}", storageClassName="local")

    def reach(self, node):
        return {"key": HOST, "operator": "In", "values": [node]}


class Quotas(Cluster):
    """Each namespace has three workloads, a LimitRange, and a quota on pods and objects."""

    def namespace(self, i):
        return f"team-{i // 3}"

    def around(self):
        hard = {"requests.cpu": "20", "pods": "50", "services": "9", "count/deployments.apps": "9"}
        limits = [{"type": "Container", "default": {"memory": "1Gi"}}]
        for name in map(self.namespace, range(0, self.workloads, 3)):
            metadata = {"name": "team", "namespace": name}
            yield thing("v1", "Namespace", {"name": name})
            yield thing("v1", "LimitRange", metadata, spec={"limits": limits})
            yield thing("v1", "ResourceQuota", metadata, spec={"hard": hard})


class Shrinking(Cluster):
    """The release lowers every request."""

    def release(self):
        return (self.workload(i, 50) for i in range(self.workloads))


class Pools(Cluster):
    """Karpenter's nodes are nearly full, so the release needs more."""

    def node(self, n):
        found = super().node(n)
        found["metadata"]["labels"]["karpenter.sh/nodepool"] = "main"
        found["status"]["allocatable"]["cpu"] = "3500m"
        return found

    def around(self):
        rule = {"key": "karpenter.k8s.aws/instance-cpu", "operator": "In", "values": ["4", "8"]}
        spec = {"template": {"spec": {"requirements": [rule]}}}
        yield thing("karpenter.sh/v1", "NodePool", {"name": "main"}, spec=spec)


class Full(Pools):
    """The nodes are nearly full, and nothing adds more."""

    def node(self, n):
        found = super().node(n)
        del found["metadata"]["labels"]["karpenter.sh/nodepool"]
        return found

    def around(self):
        return []


SHAPES = {
    "plain": Cluster,
    "budgets": Budgets,
    "spreads": Spreads,
    "volumes": Volumes,
    "local-volumes": LocalVolumes,
    "quotas": Quotas,
    "shrinking": Shrinking,
    "pools": Pools,
    "full": Full,
}


def measure(folder, cluster):
    write(folder / "snapshot.json", cluster.snapshot())
    write(folder / "new.json", cluster.release())
    return [timed(folder, *args).seconds for args in COMMANDS.values()]


def main():
    for name in sys.argv[1:] or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            tenth, whole = (measure(Path(folder), SHAPES[name](count)) for count in (300, 3000))
        figures = zip(COMMANDS, tenth, whole, strict=True)
        print(
            f"{name}: " + ", ".join(f"{c} {b / a:.1f} times ({b:.1f} CPU s)" for c, a, b in figures)
        )


if __name__ == "__main__":
    main()
