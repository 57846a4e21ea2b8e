"""Score the strategies on usage traces: sized from the first half, scored on the second.

    python benchmarks/strategies.py [TRACE...]

A trace is a usage file, or a folder of Google's 2019 trace with a folder of CSV files for each job.
The sizes come from the real command, with its floors, rounding and least history. The scoring
here shares no code with podsize's own backtest. The default traces are ../shared/usage/*.csv.gz.
docs/strategies.md has the method and the sources.
"""

import csv
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from podsize import Quantity

TRACES = Path(__file__).resolve().parents[2] / "shared" / "usage"
STRATEGIES = ("default", "krr", "vpa", "burstable")
GI = 2**30
NODE_SIZES = (64, 32)
ORDERS = 20
STEP = 300
LARGEST_MACHINE = 64, 256 * GI
"""The 2019 trace is in shares of a machine whose cores and bytes are not published."""


class Pod(NamedTuple):
    """The second half of one container of one pod."""

    key: tuple[str, str, str]
    steps: np.ndarray
    cpu: np.ndarray
    memory: np.ndarray


def write_google_2019(folder, path):
    """Jobs ran at different times, so each is moved to have its middle at the same moment."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["timestamp", "namespace", "workload", "pod", "container", "cpu", "memory"])
        for job in sorted(each for each in folder.iterdir() if each.is_dir()):
            samples = [
                (int(row["time"]) // 10**6, row["instance_index"], *map(float, usage))
                for task in sorted(job.glob("*.csv"))
                for row in csv.DictReader(task.read_text().splitlines())
                if all(usage := (row["avg_cpu_usage"], row["max_memory_usage"]))
            ]
            times = [sample[0] for sample in samples] or [0]
            shift = 1_800_000_000 - (min(times) + max(times)) // 2
            for time, pod, *usage in samples:
                cpu, memory = np.multiply(usage, LARGEST_MACHINE)
                writer.writerow([time + shift, "google", job.name, pod, "app", cpu, round(memory)])


def second_half(trace):
    """Return the trace's midpoint, and the pods that have samples after it."""
    rows = {}
    with (gzip.open if trace.suffix == ".gz" else open)(trace, "rt", newline="") as file:
        for row in csv.DictReader(file):
            key = (row["namespace"], row["workload"], row["container"]), row["pod"]
            sample = float(row["timestamp"]), float(row["cpu"]), float(row["memory"])
            rows.setdefault(key, []).append(sample)
    series = {key: np.array(samples) for key, samples in rows.items()}
    times = np.concatenate([samples[:, 0] for samples in series.values()])
    middle = int((times.min() + times.max()) / 2)
    later = {key: samples[samples[:, 0] > middle].T for key, samples in series.items()}
    return middle, [
        Pod(key, ((times - middle) // STEP).astype(int), cpu, memory)
        for (key, _), (times, cpu, memory) in later.items()
        if len(times)
    ]


def advice(trace, strategy, until):
    """Each CPU request, memory request and memory limit. With no limit, the request is taken."""
    command = [sys.executable, "-m", "podsize", "recommend", "--usage", str(trace.resolve())]
    command += ["--strategy", strategy, "--until", str(until), "--history", "60d", "-o", "json"]
    with tempfile.TemporaryDirectory() as without_policy:
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=without_policy)
    sizes = {}
    for each in json.loads(output.stdout)["recommendations"]:
        requests, limits = each["recommended"]["requests"], each["recommended"]["limits"]
        amounts = requests["cpu"], requests["memory"], (requests | limits)["memory"]
        key = each["namespace"], each["workload"], each["container"]
        sizes[key] = [float(Quantity(amount).value) for amount in amounts]
    return sizes


def first_fit(requests, node_size, order):
    """A pod that is larger than a node gets one of its own size."""
    nodes = []
    for pod in order:
        node = next((n for n in nodes if requests[n].sum() + requests[pod] <= node_size), None)
        if node is None:
            nodes.append([pod])
        else:
            node.append(pod)
    return nodes


def killed(usage, requests, limits, nodes, node_size):
    """Those that pass their limit, or are furthest above their request as their node overflows."""
    dead = usage.max(axis=1) > limits
    for node in map(np.array, nodes):
        used = np.minimum(usage[node], limits[node, None])
        overflows = used.sum(axis=0) > max(node_size, requests[node].sum())
        dead[node[(used[:, overflows] - requests[node, None]).argmax(axis=0)]] = True
    return dead


def score(sizes, pods):
    cpu, memory, limits = np.array([sizes[pod.key] for pod in pods]).T
    usage = np.zeros((len(pods), max(pod.steps.max() for pod in pods) + 1))
    for row, pod in zip(usage, pods, strict=True):
        np.maximum.at(row, pod.steps, pod.memory)
    peaks = usage.max(axis=1)
    above = sum(np.maximum(pod.cpu - size, 0).sum() for pod, size in zip(pods, cpu, strict=True))
    figures = {
        "Memory reserved": memory.sum() / peaks.sum(),
        "Series overrun": (peaks > memory).mean(),
        "By size": peaks[peaks > memory].sum() / peaks.sum(),
        "CPU reserved": cpu.sum() / sum(np.percentile(pod.cpu, 95) for pod in pods),
        "Demand above request": above / sum(pod.cpu.sum() for pod in pods),
        "Limits reserved": limits.sum() / peaks.sum(),
    }
    for size in NODE_SIZES:
        orders = (np.random.default_rng(seed).permutation(len(pods)) for seed in range(ORDERS))
        packings = (first_fit(memory, size * GI, order) for order in orders)
        dead = np.array([killed(usage, memory, limits, nodes, size * GI) for nodes in packings])
        figures[f"Killed, {size}Gi"] = dead.mean()
        figures[f"By size, {size}Gi"] = (dead @ peaks).mean() / peaks.sum()
    return figures


def scores(trace):
    with tempfile.TemporaryDirectory() as folder:
        if trace.is_dir():
            write_google_2019(trace, trace := Path(folder, "usage.csv"))
        middle, pods = second_half(trace)
        return {name: score(advice(trace, name, middle), pods) for name in STRATEGIES}


def main(traces):
    if not traces:
        sys.exit(f"No traces in {TRACES}. Name some; docs/strategies.md has sources.")
    for trace in traces:
        results = scores(trace)
        print(f"\n{trace.name}\n\n| Strategy | {' | '.join(results['default'])} |")
        print("|---" + "|--:" * len(results["default"]) + "|")
        for strategy, figures in results.items():
            cells = (
                format(x, ".3f" if "reserved" in name else ".2%") for name, x in figures.items()
            )
            print(f"| `{strategy}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sorted(TRACES.glob("*.csv.gz")))
