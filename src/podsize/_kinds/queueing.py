"""How a kind takes its place in a queue of Kueue or Volcano."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import KUEUE, Manifest
from podsize._model.values.keys import Key, Path

QUEUE_LABEL = f"{KUEUE}/queue-name"
VOLCANO_LABEL = "volcano.sh/queue-name"
LOCAL_QUEUE = KUEUE, "LocalQueue"
DEFAULT_QUEUE = "default"
HELD = ("Hold", "HoldAndDrain")
_UNMANAGED_NAMESPACES = ("kube-system", "kueue-system")


class Queueing(Struct, frozen=True):
    by: Literal["kueue", "volcano"] = "kueue"
    suspend: Path | None = None
    """The field that Kueue sets while it waits. Without one, Kueue gates its pods."""
    job: Path = ()
    """The object that is queued, if the workload only holds its template."""
    ends: bool = True
    """Whether it gives its quota back in time."""
    by_replica: bool = False
    """Whether each replica is admitted by itself."""
    by_pod: bool = False
    """Whether Kueue reads the real pods, and not their template."""
    partial: bool = False
    """Whether it may be admitted with fewer pods."""
    unseen: tuple[str, ...] = ()
    """The containers that its operator adds, and that Kueue does not charge."""
    unless: Path | None = None
    """With this field, Kueue leaves it alone."""

    @property
    def holds_back_pods(self) -> bool:
        """Whether it has no pods while it waits."""
        return self.by == "volcano" or self.suspend is not None

    def label(self, data: Json, name: str) -> str:
        value = dig(data, (*self.job, "metadata", "labels", name))
        return value if isinstance(value, str) else ""

    def local_queue(self, manifest: Manifest, with_default: frozenset[str]) -> str:
        """The name of its LocalQueue, or "" if Kueue does not queue it."""
        if self.by != "kueue" or (self.unless and dig(manifest.data, self.unless)):
            return ""
        joins_default = manifest.key.namespace in with_default
        return self.label(manifest.data, QUEUE_LABEL) or DEFAULT_QUEUE * joins_default


SUSPENDED_JOB = Queueing(suspend=("spec", "suspend"))


def namespaces_with_default(manifests: Iterable[Manifest]) -> frozenset[str]:
    """Where a workload with no label joins the LocalQueue named `default`."""
    return frozenset(
        each.key.namespace
        for each in manifests
        if each.key.name == DEFAULT_QUEUE
        and each.key == Key(*LOCAL_QUEUE, each.key.namespace, DEFAULT_QUEUE)
        and each.key.namespace not in _UNMANAGED_NAMESPACES
        and dig(each.data, ("spec", "stopPolicy")) not in HELD
    )
