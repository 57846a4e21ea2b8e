"""`krm` and `post-render`: sizing the objects that another program pipes in."""

import json
from collections.abc import Sequence

from podsize._app.environment import environment_of
from podsize._app.planning import EnvironmentPlan, plan_environment, render
from podsize._app.policy_file import find_policy
from podsize._engine.changes.rendering import is_helm_test
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, Json, dig
from podsize._reports.plan.json_output import plan_json
from podsize._sources.kustomize.resource_list import ResourceList
from podsize._system.files import read_documents, read_source

_TEMPLATE = ("metadata", "annotations", "postrenderer.helm.sh/postrender-filename")


def answer_krm(policy_file: str | None, namespace: str | None) -> tuple[Json, Sequence[Finding]]:
    """Return the ResourceList that answers the one on standard input."""
    request = ResourceList(read_source("-"))
    policy = request.policy or find_policy(policy_file)
    analysis = plan_environment(environment_of(request.documents, namespace), policy).analysis
    return request.answer(analysis), analysis.findings


class PostRenderOutput:
    def __init__(self, plan: EnvironmentPlan, tests: Sequence[Json]) -> None:
        self.findings, self.uncounted = plan.analysis.findings, plan.analysis.uncounted
        self._plan, self._tests = plan, tests

    def objects(self) -> list[Json]:
        """Helm's tests pass through as they came."""
        return [*render(self._plan), *self._tests]


def post_render(
    policy_file: str | None, namespace: str | None, report: str | None
) -> PostRenderOutput:
    """Plan standard input. Helm hides what we print, so `report` gets the plan or the errors."""
    try:
        given = [document.data for document in read_documents(read_source("-"))]
        documents = [Document(d, dig(d, _TEMPLATE)) for d in given if not is_helm_test(d)]
        plan = plan_environment(environment_of(documents, namespace), find_policy(policy_file))
    except PodsizeError as error:
        _save(report, {"errors": error.args})
        raise
    _save(report, plan_json(plan.analysis))
    return PostRenderOutput(plan, list(filter(is_helm_test, given)))


def _save(path: str | None, report: object) -> None:
    if path is None:
        return
    try:
        with open(path, "w", encoding="utf-8") as stream:
            stream.write(json.dumps(report, indent=2) + "\n")
    except OSError as error:
        raise PodsizeError(f"{path}: could not write the report: {error.strerror}.") from None
