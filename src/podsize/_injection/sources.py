"""Containers that another object sizes, such as an OpenTelemetryCollector."""

from collections.abc import Iterable, Iterator, Sequence

from podsize._injection.selection import ShownPod
from podsize._injection.sizes import SlotValues, slot_values
from podsize._kinds.reading.pods import read_init_containers
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Container
from podsize._model.objects.resources import read_resources
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.injectors import ObjectSource
from podsize._model.values.keys import Key


def reference_of(annotation: str, candidate: ShownPod) -> str | None:
    """Return `true` or a name. The pod's wins, but its `true` takes the Namespace's name."""
    own = candidate.annotations.get(annotation, "")
    inherited = candidate.namespace.annotations.get(annotation, "")
    defers = not own or (own.lower() == "true" and inherited.lower() not in ("", "false"))
    value = inherited if defers else own
    return {"": None, "false": None, "true": "true"}.get(value.lower(), value)


class SourceObjects:
    def __init__(self, manifests: Iterable[Manifest], sources: Sequence[ObjectSource]) -> None:
        """If two of the `manifests` have the same key, the later one counts."""
        kinds = {(source.group, source.kind) for source in sources}
        self._roots = {m.key: m.root() for m in manifests if m.key[:2] in kinds}
        self._in_namespace: dict[tuple[str, ...], list[Key]] = {}
        for key in self._roots:
            self._in_namespace.setdefault(key[:3], []).append(key)

    def find(self, source: ObjectSource, reference: str, namespace: str) -> list[Key] | None:
        """Return the objects that a reference matches, or None if it may mean one not given."""
        if reference == "true":
            here = self._in_namespace.get((source.group, source.kind, namespace), ())
            return [key for key in here if self._suits(source, key)] or None
        place, _, name = reference.rpartition("/")
        key = Key(source.group, source.kind, place or namespace, name)
        if key not in self._roots:
            return None
        return [key] if self._suits(source, key) else []

    def _suits(self, source: ObjectSource, key: Key) -> bool:
        data = self._roots[key].value
        return all(dig(data, parse_path(path)) == value for path, value in source.where.items())

    def values(self, source: ObjectSource, key: Key, defaults: SlotValues) -> SlotValues:
        """Requests and limits default separately, each as a whole."""
        block = self._at(key, source.resources)
        kept = {slot: value for slot, value in defaults.items() if not block[slot[0]]}
        return kept | slot_values(read_resources(block), f"{source.resources} of {key}")

    def init_containers(self, source: ObjectSource, key: Key) -> list[Container]:
        path = source.init_containers
        return read_init_containers(self._at(key, path)) if path else []

    def _at(self, key: Key, path: str) -> Field:
        return self._roots[key].at(parse_path(path))

    def findings(self) -> Iterator[Finding]:
        return (finding for root in self._roots.values() for finding in root.reporter.findings)
