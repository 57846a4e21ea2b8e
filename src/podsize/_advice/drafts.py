"""One container's advice, on its way from what it needs to what the cluster accepts."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from podsize._admission.runtimes import config_maps_in, heap_of
from podsize._advice.safety.needs import (
    NAMES,
    Need,
    Subject,
    is_worth_changing,
    need_of,
    sentence_start,
)
from podsize._advice.strategies.estimates import rounded
from podsize._advice.usage.attribution import Directory
from podsize._advice.usage.history import ContainerHistory
from podsize._kinds.registry import Kinds, kinds_with
from podsize._model.findings.codes import Usage
from podsize._model.objects.document import line_of
from podsize._model.objects.pod import Container
from podsize._model.policy.recommend_rules import settings_for
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import (
    Analysis,
    PlannedContainer,
    PlannedPodSet,
    PlannedWorkload,
)
from podsize._model.results.recommendation import StrategyName, TargetMove
from podsize._model.values.amounts import CPU, MEMORY, ceil_div, human_amount
from podsize._model.values.keys import Key, Path
from podsize._policy.sizing.overrides import ContainerKey, Resize

Template = tuple[Key, Path, str]
"""The object, the pod template in it, and the container. Several pod sets may run the same one."""


class ContainerIndex(Struct, frozen=True, order=True):
    """Where a container is in every plan of one input."""

    workload: int
    pod_set: int
    container: int

    def workload_in(self, plan: Analysis) -> PlannedWorkload:
        return plan.workloads[self.workload]

    def pod_set_in(self, plan: Analysis) -> PlannedPodSet:
        return self.workload_in(plan).pod_sets[self.pod_set]

    def container_in(self, plan: Analysis) -> PlannedContainer:
        return self.pod_set_in(plan).containers[self.container]


class DraftAdvice(Struct, eq=False):
    places: list[ContainerIndex]
    """The first is in the object that holds the template."""
    current: Container
    subject: Subject
    need: Need
    requests: dict[str, int]
    """Those to write. A resource that is absent is left alone."""
    targets: list[TargetMove] = []

    def request(self, resource: str) -> int:
        return self.requests.get(resource, self.current.requests.get(resource, 0))

    def line_in(self, plan: Analysis) -> int | None:
        document = self.places[0].workload_in(plan).workload.manifest.document
        return line_of(document, self.current.path)

    def is_worth_changing(self, resource: str) -> bool:
        return is_worth_changing(self.subject, self.need, resource, self.request(resource))

    def set(self, resource: str, request: int) -> None:
        """A request that stays is still written if its limit must rise."""
        limit = self.current.limits.get(resource, 0)
        is_tight = 0 < limit < self.need.least_limits.get(resource, 0)
        if request and (is_tight or request != self.current.requests.get(resource)):
            self.requests[resource] = request
        else:
            self.requests.pop(resource, None)

    def hold(self, resource: str) -> None:
        self.set(resource, self.current.requests.get(resource, 0))

    def give_up(self, reason: str) -> None:
        self.requests.clear()
        self.need.requests.clear()
        self.need.reasons.append(reason)


def _placed_containers(plan: Analysis) -> Iterator[tuple[ContainerIndex, Template]]:
    for w, workload in enumerate(plan.workloads):
        for s, pod_set in enumerate(workload.pod_sets):
            holder = pod_set.source.holder or workload.key
            for c, container in enumerate(pod_set.containers):
                yield (
                    ContainerIndex(w, s, c),
                    (holder, pod_set.source.path, container.declared.name),
                )


def make_drafts(
    plan: Analysis,
    histories: Iterable[ContainerHistory],
    policy: PolicySpec,
    strategy: StrategyName,
) -> list[DraftAdvice]:
    places: dict[Template, list[ContainerIndex]] = {}
    for place, template in _placed_containers(plan):
        places.setdefault(template, []).append(place)
    usage = _usage_by_template(plan, histories, kinds_with(policy.kinds))
    config_maps = config_maps_in(plan.manifests)
    drafts = []
    for template, users in places.items():
        users.sort(key=lambda place: place.workload_in(plan).key != template[0])
        key, pod_set = template[0], users[0].pod_set_in(plan)
        current = users[0].container_in(plan).admitted
        heap = heap_of(current, pod_set.admission.pod, config_maps.get(key.namespace, {}))
        subject = Subject(
            usage.get(template, []),
            settings_for(policy.recommend, key.namespace, key.name, pod_set.name, current.name),
            current,
            sum(place.pod_set_in(plan).counts.declared for place in users),
            max(sum(c.declared.role != "init" for c in pod_set.containers), 1),
            heap.size if heap else 0,
        )
        need = need_of(subject, strategy)
        drafts.append(draft := DraftAdvice(users, current, subject, need, {}))
        if need.requests and not current.is_resizable:
            draft.give_up("Its operator adds it with no field for its resources.")
        for resource, request in need.requests.items():
            draft.set(resource, request)
    return drafts


def _usage_by_template(
    plan: Analysis, histories: Iterable[ContainerHistory], kinds: Kinds
) -> dict[Template, list[ContainerHistory]]:
    directory = Directory(plan.workloads, kinds)
    usage: dict[Template, list[ContainerHistory]] = {}
    for history in histories:
        if found := directory.find(history):
            workload, pod_set = found
            holder = pod_set.source.holder or workload.key
            usage.setdefault((holder, pod_set.source.path, history.container), []).append(history)
    return usage


def resizes_of(
    drafts: Iterable[DraftAdvice], plan: Analysis
) -> dict[ContainerKey, dict[str, Resize]]:
    resizes: dict[ContainerKey, dict[str, Resize]] = {}
    for draft in drafts:
        keep_limit, least = draft.subject.settings.requests_only, draft.need.least_limits
        asks = {r: Resize(n, keep_limit, least.get(r, 0)) for r, n in draft.requests.items()}
        if MEMORY in asks and CPU not in asks and _follows_memory(draft, plan):
            asks[CPU] = Resize(draft.current.requests[CPU], keep_limit=True)
        for place in draft.places if asks else ():
            pod_set = place.pod_set_in(plan)
            holder = pod_set.source.holder or place.workload_in(plan).key
            resizes[holder, pod_set.name, draft.current.name] = asks
    return resizes


def _follows_memory(draft: DraftAdvice, plan: Analysis) -> bool:
    """A class's CPU would move with the memory, though the advice is to leave it."""
    container = draft.places[0].container_in(plan)
    return CPU in draft.current.requests and container.origin("requests", CPU) == "class"


def learn_bounds(draft: DraftAdvice, trial: Analysis) -> None:
    """Take over what a plan with the draft's requests made of them."""
    planned = draft.places[0].container_in(trial)
    for resource, asked in list(draft.requests.items()):
        decision = planned.decisions.get(("requests", resource))
        if not decision or decision.origin != "resize":
            draft.give_up("It cannot be resized until the errors on its workload are fixed.")
            return
        request = planned.admitted.requests[resource]
        if request != asked:
            cause = ", then ".join(decision.moves) or "set by --request"
            by_max = decision.held_by and decision.held_by.is_max
            if request < min(asked, planned.admitted.limits.get(resource, 0)) and by_max:
                cause += ", which bounds the limit too"
            draft.need.reasons.append(
                f"{sentence_start(resource)} is {human_amount(resource, request)} instead of "
                f"{human_amount(resource, asked)}: {cause}."
            )
        draft.set(resource, request)


def short_limits(draft: DraftAdvice, trial: Analysis) -> list[str]:
    limits = draft.places[0].container_in(trial).admitted.limits
    return [r for r in draft.requests if 0 < limits.get(r, 0) < draft.need.least_limits.get(r, 0)]


def lift_requests(draft: DraftAdvice, trial: Analysis) -> None:
    """Under a LimitRange's largest ratio, only a higher request buys a higher limit."""
    if draft.subject.settings.requests_only:
        return
    admitted = draft.places[0].container_in(trial).admitted
    for resource in short_limits(draft, trial):
        request, least = admitted.requests[resource], draft.need.least_limits[resource]
        draft.set(resource, rounded(resource, ceil_div(least * request, admitted.limits[resource])))


def skip_small_changes(draft: DraftAdvice, before: Analysis) -> None:
    if not draft.places[0].pod_set_in(before).admitted:
        return  # However small, the change may be what gets the pod admitted.
    for resource in list(draft.requests):
        request = draft.request(resource)
        is_change = request != draft.current.requests.get(resource)
        if is_change and not draft.is_worth_changing(resource):
            draft.hold(resource)
            size = human_amount(resource, request)
            draft.need.reasons.append(
                f"A {NAMES[resource]} request of {size} is too small a change."
            )


def check_outcome(draft: DraftAdvice, before: Analysis, after: Analysis) -> None:
    place, need = draft.places[0], draft.need
    limit = place.container_in(after).admitted.limits.get(MEMORY, 0)
    known = max(need.unsafe_memory, draft.subject.heap)
    if MEMORY in need.requests and 0 < limit <= known:
        need.remark(
            Usage.LIMIT_TOO_LOW,
            f"Its memory limit would be {human_amount(MEMORY, limit)}, and it is known to need "
            f"more than {human_amount(MEMORY, known)}.",
            "Raise the bound that holds it, or check the policy and the strategy.",
        )
    old, new = (place.pod_set_in(plan).admission.qos for plan in (before, after))
    if old != new and draft.requests:
        need.reasons.append(f"The pod's QoS class changes from {old} to {new}.")
