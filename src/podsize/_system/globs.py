"""The paths that `--exclude` and the policy's `exclude` skip."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase


def is_excluded(path: str, start: str, patterns: Sequence[str]) -> bool:
    """A pattern starts at the working directory, or at `start`, where the search began.

    One without a slash matches a name at any depth.
    """
    if not patterns or path == "-":
        return False
    forms = [_steps(os.path.abspath(path)), _steps(os.path.relpath(path))]
    forms += [_steps(os.path.relpath(path, start))] if path != start else []
    for pattern in patterns:
        wanted = _steps(pattern)
        if "/" not in pattern.rstrip("/"):
            if fnmatchcase(forms[0][-1], wanted[0]):
                return True
        elif any(matches_steps(form, wanted) for form in forms[not os.path.isabs(pattern) :]):
            return True
    return False


def _steps(path: str) -> list[str]:
    return os.path.normpath(path).split(os.sep)


def matches_steps(steps: Sequence[str], wanted: Sequence[str]) -> bool:
    """`**` stands for any number of folders, and `*` stays within a name."""
    reached = {0}
    for glob in wanted:
        if glob == "**" and reached:
            reached = set(range(min(reached), len(steps) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(steps) and fnmatchcase(steps[n], glob)}
    return len(steps) in reached
