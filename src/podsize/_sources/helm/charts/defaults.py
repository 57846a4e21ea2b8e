"""The values.yaml of a chart and of its subcharts, in folders and in archives."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, dig
from podsize._model.values.keys import Path
from podsize._sources.helm.charts.contents import SUBCHART, archived_files
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.downloads.fetching import RemoteChart
from podsize._sources.helm.rendering import in_chart
from podsize._sources.provenance import FieldRef, documents_of
from podsize._system.files import read_bytes
from podsize._yaml.source import TextFile

_ENDINGS = ("Chart.yaml", "requirements.yaml", "values.yaml", ".tgz")


class ChartDefaults:
    """A subchart is opened only when a value under its name is asked for."""

    def __init__(
        self,
        label: str,
        names: Iterable[str],
        read: Callable[[str], bytes],
        others: Iterable["ChartDefaults"] = (),
    ) -> None:
        """`label` stands before the `names` of its files. `others` are not in its charts/."""
        self._label, self._names, self._read, self._others = label, set(names), read, others

    def holder_of(self, path: Path) -> FieldRef | None:
        """A chart's own values beat those of its subcharts."""
        if dig(self._values.data, path) is not None:
            return FieldRef(self._values, path)
        name = self._aliases.get(path[0], path[0]) if path else None
        subchart = self._subcharts.get(name) if name else None
        return subchart.holder_of(path[1:]) if subchart else None

    @cached_property
    def _values(self) -> Document:
        return self._document("values.yaml")

    @cached_property
    def _aliases(self) -> dict[str | int, str]:
        files = map(self._document, ("Chart.yaml", "requirements.yaml"))
        listed = (each for file in files for each in dig(file.data, ("dependencies",)) or ())
        return {each["alias"]: each.get("name") for each in listed if dig(each, ("alias",))}

    @cached_property
    def _subcharts(self) -> dict[str | int, "ChartDefaults"]:
        charts = [*map(self._inner, filter(SUBCHART.fullmatch, sorted(self._names))), *self._others]
        return {dig(each._document("Chart.yaml").data, ("name",)): each for each in charts}

    def _inner(self, marker: str) -> "ChartDefaults":
        if marker.endswith(".tgz"):
            return _archived(in_chart(self._label, marker), self._read(marker))
        folder = os.path.dirname(marker)
        names = (name[len(folder) + 1 :] for name in self._names if name.startswith(f"{folder}/"))
        label = in_chart(self._label, folder)
        return ChartDefaults(label, names, lambda name: self._read(f"{folder}/{name}"))

    def _document(self, name: str) -> Document:
        with suppress(PodsizeError, IndexError):
            if name in self._names:
                file = TextFile.decode(in_chart(self._label, name), self._read(name))
                return documents_of(file)[0]
        return Document({})


def chart_defaults(chart: str | RemoteChart, store: ChartStore) -> ChartDefaults:
    files, local = store.files_of(chart), store.local(chart)
    if not files.members:
        return _archived(str(local).replace(" ", "@"), read_bytes(files.path))

    def others() -> Iterator[ChartDefaults]:
        for each in store.dependencies(chart):
            yield chart_defaults(each, store)

    members = dict(files.members)
    label = os.path.normpath(str(local))
    return ChartDefaults(label, members, lambda name: read_bytes(members[name]), others())


def _archived(label: str, archive: bytes) -> ChartDefaults:
    files = archived_files(archive, _ENDINGS)
    return ChartDefaults(label, files, files.__getitem__)
