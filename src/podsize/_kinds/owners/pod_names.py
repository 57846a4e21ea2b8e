"""What a pod's name tells of its workload, for when nothing else does."""

import re
from collections.abc import Iterable

from podsize._kinds.builtin import BUILT_IN
from podsize._kinds.kind import HASH, MINUTE, RANDOM, Kind

_GENERATED_PART = f"[0-9]+|{RANDOM}{{5}}|{HASH}"
_COMMON_WORDS = ("head", "worker", "launcher", "services", "shard", "function", "source", "sink")
LONGEST_BASE = 58
"""Kubernetes cuts a generated name here, and then adds five characters."""


def could_be_pod_of(kind: Kind, name: str, pod: str, roles: Iterable[str] = ()) -> bool:
    """`name` starts its pods' names, and may be a `generateName`. `roles` are its pod sets."""
    suffix = kind.pods.suffix
    if suffix is not None and not name.endswith("-"):
        ending = pod.startswith(name) and re.fullmatch(suffix, pod[len(name) :])
        return bool(ending or (suffix and _is_cut_short(name, pod)))
    start = name.rstrip("-") + "-"
    if not pod.startswith(start):
        return False
    rest = pod[len(start) - 1 :] + "-"
    for role in sorted(roles, key=len, reverse=True):
        rest = rest.replace(f"-{role.lower()}-", "-", 1)
    words = (*_COMMON_WORDS, *kind.pods.words, kind.name.lower())
    return all(
        part in words or re.fullmatch(_GENERATED_PART, part) for part in rest.split("-")[1:-1]
    )


def _is_cut_short(name: str, pod: str) -> bool:
    base = pod[:LONGEST_BASE]
    if len(pod) != LONGEST_BASE + 5:
        return False
    hashed = base.startswith(f"{name}-") and re.fullmatch(
        f"{RANDOM}{{1,10}}", base[len(name) + 1 :]
    )
    return bool(hashed) or f"{name}-".startswith(base)


def guessed_parent(kind: str, name: str) -> tuple[str, str]:
    """Guess a ReplicaSet's Deployment or a Job's CronJob by its name, or else return itself."""
    stem, _, last = name.rpartition("-")
    if kind == "ReplicaSet" and stem and re.fullmatch(HASH, last):
        return "Deployment", stem
    if kind == "Job" and stem and re.fullmatch(MINUTE, last):
        return "CronJob", stem
    return kind, name


def guessed_owner(pod: str) -> tuple[str, str]:
    """Guess from the pod's name alone. A DaemonSet's pod looks like a Job's, and gets no kind."""
    for kind in ("CronJob", "Deployment", "", "StatefulSet"):
        suffix = BUILT_IN[kind].pods.suffix if kind else f"-{RANDOM}{{5}}"
        if match := re.fullmatch(f"(.+){suffix}", pod):
            return kind, match[1]
    return "Pod", pod
