"""`podsize plan`."""

import os
from collections.abc import Sequence

import click
from click.core import ParameterSource
from msgspec.structs import replace

from podsize._app.gaps import require_counted
from podsize._app.planning import EnvironmentPlan, least_quotas
from podsize._app.run import Run
from podsize._cli.options import (
    fail_on_option,
    output_option,
    planning_options,
    require_input,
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
from podsize._cli.plan_formats import FORMATS, print_plans
from podsize._cli.problems import as_printed, within
from podsize._model.errors import PodsizeError, did_you_mean
from podsize._model.findings.codes import Fitting
from podsize._model.objects.selectors import Selector
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._reports.plan.next_step import next_step
from podsize._reports.text import height, printable

_SCREEN = 54
"""The rows for the table and the errors. Of 60 in all, the rest is left for notes and progress."""
_MOST_ERROR_ROWS = 12


@click.command("plan")
@planning_options
@selector_option
@click.option(
    "--name",
    "names",
    multiple=True,
    metavar="GLOB",
    help="Show only the workloads of this NAME, NAMESPACE/NAME or KIND/NAME.",
)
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
    run: Run,
    selector: Selector | None,
    names: tuple[str, ...],
    explain: bool,
    suggest_quota: str | None,
    fail_on: FailOn,
    output: str,
) -> int:
    """Show what each container really gets, and whether it fits.

    PATH is a file, a folder, or - for standard input. With --cluster or --existing and no PATH,
    what is running is planned. Nothing is changed.

    \b
    Examples:
      podsize plan k8s/ --name web --explain
      podsize plan k8s/ --cluster
      podsize plan k8s/ --request 'web/*:cpu=300m,memory=1Gi'
      podsize plan k8s/ --suggest-quota max | kubectl apply -f -
      helm template ./chart | podsize plan - -o json
    """
    if suggest_quota is not None:
        if selector or names:
            raise click.UsageError("A quota is for all workloads. Leave out --selector and --name.")
        return _suggest(run, _scenario(run, suggest_quota), fail_on, output)
    require_input(run)
    is_brief = output == "table" and not (run.is_whole or explain)
    try:
        plans = run.plans(probes=True)
    except PodsizeError as error:
        if not is_brief:
            raise
        raise PodsizeError(*within(error.args, _SCREEN)) from None
    problems = _problems(run, plans)
    if selector or names:
        from podsize._app.commands.narrowing import narrowed

        try:
            plans = narrowed(plans, selector or (), names)
        except PodsizeError as error:
            raise PodsizeError(*error.args, *run.problems) from None
    analyses = [plan.analysis for plan in plans]
    room, step = None, ""
    if is_brief:
        problems = within(problems, _MOST_ERROR_ROWS)
        room = _SCREEN - height(as_printed(problems), output_width())
        knows_cluster = any(plan.environment.existing for plan in plans)
        step = next_step(analyses, _bare_paths(run), knows_cluster=knows_cluster)
    print_plans(plans, output, explain=explain, room=room, next_step=step)
    if problems:
        raise PodsizeError(*problems)
    findings = (finding for each in analyses for finding in each.findings)
    return exit_status(findings, fail_on, [entry for each in analyses for entry in each.uncounted])


def _problems(run: Run, plans: Sequence[EnvironmentPlan]) -> Sequence[str]:
    try:
        stop_if_broken(run.problems)
        require_counted([plan.analysis for plan in plans])
    except PodsizeError as error:
        return error.args
    return ()


def _bare_paths(run: Run) -> Sequence[str] | None:
    """Return the PATHs if they are the whole command line, and can be read again."""
    context = click.get_current_context()
    sources = (context.get_parameter_source(name) for name in context.params if name != "paths")
    is_bare = ParameterSource.COMMANDLINE not in sources
    return (
        run.spec.paths if is_bare and not any(p.startswith("-") for p in run.spec.paths) else None
    )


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
