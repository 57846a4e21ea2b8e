"""The walk through an overlay's kustomizations, which finds all that its build would read.

Kustomize never builds the user's folders. It gets a scratch copy of the files that this walk finds
in the checkout, and kustomizations that podsize has written out. So a deployer's settings can be
added, a revision or a trial builds like the working tree, and Kustomize is never shown a URL or a
path outside the checkout. The walk goes on after a fault, so that its inputs are complete.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import dropwhile
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Document, Json, place_of, position_of
from podsize._sources.declarations.repositories import as_typed, without_credentials
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES, kustomizations_in
from podsize._sources.kustomize.kustomization import (
    CHART_LISTS,
    GENERATOR_FILES,
    OBJECT_LISTS,
    PATH_OR_TEXT,
    PLUGIN_LISTS,
    YAML_TEXTS,
    ListedChart,
    entries_in,
    field_in,
    is_chart_generator,
    is_inline,
    kustomization_from,
    require_bounded,
    settings_of,
    texts_to_load,
)
from podsize._sources.provenance import FieldRef, documents_of
from podsize._sources.source import RenderOptions
from podsize._system.checkout import OutsideError, is_within
from podsize._system.programs import UnavailableError
from podsize._yaml.source import TextFile

MOST_DEPTH = 100
MOST_KUSTOMIZATIONS = 100_000
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|git::|gh:|github\.com[:/]|[a-z][\w.-]*@[^/]+[:/]", re.I)


class Mirror:
    """It renders nothing and never raises. Its paths are absolute, and its folders real."""

    def __init__(
        self,
        folder: str,
        options: RenderOptions,
        declared_by: FieldRef | None = None,
        extra: Json | None = None,
        patch_list: FieldRef | None = None,
        is_ignored: Callable[[str], bool] = lambda path: False,
    ) -> None:
        """`extra` has the fields that a deployer adds. Its patches are written at `patch_list`.

        Without a kustomization, the manifests below the folder are built. A file that `is_ignored`
        is not there for the deployer.
        """
        self.folder, self.options, self.extra = folder, options, extra or {}
        self.declared_by = declared_by or FieldRef(Document({}, folder))
        self.patch_list, self._is_ignored = patch_list, is_ignored
        self.is_bare = declared_by is None
        self.top = os.path.abspath(folder)
        self.own: Document | None = None
        """The folder's kustomization."""
        self.kustomizations: dict[str, Document] = {}
        """By folder, in the order in which their patches apply."""
        self.settings: dict[str, Json] = {}
        """What Kustomize gets in place of each."""
        self.files: dict[str, str] = {}
        """The real path of each file that is named, by the path that names it. Some are missing."""
        self.generator_files: set[str] = set()
        """Those of them that need not be YAML."""
        self.plugins: dict[str, list[Any]] = {}
        """What those of them hold that set up plugins."""
        self.plugin_folders: list[tuple[str, str]] = []
        """The folders that build plugins, innermost first, each with the folder that lists it."""
        self.charts: dict[str, ListedChart] = {}
        """Each chart, by the file that stands for its objects."""
        self.unpatched_charts: list[tuple[str, ListedChart]] = []
        """The generators of charts in folders of plugins, after the folder that lists those."""
        self.resources: set[str] = set()
        """The real paths of the files and folders that it takes objects from."""
        self.secret_files: set[str] = set()
        """The real paths that it makes Secrets from."""
        self.namespaces: dict[str, str] = {}
        """The one that the kustomizations give each manifest, by its path."""
        self.repeats = False
        """Whether it takes a folder or a manifest more than once."""
        self.leaves_folders = False
        """Whether a kustomization names a file outside its folder, which needs a flag."""
        self.downloads = False
        """Whether Kustomize is left to download something."""
        self.gaps: list[PodsizeError] = []
        """Why URLs were left out."""
        self.faults: list[PodsizeError] = []
        """Why it cannot be built."""
        self._read: set[str] = set()
        self._seen: set[tuple[str, str]] = set()
        """The names that were checked and the folders that were added, after where they start."""
        self._open: dict[str, str] = {}
        """The folders that are being added, outermost first, with their namespaces."""
        self._documents: dict[str, Document] = {}
        """The kustomizations of the folders that were or are being added."""
        self._loads: dict[str, int] = {}
        """How many kustomizations Kustomize loads for each folder."""
        with self._noting_faults():
            self._add_top()

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The real paths of all that it reads or would read, and of its kustomizations' folders."""
        return frozenset({*self._read, *self.files.values(), *self.parts})

    @cached_property
    def parts(self) -> frozenset[str]:
        """Its resources, with the charts and their values files."""
        parts = set(self.resources)
        for chart in (*self.charts.values(), *(each for _, each in self.unpatched_charts)):
            from podsize._sources.kustomize.building.charts import chart_inputs

            parts.update(chart_inputs(chart, self.options))
        return frozenset(parts)

    @property
    def is_plain(self) -> bool:
        """Whether it is built from its own files alone, and the walk found no fault."""
        others = self.charts, self.unpatched_charts, self.downloads
        return not (self.faults or self.gaps or any(others))

    @cached_property
    def without_deployer(self) -> "Mirror":
        """Only a deployer's components add files."""
        return Mirror(self.folder, self.options) if "components" in self.extra else self

    def require_known(self, plugins: list[Json], folder: str, loader: str) -> None:
        """The patches of a `folder` of plugins could give those a path that the walk never saw."""
        for field, text in texts_to_load(plugins):
            require_bounded(TextFile(f"{as_typed(folder)} (a patch)", text))
            if field not in YAML_TEXTS and (loader, text) not in self._seen:
                raise changes_path(folder)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except PodsizeError as error:
            self.faults.append(error)

    def _add_top(self) -> None:
        self.top = top = self._real(self.top, self.folder, self.declared_by)
        self._read.add(top)
        if not self.options.checkout.is_folder(top):
            raise self.declared_by.problem(f"there is no folder {self.folder}.")
        self.own = document = self._kustomization_in(top, self.declared_by, self.folder)
        if document and self.is_bare:
            self.declared_by = FieldRef(Document({}, document.file, position_of(document)))
        if document is None:
            names = [f"./{os.path.relpath(path, top)}" for path in self._gathered(top)]
            files = self.options.checkout.files_below(top)
            if not names and (found := list(files)) and all(map(self._is_ignored, found)):
                raise ignored(top)
            document = Document({"resources": names}, place_of(self.declared_by.document, ())[0])
        self._add(top, document, with_settings(settings_of(document), self.extra))

    def _gathered(self, folder: str) -> Iterator[str]:
        checkout = self.options.checkout
        self._read.add(folder)
        for path in (os.path.join(folder, name) for name in checkout.names_in(folder)):
            if os.path.basename(path) == ".git":
                continue
            if not (checkout.holds(path) and checkout.is_folder(path)):
                if path.endswith((".yaml", ".yml")) and not self._is_ignored(path):
                    yield path
            elif not all(map(self._is_ignored, kustomizations_in(path, checkout))):
                yield path
            elif checkout.real(path) == path:
                yield from self._gathered(path)

    def _kustomization_in(self, folder: str, place: FieldRef, typed: str = "") -> Document | None:
        """A file in a folder that is `typed` so keeps that name, unless it is a link."""
        checkout, memory = self.options.checkout, self.options.memory
        files = kustomizations_in(folder, checkout)
        if files and all(map(self._is_ignored, files)):
            if not typed:  # It is still walked, so that its files are not counted by themselves.
                self.faults.append(ignored(folder))
            files = [] if typed else files
        if not files:
            self._read.update(os.path.join(folder, name) for name in KUSTOMIZATION_FILES)
            return None
        real = self._real(files[0], as_typed(files[0]), place)
        self._read.add(real)
        self.resources.add(os.path.dirname(real))  # Another folder, if this one is made of links.
        if len(files) > 1:
            cause = "Kustomize refuses a folder with several kustomization files. Keep one."
            self.faults.append(PodsizeError(f"{as_typed(folder)}: {cause}"))
        name = as_typed(real)
        if typed and real == files[0]:
            name = kustomizations_in(typed, checkout)[0]
        return memory.once(
            (Mirror, checkout, real, name), lambda: kustomization_from(checkout.read(name))
        )

    def _add(self, folder: str, document: Document, settings: Json, loader: str = "") -> None:
        """If the folder yields the settings of plugins, paths in those start from `loader`."""
        whole = FieldRef(document)
        self._open[folder], self._loads[folder] = str(field_in(whole, "namespace").value or ""), 1
        self.resources.add(folder)
        self._documents[folder] = document
        for field in (*OBJECT_LISTS, *PLUGIN_LISTS):
            if isinstance(entries := settings.get(field), list):
                start, settings[field] = folder if field in PLUGIN_LISTS else loader, []
                for index, entry in enumerate(entries):
                    with self._noting_faults():
                        place = field_in(whole, field).at(index)
                        settings[field] += self._entry(folder, entry, place, start)
        namespace = str(settings.get("namespace") or self.extra.get("namespace") or self._namespace)
        for field in CHART_LISTS:
            if not isinstance(settings.pop(field, None), list | None):
                self.faults.append(field_in(whole, field).problem(f"{field} must be a list."))
            for entry in entries_in(whole, field):
                self._add_chart(folder, ListedChart(entry, document, namespace))
        self._add_named(folder, settings, whole)
        for _, name in texts_to_load(settings.get("secretGenerator")):
            self.secret_files.add(self.files.get(os.path.normpath(os.path.join(folder, name)), ""))
        self.settings[folder], self.kustomizations[folder] = settings, document
        del self._open[folder]

    def _add_chart(self, folder: str, chart: ListedChart) -> None:
        index = sum(os.path.dirname(path) == folder for path in self.charts)
        self.charts[chart_file(folder, index)] = chart

    def _without_charts(self, plugins: list[Document], folder: str, loader: str) -> list[Any]:
        """A folder of plugins keeps its charts, as its patches may still change them."""
        for each in plugins:
            if is_chart_generator(each.data):
                chart = ListedChart(FieldRef(each), self._documents[loader])
                if loader == folder:
                    self._add_chart(folder, chart)
                else:
                    self.unpatched_charts.append((loader, chart))
        return [d.data for d in plugins if loader != folder or not is_chart_generator(d.data)]

    @property
    def _namespace(self) -> str:
        return next(filter(None, self._open.values()), "")

    def _entry(self, folder: str, entry: Any, place: FieldRef, loader: str) -> list[Any]:
        """What Kustomize gets for an entry. A plugin is written out anew, as podsize read it."""
        if not isinstance(entry, str):
            return [entry]
        if _REMOTE.match(entry):
            try:
                base = self._remote_base(entry)
            except UnavailableError as error:
                self.gaps.append(error)
                return []
            if base is None:
                return [entry]
            entry = base
        if loader == folder and is_inline(entry):
            plugins = self._without_charts(place.embedded(), folder, loader)
            self._add_named(folder, plugins, place)
            self._add_file(folder, text := plugin_text(plugins), place, is_text=True)
            return [text] if plugins else []
        real = self._real(path := os.path.normpath(os.path.join(folder, entry)), entry, place)
        if not loader:
            self.repeats |= real in self.resources
            self.resources.add(real)
            self.namespaces[path] = self._namespace
        if self.options.checkout.is_folder(real):
            self._add_folder(real, place, loader)
            self._loads[folder] += self._loads[real]
            if self._loads[folder] > MOST_KUSTOMIZATIONS:
                raise place.problem(f"this loads more than {MOST_KUSTOMIZATIONS:,} kustomizations.")
            if loader == folder:
                self.plugin_folders.append((real, loader))
            return [f"./{os.path.relpath(real, folder)}"]
        name = os.path.relpath(path, folder) if os.path.isabs(entry) else entry
        self._add_file(folder, name, place)
        if not self.options.checkout.is_file(real):
            self._read.update(os.path.join(real, name) for name in KUSTOMIZATION_FILES)
        elif loader:
            source = self.options.checkout.read(as_typed(real))
            self.plugins[path] = self._without_charts(documents_of(source), folder, loader)
            self._add_named(loader, self.plugins[path], place)
        return [name]

    def _remote_base(self, url: str) -> str | None:
        """The folder that stands for a URL. None if Kustomize is to download it."""
        from podsize._sources.declarations.clones import with_clone
        from podsize._sources.kustomize.building.remote_bases import local_base

        if found := local_base(url, self.options):
            repository, path = found
            checkout = with_clone(repository, self.options.checkout)
            self.options = replace(self.options, checkout=checkout)
            return os.path.abspath(repository.path(path))
        if self.options.fetch and not url.lower().startswith("file:"):
            self.downloads = True
            return None
        raise _remote(url)

    def _add_folder(self, real: str, place: FieldRef, loader: str) -> None:
        if real in self._open:
            names = [*dropwhile(real.__ne__, self._open), real]
            raise place.problem(f"these form a cycle: {' -> '.join(map(as_typed, names))}.")
        if len(self._open) >= MOST_DEPTH:
            raise place.problem(f"kustomizations are nested deeper than {MOST_DEPTH}.")
        if (loader, real) not in self._seen:
            document = self._kustomization_in(real, place)
            if document is None:
                raise place.problem(f"the folder {as_typed(real)} has no kustomization.")
            self._add(real, document, settings_of(document), loader)
            self._seen.add((loader, real))

    def _add_named(self, folder: str, settings: Any, place: FieldRef) -> None:
        """Add the files that a kustomization or a plugin names, and bound its YAML texts."""
        for field, text in texts_to_load(settings):
            is_text = field in PATH_OR_TEXT and is_inline(text)
            with self._noting_faults():
                if is_text or field in YAML_TEXTS:
                    require_bounded(TextFile(f"{place.document.file} (a patch)", text))
                if field not in YAML_TEXTS:
                    self._add_file(folder, text, place, is_text=is_text)
                if field in GENERATOR_FILES:
                    self.generator_files.add(os.path.normpath(os.path.join(folder, text)))

    def _add_file(self, folder: str, name: str, place: FieldRef, *, is_text: bool = False) -> None:
        """Kustomize takes a text that it cannot use for a path, so that must stay inside too."""
        self._seen.add((folder, name))
        if _REMOTE.match(name) and "://" in name:
            if self.options.fetch:
                self.downloads = True
                return
            raise _remote(name)
        real = self._real(path := os.path.normpath(os.path.join(folder, name)), name, place)
        if os.path.isabs(name) or os.path.normpath(f".{folder}/{name}").startswith(".."):
            # Kustomize would look for it outside the scratch copy.
            raise place.problem(f"the path {shown(name)} starts at the root. Make it relative.")
        if not is_text:
            self.files[path] = real
            if self._is_ignored(path):
                self.faults.append(ignored(path))
            self.leaves_folders |= not is_within(real, folder)

    def _real(self, path: str, name: str, place: FieldRef) -> str:
        try:
            return self.options.checkout.real(path)
        except OutsideError as error:
            raise place.problem(str(error).replace(shown(path), shown(name))) from None


def changes_path(folder: str) -> PodsizeError:
    cause = "it changes which file a plugin reads. Name that file in the plugin itself."
    return PodsizeError(f"{as_typed(folder)}: {cause}")


def chart_file(folder: str, name: object) -> str:
    """It stands for a chart's objects in the scratch copy."""
    return f"{folder}/.podsize-chart-{name}.yaml"


def plugin_text(plugins: list[Any]) -> str:
    return "\n---\n".join(json.dumps(each, ensure_ascii=False) for each in plugins) + "\n"


def with_settings(settings: Json, extra: Json) -> Json:
    """Lists are appended to and mappings merged. An image or a count replaces its namesake."""
    merged = dict(settings)
    for field, value in extra.items():
        old = merged.get(field)
        if field in ("images", "replicas") and isinstance(old, list):
            named = {str(each.get("name")): each for each in old if isinstance(each, dict)}
            for each in value:
                named[each["name"]] = _over(named.get(each["name"], {}), each)
            merged[field] = list(named.values())
        elif isinstance(old, list) and isinstance(value, list):
            merged[field] = old + value
        elif isinstance(old, dict) and isinstance(value, dict):
            merged[field] = old | value
        else:
            merged[field] = value
    return merged


def _over(old: Json, new: Json) -> Json:
    """A tag and a digest both choose an image's version, so either replaces both."""
    version = {"newTag", "digest"}
    return {k: v for k, v in old.items() if not (k in version and version & new.keys())} | new


def ignored(path: str) -> UnavailableError:
    way_out = "Mend the source's ignore, sparseCheckout or recurseSubmodules, or .sourceignore."
    cause = "the build needs files that its source leaves out of the artifact"
    return UnavailableError(cause, way_out, as_typed(path), failure="files")


def _remote(url: str) -> UnavailableError:
    way_out = "Add --fetch, or commit a copy of it."
    return UnavailableError("a kustomization names a URL", way_out, without_credentials(url))
