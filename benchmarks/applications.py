"""A plan of a chart that renders Argo CD Applications, beside `helm template` on each in turn.

In a checkout of alphagov/govuk-helm-charts, for example:

    python applications.py charts/app-config charts/app-config/values-production.yaml
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

ROUNDS = 3


def helm_commands(chart: str, values: str, scratch: Path) -> list[list[str]]:
    """For the chart, and for each local chart that an Application gives `values` as text."""
    commands = [["helm", "template", chart, "--values", values]]
    for command in commands:
        output = subprocess.run(command, check=True, capture_output=True).stdout
        for each in filter(None, yaml.load_all(output, yaml.CBaseLoader)):
            source = each["spec"].get("source", {}) if each["kind"] == "Application" else {}
            if "path" in source:
                file = scratch / f"{len(commands)}.yaml"
                helm = source.get("helm", {})
                file.write_text(helm.get("values", ""))
                namespace = each["spec"]["destination"]["namespace"]
                flags = ["--namespace", namespace, "--values", str(file)]
                commands.append(
                    ["helm", "template", each["metadata"]["name"], source["path"], *flags]
                )
    return commands


def seconds(commands: list[list[str]]) -> tuple[float, float]:
    """Wall time and CPU time."""
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for command in commands:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main(chart: str, values: str) -> None:
    plan = [[sys.executable, "-m", "podsize", "plan", chart, "--values", values]]
    with tempfile.TemporaryDirectory() as scratch:
        helm = helm_commands(chart, values, Path(scratch))
        rounds = [(*seconds(plan), *seconds(helm)) for _ in range(ROUNDS)]
    wall, cpu, helm_wall, helm_cpu = map(statistics.median, zip(*rounds, strict=True))
    print(f"podsize plan: {wall:.2f} s wall, {cpu:.2f} s CPU")
    print(f"{len(helm)} x helm template: {helm_wall:.2f} s wall, {helm_cpu:.2f} s CPU")
    print(f"ratio: {wall / helm_wall:.2f} wall, {cpu / helm_cpu:.2f} CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
