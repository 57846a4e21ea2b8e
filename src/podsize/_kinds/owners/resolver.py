"""From a pod to its workload and pod set, by the rules in each `Kind`.

Callers hold different evidence. Fit has labels and the owners that were listed, the webhook has
labels and one reference, and usage has the owners' names or only the pod's. Each asks here what
may stand above the last owner that it knows, and takes the first answer that it has a workload for.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from msgspec import Struct

from podsize._kinds.builtin import MAIN
from podsize._kinds.kind import Child, Kind, Kinds, Labels
from podsize._kinds.registry import kinds_with
from podsize._model.policy.custom_kinds import CustomKind
from podsize._model.values.keys import Key

_MOST_LEVELS = 4
_LONGEST_NAME = 253


class Ancestor(Struct, frozen=True):
    """A workload that may have made an object."""

    kind: Kind
    name: str
    proved: bool | None
    """It is False if the name fits but the labels do not, and None if nothing can tell."""
    through: Child
    role: str | None
    """This is the pod set, if the object between the pod and the workload shows it."""


class Resolver:
    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds
        self._named: dict[str, list[Kind]] = {}
        self._makers: dict[str, list[tuple[Kind, Child]]] = {}
        for kind in kinds.values():
            self._named.setdefault(kind.name, []).append(kind)
            for child in kind.pods.through:
                self._makers.setdefault(child.kind, []).append((kind, child))

    def kinds_named(self, group: str | None, kind: str) -> list[Kind]:
        """Find the kinds with this name. `group` is None if the evidence names no group."""
        return [each for each in self._named.get(kind, ()) if group in (None, each.group)]

    def ancestors(
        self, group: str | None, kind: str, name: str, labels: Labels | None
    ) -> list[Ancestor]:
        """List the workloads that may own an object. They are sorted by nearness, then by proof.

        `labels` are those of a pod below it, or None if they are not known.
        """
        level = self._parents(group, kind, name, labels)
        found = list(level)
        for _ in range(_MOST_LEVELS):
            level = [
                Ancestor(up.kind, up.name, _weaker(below.proved, up.proved), up.through, up.role)
                for below in level
                if not below.through.assumed
                for up in self._parents(*below.kind.key, below.name, labels)
            ]
            found += level
        return found

    def pod_set(
        self, workload: Key, names: Collection[str], owner: Key, labels: Labels
    ) -> str | None:
        """Choose a pod's pod set, if its labels or its nearest owner's name show it."""
        role = role_of(self.kinds[workload[:2]], workload.name, "", labels)
        for each in self.ancestors(owner.group, owner.kind, owner.name, labels or None):
            if (each.kind.key, each.name) == (workload[:2], workload.name):
                role = role or each.role
        return pod_set_among(names, role, workload.name, "") if role else None

    def _parents(
        self, group: str | None, kind: str, name: str, labels: Labels | None
    ) -> list[Ancestor]:
        found = [
            parent
            for maker, child in self._makers.get(kind, ())
            if group in (None, child.group)
            for parent in _made_by(maker, child, name, labels)
        ]
        # A label that names the workload is better proof than a name that merely looks right.
        return sorted(found, key=lambda p: (not p.proved, not (p.proved and p.through.name_label)))


@lru_cache(maxsize=8)
def resolver_for(custom: tuple[CustomKind, ...]) -> Resolver:
    return Resolver(kinds_with(custom))


def _weaker(first: bool | None, second: bool | None) -> bool | None:
    return False if False in (first, second) else first and second


def _made_by(kind: Kind, child: Child, name: str, labels: Labels | None) -> Iterator[Ancestor]:
    proved = child.proof(name, labels) if child.proof else None
    stems = dict(_stems(child, name))
    if labels is not None and child.name_label:
        if proved is not False and (stem := labels.get(child.name_label)):
            yield Ancestor(kind, stem, True, child, stems.get(stem, child.pod_set))
            return
        proved = False
    if labels is not None and child.hash_label:
        proved = labels.get(child.hash_label) == name.rpartition("-")[2]
    for stem, role in stems.items():
        yield Ancestor(kind, stem, proved, child, role)


def _stems(child: Child, name: str) -> Iterator[tuple[str, str | None]]:
    """Yield the workload names that could give this name: longest first, the name itself last."""
    if child.suffix is None or not name.startswith(child.prefix) or len(name) > _LONGEST_NAME:
        return
    suffix = re.compile(child.suffix)
    for stem, rest in _splits(name.removeprefix(child.prefix)):
        if match := suffix.fullmatch(rest):
            yield stem, match.groupdict().get("role", child.pod_set)


@lru_cache(maxsize=16)
def _splits(name: str) -> list[tuple[str, str]]:
    """Cut a name before each dash, and at its end. Every kind that may own it asks for this."""
    ends = (*(i for i in range(len(name) - 1, 0, -1) if name[i] == "-"), len(name))
    return [(name[:end], name[end:]) for end in ends]


def role_of(kind: Kind, workload: str, pod: str, labels: Labels | None) -> str | None:
    """Return the pod set that the pod's labels or name show, by the rule of its kind."""
    start = kind.pods.prefix + workload
    rest = pod.removeprefix(start) if pod.startswith(start) else ""
    return kind.pods.role(labels or {}, rest) if kind.pods.role else None


def pod_set_among(names: Collection[str], role: str | None, workload: str, pod: str) -> str | None:
    """Choose a pod's pod set by its `role`, or else by its name."""
    if role:
        return next((name for name in names if name.lower() == role.lower()), None)
    if len(names) < 2:
        return next(iter(names), None)
    rest = (pod.partition(workload)[2] or pod) + "-"
    if named := [name for name in names if f"-{name.lower()}-" in rest]:
        return min(named, key=lambda name: (rest.index(f"-{name.lower()}-"), -len(name)))
    return MAIN if MAIN in names else None
