"""`podsize plan`."""

import os

import click
from msgspec.structs import replace

from podsize._app.gaps import require_counted
from podsize._app.planning import least_quotas
from podsize._app.run import Run
from podsize._cli.options import (
    fail_on_option,
    output_option,
    planning_options,
    require_input,
    stop_if_broken,
)
from podsize._cli.output import (
    FailOn,
    exit_status,
    print_findings,
    print_json,
    print_lines,
    print_text,
)
from podsize._cli.plan_formats import FORMATS, print_plans
from podsize._model.errors import did_you_mean
from podsize._model.findings.codes import Fitting
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._reports.text import printable


@click.command("plan")
@planning_options
@click.option("--explain", is_flag=True, help="Show where each value comes from, and a placement.")
@click.option(
    "--suggest-quota",
    is_flag=False,
    flag_value="rollout",
    metavar="[SCENARIO]",
    help="Print the least ResourceQuotas for min, declared, max or rollout. [default: rollout]",
)
@fail_on_option
@output_option(*FORMATS)
def command(
    run: Run, explain: bool, suggest_quota: str | None, fail_on: FailOn, output: str
) -> int:
    """Show what each container really gets, and whether it fits.

    PATH is a file, a folder, or - for standard input. With --cluster or --existing and no PATH,
    what is running is planned. Nothing is changed.

    \b
    Examples:
      podsize plan k8s/ --explain
      podsize plan k8s/ --cluster
      podsize plan k8s/ --request 'web/*:cpu=300m,memory=1Gi'
      podsize plan k8s/ --suggest-quota max | kubectl apply -f -
      helm template ./chart | podsize plan - -o json
    """
    if suggest_quota is not None:
        return _suggest(run, _scenario(run, suggest_quota), fail_on, output)
    require_input(run)
    plans = run.plans(probes=True)
    print_plans(plans, output, explain=explain)
    stop_if_broken(run.problems)
    analyses = [plan.analysis for plan in plans]
    require_counted(analyses)
    findings = (finding for each in analyses for finding in each.findings)
    return exit_status(findings, fail_on, [entry for each in analyses for entry in each.uncounted])


def _scenario(run: Run, word: str) -> Scenario:
    for scenario in SCENARIOS:
        if word == scenario:
            return scenario
    if not os.path.exists(word):
        hint = did_you_mean(word, SCENARIOS)
        raise click.UsageError(f"--suggest-quota: {word} is neither a scenario nor a PATH.{hint}")
    # The bare flag took the PATH after it for its value.
    run.spec = replace(run.spec, paths=(*run.spec.paths, word))
    return "rollout"


def _suggest(run: Run, scenario: Scenario, fail_on: FailOn, output: str) -> int:
    from podsize._yaml.dumping import dump_documents

    if output not in ("table", "json"):
        raise click.UsageError("--suggest-quota prints YAML, or JSON with -o json.")
    require_input(run)
    plan = run.plan(run.only_environment)
    require_counted([plan.analysis])
    suggestions = least_quotas(plan, scenario)
    quotas = [suggestion.quota for suggestion in suggestions]
    if output == "json":
        print_json({"apiVersion": "v1", "kind": "List", "items": quotas})
    else:
        print_text(dump_documents(quotas))
    # Not fitting the present quota is the reason to ask for another.
    beside_the_point = {code.slug for code in Fitting.codes() if code is not Fitting.NOT_LISTED}
    findings = [each for each in plan.analysis.findings if each.code not in beside_the_point]
    print_findings(findings)
    notes = [note for suggestion in suggestions for note in suggestion.notes]
    print_lines((printable(f"note: {note}") for note in notes), err=True)
    return exit_status(findings, fail_on, plan.analysis.uncounted)
