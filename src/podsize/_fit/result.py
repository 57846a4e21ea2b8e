"""What a check hands back."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from podsize._cluster.coverage import Unlisted
from podsize._fit.release import GangMinimum
from podsize._model.findings.finding import Finding
from podsize._model.results.fit import Check, Verdict


class CheckResult(Struct, frozen=True):
    check: Check
    findings: Sequence[Finding]
    unlisted: frozenset[Unlisted]
    """What its verdicts depend on, and could not be listed."""
    gangs: Mapping[GangMinimum, Verdict] = {}
    """Whether each gang that it has a say in can start."""
