"""The pages of a plan and of advice. Every value passes through Jinja's escaping."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from podsize._model.findings.finding import Finding
from podsize._model.policy.spec import Prices
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import Advice
from podsize._model.results.totals import totals_of
from podsize._model.values.amounts import human_amount, spoken_amount
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import SCENARIOS
from podsize._model.version import __version__
from podsize._model.wording import counted
from podsize._reports import phrases
from podsize._reports.checks.nodes import pools_cost
from podsize._reports.checks.queues import queued_cells
from podsize._reports.checks.rehearsal import rehearsal_details
from podsize._reports.checks.views import view_of
from podsize._reports.environments import across_environments, uncounted_row
from podsize._reports.findings_text import tally
from podsize._reports.html import picture
from podsize._reports.html.charts import usage_chart
from podsize._reports.plan import overview
from podsize._reports.plan.explanation import explain_values, pod_sentences, workload_sentences
from podsize._reports.recommend import phrases as advice_phrases
from podsize._reports.text import printable
from podsize._reports.times import day

PAGE_SIZE = 200
"""The rows of a table that show at first. The others are in the file, and the filter finds them."""


def plan_html(analyses: Sequence[Analysis], prices: Prices | None) -> str:
    findings = [finding for analysis in analyses for finding in analysis.findings]
    by_key: dict[tuple[str | None, Key | None], list[Finding]] = defaultdict(list)
    for finding in findings:
        by_key[finding.environment, finding.key].append(finding)
    return _render(
        "plan.html",
        tuple(across_environments(findings)),
        analyses=overview.in_order(analyses),
        overview=overview,
        picture=picture,
        uncounted=[uncounted_row(entry) for analysis in analyses for entry in analysis.uncounted],
        prices=prices,
        totals_of=totals_of,
        pod_sets_of=lambda analysis: [(w, s) for w in analysis.workloads for s in w.pod_sets],
        findings_of=lambda analysis, workload: by_key[analysis.environment, workload.key],
        explain_values=explain_values,
        pod_sentences=pod_sentences,
        workload_sentences=workload_sentences,
    )


def recommend_html(advice: Advice, parts: Sequence[Advice] = ()) -> str:
    """Return the page. `parts` holds the advice for each environment."""
    return _render(
        "recommend.html",
        advice.findings,
        advice=advice,
        parts=parts,
        changes=sum(each.changes for each in advice.recommendations),
        usage_chart=usage_chart,
        advice_phrases=advice_phrases,
    )


def _render(name: str, findings: tuple[Finding, ...], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("podsize._reports.html"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(day=day, percent=_percent)
    environment.globals.update(
        phrases=phrases,
        human=human_amount,
        spoken=spoken_amount,
        counted=counted,
        scenarios=SCENARIOS,
        page_size=PAGE_SIZE,
        share=_share,
        view_of=view_of,
        pools_cost=pools_cost,
        queued_cells=queued_cells,
        rehearsal_details=rehearsal_details,
    )
    assets = files("podsize._reports.html") / "templates"
    script, style = (assets.joinpath(f"report.{end}").read_text("utf-8") for end in ("js", "css"))
    return environment.get_template(name).render(
        values,
        findings=findings,
        tally=tally(findings),
        tone=next((f.severity for f in findings if f.severity != "info"), "good"),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
        version=__version__,
    )


def _share(part: int, whole: int) -> float:
    """Return a share in percent, at most 999. Any part of a whole of zero counts as 999."""
    return min(part * 1000 // whole, 9990) / 10 if whole else 999.0 * (part > 0)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
