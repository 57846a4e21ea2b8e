"""Advice as a pull-request comment."""

from podsize._model.results.recommendation import Advice, Recommendation
from podsize._reports import markdown
from podsize._reports.phrases import SIZE_HEADER
from podsize._reports.recommend import phrases

_HEADER = ("Container", "Urgency", *SIZE_HEADER, "HPA", "Saves", "Why")


def recommend_markdown(advice: Advice) -> str:
    summary = filter(None, (phrases.describe_savings(advice), phrases.describe_history(advice)))
    changes = (_cells(each) for each in advice.recommendations if each.is_pending)
    figures = markdown.table(
        ("Figure", "Current", "Advised"), phrases.backtest_rows(advice), (1, 2)
    )
    verdicts = (row for row in phrases.fit_rows(advice) if set(row[1:]) != {"fits"})
    bounds = (f"- {markdown.escape('. '.join(each))}" for each in phrases.replica_sentences(advice))
    label = advice.groups[0].label if advice.groups else ""
    return markdown.document(
        [f"### podsize recommend: {phrases.describe_counts(advice)}"],
        [markdown.escape(" ".join(summary))],
        markdown.table((label, *phrases.GROUP_COLUMNS), phrases.group_rows(advice), range(1, 5)),
        markdown.table(_HEADER, changes, range(2, 8)),
        markdown.titled("Replicas, for review", bounds),
        markdown.titled("Findings", markdown.finding_items(advice.findings)),
        markdown.table(("Fit", "Current", "Advised"), verdicts),
        markdown.titled("Backtest", figures),
        [phrases.BACKTEST_METHOD] if figures else [],
    )


def _name(each: Recommendation) -> str:
    name = f"{phrases.namespace_title(each)}: {phrases.workload_title(each)}, {each.container}"
    return name + " (for review)" * (each.change == "review")


def _cells(each: Recommendation) -> list[str]:
    figures = *phrases.size_cells(each), phrases.target_cell(each), phrases.saving_cell(each)
    return [_name(each), each.risk, *figures, " ".join(each.reasons)]
