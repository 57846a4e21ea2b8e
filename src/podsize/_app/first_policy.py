"""`init`: a first policy for some manifests."""

from collections.abc import Sequence

from podsize._app.environment import Environment
from podsize._app.planning import plan_environment
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import Document
from podsize._model.results.analysis import Analysis
from podsize._policy.loading.documents import read_policy
from podsize._reports.plan.starter_policy import starter_policy
from podsize._sources.policy_file import DEFAULT_POLICY as DEFAULT_POLICY
from podsize._sources.reading import read_paths
from podsize._yaml.source import TextFile, parse

_CAUSED_BY_A_CLASS = (Sizing.CANNOT_SIZE.slug, Sizing.INVALID_CLASS.slug)


def draft_policy(paths: Sequence[str], namespace: str | None) -> str:
    """Its class is the default one, unless that would bring errors."""
    environment = Environment(read_paths(paths), namespace or "default")
    analysis = plan_environment(environment, None).analysis
    text = starter_policy(analysis, is_default=True)
    (excerpt,) = parse(TextFile(DEFAULT_POLICY, text))
    trial = plan_environment(environment, read_policy(Document(excerpt.value))).analysis
    if _class_errors(trial) > _class_errors(analysis):
        return starter_policy(analysis, is_default=False)
    return text


def save_policy(path: str, text: str) -> None:
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise PodsizeError(f"{path} already exists. To see a fresh one, add --policy -.") from None


def _class_errors(analysis: Analysis) -> int:
    return sum(finding.code in _CAUSED_BY_A_CLASS for finding in analysis.findings)
