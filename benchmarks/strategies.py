"""Score the strategies on usage traces: sized from the first half, scored on the second.

    python benchmarks/strategies.py [TRACE.csv.gz...]

The sizes come from the real command, with its floors, rounding and least history. The scoring
here shares no code with podsize's own backtest. The default traces are ../shared/usage/*.csv.gz.
"""

import csv
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from podsize import Quantity

TRACES = Path(__file__).resolve().parents[2] / "shared" / "usage"
STRATEGIES = ("default", "krr", "vpa")


def second_half(trace):
    """Return the trace's midpoint, and each series' later samples as rows of CPU and memory."""
    rows = {}
    with (gzip.open if trace.suffix == ".gz" else open)(trace, "rt", newline="") as file:
        for row in csv.DictReader(file):
            sample = float(row["timestamp"]), float(row["cpu"]), float(row["memory"])
            rows.setdefault((row["namespace"], row["workload"], row["container"]), []).append(
                sample
            )
    series = {key: np.array(samples) for key, samples in rows.items()}
    times = np.concatenate([samples[:, 0] for samples in series.values()])
    middle = int((times.min() + times.max()) / 2)
    return middle, {key: samples[samples[:, 0] > middle, 1:].T for key, samples in series.items()}


def requests(trace, strategy, until):
    command = [sys.executable, "-m", "podsize", "recommend", "--usage", str(trace.resolve())]
    command += ["--strategy", strategy, "--until", str(until), "-o", "json"]
    with tempfile.TemporaryDirectory() as without_policy:
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=without_policy)
    return {
        (each["namespace"], each["workload"], each["container"]): [
            float(Quantity(each["recommended"]["requests"][resource]).value)
            for resource in ("cpu", "memory")
        ]
        for each in json.loads(output.stdout)["recommendations"]
    }


def score(sizes, later):
    cpu, memory = np.array([sizes[key] for key in later]).T
    peaks = np.array([usage[1].max() for usage in later.values()])
    demand = [usage[0] for usage in later.values()]
    above = sum(np.maximum(each - size, 0).sum() for each, size in zip(demand, cpu, strict=True))
    return {
        "Memory reserved": memory.sum() / peaks.sum(),
        "Series overrun": (peaks > memory).mean(),
        "By size": peaks[peaks > memory].sum() / peaks.sum(),
        "CPU reserved": cpu.sum() / sum(np.percentile(each, 95) for each in demand),
        "Demand above request": above / sum(each.sum() for each in demand),
    }


def scores(trace):
    middle, later = second_half(trace)
    return {strategy: score(requests(trace, strategy, middle), later) for strategy in STRATEGIES}


def main(traces):
    if not traces:
        sys.exit(f"No traces in {TRACES}. Name CSV files of usage; docs/recommend.md has sources.")
    for trace in traces:
        results = scores(trace)
        print(f"\n{trace.name}\n\n| Strategy | {' | '.join(results['default'])} |")
        print("|---" + "|--:" * 5 + "|")
        for strategy, figures in results.items():
            cells = (
                format(x, ".3f" if "reserved" in name else ".2%") for name, x in figures.items()
            )
            print(f"| `{strategy}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or sorted(TRACES.glob("*.csv.gz")))
