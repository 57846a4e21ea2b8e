"""What `podsize recommend` costs against a real Prometheus.

    python benchmarks/prometheus_load.py

100 Deployments of 2 pods in 10 namespaces, with 7 days of 30 s samples of CPU, memory and
throttling. Needs prometheus and promtool. Generating and backfilling takes a few minutes.
"""

import json
import math
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from live.prometheus_server import DAY, END, MI, History, prometheus, queries_served
from support.builders import container, deployment, write_yaml

NAMESPACES = [f"team-{number}" for number in range(10)]
NAMES = [f"service-{letter}" for letter in "abcdefghij"]

# A child starts with its parent's peak memory, so a small process stands between them.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, file=sys.stderr)
"""


def backfill(folder, namespace):
    history, noise = History(END - 7 * DAY), random.Random(namespace)
    times = history.times(30)

    def cpu(time):
        return (0.2 + 0.1 * math.sin(2 * math.pi * time / DAY)) * noise.uniform(0.8, 1.2)

    def memory(time):
        return round(300 * MI * noise.uniform(0.9, 1.1))

    for name in NAMES:
        replica_set = f"{name}-6d4cf56db6"
        history.owner(
            "kube_replicaset_owner", namespace, "Deployment", name, replicaset=replica_set
        )
        for pod in (f"{replica_set}-x7k2p", f"{replica_set}-q9m4t"):
            labels = history.container(namespace, pod, cpu=cpu, memory=memory, times=times)
            history.counter("container_cpu_cfs_periods_total", labels, times, 10)
            history.counter("container_cpu_cfs_throttled_periods_total", labels, times, 0.01)
            history.owner("kube_pod_owner", namespace, "ReplicaSet", replica_set, pod=pod)
    history.backfill(folder)


def measure(folder, url):
    sized = container(requests={"cpu": "1", "memory": "1Gi"}, limits={"cpu": "2", "memory": "1Gi"})
    workloads = [
        deployment(sized, name=name, namespace=namespace, spec={"replicas": 2})
        for namespace in NAMESPACES
        for name in NAMES
    ]
    command = [sys.executable, "-m", "podsize", "recommend", "--prometheus", url, "-o", "json"]
    command += [write_yaml(folder / "all.yaml", *workloads), "--history=7d", f"--until={END}"]
    run = subprocess.run(
        [sys.executable, "-c", MEASURE, *command], capture_output=True, cwd=folder, check=True
    )
    seconds, peak = map(float, run.stderr.split())
    advised = sum(bool(each["backtest"]) for each in json.loads(run.stdout)["recommendations"])
    print(f"{advised} containers sized and backtested")
    print(f"{queries_served(url)} queries, {seconds:.2f} CPU s, {peak / 1e6:.0f} MB")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for namespace in NAMESPACES:
            backfill(folder, namespace)
        # Each namespace has blocks of its own, which Prometheus before 2.39 must be told of.
        with prometheus(folder, "--storage.tsdb.allow-overlapping-blocks") as url:
            measure(folder, url)


if __name__ == "__main__":
    main()
