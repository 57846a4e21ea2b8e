"""All that podsize knows of one workload kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property

from msgspec import Struct

from podsize._kinds.queueing import Queueing
from podsize._kinds.shapes import SCALAR, Shape
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Workload
from podsize._model.values.keys import GroupKind, Key

Labels = Mapping[str, str]


class Lookup:
    """The objects beside the one that is translated."""

    def __init__(
        self, given: Callable[[Key], Field | None] = lambda _: None, around: Sequence[Manifest] = ()
    ) -> None:
        self._given, self._around = given, around

    def __call__(self, key: Key) -> Field | None:
        """Find an object of the input. A fault reported on the field is that object's finding."""
        return self._given(key)

    def every(self, group: str, kind: str) -> Sequence[Manifest]:
        """List the objects of a kind in the input or the cluster. Do not report faults on them."""
        return self._by_kind.get((group, kind), ())

    def find(self, key: Key) -> Manifest | None:
        """Find an object in the input or the cluster. Do not report faults on it."""
        return self._by_key.get(key)

    @cached_property
    def _by_key(self) -> Mapping[Key, Manifest]:
        return {manifest.key: manifest for manifest in reversed(self._around)}

    @cached_property
    def _by_kind(self) -> Mapping[GroupKind, Sequence[Manifest]]:
        found: dict[GroupKind, list[Manifest]] = {}
        for manifest in self._around:
            found.setdefault(manifest.key[:2], []).append(manifest)
        return found


Translation = Callable[[Manifest, Field, Lookup], Workload]

# The parts of names that controllers generate, as regular expressions. They avoid vowels, which
# is what tells `api-6d4cf56db6` from `api-gateway`.
RANDOM = "[bcdfghjklmnpqrstvwxz0-9]"
SUFFIX = "[a-z0-9]{5}"
MINUTE = "(?:[23][0-9]{7}|1[0-9]{9})"
HASH = rf"(?!{MINUTE}-)(?:(?=[a-z]*[0-9])(?:{RANDOM}{{5,10}}|[0-9a-f]{{5,10}})|[bcdf]{{6,10}})"


class Child(Struct, frozen=True):
    """A kind of object that a workload makes, and that makes its pods in turn."""

    group: str
    kind: str
    suffix: str | None = ""
    """A regular expression for what follows the workload's name in the child's. A group named
    `role` is the pod set. None if the name says nothing."""
    prefix: str = ""
    name_label: str = ""
    """The pods' label that holds the workload's name."""
    hash_label: str = ""
    """The pods' label that holds the end of the child's name, one for each revision."""
    proof: Callable[[str, Labels | None], bool | None] | None = None
    """Whether the child's name and its pod's labels are this kind's. None if they cannot tell."""
    pod_set: str | None = None
    assumed: bool = False
    """It is True if operators only usually do this. No verdict of fit rests on such a child."""
    unowned: bool = False
    """It is True if the child has no owner reference, so only its name shows its owner."""


def labelled(marks: Labels) -> Callable[[str, Labels | None], bool | None]:
    """Return a proof that holds for a pod with all these labels."""
    return lambda _, labels: None if labels is None else marks.items() <= labels.items()


class Pods(Struct, frozen=True):
    """How a workload's pods are recognised."""

    through: tuple[Child, ...] = ()
    """The owners between the workload and its pods, such as a Deployment's ReplicaSet."""
    role: Callable[[Labels, str], str | None] | None = None
    """It finds a pod's pod set from its labels and the part of its name after the workload's."""
    prefix: str = ""
    suffix: str | None = None
    """A regular expression for what follows the workload's name in a pod's. Without one that may
    be its pod set, numbers, generated parts and `words`."""
    words: tuple[str, ...] = ()
    name_labels: tuple[str, ...] = ()
    """The labels that the controller adds, which hold the workload's name."""
    adopted: bool = False
    """Whether the workload takes over a pod with no owner that its selector matches."""

    @property
    def hash_label(self) -> str:
        """The label that the controller adds to tell a pod's revision, if any."""
        return next((child.hash_label for child in self.through if child.hash_label), "")


def role_label(label: str) -> Callable[[Labels, str], str | None]:
    return lambda labels, _: labels.get(label)


class Kind(Struct, frozen=True):
    group: str
    name: str
    translation: Translation
    fields: Shape = SCALAR
    """What the translation reads besides its pod sets' containers, placement and metadata, which
    a snapshot keeps unasked."""
    pods: Pods = Pods()
    plural: str = ""
    """Only Kubernetes' own kinds set this. For the others, podsize asks the server."""
    running: Callable[[Field, Workload], int | None] | None = None
    """How many pods its `status` reports, or None if that does not say."""
    reads: Mapping[GroupKind, Shape] = {}
    """The kinds that only hold templates for it, and what a snapshot keeps of them."""
    queueing: Queueing | None = None
    """It is None if no queue manages the kind. Its pods may still be queued one by one."""

    @property
    def key(self) -> tuple[str, str]:
        return self.group, self.name

    @property
    def served(self) -> str | None:
        """The one apiVersion of a kind that is Kubernetes' own."""
        return f"{self.group}/v1".lstrip("/") if self.plural else None


class Kinds(Mapping[GroupKind, Kind]):
    """Listing the keys is free. Asking for a packaged kind, or for all values, loads files."""

    def __init__(
        self,
        loaded: Iterable[Kind],
        packaged: Mapping[GroupKind, str],
        load: Callable[[str], Mapping[str, Kind]],
        common: Set[str],
    ) -> None:
        """`packaged` gives the file of each kind that is not loaded, and `load` reads one.

        `among` never leaves out the kinds of the `common` files.
        """
        self._load, self.common = load, common
        self.loaded = {kind.key: kind for kind in loaded}
        self.packaged = {key: file for key, file in packaged.items() if key not in self.loaded}
        self._keys = dict.fromkeys((*self.loaded, *self.packaged))

    def __getitem__(self, key: GroupKind) -> Kind:
        if key not in self.packaged:
            return self.loaded[key]
        return self._load(self.packaged[key])[key[1]]

    def __contains__(self, key: object) -> bool:
        return key in self._keys

    def __iter__(self) -> Iterator[GroupKind]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    @cached_property
    def owner_labels(self) -> list[str]:
        """The labels by which a common kind's pods, and what makes them, name their workload."""
        children = [child for kind in self.among(()).values() for child in kind.pods.through]
        return [label for c in children for label in (c.name_label, c.hash_label) if label]

    def among(self, keys: Iterable[Key]) -> "Kinds":
        """Leave out the rarer packaged kinds, unless one of `keys` has that kind."""
        present = {key[:2] for key in keys}
        packaged = {
            k: file for k, file in self.packaged.items() if k in present or file in self.common
        }
        return Kinds(self.loaded.values(), packaged, self._load, self.common)
