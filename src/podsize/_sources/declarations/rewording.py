"""Wording the findings about objects that hold a Secret's values from their masked twins."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, path_text
from podsize._model.results.analysis import Analysis
from podsize._model.results.fit import Check, Fit, RehearsalCheck
from podsize._model.results.queues import QueueCheck
from podsize._model.values.keys import Key
from podsize._sources.declarations.secrecy import MASK, masked, masks_of


def without_secrets(analysis: Analysis, plan: Callable[[list[Document]], Analysis]) -> Analysis:
    """Reword what is said of objects with fields from Secrets. `plan` plans the masked objects."""
    documents = [manifest.document for manifest in analysis.manifests]
    if not any(map(masks_of, documents)):
        return analysis
    twins = [masked(document, shows_sizes=True) for document in documents]
    pairs = zip(analysis.manifests, twins, strict=True)
    keys = {manifest.key for manifest, twin in pairs if manifest.document.data != twin.data}
    said = [*(f.key for f in analysis.findings), *(entry.key for entry in analysis.uncounted)]
    if not keys or (keys.isdisjoint(said) and not analysis.fit.checks):
        return analysis
    public = plan(twins)
    safe_texts = {finding.text for finding in public.findings}
    safe_details = {entry.detail for entry in public.uncounted}
    masked_findings = {(f.code, f.key, f.path): f for f in public.findings if MASK in f.text}

    def reworded(finding: Finding) -> Finding:
        if finding.key not in keys or finding.text in safe_texts:
            return finding
        if twin := masked_findings.get((finding.code, finding.key, finding.path)):
            return replace(twin, severity=finding.severity)
        field = f" at {path_text(finding.path)}" if finding.path else ""
        text = f"{finding.code}{field}. The details are not shown, as they may quote a Secret."
        return replace(finding, text=text, topic=(), suggestion="", cause="", stands_alone=False)

    uncounted = (
        replace(entry, detail=MASK)
        if entry.key in keys and entry.detail not in safe_details
        else entry
        for entry in analysis.uncounted
    )
    findings = tuple(map(reworded, analysis.findings))
    checks = tuple(_reworded_check(each, public.fit, keys) for each in analysis.fit.checks)
    fit = replace(analysis.fit, checks=checks)
    return replace(analysis, findings=findings, uncounted=tuple(uncounted), fit=fit)


def _reworded_check(check: Check, public: Fit, keys: Collection[Key]) -> Check:
    """Two checks say in words why a workload does not start. The others hold only figures."""

    def reworded(entries: Sequence[Any], twins: Sequence[Any], *fields: str) -> Iterator[Any]:
        by_key = {twin.workload: twin for twin in twins}
        for entry in entries:
            for field in fields if entry.workload in keys else ():
                text, safe = getattr(entry, field), getattr(by_key.get(entry.workload), field, "")
                if text and text != safe:
                    entry = replace(entry, **{field: safe if MASK in safe else MASK})
            yield entry

    if isinstance(check, RehearsalCheck):
        rehearsal = public.find(RehearsalCheck)
        stuck = reworded(check.stuck, rehearsal.stuck if rehearsal else (), "cause")
        return replace(check, stuck=tuple(stuck))
    if isinstance(check, QueueCheck):
        queues = public.find(QueueCheck)
        queued = reworded(check.workloads, queues.workloads if queues else (), "queue", "reason")
        return replace(check, workloads=tuple(queued))
    return check
