"""The files that something would have been rendered from, had it been possible."""

import hashlib
import os
from collections.abc import Iterator

from podsize._environments.contents import Contents
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._model.results.comparison import Unrendered, UnusedValues
from podsize._model.results.uncounted import Uncounted
from podsize._model.values.keys import Key
from podsize._sources.declarations.declared import DeclaredSource, LeftOut
from podsize._sources.helm.source import CHART_FILE, ChartRef, other_values_files
from podsize._sources.helmfile.source import HelmfileRef, is_helmfile
from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.kustomize.source import OverlayRef
from podsize._sources.provenance import FieldRef, documents_of
from podsize._sources.source import RenderOptions, Source
from podsize._system.files import read_source


def unrendered_in(
    contents: Contents, reader: Reader, base: str
) -> dict[Key | str | None, Unrendered]:
    """By each entry's key or file. Names start from the folder `base`."""
    sources = {entry: source for source in contents.sources for entry in source.uncounted}
    refs = reader.refs() if sources else {}
    found: dict[Key | str | None, Unrendered] = {}
    for entry in contents.uncounted:
        source = sources.get(entry)
        paths = [] if entry.key or not entry.file else [entry.file]
        inputs: dict[str | None, object] = {}
        if ref := refs.get(source) if source else None:
            paths += reader.parts(ref)
            paths += ref.options.values if isinstance(ref, ChartRef) else ()
        if isinstance(ref, LeftOut) and ref.folder:  # Which values it takes is not known.
            paths += other_values_files(ref.folder)
        if source and os.path.isdir(source.path):
            paths.append(source.path)
        if release := _helmfile_release(entry, source):
            inputs[None], folder = release.value, os.path.dirname(release.document.file or "")
            names = possible_paths(dig(release.value, ("values",)))
            paths += (os.path.join(folder, name) for name in names)
        counted = {os.path.realpath(d.file) for d in (source.documents if source else ()) if d.file}
        files = {os.path.realpath(file) for path in paths for file in _files_of(path)}
        secret = {each for file in files for each in _secret_files(file)}
        for file in sorted(files - counted):
            content = _content_of(file)
            inputs[_place(file, base)] = _digest(content) if file in secret else content
        if earlier := found.get(entry.key or entry.file):
            inputs |= earlier.inputs
        found[entry.key or entry.file] = Unrendered(
            entry.key or _place(entry.file or ".", base), inputs
        )
    return found


def unused_values(reader: Reader, base: str) -> dict[Source, list[UnusedValues]]:
    """For each chart that got only its defaults, the values files in it that nothing uses."""
    refs = reader.refs()
    charts = {s: ref for s, ref in refs.items() if isinstance(ref, ChartRef)}
    used = {part for ref in refs.values() for part in reader.parts(ref)} if charts else set()
    return {
        source: [
            UnusedValues(_place(file, base), file, _content_of(file))
            for file in other_values_files(ref.folder)
            if os.path.realpath(file) not in used and not file.endswith(".podsize.yaml")
        ]
        for source, ref in charts.items()
        if not ref.options.values
    }


def _place(path: str, base: str) -> str:
    return os.path.relpath(os.path.realpath(path), os.path.realpath(base))


def _helmfile_release(entry: Uncounted, source: Source | None) -> FieldRef | None:
    """It is no object, so it is not among the manifests."""
    if entry.key and entry.key.group == "helmfile" and isinstance(source, DeclaredSource):
        return FieldRef(source.declared_by).written()
    return None


def _files_of(path: str) -> Iterator[str]:
    """Those that may hold sizes. A chart's templates and a folder's other files are left out."""
    if os.path.isfile(path):
        yield path
        parts = (
            HelmfileRef(path, RenderOptions()).parts()
            if is_helmfile(path, RenderOptions().checkout)
            else ()
        )
        yield from filter(os.path.isfile, parts)
    elif os.path.isfile(os.path.join(path, CHART_FILE)):
        yield from filter(os.path.isfile, [os.path.join(path, "values.yaml")])
    elif files := kustomizations_in(path, RenderOptions().checkout):
        yield from filter(os.path.isfile, OverlayRef(files[0]).inputs())


def _secret_files(file: str) -> set[str]:
    """If the file is a kustomization, give the real paths that it makes Secrets from."""
    is_kustomization = file in kustomizations_in(os.path.dirname(file), RenderOptions().checkout)
    return OverlayRef(file).mirror().secret_files if is_kustomization else set()


def possible_paths(value: object) -> Iterator[str]:
    """Every text that could be a path; generators write theirs as KEY=PATH."""
    if isinstance(value, str):
        yield from {value, value.rpartition("=")[2]}
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from possible_paths(child)


def _digest(value: object) -> str:
    """It tells whether a Secret changed, and holds no size that could be shown."""
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()


def _without_secrets(value: object) -> object:
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    if not isinstance(value, dict):
        return value
    if value.get("kind") == "Secret":
        return _digest(value)
    return {
        key: _digest(child) if key.casefold() == "secretgenerator" else _without_secrets(child)
        for key, child in value.items()
    }


def _content_of(file: str) -> object:
    """Its value, or a list if it has several. Text that is no YAML stays text."""
    try:
        source = read_source(file)
    except PodsizeError:
        return None
    try:
        values = [_without_secrets(document.data) for document in documents_of(source)]
    except PodsizeError:
        return source.text
    return values[0] if len(values) == 1 else values
