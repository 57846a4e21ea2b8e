"""A kustomization as Kustomize reads it: which fields name files, and which hold YAML as text."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig
from podsize._sources.provenance import FieldRef, documents_of
from podsize._yaml.source import TextFile, parse

OBJECT_LISTS = ("resources", "bases", "components")
PLUGIN_LISTS = ("generators", "transformers", "validators")
PATCH_LISTS = ("patchesStrategicMerge", "patches", "patchesJson6902")
"""They are in the order in which they apply."""
CHART_LISTS = ("helmCharts", "helmChartInflationGenerator")
"""The second is the older form of the first."""
_OTHER_FIELDS = ("kind", "namespace", "namePrefix", "nameSuffix", "images", "replicas", "labels")
_SPELLINGS = {
    name.casefold(): name
    for name in (
        *(*OBJECT_LISTS, *PLUGIN_LISTS, *PATCH_LISTS, *_OTHER_FIELDS, "commonLabels", "crds"),
        *("commonAnnotations", *CHART_LISTS, "secretGenerator", "openapi", "buildMetadata"),
    )
}
PATH_OR_TEXT = ("patchesstrategicmerge", "paths")
YAML_TEXTS = ("patch", "patches", "jsonop")
GENERATOR_FILES = ("files", "envs", "env")
_PATHS = ("path", "crds", "configurations", "targetfilepath", *GENERATOR_FILES, *PATH_OR_TEXT)
_HOLD_NO_PATHS = ("fieldspecs", "fields", "labels", "commonlabels", "commonannotations", "options")
_HOLD_CHARTS = (*map(str.casefold, CHART_LISTS), "valuesinline")
_ANCHOR, _ALIAS = (re.compile(rf"{mark}([\w-]+|\S)", re.ASCII) for mark in ("&", r"\*"))


class ListedChart(NamedTuple):
    """This is an entry of `helmCharts`, or a HelmChartInflationGenerator."""

    entry: FieldRef
    kustomization: Document
    """Its paths start from this file's folder."""
    namespace: str = ""
    """The kustomizations pass this namespace on to it. A generator gets none."""


def is_chart_generator(plugin: Any) -> bool:
    kind = dig(plugin, ("apiVersion",)), dig(plugin, ("kind",))
    return kind == ("builtin", "HelmChartInflationGenerator")


def kustomization_from(source: TextFile) -> Document:
    document = next(iter(documents_of(source)), Document({}, source.name))
    value: Any = document.data
    if not isinstance(value, dict):
        raise PodsizeError(f"{source.name}: a kustomization must be a mapping.")
    return document


def settings_of(kustomization: Document) -> Json:
    """Return its fields. Those that podsize looks at get their usual spelling."""
    data = kustomization.data
    return {_SPELLINGS.get(key.casefold(), key): data[key] for key in sorted(data, key=str)}


def field_in(mapping: FieldRef, name: str) -> FieldRef:
    """Kustomize reads a key in any letter case. Of several, the last in the alphabet wins."""
    keys = value if isinstance(value := mapping.value, dict) else ()
    return mapping.at(max((k for k in keys if k.casefold() == name.casefold()), default=name))


def entries_in(mapping: FieldRef, name: str) -> list[FieldRef]:
    listed = field_in(mapping, name)
    return list(map(listed.at, range(len(listed.value)))) if isinstance(listed.value, list) else []


def texts_to_load(value: Any) -> Iterator[tuple[str, str]]:
    """Yield each path and YAML text in a kustomization or a plugin, after its field's name."""
    if isinstance(value, list):
        for item in value:
            yield from texts_to_load(item)
    for key, child in value.items() if isinstance(value, dict) else ():
        if (field := key.casefold()) in (*_PATHS, *YAML_TEXTS):
            for text in child if isinstance(child, list) else [child]:
                if isinstance(text, str):
                    yield field, text.split("=", 1)[-1] if field == "files" else text
        if field not in (*_HOLD_NO_PATHS, "metadata", *_HOLD_CHARTS):
            yield from texts_to_load(child)


def is_inline(entry: str) -> bool:
    """Kustomize tries a plugin or a strategic merge patch as YAML, and then as a path."""
    return "\n" in entry or ": " in entry or entry.lstrip().startswith(("{", "["))


def require_bounded(source: TextFile) -> int:
    """Kustomize expands aliases without limit, so podsize first parses a text that has any.

    Return the size that they add.
    """
    anchors = set(_ANCHOR.findall(source.text))
    has_alias = anchors and not anchors.isdisjoint(_ALIAS.findall(source.text))
    return sum(excerpt.aliased for excerpt in parse(source)) if has_alias else 0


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
