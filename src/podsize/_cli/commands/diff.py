"""`podsize diff`."""

import click

from podsize._app.commands.diff.comparing import Diff
from podsize._app.commands.diff.reading import diff_paths, diff_since
from podsize._app.gaps import require_compared
from podsize._app.run import Run
from podsize._cli.options import fail_on_option, output_option, planning_options, stop_if_broken
from podsize._cli.output import (
    FailOn,
    exit_status,
    output_width,
    print_json,
    print_lines,
    print_text,
)
from podsize._model.findings.finding import Finding
from podsize._reports.annotations import github_annotations, sarif
from podsize._reports.diff.comment import diff_markdown
from podsize._reports.diff.json_output import diff_json
from podsize._reports.diff.text import diff_lines
from podsize._reports.diff.wording import summary


@click.command("diff")
@planning_options
@click.option("--base", metavar="REV", help="Compare the working tree with this git revision.")
@click.option("--live", is_flag=True, help="Compare what runs with the paths, to show drift.")
@fail_on_option
@output_option("table", "json", "markdown", "sarif", "github")
def command(run: Run, base: str | None, live: bool, fail_on: FailOn, output: str) -> int:
    """Show how a change moves sizes, costs, quotas, verdicts and findings.

    Give two paths, OLD and NEW, or any paths and --base or --live. Each side has its own policy.
    --class, --memory and --request apply to the new side. Only new findings can fail it, and
    a source that the change breaks is a new error.

    \b
    Examples:
      podsize diff k8s/ --base origin/main -o markdown
      podsize diff k8s/ --live --cluster
      podsize diff overlays/staging overlays/production
      podsize diff k8s/ k8s/ --request web:cpu=2
    """
    # These tell of the environments that do not change, too.
    plans_all = output == "json" or run.is_whole or "not-counted" in fail_on
    diff = _diff(run, base, live=live, plans_all=plans_all)
    findings = [finding for each in diff.comparisons for finding in each.new_findings]
    _print(diff, findings, output, is_whole=run.is_whole)
    stop_if_broken(diff.problems)
    status = exit_status(findings, fail_on, diff.uncounted)
    if not (status or diff.is_partial):
        require_compared(diff.analyses)
    return status


def _diff(run: Run, base: str | None, *, live: bool, plans_all: bool) -> Diff:
    paths = run.spec.paths
    if live and base is not None:
        raise click.UsageError("--live and --base each name the old side. Give one of them.")
    has_sides = run.has_paths if live or base is not None else len(paths) == 2
    if not has_sides:
        raise click.UsageError(
            "Give two paths, OLD and NEW, or any paths and --base REV or --live."
        )
    if live:
        from podsize._app.commands.diff.drift import diff_live

        return diff_live(run)
    if base is None and set(paths) == {"-"}:
        raise click.UsageError("Only one of OLD and NEW can be standard input.")
    return diff_paths(run) if base is None else diff_since(base, run, plans_all=plans_all)


def _print(diff: Diff, findings: list[Finding], output: str, *, is_whole: bool) -> None:
    comparisons = diff.comparisons
    caveat = summary(comparisons) if any(each.uncounted for each in comparisons) else None
    match output:
        case "json":
            print_json(diff_json(comparisons))
        case "sarif":
            print_json(sarif(findings, diff.analyses, caveat))
        case "github":
            print_text(github_annotations(findings, caveat))
        case "markdown":
            print_text(diff_markdown(comparisons))
        case _:
            print_lines(diff_lines(comparisons, output_width(), is_whole=is_whole))
