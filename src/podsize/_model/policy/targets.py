"""`WORKLOAD[/PODSET][/CONTAINER]`, as flags and the policy name containers with globs."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

T = TypeVar("T")


def is_target(globs: Sequence[str]) -> bool:
    return len(globs) <= 3 and all(globs)


def target_matches(globs: Sequence[str], workload: str, pod_set: str, container: str) -> bool:
    names = (workload, container) if len(globs) == 2 else (workload, pod_set, container)
    return all(map(fnmatchcase, names, globs))


class GlobIndex(Generic[T]):
    """This spares a name the rules that spell out another name, as most rules of a long list do."""

    def __init__(self, rules: Iterable[T], glob_of: Callable[[T], str]) -> None:
        self._by_name: dict[str | None, list[tuple[int, T]]] = {None: []}
        for position, rule in enumerate(rules):
            glob = glob_of(rule)
            name = glob if set(glob).isdisjoint("*?[") else None
            self._by_name.setdefault(name, []).append((position, rule))

    def candidates(self, name: str) -> list[T]:
        """Return the rules that may match a name, in their order. The caller matches them."""
        return [rule for _, rule in sorted(self._by_name[None] + self._by_name.get(name, []))]
