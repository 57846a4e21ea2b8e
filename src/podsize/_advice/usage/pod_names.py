"""What a pod's name tells of its workload, for when nothing else does."""

import re
from collections.abc import Iterable

from podsize._advice.usage.history import Owner

_SUFFIX = "[a-z0-9]{5}"
# Generated parts avoid vowels, which is what tells `api-6d4cf56db6` from `api-gateway`.
_RANDOM = "[bcdfghjklmnpqrstvwxz0-9]"
_MINUTE = "[23][0-9]{7}|1[0-9]{9}"
_HASH = (
    rf"(?!(?:{_MINUTE})-)(?:(?=[a-z]*[0-9])(?:{_RANDOM}{{5,10}}|[0-9a-f]{{5,10}})|[bcdf]{{6,10}})"
)

_ENDINGS = {
    "CronJob": f"-(?:{_MINUTE})(?:-[0-9]+)?-{_SUFFIX}",
    "Deployment": f"-{_HASH}-{_SUFFIX}",
    "Rollout": f"-{_HASH}-{_SUFFIX}",
    "DeploymentConfig": f"-[0-9]+-{_SUFFIX}",
    "StatefulSet": "-[0-9]+",
    "DaemonSet": f"-{_SUFFIX}",
    "ReplicaSet": f"-{_SUFFIX}",
    "ReplicationController": f"-{_SUFFIX}",
    "Job": f"(?:-[0-9]+)?-{_SUFFIX}",
    "Pod": "",
}
_GENERATED_PART = re.compile(f"[0-9]+|{_RANDOM}{{5}}|{_HASH}")
_OPERATOR_WORDS = frozenset(
    ("head", "worker", "launcher", "raycluster", "services", "shard", "function", "source", "sink")
)
LONGEST_BASE = 58
"""Kubernetes cuts a generated name here, and then adds five characters."""


def is_builtin(kind: str) -> bool:
    return kind in _ENDINGS


def could_be_pod_of(kind: str, name: str, pod: str, roles: Iterable[str] = ()) -> bool:
    """`name` may be a `generateName`. `roles` are the names of the workload's pod sets."""
    if is_builtin(kind) and not name.endswith("-"):
        ending = pod.startswith(name) and re.fullmatch(_ENDINGS[kind], pod[len(name) :])
        return bool(ending) or (kind != "Pod" and _is_cut_short(name, pod))
    start = name.rstrip("-") + "-"
    if not pod.startswith(start):
        return False
    rest = pod[len(start) - 1 :] + "-"
    for role in sorted(roles, key=len, reverse=True):
        rest = rest.replace(f"-{role.lower()}-", "-", 1)
    words = _OPERATOR_WORDS | {kind.lower()}
    return all(part in words or _GENERATED_PART.fullmatch(part) for part in rest.split("-")[1:-1])


def _is_cut_short(name: str, pod: str) -> bool:
    base = pod[:LONGEST_BASE]
    if len(pod) != LONGEST_BASE + 5:
        return False
    hashed = base.startswith(f"{name}-") and re.fullmatch(
        f"{_RANDOM}{{1,10}}", base[len(name) + 1 :]
    )
    return bool(hashed) or f"{name}-".startswith(base)


def owner_of(owner: Owner) -> Owner:
    """The Deployment or CronJob that the name of a ReplicaSet or Job points to, else itself."""
    name, _, last = owner.name.rpartition("-")
    if owner.kind == "ReplicaSet" and name and re.fullmatch(_HASH, last):
        return Owner("Deployment", name)
    if owner.kind == "Job" and name and re.fullmatch(_MINUTE, last):
        return Owner("CronJob", name)
    return owner


def guessed_owner(pod: str) -> Owner:
    """With no manifests to check against. A DaemonSet's pods look like a Job's, so get no kind."""
    for kind in ("CronJob", "Deployment"):
        if match := re.fullmatch(f"(.+){_ENDINGS[kind]}", pod):
            return Owner(kind, match[1])
    if match := re.fullmatch(f"(.+)-{_RANDOM}{{5}}", pod):
        return Owner("", match[1])
    if match := re.fullmatch(f"(.+){_ENDINGS['StatefulSet']}", pod):
        return Owner("StatefulSet", match[1])
    return Owner("Pod", pod)
