"""Printing plans in the format that `-o` names. Only that format's module is imported."""

from collections.abc import Sequence

from podsize._app.planning import EnvironmentPlan
from podsize._cli.output import output_width, print_findings, print_json, print_lines, print_text
from podsize._reports.plan import overview

FORMATS = ("table", "json", "markdown", "csv", "sarif", "github", "html")


def print_plans(
    plans: Sequence[EnvironmentPlan],
    output: str,
    *,
    explain: bool,
    room: int | None,
    next_step: str,
) -> None:
    """The table takes at most `room` rows. With None, it holds everything."""
    analyses, policy = [plan.analysis for plan in plans], plans[0].policy
    prices = policy.prices if policy else None
    findings = [finding for analysis in analyses for finding in analysis.findings]
    caveat = overview.summary(analyses) if overview.is_partial(analyses) else None
    match output:
        case "json":
            from podsize._reports.plan.json_output import plan_json

            print_json(plan_json(*analyses, gather=iter))
        case "markdown":
            from podsize._reports.plan.comment import plan_markdown

            print_text(plan_markdown(analyses, prices))
        case "csv":
            from podsize._reports.plan.csv_output import plan_csv

            print_text(plan_csv(analyses))
            print_findings([finding for finding in findings if finding.severity != "info"])
            print_lines([caveat] if caveat else [], err=True)
        case "sarif":
            from podsize._reports.annotations import sarif

            print_json(sarif(findings, analyses, caveat))
        case "github":
            from podsize._reports.annotations import github_annotations

            print_text(github_annotations(findings, caveat))
        case "html":
            from podsize._reports.html.pages import plan_html

            print_text(plan_html(analyses, prices))
        case _:
            from podsize._reports.plan.screen import one_screen, whole_plan

            width, skipped = output_width(), plans[0].environment.contents.skipped
            if room is None:
                print_lines(whole_plan(analyses, width, prices, explain=explain, skipped=skipped))
            else:
                print_lines(
                    one_screen(
                        analyses, width, prices, room=room, next_step=next_step, skipped=skipped
                    )
                )
