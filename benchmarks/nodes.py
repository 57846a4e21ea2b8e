"""Time `nodes` beside `plan` on 500 nodes and 15,000 pods, and `nodes` at ten times that size.

python benchmarks/nodes.py [--small] [--full] [--honor]

--small leaves the larger cluster out. With --full the nodes have little room to spare. With
--honor the spreads honour taints, so that a zone's loss is survived and must be played again.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from large_cluster import new_workloads, snapshot, thing, timed, write


def with_budgets(objects):
    """Give every second Deployment a budget."""
    for each in objects:
        if each["kind"] == "Snapshot":
            each["spec"]["kinds"] = ["PodDisruptionBudget.policy"]
        if each["kind"] == "Pod" and "--honor" in sys.argv[1:]:
            for spread in each["spec"].get("topologySpreadConstraints", ()):
                spread["nodeTaintsPolicy"] = "Honor"
        yield each
        if each["kind"] == "Deployment" and each["metadata"]["name"][-1] in "02468":
            spec = {"maxUnavailable": 1, "selector": each["spec"]["selector"]}
            yield thing("policy/v1", "PodDisruptionBudget", each["metadata"], spec=spec)


def measure(folder, nodes, cpu):
    write(folder / "snapshot.json", with_budgets(snapshot(Random(nodes), nodes, cpu)))
    seconds, _, survey = timed(folder, "nodes")
    drains = dict(Counter(node["drain"] for node in survey["nodes"]))
    zones, removable = [zone["loss"] for zone in survey["zones"]], len(survey["removable"])
    print(
        f"nodes on {nodes:,}: {seconds:.1f} CPU s; drains {drains}, zones {zones}, {removable} go"
    )
    return seconds


def main():
    cpu = "16" if "--full" in sys.argv[1:] else "32"
    with tempfile.TemporaryDirectory() as name:
        tenth = measure(folder := Path(name), 500, cpu)
        write(folder / "new.json", new_workloads(Random(500), 500))
        for title, paths in (("what runs", ()), ("100 new workloads", ("new.json",))):
            plan = timed(folder, "plan", *paths)
            print(f"that is {tenth / plan.seconds:.1f} times a plan of {title}")
        if "--small" not in sys.argv[1:]:
            print(f"the whole costs {measure(folder, 5000, cpu) / tenth:.1f} times a tenth")


if __name__ == "__main__":
    main()
