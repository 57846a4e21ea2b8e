"""The four scenarios, and a number for each."""

from operator import mul
from typing import Literal, NamedTuple

Scenario = Literal["min", "declared", "max", "rollout"]
SCENARIOS: tuple[Scenario, ...] = ("min", "declared", "max", "rollout")


class Counts(NamedTuple):
    min: int
    declared: int
    max: int
    rollout: int

    @classmethod
    def fixed(cls, count: int) -> "Counts":
        return cls(count, count, count, count)

    def of(self, scenario: Scenario) -> int:
        return self[SCENARIOS.index(scenario)]

    def times(self, other: "Counts") -> "Counts":
        return other if self is ONE else Counts._make(map(mul, self, other))


ONE = Counts.fixed(1)
