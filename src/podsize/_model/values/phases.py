"""The steps of a deploy in which hooks run. Those of different phases never run together."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
Stage = Literal["before", "during", "after"]
"""A stage says when a hook runs, relative to applying the workloads that stay."""


class Phase(NamedTuple):
    is_upgrade: bool
    stage: Stage
    weight: int
    """Helm's weight or Argo CD's wave. The next starts when this one's hooks have ended."""


NO_PHASES: frozenset[Phase] = frozenset()

# Each event's stage, and whether it is part of an install, an upgrade or both.
Event = tuple[Stage, tuple[bool, ...]] | None
HELM_EVENTS: dict[str, Event] = {
    "pre-install": ("before", (False,)),
    "pre-upgrade": ("before", (True,)),
    "post-install": ("after", (False,)),
    "post-upgrade": ("after", (True,)),
    **dict.fromkeys(("pre-delete", "post-delete", "pre-rollback", "post-rollback")),
    **dict.fromkeys(("test", "test-success", "test-failure")),
}
ARGO_EVENTS: dict[str, Event] = {
    "PreSync": ("before", (False, True)),
    "Sync": ("during", (False, True)),
    "PostSync": ("after", (False, True)),
    **dict.fromkeys(("SyncFail", "PreDelete", "PostDelete", "Skip")),
}


def by_phase(members: Iterable[tuple[T, frozenset[Phase]]]) -> list[list[T]]:
    """The groups that run together, leaving out any that is part of another."""
    listed, phases = list(members), dict[Phase, set[int]]()
    for index, (_, own) in enumerate(listed):
        for phase in own:
            phases.setdefault(phase, set()).add(index)
    groups = list(dict.fromkeys(frozenset(phases[phase]) for phase in sorted(phases)))
    # A group that holds another also holds its first member.
    holding: dict[int, list[frozenset[int]]] = {}
    for group in groups:
        for index in group:
            holding.setdefault(index, []).append(group)
    largest = (own for own in groups if not any(own < other for other in holding[min(own)]))
    return [[listed[index][0] for index in sorted(group)] for group in largest]
