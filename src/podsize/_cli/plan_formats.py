"""Printing a plan in the format that `-o` names."""

from podsize._cli.output import output_width, print_json, print_lines
from podsize._model.analysis import Analysis
from podsize._model.policy import PolicySpec
from podsize._reports.plan_json import plan_json
from podsize._reports.plan_table import plan_lines

FORMATS = ("table", "json")


def print_plan(
    analysis: Analysis, output: str, policy: PolicySpec | None, *, explain: bool, skipped: int
) -> None:
    if output == "json":
        print_json(plan_json(analysis))
    else:
        print_lines(plan_lines(analysis, output_width(), explain=explain, skipped=skipped))
