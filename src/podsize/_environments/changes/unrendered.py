"""The files that something would have been rendered from, had it been possible."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from podsize._environments.contents import Contents
from podsize._environments.finding.scan import find_sources
from podsize._environments.reading import Search
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._model.results.comparison import Unrendered
from podsize._model.values.keys import Key
from podsize._sources.helm.source import CHART_FILE
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES
from podsize._sources.kustomize.source import OverlayRef
from podsize._sources.provenance import FieldRef, documents_of
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout

OTHER_LANGUAGES = "toml|env|properties|jsonnet|libsonnet|cue|dhall|nix|pkl|k|star|tf|tfvars|hcl"
_OTHER_LANGUAGE = re.compile(rf"\.({OTHER_LANGUAGES})$", re.IGNORECASE)
CHART_CODE = re.compile(r"templates/|crds/|charts/|Chart\.|.*(?<!\.yaml)(?<!\.yml)$")


def unrendered_in(contents: Contents, search: Search) -> dict[Key | str | None, Unrendered]:
    """Return them by each entry's key or file. Names start from the search's base folder."""
    sources = {entry: source for source in contents.sources for entry in source.uncounted}
    checkout, found = search.checkout, dict[Key | str | None, Unrendered]()
    for entry in contents.uncounted:
        source = sources.get(entry)
        paths = [] if entry.key or not entry.file else [entry.file]
        paths += search.reader.inputs(source.ref) if source else _inputs_at(paths, search)
        inputs: dict[str | None, object] = {}
        if entry.key and entry.key.group == "helmfile" and source and source.declared_by:
            # A helmfile's release is no object, so it is not among the manifests.
            release = FieldRef(source.declared_by).written()
            inputs[None], folder = release.value, os.path.dirname(release.document.file or "")
            names = possible_paths(dig(release.value, ("values",)))
            # Until the helmfile is run, each release has the inputs of all.
            own = checkout.resolved(release.document.file or "")
            paths = [path for path in paths if source.ref.runs_program and path != own]
            paths += (os.path.join(folder, name) for name in names)
        counted = (each.file for each in (source.documents if source else ()) if each.file)
        if entry.line and not entry.key:  # Only a part of that file was counted.
            counted = (file for file in counted if file != entry.file)
        files = _files_with_sizes(paths, checkout)
        secret = {each for file in files for each in _secret_files(file, checkout)}
        for file in sorted(files.difference(map(checkout.resolved, counted))):
            content = content_of(file, checkout)
            inputs[place_from_base(file, search)] = _digest(content) if file in secret else content
        if earlier := found.get(entry.key or entry.file):
            inputs |= earlier.inputs
        name = entry.key or place_from_base(entry.file or ".", search)
        found[entry.key or entry.file] = Unrendered(name, inputs)
    return found


def place_from_base(path: str, search: Search) -> str:
    return os.path.relpath(*map(search.checkout.resolved, (path, search.base or ".")))


def _inputs_at(paths: Sequence[str], search: Search) -> Iterable[str]:
    """What nothing has read, such as an unused overlay, has no source to ask."""
    options = RenderOptions(memory=search.memory, checkout=search.checkout)
    return search.reader.readers(find_sources(paths, options).sources.values())


def _files_with_sizes(paths: Iterable[str], checkout: Checkout) -> set[str]:
    """Of a chart's own files, only its values are kept."""
    files = {checkout.real(p) for p in filter(checkout.holds, paths) if checkout.is_file(p)}
    charts = [file.removesuffix(CHART_FILE) for file in files if file.endswith(f"/{CHART_FILE}")]
    code = (f for c in charts for f in files if f.startswith(c) and CHART_CODE.match(f, len(c)))
    return files - set(code)


def _secret_files(file: str, checkout: Checkout) -> set[str]:
    """If the file is a kustomization, give the real paths that it makes Secrets from."""
    if os.path.basename(file) not in KUSTOMIZATION_FILES:
        return set()
    return OverlayRef(file, RenderOptions(checkout=checkout)).mirror().secret_files


def possible_paths(value: object) -> Iterator[str]:
    """Find every text that could be a path. Generators write theirs as KEY=PATH."""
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


def content_of(file: str, checkout: Checkout) -> object:
    """Return its value, or a list if it has several. Text that is no YAML stays text."""
    try:
        source = checkout.read(file)
    except PodsizeError:
        return None
    if _OTHER_LANGUAGE.search(file):
        return source.text  # It may pass for YAML by chance, with another meaning.
    try:
        values = [_without_secrets(document.data) for document in documents_of(source)]
    except PodsizeError:
        return source.text
    return values[0] if len(values) == 1 else values
