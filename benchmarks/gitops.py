"""`plan`, `diff` and `write` on a GitOps repository, beside `helm template` on each chart in turn.

With no arguments it generates the repository, and one of ten times the size. To measure a checkout
in which a chart renders Argo CD Applications, such as alphagov/govuk-helm-charts, run this there:

    python gitops.py --chart charts/app-config --values charts/app-config/values-production.yaml \\
        --base HEAD~1 --request frontend/app:memory=1100Mi
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import yaml
from gitops_repository import RELEASES, ROOT_CHART, WORKLOADS, generate, values_file
from rounds import PODSIZE, Ratio, Task, report

HELM = "helm template"
PLAN, AGAIN = "plan, nothing cached", "plan again"
IMAGE, SIZE = "diff for a new image, nothing cached", "diff for a new size, nothing cached"
WRITE = "write of one size, after a plan"
TENFOLD = ", ten times the size"
RATIOS = (
    Ratio(PLAN, HELM, 0.72),
    Ratio(AGAIN, HELM, 0.2),
    Ratio(IMAGE, HELM, 0.35),
    Ratio(WRITE, HELM, 0.5),
    Ratio(SIZE, PLAN, 1.5),
    *(Ratio(each + TENFOLD, each, 11) for each in (PLAN, AGAIN, IMAGE, WRITE)),
)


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


def podsize_tasks(
    folder: Path, flags: list[str], base: str, request: str, suffix: str = ""
) -> dict[str, Task]:
    """The write shows its change and does not make it, so that every round has the same work."""
    plan, write = [*PODSIZE, "plan", *flags], [*PODSIZE, "write", *flags, "--request", request]
    return {
        PLAN + suffix: Task(folder, [plan]),
        AGAIN + suffix: Task(folder, [plan], after=PLAN + suffix),
        WRITE + suffix: Task(folder, [[*write, "--diff"]], after=PLAN + suffix),
        IMAGE + suffix: Task(folder, [[*PODSIZE, "diff", *flags, "--base", base]]),
    }


def generated_tasks(scratch: Path, *, tenfold: bool) -> dict[str, Task]:
    folder, flags = scratch / "repository", ["--env", "production"]
    request = "service-1-worker-0/app:cpu=750m"
    generate(folder, RELEASES, WORKLOADS)
    tasks = {HELM: helm_task(folder, ROOT_CHART, values_file("production"), scratch)}
    tasks |= podsize_tasks(folder, flags, "HEAD~1", request)
    tasks[SIZE] = Task(folder, [[*PODSIZE, "diff", *flags, "--base", "HEAD~2"]])
    if tenfold:
        generate(scratch / "tenfold", 10 * RELEASES, 10 * WORKLOADS)
        tasks |= podsize_tasks(scratch / "tenfold", flags, "HEAD~1", request, TENFOLD)
    return tasks


def main() -> None:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    parser.add_argument("--runs", type=int, default=3, help="rounds to take the median of")
    parser.add_argument("--small", action="store_true", help="leave out ten times the size")
    parser.add_argument("--chart", help="measure this chart, in the working directory")
    parser.add_argument("--values", help="its values for one environment")
    parser.add_argument("--base", help="a revision that differs in one image")
    parser.add_argument("--request", help="the size to write, as for podsize write")
    options = parser.parse_args()
    if (
        len({bool(options.chart), bool(options.values), bool(options.base), bool(options.request)})
        > 1
    ):
        parser.error("--chart, --values, --base and --request go together")
    with tempfile.TemporaryDirectory() as name:
        if options.chart:
            here, flags = Path.cwd(), [options.chart, "--values", options.values]
            tasks = {HELM: helm_task(here, options.chart, options.values, Path(name))}
            tasks |= podsize_tasks(here, flags, options.base, options.request)
        else:
            tasks = generated_tasks(Path(name), tenfold=not options.small)
        report(tasks, RATIOS, options.runs)


if __name__ == "__main__":
    main()
