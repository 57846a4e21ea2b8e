"""Descriptions of advice that several formats share."""

from collections.abc import Callable, Iterator

from podsize._model.objects.pod import SIDES, Resources, Side
from podsize._model.results.fit import RehearsalCheck
from podsize._model.results.recommendation import (
    Advice,
    Recommendation,
    ReplicaAdvice,
    Savings,
    TotalScore,
)
from podsize._model.values.amounts import CPU, MEMORY, WHOLE, spoken_amount
from podsize._model.wording import counted
from podsize._reports.environments import not_counted_phrase
from podsize._reports.phrases import amount_or_dash, money
from podsize._reports.times import moment

GROUP_COLUMNS = ("Containers", "To resize", "For review", "Saves")


def workload_title(each: Recommendation) -> str:
    name = f"{each.kind}/{each.workload}" if each.kind else each.workload
    return name if each.pod_set == "main" else f"{name} {each.pod_set}"


def namespace_title(each: Recommendation | ReplicaAdvice) -> str:
    return f"{each.namespace} ({each.environment})" if each.environment else each.namespace


def size_cells(each: Recommendation) -> list[str]:
    """Return the cells of `SIZE_HEADER`. A value that changes shows as old → new."""

    def spelt(size: Resources | None, side: Side, resource: str) -> list[str]:
        return [amount_or_dash(size.side(side), resource)] if size else []

    return [
        " → ".join(dict.fromkeys(spelt(each.current, side, r) + spelt(each.recommended, side, r)))
        or "-"
        for r in (CPU, MEMORY)
        for side in SIDES
    ]


def target_cell(each: Recommendation) -> str:
    return ", ".join(f"{t.resource} {t.current}% → {t.recommended}%" for t in each.targets) or "-"


def saving_cell(each: Recommendation) -> str:
    return _saved(each.saving)


def replica_sentences(advice: Advice) -> Iterator[tuple[str, str]]:
    """Yield each change of an autoscaler's bound, and why."""
    for each in advice.replicas:
        title = f"{each.kind}/{each.workload} in {namespace_title(each)}"
        saved = _saved(each.saving).replace(", ", " and ")
        per = "a month" if each.saving.monthly is not None else "at today's size"
        yield (
            f"{title}: {each.field} {each.current:,} → {each.recommended:,} in {each.autoscaler}",
            each.reason + f" That saves {saved} {per}." * (saved != "-"),
        )


def group_rows(advice: Advice) -> Iterator[list[str]]:
    """Yield each value of the label, then the cells of `GROUP_COLUMNS`."""
    for each in advice.groups:
        counts = (f"{count:,}" for count in (each.containers, each.to_resize, each.for_review))
        yield ["(no label)" if each.value is None else each.value, *counts, _saved(each.savings)]


def _saved(saving: Savings | None) -> str:
    """Word the saving, in money if there are prices. It is negative if more is needed."""
    if not saving or saving.current == saving.recommended:
        return "-"
    if saving.monthly is not None:
        return money(saving.monthly, saving.currency or "")
    return ", ".join(
        "-" * (saved < 0)
        + spoken_amount(resource, abs(saved))
        + " CPU" * (resource == CPU and abs(saved) < WHOLE)
        for resource in (CPU, MEMORY)
        if (saved := saving.saved(resource))
    )


def describe_nodes(nodes: tuple[int | None, int | None]) -> str:
    return " → ".join("unknown" if count is None else f"{count:,}" for count in nodes)


def describe_node_cost(savings: Savings) -> str:
    costs = (f"{float(cost):,.2f}" for cost in savings.node_cost or ())
    return f"{' → '.join(costs)} {savings.currency}"


def describe_history(advice: Advice) -> str:
    if not advice.end:
        return f"Strategy {advice.strategy}, with no usage."
    days = (advice.end - advice.start) / 86400
    return f"Strategy {advice.strategy}, on {days:.1f} days of usage up to {moment(advice.end)}."


def describe_counts(advice: Advice) -> str:
    every = advice.recommendations
    changed = sum(each.changes for each in every)
    unadvised = sum(each.recommended is None for each in every)
    verb = "to resize" if any(each.current for each in every) else "sized"
    for_review = sum(each.change == "review" for each in every)
    rest = f" ({for_review:,} for review)" if for_review else ""
    rest += f", {unadvised:,} without advice" if unadvised else ""
    rest += not_counted_phrase(advice.uncounted)
    return f"{counted(len(every), 'container')}: {changed:,} {verb}{rest}."


def describe_review_savings(advice: Advice) -> str:
    """A plain write leaves this part out, so a total must not promise it without a word."""
    if (saved := _saved(advice.review_savings)) == "-":
        return ""
    return f"This includes the advice for review, which saves {saved.replace(', ', ' and ')}."


def describe_savings(advice: Advice) -> str:
    if not (savings := advice.savings):
        return ""

    def change(resource: str) -> str:
        old, new = savings.current[resource], savings.recommended[resource]
        before, after = spoken_amount(resource, old), spoken_amount(resource, new)
        if before == after:
            return f"stay at {'about ' * (old != new)}{before}"
        share = f" ({(new - old) / old:+.0%})" if 0 < old <= 100 * abs(new - old) else ""
        return f"go from {before} to {after}{share}"

    text = f"CPU requests {change(CPU)}, and memory requests {change(MEMORY)}."
    if savings.monthly:
        amount = money(abs(savings.monthly), savings.currency or "")
        text += f" That {'saves' if savings.monthly > 0 else 'adds'} {amount} a month."
    if savings.nodes:
        cost = f", for {describe_node_cost(savings)} a month" if savings.node_cost else ""
        text += f" Nodes needed: {describe_nodes(savings.nodes)}{cost}."
    return f"{text} {describe_review_savings(advice)}".rstrip()


BACKTEST_METHOD = "Sized from the first half of each history, and scored on the second."

_FIGURES: dict[str, tuple[Callable[[TotalScore], float | None], str]] = {
    "CPU reserved ÷ p95": (lambda score: score.cpu_reserved, ".2f"),
    "CPU demand above the request, by count": (lambda score: score.cpu_above_by_count, ".1%"),
    "CPU demand above the request, by size": (lambda score: score.cpu_above, ".1%"),
    "Memory reserved ÷ peak": (lambda score: score.memory_reserved, ".2f"),
    "Memory overrun, by count": (lambda score: score.overrun_by_count, ".1%"),
    "Memory overrun, by size": (lambda score: score.overrun_by_size, ".1%"),
    "Days with a memory overrun": (lambda score: score.overrun_days, ","),
    "Containers scored": (lambda score: score.containers, ","),
}


def backtest_rows(advice: Advice) -> Iterator[list[str]]:
    """Yield each figure's name, its value for the current sizes and its value for the strategy."""
    if not advice.recommended_score:
        return
    scores = advice.current_score, advice.recommended_score
    for name, (figure, spec) in _FIGURES.items():
        values = (figure(score) if score else None for score in scores)
        yield [name, *("-" if value is None else format(value, spec) for value in values)]


def fit_rows(advice: Advice) -> Iterator[list[str]]:
    """Yield each verdict's name, what it is now and what it is with the advice."""
    now, advised = (
        fit.find(RehearsalCheck) for fit in (advice.current_fit, advice.recommended_fit)
    )
    if now and advised:
        yield [now.title, now.outcome, advised.outcome]
    for old in advice.current_fit.checks:
        if new := advice.recommended_fit.find(type(old)):
            yield from (
                [f"{old.title} at {s}", v, new.verdicts[s]] for s, v in old.verdicts.items()
            )
