r"""Score the strategies on usage traces: sized from the first half, scored on the second.

    python benchmarks/strategies.py [TRACE...]

A trace is a usage file, a folder of Google's 2019 trace with a folder of CSV files for each job,
or the folder monitoring/remote_monitoring_demo of kruize/kruize-demos. The sizes come from the real
command, with its floors, rounding and safety rules. The scoring here shares no code with podsize's
own backtest. The default traces are ../shared/usage/*.csv.gz. docs/design/accuracy.md has the
results, and credits the traces. It was measured with:

    python benchmarks/strategies.py bitbrains.csv.gz google.csv.gz \
        cloud-traces-comparison/docs/demo/input-sim kruize-demos/monitoring/remote_monitoring_demo

Each workload starts with a memory request and limit of 2.5 times its peak in the first half. The
rows KRR and VPA are the bare rules, with the limit set to the request. The sized pods are packed
onto nodes of 32Gi by their requests, first fit, in 20 seeded orders, and the second half is played.

- "Memory reserved" is the sum of the requests, divided by the sum of the second half's peaks.
- "Above request" is the share of pods whose memory passes their request.
- "Killed" is the share of pods that are killed. "By size" weights each pod by its peak.
- "CPU reserved" is the sum of the requests, divided by the sum of the second half's p95s.
- "CPU above request" is the share of all CPU time that was used above the request.

The traces differ. Kruize has a sample every 15 minutes, and the others every 5. Only Google 2019 is
scored with replicas. Each of its jobs, and each container of Kruize, is halved at its own middle.

- Bitbrains measures "actively used" memory, which is far spikier than a working set.
- Google 2011 is relative, and 100% is taken as 4 cores and 8Gi.
- Google 2019 was read at f5dd4c0. The scores are for the jobs 113812204462 (9 of its 10 tasks),
  380263806889, 382417448240 and 399444405700. The copy that was scored lacked the folder's other
  files, so a whole checkout gives other figures.
- Kruize was read at 570a0cc. The copy that was scored lacked two files named advisor-backend-api*.
"""

import csv
import gzip
import json
import math
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from podsize import Quantity

TRACES = Path(__file__).resolve().parents[2] / "shared" / "usage"
HEADER = ["timestamp", "namespace", "workload", "pod", "container", "cpu", "memory"]
MI, GI = 2**20, 2**30
START_AT = 2.5
"""A series starts with this many times its peak so far, as its memory request and limit."""
NODE_SIZE = 32 * GI
ORDERS = 20
STEP = 300
MIDDLE = 1_800_000_000
LARGEST_MACHINE = 64, 256 * GI
"""The 2019 trace is in shares of a machine whose cores and bytes are not published."""


class Rule(NamedTuple):
    strategy: str
    risk: str = "medium"
    has_manifests: bool = True
    """Without them nothing holds the strategy back, and its request is taken as its limit."""


RULES = {
    "default": Rule("default"),
    "risk: low": Rule("default", "low"),
    "risk: high": Rule("default", "high"),
    "burstable": Rule("burstable"),
    "krr, limit kept": Rule("krr"),
    "KRR": Rule("krr", has_manifests=False),
    "VPA": Rule("vpa", has_manifests=False),
}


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
        writer.writerow(HEADER)
        for job in sorted(each for each in folder.iterdir() if each.is_dir()):
            samples = [
                (int(row["time"]) // 10**6, row["instance_index"], *map(float, usage))
                for task in sorted(job.glob("*.csv"))
                for row in csv.DictReader(task.read_text().splitlines())
                if all(usage := (row["avg_cpu_usage"], row["max_memory_usage"]))
            ]
            times = [sample[0] for sample in samples] or [0]
            shift = MIDDLE - (min(times) + max(times)) // 2
            for time, pod, *usage in samples:
                cpu, memory = np.multiply(usage, LARGEST_MACHINE)
                writer.writerow([time + shift, "google", job.name, pod, "app", cpu, round(memory)])


def write_kruize(folder, path):
    """Take each container of a week or more. Files with GPU columns are made up, or copies."""
    files = [*folder.glob("csv_data/*.csv"), *folder.glob("**/validateResults/*.csv")]
    columns = "interval_end", "cpu_usage_container_avg", "memory_usage_container_max"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for number, source in enumerate(sorted(files)):
            rows = csv.DictReader(source.read_text().splitlines())
            if (
                not set(columns) <= set(rows.fieldnames)
                or "accelerator_model_name" in rows.fieldnames
            ):
                continue
            cells = ([row[name] for name in columns] for row in rows)
            samples = [(seconds(end), *usage) for end, *usage in cells if all(usage)]
            times = [sample[0] for sample in samples]
            if max(times) - min(times) >= 7 * 86400:
                shift, name = MIDDLE - (min(times) + max(times)) // 2, f"series-{number}"
                for time, cpu, memory in samples:
                    writer.writerow(
                        [time + shift, "kruize", name, name, "app", cpu, round(float(memory))]
                    )


def seconds(text):
    spelling = "%Y-%m-%d %H:%M:%S +0000 UTC" if text[0].isdigit() else "%a %b %d %H:%M:%S UTC %Y"
    return int(datetime.strptime(text, spelling).replace(tzinfo=UTC).timestamp())


def halves(trace):
    """Return the midpoint, each container's memory peak up to it, and the pods seen after it."""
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
    peaks = {}
    for (key, _), samples in series.items():
        peaks[key] = samples[samples[:, 0] <= middle, 2].max(initial=peaks.get(key, 0))
    return (
        middle,
        peaks,
        [
            Pod(key, ((times - middle) // STEP).astype(int), cpu, memory)
            for (key, _), (times, cpu, memory) in later.items()
            if len(times)
        ],
    )


def deployment(namespace, name, container, peak):
    size = {"memory": f"{max(math.ceil(START_AT * peak / MI), 1)}Mi"}
    app = {"name": container, "image": "app", "resources": {"requests": size, "limits": size}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [app]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def advice(trace, rule, until, peaks):
    """Each CPU request, memory request and memory limit. With no limit, the request is taken."""
    command = [sys.executable, "-m", "podsize", "recommend", "--usage", str(trace.resolve())]
    command += ["--strategy", rule.strategy, "--until", str(until), "--history", "60d"]
    command += ["--policy", "policy.json", "-o", "json", *["app.json"] * rule.has_manifests]
    policy = {"apiVersion": "podsize.dev/v1", "kind": "Policy"}
    policy["spec"] = {"recommend": [{"risk": rule.risk}]}
    objects = [deployment(*key, peak) for key, peak in peaks.items()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "policy.json").write_text(json.dumps(policy))
        Path(folder, "app.json").write_text("\n---\n".join(map(json.dumps, objects)))
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=folder)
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
    orders = (np.random.default_rng(seed).permutation(len(pods)) for seed in range(ORDERS))
    packings = (first_fit(memory, NODE_SIZE, order) for order in orders)
    dead = np.array([killed(usage, memory, limits, nodes, NODE_SIZE) for nodes in packings])
    return {
        "Memory reserved": memory.sum() / peaks.sum(),
        "Above request": (peaks > memory).mean(),
        "Killed": dead.mean(),
        "Killed by size": (dead @ peaks).mean() / peaks.sum(),
        "CPU reserved": cpu.sum() / sum(np.percentile(pod.cpu, 95) for pod in pods),
        "CPU above request": above / sum(pod.cpu.sum() for pod in pods),
    }


def scores(trace, names=RULES):
    with tempfile.TemporaryDirectory() as folder:
        if trace.is_dir():
            write = write_kruize if (trace / "csv_data").is_dir() else write_google_2019
            write(trace, trace := Path(folder, "usage.csv"))
        middle, peaks, pods = halves(trace)
        found = {name: score(advice(trace, RULES[name], middle, peaks), pods) for name in names}
    krr = found["KRR"]["Memory reserved"]
    return {name: {"Memory ÷ KRR's": f["Memory reserved"] / krr, **f} for name, f in found.items()}


def main(traces):
    if not traces:
        sys.exit(f"No traces in {TRACES}. Name some; docs/design/accuracy.md has sources.")
    for trace in traces:
        results = scores(trace)
        print(f"\n{trace.name}\n\n| Strategy | {' | '.join(results['default'])} |")
        print("|---" + "|--:" * len(results["default"]) + "|")
        for strategy, figures in results.items():
            cells = (
                format(x, ".3f" if "reserved" in name or "÷" in name else ".2%")
                for name, x in figures.items()
            )
            print(f"| {strategy} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sorted(TRACES.glob("*.csv.gz")))
