"""A trial: making the edits of some candidates in a copy of the checkout, and reading it again."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.clones import is_cached
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._write.edits.location import Location
from podsize._write.edits.protected import is_encrypted
from podsize._write.edits.text_edits import after, drafted
from podsize._write.request import WriteRequest
from podsize._write.trials.faults import (
    Expectations,
    TrialEnvironments,
    TrialResult,
    Tried,
    in_environment,
    subject_of,
    values_by_file,
)
from podsize._write.trials.loop import Chosen, Fault
from podsize._write.wanted import Candidate, Composer, WantedValue


class Verifier:
    """It runs the trials of each round, on top of the rounds that it has kept."""

    def __init__(self, environments: TrialEnvironments, expected: Expectations) -> None:
        self._environments, self._expected = environments, expected
        self._real = cache(environments.checkout.real)
        self.edits: dict[str, FileEdit] = {}
        """These are the edits of the rounds that were kept, by real path."""
        self.also_moved: list[str] = []
        """These other environments follow a file that the user named."""
        self._last: tuple[dict[str, FileEdit], TrialResult] | None = None
        self._now: dict[tuple[str | None, Source | None], Source | None] = {}
        self._proven: set[str] = set()

    def keep(self) -> None:
        """End a round with its last trial."""
        assert self._last is not None
        (self.edits, result), expected = self._last, self._expected
        self._now = {(each.environment, each.before): each.after for each in result.reached}
        expected.touched = {each.name for each in result.reached if each.is_touched}
        expected.accepted, expected.is_first_round = result.accepted, False
        # Each environment that is written is among them once, under the checkout's name for it.
        is_shared = len(result.deployments) > len(set(expected.environment_of.values()))
        deployments = result.deployments if is_shared else ()
        self.also_moved = [*result.accepted.values(), *deployments]

    def edited(self, request: WriteRequest, sources: Sequence[Source]) -> dict[Source, Source]:
        """Return each source as it is with the edits that were kept."""
        environment = request.analysis.environment
        return {source: self._now.get((environment, source)) or source for source in sources}

    def faults_of(self, chosen: Chosen) -> list[Fault]:
        """Run a trial. If some faults show without reading anything, return only those."""
        faults = list(self._clashes(chosen))
        tried = self._composed(chosen, faults)
        if faults:
            return faults
        candidates = {id(each): each for own in tried.values() for each in own.candidates}
        edits, errors = drafted(candidates.values(), self._real)
        by_file = values_by_file(tried)
        if errors:
            return [Fault(file, by_file[file], error=error) for file, error in errors.items()]
        if self._expected.is_first_round:
            self._proven = {f for f in edits if self._is_proven(f, edits[f], by_file[f], chosen)}
        whole, reached = after(self.edits, edits), []
        proven = self._proven if self._expected.is_first_round else self._proven - edits.keys()
        if files := whole.keys() - proven:
            changes = {file: None if e.removes else e.content() for file, e in whole.items()}
            reached = [*self._environments.reached_by(changes, files)]
        self._last = whole, TrialResult(self._expected, self._environments, tried, reached)
        return list(self._last[1].faults())

    def _is_proven(
        self, file: str, edit: FileEdit, values: Sequence[WantedValue], chosen: Chosen
    ) -> bool:
        """A plain manifest that all its readers ask to change alike needs no second reading."""
        asking = {(self._expected.environment_of[value], value.source) for value in values}
        is_alike = all(value.is_verbatim and chosen[value].edits == [edit] for value in values)
        return is_alike and asking.issuperset(self._environments.readers_of(file))

    def _composed(self, chosen: Chosen, faults: list[Fault]) -> dict[WantedValue, Tried]:
        parts: dict[Composer, dict[WantedValue, Any]] = {}
        tried = {}
        for value, candidate in chosen.items():
            try:
                tried[value] = Tried([candidate], self._files_of(candidate))
            except PodsizeError as error:
                faults.append(Fault(value, [value], error=error.args[0], is_certain=True))
                continue
            if candidate.part:
                parts.setdefault(candidate.part[0], {})[value] = candidate.part[1]
        for composer, own in parts.items():
            try:
                files = self._files_of(whole := composer(list(dict.fromkeys(own.values()))))
            except PodsizeError as error:
                faults.append(Fault(composer, list(own), error="\n".join(error.args)))
                continue
            tried |= {v: Tried([chosen[v], whole], {*tried[v].files, *files}) for v in own}
        return tried

    def _files_of(self, candidate: Candidate) -> set[str]:
        """Return the real paths of the files that it edits. Raise if one may not be edited."""
        places = (*candidate.values, *dict(candidate.listed))
        texts = [*(edit.source for edit in candidate.edits), *(place.source for place in places)]
        for text in filter(is_encrypted, texts):
            name = as_typed(text.name)
            raise PodsizeError(f"{name} is encrypted, and podsize never edits such a file.")
        for text in (each for each in texts if is_cached(each.name)):
            fix = "Check that repository out, and map it under repositories in the policy."
            raise PodsizeError(f"{text.name} is a copy that --fetch made. {fix}")
        return {self._real(text.name) for text in texts}

    def _clashes(self, chosen: Chosen) -> Iterator[Fault]:
        """Two values for one location would each move the other's object."""
        claims: dict[Location, dict[WantedValue, Any]] = {}
        homes: Mapping[WantedValue, str | None] = self._expected.environment_of
        for value, candidate in chosen.items():
            for place, written in candidate.values.items():
                claims.setdefault(place, {})[value] = written
        for place, own in claims.items():
            for value, written in own.items():
                for rival in (each for each in own if own[each] != written):
                    there = None if homes[rival] == homes[value] else homes[rival]
                    name = in_environment(subject_of(rival), there)
                    yield Fault(place, [value], moved=name, is_certain=True)
