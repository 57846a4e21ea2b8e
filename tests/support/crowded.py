"""Many Deployments that keep apart and spread, on nodes that they nearly fill or on pools."""

import random

from support.fit import ZONE, apart, app, node, spread

POOLS = [
    {"name": f"p{z}", "allocatable": {"cpu": "7910m", "memory": "28Gi"}, "labels": {ZONE: f"z{z}"}}
    for z in range(3)
]


def crowd(count, fill):
    """The Deployments, and a quarter as many nodes, of which they request the share `fill`."""
    rng, apps, cpu, memory = random.Random(1), [], 0, 0
    for i in range(count):
        replicas = rng.choice([2, 3, 3, 4, 6])
        milli = rng.choice([100, 200, 250, 400, 500, 750, 1000, 1500]) + rng.randrange(0, 50, 5)
        mebi, name = rng.choice([256, 512, 1024, 2048, 3072]), f"w{i}"
        pod = ({} if i % 2 else apart(name)) | ({} if i % 3 == 1 else spread(ZONE, name=name))
        apps.append(app(f"{milli}m", replicas, name, pod, memory=f"{mebi}Mi"))
        cpu, memory = cpu + replicas * milli, memory + replicas * mebi
    nodes = count // 4
    size = f"{int(cpu / nodes / fill)}m", f"{int(memory / nodes / fill)}Mi"
    return apps, [node(f"n{j}", *size, labels={ZONE: f"z{j % 3}"}) for j in range(nodes)]
