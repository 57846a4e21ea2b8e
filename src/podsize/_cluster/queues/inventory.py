"""Which queue objects there are, and whether one that is absent is known to be missing."""

from collections.abc import Iterable, Mapping

from podsize._cluster.coverage import Listing
from podsize._cluster.queues.names import QUEUE_SHAPES
from podsize._model.findings.finding import Finding
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import GroupKind, Key


class Inventory:
    def __init__(
        self, given: Iterable[Manifest], existing: Mapping[Key, Manifest], listing: Listing
    ) -> None:
        self._existing, self._listing = existing, listing
        self._by_kind: dict[GroupKind, dict[Key, Manifest]] = {kind: {} for kind in QUEUE_SHAPES}
        self._roots: list[Field] = []
        self._given: set[Key] = set()
        for key, manifest in existing.items():
            if key[:2] in QUEUE_SHAPES:
                self._by_kind[key[:2]][key] = manifest
        for manifest in (each for each in given if each.key[:2] in QUEUE_SHAPES):
            self._by_kind[manifest.key[:2]][manifest.key] = manifest
            self._given.add(manifest.key)

    def roots(self, kind: GroupKind) -> dict[Key, Field]:
        """Return each object's root. Faults in the input's objects end up in `findings`."""
        roots = {key: manifest.root() for key, manifest in sorted(self._by_kind[kind].items())}
        self._roots += (root for key, root in roots.items() if key in self._given)
        return roots

    @property
    def findings(self) -> list[Finding]:
        return [finding for root in self._roots for finding in root.reporter.findings]

    def is_given(self, key: Key) -> bool:
        return key in self._given

    def status(self, key: Key) -> Field:
        """Return an object's status from the cluster, or else from the input."""
        manifest = self._existing.get(key) or self._by_kind[key[:2]][key]
        return Field.quiet(manifest.data)["status"]

    def names(self, kind: GroupKind, namespace: str = "") -> list[str]:
        return [key.name for key in self._by_kind[kind] if key.namespace == namespace]

    def is_listed(self, kind: GroupKind, namespace: str = "") -> bool:
        listing = self._listing
        is_asked = listing.asked_for(kind) and not listing.lacks_group(kind[0])
        return is_asked and listing.listed(kind, namespace)

    def is_hidden(self, kind: GroupKind, namespace: str = "") -> bool:
        """Whether the cluster may have some that could not be listed."""
        return self._listing.asked_for(kind) and self._listing.missing(kind, namespace)

    def is_complete(self, kind: GroupKind, namespace: str = "") -> bool:
        """Files that have some objects of a kind in one place are taken to have all."""
        if self.is_hidden(kind, namespace):
            return False
        return self.is_listed(kind, namespace) or bool(self.names(kind, namespace))
