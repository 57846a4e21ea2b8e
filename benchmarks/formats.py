"""What each format of `plan` and `diff` costs beside planning, and for ten times the input.

Start-up and reading are left out, as they would hide a format that grows too fast.
"""

import gc
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

import podsize
from podsize._engine.comparing.plans import compare
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import Comparison
from podsize._reports.annotations import github_annotations, sarif
from podsize._reports.diff.comment import diff_markdown
from podsize._reports.diff.json_output import diff_json
from podsize._reports.diff.text import diff_lines
from podsize._reports.html.pages import plan_html
from podsize._reports.plan.comment import plan_markdown
from podsize._reports.plan.csv_output import plan_csv
from podsize._reports.plan.json_output import plan_json
from podsize._reports.plan.screen import one_screen, whole_plan

SIZES = 300, 3000
WIDTH = 80
SHAPES = {
    "one namespace": (None, None),
    "a namespace for 4 workloads": (4, None),
    "an environment for 4 workloads": (4, 4),
}
"""Each has the workloads of one namespace and of one environment. None means all of them."""


def workload(index: int, namespace: str, cpu: int) -> podsize.Document:
    """Its second container gets a finding. Every other one has no file, as if from a cluster."""
    labels = {"app": f"web-{index}"}
    sized = {"name": "app", "resources": {"requests": {"cpu": f"{cpu + index % 50}m"}}}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [sized, {"name": "bare"}]}}
    data = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"web-{index}", "namespace": namespace},
        "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": pod},
    }
    return podsize.Document(data, f"k8s/{namespace}.yaml" if index % 2 else None)


def quota(namespace: str) -> podsize.Document:
    metadata, spec = {"name": "team", "namespace": namespace}, {"hard": {"pods": "100k"}}
    data = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": spec}
    return podsize.Document(data)


def planned(count: int, shape: tuple[int | None, int | None], cpu: int) -> list[Analysis]:
    in_namespace, in_environment = (each or count for each in shape)
    analyses = []
    for first in range(0, count, in_environment):
        names = {i: f"team-{i // in_namespace}" for i in range(first, first + in_environment)}
        objects = [workload(index, namespace, cpu) for index, namespace in names.items()]
        analysis = podsize.plan([*objects, *map(quota, set(names.values()))])._plans[0].analysis
        name = f"cluster-{first}" if shape[1] else None
        findings = tuple(replace(each, environment=name) for each in analysis.findings)
        analyses.append(replace(analysis, environment=name, findings=findings))
    return analyses


def formats(plans: Sequence[Analysis], diffs: Sequence[Comparison]) -> dict[str, Callable[[], Any]]:
    findings = [finding for analysis in plans for finding in analysis.findings]
    return {
        "plan": lambda: one_screen(plans, WIDTH, room=54),
        "plan --all": lambda: list(whole_plan(plans, WIDTH)),
        "plan --explain": lambda: list(whole_plan(plans, WIDTH, explain=True)),
        "plan -o json": lambda: msgspec.json.encode(plan_json(*plans)),
        "plan -o markdown": lambda: plan_markdown(plans, None),
        "plan -o csv": lambda: plan_csv(plans),
        "plan -o sarif": lambda: msgspec.json.encode(sarif(findings, plans)),
        "plan -o github": lambda: github_annotations(findings),
        "plan -o html": lambda: plan_html(plans, None),
        "diff": lambda: diff_lines(diffs, WIDTH, is_whole=False),
        "diff -o json": lambda: msgspec.json.encode(diff_json(diffs)),
        "diff -o markdown": lambda: diff_markdown(diffs),
    }


def seconds(work: Callable[[], Any]) -> float:
    """Return the least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def costs(count: int, shape: tuple[int | None, int | None]) -> dict[str, float]:
    old, new = planned(count, shape, 100), planned(count, shape, 300)
    diffs = [compare(*sides, None) for sides in zip(old, new, strict=True)]
    work = {"planning": partial(planned, count, shape, 300), **formats(new, diffs)}
    return {name: seconds(each) for name, each in work.items()}


def main() -> None:
    gc.disable()  # The command runs without it too.
    for title, shape in SHAPES.items():
        small, large = (costs(count, shape) for count in SIZES)
        print(f"{title:32} ÷ planning  {SIZES[1]:,} ÷ {SIZES[0]:,}")
        for name, cost in large.items():
            print(f"  {name:30} {cost / large['planning']:10.2f}  {cost / small[name]:11.1f}")
        gc.collect()


if __name__ == "__main__":
    main()
