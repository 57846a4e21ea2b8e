"""From analyses to the file edits that carry them out. Nothing is written here."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Protocol

from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding, told_once
from podsize._policy.ignoring import without_ignored
from podsize._sources.contents import Contents
from podsize._sources.declarations.declared import DeclaredSource
from podsize._sources.editing.readers import Placed, Reading
from podsize._sources.editing.sharing import Proposed, shared_file_problems
from podsize._sources.editing.splicing import joined
from podsize._sources.editing.writer import DeclaredWriter
from podsize._sources.protection.generated import generated_file_warnings
from podsize._sources.protection.untouchable import is_encrypted
from podsize._sources.source import Proposal, Source, WriteRequest, collecting


class Neighbours(Protocol):
    """The environments that a write must leave as they are."""

    def named(self) -> Sequence[Placed]:
        """The sources of all that the input or the policy has, whether selected or not."""

    def in_checkout(self) -> Sequence[Placed]:
        """Those of the whole repository, if the input is only a part of it."""


class Asked(NamedTuple):
    """One environment that is written."""

    contents: Contents
    request: WriteRequest


def propose(environments: Sequence[Asked], neighbours: Neighbours) -> Proposal:
    """Raise with every change that cannot be made."""
    problems: list[str] = []
    whole_run = [(each, request) for contents, request in environments for each in contents.sources]
    for _, request in environments:
        request.whole_run = whole_run
    writer = DeclaredWriter(problems)
    parts = [_by_source(each, writer, problems) for each in environments]
    named = cache(lambda: [Reading(neighbours.named())])
    everywhere = cache(lambda: [*named(), Reading(neighbours.in_checkout())])
    values = writer.finish(everywhere)
    whole, proposed = Proposal(), list[Proposed]()
    for (_, request), proposals in zip(environments, parts, strict=True):
        for source, own in proposals.items():
            placed = request.analysis.environment, source
            readings = everywhere if isinstance(source, DeclaredSource) else named
            proposed += ((edit, placed, readings) for edit in own.edits)
            whole.add(Proposal(own.edits, _heeded(own.findings, request), own.advice))
    with collecting(problems):
        whole.edits = joined([*whole.edits, *values])
        problems += shared_file_problems(proposed)
    encrypted = (edit.source.name for edit in whole.edits if is_encrypted(edit.source))
    problems += (f"{name}: it is encrypted, so podsize never edits it." for name in encrypted)
    if problems:
        raise PodsizeError(*dict.fromkeys(problems), "No file was changed.")
    generated = list(told_once(list(generated_file_warnings(whole.edits))))
    findings = dict.fromkeys([*whole.findings, *_heeded(generated, environments[0].request)])
    return Proposal(whole.edits, list(findings), list(dict.fromkeys(whole.advice)))


def _by_source(asked: Asked, writer: DeclaredWriter, problems: list[str]) -> dict[Source, Proposal]:
    contents, request = asked
    declared, proposals = writer.add(contents, request), {}
    for source in sorted(contents.sources, key=lambda source: source.write_order):
        with collecting(problems):
            proposals[source] = declared.get(source) or source.propose(request)
    return proposals


def _heeded(findings: list[Finding], request: WriteRequest) -> list[Finding]:
    if not findings:
        return []
    rules = request.policy.ignore if request.policy else ()
    # The plan has already reported the faulty annotations that this also yields.
    kept = without_ignored(findings, rules, request.analysis.manifests)
    return [finding for finding in kept if finding in findings]
