"""Which roots are deployed together.

Each root gets a label: the names that say where it goes. They are those of its values file, and of
folders such as `staging` or `overlays/east`. Roots with one label go together, unless two of them
deploy the same workload. The folders at which those two part then name places too, as `east-1` does
in `production/east-1`, and the group is parted by them. A root without a label is planned alone, or
joins every environment if it has no pods.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

from msgspec import Struct

from podsize._model.values.environment_names import ALSO_APPLICATIONS, PARENTS, STAGES, is_common

Label = tuple[str, ...]
_REGION = re.compile(r"(?i)(\w+-)?(north|south|east|west|central)+(-?\d+)?")


class Root(Struct, frozen=True, eq=False):
    """An overlay, a chart, or the files of one folder, with all that they deploy."""

    path: str
    is_plain: bool
    """Whether it is files that deploy no others. Such ones never part an input by themselves."""
    workloads: frozenset[Hashable]
    """These are its objects and gaps that may make pods."""
    deploys_itself: bool = False
    """A cluster's folder does. It then says all that the cluster gets."""
    values_name: str = ""
    """For a chart, the name of the environment whose values it takes."""

    @property
    def steps(self) -> list[str]:
        return self.path.split(os.sep)

    @property
    def name(self) -> str:
        return os.path.normpath(os.path.join(self.path, self.values_name))


class Group(Struct):
    roots: list[Root]
    """The first `own` give it its name, and the others are shared."""
    own: int
    label: Label = ()
    """It is empty for a root that nothing ties to others."""
    name: str = ""
    may_join: bool = False
    """Whether it has no label, and shares no workload with an earlier one that may join."""


def grouped(roots: Sequence[Root]) -> list[Group]:
    """Return no group if they are all one environment."""
    clusters = [root for root in roots if root.deploys_itself]
    rest = [root for root in roots if not root.deploys_itself]
    if len(clusters) > 1 and any(root.workloads for root in rest):
        # No cluster deploys the rest, so a name that it shares with one does not make it join.
        own = [Group([root], 1, (root.path,), root.path) for root in clusters]
        return [*own, *_named(_by_label(rest), {root.path for root in clusters})]
    return _named(_by_label(roots), set()) if _are_several(roots) else []


def places_in(steps: Sequence[str]) -> Label:
    """Return the folders whose names, or whose parents' names, say that they are environments."""
    places: list[str] = []
    for parent, step in zip(("", *steps), steps, strict=False):
        is_listed = parent in PARENTS and step not in PARENTS and not is_common(step)
        if is_listed or step.lower() in STAGES or (places and _REGION.fullmatch(step)):
            if step.lower() in STAGES and not is_listed:
                places = [place for place in places if place.lower() not in ALSO_APPLICATIONS]
            places.append(step)
    return tuple(places)


def may_shape(root: Root, group: Group) -> bool:
    """Tell whether the root's workloads have a say in which roots the group has."""
    return root in group.roots or set(_label(root)) <= {*group.label, *_label(group.roots[0])}


def _label(root: Root) -> Label:
    return (*places_in(root.steps), *filter(None, root.values_name.split("/")))


def _are_several(roots: Sequence[Root]) -> bool:
    built = [root for root in roots if not root.is_plain]
    labelled = [root for root in built if _label(root)]
    return (
        any(root.values_name for root in roots)
        or (len(set(map(_label, labelled))) > 1 and any(root.workloads for root in labelled))
        or any(not (one.is_plain and other.is_plain) for one, other in _rivals(roots))
    )


def _rivals(roots: Sequence[Root]) -> Iterator[tuple[Root, Root]]:
    """Return the pairs that deploy the same workload."""
    deployers: dict[Hashable, list[Root]] = defaultdict(list)
    for root in roots:
        for workload in root.workloads:
            deployers[workload].append(root)
    for sharing in set(map(tuple, deployers.values())):
        yield from combinations(sharing, 2)


def _by_label(roots: Sequence[Root]) -> list[Group]:
    alike: dict[Label, list[Root]] = defaultdict(list)
    for root in roots:
        alike[_label(root)].append(root)
    groups, shared = list[Group](), list[tuple[Label, Root]]()
    for label, members in (each for first in alike.items() for each in _parted(*first)):
        own = [root for root in members if root.workloads]
        shared += ((label, root) for root in members if not root.workloads)
        if label and own:
            groups.append(Group(own, len(own), label))
        else:
            groups += (Group([root], 1) for root in own)
    taken: set[Hashable] = set()
    for group in groups:
        if not group.label and taken.isdisjoint(group.roots[0].workloads):
            group.may_join = True
            taken |= group.roots[0].workloads
    for label, root in sorted(shared, key=lambda each: -len(each[0])):
        takers = [group for group in groups if set(label) <= set(group.label)]
        for group in takers:
            group.roots.append(root)
        groups += [] if takers else [Group([root], 1, label)]
    return groups


def _parted(label: Label, roots: Sequence[Root]) -> Iterator[tuple[Label, Sequence[Root]]]:
    """Part roots with one label until no two of a part deploy the same workload."""
    pairs = list(_rivals(roots))
    if not pairs:
        yield label, roots
        return
    forks = [fork for one, other in pairs for fork in _forks(one, other, label)]
    # Clusters lie below their stage. What parts above it is only looked at within one cluster.
    below = [(above, step) for above, step in forks if set(label) & set(above)]
    names = {step for _, step in below or forks}
    parents = {above[-1] for above, _ in below if above[-1] in label}
    parts: dict[Label, list[Root]] = defaultdict(list)
    for root in roots:
        steps = zip(("", *root.steps), root.steps, strict=False)
        # A folder without pods is one cluster's only if it has a known cluster's name.
        above = parents if root.workloads else ()
        more = (s for parent, s in steps if s not in label and (s in names or parent in above))
        parts[(*label, *more)].append(root)
    if len(parts) == 1:
        yield from ((label and (*label, root.name), [root]) for root in roots)
        return
    for each in parts.items():
        yield from _parted(*each)


def _forks(one: Root, other: Root, label: Label) -> Iterator[tuple[list[str], str]]:
    """Yield the folder at which each leaves the other's path, with the steps that lead there."""
    above = list(filter(None, os.path.commonpath([one.path, other.path]).split(os.sep)))
    # With no other sign of a place, only parallel paths such as eu/web and us/web show one.
    if not label and one.steps[len(above) + 1 :] != other.steps[len(above) + 1 :]:
        return
    for root in (one, other):
        for step in root.steps[len(above) : len(above) + 1]:
            if step not in label:
                yield above, step


def _named(groups: list[Group], taken: set[str]) -> list[Group]:
    """Name the groups by their paths, such as `*/prod`, or else by their labels."""
    own = [group.roots[: group.own] for group in groups]
    is_irregular = any(len({len(root.steps) for root in roots}) > 1 for roots in own)
    joint = {os.path.dirname(root.path) for roots in own if roots[1:] for root in roots}
    for group, roots in zip(groups, own, strict=True):
        has_values = any(root.values_name for root in roots)
        if roots[1:]:
            is_short = has_values or is_irregular
        else:
            is_sibling = is_irregular and os.path.dirname(roots[0].path) in joint
            is_short = group.label == _label(roots[0]) if has_values else is_sibling
        if is_short and group.label and roots[0].name != group.label[-1]:
            group.name = "/".join(group.label)
        elif len(roots) == 1:
            group.name = roots[0].name
        else:
            columns = zip(*(root.steps for root in roots), strict=True)
            group.name = "/".join(each[0] if len(set(each)) == 1 else "*" for each in columns)
    counts = Counter([*taken, *(group.name for group in groups)])
    for group in groups:
        if counts[group.name] > 1:
            group.name = "+".join(root.name for root in group.roots[: min(group.own, 2)])
    return groups
