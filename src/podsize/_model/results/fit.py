"""The checks' verdicts, and the figures behind them. Amounts are in thousandths."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import ClassVar, Literal, NamedTuple, TypeVar, get_args

from msgspec import Struct

from podsize._model.values.amounts import Amounts, weighted_sum
from podsize._model.values.keys import Key
from podsize._model.values.scenarios import SCENARIOS, Counts, Scenario

Verdict = Literal["fits", "does-not-fit", "unknown"]
Verdicts = Mapping[Scenario, Verdict]
CheckName = Literal["rehearsal", "queues", "quota", "nodes"]
RehearsalOutcome = Literal["completes", "may-stall", "stalls", "unknown"]
QueueOutcome = Literal["admitted", "waits", "never", "unknown"]
CheckOutcome = Literal[Verdict, RehearsalOutcome, QueueOutcome]
"""Every word that a check may answer with."""

PODS = "pods"
"""The resource of which each pod takes one whole."""


_BEST_FIRST: tuple[CheckOutcome, ...] = (
    "fits",
    "completes",
    "admitted",
    "waits",
    "unknown",
    "may-stall",
    "does-not-fit",
    "stalls",
    "never",
)


def harm(outcome: CheckOutcome) -> int:
    """Rank the answers of a check. The worst has the highest number."""
    return _BEST_FIRST.index(outcome)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=harm, default="fits")


class Consumer(Struct, frozen=True, gc=False):
    workload: Key
    amounts: Counts
    planned: bool
    """This is False for what is running and is not in the input."""


class QuotaUse(Struct, frozen=True):
    """One key of a ResourceQuota."""

    key: str
    resource: str
    """The amounts are spelt as this resource, such as `cpu` for the key `limits.cpu`."""
    hard: int
    others: int
    """What is taken by what the input does not replace."""
    needed: Counts
    consumers: tuple[Consumer, ...] = ()
    """Only the largest few are kept."""
    held: int = 0
    """The part of `needed` that exists already, and that no limit takes away."""

    @property
    def available(self) -> int:
        return max(self.hard - self.others, 0)

    def short_by(self, scenario: Scenario) -> int:
        needed = self.needed.of(scenario)
        return max(self.others + needed - self.hard, 0) if needed > self.held else 0


class QuotaFit(Struct, frozen=True):
    namespace: str
    name: str
    uses: tuple[QuotaUse, ...]
    verdicts: Verdicts
    namespaces: tuple[str, ...] | None = None
    """A ClusterResourceQuota selects these namespaces. Its own `namespace` is empty."""

    @property
    def title(self) -> str:
        if self.namespaces is None:
            return f"ResourceQuota {self.namespace}/{self.name}"
        return f"ClusterResourceQuota {self.name}"


class PlacedPods(Struct, frozen=True, gc=False):
    workload: Key
    pod_set: str
    pods: int


class NodeUse(Struct, frozen=True, gc=False):
    """One Node. Its amounts include `pods`."""

    name: str
    allocatable: Amounts
    others: Amounts
    """What is requested by pods that the input does not replace."""
    planned: Mapping[Scenario, Amounts]
    """What the placement adds. Where not everything fits, that is as much as was placed."""
    placed: Mapping[Scenario, tuple[PlacedPods, ...]]
    schedulable: bool = True

    def requested(self, scenario: Scenario) -> Amounts:
        return weighted_sum([(self.others, 1), (self.planned[scenario], 1)])


class PoolUse(Struct, frozen=True):
    """The nodes of one size that a pool adds. Its amounts include `pods`."""

    name: str
    allocatable: Amounts
    """This is what one node offers."""
    least: int
    most: int | None
    """This is None if the pool has no upper bound."""
    needed: Counts
    """The nodes that the placement uses besides `given`. Past `most` if the pool is too small."""
    planned: Mapping[Scenario, Amounts]
    """What the placement puts on those nodes in all."""
    placed: Mapping[Scenario, tuple[PlacedPods, ...]]
    given: int = 0
    """How many of the Nodes that were given are the pool's."""
    machine: str | None = None
    """The size that was chosen, where the pool has a choice."""
    price: Fraction | None = None
    """This is what one node costs a month."""


class GangStart(Struct, frozen=True):
    """Whether one group of a gang has room for its minimum beside what is already running."""

    workload: Key
    min_member: int
    verdict: Verdict


class JudgedScope(NamedTuple):
    """What one of a check's answers is about. With neither part, the whole input."""

    namespace: str | None = None
    workload: Key | None = None


class Judgement(Struct, frozen=True):
    """One answer of a check. `diff` and advice pair those with the same scope and scenario."""

    scope: JudgedScope
    scenario: Scenario
    verdict: Verdict
    outcome: CheckOutcome
    """The verdict in the check's own word."""


class Check(Struct, frozen=True):
    """One kind of verdict. A subclass adds the figures behind it."""

    name: ClassVar[CheckName]
    title: ClassVar[str]
    room: ClassVar[str]
    """This ends the phrase "the workloads fit". It is empty if the findings say enough."""

    verdicts: Verdicts
    """These hold for the whole input, in the scenarios that the check judges."""

    def judgements(self) -> Iterator[Judgement]:
        return (
            Judgement(JudgedScope(), s, verdict, verdict) for s, verdict in self.verdicts.items()
        )

    def verdicts_in(self, namespace: str) -> Verdicts:
        """Return the verdicts on one namespace, if the check judges namespaces one by one."""
        return {}


class QuotaCheck(Check, frozen=True):
    name = "quota"
    title = "Quota"
    room = "the quota"

    by_namespace: Mapping[str, Verdicts]
    quotas: tuple[QuotaFit, ...]

    def judgements(self) -> Iterator[Judgement]:
        for namespace, verdicts in self.by_namespace.items():
            yield from (Judgement(JudgedScope(namespace), s, v, v) for s, v in verdicts.items())

    def verdicts_in(self, namespace: str) -> Verdicts:
        return self.by_namespace.get(namespace, {})


class NodeCheck(Check, frozen=True):
    name = "nodes"
    title = "Nodes"
    room = "the nodes"

    nodes: tuple[NodeUse, ...]
    pools: tuple[PoolUse, ...]
    currency: str
    """The pools' prices are in this currency."""


class StuckWorkload(Struct, frozen=True):
    workload: Key
    cause: str
    """The cause is in Kubernetes' own words."""
    runs: int


class Evicted(Struct, frozen=True):
    workload: Key
    pods: int
    """This is the most that any run evicted."""
    runs: int


class RehearsalCheck(Check, frozen=True):
    """It plays the release as declared, and has no verdict for each scenario."""

    name = "rehearsal"
    title = "Rehearsal"
    room = ""

    outcome: RehearsalOutcome
    runs: int
    completed: int
    stuck: tuple[StuckWorkload, ...]
    evicted: tuple[Evicted, ...]
    fix: str | None
    """A change with which every run completes."""
    notes: tuple[str, ...]
    """Why the outcome is unknown, and what was played."""

    def judgements(self) -> Iterator[Judgement]:
        verdicts: dict[RehearsalOutcome, Verdict] = {"completes": "fits", "stalls": "does-not-fit"}
        yield Judgement(
            JudgedScope(), "declared", verdicts.get(self.outcome, "unknown"), self.outcome
        )


C = TypeVar("C", bound=Check)


class Fit(Struct, frozen=True):
    checks: tuple[Check, ...] = ()
    """A check is left out if it had nothing to check against."""
    gangs: tuple[GangStart, ...] = ()

    def find(self, kind: type[C]) -> C | None:
        return next((check for check in self.checks if isinstance(check, kind)), None)

    def verdict(self, scenario: Scenario) -> Verdict:
        return worst(check.verdicts.get(scenario, "fits") for check in self.checks)


class JudgementPair(NamedTuple):
    """What two plans say to one question. One of them may not have asked it."""

    check: type[Check]
    scope: JudgedScope
    scenario: Scenario
    old: Judgement | None
    new: Judgement | None


def paired(old: Fit, new: Fit) -> Iterator[JudgementPair]:
    """Pair the judgements of two plans. They come by check, then by scope, then by scenario."""
    kinds = {type(check) for check in (*old.checks, *new.checks)}
    for kind in sorted(kinds, key=lambda kind: get_args(CheckName).index(kind.name)):
        before, after = (
            {(each.scope, each.scenario): each for each in check.judgements()} if check else {}
            for check in (old.find(kind), new.find(kind))
        )
        for question in sorted({*before, *after}, key=_question_order):
            yield JudgementPair(kind, *question, before.get(question), after.get(question))


def _question_order(question: tuple[JudgedScope, Scenario]) -> tuple[str, tuple[str, ...], int]:
    scope, scenario = question
    return scope.namespace or "", scope.workload or (), SCENARIOS.index(scenario)
