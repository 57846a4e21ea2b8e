"""`podsize krm`."""

import click

from podsize._cli.options import namespace_option, policy_option
from podsize._cli.output import exit_status, print_findings, print_text


@click.command("krm")
@policy_option
@namespace_option
def command(policy: str | None, namespace: str | None) -> int:
    """Run as a KRM function, for Kustomize or kpt.

    Reads a ResourceList from standard input, with the policy as its functionConfig, and prints
    it with the items sized and the findings as results.

    \b
    Examples:
      kustomize build --enable-alpha-plugins --enable-exec overlays/prod
      podsize krm < resource-list.yaml
    """
    from podsize._app.commands.filters import answer_krm
    from podsize._yaml.dumping import dump_documents

    answer, findings = answer_krm(policy, namespace)
    print_findings(findings)
    print_text(dump_documents([answer]))
    return exit_status(findings)
