"""The policy file's structure. Its parser and its JSON Schema are both derived from this."""

from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, TypedDict

from msgspec import Meta

from podsize._model.errors import InvalidValueError
from podsize._model.policy.clusters import RegisteredCluster
from podsize._model.policy.custom_kinds import CustomKind
from podsize._model.policy.environments import NamedEnvironment, checked_kube_version
from podsize._model.policy.helm_settings import HelmSettings
from podsize._model.policy.injectors import Injector
from podsize._model.policy.node_pools import NodePool
from podsize._model.policy.recommend_rules import RecommendRule, RecommendRules
from podsize._model.policy.sections import NonEmptyText, Section, Size
from podsize._model.values.amounts import CPU, GI, MEMORY, WHOLE, Amounts, format_amount, is_bytes

PLACEMENT_FIELDS = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "priorityClassName",
    "runtimeClassName",
)


class Toleration(TypedDict, total=False):
    key: str
    operator: Literal["Equal", "Exists"]
    value: str
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"]
    tolerationSeconds: int


class NodeTerms(TypedDict):
    nodeSelectorTerms: Annotated[list[dict[str, Any]], Meta(min_length=1)]


class NodeAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: NodeTerms
    preferredDuringSchedulingIgnoredDuringExecution: list[dict[str, Any]]


class PodAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: list[dict[str, Any]]
    preferredDuringSchedulingIgnoredDuringExecution: list[dict[str, Any]]


class Affinity(TypedDict, total=False):
    nodeAffinity: NodeAffinity
    podAffinity: PodAffinity
    podAntiAffinity: PodAffinity


class MemoryRules(Section, frozen=True):
    """A bound of 0 is no bound. A default of 0 means the maximum."""

    default: Size | None = None
    max: Size | None = None

    def __post_init__(self) -> None:
        for size in self._sizes():
            if size % WHOLE:
                spelt = format_amount(MEMORY, size)
                raise InvalidValueError(f"{spelt} is not whole bytes. For mebibytes write Mi.")
        if self.default and (complaint := self.objection(self.default)):
            raise InvalidValueError(f"the default is {complaint}.")

    def _sizes(self) -> list[int]:
        return [self.default or 0, self.max or 0]

    def objection(self, size: int) -> str | None:
        if self.max and size > self.max:
            return f"above the max of {format_amount(MEMORY, self.max)}"
        return None


class ClassMemory(MemoryRules, frozen=True):
    min: Size | None = None
    values: tuple[Size, ...] = ()
    request_ratio: Fraction | None = None

    def __post_init__(self) -> None:
        if self.values and (self.min or self.max):
            raise InvalidValueError("values cannot be combined with min or max.")
        if self.min and self.max and self.min > self.max:
            raise InvalidValueError("min is above max.")
        if self.request_ratio is not None and not 0 < self.request_ratio <= 1:
            raise InvalidValueError("requestRatio must be above 0 and at most 1.")
        super().__post_init__()

    def _sizes(self) -> list[int]:
        return [*super()._sizes(), self.min or 0, *self.values]

    @property
    def largest(self) -> int:
        return self.max or max(self.values, default=0)

    def objection(self, size: int) -> str | None:
        if self.values and size not in self.values:
            return f"not one of {', '.join(format_amount(MEMORY, v) for v in self.values)}"
        if self.min and size < self.min:
            return f"below the min of {format_amount(MEMORY, self.min)}"
        return super().objection(size)


class ExtraResources(Section, frozen=True):
    requests: dict[str, Size] = {}
    limits: dict[str, Size] = {}

    def __post_init__(self) -> None:
        if {CPU, MEMORY} & {*self.requests, *self.limits}:
            raise InvalidValueError("cpu and memory come from cpuPerGi and memory, not from here.")


class ComputeClass(Section, frozen=True):
    name: NonEmptyText
    description: str = ""
    default: bool = False
    namespace: str = ""
    cpu_per_gi: Fraction | None = None
    memory: ClassMemory = ClassMemory()
    resources: ExtraResources = ExtraResources()
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: list[Toleration] = []
    priority_class_name: str = ""
    runtime_class_name: str = ""

    @property
    def placement(self) -> dict[str, Any]:
        values = (
            self.node_selector,
            self.affinity,
            self.tolerations,
            self.priority_class_name,
            self.runtime_class_name,
        )
        return (
            {k: v for k, v in zip(PLACEMENT_FIELDS, values, strict=True) if v}
            if any(values)
            else {}
        )


class Scaler(Section, frozen=True):
    metrics: list[dict[str, Any]] = []
    behavior: dict[str, Any] = {}


class GangSettings(Section, frozen=True):
    scheduler: Literal["volcano", "scheduler-plugins"] = "volcano"
    scheduler_name: str = ""
    queue: str = ""
    timeout_seconds: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None


class Prices(Section, frozen=True):
    """What a request costs a month: for one core, one Gi of any bytes, or one device."""

    cpu: Fraction | None = None
    memory: Fraction | None = None
    other: dict[str, Fraction] = {}
    currency: str = "USD"

    def monthly(self, amounts: Amounts) -> Fraction:
        prices = {**self.other, CPU: self.cpu, MEMORY: self.memory}
        costs = (
            (prices.get(resource) or 0) * Fraction(amount, GI if is_bytes(resource) else WHOLE)
            for resource, amount in amounts.items()
        )
        return sum(costs, Fraction(0))


class Ignore(Section, frozen=True):
    """An entry silences a code, everywhere or where all the given globs match."""

    code: NonEmptyText
    kind: str = "*"
    namespace: str = "*"
    name: str = "*"
    reason: str = ""


class TemplateKind(Section, frozen=True):
    """A kind that only holds a template for others, and runs no pod itself."""

    group: NonEmptyText
    kind: NonEmptyText


class PolicySpec(Section, frozen=True, dict=True):
    decides: ClassVar[bool] = True
    """Whether its word replaces what an earlier policy wrote."""

    memory: MemoryRules = MemoryRules()
    require_class: bool = False
    classes: tuple[ComputeClass, ...] = ()
    scalers: dict[str, Scaler] = {}
    gang: GangSettings = GangSettings()
    kinds: tuple[CustomKind, ...] = ()
    prices: Prices | None = None
    ignore: tuple[str | Ignore, ...] = ()
    node_pools: tuple[NodePool, ...] = ()
    helm: HelmSettings = HelmSettings()
    recommend: tuple[RecommendRule, ...] = ()
    injectors: tuple[Injector, ...] = ()
    environments: tuple[NamedEnvironment, ...] = ()
    kube_version: NonEmptyText | None = None
    """The version for every environment that names none of its own."""
    template_kinds: tuple[TemplateKind, ...] = ()
    exclude: tuple[NonEmptyText, ...] = ()
    repositories: dict[str, NonEmptyText] = {}
    """This maps a git repository's address to a checkout of it."""
    charts: dict[str, NonEmptyText] = {}
    """This maps a remote chart's address to a local chart that stands in for it."""
    clusters: tuple[RegisteredCluster, ...] = ()
    """These are the clusters that Argo CD deploys to, besides those of its Secrets."""

    def __post_init__(self) -> None:
        if self.kube_version:
            checked_kube_version(self.kube_version)

    @cached_property
    def recommend_rules(self) -> RecommendRules:
        return RecommendRules(self.recommend)

    @property
    def templates(self) -> set[tuple[str, str]]:
        return {(each.group, each.kind) for each in self.template_kinds}


DECIDING_KEYS = frozenset(("memory", "requireClass", "classes", "scalers", "gang"))


class DescriptivePolicy(PolicySpec, frozen=True):
    """A policy with no key that decides sizes. It sizes pods as if there were no policy."""

    decides = False


class PolicyFile(Section, frozen=True):
    api_version: Literal["podsize.dev/v1"]
    kind: Literal["Policy"]
    metadata: dict[str, Any] = {}
    spec: PolicySpec = PolicySpec()
