"""How a kind takes its place in a queue of Kueue or Volcano."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from podsize._model.findings.codes import Queues
from podsize._model.objects.document import Json, dig, path_text
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import KUEUE, Manifest
from podsize._model.values.keys import Key, Path

QUEUE_LABEL = f"{KUEUE}/queue-name"
VOLCANO_LABEL = "volcano.sh/queue-name"
LOCAL_QUEUE = KUEUE, "LocalQueue"
DEFAULT_QUEUE = "default"
HELD = ("Hold", "HoldAndDrain")
ELASTIC_JOB = f"{KUEUE}/elastic-job"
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
    """Kueue ignores a workload that has this field."""
    must_be_true: Path | None = None
    """Kueue refuses the workload unless this field is true."""
    autoscaling: Path | None = None
    """If this field is true, Kueue refuses the workload unless it is marked as elastic."""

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
        return self.label(manifest.data, QUEUE_LABEL) or default_queue(manifest, with_default)

    def report_refused(self, root: Field) -> None:
        """Report the fields of the kind for which Kueue's webhook refuses the workload."""
        if self.must_be_true and dig(root.value, self.must_be_true) is not True:
            text = f"{path_text(self.must_be_true)} must be true in a queue of Kueue. Set it."
            root.reporter.report(Queues.INVALID_QUEUE, self.must_be_true, text)
        is_elastic = dig(root.value, ("metadata", "annotations", ELASTIC_JOB)) == "true"
        if self.autoscaling and dig(root.value, self.autoscaling) is True and not is_elastic:
            text = f'{path_text(self.autoscaling)} needs the annotation {ELASTIC_JOB}: "true"'
            text += " in a queue of Kueue. Add that, or turn it off."
            root.reporter.report(Queues.INVALID_QUEUE, self.autoscaling, text)


SUSPENDED_JOB = Queueing(suspend=("spec", "suspend"))


def is_stored(manifest: Manifest) -> bool:
    """Whether it was read from a cluster, and so has passed Kueue's webhook."""
    return bool(dig(manifest.data, ("metadata", "uid")))


def default_queue(manifest: Manifest, with_default: frozenset[str]) -> str:
    """Return the queue of a new workload with no label. A stored one was labelled already."""
    joins = manifest.key.namespace in with_default and not is_stored(manifest)
    return DEFAULT_QUEUE if joins else ""


def namespaces_with_default(manifests: Iterable[Manifest]) -> frozenset[str]:
    """In these namespaces, a workload with no label joins the LocalQueue named `default`."""
    return frozenset(
        each.key.namespace
        for each in manifests
        if each.key.name == DEFAULT_QUEUE
        and each.key == Key(*LOCAL_QUEUE, each.key.namespace, DEFAULT_QUEUE)
        and each.key.namespace not in _UNMANAGED_NAMESPACES
        and dig(each.data, ("spec", "stopPolicy")) not in HELD
    )
