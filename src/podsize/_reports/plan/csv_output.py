"""A plan as CSV."""

from collections.abc import Iterator, Sequence

from podsize._model.objects.pod import SIDES
from podsize._model.results.analysis import Analysis
from podsize._model.values.amounts import CPU, MEMORY
from podsize._model.values.scenarios import SCENARIOS
from podsize._reports import phrases
from podsize._reports.spreadsheet import Cell, base_units, csv_text


def plan_csv(analyses: Sequence[Analysis]) -> str:
    """Return a row for each container. CPU is in cores, and memory in bytes."""
    workloads = [(w, analysis.environment) for analysis in analyses for w in analysis.workloads]
    is_named = analyses[0].environment is not None
    containers = (c.admitted for w, _ in workloads for s in w.pod_sets for c in s.containers)
    names = {CPU, MEMORY, *(r for c in containers for r in (*c.requests, *c.limits))}
    slots = [(side, r) for r in sorted(names, key=phrases.resource_order) for side in SIDES]

    def rows() -> Iterator[list[Cell]]:
        for workload, environment in workloads:
            key, document = workload.key, workload.workload.manifest.document
            for pod_set in workload.pod_sets:
                for planned in pod_set.containers:
                    container = planned.admitted
                    yield [
                        *(key.namespace, key.kind, key.name, pod_set.name, container.name),
                        *(container.role, planned.class_name, pod_set.admission.qos),
                        str(pod_set.admitted).lower(),
                        *pod_set.counts,
                        *(base_units(container.side(side).get(r)) for side, r in slots),
                        *(document.file, document.line),
                        *([environment] if is_named else []),
                    ]

    header = [
        *("namespace", "kind", "workload", "podSet", "container"),
        *("type", "class", "qos", "admitted"),
        *(f"count.{scenario}" for scenario in SCENARIOS),
        *(f"{side}.{resource}" for side, resource in slots),
        *("file", "line"),
        *(["environment"] if is_named else []),
    ]
    return csv_text(header, rows())
