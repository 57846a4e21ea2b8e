"""`podsize render`."""

import click

from podsize._app.gaps import require_exact
from podsize._app.planning import render
from podsize._app.run import Run
from podsize._cli.options import output_option, planning_options, require_input
from podsize._cli.output import exit_status, print_findings, print_json, print_text


@click.command("render")
@planning_options
@output_option("yaml", "json")
def command(run: Run, output: str) -> int:
    """Print the input with the decided sizes, HPAs and PodGroups.

    Findings go to standard error. If one is an error, no manifest is printed. Nor is one if an
    object could not be rendered, or a value is encrypted or missing.

    \b
    Examples:
      podsize render k8s/ | kubectl apply -f -
      podsize render chart/ --values prod.yaml -n shop | kubectl apply -n shop -f -
      podsize render web.yaml --memory 1Gi -o json
    """
    from podsize._yaml.dumping import dump_documents

    require_input(run)
    run.prints_objects = True
    plan = run.plan(run.only_environment)
    print_findings(plan.analysis.findings)
    require_exact(plan.environment)
    if exit_status(plan.analysis.findings):
        return 1
    objects = render(plan)
    if output == "json":
        print_json({"apiVersion": "v1", "kind": "List", "items": objects})
    else:
        print_text(dump_documents(objects))
    return 0
