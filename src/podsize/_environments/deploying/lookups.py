"""The objects that an expander may look up, and a note of the answers that it got."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from podsize._model.objects.manifest import Manifest, identify
from podsize._model.values.keys import Key
from podsize._sources.source import RenderOptions, Source

Cluster = str | None
"""None is the one that the input itself is applied to."""
_SECRET = "", "Secret"


class HeldObject(NamedTuple):
    manifest: Manifest
    source: Source


_OfOneKind = Mapping[Key, HeldObject]
KnownObjects = dict[tuple[Cluster, str, str], _OfOneKind]
"""The key is a cluster, a group and a kind."""


def manifests_of(source: Source, options: RenderOptions) -> list[Manifest]:
    namespace = options.namespace
    return options.memory.once(
        (manifests_of, source, namespace),
        lambda: [identify(d, namespace) for d in source.documents],
    )


def indexed(sources: Iterable[tuple[Cluster, Source]], options: RenderOptions) -> KnownObjects:
    objects: dict[tuple[Cluster, str, str], dict[Key, HeldObject]] = {}
    for cluster, source in sources:
        for manifest in manifests_of(source, options):
            key = manifest.key
            objects.setdefault((cluster, key.group, key.kind), {})[key] = HeldObject(
                manifest, source
            )
    return {**objects}


def merged(first: KnownObjects, second: KnownObjects) -> KnownObjects:
    return first | {kind: {**first.get(kind, {}), **found} for kind, found in second.items()}


class NotedSurroundings:
    def __init__(
        self, source: Source, cluster: Cluster, options: RenderOptions, known: KnownObjects
    ) -> None:
        self.source, self.options = source, options
        self._cluster, self._known = cluster, known
        self._keys: set[Key] = set()
        self._kinds: set[tuple[str, str]] = set()

    def lookup(self, key: Key) -> Manifest | None:
        self._keys.add(key)
        held = self._of_kind(self._known, key[:2]).get(key)
        if held and key[:2] == _SECRET and held.source.ref.runs_program:
            return self._with_data(held)
        return held.manifest if held else None

    def objects(self, group: str, kind: str) -> Sequence[Manifest]:
        self._kinds.add((group, kind))
        return [each.manifest for each in self._of_kind(self._known, (group, kind)).values()]

    @property
    def missed(self) -> set[Key]:
        """Return the objects that were looked up and not found."""
        return {key for key in self._keys if key not in self._of_kind(self._known, key[:2])}

    @property
    def found(self) -> set[Key]:
        return self._keys - self.missed

    def is_stale(self, known: KnownObjects) -> bool:
        """Tell whether one of its questions would now get other data."""
        then, now = ({e.key: e.data for e in self._answers(k)} for k in (self._known, known))
        return then != now

    def has_same_answers(self, known: KnownObjects) -> bool:
        """Tell whether its questions would get the very same objects, from the same files."""
        return [*map(id, self._answers(self._known))] == [*map(id, self._answers(known))]

    def _answers(self, known: KnownObjects) -> list[Manifest]:
        found = [self._of_kind(known, key[:2]).get(key) for key in self._keys]
        found += (held for kind in self._kinds for held in self._of_kind(known, kind).values())
        return [held.manifest for held in found if held]

    def _of_kind(self, known: KnownObjects, kind: tuple[str, str]) -> _OfOneKind:
        return known.get((self._cluster, *kind), {})

    def _with_data(self, secret: HeldObject) -> Manifest:
        """A render comes without the data of its Secrets, so their source is read again, whole."""
        memory, ref = self.options.memory, secret.source.ref
        if memory.is_whole or secret.manifest.data.keys() & {"data", "stringData"}:
            return secret.manifest

        def read() -> dict[Key, Manifest]:
            from podsize._environments.refs import carried_over

            source = carried_over(ref, memory.fresh(is_whole=True)).read()
            return {each.key: each for each in manifests_of(source, self.options)} if source else {}

        whole = memory.once((HeldObject, secret.source, self.options.namespace), read)
        return whole.get(secret.manifest.key, secret.manifest)
