"""Printing a plan in the format that `-o` names. Only that format's module is imported."""

from podsize._app.planning import EnvironmentPlan
from podsize._cli.output import output_width, print_findings, print_json, print_lines, print_text

FORMATS = ("table", "json", "markdown", "csv", "sarif", "github", "html")


def print_plan(plan: EnvironmentPlan, output: str, *, explain: bool) -> None:
    analysis, prices = plan.analysis, plan.policy.prices if plan.policy else None
    match output:
        case "json":
            from podsize._reports.plan.json_output import plan_json

            print_json(plan_json(analysis, iter))
        case "markdown":
            from podsize._reports.plan.exports import plan_markdown

            print_text(plan_markdown(analysis, prices))
        case "csv":
            from podsize._reports.plan.exports import plan_csv

            print_text(plan_csv(analysis))
            print_findings([finding for finding in analysis.findings if finding.severity != "info"])
        case "sarif":
            from podsize._reports.annotations import sarif

            print_json(sarif(analysis.findings))
        case "github":
            from podsize._reports.annotations import github_annotations

            print_text(github_annotations(analysis.findings))
        case "html":
            from podsize._reports.html import plan_html

            print_text(plan_html(analysis, prices))
        case _:
            from podsize._reports.plan.table import plan_lines

            skipped = plan.environment.contents.skipped
            print_lines(
                plan_lines(analysis, output_width(), prices, explain=explain, skipped=skipped)
            )
