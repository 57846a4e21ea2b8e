"""`podsize verify`."""

import click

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
    print_json,
    print_lines,
    print_text,
)
from podsize._cli.usage_options import check_inputs, usage_options
from podsize._model.objects.selectors import Selector
from podsize._reports.verify.json_output import verify_json
from podsize._reports.verify.text import verify_lines, verify_markdown


@click.command("verify")
@usage_options
@selector_option
@click.option("--write", is_flag=True, help="Restore what hurt, and put a floor in the policy.")
@click.option("--diff", "show_diff", is_flag=True, help="Write nothing; print what would change.")
@planning_options
@fail_on_option
@output_option("table", "json", "markdown")
def command(
    run: Run,
    usage: UsageSpec,
    selector: Selector | None,
    write: bool,
    show_diff: bool,
    fail_on: FailOn,
    output: str,
) -> int:
    """Find the resizes that ran, and say whether each one hurt.

    It exits with 1 if one hurt and is still in force. With no PATH it checks every container that
    was measured.

    \b
    Examples:
      podsize verify --prometheus http://localhost:9090
      podsize verify k8s/ --prometheus http://localhost:9090 --diff
      podsize verify k8s/ --prometheus http://localhost:9090 --write
    """
    check_inputs(run, usage, selector, output, write=write, show_diff=show_diff)
    if run.overrides:
        raise click.UsageError(
            "verify judges what ran, so it takes no --class, --memory or --request."
        )
    from podsize._app.commands.verifying import verify

    if edits_files := write or show_diff:
        from podsize._app.commands.writing import undo_interrupted_write

        undo_interrupted_write(run, dry_run=show_diff)
    result, plans, policy_edits = verify(run, usage, selector or (), for_writing=edits_files)
    if output == "json":
        print_json(verify_json(result))
    elif output == "markdown":
        print_text(verify_markdown(result))
    else:
        lines = verify_lines(result, output_width(), is_writing=edits_files, is_whole=run.is_whole)
        print_lines(lines, err=show_diff)
    stop_if_broken(run.problems if run.has_paths else ())
    if plans:
        from podsize._cli.writing import write_changes

        write_changes(run, plans, show_diff=show_diff, also=policy_edits)
    elif edits_files:
        print_lines(["Nothing to change."], err=True)
    return int(result.still_hurting > 0) or exit_status(result.findings, fail_on, result.uncounted)
