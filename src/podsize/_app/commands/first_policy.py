"""`init`: a first policy for some manifests."""

import os
from collections.abc import Sequence

from podsize._app.discovery import base_of, discover
from podsize._app.environment import Environment, EnvironmentSpec
from podsize._app.planning import plan_environments
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Sizing
from podsize._model.objects.document import Document
from podsize._model.results.analysis import Analysis
from podsize._policy.loading.documents import read_policy
from podsize._reports.plan.starter_policy import starter_environments, starter_policy
from podsize._sources.contents import joined
from podsize._sources.own_files import own_file_edits
from podsize._sources.policy_file import DEFAULT_POLICY as DEFAULT_POLICY
from podsize._sources.reader import Reader
from podsize._sources.reading import Search, require_manifests
from podsize._sources.system.replacing import replace_files
from podsize._yaml.source import TextFile, parse

_CAUSED_BY_A_CLASS = (Sizing.CANNOT_SIZE.slug, Sizing.INVALID_CLASS.slug)


def draft_policy(
    paths: Sequence[str], namespace: str | None, policy_file: str, exclude: Sequence[str]
) -> str:
    """Its class is the default one, unless that would bring errors."""
    spec = EnvironmentSpec(paths=tuple(paths), namespace=namespace)
    environments = discover([spec], Search(Reader(), None, exclude, base_of(paths)))
    whole = joined([each.contents for each in environments])
    if whole.problems:
        raise PodsizeError(*whole.problems)
    require_manifests(paths, whole)
    analyses = [plan.analysis for plan in plan_environments(environments, None)]
    text = starter_policy(analyses, is_default=True)
    (excerpt,) = parse(TextFile(DEFAULT_POLICY, text))
    trials = plan_environments(environments, read_policy(Document(excerpt.value)))
    if sum(_class_errors(trial.analysis) for trial in trials) > sum(map(_class_errors, analyses)):
        text = starter_policy(analyses, is_default=False)
    return text + starter_environments(_named(environments, policy_file), namespace, exclude)


def _named(environments: Sequence[Environment], policy_file: str) -> dict[str, list[str]]:
    """Paths that deploy to several clusters are listed once, and part again when they are read."""
    folder, named = os.path.dirname(policy_file) or ".", dict[tuple[str, ...], str]()
    for each in environments:
        if each.name and "-" not in each.paths:
            named.setdefault(tuple(each.paths), each.name.partition(":")[0])
    listed = {name: [os.path.relpath(p, folder) for p in paths] for paths, name in named.items()}
    return listed if len(listed) > 1 else {}


def save_policy(path: str, text: str) -> None:
    if os.path.lexists(path):
        raise PodsizeError(f"{path} already exists. To see a fresh one, add --policy -.")
    replace_files(own_file_edits(path, None, text))


def _class_errors(analysis: Analysis) -> int:
    return sum(finding.code in _CAUSED_BY_A_CLASS for finding in analysis.findings)
