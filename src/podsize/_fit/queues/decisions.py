"""What a queue decides about one workload, and the findings that tell it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from podsize._cluster.coverage import Unlisted
from podsize._cluster.queues.kueue import Flavor
from podsize._model.findings.codes import Queues
from podsize._model.findings.finding import Finding, Severity
from podsize._model.objects.manifest import Manifest
from podsize._model.results.analysis import PlannedWorkload
from podsize._model.results.fit import QueueOutcome
from podsize._model.results.queues import QueuedWorkload, QueueUse
from podsize._model.values.keys import Key, Path

WORST_FIRST = ("never", "unknown", "waits", "admitted")
_TOLD = {
    "never": (Queues.NEVER_ADMITTED, "it is never admitted"),
    "waits": (Queues.WAITS_IN_QUEUE, "it waits"),
    "unknown": (Queues.QUEUE_UNKNOWN, "whether it is admitted is unknown"),
}


class Ruling(NamedTuple):
    outcome: QueueOutcome
    reason: str = ""
    """A sentence that starts in lower case, and perhaps others with the fix."""
    severity: Severity | None = None
    is_shared: bool = False
    """Whether many workloads may have this one cause, which is then told once."""
    is_told: bool = True

    def findings(self, manifest: Manifest, path: Path) -> Iterator[Finding]:
        if self.is_told and self.outcome in _TOLD:
            (code, lead), reporter = _TOLD[self.outcome], manifest.reporter()
            cause = self.reason if self.is_shared else ""
            reporter.report(code, path, f"{lead}: {self.reason}", self.severity, cause=cause)
            yield from reporter.findings


def not_given(what: str) -> Ruling:
    reason = f"{what} was not given. Add it to the input, or use --cluster."
    return Ruling("unknown", reason, "info", is_shared=True)


def missing(subject: str, hint: str, holder: str, *, is_listed: bool) -> Ruling:
    """Rule on an object that was not found. An uncounted `holder` may still deploy it."""
    fault = f"{subject} {'does not exist' if is_listed else 'is not among those given'}"
    if holder:
        return Ruling("unknown", f"{fault}, but {holder} may deploy it.{hint}", is_shared=True)
    return Ruling("never", f"{fault}.{hint or ' Create it.'}")


def invalid(key: Key) -> Ruling:
    return Ruling("unknown", f"{key} is invalid.", "info", is_shared=True)


class QueueGrant(NamedTuple):
    """What admission changes in one pod set."""

    flavors: Sequence[Sequence[Flavor]] | None
    """Each set of flavors that some of its pods get. None if they are not known."""
    pods: int | None = None
    """It is set only if the pod set gets fewer pods than it declares."""


class QueueDecision(Struct, frozen=True):
    manifest: Manifest
    planned: PlannedWorkload | None
    """It is None for a PodGroup whose members were not given."""
    entry: QueuedWorkload
    findings: Sequence[Finding]
    granted: Mapping[str, QueueGrant] = {}
    """The key is the pod set's name."""
    holds_back_pods: bool = False
    """Whether it has no pods until it is admitted. Other pods exist, but get no node."""
    ends: bool = True
    is_counted: bool = False
    """Whether the other checks count it as if it had no queue."""
    blocks_rollout: bool = False
    """Whether its queue has no room for the first new pod of a rolling update."""


class QueueDecisions(NamedTuple):
    """All that one system, Kueue or Volcano, decides."""

    each: Sequence[QueueDecision] = ()
    uses: Sequence[QueueUse] = ()
    unlisted: frozenset[Unlisted] = frozenset()
    findings: Sequence[Finding] = ()
    """These findings are about the queues, and not about a workload."""
