"""A plan as JSON."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from podsize._model.objects.pod import Qos, Role
from podsize._model.results.analysis import (
    Analysis,
    Gang,
    PlannedAutoscaler,
    PlannedContainer,
    PlannedPodSet,
    PlannedWorkload,
    by_namespace,
)
from podsize._model.results.decisions import SizeOrigin
from podsize._model.results.fit import QuotaCheck, Verdict
from podsize._model.results.totals import Total, summed, totals_of
from podsize._model.values.amounts import format_amount, format_amounts
from podsize._model.values.scenarios import SCENARIOS, Scenario
from podsize._reports.environments import by_name
from podsize._reports.json_parts import (
    FindingJson,
    InEnvironmentJson,
    LocatedJson,
    NamespacedJson,
    Quantities,
    TotalJson,
    UncountedJson,
    VersionedJson,
    finding_json,
    totals_json,
    uncounted_json,
)
from podsize._reports.plan.fit_json import FitJson, fit_json, worst_of

# `class` is a keyword, so this key can have neither an attribute nor a docstring.
_ClassKeyJson = TypedDict(
    "_ClassKeyJson", {"class": Annotated[str | None, Meta(description="Its class in the policy.")]}
)


class ContainerJson(_ClassKeyJson):
    """A container as the API server would store it."""

    name: str
    type: Role
    requests: Quantities
    limits: Quantities
    origins: dict[str, SizeOrigin]
    """Where each value comes from, by keys such as `requests.cpu`."""
    injectedBy: str | None
    """The injector that adds it, if any."""


class ThresholdJson(TypedDict):
    """The usage at which an autoscaler adds replicas."""

    resource: str
    container: str | None
    """The container that it measures, or null for the whole pod."""
    percent: int
    """The target utilization."""
    value: str | None
    """That share of the request, or null if a request is missing."""
    before: str | None
    """That usage as it would be without podsize's decisions."""


class AutoscalerJson(TypedDict):
    """An HPA, or an object that makes one."""

    name: str
    source: Literal["hpa", "keda", "operator", "generated"]
    """`generated` means that podsize makes it."""
    minReplicas: int
    maxReplicas: int
    metrics: list[dict[str, Any]]
    """Its metrics, as in `autoscaling/v2`."""
    behavior: dict[str, Any] | None
    """Its behavior, as in `autoscaling/v2`."""
    thresholds: list[ThresholdJson]
    """The usage at which each utilization target adds replicas."""


class PodSetJson(TypedDict):
    """The pods of one role in a workload."""

    name: str
    """The role, or `main` if the kind has only one."""
    admitted: bool
    """Whether the API server accepts its pods."""
    qos: Qos
    count: dict[Scenario, int]
    """The number of pods."""
    unbounded: bool
    """Whether nothing bounds the number of pods, so that it can pass `count.max`."""
    requests: Quantities
    """One pod's requests, as a quota counts them."""
    limits: Quantities
    """One pod's limits, as a quota counts them."""
    containers: list[ContainerJson]
    autoscaler: AutoscalerJson | None
    """The autoscaler that measures these pods."""


class GangJson(TypedDict):
    """Pods that must start together."""

    minMember: int
    """The pods that one group needs in order to start."""
    minResources: Quantities
    """The requests of those pods."""
    groups: int
    """The number of groups."""


class WorkloadJson(NamespacedJson, LocatedJson, InEnvironmentJson):
    """An object that makes pods."""

    apiVersion: str
    podSets: list[PodSetJson]
    autoscaler: AutoscalerJson | None
    """The autoscaler of the whole workload."""
    gang: GangJson | None


class NamespaceFitJson(TypedDict):
    """Whether one namespace's workloads fit."""

    quota: dict[Scenario, Verdict] | None
    """The verdict of its quotas, or null if it has none."""


class NamespaceJson(TypedDict):
    """The workloads of one namespace."""

    totals: dict[Scenario, TotalJson]
    fit: NamespaceFitJson


class SumsJson(TypedDict):
    name: str | None
    totals: dict[Scenario, TotalJson]
    namespaces: dict[str, NamespaceJson]


class EnvironmentJson(SumsJson):
    """One environment's part of a plan."""

    fit: FitJson


class PlanJson(VersionedJson):
    """The output of `podsize plan -o json`, and of `Plan.to_dict()`."""

    workloads: list[WorkloadJson]
    totals: dict[Scenario, TotalJson]
    namespaces: dict[str, NamespaceJson]
    partialLimits: dict[Scenario, list[str]]
    """The limits in `totals` that some container lacks, and that therefore bound nothing."""
    fit: FitJson
    findings: list[FindingJson]
    uncounted: list[UncountedJson]
    """What the totals leave out."""
    environments: list[EnvironmentJson]


def plan_json(*analyses: Analysis, gather: Callable[[Iterator[Any]], Any] = list) -> PlanJson:
    """If `gather` is `iter`, the long lists stay lazy, so that a printer can stream them."""
    totals = [
        {name: totals_of(members) for name, members in by_namespace(each.workloads).items()}
        for each in analyses
    ]
    environments: list[EnvironmentJson] = [
        {**_environment(analysis, own), "fit": fit_json(analysis.fit, analysis.environment)}
        for analysis, own in zip(analyses, totals, strict=True)
    ]
    overall = summed([total for each in totals for total in each.values()])
    return {
        "schemaVersion": 1,
        "workloads": gather(
            _workload(w, each.environment) for each in analyses for w in each.workloads
        ),
        "totals": totals_json(overall),
        "namespaces": _namespaces(totals, analyses),
        "partialLimits": {scenario: total.partial_limits for scenario, total in overall.items()},
        "fit": worst_of([each["fit"] for each in environments]),
        "findings": gather(finding_json(f) for each in analyses for f in each.findings),
        "uncounted": [uncounted_json(entry) for each in analyses for entry in each.uncounted],
        "environments": environments,
    }


def sums_json(analysis: Analysis) -> SumsJson:
    members = by_namespace(analysis.workloads)
    return _environment(analysis, {name: totals_of(each) for name, each in members.items()})


def _environment(analysis: Analysis, totals: Mapping[str, Mapping[Scenario, Total]]) -> SumsJson:
    return {
        "name": analysis.environment,
        "totals": totals_json(summed(totals.values())),
        "namespaces": _namespaces([totals], [analysis]),
    }


def _namespaces(
    totals: Sequence[Mapping[str, Mapping[Scenario, Total]]], analyses: Sequence[Analysis]
) -> dict[str, NamespaceJson]:
    checks = filter(None, (each.fit.find(QuotaCheck) for each in analyses))
    verdicts = by_name(check.by_namespace for check in checks)
    return {
        name: {
            "totals": totals_json(summed(own)),
            "fit": {"quota": worst_of([dict(each) for each in verdicts.get(name, ())])},
        }
        for name, own in by_name(totals).items()
    }


def _workload(planned: PlannedWorkload, environment: str | None) -> WorkloadJson:
    manifest, autoscalers = planned.workload.manifest, planned.autoscalers
    # Of a FunctionMesh's several autoscalers none is the workload's own.
    whole = autoscalers and (
        len(planned.pod_sets) == 1 or autoscalers[0].autoscaler.source != "operator"
    )
    return {
        "apiVersion": manifest.api_version,
        "kind": manifest.key.kind,
        "namespace": manifest.key.namespace,
        "name": manifest.key.name,
        "file": manifest.document.file,
        "line": manifest.document.line,
        "environment": environment,
        "podSets": [_pod_set(pod_set, autoscalers) for pod_set in planned.pod_sets],
        "autoscaler": _autoscaler(autoscalers[0]) if whole else None,
        "gang": _gang(planned.gang) if planned.gang else None,
    }


def _pod_set(pod_set: PlannedPodSet, autoscalers: Sequence[PlannedAutoscaler]) -> PodSetJson:
    own = [each for each in autoscalers if each.pod_set == pod_set.name] if autoscalers else ()
    return {
        "name": pod_set.name,
        "admitted": pod_set.admitted,
        "qos": pod_set.admission.qos,
        "count": dict(zip(SCENARIOS, pod_set.counts, strict=True)),
        "unbounded": pod_set.source.unbounded and pod_set.counts.max > 0,
        "requests": format_amounts(pod_set.requests),
        "limits": format_amounts(pod_set.limits),
        "containers": [_container(container) for container in pod_set.containers],
        "autoscaler": _autoscaler(own[0]) if own else None,
    }


def _container(planned: PlannedContainer) -> ContainerJson:
    container = planned.admitted
    requests, limits = format_amounts(container.requests), format_amounts(container.limits)
    origins = {}
    for resource in requests:
        origins[f"requests.{resource}"] = planned.origin("requests", resource)
    for resource in limits:
        origins[f"limits.{resource}"] = planned.origin("limits", resource)
    return {
        "name": container.name,
        "type": container.role,
        "class": planned.class_name,
        "requests": requests,
        "limits": limits,
        "origins": origins,
        "injectedBy": container.injection.by if container.injection else None,
    }


def _autoscaler(planned: PlannedAutoscaler) -> AutoscalerJson:
    autoscaler = planned.autoscaler
    return {
        "name": autoscaler.name,
        "source": autoscaler.source,
        "minReplicas": autoscaler.min_replicas,
        "maxReplicas": autoscaler.max_replicas,
        "metrics": deepcopy(list(autoscaler.metrics)),
        "behavior": deepcopy(autoscaler.behavior),
        "thresholds": [
            {
                "resource": resource,
                "container": container,
                "percent": percent,
                "value": None if amount is None else format_amount(resource, amount),
                "before": None if before is None else format_amount(resource, before),
            }
            for resource, container, percent, amount, before in planned.thresholds
        ],
    }


def _gang(gang: Gang) -> GangJson:
    resources = format_amounts(gang.min_resources)
    return {"minMember": gang.min_member, "minResources": resources, "groups": gang.groups}
