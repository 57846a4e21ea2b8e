"""Building a folder as Flux and Argo CD do: with more settings, offline, in its repository."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial

from msgspec import Struct

from podsize._model.errors import PodsizeError, cause_of
from podsize._model.objects.document import Document, Json, place_of, position_of
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.origins import Origins
from podsize._sources.kustomize.program import ANY_FILE, run_kustomize
from podsize._sources.kustomize.source import kustomizations_in
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions
from podsize._system.programs import scratch_folder
from podsize._system.run_cache import Memory
from podsize._yaml.dumping import dump_documents
from podsize._yaml.source import Place, TextFile

_FORGETFUL = Memory()


class Build(Struct, frozen=True):
    documents: list[Document]
    """Each leads back to the manifest or patch that sets a field."""
    texts: list[str]
    """The documents as Kustomize printed them."""
    gaps: list[PodsizeError]
    """Why URLs and charts were left out."""
    parts: set[str]
    """The real paths of the files and folders that were read."""


def mirror_of(
    folder: str,
    roots: Sequence[str],
    declared_by: FieldRef,
    extra: Json,
    *,
    is_ignored: Callable[[str], bool] = lambda path: False,
    fetch: bool = False,
    edited: Mapping[str, TextFile] = {},
    traced: bool = True,
    chart_options: RenderOptions | None = None,
) -> Mirror:
    """`extra` has a kustomization's fields. Nothing outside the real paths `roots` is read.

    Without a kustomization, the manifests below the folder are gathered, unless they are ignored.
    """
    real, mirror = os.path.realpath(folder), Mirror(folder, roots, declared_by, fetch=fetch)
    mirror.edited, mirror.traced, mirror.chart_options = edited, traced, chart_options
    same = partial(mirror_of, folder, roots, declared_by, extra, is_ignored=is_ignored, fetch=fetch)
    mirror.again = lambda more: same(
        edited={**edited, **more}, traced=False, chart_options=chart_options
    )
    try:
        if not os.path.isdir(real):
            raise declared_by.problem(f"there is no folder {folder}.")
        top = mirror.kustomization_in(real, declared_by)
        if top is None:
            names = [f"./{os.path.relpath(path, real)}" for path in _gathered(real, is_ignored)]
            top = Document({"resources": names}, place_of(declared_by.document, ())[0])
        settings = with_settings(top.data, extra)
        if traced:
            settings["buildMetadata"] = ["originAnnotations"]
        mirror.add(real, top, settings)
    except PodsizeError as error:
        mirror.fault = error
    except OSError as error:
        mirror.fault = PodsizeError(f"{error.filename}: {cause_of(error)}.")
    return mirror


def build_mirror(
    mirror: Mirror, patches: Sequence[FieldRef] = (), memory: Memory = _FORGETFUL
) -> Build:
    """`patches` are where those of the extra settings are written."""

    def build() -> list[Document]:
        with mirror.written() as folder:
            return run_kustomize(mirror.folder, folder, ANY_FILE, offline=not mirror.fetch)

    built = memory.rendered(lambda: mirror.inputs(memory), build)
    origins = Origins(mirror, patches)
    documents = [origins.trace(_with_own_metadata(each.data)) for each in built]
    return Build(documents, list(map(_text_of, built)), mirror.gaps, mirror.parts)


def _with_own_metadata(data: Json) -> Json:
    """Its origin is taken out later, and the build may be shared."""
    return data | {"metadata": deepcopy(data["metadata"])} if "metadata" in data else data


def build_objects(objects: Sequence[Json], subject: str, settings: Json) -> list[Json]:
    """Apply a kustomization's patches and images to objects that are in no file."""
    with scratch_folder(subject) as scratch:
        contents = {
            "objects": objects,
            "kustomization": [settings | {"resources": ["objects.yaml"]}],
        }
        for name, content in contents.items():
            with open(f"{scratch}/{name}.yaml", "x", encoding="utf-8") as stream:
                stream.write(dump_documents(content))
        return [each.data for each in run_kustomize(subject, scratch, offline=True)]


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


def _gathered(folder: str, is_ignored: Callable[[str], bool]) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if is_ignored(entry.path):
            continue
        if not entry.is_dir():
            if entry.name.endswith((".yaml", ".yml")):
                yield entry.path
        elif kustomizations_in(entry.path):
            yield entry.path
        elif not entry.is_symlink():
            yield from _gathered(entry.path, is_ignored)


def _text_of(document: Document) -> str:
    place = position_of(document)
    assert isinstance(place, Place)
    return place.excerpt.source.text[place.excerpt.start : place.excerpt.end]
