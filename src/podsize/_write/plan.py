"""From analyses to the file edits that carry them out. Nothing is written here."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from podsize._model.errors import PodsizeError, located
from podsize._model.findings.finding import Finding, told_once
from podsize._model.objects.document import place_of
from podsize._model.wording import some_of
from podsize._policy.ignoring import without_ignored
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.source import Source
from podsize._write.edits.generated import generated_file_warnings
from podsize._write.files import FileWriter
from podsize._write.helm.writer import HelmWriter
from podsize._write.kustomize.writer import OverlayWriter
from podsize._write.request import ObjectField, Proposal, WriteRequest, collecting
from podsize._write.templates import TemplateWriter
from podsize._write.trials.faults import Expectations, TrialEnvironments, in_environment, subject_of
from podsize._write.trials.loop import Rejection, choose
from podsize._write.trials.trial import Verifier
from podsize._write.wanted import Candidate, WantedValue, Writer

WRITERS: Sequence[type[Writer]] = FileWriter, OverlayWriter, HelmWriter, TemplateWriter
"""A source goes to the first that takes it."""


def propose(requests: Sequence[WriteRequest], trials: TrialEnvironments) -> Proposal:
    """Raise with every change that cannot be made."""
    all_sources = [source for each in requests for source in each.contents.sources]
    for request in requests:
        request.all_sources = all_sources
    writers = [writer for request in requests for writer in _writers(request)]
    rounds = _Rounds(writers, Expectations(requests, _writer_for), trials)
    rounds.run()
    edits = list(rounds.verifier.edits.values())
    findings = [each for w in writers for each in _heeded(w.findings, w.request)]
    findings += _heeded(list(told_once(list(generated_file_warnings(edits)))), requests[0])
    advice = [*rounds.advice, *(line for writer in writers for line in writer.advice)]
    if moved := rounds.verifier.also_moved:
        advice.append(f"A file that you named also sizes {some_of(moved, most=len(moved))}.")
    return Proposal(edits, list(dict.fromkeys(findings)), list(dict.fromkeys(advice)))


class _Rounds:
    """The user's own values come first, as what a policy derives depends on where they went."""

    def __init__(
        self, writers: Sequence[Writer], expected: Expectations, trials: TrialEnvironments
    ) -> None:
        self._writers, self._expected = writers, expected
        self.verifier, self.advice = Verifier(trials, expected), list[str]()

    def run(self) -> None:
        self._round(lambda writer: writer.asked(), is_due=True)
        stages, has_edits = _stages(self._writers), False
        while stages:
            derived = partial(self._derived, stages.pop(0))
            self._expected.pending = {source for later in stages for source in later}
            # The last stage also answers for what the earlier ones moved in pending sources.
            has_edits |= self._round(derived, is_due=has_edits and not stages)

    def _derived(self, stage: set[Source], writer: Writer) -> Iterable[WantedValue]:
        own = [source for source in writer.sources if source in stage]
        return writer.derived(self.verifier.edited(writer.request, own)) if own else ()

    def _round(self, ask: Callable[[Writer], Iterable[WantedValue]], *, is_due: bool) -> bool:
        """Return whether any value was wanted."""
        wanted, problems, expected = list[WantedValue](), list[str](), self._expected
        for writer in self._writers:
            with collecting(problems):
                wanted += expected.add(writer.request, ask(writer))
        if wanted or is_due:
            with collecting(problems):
                chosen, refused = choose(wanted, self.verifier.faults_of)
                self.verifier.keep()
                self.advice += (line for each in chosen.values() for line in each.advice)
                for value, rejections in refused.items():
                    problems += _refusal(value, expected.environment_of[value], rejections)
        problems += (problem for writer in self._writers for problem in writer.problems)
        if problems:
            raise PodsizeError(*dict.fromkeys(problems), "No file was changed.")
        return bool(wanted)


def unwritable(request: WriteRequest) -> list[ObjectField]:
    """Return the changed fields that a write would leave as they are, with a warning."""
    return [field for writer in _writers(request) for field in writer.unwritable()]


def _writer_for(source: Source) -> type[Writer] | None:
    return next((writer for writer in WRITERS if writer.takes(source)), None)


def _writers(request: WriteRequest) -> list[Writer]:
    taken: dict[type[Writer] | None, list[Source]] = {writer: [] for writer in WRITERS}
    for source in request.contents.sources:
        taken.setdefault(_writer_for(source), []).append(source)
        changes = request.changes_to(source) if source.reads_any_file else []
        if changed := [str(each.manifest.key) for each in changes if each.is_real]:
            cause = f"a command prints {some_of(changed)}, so podsize cannot write its sizes."
            fix = "Change them where the command takes them from, or use podsize render."
            raise PodsizeError(f"{source.path}: {cause} {fix}")
    return [writer(sources, request) for writer, sources in taken.items() if writer and sources]


def _stages(writers: Sequence[Writer]) -> list[set[Source]]:
    """An overlay's derived files are made after those of the overlays that it builds on."""
    inputs = {
        s: set(s.ref.inputs()) for writer in writers if writer.derives for s in writer.sources
    }
    by_home = {os.path.realpath(source.home): own for source, own in inputs.items()}
    stages: dict[int, set[Source]] = {}
    for source, own in inputs.items():
        below = sum(by_home[home] < own for home in by_home.keys() & own)
        stages.setdefault(below, set()).add(source)
    return [stages[depth] for depth in sorted(stages)]


def _refusal(
    value: WantedValue, environment: str | None, rejections: Sequence[Rejection]
) -> Iterator[str]:
    """It tells of the best candidate that had an effect."""
    place = place_of(value.declared_by.document, value.declared_by.path)
    cause = "podsize finds no file that it can put its sizes in."
    telling = (each for each in rejections if any(f.moved or f.error for f in each.faults))
    if rejection := next(telling, next(iter(rejections), None)):
        place = _place_of(rejection.candidate) or place
        if moved := [fault.moved for fault in rejection.faults if fault.moved]:
            cause = f"a change in {place[0]} would also move {some_of(moved)}."
        elif errors := [fault.error for fault in rejection.faults if fault.error]:
            # Such an error names its own place and its own way out.
            yield from (line for error in errors for line in error.split("\n"))
            if value.way_out and not value.is_verbatim:
                yield f"{subject_of(value)}: {value.way_out}"
            return
        else:
            cause = f"a change in {place[0]} does not come out as planned."
    subject = in_environment(subject_of(value), environment)
    yield located(*place, f"{subject}: {cause} {value.way_out}".rstrip())


def _place_of(candidate: Candidate) -> tuple[str, int | None] | None:
    if candidate.part:
        with suppress(PodsizeError):
            return _place_of(candidate.part[0]([candidate.part[1]]))
    for location in (*candidate.values, *dict(candidate.listed)):
        return as_typed(location.file), location.line
    for source, splices, creates, _ in candidate.edits:
        return source.name, source.line_at(splices[0].start) if splices and not creates else None
    return None


def _heeded(findings: list[Finding], request: WriteRequest) -> list[Finding]:
    if not findings:
        return []
    rules = request.policy.ignore if request.policy else ()
    # The plan has already reported the faulty annotations that this also yields.
    kept = without_ignored(findings, rules, request.analysis.manifests)
    return [finding for finding in kept if finding in findings]
