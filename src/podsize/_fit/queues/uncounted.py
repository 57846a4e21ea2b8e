"""What was not counted may hold a queue that seems missing, or take room in one."""

from collections.abc import Collection

from podsize._fit.release import Release
from podsize._kinds.catalog import WRAPPERS
from podsize._kinds.queueing import QUEUE_LABEL, namespaces_with_default
from podsize._model.results.uncounted import Uncounted


class UncountedObjects:
    def __init__(self, release: Release) -> None:
        cluster, entries = release.cluster, sorted(release.uncounted, key=lambda e: e.subject)
        given = {m.key: m for m in cluster.given if m.key[:2] not in WRAPPERS} if entries else {}
        with_default = namespaces_with_default(cluster.manifests)
        self._unopened = [each for each in entries if each.key not in given]
        self._of_kueue, self._of_volcano = [*self._unopened], [*self._unopened]
        # The fields of an unknown kind mean nothing to podsize, but it can see what they name.
        for entry in entries:
            if entry.key in given:
                text = repr(given[entry.key].data)
                if QUEUE_LABEL in text or entry.key.namespace in with_default:
                    self._of_kueue.append(entry)
                if "volcano" in text:
                    self._of_volcano.append(entry)

    def holder(self, namespace: str = "") -> str:
        """Name an uncounted source that may deploy to this namespace, or return ""."""
        return _first(self._unopened, [namespace] if namespace else None)

    def kueue_user(self, namespaces: Collection[str]) -> str:
        return _first(self._of_kueue, namespaces)

    def volcano_user(self) -> str:
        return _first(self._of_volcano, None)


def _first(entries: list[Uncounted], namespaces: Collection[str] | None) -> str:
    for each in entries:
        if namespaces is None or each.namespaces is None or {*each.namespaces} & {*namespaces}:
            return f"{each.subject}, which is not counted,"
    return ""
