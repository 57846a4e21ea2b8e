"""From analyses to the file edits that carry them out. Nothing is written here."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Protocol

from podsize._environments.contents import Contents
from podsize._model.errors import PodsizeError
from podsize._model.findings.finding import Finding, told_once
from podsize._policy.ignoring import without_ignored
from podsize._sources.declarations.declared import DeclaredSource
from podsize._sources.source import Source
from podsize._write.generated import generated_file_warnings
from podsize._write.kustomize.trials import is_bare
from podsize._write.protected import is_encrypted
from podsize._write.readers import Placed, Reading
from podsize._write.request import ObjectField, Proposal, WriteRequest, collecting
from podsize._write.sharing import Proposed, shared_file_problems
from podsize._write.sources import proposal_for
from podsize._write.sources import unwritable as unwritable_in
from podsize._write.text_edits import joined
from podsize._write.writer import DeclaredWriter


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
    named = cache(lambda: [Reading(neighbours.named())])
    everywhere = cache(lambda: [*named(), Reading(neighbours.in_checkout())])
    writer, declared = DeclaredWriter(problems), dict[tuple[Source, WriteRequest], Proposal]()
    for contents, request in environments:
        declared |= {(s, request): own for s, own in writer.add(contents, request).items()}
    values, overlays = writer.finish(everywhere), writer.overlays()
    asked = [
        (source, request)
        for contents, request in environments
        for source in sorted(contents.sources, key=lambda source: source.write_order)
    ]
    writing = [overlays.get(pair, pair) for pair in asked]
    for _, request in writing:
        request.whole_run = writing
    whole, proposed = Proposal(), list[Proposed]()
    for (source, request), (stand_in, own_request) in zip(asked, writing, strict=True):
        with collecting(problems):
            own = declared.get((stand_in, own_request)) or proposal_for(stand_in, own_request)
            placed = request.analysis.environment, source
            readings = (
                everywhere if isinstance(source, DeclaredSource) and not is_bare(source) else named
            )
            overlay = stand_in if is_bare(stand_in) else None
            proposed.append(Proposed(own.edits, placed, readings, overlay))
            whole.add(Proposal(own.edits, _heeded(own.findings, request), own.advice))
    with collecting(problems):
        whole.edits = joined(whole.edits, values)
        problems += shared_file_problems(proposed)
    encrypted = (edit.source.name for edit in whole.edits if is_encrypted(edit.source))
    problems += (f"{name}: it is encrypted, so podsize never edits it." for name in encrypted)
    if problems:
        raise PodsizeError(*dict.fromkeys(problems), "No file was changed.")
    generated = list(told_once(list(generated_file_warnings(whole.edits))))
    findings = dict.fromkeys([*whole.findings, *_heeded(generated, environments[0].request)])
    return Proposal(whole.edits, list(findings), list(dict.fromkeys(whole.advice)))


def unwritable(request: WriteRequest) -> list[ObjectField]:
    return [each for s in request.contents.sources for each in unwritable_in(s, request)]


def _heeded(findings: list[Finding], request: WriteRequest) -> list[Finding]:
    if not findings:
        return []
    rules = request.policy.ignore if request.policy else ()
    # The plan has already reported the faulty annotations that this also yields.
    kept = without_ignored(findings, rules, request.analysis.manifests)
    return [finding for finding in kept if finding in findings]
