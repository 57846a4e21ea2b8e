"""A comparison for people: in the terminal, and as a pull-request comment."""

from collections import Counter
from collections.abc import Iterator, Sequence

from podsize._model.findings.codes import WhatRuns
from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import Prices
from podsize._model.results.comparison import (
    Comparison,
    FieldChange,
    QueueChange,
    QuotaChange,
    TotalsChange,
    UncountedChange,
    ValueChange,
    WorkloadChange,
)
from podsize._model.results.fit import RehearsalCheck
from podsize._model.values.amounts import CPU, MEMORY, format_amount, rounded_amount, spoken_amount
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import counted
from podsize._reports import markdown
from podsize._reports.checks.queues import USE_HEADER, use_cells
from podsize._reports.environments import across_environments, uncounted_row
from podsize._reports.phrases import money, resource_order
from podsize._reports.text import (
    SCREEN_LINES,
    Row,
    finding_lines,
    heading,
    table,
    tally,
    wrapped,
)

_SHOWN: tuple[Scenario, ...] = ("declared", "max")
_UNSEEN = "Changed, but not counted"
_MOST_IN_FULL = 20
_LEGEND = "What runs → what Git has. A sync undoes the difference, so commit what should stay."
_LIVE_STATUS = {"added": "in Git, and not in the cluster", "removed": "runs, and is not in Git"}


def diff_lines(comparisons: Sequence[Comparison], width: int) -> Iterator[str]:
    is_named = comparisons[0].environment is not None
    ordered = sorted(comparisons, key=lambda each: not each.has_changes)
    if is_named:
        for each in ordered:
            yield from wrapped(f"{_name(each)}: {summary([each])}", width, 0, 2)
        yield ""
    details: list[str] = []
    for each in (each for each in ordered if each.has_changes):
        if len(comparisons) > 1:
            details += heading(f"== {'Environment ' * bool(each.environment)}{_name(each)} =="), ""
        details += _environment_lines(each, width)
    text = summary(comparisons)
    answer = wrapped(f"{text[0].upper()}{text[1:]}.", width)
    if len(details) > SCREEN_LINES and not is_named:
        yield from (*answer, "")
    yield from (*details, *answer)


def _name(comparison: Comparison) -> str:
    return comparison.environment or "In no environment"


def _environment_lines(comparison: Comparison, width: int) -> Iterator[str]:
    if comparison.is_live and (comparison.workloads or comparison.quotas):
        yield from (*wrapped(_LEGEND, width), "")
    for change in comparison.workloads:
        yield heading(str(change.key))
        for sentence in [*_sentences(change, comparison), *_effects(change, comparison.prices)]:
            yield from wrapped(sentence, width, 2, 2)
    for quota in comparison.quotas:
        yield heading(str(quota.key))
        yield from (line for text in _quota_sentences(quota) for line in wrapped(text, width, 2, 2))
    if comparison.workloads or comparison.quotas:
        yield ""
    if comparison.namespaces:
        header, rows = _namespace_table(comparison)
        yield from table([h.upper() for h in header], map(Row, rows), width, range(2, len(header)))
        yield ""
    if comparison.queues:
        uses = (Row(_queue_cells(change)) for change in comparison.queues)
        yield from (*table([h.upper() for h in USE_HEADER], uses, width, range(3, 8)), "")
    if comparison.verdicts:
        yield heading("Verdicts")
        yield from (line for text in _verdicts(comparison) for line in wrapped(text, width, 2, 2))
        yield ""
    for title, findings in (
        ("New", _new_findings(comparison)),
        ("Fixed", comparison.fixed_findings),
    ):
        if findings:
            yield from (heading(f"{title} findings"), *finding_lines(findings, width), "")
    yield from _unseen_lines(comparison.unseen, width)


def _unseen_lines(changes: Sequence[UncountedChange], width: int) -> Iterator[str]:
    if not changes:
        return
    yield heading(_UNSEEN)
    for cause in dict.fromkeys(change.entry.cause for change in changes):
        yield from wrapped(f"As {cause}:", width, 2)
        for entry, values in (each for each in changes if each.entry.cause == cause):
            detail = f": {entry.detail}" if entry.detail else ""
            yield from wrapped(entry.subject + detail, width, 4, 4)
            yield from (line for v in values for line in wrapped(_value(v), width, 6, 2))
    yield ""


def diff_markdown(comparisons: Sequence[Comparison]) -> str:
    title = [f"### podsize: {summary(comparisons)}"]
    if comparisons[0].environment is None:
        return markdown.document(title, *_sections(comparisons[0]))
    ordered = sorted(comparisons, key=lambda each: not each.has_changes)
    rows = ([_name(each), summary([each])] for each in ordered)
    details = (
        [f"#### {markdown.escape(_name(each))}"]
        + [line for section in _sections(each) if section for line in ("", *section)]
        for each in ordered[:_MOST_IN_FULL]
        if each.has_changes
    )
    return markdown.document(title, markdown.table(("Environment", "Change"), rows), *details)


def _sections(comparison: Comparison) -> list[Sequence[str]]:
    header, rows = _namespace_table(comparison)
    workloads = (
        [
            str(change.key),
            "; ".join(_sentences(change, comparison)),
            "; ".join(_effects(change, comparison.prices)),
        ]
        for change in comparison.workloads
    )
    # One workload's effect is also its namespace's.
    namespaces = rows if len(comparison.workloads) > 1 else []
    verdicts = (f"- {markdown.escape(text)}" for text in _verdicts(comparison))
    quotas = ([str(each.key), "; ".join(_quota_sentences(each))] for each in comparison.quotas)
    return [
        markdown.titled("New findings", markdown.finding_items(_new_findings(comparison))),
        markdown.table(
            ("Workload", "Running → Git" if comparison.is_live else "Change", "Requests"), workloads
        ),
        markdown.table(("Quota, queue or LimitRange", "Change"), quotas),
        markdown.table(header, namespaces, range(2, len(header))),
        markdown.table(USE_HEADER, map(_queue_cells, comparison.queues), range(3, 8)),
        markdown.titled("Verdicts", verdicts),
        markdown.titled("Fixed findings", markdown.finding_items(comparison.fixed_findings)),
        markdown.table((_UNSEEN, "Change", "Why", "Where"), _unseen_rows(comparison.unseen)),
    ]


def _unseen_rows(changes: Sequence[UncountedChange]) -> Iterator[list[str]]:
    """Give each value its own row, because paths are long and a cell's text is cut."""
    for entry, values in changes:
        subject, reason, place = uncounted_row(entry)
        first, *others = [*map(_value, values)] or ["no size that podsize can read"]
        yield [subject, first, reason, place]
        yield from (["", text, "", ""] for text in others)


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
    if new := across_environments(f for each in comparisons for f in _new_findings(each)):
        parts.append(f"new: {tally(new)}")
    if fixed := across_environments(f for each in comparisons for f in each.fixed_findings):
        parts.append(f"fixed: {tally(fixed)}")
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


def _new_findings(comparison: Comparison) -> list[Finding]:
    """The changes themselves tell of drift. Its findings are for gates and annotations."""
    return [each for each in comparison.new_findings if each.code != WhatRuns.DRIFT.slug]


def _sentences(change: WorkloadChange, comparison: Comparison) -> list[str]:
    if change.status != "changed":
        return [_LIVE_STATUS[change.status] if comparison.is_live else change.status]
    names = {(field.pod_set, field.field): field for field in change.fields}
    sentences = []
    for field in change.fields:
        declared = names.get((field.pod_set, "count.declared"))
        is_count = field.field.startswith("count.") and field is not declared
        # Counts that merely follow another one say nothing new.
        follows = is_count and declared and declared[3:] == field[3:]
        if not follows and not (
            field.field == "count.rollout" and (field.pod_set, "count.max") in names
        ):
            sentences.append(f"{_label(field)} {field.old or 'none'} → {field.new or 'none'}")
    return sentences or ["its pods' overhead or pod-level values changed"]


def _quota_sentences(change: QuotaChange) -> list[str]:
    if change.status == "changed":
        return list(map(_value, change.values))
    return [change.status, *(f"{each.field} {each.new or each.old}" for each in change.values)]


def _value(change: ValueChange) -> str:
    place = f" in {change.source}" if change.source else ""
    return f"{change.field} {change.old or 'none'} → {change.new or 'none'}{place}"


def _label(field: FieldChange) -> str:
    name = field.field
    if name.startswith("count."):
        name = "pods" if name == "count.declared" else f"pods at {name.removeprefix('count.')}"
    role = None if field.pod_set == "main" else field.pod_set
    return " ".join(filter(None, (role, field.container, name)))


def _effects(change: TotalsChange, prices: Prices | None) -> Iterator[str]:
    earlier: list[str] = []
    for scenario in _SHOWN:
        old, new = change.old[scenario].requests, change.new[scenario].requests
        differences = {
            r: new.get(r, 0) - old.get(r, 0) for r in sorted({*old, *new}, key=resource_order)
        }
        parts = [f"{r} {_signed(r, amount)}" for r, amount in differences.items() if amount]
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
    return [
        "Namespace",
        "Scenario",
        "Pods",
        "CPU",
        "Memory",
        *(["A month"] if prices else []),
    ], rows


def _queue_cells(change: QueueChange) -> list[str]:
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


def _verdicts(comparison: Comparison) -> Iterator[str]:
    scenarios: dict[tuple[str, str], list[str]] = {}
    for check, scope, scenario, old, new in comparison.verdicts:
        place = f" in {scope.namespace}" if scope.namespace else ""
        what = f"{check.title} for {scope.workload}" if scope.workload else check.title + place
        scenarios.setdefault((what, f"{old or 'none'} → {new or 'none'}"), []).append(scenario)
    for (what, outcome), names in scenarios.items():
        when = "" if what == RehearsalCheck.title else f" at {', '.join(names)}"
        yield f"{what}{when}: {outcome}"
