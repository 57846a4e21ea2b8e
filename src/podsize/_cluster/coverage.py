"""What a snapshot, or a live cluster, did not give."""

from collections.abc import Iterator, Sequence

from podsize._model.findings.codes import Fitting
from podsize._model.findings.finding import Finding
from podsize._model.objects.snapshot import Coverage, Forbidden
from podsize._model.values.keys import Key, namespace_key

GroupKind = tuple[str, str]

POD: GroupKind = ("", "Pod")
NODE: GroupKind = ("", "Node")
DEPLOYMENT: GroupKind = ("apps", "Deployment")
QUOTA: GroupKind = ("", "ResourceQuota")
LIMIT_RANGE: GroupKind = ("", "LimitRange")
RUNTIME_CLASS: GroupKind = ("node.k8s.io", "RuntimeClass")
PRIORITY_CLASS: GroupKind = ("scheduling.k8s.io", "PriorityClass")
EVERYWHERE = ""

_CONSEQUENCES = {
    "Pod": "what is running is not fully known",
    "Node": "whether the pods fit the nodes is unknown",
    "ResourceQuota": "whether the pods fit their quotas is unknown",
    "LimitRange": "the pods' defaults and bounds are unknown",
    "HorizontalPodAutoscaler": "the numbers of pods are unknown",
    "RuntimeClass": "the pods' overhead is unknown",
    "PriorityClass": "the pods' priorities are unknown",
}


class Gaps:
    """Remembers which gaps a result came to depend on, and reports only those."""

    def __init__(self, coverages: Sequence[Coverage]) -> None:
        self._coverages = coverages
        self._forbidden = [{(f.group, f.kind): f for f in c.forbidden} for c in coverages]
        self._met: dict[Forbidden, set[str]] = {}
        self._not_asked: set[str] = set()

    def listed(self, kind: GroupKind, namespace: str = EVERYWHERE) -> bool:
        """Whether every such object is known to be there. Plain files never promise that."""
        return any(
            self._asked(coverage, kind, namespace)
            and (kind not in forbidden or namespace in forbidden[kind].listed_in)
            for coverage, forbidden in zip(self._coverages, self._forbidden, strict=True)
        )

    def covers(self, namespace: str) -> bool:
        return not self._coverages or any(self._asked(c, QUOTA, namespace) for c in self._coverages)

    def missing(self, kind: GroupKind, namespace: str = EVERYWHERE) -> bool:
        return bool(self._coverages) and not self.listed(kind, namespace)

    def hinders(self, kind: GroupKind, namespace: str = EVERYWHERE) -> bool:
        """Like `missing`, for a caller whose result depends on it."""
        if not self.missing(kind, namespace):
            return False
        for coverage, forbidden in zip(self._coverages, self._forbidden, strict=True):
            if self._asked(coverage, kind, namespace):
                self._met.setdefault(forbidden[kind], set()).add(namespace)
                return True
        self._not_asked.add(namespace)
        return True

    def meet_all(self) -> None:
        for forbidden in self._forbidden:
            for kind, entry in forbidden.items():
                if not entry.listed_in:
                    self.hinders(kind)

    @staticmethod
    def _asked(coverage: Coverage, kind: GroupKind, namespace: str) -> bool:
        scope = coverage.namespaces
        return scope is None or kind == POD or namespace == EVERYWHERE or namespace in scope

    def findings(self) -> Iterator[Finding]:
        code = Fitting.NOT_LISTED
        for entry, namespaces in self._met.items():
            resource = entry.full_name
            place = "across the cluster"
            if EVERYWHERE not in namespaces:
                place = f"in namespace {', '.join(sorted(namespaces))}"
            consequence = _CONSEQUENCES.get(entry.kind, "those that are running are not known")
            message = (
                f"listing {resource} {place} is forbidden, so {consequence}. "
                f"Grant the verb list on {resource}."
            )
            key = Key(entry.group, entry.kind, "", "")
            yield Finding(code.slug, code.severity, message, key=key, stands_alone=True)
        for namespace in self._not_asked:
            message = (
                f"the snapshot leaves out namespace {namespace}, so whether its pods fit is "
                "unknown. Take one without --namespace."
            )
            key = namespace_key(namespace)
            yield Finding(code.slug, code.severity, message, key=key, stands_alone=True)
