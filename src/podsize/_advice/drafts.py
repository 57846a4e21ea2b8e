"""One container's advice, on its way from what it needs to what the cluster accepts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.runtimes import config_maps_in, heap_of
from podsize._advice.outcomes import KEEP_QOS
from podsize._advice.programs import is_data_store, is_placeholder, programs_of
from podsize._advice.safety.limits import limit_for, limit_must_change, resize_of
from podsize._advice.safety.needs import is_worth_changing, need_of
from podsize._advice.safety.subject import JOB_KINDS, NAMES, ResourceNeed, Subject, sentence_start
from podsize._advice.strategies.estimates import rounded, unit_of
from podsize._advice.usage.attribution import Directory
from podsize._advice.usage.history import ContainerHistory
from podsize._kinds.registry import kinds_with
from podsize._model.findings.codes import Usage
from podsize._model.objects.document import dig, line_of
from podsize._model.objects.metrics import as_resource_metric
from podsize._model.objects.pod import Container
from podsize._model.objects.selectors import Selector, matches
from podsize._model.policy.recommend_rules import RecommendSettings, settings_for
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import (
    Analysis,
    PlannedContainer,
    PlannedPodSet,
    PlannedWorkload,
)
from podsize._model.results.fit import NodeCheck
from podsize._model.results.recommendation import Held, StrategyName, TargetMove
from podsize._model.values.amounts import CPU, MEMORY, Amounts, ceil_div, human_amount
from podsize._model.values.keys import Key, Path
from podsize._policy.overrides.flags import ContainerKey, Resize

TemplateContainer = tuple[Key, Path, str]
"""The object, the pod template in it, and the container. Several pod sets may run the same one."""
UsageByPodSet = Mapping[tuple[Key, str], Sequence[ContainerHistory]]

_UNSELECTED = RecommendSettings(resources=())


class ContainerIndex(Struct, frozen=True, order=True):
    """This locates a container in every plan of one input."""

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
    need: ResourceNeed
    requests: dict[str, int]
    """The requests to write. A resource that is absent is left alone."""
    targets: list[TargetMove] = []

    @property
    def leader(self) -> str | None:
        """The container of its pod whose size it gets."""
        injection, operator = self.current.injection, self.current.operator
        return (injection and injection.follows) or (operator and operator.follows) or None

    def request(self, resource: str) -> int:
        return self.requests.get(resource, self.current.requests.get(resource, 0))

    def line_in(self, plan: Analysis) -> int | None:
        document = self.places[0].workload_in(plan).workload.manifest.document
        return line_of(document, self.current.path)

    def is_worth_changing(self, resource: str) -> bool:
        return is_worth_changing(self.subject, self.need, resource, self.request(resource))

    def set(self, resource: str, request: int) -> None:
        """A request that stays is still written if its limit must change."""
        is_new = request != self.current.requests.get(resource)
        if request and (is_new or limit_must_change(self.subject, self.need, resource)):
            self.requests[resource] = request
        else:
            self.requests.pop(resource, None)

    def hold(self, resource: str) -> None:
        self.set(resource, self.current.requests.get(resource, 0))

    def give_up(self, reason: str) -> None:
        self.requests.clear()
        self.need.held = [Held(resource, "request", reason) for resource in self.need.requests]
        self.need.requests.clear()
        self.need.limits.clear()
        self.need.least_limits.clear()
        self.need.reasons.append(reason)


def _placed_containers(plan: Analysis) -> Iterator[tuple[ContainerIndex, TemplateContainer]]:
    for w, workload in enumerate(plan.workloads):
        for s, pod_set in enumerate(workload.pod_sets):
            holder = pod_set.source.holder or workload.key
            for c, container in enumerate(pod_set.containers):
                # An operator may size a container of several pod sets by one field.
                declared = container.declared
                path = (declared.operator and declared.resources_path) or pod_set.source.path
                yield ContainerIndex(w, s, c), (holder, path, declared.name)


def usage_by_pod_set(
    plan: Analysis, histories: Iterable[ContainerHistory], policy: PolicySpec
) -> UsageByPodSet:
    directory = Directory(plan.workloads, kinds_with(policy.kinds))
    usage: dict[tuple[Key, str], list[ContainerHistory]] = {}
    for history in histories:
        if found := directory.find(history):
            usage.setdefault((found[0].key, found[1].name), []).append(history)
    return usage


def is_job(workload: PlannedWorkload, pod_set: PlannedPodSet) -> bool:
    ends = pod_set.source.pod.spec.get("restartPolicy") in ("Never", "OnFailure")
    return ends or workload.key.kind in JOB_KINDS


def labels_of(workload: PlannedWorkload, pod_set: PlannedPodSet) -> dict[str, str]:
    """Return the pods' labels with the workload's own on top."""
    own = dig(workload.base, ("metadata", "labels"))
    return {**pod_set.source.pod.labels, **(own if isinstance(own, dict) else {})}


def is_selected(selector: Selector, workload: PlannedWorkload, pod_set: PlannedPodSet) -> bool:
    return matches(selector, labels_of(workload, pod_set))


def make_drafts(
    plan: Analysis,
    usage: UsageByPodSet,
    policy: PolicySpec,
    strategy: StrategyName,
    selector: Selector,
    until: float,
) -> list[DraftAdvice]:
    places: dict[TemplateContainer, list[ContainerIndex]] = {}
    for place, template in _placed_containers(plan):
        places.setdefault(template, []).append(place)
    config_maps, node_size = config_maps_in(plan.manifests), _node_size(plan)
    drafts = []
    for (key, _, name), users in places.items():
        users.sort(key=lambda place: place.workload_in(plan).key != key)
        runners = [(place.workload_in(plan), place.pod_set_in(plan)) for place in users]
        pod_set, current = runners[0][1], users[0].container_in(plan).admitted
        settings = settings_for(policy.recommend, key.namespace, key.name, pod_set.name, name)
        exempt = _exempt(runners, name)
        wanted = tuple(resource for resource in settings.resources if resource not in exempt)
        is_asked_for = settings.resources and any(is_selected(selector, *each) for each in runners)
        probes = {probe for probe in ("livenessProbe", "startupProbe") if current.fields.get(probe)}
        subject = Subject(
            [h for w, s in runners for h in usage.get((w.key, s.name), ()) if h.container == name],
            replace(settings, resources=wanted) if is_asked_for else _UNSELECTED,
            current,
            max(sum(c.declared.role != "init" for c in pod_set.containers), 1),
            is_job(*runners[0]),
            pod_set.admission.qos == "Guaranteed",
            heap_of(current, pod_set.admission.pod, config_maps.get(key.namespace, {})),
            policy.prices,
            until,
            node_size,
            is_data_store(name, *programs_of(current)),
            probes == {"livenessProbe"},
            any(_scales_on_memory(workload) for workload, _ in runners),
            bool(current.operator and current.operator.request_is_limit),
        )
        need = ResourceNeed() if exempt and not wanted else need_of(subject, strategy)
        need.reasons += dict.fromkeys(exempt.values())
        drafts.append(draft := DraftAdvice(users, current, subject, need, {}))
        if leader := draft.leader:
            draft.need = ResourceNeed(peaks=need.peaks)
            draft.need.reasons.append(
                "Its injector sizes it by the annotations of the sidecar."
                if current.injection
                else f"Its operator sizes it like container {leader}."
            )
        elif need.requests and not current.is_resizable:
            draft.give_up("Its operator adds it with no field for its resources.")
        for resource, request in draft.need.requests.items():
            draft.set(resource, request)
    return drafts


def _exempt(runners: Sequence[tuple[PlannedWorkload, PlannedPodSet]], name: str) -> dict[str, str]:
    """Return the resources of a container that usage must not size, each with the reason."""
    if is_placeholder(runners[0][1]):
        return dict.fromkeys(NAMES, "It is a placeholder, whose purpose is to reserve this room.")
    by_vpa = {r: vpa for w, _ in runners for (c, r), vpa in w.sized_by_vpa.items() if c == name}
    what = " and ".join(NAMES[resource] for resource in by_vpa)
    return {r: f"VPA {vpa} sets its {what}, whatever is written." for r, vpa in by_vpa.items()}


def _scales_on_memory(workload: PlannedWorkload) -> bool:
    metrics = (metric for each in workload.autoscalers for metric in each.autoscaler.metrics)
    return any(found[0] == MEMORY for found in map(as_resource_metric, metrics) if found)


def _node_size(plan: Analysis) -> Amounts:
    check = plan.fit.find(NodeCheck)
    if not check:
        return {}
    sizes = [node.allocatable for node in check.nodes] + [pool.allocatable for pool in check.pools]
    largest = {r: max((each.get(r, 0) for each in sizes), default=0) for r in NAMES}
    return {r: size // unit_of(r) * unit_of(r) for r, size in largest.items() if size}


def resizes_of(
    drafts: Iterable[DraftAdvice], plan: Analysis
) -> dict[ContainerKey, dict[str, Resize]]:
    resizes: dict[ContainerKey, dict[str, Resize]] = {}
    for draft in drafts:
        asks = {r: resize_of(draft.subject, draft.need, r, n) for r, n in draft.requests.items()}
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


def keep_required_limit(draft: DraftAdvice, trial: Analysis) -> None:
    """A limit is not removed where a LimitRange demands one, or would give its default."""
    need = draft.need
    if need.limits.get(CPU) == 0 and CPU in draft.places[0].container_in(trial).admitted.limits:
        del need.limits[CPU]
        need.equal.discard(CPU)
        need.raise_limit(CPU, draft.subject.limit(CPU))
        need.hold(Held(CPU, "limit", "The CPU limit stays, as a LimitRange calls for one."))
        draft.set(CPU, need.requests[CPU])


def keep_limits_without_room(draft: DraftAdvice, before: Analysis, trial: Analysis) -> None:
    """A limit stays if a bound on the whole pod leaves it no room to rise."""
    subject, need, place = draft.subject, draft.need, draft.places[0]
    if not place.pod_set_in(before).admitted or _is_resized(draft, trial):
        return
    for resource, request in list(draft.requests.items()):
        limit = subject.limit(resource)
        if subject.keeps_limit(resource) and 0 < limit < limit_for(
            subject, need, resource, request
        ):
            need.limits.pop(resource, None)
            need.least_limits[resource] = need.most_limits[resource] = limit
            need.requests[resource] = min(need.requests[resource], limit)
            reason = f"The {NAMES[resource]} limit stays all the same: its pod has no more room."
            need.hold(Held(resource, "limit", reason))
            draft.set(resource, min(request, limit))


def _is_resized(draft: DraftAdvice, trial: Analysis) -> bool:
    planned = draft.places[0].container_in(trial)
    decisions = (planned.decisions.get(("requests", resource)) for resource in draft.requests)
    return all(decision and decision.origin == "resize" for decision in decisions)


def learn_bounds(draft: DraftAdvice, trial: Analysis) -> None:
    """Note in the draft how a trial plan bounded its requests."""
    planned = draft.places[0].container_in(trial)
    if not _is_resized(draft, trial):
        draft.give_up("It cannot be resized until the errors on its workload are fixed.")
    for resource, asked in list(draft.requests.items()):
        decision, request = (
            planned.decisions["requests", resource],
            planned.admitted.requests[resource],
        )
        if loses_limit(draft, resource, trial):
            reason = f"The {NAMES[resource]} request is tied to its limit, which is not lowered."
            draft.need.hold(Held(resource, "request", reason))
        elif request != asked:
            cause = ", then ".join(decision.moves) or "set by --request"
            by_max = decision.held_by and decision.held_by.is_max
            if request < min(asked, planned.admitted.limits.get(resource, 0)) and by_max:
                cause += ", which bounds the limit too"
            reason = (
                f"{sentence_start(resource)} is {human_amount(resource, request)} instead of "
                f"{human_amount(resource, asked)}: {cause}."
            )
            draft.need.hold(Held(resource, "request", reason))
        draft.set(resource, request)


def short_limits(draft: DraftAdvice, trial: Analysis) -> list[str]:
    limits = draft.places[0].container_in(trial).admitted.limits
    return [r for r in draft.requests if 0 < limits.get(r, 0) < draft.need.least_limits.get(r, 0)]


def loses_limit(draft: DraftAdvice, resource: str, trial: Analysis) -> bool:
    """Whether a limit that is to stay falls all the same, as where an operator derives it."""
    limit = draft.places[0].container_in(trial).admitted.limits.get(resource, 0)
    return draft.subject.keeps_limit(resource) and 0 < limit < draft.subject.limit(resource)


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
            reason = f"A {NAMES[resource]} request of {size} is too small a change."
            draft.need.hold(Held(resource, "request", reason))


def report_qos(drafts: Sequence[DraftAdvice], before: Analysis, after: Analysis) -> None:
    """Report a changed QoS class once for each pod set, on the first container that changes."""
    told = set()
    for draft in drafts:
        place = draft.places[0]
        old, new = (place.pod_set_in(plan).admission.qos for plan in (before, after))
        if old == new or not draft.requests or (place.workload, place.pod_set) in told:
            continue
        told.add((place.workload, place.pod_set))
        reason = f"The pod's QoS class changes from {old} to {new}."
        if old == "Guaranteed":
            draft.need.remark(Usage.QOS_CHANGED, reason, KEEP_QOS)
        else:
            draft.need.reasons.append(reason)
