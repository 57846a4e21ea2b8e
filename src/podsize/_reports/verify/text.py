"""`verify` for the terminal and for a pull request. The verdict comes first."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from podsize._model.objects.pod import SIDES
from podsize._model.results.verification import (
    ContainerResize,
    JudgedResize,
    SignalChange,
    SignalName,
    Verification,
)
from podsize._model.values.amounts import CPU, MEMORY, MI, WHOLE, spoken_amount
from podsize._model.wording import counted, some_of
from podsize._reports import markdown
from podsize._reports.environments import in_environment, not_counted_phrase
from podsize._reports.findings_text import worst_findings
from podsize._reports.phrases import amount_or_dash
from podsize._reports.text import first_that_fits, wrapped
from podsize._reports.times import moment

_MOST_LISTED, _MOST_QUIET, _FINDING_LINES = 12, 3, 10
_WORDS: Mapping[SignalName, tuple[str, str]] = {
    "oom-kills": ("OOM kills", "kube_pod_container_status_last_terminated_reason"),
    "restarts": ("restarts", "kube_pod_container_status_restarts_total"),
    "throttling": ("throttling", "container_cpu_cfs_throttled_periods_total"),
    "evictions": ("evictions", "kube_pod_status_reason"),
    "pending": ("time Pending", "kube_pod_status_phase"),
    "replicas": ("replicas", "container_memory_working_set_bytes"),
    "reserved-cpu": ("CPU reserved", "kube_pod_container_resource_requests"),
    "reserved-memory": ("memory reserved", "kube_pod_container_resource_requests"),
}


def verify_lines(
    result: Verification, width: int, *, is_writing: bool, is_whole: bool
) -> list[str]:
    """Return as many resizes as fit a screen. A write shows only those that it restores."""
    listed = result.still_hurting if is_writing and not is_whole else len(result.resizes)

    def report(count: int) -> Iterator[str]:
        yield from wrapped(_verdict(result), width)
        for each in result.resizes[:count]:
            resize = each.resize
            title = f"{_outcome(resize)}: {_name(each)}, {moment(int(resize.at))}"
            yield from ("", *wrapped(title, width, 0, 4))
            yield from wrapped(_changes(resize), width, 2, 2)
            yield from wrapped(_effects(resize), width, 2, 2)
        notes = [*_left_out(result.resizes[count:listed]), *_notes(result)]
        if result.still_hurting and not is_writing:
            notes.append("Next: to restore what hurt, give the PATH and --diff or --write.")
        findings = worst_findings(result.findings, width, _FINDING_LINES, is_whole=is_whole)
        yield from [""] * bool(notes or findings) + findings
        for note in notes:
            yield from wrapped(note, width, 0, 2)

    if is_whole:
        return list(report(listed))
    # A list that is cut anyway keeps few of the resizes that need no action.
    cut = min(listed, _MOST_LISTED, max(result.still_hurting, _MOST_QUIET))
    counts = [listed] * (listed <= _MOST_LISTED) + list(range(cut, 0, -1))
    return first_that_fits(map(report, counts or [0]), width)


def _left_out(resizes: Sequence[ContainerResize]) -> Iterator[str]:
    hurting = [_name(each) for each in resizes if each.resize.in_force]
    if hurting:
        yield f"Still hurting too: {some_of(hurting, most=3)}."
    if quiet := len(resizes) - len(hurting):
        yield f"{counted(quiet, 'more resize')} with nothing to do. --all lists every resize."
    elif hurting:
        yield "--all lists every resize."


def verify_markdown(result: Verification) -> str:
    rows = (
        [_name(each), _outcome(r := each.resize), moment(int(r.at)), _changes(r), _effects(r)]
        for each in result.resizes
    )
    return markdown.document(
        [f"### podsize verify: {_verdict(result)}"],
        markdown.table(("Container", "Outcome", "Resized", "Change", "Effect"), rows),
        markdown.titled("Findings", markdown.finding_items(result.findings)),
        [f"- {markdown.escape(note)}" for note in _notes(result)],
    )


def _verdict(result: Verification) -> str:
    uncounted = not_counted_phrase(result.uncounted)
    if not result.resizes:
        return (
            f"No resize of {counted(result.containers, 'container')} in the "
            f"{_duration(result.end - result.start)} up to {moment(result.end)}{uncounted}."
        )
    counts = Counter(_outcome(each.resize) for each in result.resizes)
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
    return f"{counted(len(result.resizes), 'resize')}: {outcomes}{uncounted}."


def _outcome(resize: JudgedResize) -> str:
    if resize.outcome == "hurt":
        return "hurt" if resize.in_force else "hurt but no longer in force"
    if resize.outcome == "too-early":
        return "not judged for lack of metrics" if resize.is_blind else "too early to tell"
    return "fine"


def _name(each: ContainerResize) -> str:
    names = each.kind, each.workload, each.pod_set != "main" and each.pod_set, each.container
    where = f"{each.namespace} ({each.environment})" if each.environment else each.namespace
    return f"{'/'.join(name for name in names if name)} in {where}"


def _changes(resize: JudgedResize) -> str:
    changes: list[str] = []
    for resource, name in ((CPU, "CPU"), (MEMORY, "memory")):
        moves: dict[str, list[str]] = {}
        for side in SIDES:
            sizes = (each.side(side) for each in (resize.before, resize.after))
            old, new = (amount_or_dash(s, resource) if resource in s else "none" for s in sizes)
            if old != new:
                blame = " (to blame)" * ((side, resource) in resize.blamed)
                moves.setdefault(f"{old} → {new}{blame}", []).append(side[:-1])
        changes += (f"{name} {' and '.join(sides)} {move}" for move, sides in moves.items())
    return ", ".join(changes)


def _effects(resize: JudgedResize) -> str:
    effects = []
    for signal in resize.signals:
        old, new = _value(signal, signal.before), _value(signal, signal.after)
        is_harm = not signal.name.startswith(("replicas", "reserved"))
        if old != new or (is_harm and signal.after):
            aside = " (not from this change)" * (signal.is_worse and not signal.blames)
            effects.append(f"{_WORDS[signal.name][0]} {old} → {new}{aside}")
    return (
        f"In {_duration(resize.span)} before and after: {', '.join(effects) or 'no change seen'}."
    )


def _value(signal: SignalChange, value: float) -> str:
    if signal.name == "reserved-cpu":
        return spoken_amount(CPU, int(float(f"{value * WHOLE:.2g}")))
    if signal.name == "reserved-memory":
        return spoken_amount(MEMORY, round(value * WHOLE / MI) * MI)
    if signal.name == "pending":
        return _duration(value)
    return f"{value:.0%}" if signal.name == "throttling" else f"{round(value, 1):,g}"


def _duration(seconds: float) -> str:
    for unit, length in (("day", 86400), ("hour", 3600)):
        if seconds >= 1.95 * length:
            return counted(round(seconds / length), unit)
    return counted(round(seconds / 60), "minute")


def _notes(result: Verification) -> Iterator[str]:
    unseen = Counter(name for each in result.resizes for name in each.resize.unseen)
    if unseen:
        every = len(result.resizes)
        names = (
            _WORDS[name][0] + f" (for {count:,} of {every:,})" * (count < every)
            for name, count in unseen.items()
        )
        metrics = dict.fromkeys(_WORDS[name][1] for name in unseen)
        yield f"Could not see {', '.join(names)}. That takes {', '.join(metrics)}."
    if result.unrecorded:
        paths = (in_environment(each.path, each.environment) for each in result.unrecorded)
        yield f"Not checked, as their sizes are not recorded: {some_of(paths)}."
