"""`podsize nodes`."""

import click

from podsize._app.commands.surveying import survey
from podsize._app.run import Run
from podsize._cli.options import output_option, planning_options
from podsize._cli.output import output_width, print_json, print_lines
from podsize._reports.nodes.json_output import nodes_json
from podsize._reports.nodes.text import nodes_lines


@click.command("nodes")
@planning_options
@click.option(
    "--without",
    multiple=True,
    metavar="NAME|LABEL=VALUE",
    help="Drain these nodes together, and exit with 1 unless that completes.",
)
@output_option("table", "json")
def command(run: Run, without: tuple[str, ...], output: str) -> int:
    """Show which nodes can be drained, lost or removed.

    It answers for what runs, with the PATHs deployed on top. Nothing is changed.

    \b
    Examples:
      podsize nodes --cluster
      podsize nodes k8s/ --existing snapshot.json
      podsize nodes --cluster --without topology.kubernetes.io/zone=eu-west-1a
    """
    if not (run.has_paths or run.spec.knows_cluster):
        raise click.UsageError("Give --cluster, or --existing with a snapshot.")
    result = survey(run, without)
    if output == "json":
        print_json(nodes_json(result))
    else:
        print_lines(nodes_lines(result, output_width(), is_whole=run.is_whole))
    return int(bool(result.without and result.without[1].outcome != "completes"))
