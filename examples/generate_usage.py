"""Write two weeks of GENERATED usage for examples/shop. None of it was measured.

python examples/generate_usage.py OUT.csv
"""

import csv
import math
import random
import sys

START = 1767225600  # 2026-01-01T00:00:00Z
DAY = 86400
MI = 2**20

# Each container's cores at night and at noon, and its memory in Mi.
WORKLOADS = {
    "web": (
        ["web-6d4cf56db6-x7k2p", "web-6d4cf56db6-q9m4t"],
        {"app": (0.08, 0.36, 210), "proxy": (0.005, 0.025, 28)},
    ),
    "orders": (["orders-7f9c8b5d47-w2n8z"], {"worker": (0.05, 0.3, 560)}),
    "database": (["database-0", "database-1"], {"postgres": (0.1, 0.4, 1700)}),
}


def rows():
    noise = random.Random(1)
    for time in range(START, START + 14 * DAY, 300):
        daylight = (1 - math.cos(2 * math.pi * time / DAY)) / 2
        for workload, (pods, containers) in WORKLOADS.items():
            for pod in pods:
                for container, (night, noon, size) in containers.items():
                    cpu = (night + (noon - night) * daylight) * noise.lognormvariate(0, 0.12)
                    memory = size * MI * (0.85 + 0.15 * daylight) * noise.lognormvariate(0, 0.02)
                    yield time, "shop", workload, pod, container, f"{cpu:.4f}", round(memory)


def main(path):
    with open(path, "w", newline="") as file:
        file.write("# Generated usage for podsize's demo. None of it was measured.\n")
        writer = csv.writer(file)
        writer.writerow(("timestamp", "namespace", "workload", "pod", "container", "cpu", "memory"))
        writer.writerows(rows())
    print(f"Wrote generated usage, not measurements, to {path}.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
