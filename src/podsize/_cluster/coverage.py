"""What a snapshot, or a live cluster, did not give."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from podsize._cluster.group_kinds import (
    BUDGET,
    DEVICE_CLASS,
    NAMESPACE,
    NODE_POOL,
    POD,
    QUOTA,
    SERVICE,
    SERVICE_ACCOUNT,
)
from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import KUEUE, VOLCANO
from podsize._model.objects.snapshot import Coverage, Forbidden, qualified
from podsize._model.values.keys import GroupKind, Key, namespace_key

EVERYWHERE = ""

# Running pods show what a Namespace's labels would, and a quota's status counts the Services.
# The others matter only to a pod that has no node or is evicted.
_SELDOM_NEEDED = (NAMESPACE, SERVICE, SERVICE_ACCOUNT, NODE_POOL, DEVICE_CLASS, BUDGET)
_CONSEQUENCES = {
    "Pod": "what is running is not fully known",
    "Node": "whether the pods fit the nodes is unknown",
    "ResourceQuota": "whether the pods fit their quotas is unknown",
    "ClusterResourceQuota": "whether the pods fit their quotas is unknown",
    "LimitRange": "the pods' defaults and bounds are unknown",
    "HorizontalPodAutoscaler": "the numbers of pods are unknown",
    "RuntimeClass": "the pods' overhead is unknown",
    "PriorityClass": "the pods' priorities are unknown",
    "PersistentVolumeClaim": "a pod with a claim is taken to stay in its zone",
    "PersistentVolume": "a pod with a claim is taken to stay in its zone",
    "PodDisruptionBudget": "whether nodes can be drained is unknown",
    "StorageClass": "a new volume is taken to follow its pod",
}


class Unlisted(NamedTuple):
    """Objects that a result depends on, and that could not be listed."""

    kind: GroupKind
    namespace: str


class Listing:
    """Which kinds were listed in full, and where."""

    def __init__(self, coverages: Sequence[Coverage]) -> None:
        self._coverages = coverages
        self._forbidden = [{(f.group, f.kind): f for f in c.forbidden} for c in coverages]

    @property
    def is_snapshot(self) -> bool:
        return bool(self._coverages)

    def listed(self, kind: GroupKind, namespace: str = EVERYWHERE) -> bool:
        """Whether all such objects are known to have been given. Only a snapshot can say so."""
        return any(
            self._asked(coverage, kind, namespace)
            and (kind not in forbidden or namespace in forbidden[kind].listed_in)
            for coverage, forbidden in zip(self._coverages, self._forbidden, strict=True)
        )

    def asked_for(self, kind: GroupKind) -> bool:
        """Whether a snapshot says that it looked for this kind. The first release's do not say."""
        return any(qualified(kind) in coverage.kinds for coverage in self._coverages)

    def lacks_group(self, group: str) -> bool:
        """Whether the server is known not to serve an API group."""
        versions = [version for each in self._coverages for version in each.api_versions]
        return bool(versions) and not any(each.startswith(f"{group}/") for each in versions)

    def covers(self, namespace: str) -> bool:
        return not self._coverages or any(self._asked(c, QUOTA, namespace) for c in self._coverages)

    def missing(self, kind: GroupKind, namespace: str = EVERYWHERE) -> bool:
        """Whether a snapshot lacks such objects. Plain files are taken to lack nothing."""
        return bool(self._coverages) and not self.listed(kind, namespace)

    def unlisted(self, kind: GroupKind, namespace: str = EVERYWHERE) -> frozenset[Unlisted]:
        """Return what is `missing` as a set, for a result that must report it."""
        return frozenset([Unlisted(kind, namespace)] if self.missing(kind, namespace) else ())

    def forbidden_everywhere(self) -> Iterator[Unlisted]:
        """Yield the kinds that a plan of what runs needs, and that were listed in no namespace."""
        for forbidden in self._forbidden:
            for kind, entry in forbidden.items():
                is_queue = kind[0] == KUEUE or kind == (VOLCANO, "Queue")
                if not (entry.listed_in or is_queue or kind in _SELDOM_NEEDED):
                    yield from self.unlisted(kind)

    def _refusal(self, kind: GroupKind, namespace: str) -> Forbidden | None:
        """Return the server's refusal to list a kind, or None if the server was not asked."""
        for coverage, forbidden in zip(self._coverages, self._forbidden, strict=True):
            if self._asked(coverage, kind, namespace):
                return forbidden[kind]
        return None

    @staticmethod
    def _asked(coverage: Coverage, kind: GroupKind, namespace: str) -> bool:
        scope = coverage.namespaces
        return scope is None or kind == POD or namespace == EVERYWHERE or namespace in scope

    def findings(self, unlisted: Iterable[Unlisted]) -> Iterator[Finding]:
        code = Fitting.NOT_LISTED
        refused: dict[Forbidden, set[str]] = {}
        not_asked = set()
        for kind, namespace in sorted(unlisted):
            if refusal := self._refusal(kind, namespace):
                refused.setdefault(refusal, set()).add(namespace)
            else:
                not_asked.add(namespace)
        for entry, namespaces in refused.items():
            resource = entry.full_name
            place = "across the cluster"
            if EVERYWHERE not in namespaces:
                place = f"in namespace {', '.join(sorted(namespaces))}"
            consequence = _CONSEQUENCES.get(entry.kind, "those that are running are not known")
            if entry.group in (KUEUE, VOLCANO):
                consequence = "what the queues admit is unknown"
            message = (
                f"listing {resource} {place} is forbidden, so {consequence}. "
                f"Grant the verb list on {resource}."
            )
            key = Key(entry.group, entry.kind, "", "")
            yield Finding(code.slug, code.severity, message, key=key, stands_alone=True)
        for namespace in sorted(not_asked):
            message = (
                f"the snapshot leaves out namespace {namespace}, so whether its pods fit is "
                "unknown. Take one without --namespace."
            )
            key = namespace_key(namespace)
            yield Finding(code.slug, code.severity, message, key=key, stands_alone=True)
