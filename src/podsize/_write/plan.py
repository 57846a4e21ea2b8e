"""From analyses to the file edits that carry them out. Nothing is written here."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from podsize._model.errors import PodsizeError, located
from podsize._model.findings.finding import Finding, told_once
from podsize._model.objects.document import place_of
from podsize._model.wording import some_of
from podsize._policy.ignoring import without_ignored
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.source import Source
from podsize._write.files import FileWriter
from podsize._write.generated import generated_file_warnings
from podsize._write.helm.writer import HelmWriter
from podsize._write.kustomize.writer import OverlayWriter
from podsize._write.location import Location
from podsize._write.loop import Rejection, choose
from podsize._write.request import ObjectField, Proposal, WriteRequest, collecting
from podsize._write.verify import TrialEnvironments, Verifier, in_environment, subject_of
from podsize._write.wanted import Candidate, WantedValue, Writer

WRITERS: list[type[Writer]] = [FileWriter, OverlayWriter, HelmWriter]
"""A source goes to the first that takes it."""


def propose(requests: Sequence[WriteRequest], trials: TrialEnvironments) -> Proposal:
    """Raise with every change that cannot be made."""
    whole_run = [(source, each) for each in requests for source in each.contents.sources]
    for request in requests:
        request.whole_run = whole_run
    writers = [writer for request in requests for writer in _writers(request)]
    verifier, problems, advice = Verifier(trials, requests, _hides), list[str](), list[str]()

    def settle(wanted: Sequence[WantedValue]) -> None:
        chosen, refused = choose(wanted, verifier.faults_of)
        for value, rejections in refused.items():
            problems.extend(_refusal(value, verifier.environment_of[value], rejections))
        problems.extend(problem for writer in writers for problem in writer.problems)
        if problems:
            raise PodsizeError(*dict.fromkeys(problems), "No file was changed.")
        advice.extend(line for candidate in chosen.values() for line in candidate.advice)
        verifier.keep()

    wanted: list[WantedValue] = []
    for writer in writers:
        with collecting(problems):
            wanted += verifier.expect(writer.request, writer.asked())
    settle(wanted)
    stages = _stages(writers)
    while stages:
        stage, wanted = stages.pop(0), []
        verifier.pending = {source for later in stages for source in later}
        for writer in writers:
            own = [source for source in writer.sources if source in stage]
            with collecting(problems):
                edited = verifier.edited(writer.request, own)
                wanted += verifier.expect(writer.request, writer.derived(edited) if own else ())
        if wanted or problems or any(writer.problems for writer in writers):
            settle(wanted)
    edits = list(verifier.edits.values())
    findings = [each for w in writers for each in _heeded(w.findings, w.request)]
    findings += _heeded(list(told_once(list(generated_file_warnings(edits)))), requests[0])
    advice += (line for writer in writers for line in writer.advice)
    if moved := verifier.also_moved:
        advice.append(f"A file that you named also sizes {some_of(moved, most=len(moved))}.")
    return Proposal(edits, list(dict.fromkeys(findings)), list(dict.fromkeys(advice)))


def unwritable(request: WriteRequest) -> list[ObjectField]:
    """The changed fields that a write would leave as they are, with a warning."""
    return [field for writer in _writers(request) for field in writer.unwritable()]


def _writer_for(source: Source) -> type[Writer] | None:
    return next((writer for writer in WRITERS if writer.takes(source)), None)


def _writers(request: WriteRequest) -> list[Writer]:
    taken: dict[type[Writer] | None, list[Source]] = {writer: [] for writer in WRITERS}
    for source in request.contents.sources:
        taken.setdefault(_writer_for(source), []).append(source)
    return [writer(sources, request) for writer, sources in taken.items() if writer and sources]


def _hides(source: Source, location: Location) -> bool:
    writer = _writer_for(source)
    return writer is not None and writer.hides(source, location)


def _stages(writers: Sequence[Writer]) -> list[set[Source]]:
    """An overlay's derived files are made after those of the overlays that it builds on."""
    inputs = {
        source: set(source.ref.inputs()) for w in writers if w.derives for source in w.sources
    }
    stages: dict[int, set[Source]] = {}
    for source, own in inputs.items():
        stages.setdefault(sum(other < own for other in inputs.values()), set()).add(source)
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
            yield from [f"{subject_of(value)}: {value.way_out}"] if value.way_out else []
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
