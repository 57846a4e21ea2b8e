"""What a usage file costs, as a ratio to merely reading its rows with `csv`.

    python benchmarks/usage_file.py [WORKLOADS]

With the default of 3,000 workloads, each file has about a million rows. The plain one has the seven
required columns, and lists one pod after another. The full one also has sizes and events, ISO times
and a resize, and lists one moment after another. Each figure is the least CPU time of three runs.
"""

import csv
import gc
import os
import random
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from podsize._clients.usage_files.reading import read_usage

START, STEP, SAMPLES, MI = 1_790_000_000, 1800, 384, 2**20
HEADER = "timestamp,namespace,workload,pod,container,cpu,memory"
STATES = "cpu_request,cpu_limit,memory_request,memory_limit,restarts,oom_kills,throttled"
DEPLOYMENT = """\
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: shop}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      containers:
        - name: app
          image: app
          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2, memory: 1Gi}}
"""


def plain_rows(names, noise):
    yield HEADER
    for name in names:
        for time in range(START, START + SAMPLES * STEP, STEP):
            usage = f"{noise.uniform(0.4, 0.6):.3f},{noise.randrange(400, 500) * MI}"
            yield f"{time},shop,{name},{name}-0,app,{usage}"


def full_rows(names, noise):
    yield f"{HEADER},{STATES}"
    for sample in range(SAMPLES):
        time = datetime.fromtimestamp(START + sample * STEP, UTC).isoformat()
        pod, memory = ("old", "2Gi") if sample < SAMPLES // 2 else ("new", "1Gi")
        for name in names:
            usage = f"{noise.uniform(0.4, 0.6)},{noise.randrange(400 * MI, 500 * MI)}"
            states = f"1,2,{memory},{memory},0,0,{noise.uniform(0, 0.005):.5f}"
            yield f"{time},shop,{name},{name}-{pod},app,{usage},{states}"


def count_rows(path):
    with path.open(newline="") as file:
        return sum(1 for _ in csv.reader(file))


def cpu_seconds(work):
    """Count this process and its children."""
    start = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - start


def measure(path, commands):
    def command(name):
        words = [sys.executable, "-m", "podsize", name, "k8s.yaml", "--usage", path.name]
        return lambda: subprocess.run(words, cwd=path.parent, check=True, capture_output=True)

    works = {"csv": lambda: count_rows(path), "podsize's reader": lambda: read_usage(str(path))}
    works |= {f"all of {name}": command(name) for name in commands}
    rounds = [{name: cpu_seconds(work) for name, work in works.items()} for _ in range(3)]
    least = {name: min(each[name] for each in rounds) for name in works}
    print(f"{path.name}, {count_rows(path) - 1:,} rows")
    for name, seconds in least.items():
        print(f"  {name:<18}{seconds:6.2f} CPU s {seconds / least['csv']:6.1f} times csv")


def main(workloads):
    gc.disable()  # The command does so too.
    names, noise = [f"web-{number}" for number in range(workloads)], random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k8s.yaml").write_text("".join(DEPLOYMENT.replace("NAME", n) for n in names))
        for name, rows, commands in (
            ("plain.csv", plain_rows, ["recommend"]),
            ("full.csv", full_rows, ["recommend", "verify"]),
        ):
            with (path := Path(folder, name)).open("w") as file:
                file.writelines(f"{row}\n" for row in rows(names, noise))
            measure(path, commands)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3000)
