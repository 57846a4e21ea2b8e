"""`podsize plan`."""

import click

from podsize._cli.options import Run, fail_on_option, output_option, planning_options
from podsize._cli.output import exit_status
from podsize._cli.plan_formats import FORMATS, print_plan
from podsize._model.findings import Severity


@click.command("plan")
@planning_options
@click.option("--explain", is_flag=True, help="Show where each value comes from.")
@fail_on_option
@output_option(*FORMATS)
def command(run: Run, explain: bool, fail_on: Severity, output: str) -> int:
    """Show what each container really gets, and whether it fits.

    PATH is a file, a folder, or - for standard input. Nothing is changed.

    \b
    Examples:
      podsize plan k8s/ --explain
      podsize plan k8s/ --request 'web/*:cpu=300m,memory=1Gi'
      helm template ./chart | podsize plan - -o json
    """
    analysis = run.analyse()
    print_plan(analysis, output, run.policy, explain=explain, skipped=run.inputs.skipped)
    return exit_status(analysis.findings, fail_on)
