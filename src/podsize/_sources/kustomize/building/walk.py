"""The walk through an overlay's kustomizations, which fills in its `Mirror`.

It goes on after a fault, so that the overlay's inputs are complete.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import dropwhile
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Document, Json, place_of, position_of
from podsize._sources.declarations.repositories import as_typed, without_credentials
from podsize._sources.kustomize.building.mirror import Mirror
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
    plugin_text,
    require_bounded,
    settings_of,
    texts_to_load,
    with_settings,
)
from podsize._sources.provenance import FieldRef, documents_of
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout, OutsideError, is_within
from podsize._system.programs import UnavailableError
from podsize._yaml.source import TextFile

MOST_DEPTH = 100
MOST_KUSTOMIZATIONS = 100_000
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]*://|git::|gh:|github\.com[:/]|[a-z][\w.-]*@[^/]+[:/]", re.I)


def mirror_of(
    folder: str,
    options: RenderOptions,
    declared_by: FieldRef | None = None,
    extra: Json | None = None,
    patch_list: FieldRef | None = None,
    is_ignored: Callable[[str], bool] = lambda path: False,
) -> Mirror:
    """Walk through an overlay. This renders nothing and never raises.

    `extra` has the fields that a deployer adds, whose patches are written at `patch_list`. A file
    that `is_ignored` is not there for the deployer. Without a kustomization, the manifests below
    the folder are built.
    """
    mirror = Mirror(folder, options, declared_by, extra, patch_list)
    _OverlayWalk(mirror, is_ignored).run()
    return mirror


def without_deployer(mirror: Mirror) -> Mirror:
    """Return the overlay as it builds alone. Of a deployer's fields, only components add files."""
    if "components" not in mirror.extra:
        return mirror
    options = mirror.options
    return options.memory.once((mirror_of, mirror), lambda: mirror_of(mirror.folder, options))


class _OverlayWalk:
    def __init__(self, mirror: Mirror, is_ignored: Callable[[str], bool]) -> None:
        self._mirror, self._is_ignored = mirror, is_ignored
        self._open: dict[str, str] = {}
        """These folders are being added, the outermost first. Each has its namespace."""
        self._documents: dict[str, Document] = {}
        """These are the kustomizations of the folders that were or are being added."""
        self._loads: dict[str, int] = {}
        """This counts the kustomizations that Kustomize loads for each folder."""

    def run(self) -> None:
        with self._noting_faults():
            self._add_top()

    @property
    def _checkout(self) -> Checkout:
        """It grows by each clone that holds a remote base."""
        return self._mirror.options.checkout

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except PodsizeError as error:
            self._mirror.faults.append(error)

    def _add_top(self) -> None:
        mirror = self._mirror
        mirror.top = top = self._real(mirror.top, mirror.folder, mirror.declared_by)
        mirror.looked_at.add(top)
        if not self._checkout.is_folder(top):
            raise mirror.declared_by.problem(f"there is no folder {mirror.folder}.")
        mirror.own = document = self._kustomization_in(top, mirror.declared_by, mirror.folder)
        if document and mirror.is_bare:
            mirror.declared_by = FieldRef(Document({}, document.file, position_of(document)))
        if document is None:
            names = [f"./{os.path.relpath(path, top)}" for path in self._gathered(top)]
            files = self._checkout.files_below(top)
            if not names and (found := list(files)) and all(map(self._is_ignored, found)):
                raise ignored(top)
            document = Document({"resources": names}, place_of(mirror.declared_by.document, ())[0])
        self._add(top, document, with_settings(settings_of(document), mirror.extra))

    def _gathered(self, folder: str) -> Iterator[str]:
        checkout = self._checkout
        self._mirror.looked_at.add(folder)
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
        """`typed` is the folder as the user spelt it.

        Messages use that, unless the file is a link.
        """
        mirror = self._mirror
        checkout, memory = self._checkout, mirror.options.memory
        files = kustomizations_in(folder, checkout)
        if files and all(map(self._is_ignored, files)):
            if not typed:  # It is still walked, so that its files are not counted by themselves.
                mirror.faults.append(ignored(folder))
            files = [] if typed else files
        if not files:
            mirror.looked_at.update(os.path.join(folder, name) for name in KUSTOMIZATION_FILES)
            return None
        real = self._real(files[0], as_typed(files[0]), place)
        mirror.looked_at.add(real)
        mirror.resources.add(os.path.dirname(real))  # Another folder, if this one is made of links.
        if len(files) > 1:
            cause = "Kustomize refuses a folder with several kustomization files. Keep one."
            mirror.faults.append(PodsizeError(f"{as_typed(folder)}: {cause}"))
        name = as_typed(real)
        if typed and real == files[0]:
            name = kustomizations_in(typed, checkout)[0]
        return memory.once(
            (kustomization_from, checkout, real, name),
            lambda: kustomization_from(checkout.read(name)),
        )

    def _add(self, folder: str, document: Document, settings: Json, loader: str = "") -> None:
        """If the folder yields the settings of plugins, paths in those start from `loader`."""
        mirror = self._mirror
        whole = FieldRef(document)
        self._open[folder], self._loads[folder] = str(field_in(whole, "namespace").value or ""), 1
        mirror.resources.add(folder)
        self._documents[folder] = document
        for field in (*OBJECT_LISTS, *PLUGIN_LISTS):
            if isinstance(entries := settings.get(field), list):
                start, settings[field] = folder if field in PLUGIN_LISTS else loader, []
                for index, entry in enumerate(entries):
                    with self._noting_faults():
                        place = field_in(whole, field).at(index)
                        settings[field] += self._entry(folder, entry, place, start)
        own = settings.get("namespace") or mirror.extra.get("namespace")
        namespace = str(own or self._namespace)
        for field in CHART_LISTS:
            if not isinstance(settings.pop(field, None), list | None):
                mirror.faults.append(field_in(whole, field).problem(f"{field} must be a list."))
            for entry in entries_in(whole, field):
                self._add_chart(folder, ListedChart(entry, document, namespace))
        self._add_named(folder, settings, whole)
        for _, name in texts_to_load(settings.get("secretGenerator")):
            path = os.path.normpath(os.path.join(folder, name))
            mirror.secret_files.add(mirror.files.get(path, ""))
        mirror.settings[folder], mirror.kustomizations[folder] = settings, document
        del self._open[folder]

    def _add_chart(self, folder: str, chart: ListedChart) -> None:
        index = sum(os.path.dirname(path) == folder for path in self._mirror.charts)
        self._mirror.charts[chart_file(folder, index)] = chart

    def _without_charts(self, plugins: list[Document], folder: str, loader: str) -> list[Any]:
        """A folder of plugins keeps its charts, as its patches may still change them."""
        for each in plugins:
            if is_chart_generator(each.data):
                chart = ListedChart(FieldRef(each), self._documents[loader])
                if loader == folder:
                    self._add_chart(folder, chart)
                else:
                    self._mirror.unpatched_charts.append((loader, chart))
        return [d.data for d in plugins if loader != folder or not is_chart_generator(d.data)]

    @property
    def _namespace(self) -> str:
        return next(filter(None, self._open.values()), "")

    def _entry(self, folder: str, entry: Any, place: FieldRef, loader: str) -> list[Any]:
        """Return what Kustomize gets for an entry. A plugin is written out as podsize read it."""
        mirror = self._mirror
        if not isinstance(entry, str):
            return [entry]
        if _REMOTE.match(entry):
            try:
                base = self._remote_base(entry)
            except UnavailableError as error:
                mirror.gaps.append(error)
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
            mirror.repeats |= real in mirror.resources
            mirror.resources.add(real)
            mirror.namespaces[path] = self._namespace
        if self._checkout.is_folder(real):
            self._add_folder(real, place, loader)
            self._loads[folder] += self._loads[real]
            if self._loads[folder] > MOST_KUSTOMIZATIONS:
                raise place.problem(f"this loads more than {MOST_KUSTOMIZATIONS:,} kustomizations.")
            if loader == folder:
                mirror.plugin_folders.append((real, loader))
            return [f"./{os.path.relpath(real, folder)}"]
        name = os.path.relpath(path, folder) if os.path.isabs(entry) else entry
        self._add_file(folder, name, place)
        if not self._checkout.is_file(real):
            mirror.looked_at.update(os.path.join(real, name) for name in KUSTOMIZATION_FILES)
        elif loader:
            source = self._checkout.read(as_typed(real))
            mirror.plugins[path] = self._without_charts(documents_of(source), folder, loader)
            self._add_named(loader, mirror.plugins[path], place)
        return [name]

    def _remote_base(self, url: str) -> str | None:
        """Return the folder that stands for a URL, or None if Kustomize is to download it."""
        from podsize._sources.declarations.clones import with_clone
        from podsize._sources.kustomize.building.remote_bases import local_base

        mirror = self._mirror
        if found := local_base(url, mirror.options):
            repository, path = found
            checkout = with_clone(repository, self._checkout)
            mirror.options = replace(mirror.options, checkout=checkout)
            return os.path.abspath(repository.path(path))
        if mirror.options.fetch and not url.lower().startswith("file:"):
            mirror.downloads = True
            return None
        raise _remote(url)

    def _add_folder(self, real: str, place: FieldRef, loader: str) -> None:
        if real in self._open:
            names = [*dropwhile(real.__ne__, self._open), real]
            raise place.problem(f"these form a cycle: {' -> '.join(map(as_typed, names))}.")
        if len(self._open) >= MOST_DEPTH:
            raise place.problem(f"kustomizations are nested deeper than {MOST_DEPTH}.")
        if (loader, real) not in self._mirror.seen:
            document = self._kustomization_in(real, place)
            if document is None:
                raise place.problem(f"the folder {as_typed(real)} has no kustomization.")
            self._add(real, document, settings_of(document), loader)
            self._mirror.seen.add((loader, real))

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
                    self._mirror.generator_files.add(os.path.normpath(os.path.join(folder, text)))

    def _add_file(self, folder: str, name: str, place: FieldRef, *, is_text: bool = False) -> None:
        """Kustomize takes a text that it cannot use for a path, so that must stay inside too."""
        mirror = self._mirror
        mirror.seen.add((folder, name))
        if _REMOTE.match(name) and "://" in name:
            if mirror.options.fetch:
                mirror.downloads = True
                return
            raise _remote(name)
        real = self._real(path := os.path.normpath(os.path.join(folder, name)), name, place)
        if os.path.isabs(name) or os.path.normpath(f".{folder}/{name}").startswith(".."):
            # Kustomize would look for it outside the scratch copy.
            raise place.problem(f"the path {shown(name)} starts at the root. Make it relative.")
        if not is_text:
            mirror.files[path] = real
            if self._is_ignored(path):
                mirror.faults.append(ignored(path))
            mirror.leaves_folders |= not is_within(real, folder)

    def _real(self, path: str, name: str, place: FieldRef) -> str:
        try:
            return self._checkout.real(path)
        except OutsideError as error:
            raise place.problem(str(error).replace(shown(path), shown(name))) from None


def chart_file(folder: str, name: object) -> str:
    """It stands for a chart's objects in the scratch copy."""
    return f"{folder}/.podsize-chart-{name}.yaml"


def ignored(path: str) -> UnavailableError:
    way_out = "Mend the source's ignore, sparseCheckout or recurseSubmodules, or .sourceignore."
    cause = "the build needs files that its source leaves out of the artifact"
    return UnavailableError(cause, way_out, as_typed(path), failure="files")


def _remote(url: str) -> UnavailableError:
    way_out = "Add --fetch, or commit a copy of it."
    return UnavailableError("a kustomization names a URL", way_out, without_credentials(url))
