"""Which roots are deployed together.

Two roots are rivals if they deploy the same workload, or if their paths say so, as with
`overlays/staging` and `overlays/production`. Each rival gets a label: the folder names that tell it
from its rivals. Rivals with one label make one environment, and other roots join it if their path
holds that label. Of what is left, roots without pods are shared, and the rest make one environment.
"""

import os
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

from msgspec import Struct

_STAGES = frozenset(
    """acceptance canary ci demo dev development integration live local nonprod perf pre-prod
    preprod preview prd prod production qa sandbox stage staging stg test testing
    uat""".split()  # noqa: SIM905
)
_PARENTS = frozenset(("clusters", "environments", "envs"))
_REST = "other"


class Root(Struct, frozen=True, eq=False):
    """An overlay, a chart, or the files of one folder, with all that they deploy."""

    path: str
    is_plain: bool
    """Whether it is files that deploy no others. Two such are never rivals."""
    workloads: frozenset[Hashable]
    """Whatever of it may make pods."""
    deploys_itself: bool = False
    """As a cluster's folder does. It then says all that the cluster gets."""

    @property
    def steps(self) -> list[str]:
        return self.path.split(os.sep)


class Group(Struct):
    roots: list[Root]
    """The first `own` give it its name."""
    own: int
    label: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        paths = [root.steps for root in self.roots[: self.own]]
        if len(paths) > 1 and not self.label:
            return _REST
        if len(set(map(len, paths))) > 1:
            common = os.path.commonpath([root.path for root in self.roots[: self.own]])
            if self.label <= set(common.split(os.sep)):
                return common
            return "**/" + "/".join(step for step in paths[0] if step in self.label)
        columns = zip(*paths, strict=True)
        return "/".join(column[0] if len(set(column)) == 1 else "*" for column in columns)


def grouped(roots: Sequence[Root]) -> list[Group]:
    """Empty if they are all one environment."""
    clusters = [root for root in roots if root.deploys_itself]
    rest = [root for root in roots if not root.deploys_itself]
    if len(clusters) < 2 or not any(root.workloads for root in rest):
        return _by_rivalry(roots)
    # No cluster deploys the rest, so a name that it shares with one does not make it join.
    return [
        *(Group([root], 1) for root in clusters),
        *(_by_rivalry(rest) or [Group(rest, len(rest))]),
    ]


def _by_rivalry(roots: Sequence[Root]) -> list[Group]:
    rivals: dict[Root, set[Root]] = defaultdict(set)
    for one, other in _rivalries(roots):
        rivals[one].add(other)
        rivals[other].add(one)
    groups: list[Group] = []
    for root in filter(rivals.__contains__, roots):
        label = _label(root, rivals[root])
        alike = (g for g in groups if label and g.label == label)
        if group := next((g for g in alike if rivals[root].isdisjoint(g.roots)), None):
            group.roots.append(root)
            group.own += 1
        else:
            groups.append(Group([root], 1, label))
    if groups:
        _place([root for root in roots if root not in rivals], groups)
    return groups


def _rivalries(roots: Sequence[Root]) -> Iterator[tuple[Root, Root]]:
    deployers: dict[Hashable, list[Root]] = defaultdict(list)
    for root in roots:
        for workload in root.workloads:
            deployers[workload].append(root)
    for sharing in set(map(tuple, deployers.values())):
        for one in (root for root in sharing if not root.is_plain):
            yield from ((one, other) for other in sharing if other is not one)
    for one, other in combinations([root for root in roots if not root.is_plain], 2):
        if (one.workloads or other.workloads) and _parting_folder(one, other):
            yield one, other


def _parting_folder(one: Root, other: Root) -> str | None:
    """That of `one`, if their paths part at folders that are named for environments."""
    parent = ""
    for mine, theirs in zip(one.steps, other.steps, strict=False):
        if mine != theirs:
            names = {mine.lower(), theirs.lower()}
            is_apart = names <= _STAGES or (parent in _PARENTS and not names & {"base", "common"})
            return mine if is_apart else None
        parent = mine
    return None


def _label(root: Root, rivals: set[Root]) -> frozenset[str]:
    parting = frozenset(filter(None, (_parting_folder(root, rival) for rival in rivals)))
    return parting or frozenset(root.steps) - set.intersection(*(set(r.steps) for r in rivals))


def _place(roots: Sequence[Root], groups: list[Group]) -> None:
    rest, shared = Group([], 0), []
    for root in roots:
        matching = [group for group in groups if group.label and group.label <= set(root.steps)]
        if matching and root.workloads:
            max(matching, key=lambda group: len(group.label)).roots.append(root)
        elif root.workloads:
            rest.roots.append(root)
        elif matching:
            for group in matching:
                group.roots.append(root)
        else:
            shared.append(root)
    rest.own = len(rest.roots)
    every = [*groups, rest] if rest.roots else list(groups)
    for root in shared:
        takers = [group for group in every if not _parting_folder(root, group.roots[0])]
        for group in takers or [rest]:
            group.roots.append(root)
    rest.own = rest.own or len(rest.roots)
    groups += [rest] if rest.roots else []
