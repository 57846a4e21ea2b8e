"""`podsize snapshot`."""

from collections.abc import Sequence

import click

from podsize._app.existing import snapshot_json, take_snapshot
from podsize._cli.options import context_option, kubeconfig_option, output_option, policy_option
from podsize._cli.output import print_lines, print_text
from podsize._model.objects.document import Json
from podsize._reports.text import printable


@click.command("snapshot")
@click.option(
    "-n", "--namespace", metavar="NAME", help="Save only this namespace, and everyone's pods."
)
@context_option
@kubeconfig_option
@policy_option
@output_option("json", "yaml")
def command(
    namespace: str | None,
    context: str | None,
    kubeconfig: str | None,
    policy: str | None,
    output: str,
) -> int:
    """Print what a plan needs to know about a cluster, for --existing.

    It holds sizes, counts, labels and placement: never Secrets, env values or commands.
    The cluster is only read.

    \b
    Examples:
      podsize snapshot > cluster.json
      podsize snapshot --context production -n shop -o yaml > shop.yaml
      podsize plan k8s/ --existing cluster.json
    """
    objects, coverage = take_snapshot(context, kubeconfig, policy, namespace)
    _print(objects, output)
    for entry in coverage.forbidden:
        rest = f" outside namespace {', '.join(entry.listed_in)}" if entry.listed_in else ""
        text = (
            f"warning: listing {entry.full_name}{rest} is forbidden. The snapshot notes that. "
            f"Grant the verb list on {entry.full_name}."
        )
        print_lines([printable(text)], err=True)
    return 0


def _print(objects: Sequence[Json], output: str) -> None:
    if output == "yaml":
        from podsize._yaml.dumping import dump_documents

        print_text(dump_documents([{"apiVersion": "v1", "kind": "List", "items": list(objects)}]))
    else:
        click.echo(snapshot_json(objects))
