"""CPU time to plan Deployments on the policy's pools, at two sizes. Run from the repository."""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.builders import planned, policy
from support.crowded import POOLS, crowd


def main() -> None:
    seconds = []
    for count in (400, 4000):
        apps, _ = crowd(count, 0.9)
        start = time.process_time()
        pools = planned(*apps, policy=policy(nodePools=POOLS))["fit"]["pools"]
        seconds.append(time.process_time() - start)
        nodes = sum(pool["needed"]["declared"] for pool in pools)
        print(f"{count:,} Deployments: {nodes:,} nodes, {seconds[-1]:.1f} s")
    print(f"Ten times the Deployments cost {seconds[1] / seconds[0]:.1f} times as much.")


if __name__ == "__main__":
    main()
