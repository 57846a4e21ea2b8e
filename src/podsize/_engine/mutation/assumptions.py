"""Injectors' defaults are assumptions: each is named once, and no error rests on one alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from podsize._model.findings.codes import Injecting, Reading, Sizing
from podsize._model.findings.finding import Finding
from podsize._model.objects.pod import SIDES, Container
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.values.amounts import format_amounts
from podsize._model.wording import counted

_SIZING = {code.slug for code in Sizing.codes()}
_ASSUMPTIONS = (Injecting.INJECTOR_ASSUMED.slug, Reading.SETTING_ASSUMED.slug)


def assumption_notes(workloads: Iterable[PlannedWorkload]) -> Iterator[Finding]:
    assumed: dict[str, dict[int, tuple[PlannedWorkload, Container]]] = {}
    for workload in workloads:
        for pod_set in workload.pod_sets:
            for container in pod_set.source.pod.containers:
                if container.injection and container.injection.assumed:
                    found = assumed.setdefault(container.injection.by, {})
                    if container.role != "init" or id(workload) not in found:
                        found[id(workload)] = workload, container
    for name, found in assumed.items():
        workload, container = next(iter(found.values()))
        others = len(found) - 1
        more = f" and {counted(others, 'other workload')}" if others else ""
        text = (
            f"{name} adds {container.name} to {workload.key}{more}, and its default sizes are "
            f"assumed: here {_described(container)}. Give your installation's under injectors in "
            "the policy, or use --cluster."
        )
        code, document = Injecting.INJECTOR_ASSUMED, workload.workload.manifest.document
        yield Finding(code.slug, code.severity, text, document.file, document.line, topic=(name,))


def _described(container: Container) -> str:
    sides = ((side, format_amounts(container.side(side))) for side in SIDES)
    return ", and ".join(
        f"{side} of {' and '.join(f'{n} {r}' for r, n in values.items())}"
        if values
        else f"no {side}"
        for side, values in sides
    )


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.code, finding.key, finding.path, finding.topic


def _is_suspect(finding: Finding) -> bool:
    """A decision that podsize did not carry out stays an error, whatever the cause."""
    return finding.severity == "error" and finding.code not in _SIZING


def softened(
    findings: Sequence[Finding], without_assumed: Callable[[], Iterable[Finding]]
) -> Sequence[Finding]:
    """An error that a plan without the assumed containers does not have becomes a warning."""
    assumes = any(finding.code in _ASSUMPTIONS for finding in findings)
    if not (assumes and any(map(_is_suspect, findings))):
        return findings
    certain = {_identity(finding) for finding in without_assumed() if finding.severity == "error"}
    remark = "This rests on the assumed size of an injected container."
    return [
        replace(finding, severity="warning", text=f"{finding.text} {remark}")
        if _is_suspect(finding) and _identity(finding) not in certain
        else finding
        for finding in findings
    ]
