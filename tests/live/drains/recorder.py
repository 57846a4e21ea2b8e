"""Records drains, zone losses and consolidations on a real control plane.

    cd tests && python -m live.drains.recorder FIRST_SEED COUNT OUT.jsonl

Every cluster gives two drains and a zone loss, and every second one a consolidation.
"""

import json
import sys
import tempfile
import traceback
from pathlib import Path
from random import Random

from live.control_plane import ControlPlane
from live.drains.generator import ZONE, cluster_of
from live.drains.stage import Stage, kind_of_owner, name_of


def zones_of(stage):
    zones = {}
    for name, node in sorted(stage.nodes.items()):
        if name not in stage.closed:
            zones.setdefault(node["metadata"]["labels"][ZONE], []).append(name)
    return zones


def tried(stage, act, names):
    """Drain or lose some nodes, say how that ended, and put everything back."""
    seats, closed = stage.seats(), set(stage.closed)
    completes = act(names)
    left, pending = (sorted(map(name_of, pods)) for pods in (stage.on(names), stage.pending()))
    stage.restore(seats, closed)
    return {"nodes": names, "completes": completes, "left": left, "pending": pending}


def survives(stage, names):
    return tried(stage, stage.lose, names)["completes"]


def survived_losses(stage):
    """Return the zones whose loss completes, and the nodes of other zones whose loss does."""
    zones = zones_of(stage)
    safe = [zone for zone, names in zones.items() if survives(stage, names)]
    others = (name for zone, names in zones.items() if zone not in safe for name in names)
    return safe, [name for name in others if survives(stage, [name])]


def still_survives(stage, zones, nodes):
    losses = [zones_of(stage)[zone] for zone in zones]
    losses += ([name] for name in nodes if name not in stage.closed)
    return all(survives(stage, names) for names in losses)


def consolidation(stage):
    """Try each node once, those with the fewest pods first, and keep the drains that do no harm."""
    (zones, nodes), freed, left = survived_losses(stage), [], set(stage.nodes)
    while left:
        name = min(left, key=lambda name: (len(stage.on([name])), name))
        left.remove(name)
        if [name] in zones_of(stage).values():
            continue
        seats = stage.seats()
        if stage.drain([name]) and still_survives(stage, zones, nodes):
            freed.append(name)
        else:
            stage.restore(seats, set(freed))
    return {"freed": freed, "zones": zones, "nodes": nodes}


def record(stage, seed):
    random = Random(f"questions {seed}")
    stage.build(*cluster_of(seed))
    pods = [pod for pod in stage.pods.values() if kind_of_owner(pod) == "ReplicaSet"]
    if pods and random.random() < 0.25:
        seats = stage.seats()
        stage.set_ready(random.choice(sorted(pods, key=name_of)), False)
        while stage.seats() == seats:
            stage.settle()
    row = {"id": f"cluster-{seed}", "existing": stage.snapshot()}
    busy = [name for name in sorted(stage.nodes) if stage.on([name])]
    sets = [random.sample(busy, min(count, len(busy))) for count in (1, 2)]
    row["drains"] = [tried(stage, stage.drain, names) for names in sets]
    zone, names = random.choice(sorted(zones_of(stage).items()))
    row["loss"] = {"zone": zone, **tried(stage, stage.lose, names)}
    if seed % 2 == 0:
        row["consolidation"] = consolidation(stage)
    return row


def main(first, count, out):
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder)) as cluster:
        stage = Stage(cluster)
        for seed in range(int(first), int(first) + int(count)):
            try:
                line = json.dumps(record(stage, seed), separators=(",", ":"))
            except AssertionError:
                print(f"seed {seed} is left out:", traceback.format_exc(), file=sys.stderr)
                continue
            with open(out, "a", encoding="utf-8") as file:
                print(line, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
