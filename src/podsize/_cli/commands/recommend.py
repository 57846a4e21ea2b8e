"""`podsize recommend`."""

from functools import partial

import click

from podsize._cli.options import Run, fail_on_option, output_option, planning_options
from podsize._cli.output import (
    exit_status,
    output_width,
    print_findings,
    print_json,
    print_lines,
    print_text,
)
from podsize._cli.usage_options import UsageSource, usage_options
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Severity
from podsize._model.objects.document import Document
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.recommendation import STRATEGY_NAMES, Advice, StrategyName
from podsize._model.values.keys import Key
from podsize._policy.sizing.overrides import Overrides
from podsize._reports.recommend.comment import recommend_markdown
from podsize._reports.recommend.csv_output import recommend_csv
from podsize._reports.recommend.json_output import recommend_json
from podsize._reports.recommend.table import advice_lines


@click.command("recommend")
@usage_options
@click.option(
    "--strategy",
    type=click.Choice(STRATEGY_NAMES),
    default="default",
    show_default=True,
    help="podsize's own rule, or that of the VPA or KRR.",
)
@click.option("--write", is_flag=True, help="Apply the advice to the source files.")
@planning_options
@fail_on_option
@output_option("table", "json", "csv", "markdown", "html")
def command(
    run: Run,
    source: UsageSource,
    strategy: StrategyName,
    write: bool,
    fail_on: Severity,
    output: str,
) -> int:
    """Size containers from real usage, and backtest the advice.

    The advice is what the cluster would admit, and leaves HPAs scaling as they do now. With no
    PATH it sizes what runs in --cluster or --existing, or else every container that was measured.

    \b
    Examples:
      podsize recommend k8s/ --prometheus http://localhost:9090
      podsize recommend k8s/ --prometheus http://localhost:9090 --write
      podsize recommend --usage usage.csv.gz --strategy krr -o json
    """
    if write and (not run.paths or "-" in run.paths):
        raise click.UsageError("--write needs a PATH that is a file or a folder.")
    if source.reads_stdin and "-" in run.paths:
        raise click.UsageError("Standard input can hold the manifests or the usage, not both.")
    if not (run.paths or run.options["cluster"] or run.options["existing"]):
        advice = _survey(run, source, strategy)
        _print(advice, output)
        return exit_status(advice.findings, fail_on)
    advice, overrides = _recommend(run, source, strategy, write)
    _print(advice, output)
    status = exit_status(advice.findings, fail_on)
    if write and exit_status(advice.findings):
        print_lines(["No file was changed, because of the errors found."], err=True)
    elif write:
        from podsize._cli.writing import write_changes

        return write_changes(run, overrides) or status
    return status


def _survey(run: Run, source: UsageSource, strategy: StrategyName) -> Advice:
    from podsize._advice.survey import survey

    if run.overrides:
        raise click.UsageError("--class, --memory and --request need a PATH.")
    policy, namespace = run.policy or PolicySpec(), run.options["namespace"]
    return survey(source.read({namespace: ()} if namespace else None), policy, strategy)


def _recommend(
    run: Run, source: UsageSource, strategy: StrategyName, write: bool
) -> tuple[Advice, Overrides]:
    from podsize._advice.recommending import recommend

    def planner(overrides: Overrides) -> Analysis:
        return run.analyse(documents, overrides)

    documents = run.documents if run.paths else [*run.documents, *_autoscalers(run.analyse())]
    before = planner(run.overrides)
    histories = source.read(_containers(before))
    advise = partial(
        recommend, before, run.overrides, planner, histories, run.policy or PolicySpec(), strategy
    )
    advice, overrides = advise()
    if not (write and overrides.edits and run.inputs.charts) or exit_status(advice.findings):
        return advice, overrides
    # A request that is written without its HPA's target, or the reverse, would change scaling.
    unwritable = _unwritable(run, planner(overrides))
    return advise(unwritable) if unwritable else (advice, overrides)


def _unwritable(run: Run, plan: Analysis) -> set[Key]:
    from podsize._sources.proposals import propose

    return {f.key for f in propose(run.inputs, plan, run.policy).findings if f.key}


def _autoscalers(plan: Analysis) -> list[Document]:
    """Nothing is written to a cluster, so its autoscalers can be advised on like its workloads."""
    found = (each.autoscaler.manifest for w in plan.workloads for each in w.autoscalers)
    return [manifest.document for manifest in found if manifest]


def _containers(plan: Analysis) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for workload in plan.workloads:
        for container in (c for pod_set in workload.pod_sets for c in pod_set.containers):
            names.setdefault(workload.key.namespace, set()).add(container.declared.name)
    if not names:
        print_findings(plan.findings)
        raise PodsizeError("the input holds no container to size.")
    return names


def _print(advice: Advice, output: str) -> None:
    if output == "table":
        print_lines(advice_lines(advice, output_width()))
    elif output == "json":
        print_json(recommend_json(advice))
    elif output == "markdown":
        print_text(recommend_markdown(advice))
    elif output == "csv":
        print_text(recommend_csv(advice))
        print_findings(advice.findings)
    else:
        from podsize._reports.html import recommend_html

        print_text(recommend_html(advice))
