"""Seeded small clusters: mixed node sizes, taints, spreads, anti-affinity, volumes and budgets."""

from random import Random

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
MACHINES = [(2000, 8192), (4000, 8192), (4000, 16384), (4000, 16384), (8000, 32768)]
BUDGETS = [
    *[{"maxUnavailable": 1}] * 9,
    *[{"minAvailable": 1}] * 3,
    {"minAvailable": 2},
    {"minAvailable": "50%"},
    {"minAvailable": "75%"},
    {"maxUnavailable": "25%"},
    {"maxUnavailable": 2},
    {"maxUnavailable": 0},
    {},
]


def thing(api_version, kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    metadata = {key: value for key, value in metadata.items() if value}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def cluster_of(seed):
    """Return the namespace and the objects of one cluster."""
    random, namespace = Random(seed), f"shop-{seed}"
    nodes = list(nodes_of(random))
    cores = sum(int(node["status"]["allocatable"]["cpu"][:-1]) for node in nodes)
    apps = ["api", "web", "worker", "search", "cache", "ledger"][: random.randint(3, 6)]
    share = cores * random.choice([0.15, 0.2, 0.3, 0.4, 0.5, 0.7]) / len(apps)
    objects = list(nodes)
    if random.random() < 0.3:
        spec = pod_spec(100, 128) | {"tolerations": [{"operator": "Exists"}]}
        objects.append(workload("DaemonSet", "agent", namespace, spec))
    for app in apps:
        objects += app_of(random, app, namespace, nodes, share)
    return namespace, objects


def nodes_of(random):
    zones = ["z1", "z2", "z3"][: random.choice([2, 3, 3, 3])]
    sizes, count = random.sample(MACHINES, 2), random.randint(6, 8)
    tainted = random.choice([0, 0, 2, 3])
    for number in range(count):
        name, pool = f"n{number}", "batch" if number >= count - tainted else "general"
        cpu, memory = random.choice(sizes)
        room = {"cpu": f"{cpu}m", "memory": f"{memory}Mi", "pods": "110"}
        labels = {HOST: name, ZONE: zones[number % len(zones)], "pool": pool}
        taints = [{"key": "pool", "value": pool, "effect": "NoSchedule"}] * (pool == "batch")
        status = {"capacity": room, "allocatable": room}
        yield thing("v1", "Node", name, None, labels, spec={"taints": taints}, status=status)


def pod_spec(cpu, memory):
    resources = {"requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}}
    return {"containers": [{"name": "app", "image": "example.com/app", "resources": resources}]}


def workload(kind, name, namespace, spec, **fields):
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    body = {"selector": {"matchLabels": {"app": name}}, "template": template, **fields}
    return thing("apps/v1", kind, name, namespace, spec=body)


def app_of(random, name, namespace, nodes, share):
    replicas, selector = random.choice([1, 2, 2, 3, 3, 4, 5, 6]), {"matchLabels": {"app": name}}
    cpu = min(max(int(share / replicas * random.uniform(0.6, 1.4)) // 50 * 50, 100), 3000)
    spec, pool = pod_spec(cpu, cpu * random.choice([1, 2, 2, 4])), "general"
    if nodes[-1]["spec"]["taints"] and random.random() < 0.35:
        spec["tolerations"] = [{"key": "pool", "operator": "Exists"}]
        if random.random() < 0.5:
            pool = "batch"
            spec["nodeSelector"] = {"pool": pool}
    for key, chance in ((ZONE, 0.22), (HOST, 0.1)):
        if random.random() < chance:
            spread = {
                "topologyKey": key,
                "labelSelector": selector,
                "maxSkew": random.choice([1, 1, 2]),
                "whenUnsatisfiable": random.choice(["DoNotSchedule"] * 3 + ["ScheduleAnyway"]),
                "nodeTaintsPolicy": random.choice(["Ignore", "Honor"]),
            }
            spec.setdefault("topologySpreadConstraints", []).append(spread)
    if random.random() < 0.25:
        term = {"labelSelector": selector, "topologyKey": random.choice([HOST] * 4 + [ZONE])}
        spec["affinity"] = {"podAntiAffinity": {REQUIRED: [term]}}
    if random.random() < 0.1:
        usable = [node for node in nodes if node["metadata"]["labels"]["pool"] == pool]
        yield from stateful(random, name, namespace, spec, usable[: min(replicas, 3)])
    else:
        yield workload("Deployment", name, namespace, spec, replicas=replicas)
    for suffix in ["", "-too"][: random.choices([0, 1, 2], [50, 48, 2])[0]]:
        policy = random.choice(["IfHealthyBudget", "AlwaysAllow"])
        body = {
            "selector": selector,
            "unhealthyPodEvictionPolicy": policy,
            **random.choice(BUDGETS),
        }
        yield thing("policy/v1", "PodDisruptionBudget", name + suffix, namespace, spec=body)


def stateful(random, name, namespace, spec, homes):
    """Each pod's volume is held to the zone of one of `homes`, or to that very node."""
    key, size = random.choice([ZONE, ZONE, ZONE, HOST]), {"storage": "1Gi"}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    wish = {"resources": {"requests": size}, **common}
    for ordinal, node in enumerate(homes):
        claim = f"data-{name}-{ordinal}"
        volume = f"{namespace}-{claim}"
        rule = {"key": key, "operator": "In", "values": [node["metadata"]["labels"][key]]}
        disk = {
            "capacity": size,
            "csi": {"driver": "disk.example.com", "volumeHandle": volume},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}},
        }
        yield thing("v1", "PersistentVolume", volume, spec=disk | common)
        bound = wish | {"volumeName": volume}
        yield thing("v1", "PersistentVolumeClaim", claim, namespace, spec=bound)
    yield workload(
        "StatefulSet",
        name,
        namespace,
        spec,
        replicas=len(homes),
        podManagementPolicy=random.choice(["OrderedReady", "Parallel"]),
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": wish}],
    )
