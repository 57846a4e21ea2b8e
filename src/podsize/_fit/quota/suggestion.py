"""The least ResourceQuota that a scenario fits in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from podsize._cluster.quotas.resource_quotas import Quota, QuotaKey, parse_quota_key
from podsize._fit.quota.usage import NamespacePods, QuotaKeyUsage, pods_by_namespace
from podsize._fit.release import Release
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import format_amount
from podsize._model.values.scenarios import Scenario
from podsize._model.wording import some_of

_NAME = "podsize"


class Suggestion(NamedTuple):
    quota: Json
    notes: list[str]


def suggest(release: Release, scenario: Scenario) -> list[Suggestion]:
    _require_counts(release)
    quotas = release.cluster.quotas
    return [
        _suggestion(name, pods, quotas.get(name, ()), scenario)
        for name, pods in pods_by_namespace(release, release.rollouts_by_namespace).items()
        if pods.rollouts
    ]


def _require_counts(release: Release) -> None:
    """People pipe the quotas into `kubectl apply`, and one that is too small refuses their pods."""
    problems = [
        f"{entry.subject} is not counted: {entry.cause}. {entry.way_out}".strip()
        for entry in release.uncounted
    ]
    problems += (
        f"{each.key} runs on each node. Give the nodes, or --node-count."
        for each in release.in_input_order
        if each.has_guessed_count
    )
    if problems:
        raise PodsizeError(*problems, "No quota is suggested, as it would be too small.")


def _suggestion(
    namespace: str, namespace_pods: NamespacePods, quotas: Sequence[Quota], scenario: Scenario
) -> Suggestion:
    hard: dict[str, str] = {}
    left_out: dict[str, list[str]] = {}
    for quota_key in _quota_keys(namespace_pods):
        # A quota without scopes may have counted pods that were not listed.
        usages = [QuotaKeyUsage(quota_key, quota, namespace_pods) for quota in (None, *quotas)]
        amount = max(each.others for each in usages) + usages[0].needed.of(scenario)
        if omitting := some_of(_omitting(quota_key, namespace_pods)):
            left_out.setdefault(omitting, []).append(quota_key.key)
        elif amount or quota_key.key == PODS:
            hard[quota_key.key] = format_amount(quota_key.resource, amount)
    notes = [
        f"the quota for {namespace} leaves out {', '.join(keys)}, which would refuse {omitting}. "
        "Give those values to include them."
        for omitting, keys in left_out.items()
    ]
    metadata = {"name": _NAME, "namespace": namespace}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata}
    return Suggestion({**quota, "spec": {"hard": hard}}, notes)


def _quota_keys(namespace_pods: NamespacePods) -> Iterator[QuotaKey]:
    admissions = [rollout.pod_set.admission for rollout in namespace_pods.rollouts]
    admissions += (pods.admission for pods in namespace_pods.others)
    requests = sorted({f"requests.{resource}" for a in admissions for resource in a.requests})
    limits = sorted({f"limits.{resource}" for a in admissions for resource in a.limits})
    return filter(None, map(parse_quota_key, (PODS, *requests, *limits)))


def _omitting(quota_key: QuotaKey, namespace_pods: NamespacePods) -> Iterator[str]:
    pods = [(rollout.key, rollout.pod_set.admission.pod) for rollout in namespace_pods.rollouts]
    pods += ((p.owners[-1], p.admission.pod) for p in namespace_pods.others if p.state == "live")
    for key, pod in pods:
        for container in quota_key.omitted_by(pod):
            yield f"{key.kind} {key.name} ({container})"
