"""`podsize recommend`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import click

from podsize._app.gaps import require_read
from podsize._app.run import Run
from podsize._app.usage import UsageSpec
from podsize._cli.options import (
    fail_on_option,
    output_option,
    planning_options,
    selector_option,
    stop_if_broken,
)
from podsize._cli.output import (
    FailOn,
    exit_status,
    output_width,
    print_findings,
    print_json,
    print_lines,
    print_text,
)
from podsize._cli.usage_options import check_inputs, usage_options
from podsize._model.objects.selectors import Selector
from podsize._model.results.recommendation import STRATEGY_NAMES, Advice, StrategyName
from podsize._model.wording import counted, some_of
from podsize._reports.recommend.comment import recommend_markdown
from podsize._reports.recommend.csv_output import recommend_csv
from podsize._reports.recommend.json_output import recommend_json
from podsize._reports.recommend.table import advice_lines, taken_lines
from podsize._reports.text import printable

if TYPE_CHECKING:
    from podsize._app.commands.recommending import Recommended


@click.command("recommend")
@usage_options
@click.option(
    "--strategy",
    type=click.Choice(STRATEGY_NAMES),
    default="default",
    show_default=True,
    help="podsize's own rule; the same with a memory limit far above it; or the VPA's or KRR's.",
)
@selector_option
@click.option("--group-by", metavar="LABEL", help="Total the savings for each value of this label.")
@click.option(
    "--max-step",
    type=click.IntRange(1, 100),
    metavar="PERCENT",
    help="Cut no request by more than this at a time.",
)
@click.option("--write", is_flag=True, help="Apply the safe advice to the source files.")
@click.option("--diff", "show_diff", is_flag=True, help="Write nothing; print what would change.")
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if advice is pending.")
@click.option(
    "--include-review",
    is_flag=True,
    help="Let --write, --diff and --check take the advice that is for review too.",
)
@planning_options
@fail_on_option
@output_option("table", "json", "csv", "markdown", "html")
def command(
    run: Run,
    usage: UsageSpec,
    strategy: StrategyName,
    selector: Selector | None,
    group_by: str | None,
    max_step: int | None,
    write: bool,
    show_diff: bool,
    check: bool,
    include_review: bool,
    fail_on: FailOn,
    output: str,
) -> int:
    """Size containers from real usage, and backtest the advice.

    Requests follow usage, and no limit is lowered. The advice is what the cluster would admit, and
    leaves HPAs scaling as they do now. With no PATH it sizes what runs in --cluster or --existing,
    or else every container that was measured.

    \b
    Examples:
      podsize recommend k8s/ --prometheus http://localhost:9090
      podsize recommend k8s/ --prometheus http://localhost:9090 --diff
      podsize recommend k8s/ --prometheus http://localhost:9090 --write
      podsize recommend --usage usage.csv.gz --strategy krr -o json
    """
    check_inputs(run, usage, selector, output, write=write, show_diff=show_diff)
    edits_files = write or show_diff
    if check and write:
        raise click.UsageError("--check writes nothing, so it cannot go with --write.")
    if not (run.has_paths or run.spec.knows_cluster):
        if check:
            raise click.UsageError(
                "--check needs a PATH, --cluster or --existing for today's sizes."
            )
        if run.overrides:
            raise click.UsageError("--class, --memory and --request need a PATH.")
        if group_by is not None:
            raise click.UsageError(
                "--group-by needs a PATH, --cluster or --existing for the labels."
            )
    if group_by is not None and not re.fullmatch(r"[\w./-]+", group_by):
        raise click.UsageError("--group-by takes the name of one label, such as team.")
    from podsize._app.commands.recommending import AdviceSpec, as_written, recommend

    if edits_files:
        from podsize._app.commands.writing import undo_interrupted_write

        undo_interrupted_write(run, dry_run=show_diff)
    spec = AdviceSpec(
        strategy, selector or (), max_step, edits_files or check, include_review, group_by
    )
    result = recommend(run, usage, spec, for_writing=edits_files)
    if show_diff and run.is_whole:
        run.listener.findings(result.advice.findings)
    elif edits_files and output == "table" and not run.is_whole:
        _print_taken(run, result.advice, as_written(result, spec, fail_on), show_diff=show_diff)
    else:
        _print(run, result, output, "" if edits_files else _next_step(run, result.advice))
    stop_if_broken(run.problems if run.has_paths else ())
    uncounted = [entry for each in result.analyses for entry in each.uncounted]
    status = exit_status(result.advice.findings, fail_on, uncounted)
    if result.to_write:
        from podsize._cli.writing import write_changes

        status = write_changes(run, result.to_write, show_diff=show_diff) or status
    elif edits_files:
        print_lines(["No file was changed, because of the errors found."], err=True)
    if spec.is_acted_on and not include_review and (left := _for_review(result.advice)):
        text = f"Left for review: {some_of(left)}. To take that too, add --include-review."
        print_lines([printable(text)], err=True)
    return (_check(run, result.advice, include_review=include_review) if check else 0) or status


def _for_review(advice: Advice) -> list[str]:
    sizes = (each for each in advice.recommendations if each.is_pending and each.change == "review")
    return [
        *(f"{each.namespace}/{each.workload}/{each.container}" for each in sizes),
        *(f"{each.field} of {each.namespace}/{each.workload}" for each in advice.replicas),
    ]


def _check(run: Run, advice: Advice, *, include_review: bool) -> int:
    changing = [each for each in advice.recommendations if each.is_pending]
    if include_review:
        pending = len(changing) + sum(each.edit is not None for each in advice.replicas)
    else:
        pending = sum(each.change == "safe" for each in changing)
    if not pending:
        require_read(run.environments, run.policy)
    text = f"Advice is pending for {counted(pending, 'container')}."
    print_lines([text if pending else "No advice is pending."], err=True)
    return int(pending > 0)


def _print_taken(run: Run, advice: Advice, taken: Advice, *, show_diff: bool) -> None:
    """A diff shows the sizes itself, so it needs only the findings."""
    if show_diff:
        run.listener.findings(taken.findings)
    else:
        print_lines(taken_lines(advice, taken, output_width()))


def _next_step(run: Run, advice: Advice) -> str:
    changing = [each for each in advice.recommendations if each.is_pending]
    if any(finding.severity == "error" for finding in advice.findings):
        return "Next: fix the errors above. Until then, --write changes nothing."
    if not (changing or advice.replicas):
        return ""
    flags = "--diff" if any(e.change == "safe" for e in changing) else "--diff --include-review"
    if not run.has_paths:
        return f"Next: give the PATH of the manifests and {flags}, to see the change."
    return f"Next: add {flags} to see the change, which --write applies."


def _print(run: Run, result: Recommended, output: str, next_step: str) -> None:
    advice, parts = result.advice, result.parts
    if output == "table":
        width, is_whole = output_width(), run.is_whole
        print_lines(advice_lines(advice, parts, width, is_whole=is_whole, next_step=next_step))
    elif output == "json":
        print_json(recommend_json(advice, list(zip(parts, result.analyses, strict=False))))
    elif output == "markdown":
        print_text(recommend_markdown(advice))
    elif output == "csv":
        print_text(recommend_csv(advice))
        print_findings(advice.findings)
    else:
        from podsize._reports.html.pages import recommend_html

        print_text(recommend_html(advice, parts))
