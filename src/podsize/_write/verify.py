"""A trial: making the edits of some candidates in a copy of the checkout, and reading it again."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from podsize._environments.rereading import ReachedSource
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Writing
from podsize._model.objects.document import Document, dig
from podsize._model.objects.manifest import identify
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import Checkout
from podsize._write.location import Location
from podsize._write.loop import Chosen, Fault
from podsize._write.moves import has_arrived, is_alike, paired, unwanted
from podsize._write.protected import is_encrypted
from podsize._write.request import WriteRequest
from podsize._write.text_edits import after, drafted
from podsize._write.wanted import Candidate, Composer, Outcome, WantedValue
from podsize._yaml.editing.layout import spliced
from podsize._yaml.source import TextFile


class TrialEnvironments(Protocol):
    """All environments of the checkout, selected or not."""

    checkout: Checkout

    def may_move(self, reached: ReachedSource, file: str) -> bool:
        """Whether the user named this real path, and so has accepted that it moves its readers."""

    def is_input(self, reached: ReachedSource) -> bool:
        """Whether it is only what the run was given, as something beyond the run deploys that."""

    def readers_of(self, file: str) -> Collection[tuple[str | None, Source]]:
        """The sources that read a real path, with their environments."""

    def reached_by(
        self, changes: Mapping[str, bytes | None], files: Collection[str]
    ) -> Sequence[ReachedSource]:
        """What reads `files` is read with all `changes`, which last until the write ends."""


class _Piece(NamedTuple):
    """A candidate whose part is composed, with the real paths that it edits."""

    candidates: Sequence[Candidate]
    files: Collection[str]


class Verifier:
    """It judges the trials of each round, on top of the rounds that it has kept."""

    def __init__(
        self,
        trials: TrialEnvironments,
        requests: Sequence[WriteRequest],
        hides: Callable[[Source, Location], bool],
    ) -> None:
        self.trials, self.hides = trials, hides
        self.requests = {
            (request.analysis.environment, source): request
            for request in requests
            for source in request.contents.sources
        }
        self.wanted: dict[tuple[str | None, Source | None], list[WantedValue]] = {}
        self.environment_of: dict[WantedValue, str | None] = {}
        self.pending: Collection[Source] = ()
        """A later round answers for what moves in these."""
        self.edits: dict[str, FileEdit] = {}
        """Those of the rounds that were kept, by real path."""
        self.reached: Sequence[ReachedSource] = ()
        self.also_moved: list[str] = []
        """The readers that follow a file which the command line names."""
        self._tried: dict[str, FileEdit] = {}
        self._sure: set[str] = set()
        self.is_first_round = True

    def expect(self, request: WriteRequest, wanted: Iterable[WantedValue]) -> list[WantedValue]:
        environment, values = request.analysis.environment, list(wanted)
        for value in values:
            self.wanted.setdefault((environment, value.source), []).append(value)
            self.environment_of[value] = environment
        return values

    def edited(self, request: WriteRequest, sources: Sequence[Source]) -> dict[Source, Source]:
        """Each as it is after the last trial."""
        own = (each for each in self.reached if each.environment == request.analysis.environment)
        now = {each.before: each.after for each in own}
        return {source: now.get(source) or source for source in sources}

    def keep(self) -> None:
        """End a round with its last trial."""
        self.edits, self.is_first_round = self._tried, False

    def faults_of(self, chosen: Chosen) -> list[Fault]:
        pieces, faults = self._composed(chosen)
        if faults := faults or [*self._forbidden(pieces), *self._clashes(chosen)]:
            return faults
        candidates = {id(each): each for piece in pieces.values() for each in piece.candidates}
        edits, errors = drafted(candidates.values(), self.trials.checkout.real)
        if errors:
            return [
                Fault(file, [v for v in pieces if file in pieces[v].files], error=error)
                for file, error in errors.items()
            ]
        self._tried = dict(self.edits)
        for file, edit in edits.items():
            earlier = self._tried.pop(file, None)
            assert not earlier or edit.source.text == spliced(earlier.source.text, earlier.splices)
            if both := (after(earlier, edit) if earlier else edit):
                self._tried[file] = both
        if self.is_first_round:
            self._sure = set(self._sure_files(pieces, edits))
        self.reached, self.also_moved = (), []
        if files := self._tried.keys() - (
            self._sure if self.is_first_round else self._sure - edits.keys()
        ):
            changes = {f: None if e.removes else e.content() for f, e in self._tried.items()}
            self.reached = self.trials.reached_by(changes, files)
        return list(_TrialResult(self, pieces).faults())

    def _sure_files(
        self, pieces: Mapping[WantedValue, _Piece], edits: Mapping[str, FileEdit]
    ) -> Iterator[str]:
        """Plain manifests that all their readers ask to change alike need no second reading."""
        asking: dict[str, list[WantedValue]] = {}
        for value, piece in pieces.items():
            for file in piece.files:
                asking.setdefault(file, []).append(value)
        for file, edit in edits.items():
            values = asking[file]
            if all(v.is_verbatim and pieces[v].candidates[0].edits == [edit] for v in values):
                readers = {(self.environment_of[value], value.source) for value in values}
                if readers.issuperset(self.trials.readers_of(file)):
                    yield file

    def _composed(self, chosen: Chosen) -> tuple[dict[WantedValue, _Piece], list[Fault]]:
        parts: dict[Composer, dict[WantedValue, Any]] = {}
        for value, candidate in chosen.items():
            if candidate.part:
                parts.setdefault(candidate.part[0], {})[value] = candidate.part[1]
        pieces, faults = {value: self._piece(each) for value, each in chosen.items()}, []
        for composer, own in parts.items():
            try:
                whole = self._piece(composer(list(dict.fromkeys(own.values()))))
            except PodsizeError as error:
                faults.append(Fault(composer, list(own), error="\n".join(error.args)))
                continue
            for value in own:
                files = {*pieces[value].files, *whole.files}
                pieces[value] = _Piece([chosen[value], *whole.candidates], files)
        return pieces, faults

    def _piece(self, candidate: Candidate) -> _Piece:
        checkout, names = self.trials.checkout, (each.name for each in _texts(candidate))
        return _Piece([candidate], {checkout.real(n) if checkout.holds(n) else n for n in names})

    def _forbidden(self, pieces: Mapping[WantedValue, _Piece]) -> Iterator[Fault]:
        for value, piece in pieces.items():
            for text in {text for each in piece.candidates for text in _texts(each)}:
                try:
                    self.trials.checkout.real(text.name)
                    if is_encrypted(text):
                        cause = "is encrypted, and podsize never edits such a file."
                        raise PodsizeError(f"{as_typed(text.name)} {cause}")
                except PodsizeError as error:
                    yield Fault(text.name, [value], error=error.args[0], is_certain=True)

    def _clashes(self, chosen: Chosen) -> Iterator[Fault]:
        """Two values for one location would each move the other's object."""
        claims: dict[Location, dict[WantedValue, Any]] = {}
        for value, candidate in chosen.items():
            for place, written in candidate.values.items():
                claims.setdefault(place, {})[value] = written
        for place, own in claims.items():
            for value, written in own.items():
                for rival in (each for each in own if own[each] != written):
                    home, there = self.environment_of[value], self.environment_of[rival]
                    name = in_environment(subject_of(rival), None if home == there else there)
                    yield Fault(place, [value], moved=name, is_certain=True)


class _TrialResult:
    """The faults of one trial that could be read."""

    def __init__(self, verifier: Verifier, pieces: Mapping[WantedValue, _Piece]) -> None:
        self._verifier, self._pieces = verifier, pieces
        self._paths = {each.path for value in verifier.environment_of for each in value.outcomes}
        self._written = {value.source for value in verifier.environment_of}
        self._planned = {environment for environment, _ in verifier.requests}
        self._judged: set[WantedValue] = set()

    def faults(self) -> Iterator[Fault]:
        reached = self._verifier.reached
        above = {source for r in reached if r.before in self._written for source in r.deployers}
        self._written |= above
        for each in reached:
            for fault in self._faults_in(each):
                if self._is_allowed(each, fault):
                    self._verifier.also_moved.append(each.environment or each.label)
                elif not self._verifier.trials.is_input(each):
                    yield fault
        # No edit has reached the sources of the others.
        for value in self._pieces.keys() - self._judged:
            objects = value.source.documents if value.outcomes else ()
            yield from self._missing([value], objects, objects, set())

    def _is_allowed(self, reached: ReachedSource, fault: Fault) -> bool:
        """A file that the user named may move other environments."""
        is_planned = (reached.environment, reached.before) in self._verifier.requests
        files = {file for value in fault.suspects for file in self._pieces[value].files}
        own = [file for file in files if file in reached.files]
        is_named = bool(own) and all(self._verifier.trials.may_move(reached, file) for file in own)
        return is_named and bool(fault.moved) and not is_planned

    def _faults_in(self, reached: ReachedSource) -> Iterator[Fault]:
        before, now, verifier = reached.before, reached.after, self._verifier
        wanted = verifier.wanted.get((reached.environment, before), [])
        self._judged.update(wanted)
        near = [
            v for v, piece in self._pieces.items() if any(f in reached.files for f in piece.files)
        ]
        suspects = near or list(self._pieces)
        gaps = now.uncounted if now else ()
        if before and (now is None or len(gaps) > len(before.uncounted)):
            cause = f": {gaps[-1].reason}" if gaps else ""
            label = in_environment(reached.label, reached.environment)
            yield Fault(reached.name, suspects, error=f"{label} would no longer render{cause}.")
            return
        for each in now.findings if now and wanted and not verifier.is_first_round else ():
            if each.code == Writing.OUTDATED_PATCH.slug and before not in verifier.pending:
                error = f"{each.file}: Kustomize could not build the overlay with this file."
                yield Fault(each.file, suspects, error=error)
                return
        if before and before.uncounted and reached.is_touched and before not in self._written:
            label = f"{self._named(reached, reached.label)} (which podsize cannot render)"
            if felt := [v for v in suspects if not self._is_hidden(v, before, reached.files)]:
                yield Fault(reached.name, felt, moved=label, is_certain=True)
        old, new = (
            [each for each in (side.documents if side else ()) if each not in reached.opened]
            for side in (before, now)
        )
        request = verifier.requests.get((reached.environment, before)) if before else None
        changes = request.changes_to(before) if request and before else ()
        outcomes = [outcome for value in wanted for outcome in value.outcomes]
        moves = [
            move
            for move in unwanted(paired(old, new), changes, outcomes, self._paths)
            if not (request and before in verifier.pending)
            and not any(value.may_follow and value.may_follow(move) for value in wanted)
        ]
        for move in moves:
            key = identify(move.document, "").key
            name = reached.name, key, move.path
            yield Fault(name, _likeliest(move, suspects), moved=self._named(reached, key))
        yield from self._missing(wanted, old, new, {move[:2] for move in moves})

    def _missing(
        self,
        wanted: Sequence[WantedValue],
        old: Sequence[Document],
        new: Sequence[Document],
        moved: Collection[object],
    ) -> Iterator[Fault]:
        """A field that `moved` to a third value may be another value's fault."""
        pairs, is_first = paired(old, new), self._verifier.is_first_round
        for value in (each for each in wanted if each in self._pieces):
            own = (each for each in value.outcomes if each[:2] not in moved)
            if not all(has_arrived(each, pairs, may_be_covered=is_first) for each in own):
                yield Fault(value, [value], is_certain=True)

    def _is_hidden(self, value: WantedValue, reader: Source, files: Collection[str]) -> bool:
        own = self._pieces[value].candidates
        places = [place for each in own for place in each.values if place.file in files]
        is_plain = bool(places) and not any(each.edits or each.listed for each in own)
        return is_plain and all(self._verifier.hides(reader, place) for place in places)

    def _named(self, reached: ReachedSource, subject: object) -> str:
        """The only environment that is written is never named among those that would move."""
        if self._planned != {reached.environment}:
            return in_environment(subject, reached.environment)
        is_planned = (reached.environment, reached.before) in self._verifier.requests
        return in_environment(subject, None if is_planned else reached.label)


def _likeliest(move: Outcome, suspects: Sequence[WantedValue]) -> Sequence[WantedValue]:
    """Those that want the value that it took, and of those the ones for an object of its name."""
    kind, name = move.document.data.get("kind"), identify(move.document, "").key.name

    def likeness(outcome: Outcome) -> int:
        if outcome.path[-2:] != move.path[-2:] or not is_alike(
            move.path, outcome.value, move.value
        ):
            return 0
        key = identify(outcome.document, "").key
        return 2 if (key.kind, key.name, outcome.path) == (kind, name, move.path) else 1

    scores = {value: max(map(likeness, value.outcomes), default=0) for value in suspects}
    best = max(scores.values(), default=0)
    return [value for value, score in scores.items() if score == best]


def _texts(candidate: Candidate) -> Iterator[TextFile]:
    yield from (edit.source for edit in candidate.edits)
    yield from (place.source for place in (*candidate.values, *dict(candidate.listed)))


def subject_of(value: WantedValue) -> object:
    document = value.outcomes[0].document if value.outcomes else value.declared_by.document
    return identify(document, "").key if dig(document.data, ("kind",)) else value.source.path


def in_environment(subject: object, environment: str | None) -> str:
    return f"{subject} in {environment}" if environment else str(subject)
