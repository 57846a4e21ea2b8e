"""Filling an ApplicationSet's templates with parameters, in either syntax.

Argo CD fills each text by itself, mapping keys too. Its Go templates have Sprig's functions, and
so have Helm's, which likewise lack those that read the environment or the network. So each text
that is more than a plain lookup becomes a file of a scratch chart, and one `helm template` fills
them all, for every set of parameters.
"""

import json
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Json, dig
from podsize._model.values.keys import Path
from podsize._system.programs import (
    BuildError,
    UnavailableError,
    build_documents,
    one_line,
    scratch_folder,
)
from podsize._yaml.growth import NODE, Grow, size_of

_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_FIELDS = r"((?:\.[A-Za-z_]\w*)+)"
_LOOKUP = re.compile(rf"\s*(?:{_FIELDS}|index +{_FIELDS} +(0|[1-9][0-9]{{0,3}}))\s*", re.ASCII)
_QUOTED_OR_NORMALIZE = re.compile(r'("(?:\\.|[^"\\])*"|`[^`]*`)|(?<![\w.$])normalize\b')
_NO_VALUE = "<no value>"
_HELM_PLACE = re.compile(r'.*(?:texts/templates/\w+\.\w+[:\d"]*\)?:?|executing "[^"]*" at)\s*')
_CHART = {
    "Chart.yaml": "{apiVersion: v2, name: texts, version: 0.0.0}",
    "templates/_normalize.tpl": """{{ define "normalize" -}}
        {{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
    {{- end }}""",
    "templates/filled.yaml": """{{- $filled := list }}
        {{- range fromJsonArray (.Files.Get "jobs.json") }}
        {{- $filled = append $filled (include .file .parameters) }}
        {{- end }}
        {{- dict "apiVersion" "v1" "kind" "Filled" "texts" $filled | toJson }}""",
}


class Syntax(Struct, frozen=True):
    grow: Grow
    is_go: bool = False
    refuses_missing: bool = False
    """The option `missingkey=error`."""

    def fill(self, template: Any, parameters: Sequence[Json]) -> list[Any]:
        """One copy of the template for each set of parameters."""
        _count_copies(template, parameters, self.grow)
        texts = list(dict.fromkeys(text for text in _texts_in(template) if "{{" in text))
        short = _looked_up if self.is_go else _substituted
        filled = [{text: short(text, each) for text in texts} for each in parameters]
        left = [(i, text) for i, each in enumerate(filled) for text in texts if each[text] is None]
        jobs = [(text, parameters[index]) for index, text in left]
        for (index, text), result in zip(left, _by_helm(jobs) if jobs else (), strict=True):
            if self.refuses_missing and _NO_VALUE in result:
                raise PodsizeError(f"{shown(text)} uses a parameter that is not set.")
            self.grow(len(result))
            filled[index][text] = result
        return [_replaced(template, each.get) for each in filled]


def normalized(name: str) -> str:
    """As Argo CD makes a name fit for DNS."""
    return re.sub("[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def flattened(value: Any, prefix: str = "") -> dict[str, str]:
    """Each leaf as Go prints it, under its steps joined with dots."""
    if not isinstance(value, dict | list):
        return {prefix[:-1]: _as_go_prints(value)}
    flat: dict[str, str] = {}
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        flat |= flattened(child, f"{prefix}{step}.")
    return flat


def _count_copies(template: Any, parameters: Sequence[Json], grow: Grow) -> None:
    """Add the size of all copies, as far as plain lookups make them, before any is made."""
    tags = Counter(tag.strip() for text in _texts_in(template) for tag in _TAG.findall(text))
    paths = {tag: _path_of(tag) or (tag,) for tag in tags}
    grow((size_of(template) + NODE * len(tags)) * len(parameters))
    for each in parameters:
        grow(sum(n * len(str(dig(each, paths[tag], ""))) for tag, n in tags.items()))


def _as_go_prints(value: object) -> str:
    if value is None or isinstance(value, bool):
        return {None: "<nil>", True: "true", False: "false"}[value]
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts_in(child)


def _replaced(value: Any, text_for: Callable[[str, str], str | None]) -> Any:
    if isinstance(value, dict):
        return {_replaced(key, text_for): _replaced(each, text_for) for key, each in value.items()}
    if isinstance(value, list):
        return [_replaced(each, text_for) for each in value]
    return text_for(value, value) if isinstance(value, str) else value


def _substituted(text: str, parameters: Json) -> str:
    """The older syntax leaves a tag as it is, unless it names a text."""

    def value_of(tag: re.Match[str]) -> str:
        value = parameters.get(tag[1].strip())
        return value if isinstance(value, str) else tag[0]

    return _TAG.sub(value_of, text)


def _looked_up(text: str, parameters: Json) -> str | None:
    """None unless every action only looks up a text. Most do, and those need no Helm."""
    pieces = _TAG.split(text)
    for index in range(1, len(pieces), 2):
        path = _path_of(pieces[index])
        value = dig(parameters, path) if path else None
        if not isinstance(value, str):
            return None
        pieces[index] = value
    return None if "{{" in _TAG.sub("", text) else "".join(pieces)


def _path_of(action: str) -> Path:
    """Empty unless it is a plain lookup."""
    if not (found := _LOOKUP.fullmatch(action)):
        return ()
    fields = (found[1] or found[2]).split(".")[1:]
    return (*fields, int(found[3])) if found[3] else tuple(fields)


def _by_helm(jobs: Sequence[tuple[str, Json]]) -> list[str]:
    cause, helm = "a Go template could not be evaluated", shutil.which("helm")
    if helm is None:
        raise UnavailableError(
            cause, "Install helm, which evaluates it.", shown(jobs[0][0]), failure="tools"
        )
    texts = dict.fromkeys(text for text, _ in jobs)
    names = {text: f"templates/_{index}.tpl" for index, text in enumerate(texts)}
    listed = [{"file": f"texts/{names[text]}", "parameters": each} for text, each in jobs]
    files = _CHART | {"jobs.json": json.dumps(listed)}
    files |= {name: _TAG.sub(_in_helms_terms, text) for text, name in names.items()}
    with scratch_folder("the template") as chart:
        os.mkdir(os.path.join(chart, "templates"))
        for name, content in files.items():
            with open(os.path.join(chart, name), "x", encoding="utf-8", newline="") as stream:
                stream.write(content)
        try:
            (output,) = build_documents("the template", "helm template", [helm, "template", chart])
        except BuildError as error:
            way_out = "Mend it, or plan the output of argocd appset generate -o yaml."
            detail = _HELM_PLACE.sub("", one_line(error))
            raise UnavailableError(cause, way_out, detail, failure="files") from None
    return list(output.data["texts"])


def _in_helms_terms(action: re.Match[str]) -> str:
    """Helm lacks Argo CD's function `normalize`."""
    return _QUOTED_OR_NORMALIZE.sub(lambda word: word[1] or 'include "normalize"', action[0])
