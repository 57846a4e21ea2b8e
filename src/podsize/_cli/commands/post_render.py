"""`podsize post-render`."""

import click

from podsize._app.commands.filters import post_render
from podsize._cli.options import fail_on_option, namespace_option, policy_option
from podsize._cli.output import FailOn, exit_status, print_findings, print_text


@click.command("post-render")
@policy_option
@namespace_option
@click.option("--report", type=click.Path(), metavar="FILE", help="Save the plan here, as JSON.")
@fail_on_option
def command(policy: str | None, namespace: str | None, report: str | None, fail_on: FailOn) -> int:
    """Size standard input, as Helm's post-renderer.

    Helm does not pass its namespace on, so give -n again. It also hides the findings and
    errors, so read them in the --report file.

    \b
    Examples:
      helm install web ./chart -n shop --post-renderer podsize \\
        --post-renderer-args=--namespace=shop --post-renderer-args=--report=plan.json
    """
    from podsize._yaml.dumping import dump_documents

    result = post_render(policy, namespace, report)
    print_findings(result.findings)
    if exit_status(result.findings, fail_on, result.uncounted):
        return 1
    print_text(dump_documents(result.objects()))
    return 0
