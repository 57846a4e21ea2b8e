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
    from podsize._clients.files import read_source
    from podsize._engine.planning import analyse
    from podsize._sources.kustomize.resource_list import ResourceList
    from podsize._sources.policy_file import find_policy
    from podsize._yaml.dumping import dump_documents

    request = ResourceList(read_source("-"))
    settings = request.policy or find_policy(policy)
    analysis = analyse(request.documents, policy=settings, namespace=namespace or "default")
    print_findings(analysis.findings)
    print_text(dump_documents([request.answer(analysis)]))
    return exit_status(analysis.findings)
