"""`podsize init`."""

import click

from podsize._cli.options import namespace_option
from podsize._cli.output import print_lines, print_text
from podsize._engine.planning import analyse
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import Document
from podsize._model.results.analysis import Analysis
from podsize._policy.loading.documents import read_policy
from podsize._reports.plan.starter_policy import starter_policy
from podsize._reports.text import printable
from podsize._sources.inputs import Inputs
from podsize._sources.policy_file import DEFAULT_POLICY
from podsize._yaml.source import TextFile, parse

_CAUSED_BY_A_CLASS = (Sizing.CANNOT_SIZE.slug, Sizing.INVALID_CLASS.slug)


@click.command("init")
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True), metavar="[PATH]...")
@click.option(
    "--policy",
    type=click.Path(allow_dash=True),
    default=DEFAULT_POLICY,
    metavar="FILE",
    help=f"Where to write it, or - to print it. [default: ./{DEFAULT_POLICY}]",
)
@namespace_option
def command(paths: tuple[str, ...], policy: str, namespace: str | None) -> None:
    """Write a commented first policy from your manifests.

    It never replaces a file. With no PATH it reads the working directory.

    \b
    Examples:
      podsize init k8s/
      podsize init k8s/ --policy -
    """
    documents, namespace = Inputs(paths or ["."]).documents, namespace or "default"
    analysis = analyse(documents, namespace=namespace)
    text = starter_policy(analysis, is_default=True)
    (excerpt,) = parse(TextFile(policy, text))
    trial = analyse(documents, policy=read_policy(Document(excerpt.value)), namespace=namespace)
    if _class_errors(trial) > _class_errors(analysis):
        text = starter_policy(analysis, is_default=False)
    if policy == "-":
        print_text(text)
        return
    try:
        with open(policy, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise PodsizeError(
            f"{policy} already exists. To see a fresh one, add --policy -."
        ) from None
    print_lines(
        [printable(f"Wrote {policy}. Next: podsize plan {' '.join(paths) or '.'}")], err=True
    )


def _class_errors(analysis: Analysis) -> int:
    return sum(finding.code in _CAUSED_BY_A_CLASS for finding in analysis.findings)
