"""What `verify` found out. Times are in Unix seconds, and amounts in thousandths."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.objects.pod import Resources, ResourceSlot
from podsize._model.results.uncounted import Uncounted

ResizeOutcome = Literal["hurt", "too-early", "fine"]
SignalName = Literal[
    "oom-kills",
    "restarts",
    "throttling",
    "evictions",
    "pending",
    "replicas",
    "reserved-cpu",
    "reserved-memory",
]


class SignalChange(NamedTuple):
    """Throttling is a share, `pending` is in seconds, and what is reserved in cores or bytes."""

    name: SignalName
    before: float
    after: float
    is_worse: bool = False
    blames: tuple[ResourceSlot, ...] = ()
    """The values whose change can have made it worse."""


class JudgedResize(Struct, frozen=True):
    at: float
    before: Resources
    after: Resources
    span: float
    """The seconds that are compared on each side."""
    outcome: ResizeOutcome
    signals: tuple[SignalChange, ...]
    unseen: tuple[SignalName, ...]
    is_blind: bool
    """Whether a signal is unseen without which it cannot be called fine."""
    has_scaled_out: bool = False
    """Whether an autoscaler added pods for no more load, as when a request falls by itself."""
    in_force: Mapping[ResourceSlot, int] = {}
    """The values that hurt and were not put right since, as they run now. 0 means not set."""

    @property
    def blamed(self) -> list[ResourceSlot]:
        return sorted({slot for signal in self.signals for slot in signal.blames})


class VerifiedContainer(Struct, frozen=True):
    namespace: str
    kind: str | None
    """None where only a usage file names the workload."""
    workload: str
    pod_set: str
    container: str
    environment: str | None

    @property
    def path(self) -> str:
        return f"{self.namespace}/{self.workload}/{self.container}"


class ContainerResize(VerifiedContainer, frozen=True):
    resize: JudgedResize


class Verification(Struct, frozen=True):
    start: int
    end: int
    resizes: tuple[ContainerResize, ...]
    """Those that still hurt come first."""
    containers: int
    """How many have a record of their sizes."""
    unrecorded: tuple[VerifiedContainer, ...]
    """The containers that ran with no such record."""
    findings: tuple[Finding, ...] = ()
    uncounted: tuple[Uncounted, ...] = ()

    @property
    def still_hurting(self) -> int:
        return sum(bool(each.resize.in_force) for each in self.resizes)
