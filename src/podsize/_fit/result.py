"""A check returns its verdicts and evidence. `findings` later decides what of it to say."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from podsize._cluster.coverage import Unlisted
from podsize._fit.release import GangMinimum, PodSetRollout
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import Check, Verdict
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import Scenario

ALL_NODES = Key("", "Nodes", "", "")
WHEN: dict[Scenario, str] = {
    "min": "with every autoscaler at its minimum",
    "declared": "as declared",
    "max": "with every autoscaler at its maximum",
    "rollout": "with every workload at its maximum and surging",
}
# What fails at `min` fails as declared too.
REPORTED: tuple[Scenario, ...] = ("declared", "max", "rollout")


class Shortfall(NamedTuple):
    """What a scenario needs cannot all be there at once."""

    room: Key | None
    """The quota that is too small, or `ALL_NODES`. It is None if no more room would help."""
    scenario: Scenario
    describe: Callable[[], Finding]
    of_pods: bool = True
    """It is False for other objects that a quota counts, such as Services."""

    @property
    def bars_declared_pods(self) -> bool:
        return self.of_pods and self.scenario == "declared"


class Stall(NamedTuple):
    """At its declared size, a rollout has no room for a new pod and may remove no old one."""

    room: Key
    rollout: PodSetRollout
    cause: Callable[[], str]


class Undecided(NamedTuple):
    """The check cannot tell whether the pods fit `room`, but the rehearsal may show it."""

    room: Key
    describe: Callable[[], Finding]


Evidence = Shortfall | Stall | Undecided | Finding
"""A plain `Finding` holds whatever the rehearsal shows."""


class CheckResult(Struct, frozen=True):
    check: Check
    evidence: Sequence[Evidence] = ()
    unlisted: frozenset[Unlisted] = frozenset()
    """The verdicts depend on these objects, which could not be listed."""
    gangs: Mapping[GangMinimum, Verdict] = {}
    """Whether each gang can start, as far as this check is concerned."""


class CheckReport(Struct, frozen=True):
    """A `CheckResult` whose evidence has been put into words."""

    check: Check
    findings: Sequence[Finding]
    unlisted: frozenset[Unlisted] = frozenset()
    gangs: Mapping[GangMinimum, Verdict] = {}
