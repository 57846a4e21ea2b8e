"""A plan as JSON. The types below are the contract, and its JSON Schema is made from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, Literal, TypedDict

from podsize._model.findings.finding import Finding, Severity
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
from podsize._reports.environments import UncountedJson, uncounted_json
from podsize._reports.plan.fit_json import FitJson, fit_json, worst_of

Quantities = dict[str, str]

ContainerJson = TypedDict(
    "ContainerJson",
    {
        "name": str,
        "type": Role,
        "class": str | None,
        "requests": Quantities,
        "limits": Quantities,
        "origins": dict[str, SizeOrigin],
        "injectedBy": str | None,
    },
)


class ThresholdJson(TypedDict):
    resource: str
    container: str | None
    percent: int
    value: str | None
    before: str | None


class AutoscalerJson(TypedDict):
    name: str
    source: Literal["hpa", "keda", "operator", "generated"]
    minReplicas: int
    maxReplicas: int
    metrics: list[dict[str, Any]]
    behavior: dict[str, Any] | None
    thresholds: list[ThresholdJson]


class PodSetJson(TypedDict):
    name: str
    admitted: bool
    qos: Qos
    count: dict[Scenario, int]
    unbounded: bool
    requests: Quantities
    limits: Quantities
    containers: list[ContainerJson]
    autoscaler: AutoscalerJson | None


class GangJson(TypedDict):
    minMember: int
    minResources: Quantities
    groups: int


class WorkloadJson(TypedDict):
    apiVersion: str
    kind: str
    namespace: str
    name: str
    file: str | None
    line: int | None
    environment: str | None
    podSets: list[PodSetJson]
    autoscaler: AutoscalerJson | None
    gang: GangJson | None


class TotalJson(TypedDict):
    pods: int
    requests: Quantities
    limits: Quantities


class NamespaceFitJson(TypedDict):
    quota: dict[Scenario, Verdict] | None


class NamespaceJson(TypedDict):
    totals: dict[Scenario, TotalJson]
    fit: NamespaceFitJson


class FindingJson(TypedDict):
    code: str
    severity: Severity
    message: str
    file: str | None
    line: int | None
    subject: str | None
    environment: str | None


class EnvironmentJson(TypedDict):
    name: str | None
    totals: dict[Scenario, TotalJson]
    namespaces: dict[str, NamespaceJson]
    fit: FitJson


class PlanJson(TypedDict):
    schemaVersion: Literal[1]
    workloads: list[WorkloadJson]
    totals: dict[Scenario, TotalJson]
    namespaces: dict[str, NamespaceJson]
    partialLimits: dict[Scenario, list[str]]
    fit: FitJson
    findings: list[FindingJson]
    uncounted: list[UncountedJson]
    environments: list[EnvironmentJson]


def plan_json(*analyses: Analysis, gather: Callable[[Iterator[Any]], Any] = list) -> PlanJson:
    """If `gather` is `iter`, the long lists stay lazy, so that a printer can stream them."""
    totals = [
        {name: totals_of(members) for name, members in by_namespace(each.workloads).items()}
        for each in analyses
    ]
    environments: list[EnvironmentJson] = [
        {"name": analysis.environment, **_sums([own], [analysis]), "fit": fit_json(analysis.fit)}
        for analysis, own in zip(analyses, totals, strict=True)
    ]
    sums = _sums(totals, analyses)
    overall = summed([total for each in totals for total in each.values()])
    return {
        "schemaVersion": 1,
        "workloads": gather(
            _workload(w, each.environment) for each in analyses for w in each.workloads
        ),
        "totals": sums["totals"],
        "namespaces": sums["namespaces"],
        "partialLimits": {scenario: total.partial_limits for scenario, total in overall.items()},
        "fit": worst_of([fit_json(each.fit) for each in analyses]),
        "findings": gather(finding_json(f) for each in analyses for f in each.findings),
        "uncounted": [uncounted_json(entry) for each in analyses for entry in each.uncounted],
        "environments": environments,
    }


class SumsJson(TypedDict):
    totals: dict[Scenario, TotalJson]
    namespaces: dict[str, NamespaceJson]


def sums_json(analysis: Analysis) -> SumsJson:
    members = by_namespace(analysis.workloads)
    return _sums([{name: totals_of(each) for name, each in members.items()}], [analysis])


def _sums(
    totals: Sequence[Mapping[str, Mapping[Scenario, Total]]], analyses: Sequence[Analysis]
) -> SumsJson:
    quotas = [check.by_namespace for each in analyses if (check := each.fit.find(QuotaCheck))]
    return {
        "totals": totals_json(summed([total for each in totals for total in each.values()])),
        "namespaces": {
            name: {
                "totals": totals_json(summed([each[name] for each in totals if name in each])),
                "fit": {"quota": worst_of([dict(q[name]) if name in q else None for q in quotas])},
            }
            for name in sorted({name for each in totals for name in each})
        },
    }


def finding_json(finding: Finding) -> FindingJson:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "message": finding.message,
        "file": finding.file,
        "line": finding.line,
        "subject": finding.subject,
        "environment": finding.environment,
    }


def totals_json(totals: Mapping[Scenario, Total]) -> dict[Scenario, TotalJson]:
    return {
        scenario: {
            "pods": pods,
            "requests": format_amounts(requests),
            "limits": format_amounts(limits),
        }
        for scenario, (pods, requests, limits, _) in totals.items()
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
