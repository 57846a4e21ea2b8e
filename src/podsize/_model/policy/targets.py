"""`WORKLOAD[/PODSET][/CONTAINER]`, as flags and the policy name containers with globs."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def is_target(globs: Sequence[str]) -> bool:
    return len(globs) <= 3 and all(globs)


def target_matches(globs: Sequence[str], workload: str, pod_set: str, container: str) -> bool:
    names = (workload, container) if len(globs) == 2 else (workload, pod_set, container)
    return all(map(fnmatchcase, names, globs))
