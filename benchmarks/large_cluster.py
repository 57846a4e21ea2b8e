"""Plan 1,000 new workloads against a snapshot of 5,000 nodes and 150,000 pods, and a tenth of it.

python benchmarks/large_cluster.py [--full]

With --full the nodes have too little room, which is the slower case.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import NamedTuple

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TOLERATIONS = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
]
PODS_PER_NODE, PODS_PER_DEPLOYMENT, NODES_PER_NAMESPACE = 30, 10, 25


def thing(api_version, kind, metadata, **body):
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def owner(kind, name):
    return [{"apiVersion": "apps/v1", "kind": kind, "name": name, "controller": True}]


def pod_spec(rng, name):
    def container(role, most):
        requests = {"cpu": f"{rng.randint(2, most) * 10}m", "memory": f"{rng.randint(32, 900)}Mi"}
        return {"name": role, "resources": {"requests": requests, "limits": {"memory": "1Gi"}}}

    spec = {"containers": [container("app", 60), container("proxy", 10)]}
    selector, draw = {"matchLabels": {"app": name}}, rng.random()
    if draw < 0.15:
        term = {"labelSelector": selector, "topologyKey": HOST}
        spec["affinity"] = {"podAntiAffinity": {REQUIRED: [term]}}
    elif draw < 0.3:
        rule = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector}
        spec["topologySpreadConstraints"] = [{**rule, "topologyKey": rng.choice([ZONE, HOST])}]
    elif draw < 0.5:
        spec["nodeSelector"] = {"pool": f"pool-{rng.randrange(4)}"}
    return spec


def replicated(kind, metadata, app, spec, replicas, **body):
    labels = {"app": app}
    template = {"metadata": {"labels": labels}, "spec": spec}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return thing("apps/v1", kind, metadata, spec=spec, **body)


def snapshot(rng, nodes, cpu):
    yield thing("podsize.dev/v1", "Snapshot", {"name": "coverage"}, spec={"version": 1})
    for i in range(nodes):
        labels = {HOST: f"node-{i}", ZONE: f"zone-{i % 3}", "pool": f"pool-{i % 4}"}
        status = {"allocatable": {"cpu": cpu, "memory": "64Gi", "pods": "110"}}
        yield thing("v1", "Node", {"name": f"node-{i}", "labels": labels}, status=status)
    namespaces = nodes // NODES_PER_NAMESPACE
    for i in range(namespaces):
        hard = {"requests.cpu": "1000", "requests.memory": "4Ti", "pods": "5000"}
        metadata = {"name": "compute", "namespace": f"team-{i}"}
        yield thing("v1", "ResourceQuota", metadata, spec={"hard": hard})
    for i in range(nodes * PODS_PER_NODE // PODS_PER_DEPLOYMENT):
        name, place = f"running-{i}", {"namespace": f"team-{i % namespaces}"}
        spec, count = pod_spec(rng, name), PODS_PER_DEPLOYMENT
        yield replicated("Deployment", {"name": name, **place}, name, spec, count)
        metadata = {"name": f"{name}-5d8f", **place, "ownerReferences": owner("Deployment", name)}
        yield replicated("ReplicaSet", metadata, name, spec, count)
        for n in range(count):
            metadata = {
                "name": f"{name}-5d8f-{n}",
                **place,
                "labels": {"app": name, "pod-template-hash": "5d8f"},
                "ownerReferences": owner("ReplicaSet", f"{name}-5d8f"),
            }
            node = f"node-{(i * count + n) % nodes}"
            bound = {**spec, "tolerations": TOLERATIONS, "priority": 0, "nodeName": node}
            yield thing("v1", "Pod", metadata, spec=bound, status={"phase": "Running"})


def new_workloads(rng, nodes):
    for i in range(nodes // 5):
        name, place = f"new-{i}", {"namespace": f"team-{i % (nodes // NODES_PER_NAMESPACE)}"}
        replicas = rng.randint(2, 12)
        metadata = {"name": name, **place}
        metadata["annotations"] = {"podsize.dev/max-replicas": str(replicas * 2)}
        yield replicated("Deployment", metadata, name, pod_spec(rng, name), replicas)


def write(path, objects):
    with path.open("w") as stream:
        stream.write('{"apiVersion":"v1","kind":"List","items":[')
        for number, each in enumerate(objects):
            stream.write(("," if number else "") + "\n" + json.dumps(each, separators=(",", ":")))
        stream.write("\n]}\n")


class Timing(NamedTuple):
    seconds: float
    mebibytes: float
    answer: dict


def timed(folder, *args):
    """Run podsize in a folder, against the `snapshot.json` there."""
    command = [sys.executable, "-m", "podsize", *args, "--existing", "snapshot.json", "-o", "json"]
    with (folder / "out.json").open("w") as output:
        usage = os.wait4(subprocess.Popen(command, stdout=output, cwd=folder).pid, 0)[2]
    answer = json.loads((folder / "out.json").read_text())
    return Timing(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, answer)


def measure(folder, nodes, cpu):
    rng, existing = Random(nodes), folder / "snapshot.json"
    write(existing, snapshot(rng, nodes, cpu))
    write(folder / "new.json", new_workloads(rng, nodes))
    seconds, mebibytes, answer = timed(folder, "plan", "new.json")
    fit, megabytes = answer["fit"], existing.stat().st_size / 1e6
    print(
        f"{nodes:,} nodes, {nodes * PODS_PER_NODE:,} pods ({megabytes:.0f} MB), "
        f"{nodes // 5:,} workloads: {seconds:.1f} CPU s, {mebibytes:.0f} MiB; "
        f"quota {fit['quota']['rollout']}, nodes {', '.join(fit['nodes'].values())}"
    )
    return seconds


def main():
    cpu = "10" if "--full" in sys.argv[1:] else "16"
    with tempfile.TemporaryDirectory() as folder:
        tenth, whole = (measure(Path(folder), nodes, cpu) for nodes in (500, 5000))
    print(f"the whole costs {whole / tenth:.1f} times a tenth")


if __name__ == "__main__":
    main()
