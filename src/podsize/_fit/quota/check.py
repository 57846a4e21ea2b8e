"""Whether the planned pods and objects fit the quotas of their namespaces."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from podsize._cluster.group_kinds import (
    CLUSTER_QUOTA,
    QUOTA,
)
from podsize._fit.quota.groups import QuotaGroup
from podsize._fit.quota.objects import ReleaseObjects
from podsize._fit.quota.usage import QuotaLimit, pods_by_namespace
from podsize._fit.release import PodSetRollout, Release
from podsize._fit.result import CheckResult
from podsize._model.results.fit import QuotaCheck, Verdicts, worst
from podsize._model.values.keys import Key, namespace_key
from podsize._model.values.scenarios import SCENARIOS


class QuotaResult(CheckResult, frozen=True, kw_only=True):
    """It also holds what the rehearsal needs in order to admit pods."""

    limits: Sequence[QuotaLimit]
    refused: Collection[PodSetRollout]
    """The pods that omit a value which a quota demands."""
    stuck: Mapping[Key, str]
    """What a key for objects, or a refused deployer, holds up, each with the cause."""


def check_quotas(release: Release) -> CheckResult | None:
    every = list(_groups(release))
    if not every:
        return None
    by_namespace: dict[str, list[QuotaGroup]] = {}
    for group in every:
        for name in group.names:
            by_namespace.setdefault(name, []).append(group)
    check = QuotaCheck(
        _worst_of(every),
        {name: _worst_of(by_namespace[name]) for name in sorted(by_namespace)},
        tuple(fit for each in every for fit in each.fits),
    )
    gangs = (gang for gang in release.gangs if gang.key.namespace in by_namespace)
    return QuotaResult(
        check,
        [evidence for each in every for evidence in each.evidence()],
        frozenset().union(*(each.unlisted for each in every)),
        {
            gang: worst(
                each.gang_verdict(gang.members) for each in by_namespace[gang.key.namespace]
            )
            for gang in gangs
        },
        limits=[limit for each in every for limit in each.limits()],
        refused={rollout for each in every for rollout in each.refused()},
        stuck={key: cause for each in every for key, cause in each.stuck()},
    )


def _worst_of(groups: Sequence[QuotaGroup]) -> Verdicts:
    return {scenario: worst(each.verdicts[scenario] for each in groups) for scenario in SCENARIOS}


def _groups(release: Release) -> Iterator[QuotaGroup]:
    cluster, objects = release.cluster, ReleaseObjects(release)
    places = {*release.rollouts_by_namespace, *(key.namespace for key in cluster.given_keys)}
    unsure: dict[str, list[str]] = {
        name: []
        for name in release.rollouts_by_namespace
        if cluster.listing.missing(QUOTA, name) or cluster.listing.missing(CLUSTER_QUOTA)
    }
    for each in cluster.cluster_quotas:
        for name in each.undecided.intersection(release.rollouts_by_namespace):
            reason = (
                f"{each.quota.manifest.key} may select it, and its Namespace is not fully given"
            )
            unsure.setdefault(name, []).append(reason)
    shared = [each for each in cluster.cluster_quotas if each.namespaces & places]
    own = {*cluster.quotas, *unsure}
    pods = pods_by_namespace(release, own.union(*(each.namespaces for each in shared)))
    for name in sorted(own):
        quotas, reasons = cluster.quotas.get(name, ()), unsure.get(name, ())
        yield QuotaGroup(objects, namespace_key(name), {name: pods[name]}, quotas, reasons)
    for quota, names, undecided in shared:
        reasons = [f"it may select namespace {name} too" for name in sorted(undecided - places)]
        selected = {name: pods[name] for name in sorted(names)}
        yield QuotaGroup(objects, quota.manifest.key, selected, [quota], reasons)
