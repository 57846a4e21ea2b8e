"""Hooks run in phases, so a check holds if it holds in each, beside the workloads that stay."""

from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest

from msgspec.structs import replace

from podsize._fit.release import PodSetRollout, Release, declared_weight
from podsize._fit.result import CheckResult
from podsize._model.results.fit import harm
from podsize._model.values.phases import by_phase
from podsize._model.values.scenarios import Counts

_NONE = Counts.fixed(0)


def at_worst_phase(needs: dict[PodSetRollout, Counts]) -> Mapping[PodSetRollout, Counts]:
    """Of the hooks' needs for one quota key, keep only those of the phase that needs most."""
    groups = by_phase((r, r.workload.phases) for r in needs if r.workload.phases)
    if len(groups) < 2:
        return needs
    worst = set(max(groups, key=lambda group: sum(needs[each].declared for each in group)))
    return {r: _NONE if r.workload.phases and r not in worst else n for r, n in needs.items()}


def in_each_phase(
    check: Callable[[Release], CheckResult | None], release: Release
) -> CheckResult | None:
    """Return the result of the phase that fares worst, or of the heaviest if they fare alike."""
    results = [result for each in _phases(release) if (result := check(each))]
    if len(results) < 2:
        return next(iter(results), None)
    gangs = {gang: verdict for result in results for gang, verdict in result.gangs.items()}
    worst = max(results, key=lambda r: sum(map(harm, r.check.verdicts.values())))
    return replace(worst, gangs=gangs | dict(worst.gangs))


def _phases(release: Release) -> Iterator[Release]:
    """Namespaces may deploy at the same time, so each one's heaviest phases go together."""
    ranked = [
        sorted(by_phase((r, r.workload.phases) for r in hooks), key=_load, reverse=True)
        for rollouts in release.rollouts_by_namespace.values()
        if (hooks := [rollout for rollout in rollouts if rollout.workload.phases])
    ]
    if all(len(groups) == 1 for groups in ranked):
        yield release
        return
    for groups in zip_longest(*ranked):
        hooks = [r for group, own in zip(groups, ranked, strict=True) for r in group or own[0]]
        yield release.with_hooks({id(rollout.workload) for rollout in hooks})


def _load(group: list[PodSetRollout]) -> list[int]:
    return declared_weight(rollout.pod_set for rollout in group)
