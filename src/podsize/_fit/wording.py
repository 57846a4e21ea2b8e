"""Phrases that the findings about quotas and nodes share."""

from collections.abc import Iterable

from podsize._model.values.scenarios import Scenario

WHEN: dict[Scenario, str] = {
    "min": "with every autoscaler at its minimum",
    "declared": "as declared",
    "max": "with every autoscaler at its maximum",
    "rollout": "with every workload at its maximum and surging",
}
# What fails at `min` fails as declared too.
REPORTED: tuple[Scenario, ...] = ("declared", "max", "rollout")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(texts: Iterable[str], separator: str = ", ", most: int = 5) -> str:
    unique = list(dict.fromkeys(texts))
    rest = [f"and {len(unique) - most:,} more"] if len(unique) > most else []
    return separator.join([*unique[:most], *rest])
