"""Finding the faults of a trial: values that did not arrive, and readers that moved."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from podsize._environments.changes.rereading import ReachedSource
from podsize._model.findings.codes import Writing
from podsize._model.objects.document import Document, dig
from podsize._model.objects.manifest import identify
from podsize._sources.source import Source
from podsize._system.checkout import Checkout
from podsize._write.request import WriteRequest
from podsize._write.trials.loop import Fault
from podsize._write.trials.moves import Paired, has_arrived, is_alike, paired, unwanted
from podsize._write.wanted import Candidate, Outcome, WantedValue, Writer


class TrialEnvironments(Protocol):
    """These are all environments of the checkout, whether they are selected or not."""

    checkout: Checkout

    def may_move(self, reached: ReachedSource, file: str) -> bool:
        """Whether the user named this real path, and so has accepted that it moves its readers."""

    def is_input(self, reached: ReachedSource) -> bool:
        """Whether it is only what the run was given, as something beyond the run deploys that."""

    def readers_of(self, file: str) -> Collection[tuple[str | None, Source]]:
        """Return the sources that read a real path, with their environments."""

    def reached_by(
        self, changes: Mapping[str, bytes | None], files: Collection[str]
    ) -> Sequence[ReachedSource]:
        """Read the readers of `files` again, with all `changes`.

        Those last until the write ends.
        """


class Tried(NamedTuple):
    """These are a value's candidate, the one that its part went into, and the files they edit."""

    candidates: Sequence[Candidate]
    files: Collection[str]


class Expectations:
    """It holds what the rounds so far want of each planned source, in each environment."""

    def __init__(
        self, requests: Sequence[WriteRequest], writer_for: Callable[[Source], type[Writer] | None]
    ) -> None:
        self.writer_for = writer_for
        self.requests: dict[tuple[str | None, Source | None], WriteRequest] = {
            (request.analysis.environment, source): request
            for request in requests
            for source in request.contents.sources
        }
        self.wanted: dict[tuple[str | None, Source | None], list[WantedValue]] = {}
        self.environment_of: dict[WantedValue, str | None] = {}
        self.pending: Collection[Source] = ()
        """A later round answers for what moves in these."""
        self.is_first_round = True
        self.accepted: dict[Hashable, str] = {}
        """Earlier rounds made these moves through a file that the user named.

        Each has its reader.
        """
        self.touched: set[Hashable] = set()
        """Earlier rounds reached these sources."""

    def add(self, request: WriteRequest, wanted: Iterable[WantedValue]) -> list[WantedValue]:
        environment, values = request.analysis.environment, list(wanted)
        for value in values:
            self.wanted.setdefault((environment, value.source), []).append(value)
            self.environment_of[value] = environment
        return values


class TrialResult:
    def __init__(
        self,
        expected: Expectations,
        environments: TrialEnvironments,
        tried: Mapping[WantedValue, Tried],
        reached: Sequence[ReachedSource],
    ) -> None:
        self._expected, self._environments, self._tried = expected, environments, tried
        self.reached, self.accepted = reached, dict(expected.accepted)
        self.deployments: dict[str, None] = {}
        """These environments beyond the run move because they deploy its input."""
        self._paths = {each.path for value in expected.environment_of for each in value.outcomes}
        self._planned = {environment for environment, _ in expected.requests}
        self._written = {value.source for value in expected.environment_of}
        own = [each for each in reached if each.before in self._written]
        self._written |= {source for each in own for source in each.deployers}
        self._by_file = values_by_file(tried)

    def faults(self) -> Iterator[Fault]:
        for reached in self.reached:
            for fault in self._faults_in(reached):
                if fault.name in self.accepted or self._is_accepted(reached, fault):
                    self.accepted[fault.name] = reached.environment or reached.label
                elif not self._environments.is_input(reached):
                    yield fault
                else:
                    self.deployments[reached.environment or reached.label] = None
        seen = {(each.environment, each.before) for each in self.reached}
        for (environment, source), wanted in self._expected.wanted.items():
            if source and (environment, source) not in seen and any(v.outcomes for v in wanted):
                yield from self._missing(wanted, paired(source.documents, source.documents), ())

    def _is_accepted(self, reached: ReachedSource, fault: Fault) -> bool:
        """A file that the user named may move other environments."""
        if not fault.moved or (reached.environment, reached.before) in self._expected.requests:
            return False
        edited = {file for value in fault.suspects for file in self._tried[value].files}
        files = edited.intersection(reached.files)
        return bool(files) and all(self._environments.may_move(reached, file) for file in files)

    def _faults_in(self, reached: ReachedSource) -> Iterator[Fault]:
        near = (value for file in sorted(reached.files) for value in self._by_file.get(file, ()))
        suspects = dict.fromkeys(near).keys()
        if error := self._breakage(reached):
            yield Fault(reached.name, list(suspects or self._tried), error=error)
            return
        yield from self._unrenderable(reached, suspects)
        expected, place = self._expected, (reached.environment, reached.before)
        request, wanted = expected.requests.get(place), expected.wanted.get(place, [])
        old, new = (
            [each for each in (side.documents if side else ()) if each not in reached.opened]
            for side in (reached.before, reached.after)
        )
        changes = request.changes_to(reached.before) if request and reached.before else ()
        pairs, outcomes = paired(old, new), [each for value in wanted for each in value.outcomes]
        may_follow = [test for test in dict.fromkeys(each.may_follow for each in wanted) if test]
        is_pending = request and reached.before in expected.pending
        found = () if is_pending else unwanted(pairs, changes, outcomes, self._paths)
        moves = [move for move in found if not any(test(move) for test in may_follow)]
        for move in moves:
            key = identify(move.document, "").key
            likeliest = self._likeliest(move, suspects or self._tried.keys())
            yield Fault((reached.name, key, move.path), likeliest, moved=self._named(reached, key))
        yield from self._missing(wanted, pairs, {move[:2] for move in moves})

    def _likeliest(self, move: Outcome, suspects: Collection[WantedValue]) -> list[WantedValue]:
        """Return the suspects that want the value which the field took, best for its own object."""
        for mark in _marks(move):
            alike = (
                e for e in self._by_mark.get(mark, ()) if is_alike(move.path, e[1], move.value)
            )
            if found := [value for value, _ in alike if value in suspects]:
                return found
        return list(suspects)

    @cached_property
    def _by_mark(self) -> dict[Hashable, list[tuple[WantedValue, object]]]:
        found: dict[Hashable, list[tuple[WantedValue, object]]] = {}
        for value in self._tried:
            for outcome in value.outcomes:
                for mark in _marks(outcome):
                    found.setdefault(mark, []).append((value, outcome.value))
        return found

    def _breakage(self, reached: ReachedSource) -> str:
        before, after, expected = reached.before, reached.after, self._expected
        gaps = after.uncounted if after else ()
        if before and (after is None or len(gaps) > len(before.uncounted)):
            label = in_environment(reached.label, reached.environment)
            return f"{label} would no longer render{f': {gaps[-1].reason}' if gaps else ''}."
        # Reading mends a file of podsize's that fails the build, which Kustomize would not do.
        is_due = (reached.environment, before) in expected.wanted and before not in expected.pending
        for finding in after.findings if after and is_due and not expected.is_first_round else ():
            if finding.code == Writing.OUTDATED_PATCH.slug:
                return f"{finding.file}: Kustomize could not build the overlay with this file."
        return ""

    def _unrenderable(
        self, reached: ReachedSource, near: Collection[WantedValue]
    ) -> Iterator[Fault]:
        """A reader that cannot be rendered counts as moved, unless its layers hide the change."""
        reader = reached.before
        if not (reader and reader.uncounted and reached.is_touched) or reader in self._written:
            return
        suspects = near if near or reached.name in self._expected.touched else list(self._tried)
        if felt := [each for each in suspects if not self._is_hidden(each, reader, reached.files)]:
            label = f"{self._named(reached, reached.label)} (which podsize cannot render)"
            yield Fault(reached.name, felt, moved=label, is_certain=True)

    def _missing(
        self, wanted: Sequence[WantedValue], pairs: Paired, moved: Collection[object]
    ) -> Iterator[Fault]:
        """A field that `moved` to a third value may be another value's fault."""
        may_be_covered = self._expected.is_first_round
        for value in (each for each in wanted if each in self._tried):
            own = (each for each in value.outcomes if each[:2] not in moved)
            if not all(has_arrived(each, pairs, may_be_covered=may_be_covered) for each in own):
                yield Fault(value, [value], is_certain=True)

    def _is_hidden(self, value: WantedValue, reader: Source, files: Collection[str]) -> bool:
        (own, edited), writer = self._tried[value], self._expected.writer_for(reader)
        if writer is None or not (read := [file for file in edited if file in files]):
            return False
        felt = [file for file in read if not writer.ignores(reader, file)]
        places = [place for each in own for place in each.values if place.file in felt]
        is_plain = not any(each.edits or each.listed for each in own)
        return not felt or (is_plain and all(writer.hides(reader, place) for place in places))

    def _named(self, reached: ReachedSource, subject: object) -> str:
        """The only environment that is written is never named among those that would move."""
        if self._planned != {reached.environment}:
            return in_environment(subject, reached.environment)
        is_planned = (reached.environment, reached.before) in self._expected.requests
        return in_environment(subject, None if is_planned else reached.label)


def values_by_file(tried: Mapping[WantedValue, Tried]) -> dict[str, list[WantedValue]]:
    found: dict[str, list[WantedValue]] = {}
    for value, each in tried.items():
        for file in each.files:
            found.setdefault(file, []).append(value)
    return found


def _marks(outcome: Outcome) -> tuple[Hashable, Hashable]:
    """Return two keys for a field: with its object's name, and only by its last two steps."""
    key = identify(outcome.document, "").key
    return (key.kind, key.name, outcome.path), outcome.path[-2:]


def subject_of(value: WantedValue) -> object:
    document: Document = (value.outcomes[0] if value.outcomes else value.declared_by).document
    return identify(document, "").key if dig(document.data, ("kind",)) else value.source.path


def in_environment(subject: object, environment: str | None) -> str:
    return f"{subject} in {environment}" if environment else str(subject)
