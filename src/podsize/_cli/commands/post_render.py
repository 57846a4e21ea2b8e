"""`podsize post-render`."""

import json

import click

from podsize._cli.options import fail_on_option, namespace_option, policy_option
from podsize._cli.output import exit_status, print_findings, print_text
from podsize._clients.files import read_documents, read_source
from podsize._engine.planning import analyse
from podsize._engine.rendering import is_helm_test, rendered_objects
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Severity
from podsize._model.objects.document import Document, dig
from podsize._reports.plan.json_output import plan_json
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
    """Size standard input, as Helm's post-renderer.

    Helm does not pass its namespace on, so give -n again. It also hides the findings and
    errors, so read them in the --report file.

    \b
    Examples:
      helm install web ./chart -n shop --post-renderer podsize \\
        --post-renderer-args=--namespace=shop --post-renderer-args=--report=plan.json
    """
    from podsize._yaml.dumping import dump_documents

    try:
        given = [document.data for document in read_documents(read_source("-"))]
        documents = [Document(d, dig(d, _TEMPLATE)) for d in given if not is_helm_test(d)]
        analysis = analyse(documents, policy=find_policy(policy), namespace=namespace or "default")
    except PodsizeError as error:
        _save(report, {"errors": error.args})
        raise
    _save(report, plan_json(analysis))
    print_findings(analysis.findings)
    if exit_status(analysis.findings, fail_on):
        return 1
    print_text(dump_documents([*rendered_objects(analysis), *filter(is_helm_test, given)]))
    return 0


def _save(path: str | None, report: object) -> None:
    if path is None:
        return
    try:
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(json.dumps(report, indent=2) + "\n")
    except OSError as error:
        raise PodsizeError(f"{path}: could not write the report: {error.strerror}.") from None
