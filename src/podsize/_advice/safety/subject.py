"""A container to size, and what it has been found to need so far."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from podsize._admission.runtimes import Heap
from podsize._advice.usage.history import ContainerHistory
from podsize._model.findings.finding import Code, Severity
from podsize._model.objects.pod import Resources
from podsize._model.policy.recommend_rules import RecommendSettings
from podsize._model.policy.spec import Prices
from podsize._model.results.recommendation import ChangeSafety, Held
from podsize._model.values.amounts import CPU, MEMORY, Amounts

NAMES = {CPU: "CPU", MEMORY: "memory"}


class Subject(Struct, frozen=True):
    histories: Sequence[ContainerHistory]
    settings: RecommendSettings
    current: Resources | None
    containers: int
    """The number of containers that run in its pod."""
    is_job: bool = False
    is_guaranteed: bool = False
    """Whether its pod has the QoS class Guaranteed."""
    heap: Heap | None = None
    prices: Prices | None = None
    until: float = 0
    """The end of the time that was asked for."""
    node_size: Amounts = {}
    """The most of each resource that any node holds. It is empty if no node is known."""
    is_data_store: bool = False
    starts_under_probe: bool = False
    """Whether it has a liveness probe, and no startup probe to hold that off."""
    scales_on_memory: bool = False
    request_is_limit: bool = False

    def request(self, resource: str) -> int:
        """Return the current request, or 0 if there is none or it is not known."""
        return self.current.requests.get(resource, 0) if self.current else 0

    def limit(self, resource: str) -> int:
        return self.current.limits.get(resource, 0) if self.current else 0

    def is_equal(self, resource: str) -> bool:
        return self.request(resource) == self.limit(resource) > 0

    def keeps_limit(self, resource: str) -> bool:
        """Whether the limit is independent of the request."""
        rule = self.settings.cpu_limit if resource == CPU else self.settings.memory_limit
        return rule != "proportional" or self.settings.requests_only

    @property
    def stays_guaranteed(self) -> bool:
        return self.is_guaranteed and self.settings.keep_qos


class Remark(NamedTuple):
    code: Code
    text: str
    severity: Severity | None = None


class ResourceNeed(Struct):
    requests: dict[str, int] = {}
    """This holds only the resources that there is advice for."""
    limits: dict[str, int] = {}
    """The limits that the strategy or the policy sets outright. 0 means no limit."""
    least_limits: dict[str, int] = {}
    most_limits: dict[str, int] = {}
    """No limit rises above this: what a node holds, or the current size if that is more."""
    at_node_size: set[str] = set()
    """The resources that would have risen past `most_limits`."""
    peaks: dict[str, int] = {}
    """The most that it is known to have used, or to have been killed at."""
    follows_limit: bool = False
    """Whether it would use more memory if only its limit rose."""
    equal: set[str] = set()
    """The requests that follow their limit."""
    stepped: set[str] = set()
    """The requests that fall by the largest step allowed."""
    is_crashing: bool = False
    stale_since: float | None = None
    """The time of its last sample, if that is too long ago."""
    change: ChangeSafety = "safe"
    reasons: list[str] = []
    held: list[Held] = []
    remarks: list[Remark] = []

    def remark(self, code: Code, reason: str, fix: str, severity: Severity | None = None) -> None:
        self.reasons.append(reason)
        self.remarks.append(Remark(code, f"{reason} {fix}".rstrip(), severity))

    def hold(self, held: Held, code: Code | None = None, fix: str = "") -> None:
        """Say why a value is not what the strategy alone would make it."""
        self.held.append(held)
        if code:
            self.remark(code, held.reason, fix)
        else:
            self.reasons.append(held.reason)

    def review(self, held: Held) -> None:
        """Say why a person should approve this advice before it is applied."""
        self.change = "review"
        self.hold(held)

    def raise_limit(self, resource: str, least: int) -> None:
        if least > (most := self.most_limits.get(resource, least)):
            self.at_node_size.add(resource)
            least = most
        self.least_limits[resource] = max(self.least_limits.get(resource, 0), least)


def sentence_start(resource: str) -> str:
    return "CPU" if resource == CPU else "Memory"
