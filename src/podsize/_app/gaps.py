"""Refusing to let a partial result pass as a whole one."""

from collections.abc import Iterable, Iterator, Sequence

from podsize._app.environment import Environment
from podsize._engine.uncounted import heeded
from podsize._model.errors import PodsizeError, located
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._model.results.uncounted import Uncounted, subjects_of


def require_counted(analyses: Sequence[Analysis]) -> None:
    """Raise if there is no workload only because rendering failed."""
    failed = [entry for each in analyses for entry in each.uncounted if entry.failure]
    if failed and not any(each.workloads for each in analyses):
        raise PodsizeError(*_lines(failed, "not counted"), "So nothing was counted.")


def require_compared(analyses: Sequence[Analysis]) -> None:
    """A diff compares remote charts as they are written, so an old fault beside them is spared."""
    failures = {entry.failure for each in analyses for entry in each.uncounted if entry.is_deployed}
    if failures != {"files", None}:
        require_counted(analyses)


def require_read(environments: Iterable[Environment], policy: PolicySpec | None) -> None:
    """Raise if a check would pass over something, unless the user has silenced its warning."""
    unread: list[Uncounted] = []
    for each in environments:
        if entries := _unread(each):
            given = [identify(document, each.namespace) for document in each.contents.documents]
            unread += heeded(entries, policy or PolicySpec(), given)
    if unread:
        way_out = "To pass without it, put not-counted under ignore in the policy."
        raise PodsizeError(*_lines(unread, "not checked"), way_out)


def require_exact(environment: Environment) -> None:
    """Raise if the environment's objects are not all there, or hold a value that was guessed."""
    problems = list(_lines(_unread(environment), "not rendered"))
    if guesses := [each for each in environment.contents.findings if _is_guess(each)]:
        names = dict.fromkeys((each.file, each.line, each.text) for each in guesses)
        problems += (located(*each) for each in names)
    if problems:
        raise PodsizeError(*problems, "No object is given, as the result is not safe to apply.")


def _unread(environment: Environment) -> list[Uncounted]:
    return [entry for entry in environment.contents.uncounted if entry.is_deployed]


def _is_guess(finding: Finding) -> bool:
    """A chart can encode a stand-in, so the finding tells of it where the output would not."""
    lacks_secrets = (finding.code, finding.topic) == (Reading.SOURCE_ASSUMED.slug, ("secrets",))
    return lacks_secrets or finding.code == Reading.VALUE_ASSUMED.slug


def _lines(entries: Iterable[Uncounted], outcome: str) -> Iterator[str]:
    """Yield one line for each cause. The details are left to the warnings, which hide Secrets."""
    by_cause: dict[str, list[Uncounted]] = {}
    for entry in entries:
        by_cause.setdefault(entry.cause, []).append(entry)
    for cause, alike in by_cause.items():
        yield f"{subjects_of(alike)}: {outcome}, as {cause}."
