"""What `recommend` found out. Every report reads this. Amounts are in thousandths."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Literal, get_args

from msgspec import Struct

from podsize._model.findings.finding import Finding
from podsize._model.objects.edits import Edit
from podsize._model.objects.pod import Resources, Role
from podsize._model.results.fit import Fit
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.amounts import CPU, GI, MEMORY, WHOLE, Amounts

StrategyName = Literal["default", "burstable", "vpa", "krr"]
STRATEGY_NAMES: tuple[StrategyName, ...] = get_args(StrategyName)
Urgency = Literal["high", "medium", "low"]
ChangeSafety = Literal["safe", "review"]
ReplicaField = Literal["minReplicas", "maxReplicas"]
HeldValue = Literal["request", "limit", "target"]


class UsageChart(Struct, frozen=True):
    """The highest usage of any pod in each slice of the history."""

    start: int
    """Unix seconds. Slice i begins at `start + i * step`."""
    step: int
    points: Mapping[str, tuple[int | None, ...]]
    """The points of `cpu` and `memory`. None stands for a gap."""
    limits: Mapping[str, tuple[int | None, ...]] = {}
    """The limit in each slice, if sizes are recorded. None stands for no limit."""
    kills: tuple[int, ...] = ()
    resizes: Mapping[str, tuple[int, ...]] = {}
    """The moments of OOM kills, and those at which each resource's request or limit changed."""


class Score(Struct, frozen=True):
    """How one size fared in the second half. A figure is None without its request or usage."""

    requests: Amounts
    cpu_above: float | None
    """The share of CPU demand that was above the request, from 0 to 1."""
    overrun_days: int | None
    """The days on which memory usage passed the request."""


class Backtest(Struct, frozen=True):
    days: int
    """The days of the second half that have memory samples."""
    needed: Amounts
    """The second half's CPU p95 and memory peak."""
    mean_cpu: float
    """The second half's, in cores."""
    current: Score | None
    recommended: Score
    """Sized from the first half alone, before admission and autoscalers have their say."""
    split: int
    """The moment that cuts the container's own history in half, in Unix seconds."""
    days_above_limit: int | None = None
    """This is None if the advice leaves the container without a memory limit."""


class TotalScore(Struct, frozen=True):
    """The scores of many containers. Shares run from 0 to 1, and are None with nothing scored."""

    containers: int
    cpu_reserved: float | None
    """Requests ÷ what was needed."""
    cpu_above: float | None
    """The share of all CPU demand that was above its request."""
    cpu_above_by_count: float | None
    """The mean of the containers' own shares."""
    memory_reserved: float | None
    overrun_by_count: float | None
    """The share of containers with a memory overrun."""
    overrun_by_size: float | None
    """The same, with each weighted by its peak and its pods."""
    overrun_days: int


class TargetMove(Struct, frozen=True):
    """An autoscaler's utilization target, moved so that it adds pods at the same usage."""

    autoscaler: str
    resource: str
    container: str | None
    """None if it measures the whole pod."""
    current: int
    recommended: int
    """The current and the recommended target are in percent."""


class Held(Struct, frozen=True):
    """A value that is not what the strategy alone would make it."""

    resource: str
    value: HeldValue
    reason: str


class Savings(Struct, frozen=True):
    """The savings for the pods that ran on average. They are negative if the advice needs more."""

    current: Amounts
    recommended: Amounts
    """The current and the recommended amounts are total CPU and memory requests."""
    monthly: Fraction | None
    """None without `prices`."""
    currency: str | None
    nodes: tuple[int | None, int | None] | None = None
    """If nodes are known, the number needed now and as advised, or None if pods do not fit."""
    node_cost: tuple[Fraction, Fraction] | None = None
    """What those nodes cost a month. None unless each has a price."""

    def saved(self, resource: str) -> int:
        return self.current.get(resource, 0) - self.recommended.get(resource, 0)

    @property
    def worth(self) -> Fraction:
        """A figure to rank by. Without prices a core counts as 8Gi, much as clouds charge."""
        if self.monthly is not None:
            return self.monthly
        return Fraction(8 * self.saved(CPU), WHOLE) + Fraction(self.saved(MEMORY), GI)


class Recommendation(Struct, frozen=True):
    namespace: str
    kind: str | None
    """None where only a usage file names the workload."""
    workload: str
    pod_set: str
    container: str
    role: Role
    pods: int
    current: Resources | None
    """None if not known."""
    recommended: Resources | None
    """The advised sizes after admission. Without advice this is None, and `reasons` says why."""
    reasons: tuple[str, ...]
    """Each reason is a whole sentence."""
    risk: Urgency
    """The risk of leaving the container as it is."""
    saving: Savings | None
    """None if its current size is not known."""
    change: ChangeSafety = "safe"
    """`review` if a person should approve it before it is applied. `held` then says why."""
    held: tuple[Held, ...] = ()
    targets: tuple[TargetMove, ...] = ()
    backtest: Backtest | None = None
    make_chart: Callable[[], UsageChart | None] = lambda: None
    """Only the HTML report draws charts, so they are made when it asks."""
    file: str | None = None
    line: int | None = None
    environment: str | None = None

    @property
    def chart(self) -> UsageChart | None:
        return self.make_chart()

    @property
    def changes(self) -> bool:
        return self.recommended is not None and self.recommended != self.current

    @property
    def is_pending(self) -> bool:
        """Whether there is something to apply: a size, or an HPA's target."""
        return self.changes or bool(self.targets)


class ReplicaAdvice(Struct, frozen=True):
    """A new bound for a workload's autoscaler. It is always for review."""

    namespace: str
    kind: str
    workload: str
    autoscaler: str
    field: ReplicaField
    current: int
    recommended: int
    reason: str
    saving: Savings
    """What the pods that are no longer kept reserve at today's size. No total includes it."""
    edit: Edit | None
    """None if the bound is not a field of an HPA or ScaledObject in the input."""
    environment: str | None = None


class AdviceGroup(Struct, frozen=True):
    """The advice for the workloads that have one value of a label."""

    label: str
    value: str | None
    """None stands for those without the label."""
    containers: int
    to_resize: int
    for_review: int
    savings: Savings


class Advice(Struct, frozen=True):
    strategy: StrategyName
    start: int
    end: int
    """The first and last moment with usage, in Unix seconds."""
    recommendations: tuple[Recommendation, ...]
    current_score: TotalScore | None
    recommended_score: TotalScore | None
    savings: Savings | None
    """None if no current size is known."""
    review_savings: Savings | None
    """The part of `savings` that the advice for review brings, if there is such advice."""
    current_fit: Fit
    recommended_fit: Fit
    findings: tuple[Finding, ...]
    replicas: tuple[ReplicaAdvice, ...] = ()
    groups: tuple[AdviceGroup, ...] = ()
    uncounted: tuple[Uncounted, ...] = ()
    environment: str | None = None
