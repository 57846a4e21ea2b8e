"""Recognising a described kind's pods, by the objects that its operator makes."""

import re
from collections.abc import Sequence

from podsize._kinds.kind import HASH, SUFFIX, Child, Labels, Pods
from podsize._model.policy.custom_kinds import Owned

_GROUPS = {"Deployment": "apps", "StatefulSet": "apps", "DaemonSet": "apps", "Job": "batch"}
_POD_ENDINGS = {
    "Deployment": f"-{HASH}-{SUFFIX}",
    "DaemonSet": f"-{SUFFIX}",
    "Job": f"(?:-[0-9]+)?-{SUFFIX}",
    "Pod": "",
}
_USUAL = Pods(
    tuple(Child(group, kind, "(-(?P<role>.+))?", assumed=True) for kind, group in _GROUPS.items())
)
"""Most operators name what they make after the workload, or after it and a role."""


def pods_of(owns: Sequence[Owned]) -> Pods:
    if not owns:
        return _USUAL
    children = (
        Child(
            each.group or _GROUPS.get(each.kind, ""),
            each.kind,
            _suffix(each),
            _prefix(each),
            each.name_label,
            pod_set=each.role or None,
            unowned=each.unowned,
        )
        for each in owns
        if each.kind != "Pod"
    )
    endings = [(_suffix(each) + _POD_ENDINGS.get(each.kind, "-[0-9]+"), each) for each in owns]

    def role(_: Labels, rest: str) -> str | None:
        for ending, each in endings:
            if not _prefix(each) and (match := re.fullmatch(ending, rest)):
                return match.groupdict().get("role", each.role or None)
        return None

    any_ending = "|".join(ending.replace("?P<role>", "?:") for ending, _ in endings)
    return Pods(tuple(children), role, suffix=f"(?:{any_ending})")


def pod_prefixes(owns: Sequence[Owned], workload: str) -> tuple[str, ...]:
    return tuple(sorted({_prefix(each) + workload for each in owns}))


def _prefix(owned: Owned) -> str:
    return owned.name.partition("{name}")[0]


def _suffix(owned: Owned) -> str:
    rest = owned.name.partition("{name}")[2]
    return rest.format(role="(?P<role>.+)", number="[0-9]+", random="[a-z0-9]{4,10}")
