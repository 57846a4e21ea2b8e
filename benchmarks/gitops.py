"""`plan` and `diff --base` on a GitOps repository, beside `helm template` on each chart in turn.

With no arguments it generates the repository, and one of ten times the size. To measure a checkout
in which a chart renders Argo CD Applications, such as alphagov/govuk-helm-charts, run this there:

    python gitops.py --chart charts/app-config --values charts/app-config/values-production.yaml \\
        --base HEAD~1
"""

import argparse
import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import yaml
from gitops_repository import RELEASES, ROOT_CHART, WORKLOADS, generate, values_file

PODSIZE = [sys.executable, "-m", "podsize"]
HELM, PLAN, DIFF = "helm template, in turn", "plan", "diff --base"
TENFOLD = ", ten times the size"
TARGETS = (
    (PLAN, HELM, "under 1"),
    (DIFF, PLAN, "1.5"),
    (PLAN + TENFOLD, PLAN, "11"),
    (DIFF + TENFOLD, DIFF, "11"),
)


class Task(NamedTuple):
    folder: Path
    commands: list[list[str]]


class Cost(NamedTuple):
    wall: float
    cpu: float
    """With that of the programs that it runs."""


def helm_task(folder: Path, chart: str, values: str, scratch: Path) -> Task:
    """For the chart, and for each local chart that an Application gives `values` as text."""
    commands = [["helm", "template", chart, "--values", values]]
    for command in commands:
        output = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
        for each in filter(None, yaml.load_all(output, yaml.CBaseLoader)):
            source = each["spec"].get("source", {}) if each["kind"] == "Application" else {}
            if "path" in source:
                file = scratch / f"{len(commands)}.yaml"
                file.write_text(source.get("helm", {}).get("values", ""))
                name, namespace = each["metadata"]["name"], each["spec"]["destination"]["namespace"]
                flags = ["--namespace", namespace, "--values", str(file)]
                commands.append(["helm", "template", name, source["path"], *flags])
    return Task(folder, commands)


def podsize_tasks(folder: Path, flags: list[str], base: str, suffix: str = "") -> dict[str, Task]:
    return {
        PLAN + suffix: Task(folder, [[*PODSIZE, "plan", *flags]]),
        DIFF + suffix: Task(folder, [[*PODSIZE, "diff", *flags, "--base", base]]),
    }


def generated_tasks(scratch: Path, *, tenfold: bool) -> dict[str, Task]:
    folder, flags = scratch / "repository", ["--env", "production"]
    generate(folder, RELEASES, WORKLOADS)
    tasks = {HELM: helm_task(folder, ROOT_CHART, values_file("production"), scratch)}
    tasks |= podsize_tasks(folder, flags, "HEAD")
    if tenfold:
        generate(scratch / "tenfold", 10 * RELEASES, 10 * WORKLOADS)
        tasks |= podsize_tasks(scratch / "tenfold", flags, "HEAD", TENFOLD)
    return tasks


def cost_of(task: Task) -> tuple[Cost, str]:
    """With the last line that it printed. It starts with an empty cache."""

    def clocks() -> Cost:
        return Cost(time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    with tempfile.TemporaryDirectory() as cache:
        variables, start = {**os.environ, "XDG_CACHE_HOME": cache}, clocks()
        for command in task.commands:
            done = subprocess.run(command, cwd=task.folder, env=variables, capture_output=True)
            if done.returncode:
                sys.exit(f"failed: {' '.join(command)}\n{done.stderr.decode()}")
        end = clocks()
    last = f"{len(task.commands)} runs" if task.commands[1:] else done.stdout.decode()
    return Cost(end.wall - start.wall, end.cpu - start.cpu), last.splitlines()[-1]


def report(tasks: dict[str, Task], runs: int) -> None:
    rounds = [{label: cost_of(task) for label, task in tasks.items()} for _ in range(runs)]
    costs = {label: [each[label][0] for each in rounds] for label in tasks}
    for label, own in costs.items():
        wall, cpu = map(median, zip(*own, strict=True))
        print(f"{label:32} {wall:6.2f} s wall {cpu:6.2f} s CPU   {rounds[0][label][1]}")
    for first, second, target in (each for each in TARGETS if each[0] in costs):
        # A machine's speed drifts, so only runs of the same round are compared.
        pairs = list(zip(costs[first], costs[second], strict=True))
        walls, cpu = [a.wall / b.wall for a, b in pairs], median(a.cpu / b.cpu for a, b in pairs)
        wall = f"{median(walls):.2f} wall ({min(walls):.2f} to {max(walls):.2f}; target {target})"
        print(f"{first} ÷ {second}: {wall}, {cpu:.2f} CPU")


def main() -> None:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    parser.add_argument("--runs", type=int, default=3, help="rounds to take the median of")
    parser.add_argument("--small", action="store_true", help="leave out ten times the size")
    parser.add_argument("--chart", help="measure this chart, in the working directory")
    parser.add_argument("--values", help="its values for one environment")
    parser.add_argument("--base", default="HEAD", help="a revision that differs in one release")
    options = parser.parse_args()
    if bool(options.chart) != bool(options.values):
        parser.error("--chart and --values go together")
    # An installed package has its bytecode. A checkout may not.
    compileall.compile_dir(Path(__file__).parent.parent / "src", quiet=1)
    with tempfile.TemporaryDirectory() as name:
        if options.chart:
            here, flags = Path.cwd(), [options.chart, "--values", options.values]
            tasks = {HELM: helm_task(here, options.chart, options.values, Path(name))}
            tasks |= podsize_tasks(here, flags, options.base)
        else:
            tasks = generated_tasks(Path(name), tenfold=not options.small)
        report(tasks, options.runs)


if __name__ == "__main__":
    main()
