"""What a comparison says, in the terminal and in a comment alike."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._model.findings.codes import Sizing, WhatRuns
from podsize._model.findings.finding import SEVERITIES, Finding
from podsize._model.policy.spec import Prices
from podsize._model.results.comparison import (
    Comparison,
    FieldChange,
    QueueChange,
    QuotaChange,
    TotalsChange,
    ValueChange,
    WorkloadChange,
)
from podsize._model.results.fit import RehearsalCheck
from podsize._model.values.amounts import CPU, MEMORY, format_amount, rounded_amount, spoken_amount
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted, some_of
from podsize._reports.checks.queues import use_cells
from podsize._reports.diff.merging import SharedChanges, shared_findings
from podsize._reports.findings_text import tally
from podsize._reports.phrases import money, resource_order

LIMITS_TITLE = "New or lower limits: check that they are enough"
UNSEEN_TITLE = "Changed, but not counted"
_SHOWN: tuple[Scenario, ...] = ("declared", "max")
_LIMIT_CODES = {Sizing.LIMIT_ADDED.slug: "added", Sizing.LIMIT_LOWERED.slug: "lowered"}
_LIVE_STATUS = {"added": "in Git, and not in the cluster", "removed": "runs, and is not in Git"}


def summary(comparisons: Sequence[Comparison]) -> str:
    parts, is_live = [], comparisons[0].is_live
    changed = "drifted" if is_live else "changed"
    for status in ("added", "removed"):
        if count := sum(each.status == status for each in comparisons):
            parts.append(f"{counted(count, 'environment')} {status}" if comparisons[1:] else status)
    if count := sum(len(each.workloads) for each in comparisons):
        parts.append(f"{counted(count, 'workload')} {changed}")
    kinds = Counter(quota.key.kind for each in comparisons for quota in each.quotas)
    parts += (f"{counted(count, kind)} {changed}" for kind, count in sorted(kinds.items()))
    limits, new, fixed = findings_of(comparisons)
    for code, verb in _LIMIT_CODES.items():
        if count := sum(each.code == code for each in limits):
            parts.append(f"{counted(count, 'limit')} {verb}")
    parts += (f"{name}: {tally(own)}" for name, own in (("new", new), ("fixed", fixed)) if own)
    if not parts and any(each.verdicts for each in comparisons):
        parts.append("verdicts changed")
    if not parts and any(each.queues for each in comparisons):
        parts.append("queues changed")
    if count := sum(len(each.uncounted) for each in comparisons):
        unseen = sum(len(each.unseen) for each in comparisons)
        parts = parts or ["what was counted is the same"]
        parts.append(
            f"{count:,} not counted" + (f", of which {unseen:,} changed" if unseen else "")
        )
    return "; ".join(parts) or ("no drift" if is_live else "no changes")


class ChangedFindings(NamedTuple):
    limits: list[Finding]
    """The limits that were added or lowered. They are only notes, but reviewers must see them."""
    new: list[Finding]
    fixed: list[Finding]


def findings_of(comparisons: Sequence[Comparison]) -> ChangedFindings:
    """Leave out the findings of drift, as the listed changes say the same."""
    new, fixed = (
        sorted(shared_findings(own), key=lambda finding: SEVERITIES.index(finding.severity))
        for own in ([c.new_findings for c in comparisons], [c.fixed_findings for c in comparisons])
    )
    limits = [each for each in new if each.code in _LIMIT_CODES]
    others = [each for each in new if each.code not in (*_LIMIT_CODES, WhatRuns.DRIFT.slug)]
    return ChangedFindings(sorted(limits, key=lambda each: CPU in each.topic), others, fixed)


def _name(comparison: Comparison) -> str:
    name = comparison.environment or "In no environment"
    return f"{name} ({comparison.status})" if comparison.status else name


def group_title(group: SharedChanges, comparisons: Sequence[Comparison], most: int) -> str:
    """Name at most `most` environments. An input without environments has no title."""
    names = [_name(comparisons[index]) for index in group.environments]
    if names[1:]:
        return f"In each of {len(names):,} environments: {some_of(names, most=most)}"
    if comparisons[group.environments[0]].environment:
        return f"Environment {names[0]}"
    return names[0] if comparisons[1:] else ""


def totals_table(comparisons: Sequence[Comparison]) -> tuple[list[str], list[list[str]], range]:
    """Return the header, the rows and the columns of figures. One workload needs no total."""
    names: dict[tuple[str, ...], list[str]] = {}
    header: list[str] = []
    for comparison in comparisons:
        if comparison.workloads[1:]:
            header, rows = _namespace_table(comparison)
            for row in rows:
                names.setdefault(tuple(row), []).append(comparison.environment or "")
    if not comparisons[1:]:
        return header, list(map(list, names)), range(2, len(header))
    rows = [[some_of(own, most=3), *row] for row, own in names.items()]
    return ["Environment", *header], rows, range(3, len(header) + 1)


def workload_sentences(change: WorkloadChange, comparison: Comparison) -> list[str]:
    if change.status != "changed":
        return [_LIVE_STATUS[change.status] if comparison.is_live else change.status]
    names = {(field.pod_set, field.field): field for field in change.fields}
    sentences = []
    for field in change.fields:
        declared = names.get((field.pod_set, "count.declared"))
        is_count = field.field.startswith("count.") and field is not declared
        # Counts that merely follow another one say nothing new.
        follows = is_count and declared and (declared.old, declared.new) == (field.old, field.new)
        follows_max = field.field == "count.rollout" and (field.pod_set, "count.max") in names
        if not (follows or follows_max):
            sentences.append(f"{_label(field)} {field.old or 'none'} → {field.new or 'none'}")
    return sentences or ["its pods' overhead or pod-level values changed"]


def quota_sentences(change: QuotaChange) -> list[str]:
    if change.status == "changed":
        return list(map(value_text, change.values))
    return [change.status, *(f"{each.field} {each.new or each.old}" for each in change.values)]


def value_text(change: ValueChange) -> str:
    place = f" in {change.source}" if change.source else ""
    return f"{change.field} {change.old or 'none'} → {change.new or 'none'}{place}"


def _label(field: FieldChange) -> str:
    name = field.field
    if name.startswith("count."):
        name = "pods" if name == "count.declared" else f"pods at {name.removeprefix('count.')}"
    role = None if field.pod_set == "main" else field.pod_set
    return " ".join(filter(None, (role, field.container, name)))


def effects(change: TotalsChange, prices: Prices | None) -> Iterator[str]:
    earlier: list[str] = []
    for scenario in _SHOWN:
        differences = change.more_requests(scenario)
        ordered = sorted(differences, key=resource_order)
        parts = [f"{r} {_signed(r, differences[r])}" for r in ordered]
        if prices and (cost := prices.monthly(differences)):
            parts.append(f"{money(cost, prices.currency, signed=True)} a month")
        if parts and parts != earlier:
            yield f"{'as declared' if scenario == 'declared' else 'at max'}: {', '.join(parts)}"
        earlier = parts


def _signed(resource: str, amount: int) -> str:
    return f"{'-' if amount < 0 else '+'}{spoken_amount(resource, abs(amount))}" if amount else "0"


def _namespace_table(comparison: Comparison) -> tuple[list[str], list[list[str]]]:
    prices = comparison.prices
    rows: list[list[str]] = []
    for name, change in comparison.namespaces.items():
        for scenario in _SHOWN:
            old, new = change.old[scenario], change.new[scenario]
            cells = [f"{new.pods} ({new.pods - old.pods:+})"]
            for r in (CPU, MEMORY):
                now = new.requests.get(r, 0)
                cells.append(
                    f"{spoken_amount(r, now)} ({_signed(r, now - old.requests.get(r, 0))})"
                )
            if prices:
                cost = prices.monthly(new.requests) - prices.monthly(old.requests)
                cells.append(money(cost, prices.currency, signed=True))
            repeats = bool(rows) and rows[-1] == [name, _SHOWN[0], *cells]
            if old != new and not repeats:
                rows.append([name, scenario, *cells])
    header = ["Namespace", "Scenario", "Pods", "CPU", "Memory"]
    return header + ["A month"] * bool(prices), rows


def queue_cells(change: QueueChange) -> list[str]:
    either = use_cells(change.either)
    nothing = ["none"] * len(either[3:])
    rounded, exact = (
        zip(*(use_cells(side, spelt)[3:] if side else nothing for side in change), strict=True)
        for spelt in (rounded_amount, format_amount)
    )
    cells = []
    for short, whole in zip(rounded, exact, strict=True):
        # Rounding must not hide a change.
        is_hidden = short[0] == short[1] and whole[0] != whole[1]
        cells.append(" → ".join(dict.fromkeys(whole if is_hidden else short)))
    return [*either[:3], *cells]


def verdict_sentences(comparison: Comparison) -> Iterator[str]:
    scenarios: dict[tuple[str, str], list[str]] = {}
    for check, scope, scenario, old, new in comparison.verdicts:
        place = f" in {scope.namespace}" if scope.namespace else ""
        what = f"{check.title} for {scope.workload}" if scope.workload else check.title + place
        scenarios.setdefault((what, f"{old or 'none'} → {new or 'none'}"), []).append(scenario)
    for (what, outcome), names in scenarios.items():
        when = "" if what == RehearsalCheck.title else f" at {', '.join(names)}"
        yield f"{what}{when}: {outcome}"
