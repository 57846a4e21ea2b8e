"""Building a mirror, and finding out which file each object came from."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import deepcopy
from functools import cached_property, partial
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.declarations.secrecy import masks_of
from podsize._sources.kustomize.building.charts import RenderedChart, chart_inputs, rendered_chart
from podsize._sources.kustomize.building.gaps import Gaps, missing_in
from podsize._sources.kustomize.building.mirror import Mirror, changes_path
from podsize._sources.kustomize.building.program import ANY_FILE, kustomize_program, run_kustomize
from podsize._sources.kustomize.building.walk import chart_file
from podsize._sources.kustomize.kustomization import (
    PATCH_LISTS,
    PLUGIN_LISTS,
    ListedChart,
    is_chart_generator,
    plugin_text,
    require_bounded,
    texts_to_load,
)
from podsize._sources.kustomize.origins import Origins, without_origin
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._system.printed import Printed, RenderJob, digest_of_files
from podsize._system.programs import BuildError, scratch_folder
from podsize._yaml.source import TextFile

_MAY_USE_SCHEMA = (*PLUGIN_LISTS, "patchesStrategicMerge", "openapi", "crds")
_FLUX_KINDS = ("HelmRelease", "Kustomization")
_NO_SCHEMA = ".podsize-schema.json"
_NO_CHARTS = "it has a chart for Kustomize to inflate, and Flux refuses that. Use a HelmRelease."
_MOST_TRACED_PATCHES = 12
"""Kustomize's time to note origins grows with the cube of a kustomization's patches."""
_CHANGES_IDENTITY = re.compile(r"\$patch|/metadata/name|/kind|allow(Name|Kind)Change")
# These search lower case. Each starts with fixed letters, which is many times faster.
_COPIES = rb"""replacements["']?:""", rb"""vars(?<!\wvars)["']?:""", rb"replacementtransformer"
_HAS_SECRET = rb"secretgenerator", rb"""kind["']?:\s*["']?secret\b"""
_HISTORY = ("metadata", "annotations", "alpha.config.kubernetes.io/transformations")
_CONTENT_HASH = re.compile(r"-[24-9bcdfghkmt]{10}\Z")


class OverlayBuilder:
    """It holds what the files hold, so it can still trace an object after a trial has ended."""

    def __init__(self, mirror: Mirror, *, renders_charts: bool = True) -> None:
        """Flux refuses an overlay that has charts."""
        self.mirror = mirror
        self.gaps = list(mirror.gaps)
        """These say why URLs and charts were left out."""
        self._settings = {folder: dict(each) for folder, each in mirror.settings.items()}
        self.charts: dict[str, RenderedChart] = {}
        if (mirror.charts or mirror.unpatched_charts) and not renders_charts:
            raise BuildError(f"{mirror.folder}: {_NO_CHARTS}")
        for path, chart in [*mirror.charts.items(), *self._patched_charts()]:
            folder, name = os.path.split(path)
            try:
                self.charts[path] = rendered_chart(chart, mirror.options)
            except PodsizeError as error:
                self.gaps.append(error)
                continue
            if isinstance(resources := self._settings[folder].get("resources") or [], list):
                self._settings[folder]["resources"] = [*resources, name]

    def _patched_charts(self) -> Iterator[tuple[str, ListedChart]]:
        """Build each folder of plugins that holds charts, and list its other plugins instead."""
        mirror, listing = self.mirror, dict(self.mirror.unpatched_charts)
        if mirror.faults or not listing:
            return
        with self.written({}) as top:
            scratch = top.removesuffix(mirror.top)
            folders = [each for each in mirror.plugin_folders if each[1] in listing]
            built = {each: self._kustomize(scratch + each[0]) for each in folders}
        for (folder, loader), documents in built.items():
            plugins, own = [each.data for each in documents], mirror.kustomizations[folder]
            entries = self._settings[loader].get("generators") or []
            if (name := f"./{os.path.relpath(folder, loader)}") in entries:
                rest = [plugin_text([each]) for each in plugins if not is_chart_generator(each)]
                self._settings[loader]["generators"] = [e for e in entries if e != name] + rest
            for index, data in enumerate(filter(is_chart_generator, plugins)):
                entry = FieldRef(Document(data, own.file, WrittenAt(FieldRef(own))))
                chart = listing[loader]._replace(entry=entry)
                if not mirror.inputs.issuperset(chart_inputs(chart, mirror.options)):
                    raise changes_path(folder)
                yield chart_file(loader, f"{list(built).index((folder, loader))}-{index}"), chart

    @cached_property
    def _missing(self) -> Gaps:
        return Gaps(self.sources)

    @cached_property
    def sources(self) -> dict[str, TextFile]:
        """This gives each file that is there, by the path that names it."""
        mirror, checkout = self.mirror, self.mirror.options.checkout
        if mirror.faults:
            raise mirror.faults[0]
        names = {path: as_typed(real) for path, real in mirror.files.items()}
        memory = mirror.options.memory

        def count(source: TextFile) -> None:
            memory.growth.add(source.name, require_bounded(source))

        found = {p: checkout.read(name) for p, name in names.items() if checkout.is_file(name)}
        for path, source in found.items():
            if path not in mirror.generator_files or mirror.files[path] in mirror.resources:
                memory.once((require_bounded, source.name, source.text), partial(count, source))
        return found

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.mirror, self.sources, self.charts)

    def built(self, replaced: Mapping[str, str]) -> list[Printed]:
        """Return the objects as Kustomize prints them.

        `replaced` has other texts for some files.
        """
        built = self._run(self._settings, replaced)
        return [replace(each, data=_without_history(each.data)) for each in built]

    def traced(self, replaced: Mapping[str, str]) -> list[tuple[Document, str]]:
        """Return each object with the way back to its files, and its text if that has variables."""
        settings = {folder: self._with_few_patches(folder) for folder in self._settings}
        built: list[Printed] = []
        noted: list[Printed] = []
        if settings != self._settings:
            built = self.built(replaced)
            with suppress(BuildError):  # A replacement may need a field that a patch adds.
                noted = self._noted(settings, replaced)
        if not noted or list(map(_lasting_name, noted)) != list(map(_lasting_name, built)):
            built = noted = self._noted(self._settings, replaced)
        found = []
        for each, note in zip(built, noted, strict=True):
            without_origin(data := _with_own_metadata(each.data))
            origin = without_origin(_with_own_metadata(note.data))
            found.append((self.origins.trace(data, origin), each.text))
        return found

    def _noted(self, settings: Mapping[str, Json], replaced: Mapping[str, str]) -> list[Printed]:
        option = {"buildMetadata": ["originAnnotations"]}
        return self._run({folder: each | option for folder, each in settings.items()}, replaced)

    def _with_few_patches(self, folder: str) -> Json:
        """Of many patches, only those that rename or remove an object matter for its origin."""
        settings, kept, count = self._settings[folder], dict[str, list[Any]](), 0
        for field in (*PATCH_LISTS, "transformers"):
            for entry in settings[field] if isinstance(settings.get(field), list) else ():
                names = (text for _, text in texts_to_load({"paths": [entry]}))
                paths = [os.path.normpath(os.path.join(folder, name)) for name in names]
                texts = [str(entry), *(self.sources[p].text for p in paths if p in self.sources)]
                plugins = [each for path in paths for each in self.mirror.plugins.get(path, ())]
                is_patch = field in PATCH_LISTS or (plugins and all(map(_is_inline_patch, plugins)))
                matters = not is_patch or any(map(_CHANGES_IDENTITY.search, texts))
                kept.setdefault(field, []).extend([entry] if matters else [])
                count += 0 if matters else len(plugins) or 1
        return settings | kept if count > _MOST_TRACED_PATCHES else settings

    def _run(self, settings: Mapping[str, Json], replaced: Mapping[str, str]) -> list[Printed]:
        top = self.mirror.top
        if settings.get(top) and not self._needs_schema():
            replaced = {**replaced, _NO_SCHEMA: '{"definitions": {}}'}
            settings = {**settings, top: settings[top] | {"openapi": {"path": _NO_SCHEMA}}}
        while True:
            printed = self._rendered(files := self._files(settings, replaced))
            if not (missing := printed and printed[0].error):
                return printed
            if not (self.gaps and self._missing.learn(missing)):
                return self._build(files)  # This raises with Kustomize's whole message.

    def _build(self, files: Mapping[str, bytes]) -> list[Printed]:
        with self._written(files) as folder:
            return self._kustomize(folder)

    def _rendered(self, files: Mapping[str, bytes]) -> list[Printed]:
        """If a base is left out, the cache also keeps which objects Kustomize then misses."""
        mirror, top = self.mirror, self.mirror.top

        def run() -> list[Printed]:
            try:
                return self._build(files)
            except BuildError as error:
                if not (missing := self.gaps and missing_in(error)):
                    raise
                return [Printed({}, error=missing)]

        # Files are named from the top, so that a copy of the overlay elsewhere is the same.
        digests = [(os.path.relpath(p, top), sha256(each).digest()) for p, each in files.items()]
        inputs = digest_of_files(sorted(digests))
        job = RenderJob(
            inputs=lambda: inputs,
            run=run,
            version=lambda: kustomize_program(mirror.folder).version,
            may_be_kept=self._may_be_kept(files),
        )
        return mirror.options.memory.rendered(job)

    def _may_be_kept(self, files: Mapping[str, bytes]) -> bool:
        """A replacement can copy any part of a Secret, even of one that the build then drops."""
        text = b"\n".join(files.values()).lower()
        copies = all(any(re.search(p, text) for p in each) for each in (_COPIES, _HAS_SECRET))
        is_secret = masks_of(self.mirror.declared_by.document)
        return not (copies or is_secret or self.mirror.downloads)

    def written(self, replaced: Mapping[str, str]) -> AbstractContextManager[str]:
        """Give a scratch copy of the overlay, for a program that runs Kustomize by itself."""
        return self._written(self._files(self._settings, replaced))

    def _files(self, settings: Mapping[str, Json], replaced: Mapping[str, str]) -> dict[str, bytes]:
        files = {path: source.encode(source.text) for path, source in self.sources.items()}
        texts = {
            path: plugin_text(self._missing.plugins(os.path.dirname(path), plugins))
            for path, plugins in self.mirror.plugins.items()
        }
        texts |= {path: chart.text for path, chart in self.charts.items()}
        texts |= {f"{self.mirror.top}/{name}": text for name, text in replaced.items()}
        for folder, each in settings.items():
            kept = self._missing.settings(folder, each)
            texts[f"{folder}/kustomization.yaml"] = json.dumps(kept, ensure_ascii=False)
        return files | {path: text.encode(errors="surrogateescape") for path, text in texts.items()}

    @contextmanager
    def _written(self, files: Mapping[str, bytes]) -> Iterator[str]:
        with scratch_folder(self.mirror.folder) as scratch:
            for path, content in files.items():
                os.makedirs(os.path.dirname(scratch + path), exist_ok=True)
                with open(scratch + path, "xb") as stream:
                    stream.write(content)
            for folder, loader in self.mirror.plugin_folders:
                plugins = [each.data for each in self._kustomize(scratch + folder)]
                self.mirror.require_known(plugins, folder, loader)
            yield scratch + self.mirror.top

    def _kustomize(self, folder: str) -> list[Printed]:
        offline = not self.mirror.options.fetch
        return run_kustomize(self.mirror.folder, folder, ANY_FILE, offline=offline)

    def _needs_schema(self) -> bool:
        """Loading Kubernetes' schema takes most of a small build. Flux's kinds are not in it."""
        return self.mirror.options.fetch or any(
            any(settings.get(field) for field in _MAY_USE_SCHEMA)
            or not isinstance(patches := settings.get("patches") or [], list)
            or any(dig(patch, ("target", "kind")) not in _FLUX_KINDS for patch in patches)
            for settings in self._settings.values()
        )


def _is_inline_patch(plugin: Any) -> bool:
    return bool(dig(plugin, ("kind",)) == "PatchTransformer" and dig(plugin, ("patch",)))


def _lasting_name(document: Printed) -> tuple[object, ...]:
    """A generated ConfigMap's name changes with its content."""
    name, namespace = (dig(document.data, ("metadata", key)) for key in ("name", "namespace"))
    return document.data.get("kind"), namespace, _CONTENT_HASH.sub("", str(name))


def _without_history(data: Json) -> Json:
    """The list of the transformers that ran would change with every patch of podsize's."""
    return apply_edits(data, [Edit(_HISTORY, None)]) if dig(data, _HISTORY) else data


def _with_own_metadata(data: Json) -> Json:
    """Copy the metadata, as the caller takes the origin out and the build may be shared."""
    return data | {"metadata": deepcopy(data["metadata"])} if "metadata" in data else data
