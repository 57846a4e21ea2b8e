"""One container's advice, on its way from what it needs to what the cluster accepts."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from podsize._admission.runtimes import config_maps_in, heap_of
from podsize._advice.pod_sets import ContainerIndex, is_job, is_selected
from podsize._advice.programs import is_data_store, is_placeholder, programs_of
from podsize._advice.rounding import unit_of
from podsize._advice.safety.limits import limit_must_change
from podsize._advice.safety.needs import is_worth_changing, need_of
from podsize._advice.safety.subject import NAMES, ResourceNeed, Subject
from podsize._advice.usage.attribution import UsageByPodSet
from podsize._model.objects.document import line_of
from podsize._model.objects.metrics import as_resource_metric
from podsize._model.objects.pod import Container
from podsize._model.objects.selectors import Selector
from podsize._model.policy.recommend_rules import RecommendSettings
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import (
    Analysis,
    PlannedPodSet,
    PlannedWorkload,
)
from podsize._model.results.fit import NodeCheck
from podsize._model.results.recommendation import Held, StrategyName, TargetMove
from podsize._model.values.amounts import MEMORY, Amounts
from podsize._model.values.keys import Key, Path

TemplateContainer = tuple[Key, Path, str]
"""The object, the pod template in it, and the container. Several pod sets may run the same one."""

_UNSELECTED = RecommendSettings(resources=())


class DraftAdvice(Struct, eq=False):
    places: list[ContainerIndex]
    """The pod sets that run the container. The first one's object holds the template."""
    current: Container
    subject: Subject
    need: ResourceNeed
    requests: dict[str, int]
    """These are the requests to write. A resource that is absent is left alone."""
    targets: list[TargetMove] = []

    @property
    def leader(self) -> str | None:
        """If it gets the size of another container of its pod, this names that container."""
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
        settings = policy.recommend_rules.settings_for(key.namespace, key.name, pod_set.name, name)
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
