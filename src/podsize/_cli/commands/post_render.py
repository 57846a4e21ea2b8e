"""`podsize post-render`."""

import json

import click

from podsize._cli.options import fail_on_option, namespace_option, policy_option
from podsize._cli.output import exit_status, print_findings, print_text
from podsize._engine.planning import analyse
from podsize._engine.rendering import is_helm_test, rendered_objects
from podsize._model.analysis import Analysis
from podsize._model.document import Document, dig
from podsize._model.errors import PodsizeError
from podsize._model.findings import Severity
from podsize._reports.plan_json import plan_json
from podsize._sources.files import read_documents, read_source
from podsize._sources.policy_file import find_policy

_TEMPLATE = ("metadata", "annotations", "postrenderer.helm.sh/postrender-filename")


@click.command("post-render")
@policy_option
@namespace_option
@click.option("--report", type=click.Path(), metavar="FILE", help="Save the plan here, as JSON.")
@fail_on_option
def command(
    policy: str | None, namespace: str | None, report: str | None, fail_on: Severity
) -> int:
    """Run as Helm's post-renderer: size the manifests on standard input.

    Helm does not pass its namespace on, so give -n again. It hides the findings unless the run
    fails, so read them in the --report file.

    \b
    Examples:
      helm install web ./chart -n shop --post-renderer podsize \\
        --post-renderer-args=--namespace=shop --post-renderer-args=--report=plan.json
    """
    from podsize._yaml.dumping import dump_documents

    given = [document.data for document in read_documents(read_source("-"))]
    documents = [Document(data, dig(data, _TEMPLATE)) for data in given if not is_helm_test(data)]
    analysis = analyse(documents, policy=find_policy(policy), namespace=namespace or "default")
    if report:
        _save(report, analysis)
    print_findings(analysis.findings)
    if exit_status(analysis.findings, fail_on):
        return 1
    print_text(dump_documents([*rendered_objects(analysis), *filter(is_helm_test, given)]))
    return 0


def _save(path: str, analysis: Analysis) -> None:
    try:
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(json.dumps(plan_json(analysis), indent=2) + "\n")
    except OSError as error:
        raise PodsizeError(f"{path}: could not write the report: {error.strerror}.") from None
