"""The sources that no `Writer` takes yet. Their edits go through the loop as one candidate."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Protocol

from msgspec.structs import replace

from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document
from podsize._sources.declarations.declared import DeclaredSource
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._write.readers import Placed, Reading
from podsize._write.request import Proposal, WriteRequest, collecting
from podsize._write.sharing import Proposed, shared_file_problems
from podsize._write.sources import proposal_for
from podsize._write.sources import unwritable as unwritable_in
from podsize._write.text_edits import _joined
from podsize._write.verify import Verifier
from podsize._write.wanted import Candidate, WantedValue, Writer
from podsize._write.writer import DeclaredWriter

__all__ = ["Legacy", "Neighbours", "unwritable_in"]


class Neighbours(Protocol):
    def named(self) -> Sequence[Placed]: ...

    def in_checkout(self) -> Sequence[Placed]: ...


class Legacy:
    def __init__(
        self,
        requests: Sequence[WriteRequest],
        writers: Sequence[Writer],
        neighbours: Neighbours,
        problems: list[str],
    ) -> None:
        taken = {source for writer in writers for source in writer.sources}
        named = cache(lambda: [Reading(neighbours.named())])
        everywhere = cache(lambda: [*named(), Reading(neighbours.in_checkout())])
        writer, declared = DeclaredWriter(problems), dict[tuple[Source, WriteRequest], Proposal]()
        asked = []
        for request in requests:
            left = [source for source in request.contents.sources if source not in taken]
            added = writer.add(replace(request.contents, sources=left), request)
            declared |= {(source, request): own for source, own in added.items()}
            asked += [(source, request) for source in sorted(left, key=lambda s: s.write_order)]
        values = writer.finish(everywhere)
        self.sources, self._asked = [source for source, _ in asked], asked
        self._proposals: list[tuple[Proposal, WriteRequest]] = []
        proposed = []
        for source, request in asked:
            with collecting(problems):
                own = declared.get((source, request)) or proposal_for(source, request)
                placed = request.analysis.environment, source
                readings = everywhere if isinstance(source, DeclaredSource) else named
                proposed.append(Proposed(own.edits, placed, readings))
                self._proposals.append((own, request))
        with collecting(problems):
            problems += shared_file_problems(proposed)
        self.advice = [line for own, _ in self._proposals for line in own.advice]
        whole = [edit for own, _ in self._proposals for edit in own.edits]
        files: dict[str, tuple[list[FileEdit], list[FileEdit]]] = {}
        for side, edits in enumerate((whole, values)):
            for edit in edits:
                files.setdefault(os.path.realpath(edit.source.name), ([], []))[side].append(edit)
        self._edits = [] if problems else [_joined(*each) for each in files.values()]

    def expected(self, verifier: Verifier) -> list[WantedValue]:
        verifier.pending = set(self.sources)
        wanted: list[WantedValue] = []
        for source, request in self._asked if self._edits else ():
            if any(each.is_real for each in request.changes_to(source)) or not wanted:
                owner, candidate = FieldRef(Document({}, source.path)), Candidate(edits=self._edits)
                wanted += verifier.expect(request, [WantedValue(source, [], [candidate], owner)])
        return wanted

    def findings(
        self, heeded: Callable[[list[Finding], WriteRequest], list[Finding]]
    ) -> Iterator[Finding]:
        for own, request in self._proposals:
            yield from heeded(own.findings, request)
