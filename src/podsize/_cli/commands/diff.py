"""`podsize diff`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click
from msgspec.structs import replace

from podsize._cli.options import Run, fail_on_option, output_option, planning_options
from podsize._cli.output import exit_status, output_width, print_json, print_lines, print_text
from podsize._engine.comparing import compare
from podsize._engine.planning import analyse
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Severity
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import Comparison
from podsize._policy.sizing.overrides import Overrides
from podsize._reports.annotations import github_annotations, sarif
from podsize._reports.diff.json_output import diff_json
from podsize._reports.diff.text import diff_lines, diff_markdown
from podsize._reports.text import printable
from podsize._sources.inputs import Inputs
from podsize._sources.policy_file import DEFAULT_POLICY, read_policy_file

_Side = tuple[Analysis, PolicySpec | None]


@click.command("diff")
@planning_options
@click.option("--base", metavar="REV", help="Compare the working tree with this git revision.")
@fail_on_option
@output_option("table", "json", "markdown", "sarif", "github")
def command(run: Run, base: str | None, fail_on: Severity, output: str) -> int:
    """Show how a change moves sizes, costs, verdicts and findings.

    Give two paths, OLD and NEW, or any paths and --base. Each side has its own policy.
    --class, --memory and --request apply to the new side. Only new findings can fail it.

    \b
    Examples:
      podsize diff k8s/ --base origin/main -o markdown
      podsize diff overlays/staging overlays/production
      podsize diff k8s/ k8s/ --request web:cpu=2
    """
    if not run.paths or (base is None and len(run.paths) != 2):
        raise click.UsageError("Give two paths, OLD and NEW, or any paths and --base REV.")
    (old, old_policy), (new, new_policy) = _two_paths(run) if base is None else _since(base, run)
    prices = next((p.prices for p in (new_policy, old_policy) if p and p.prices), None)
    comparison = compare(old, new, prices)
    _print(comparison, output)
    return exit_status(comparison.new_findings, fail_on)


def _plan(
    run: Run, inputs: Inputs, policy: PolicySpec | None, overrides: Overrides | None = None
) -> _Side:
    analysis = analyse(
        inputs.documents,
        policy=policy,
        existing=run.existing,
        namespace=run.namespace,
        overrides=overrides or Overrides(),
        node_count=run.options["node_count"],
    )
    return analysis, policy


def _two_paths(run: Run) -> tuple[_Side, _Side]:
    if set(run.paths) == {"-"}:
        raise click.UsageError("Only one of OLD and NEW can be standard input.")
    old, new = (Inputs([path], run.helm) for path in run.paths)
    run.require_chart(old, new)
    old_policy, new_policy = (_policy_beside(path, run) for path in run.paths)
    return _plan(run, old, old_policy), _plan(run, new, new_policy, run.overrides)


def _policy_beside(path: str, run: Run) -> PolicySpec | None:
    own = os.path.join(path if os.path.isdir(path) else os.path.dirname(path), DEFAULT_POLICY)
    has_own = run.options["policy"] is None and os.path.isfile(own)
    return read_policy_file(own) if has_own else run.policy


def _since(base: str, run: Run) -> tuple[_Side, _Side]:
    from podsize._sources.git import checked_out

    present = [path for path in run.paths if os.path.lexists(path)]
    now = Inputs(present, run.helm, allow_empty=True)
    new = _plan(run, now, run.policy, run.overrides)
    with checked_out(base, run.paths) as revision:
        for path in run.paths:
            if path not in present and not revision.twins_of([path]):
                raise PodsizeError(f"{path}: no such file or directory, now or at {base}.")
        helm = replace(run.helm, values=revision.twins_of(run.helm.values))
        with _errors_at(base):
            policies = revision.twins_of([run.options["policy"] or DEFAULT_POLICY])
            then = Inputs(revision.twins_of(run.paths), helm, allow_empty=True)
            old = _plan(run, then, read_policy_file(policies[0]) if policies else None)
        notes = [note for chart in then.charts for note in revision.notes_on(chart.folder)]
    if not (then.documents or now.documents):
        names = ", ".join(run.paths)
        raise PodsizeError(f"no Kubernetes manifests found in {names}, now or at {base}.")
    run.require_chart(then, now)
    print_lines(map(printable, notes), err=True)
    return old, new


@contextmanager
def _errors_at(base: str) -> Iterator[None]:
    try:
        yield
    except PodsizeError as error:
        # An indented line quotes what Helm or Kustomize said.
        lines = (line if line.startswith(" ") else f"at {base}: {line}" for line in error.args)
        raise PodsizeError(*lines) from None


def _print(comparison: Comparison, output: str) -> None:
    match output:
        case "json":
            print_json(diff_json(comparison))
        case "sarif":
            print_json(sarif(comparison.new_findings))
        case "github":
            print_text(github_annotations(comparison.new_findings))
        case "markdown":
            print_text(diff_markdown(comparison))
        case _:
            print_lines(diff_lines(comparison, output_width()))
