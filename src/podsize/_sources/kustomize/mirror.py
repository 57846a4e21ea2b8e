"""A scratch tree of links that Kustomize builds in place of the user's folders.

Each kustomization that the build reaches gets a folder there, with links to the files that it
names. So settings can be changed and remote entries left out without touching the checkout, and
Kustomize is never shown a URL or a file outside the repository.
"""

import json
import os
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import dropwhile
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig
from podsize._sources.declarations.repositories import as_typed, is_within, without_credentials
from podsize._sources.kustomize.charts import RenderedChart, chart_entries, rendered_chart
from podsize._sources.kustomize.kustomization import Kustomization
from podsize._sources.kustomize.source import KUSTOMIZATION_FILES, kustomizations_in
from podsize._sources.provenance import FieldRef, documents_of
from podsize._sources.source import RenderOptions
from podsize._system.files import read_source
from podsize._system.programs import UnavailableError, scratch_folder
from podsize._system.run_cache import Memory
from podsize._yaml.source import TextFile

MOST_DEPTH = 100
_OBJECT_LISTS = ("resources", "bases", "components")
_PLUGIN_LISTS = ("generators", "transformers", "validators")
_PATH_FIELDS = ("path", "paths", "files", "envs", "env", "crds", "configurations", "targetFilePath")
_HOLD_NO_PATHS = ("fieldSpecs", "fields", "labels", "commonLabels", "commonAnnotations", "options")
_MAY_USE_SCHEMA = (*_PLUGIN_LISTS, "patchesStrategicMerge", "openapi", "crds")
_FLUX_KINDS = ("HelmRelease", "Kustomization")
_NO_SCHEMA = ".podsize-schema.json"
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|git::|gh:|github\.com[:/]|[a-z][\w.-]*@[^/]+[:/]", re.I)


class Mirror:
    """It is only planned until it is written."""

    def __init__(self, folder: str, roots: Sequence[str], owner: FieldRef, *, fetch: bool) -> None:
        """`roots` are the real paths of the folders that may be read."""
        self.folder, self.declared_by, self.fetch = folder, owner, fetch
        self._roots = roots
        self.edited: Mapping[str, TextFile] = {}
        """Stand-ins for files, which need not exist, by real path."""
        self.traced = True
        """Whether each object is to say which file it came from."""
        self.again: Callable[[Mapping[str, TextFile]], Mirror] = lambda edited: self
        """Plans the same build with these stand-ins too, and without tracing."""
        self._settings: dict[str, Json] = {}
        self._open: dict[str, str] = {}
        """The folders that are being added, outermost first, with their namespaces."""
        self.links: dict[str, str] = {}
        """The real path of each file, by the path that names it."""
        self.kustomizations: dict[str, Document] = {}
        """By real folder, in the order in which their patches apply."""
        self.chart_options: RenderOptions | None = None
        """With None, `helmCharts` are left for Kustomize to refuse."""
        self.charts: dict[str, RenderedChart] = {}
        """By the path of the file that stands for each."""
        self.gaps: list[PodsizeError] = []
        """Why URLs and charts were left out."""
        self.parts: set[str] = set()
        """The real paths of the files and folders that the build reads."""
        self.fault: PodsizeError | None = None
        """Why it cannot be built. `parts` then has what was seen before."""

    @property
    def can_repeat(self) -> bool:
        """False for a folder that was only put together for the first build."""
        return os.path.isdir(self.folder)

    def reads(self, file: str) -> bool:
        """`file` is a real path."""
        listings = (each.file for each in self.kustomizations.values() if each.file)
        is_listing = os.path.basename(file) in KUSTOMIZATION_FILES
        return file in self.parts or (is_listing and file in map(os.path.realpath, listings))

    @contextmanager
    def written(self) -> Iterator[str]:
        """The folder to build."""
        if self.fault:
            raise self.fault
        with scratch_folder(self.folder) as scratch:
            top = os.path.realpath(self.folder)
            for folder, settings in self._settings.items():
                os.makedirs(scratch + folder, exist_ok=True)
                if folder == top and not self._needs_schema():
                    with open(f"{scratch}{folder}/{_NO_SCHEMA}", "x") as stream:
                        stream.write('{"definitions": {}}')
                    settings = settings | {"openapi": {"path": _NO_SCHEMA}}
                with open(f"{scratch}{folder}/kustomization.yaml", "x", encoding="utf-8") as stream:
                    json.dump(settings, stream, ensure_ascii=False)
            for name, chart in self.charts.items():
                with open(scratch + name, "x", encoding="utf-8") as stream:
                    stream.write(chart.text)
            for name, real in self.links.items():
                if not os.path.lexists(scratch + name):
                    os.makedirs(os.path.dirname(scratch + name), exist_ok=True)
                    if edited := self.edited.get(real):
                        with open(scratch + name, "xb") as copy:
                            copy.write(edited.encode(edited.text))
                    else:
                        os.symlink(real, scratch + name)
            yield scratch + top

    def inputs(self, memory: Memory) -> Hashable:
        """Equal for mirrors that build the same objects, wherever their folders are."""
        if self.fault or self.edited:
            return self
        top = os.path.realpath(self.folder)
        settings = ((os.path.relpath(f, top), repr(each)) for f, each in self._settings.items())
        files = ((os.path.relpath(n, top), memory.content_of(r)) for n, r in self.links.items())
        charts = tuple(chart.text for chart in self.charts.values())
        return self.fetch, frozenset(settings), frozenset(files), charts

    def _needs_schema(self) -> bool:
        """Loading Kubernetes' schema takes most of a small build. Flux's kinds are not in it."""
        return self.fetch or any(
            any(settings.get(field) for field in _MAY_USE_SCHEMA)
            or not isinstance(patches := settings.get("patches") or [], list)
            or any(dig(patch, ("target", "kind")) not in _FLUX_KINDS for patch in patches)
            for settings in self._settings.values()
        )

    def add(self, folder: str, document: Document, settings: Json, loader: str = "") -> None:
        """`settings` stand in for the kustomization `document` of the real path `folder`.

        If it yields the settings of plugins, paths in those start from `loader`.
        """
        self._open[folder] = str(settings.get("namespace") or "")
        self.parts.add(folder)
        whole, settings = FieldRef(document), dict(settings)
        for field in (*_OBJECT_LISTS, *_PLUGIN_LISTS):
            if isinstance(entries := settings.get(field), list):
                start = folder if field in _PLUGIN_LISTS else loader
                kept = (
                    self._entry(folder, entry, whole.at(field, index), start)
                    for index, entry in enumerate(entries)
                )
                settings[field] = [entry for entry in kept if entry is not None]
        if self.chart_options and settings.pop("helmCharts", None):
            charts = list(self._add_charts(folder, whole, self.chart_options))
            if isinstance(resources := settings.get("resources") or [], list):
                settings["resources"] = resources + charts
        for name in _loaded(settings):
            self._link(folder, name, whole)
        if self.traced:
            settings["buildMetadata"] = settings.get("buildMetadata") or ["originAnnotations"]
        self._settings[folder] = settings
        self.kustomizations[folder] = document
        del self._open[folder]

    def _add_charts(self, folder: str, whole: FieldRef, options: RenderOptions) -> Iterator[str]:
        """Yield the names of the files that hold their objects."""
        namespace = self._open[folder] or next(filter(None, self._open.values()), "")
        for index, entry in enumerate(chart_entries(whole.document)):
            try:
                chart = rendered_chart(entry, namespace, options)
            except PodsizeError as error:
                self.gaps.append(error)
                continue
            name = f".podsize-chart-{index}.yaml"
            self.charts[f"{folder}/{name}"] = chart
            self.parts |= chart.parts
            yield name

    def _entry(self, folder: str, entry: Any, holder: FieldRef, loader: str) -> Any:
        if not isinstance(entry, str):
            return entry
        if "\n" in entry:
            self._link_for_plugins(loader or folder, holder.embedded(), holder)
            return entry
        if _REMOTE.match(entry):
            if self.fetch and not entry.lower().startswith("file:"):
                return entry
            self.gaps.append(_remote_base(entry))
            return None
        real = self._real(folder, entry, holder)
        if not os.path.isdir(real):
            self._link(folder, entry, holder)
            if loader and self._is_file(real):
                source = self.edited.get(real) or read_source(as_typed(real))
                self._link_for_plugins(loader, documents_of(source), holder)
            return entry
        if real in self._open:
            names = [*dropwhile(real.__ne__, self._open), real]
            raise holder.problem(f"these form a cycle: {' -> '.join(map(as_typed, names))}.")
        if len(self._open) >= MOST_DEPTH:
            raise holder.problem(f"kustomizations are nested deeper than {MOST_DEPTH}.")
        if real not in self._settings:
            document = self.kustomization_in(real, holder)
            if document is None:
                raise holder.problem(f"the folder {as_typed(real)} has no kustomization.")
            self.add(real, document, document.data, loader)
        return f"./{os.path.relpath(real, folder)}"

    def kustomization_in(self, folder: str, holder: FieldRef) -> Document | None:
        for file in kustomizations_in(folder):
            real = self._real(folder, file, holder)
            self.parts.add(os.path.dirname(real))  # Another folder, if this one is made of links.
            return Kustomization(as_typed(real), self.edited.get(real)).document
        return None

    def _link_for_plugins(self, folder: str, plugins: list[Document], holder: FieldRef) -> None:
        for name in _loaded([plugin.data for plugin in plugins]):
            self._link(folder, name, holder)

    def _is_file(self, real: str) -> bool:
        return real in self.edited or os.path.isfile(real)

    def _real(self, folder: str, name: str, holder: FieldRef) -> str:
        real = os.path.realpath(os.path.join(folder, name.replace("\0", "")))
        if not any(is_within(real, root) for root in self._roots):
            raise holder.problem(f"the path {name} leaves its repository.")
        return real

    def _link(self, folder: str, name: str, holder: FieldRef) -> None:
        if _REMOTE.match(name) and "://" in name:
            if self.fetch:
                return
            raise _remote_base(name)
        real = self._real(folder, name, holder)
        if self._is_file(real):
            self.links[os.path.normpath(os.path.join(folder, name))] = real
            self.parts.add(real)


def _remote_base(url: str) -> UnavailableError:
    way_out = "Add --fetch, or commit a copy of it."
    return UnavailableError("a kustomization names a URL", way_out, without_credentials(url))


def _loaded(value: Any) -> Iterator[str]:
    """The files that a kustomization or a plugin's settings make Kustomize read."""
    if isinstance(value, list):
        for item in value:
            yield from _loaded(item)
    for field, child in value.items() if isinstance(value, dict) else ():
        if field in (*_PATH_FIELDS, "patchesStrategicMerge"):
            for name in child if isinstance(child, list) else [child]:
                if isinstance(name, str) and "\n" not in name and not name.startswith("{"):
                    yield name.split("=", 1)[-1] if field == "files" else name
        elif field not in (*_HOLD_NO_PATHS, "metadata", "helmCharts"):
            yield from _loaded(child)
