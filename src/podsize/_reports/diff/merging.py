"""Merges equal changes, so that each is told once, under all environments that have it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from podsize._model.findings.finding import Finding
from podsize._model.results.comparison import Comparison, UncountedChange, WorkloadChange
from podsize._model.values.keys import Key
from podsize._reports.environments import across_environments

_T = TypeVar("_T")


class SharedChanges(NamedTuple):
    environments: tuple[int, ...]
    """Their positions among the comparisons."""
    changes: Comparison
    """What holds in each of them. Its findings and totals are not merged here."""


def shared_changes(comparisons: Sequence[Comparison]) -> list[SharedChanges]:
    """An object that differs only in its namespace is the same, and is then shown without one."""
    workloads = _by_environments((c.workloads for c in comparisons), _effect, _one_workload)
    quotas = _by_environments(
        (c.quotas for c in comparisons),
        lambda quota: quota._replace(key=_anywhere(quota.key)),
        lambda alike: alike[0]._replace(key=_one_key([each.key for each in alike])),
    )
    queues = _by_environments((c.queues for c in comparisons), repr)
    verdicts = _by_environments((c.verdicts for c in comparisons), repr)
    unseen = _by_environments((c.unseen for c in comparisons), _unplaced, _one_unseen)
    groups = {*workloads, *quotas, *queues, *verdicts, *unseen}
    listed = {index for group in groups for index in group}
    groups |= {(i,) for i, each in enumerate(comparisons) if each.status and i not in listed}
    return [
        SharedChanges(
            group,
            replace(
                comparisons[group[0]],
                workloads=tuple(workloads.get(group, ())),
                quotas=tuple(quotas.get(group, ())),
                queues=tuple(queues.get(group, ())),
                verdicts=tuple(verdicts.get(group, ())),
                unseen=tuple(unseen.get(group, ())),
            ),
        )
        for group in sorted(groups, key=lambda group: (-len(group), group))
    ]


def shared_findings(each_own: Iterable[Sequence[Finding]]) -> list[Finding]:
    def unplaced(finding: Finding) -> Finding:
        return replace(finding, environment=None, key=finding.key and _anywhere(finding.key))

    def with_one_key(alike: list[Finding]) -> Iterator[Finding]:
        keys = [each.key for each in alike if each.key]
        key = _one_key(keys) if keys else None
        return (replace(each, key=key) for each in alike)

    groups = (alike for _, alike in _alike(each_own, unplaced))
    return [each for alike in groups for each in across_environments(with_one_key(alike))]


def _alike(
    each_own: Iterable[Sequence[_T]], trait: Callable[[_T], Hashable]
) -> Iterator[tuple[tuple[int, ...], list[_T]]]:
    """Equal items of one environment stay apart, so a group has at most one from each."""
    groups: dict[tuple[Hashable, int], dict[int, _T]] = {}
    for index, own in enumerate(each_own):
        seen = Counter[Hashable]()
        for item in own:
            seen[mark := trait(item)] += 1
            groups.setdefault((mark, seen[mark]), {})[index] = item
    return ((tuple(group), list(group.values())) for group in groups.values())


def _by_environments(
    each_own: Iterable[Sequence[_T]],
    trait: Callable[[_T], Hashable],
    one: Callable[[list[_T]], _T] = lambda alike: alike[0],
) -> dict[tuple[int, ...], list[_T]]:
    found: dict[tuple[int, ...], list[_T]] = {}
    for environments, alike in _alike(each_own, trait):
        found.setdefault(environments, []).append(one(alike))
    return found


def _anywhere(key: Key) -> Key:
    return key._replace(namespace="")


def _one_key(keys: Sequence[Key]) -> Key:
    return keys[0] if len(set(keys)) == 1 else _anywhere(keys[0])


def _effect(change: WorkloadChange) -> Hashable:
    moves = (frozenset(change.more_requests(scenario).items()) for scenario in change.new)
    return _anywhere(change.key), change.status, change.fields, *moves


def _one_workload(alike: list[WorkloadChange]) -> WorkloadChange:
    return replace(alike[0], key=_one_key([each.key for each in alike]))


def _unplaced(change: UncountedChange) -> Hashable:
    return change.entry.subject, change.entry.reason, change.entry.file, change.values


def _one_unseen(alike: list[UncountedChange]) -> UncountedChange:
    """Drop the environment, as the heading names them all."""
    return alike[0]._replace(entry=replace(alike[0].entry, environment=None))
