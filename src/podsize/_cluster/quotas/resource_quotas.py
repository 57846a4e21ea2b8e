"""A ResourceQuota: what it covers, and what it charges for each pod."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from podsize._cluster.group_kinds import CLAIM
from podsize._cluster.quotas.object_keys import (
    NAMED_KEYS,
    ObjectKey,
    QuotaObject,
    parse_object_key,
)
from podsize._model.errors import did_you_mean
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig, mappings_at
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import PREFERRED, REQUIRED, Container, Pod, Side
from podsize._model.objects.selectors import Requirement, Selector, read_requirements
from podsize._model.results.analysis import Admission
from podsize._model.results.fit import PODS
from podsize._model.values.amounts import CPU, HUGEPAGES, MEMORY, STORAGE, WHOLE, is_extended
from podsize._model.values.keys import Path

POD_OBJECTS = "count/pods"

_COMPUTE = (CPU, MEMORY, STORAGE)
_CLAIM_SCOPE = "VolumeAttributesClass"
_SCOPES = (
    "BestEffort",
    "CrossNamespacePodAffinity",
    "NotBestEffort",
    "NotTerminating",
    "PriorityClass",
    "Terminating",
    _CLAIM_SCOPE,
)
_POD_KEYS = (PODS, *(side + r for side in ("", "requests.", "limits.") for r in _COMPUTE))


class QuotaKey(NamedTuple):
    """What one key of a quota measures."""

    key: str
    side: Side
    resource: str

    def charge(self, admission: Admission) -> int:
        if self.resource == PODS:
            return WHOLE
        amounts = admission.requests if self.side == "requests" else admission.limits
        return max(amounts.get(self.resource, 0), 0)

    def omitted_by(self, pod: Pod) -> Iterator[Container]:
        """Yield the containers that lack this value, for which the quota refuses the pod."""
        if self.resource in (CPU, MEMORY) and not pod.has_pod_level_values:
            yield from (c for c in pod.containers if self.resource not in c.side(self.side))


def parse_quota_key(key: str) -> QuotaKey | None:
    if key in (PODS, POD_OBJECTS):
        return QuotaKey(key, "requests", PODS)
    if key.startswith("limits."):
        resource = key.removeprefix("limits.")
        return QuotaKey(key, "limits", resource) if resource in _COMPUTE else None
    resource = key.removeprefix("requests.")
    if resource in _COMPUTE or resource.startswith(HUGEPAGES):
        return QuotaKey(key, "requests", resource)
    return (
        QuotaKey(key, "requests", resource) if resource != key and is_extended(resource) else None
    )


class Quota(Struct, frozen=True):
    manifest: Manifest
    hard: Mapping[QuotaKey, int]
    object_hard: Mapping[ObjectKey, int]
    scopes: Selector
    used: Mapping[str, int]
    """The cluster's own count, where there is one."""
    unchecked: tuple[str, ...]
    """The keys to which Kubernetes charges nothing."""
    hard_path: Path
    valid: bool
    findings: tuple[Finding, ...]

    def covers(self, admission: Admission) -> bool:
        return all(_in_scope(scope, admission) for scope in self.scopes)

    @property
    def is_for_claims(self) -> bool:
        return all(scope.key == _CLAIM_SCOPE for scope in self.scopes)

    def covers_object(self, subject: QuotaObject) -> bool:
        """Whether the quota counts an object. All scopes but one match only pods."""
        if not self.scopes:
            return True
        name = subject.attributes_class or None
        in_scope = all(scope.accepts(name) for scope in self.scopes)
        return subject.kind == CLAIM and self.is_for_claims and in_scope


def read_quota(manifest: Manifest, running: Manifest | None) -> Quota:
    """`running` is the quota as the cluster has it. Applying one ignores its status."""
    root = manifest.root()
    stored = root if running is manifest else Field.quiet(running.data if running else {})
    return read_quota_spec(manifest, root["spec"], stored["spec"], stored["status"]["used"])


def read_quota_spec(
    manifest: Manifest, spec: Field, stored_spec: Field, stored_use: Field
) -> Quota:
    spec.check_spelling(("hard", "scopes", "scopeSelector"))
    hard, object_hard, unchecked, scopes = {}, {}, [], _read_scopes(spec)
    for key, amount in sorted(spec["hard"].amounts().items()):
        if amount < 0:
            spec["hard"][key].expected("zero or more")
        if quota_key := parse_quota_key(key):
            hard[quota_key] = amount
        elif object_key := parse_object_key(key):
            object_hard[object_key] = amount
        elif "/" in key:
            unchecked.append(key)
        else:
            hint = did_you_mean(key, (*_POD_KEYS, *NAMED_KEYS))
            spec["hard"][key].invalid(f"is not a key of a quota.{hint}")
    used = stored_use.amounts() if _read_scopes(stored_spec) == scopes else {}
    valid = not spec.reporter.errors
    findings = tuple(spec.reporter.findings)
    path = spec["hard"].path
    return Quota(manifest, hard, object_hard, scopes, used, tuple(unchecked), path, valid, findings)


def _read_scopes(spec: Field) -> Selector:
    expressions = spec["scopeSelector"]["matchExpressions"]
    for item in expressions.items():
        item["scopeName"].choice(*_SCOPES)
    plain = (Requirement(item.choice(*_SCOPES), "Exists") for item in spec["scopes"].items())
    return (*plain, *read_requirements(expressions, key="scopeName"))


def _in_scope(scope: Requirement, admission: Admission) -> bool:
    spec, name = admission.pod.spec, scope.key.removeprefix("Not")
    if name == "PriorityClass":
        return scope.accepts(spec.get("priorityClassName") or None)
    if name == "CrossNamespacePodAffinity":
        return any(
            dig(term, ("namespaces",)) or dig(term, ("namespaceSelector",)) is not None
            for term in _pod_affinity_terms(spec.get("affinity"))
        )
    if name == "Terminating":
        return (spec.get("activeDeadlineSeconds") is not None) == (name == scope.key)
    return name == "BestEffort" and (admission.qos == "BestEffort") == (name == scope.key)


def _pod_affinity_terms(affinity: object) -> Iterator[object]:
    for kind in ("podAffinity", "podAntiAffinity"):
        yield from mappings_at(affinity, kind, REQUIRED)
        yield from (each.get("podAffinityTerm") for each in mappings_at(affinity, kind, PREFERRED))
