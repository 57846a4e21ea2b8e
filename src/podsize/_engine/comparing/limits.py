"""The limits that a change adds or lowers. They can kill a container that ran well before."""

from collections.abc import Callable, Iterable, Iterator

from podsize._model.findings.codes import Sizing
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import (
    Document,
    dig,
    named_path,
    path_text,
    place_of,
    with_trail,
    written_at,
)
from podsize._model.results.analysis import PlannedContainer, PlannedWorkload
from podsize._model.values.amounts import CPU, MEMORY, STORAGE, format_amount
from podsize._model.values.keys import Path

IsChartDefaults = Callable[[str], bool]
"""This tells whether a file is a chart's own values.yaml."""

_BEYOND = {MEMORY: "killed", STORAGE: "evicted", CPU: "throttled"}


def limit_findings(
    pairs: Iterable[tuple[PlannedWorkload, PlannedWorkload]], is_defaults: IsChartDefaults
) -> Iterator[Finding]:
    """A new container is left out, as it never ran without its limit."""
    for old, new in pairs:
        before = _containers(old)
        for name, now in _containers(new).items():
            for resource in _BEYOND if name in before else ():
                was, limit = (c.admitted.limits.get(resource) for c in (before[name], now))
                # Kubernetes takes a limit of 0 for none.
                if limit and (not was or limit < was):
                    yield _finding(new, now, resource, was, is_defaults)


def _containers(workload: PlannedWorkload) -> dict[tuple[str, str], PlannedContainer]:
    return {(s.name, c.admitted.name): c for s in workload.pod_sets for c in s.containers}


def _finding(
    workload: PlannedWorkload,
    container: PlannedContainer,
    resource: str,
    was: int | None,
    is_defaults: IsChartDefaults,
) -> Finding:
    document, declared = workload.workload.manifest.document, container.declared
    path, origin = declared.path, container.origin("limits", resource)
    source = " A LimitRange sets it." if origin == "limit-range" else ""
    if origin == "declared":
        path, document = declared.path_of("limits", resource), with_trail(document)
        source = _setter(document, path, is_defaults)
    amount = format_amount(resource, container.admitted.limits[resource])
    if was:
        code = Sizing.LIMIT_LOWERED
        change = f"has its {resource} limit lowered from {format_amount(resource, was)} to {amount}"
    else:
        code, change = Sizing.LIMIT_ADDED, f"gets its first {resource} limit, {amount}"
    return Finding(
        code.slug,
        code.severity,
        f"{declared} {change}, and is {_BEYOND[resource]} if it needs more.{source}",
        *place_of(document, path),
        workload.key,
        named_path(document.data, declared.path),
        (resource,),
    )


def _setter(document: Document, path: Path, is_defaults: IsChartDefaults) -> str:
    """Name the key in a chart's values, unless the limit is written as a container's own field."""
    source, at = written_at(document, path)
    is_own = dig(source.data, ("kind",)) == document.data.get("kind")
    if is_own or not at or str(dig(source.data, at)) != str(dig(document.data, path)):
        return ""
    if source.file and is_defaults(source.file):
        return f" The chart's default for {path_text(at)} sets it."
    return f" {path_text(at)} sets it."
