"""Where a chart renders an Application, the user edits that chart's values, not the Application.

Nothing is rendered again to find the place. A template usually passes a block of values on as it
is, so a value is put down to the parent's that has the same content and whose path ends with its
own. Among several, the one in the entry that is named like the Application wins.
"""

from typing import Any

from msgspec.structs import replace

from podsize._model.objects.document import Document, Trail
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.helm.release import release_behind
from podsize._sources.helm.values.layers import InlineValues, WrittenValues
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._sources.source import RenderOptions


class ParentValues:
    """These are the values of one release that renders Applications."""

    def __init__(self, values: WrittenValues) -> None:
        self._by_last_step = values.by_last_step
        self._entries: dict[str, list[tuple[Path, FieldRef]]] = {}
        for path, (name, holder) in self._by_last_step.get("name", {}).items():
            if isinstance(name, str) and len(path) > 1:
                entry = path[:-1], FieldRef(holder.document, holder.path[:-1])
                self._entries.setdefault(name, []).append(entry)

    def entry(self, name: str) -> tuple[Path, FieldRef] | None:
        """The outermost mapping that has this name, in a field `name` or as its key."""
        keyed = self._by_last_step.get(name, {}).items()
        found = self._entries.get(name) or [(p, at) for p, (v, at) in keyed if isinstance(v, dict)]
        return min(found, key=lambda each: len(each[0]), default=None)

    def holder_of(self, name: str, path: Path, value: Any) -> FieldRef | None:
        """Find the parent's value that gives the Application `name` its value at `path`."""
        alike = {
            place: holder
            for place, (written, holder) in self._by_last_step.get(path[-1], {}).items()
            if written == value and place[-len(path) :] == path
        }
        start = entry[0] if (entry := self.entry(name)) else ()
        own = [place for place in alike if start and place[: len(start)] == start]
        # What lies beside its entry is another Application's.
        others = [p for p in alike if len(start) < 2 or p[: len(start) - 1] != start[:-1]]
        places = own or others
        return alike[places[0]] if len(places) == 1 else None


def parent_of(surroundings: Surroundings) -> ParentValues | None:
    source, memory = surroundings.source, surroundings.options.memory
    if release := release_behind(source):
        return memory.once(source, lambda: ParentValues(release.written_values()))
    return None


def at_its_entry(application: Manifest, surroundings: Surroundings) -> Manifest:
    """Point the Application at its entry in the parent's values, if it has one."""
    parent = parent_of(surroundings)
    if parent is None or not (entry := parent.entry(application.key.name)):
        return application

    def placed() -> Manifest:
        file = entry[1].written().document.file
        return replace(application, document=Document(application.data, file, WrittenAt(entry[1])))

    # The same document each time, so that the refs that hold it are equal.
    return surroundings.options.memory.once(("entry", application.document), placed)


class PassedValues(InlineValues, frozen=True, kw_only=True):
    """The `values` or `valuesObject` of an Application that a chart renders."""

    parent: ParentValues
    application: str

    def holders(self, options: RenderOptions) -> list[FieldRef]:
        return [
            FieldRef(Document(each.value, each.document.file, _PassedOn(self, each)))
            for each in super().holders(options)
        ]


class _PassedOn(Trail):
    def __init__(self, layer: PassedValues, rendered: FieldRef) -> None:
        self._layer, self._rendered = layer, rendered

    def source(self, path: Path) -> tuple[Document, Path]:
        layer, own = self._layer, self._rendered.at(*path)
        found = layer.parent.holder_of(layer.application, path, own.value) if path else None
        return (found or own).document, (found or own).path
