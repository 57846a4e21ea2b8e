"""Verdicts on quotas and nodes."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from podsize._model.workload import Scenario

Verdict = Literal["fits", "does-not-fit", "unknown"]
Verdicts = Mapping[Scenario, Verdict]


class Fit(Struct, frozen=True):
    quota: Verdicts | None = None
    """None with no quota."""
    nodes: Verdicts | None = None
    """None with no nodes."""
    quota_by_namespace: Mapping[str, Verdicts] = {}
