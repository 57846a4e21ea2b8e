"""The policy's settings for recommendations."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict, replace

from podsize._model.errors import InvalidValueError
from podsize._model.policy.sections import NonEmptyText, Section, Size
from podsize._model.policy.targets import GlobIndex, is_target, target_matches
from podsize._model.values.amounts import CPU, MEMORY

Risk = Literal["low", "medium", "high"]
CpuLimit = Literal["keep", "proportional", "none"]
MemoryLimit = Literal["keep", "proportional"]


class Sizes(Section, frozen=True):
    """0 is the same as absent."""

    cpu: Size | None = None
    memory: Size | None = None

    def of(self, resource: str) -> int:
        return (self.cpu if resource == CPU else self.memory) or 0


class LeastChange(Sizes, frozen=True):
    """A change is made if it reaches both the percentage and the amount."""

    percent: Annotated[int, Meta(ge=0, le=1000)] = 10


class RecommendRule(Section, frozen=True):
    """Settings for the containers that match. A later rule replaces the keys that it gives."""

    target: NonEmptyText = "*"
    namespace: NonEmptyText = "*"
    environment: NonEmptyText = "*"
    risk: Risk | None = None
    min: Sizes | None = None
    min_limit: Sizes | None = None
    max: Sizes | None = None
    resources: tuple[Literal["cpu", "memory"], ...] | None = None
    requests_only: bool | None = None
    min_change: LeastChange | None = None
    min_history_hours: Annotated[int, Meta(ge=0, le=100_000)] | None = None
    cpu_limit: CpuLimit | None = None
    memory_limit: MemoryLimit | None = None
    keep_qos: bool | None = None
    max_target: Annotated[int, Meta(ge=1, le=100)] | None = None
    max_step: Annotated[int, Meta(ge=1, le=100)] | None = None

    def __post_init__(self) -> None:
        if not is_target(self.target.split("/")):
            raise InvalidValueError("write the target as WORKLOAD[/PODSET][/CONTAINER].")
        for resource in (CPU, MEMORY):
            if self.min and self.max and self.min.of(resource) > self.max.of(resource) > 0:
                raise InvalidValueError(f"the min of {resource} is above its max.")

    def matches(self, namespace: str, workload: str, pod_set: str, container: str) -> bool:
        named = target_matches(self.target.split("/"), workload, pod_set, container)
        return named and fnmatchcase(namespace, self.namespace)


class RecommendSettings(Section, frozen=True):
    """What the rules come to for one container."""

    risk: Risk = "medium"
    min: Sizes = Sizes()
    min_limit: Sizes = Sizes()
    max: Sizes = Sizes()
    resources: tuple[str, ...] = (CPU, MEMORY)
    requests_only: bool = False
    min_change: LeastChange = LeastChange()
    min_history_hours: int = 24
    cpu_limit: CpuLimit = "keep"
    memory_limit: MemoryLimit = "keep"
    keep_qos: bool = False
    max_target: int = 80
    max_step: int | None = None


def rules_in(rules: Iterable[RecommendRule], environment: str | None) -> tuple[RecommendRule, ...]:
    """An environment with no name may be any of them, so every rule holds in it."""
    return tuple(r for r in rules if not environment or fnmatchcase(environment, r.environment))


class RecommendRules:
    def __init__(self, rules: Iterable[RecommendRule]) -> None:
        self._index = GlobIndex(rules, lambda rule: rule.target.partition("/")[0])

    def settings_for(
        self, namespace: str, workload: str, pod_set: str, container: str
    ) -> RecommendSettings:
        settings, keys = RecommendSettings(), RecommendSettings.__struct_fields__
        for rule in self._index.candidates(workload):
            if rule.matches(namespace, workload, pod_set, container):
                given = asdict(rule)
                settings = replace(settings, **{k: given[k] for k in keys if given[k] is not None})
        return settings
