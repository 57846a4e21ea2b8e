"""Evaluating an ApplicationSet's Go templates with Helm.

Both programs have Go's templates and Sprig's functions, without those that read the environment.
They differ in a few functions, and in what a missing key yields. So each text is reworded to mean
for Helm what it means for Argo CD, and becomes a file of a scratch chart. One `helm template` then
fills them all, for every set of parameters.
"""

import json
import os
import re
import shutil
from collections.abc import Sequence
from functools import partial

from podsize._model.errors import shown
from podsize._model.objects.document import Json, dig
from podsize._sources.argocd.refusals import RefusedError
from podsize._system.programs import (
    BuildError,
    UnavailableError,
    build_documents,
    one_line,
    scratch_folder,
)

_QUOTED = r""""(?:\\.|[^"\\])*+"|`[^`]*+`|'(?:\\.|[^'\\])*+'|/\*.*?\*/"""
_ACTION = re.compile(rf"\{{\{{(?:{_QUOTED}|[^}}]|\}}(?!\}}))*+(?:\}}\}})?", re.DOTALL)
_CHAIN = r"(?<![\w.)$])(?P<start>\$\w*)?(?P<fields>(?:\.[^\W\d]\w*)+)"
_TOKEN = re.compile(
    rf"{_QUOTED}|{_CHAIN}|(?<![\w.$])(?P<word>[A-Za-z]\w*)|[()|]|(?:\s-)?\}}\}}", re.DOTALL
)
_INDEXED = re.compile(r'\s+\$?((?:\.\w+)+)\s+"[^"]*"\s*(?:[|)]|-?\}\})')
_HAS_ARGUMENTS = re.compile(r"\s+[^\s|)}-]")
_HELM_ONLY = re.compile(
    "required|include|tpl|lookup|getHostByName|toToml|mustToToml|fromToml|toYamlPretty|mustToYaml"
    "|fromJsonArray|mustToDuration|duration(?!Round$)[A-Z][A-Za-z]+"
)
# For each of Argo CD's functions: what stands in its place, and what follows its arguments.
_FUNCTIONS = {
    "normalize": ('include "normalize"', ""),
    "slugify": ("list", ' | include "slugify"'),
    "fromYaml": ('include "mapping"', " | fromYaml"),
    "fromYamlArray": ('include "list"', " | fromYamlArray"),
    "fromJson": ("mustFromJson", ""),
}
_MISSING = re.compile(r"no parameter (\w+)")
# Argo CD may pass where the reworded text fails in these ways.
_UNSURE = re.compile("nil pointer evaluating|mustFromJson")
_HELM_PLACE = re.compile(r'.*(?:texts/templates/\w+\.\w+[:\d"]*\)?:?|executing "[^"]*" at)\s*')
_CHART = {
    "Chart.yaml": "{apiVersion: v2, name: texts, version: 0.0.0}",
    "templates/_functions.tpl": """
    {{- define "normalize" -}}
        {{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
    {{- end }}
    {{- define "slugify" }}
        {{- $most := gt (len .) 1 | ternary (first .) 50 }}
        {{- $atWord := or (lt (len .) 3) (index . 1) }}
        {{- $name := include "normalize" (last .) }}
        {{- if not $atWord }}{{ $name = trunc $most $name }}{{ end }}
        {{- $name = regexReplaceAll "[-.]+" $name "-" | trimAll "-" }}
        {{- if and $atWord (gt $most 0) (gt (len $name) $most) }}
            {{- $name = regexReplaceAll "-[^-]*$" (trunc (add1 $most | int) $name) "" }}
            {{- $name = trunc $most $name }}
        {{- end }}
        {{- $name }}
    {{- end }}
    {{- define "parsed" }}
        {{- if regexMatch "^error (converting YAML|unmarshaling JSON)" (toString .) }}
            {{- fail . }}
        {{- end }}
    {{- end }}
    {{- define "mapping" }}{{ include "parsed" (fromYaml .).Error }}{{ . }}{{ end }}
    {{- define "list" }}{{ include "parsed" (fromYamlArray . | first) }}{{ . }}{{ end }}""",
    "templates/filled.yaml": """{{- $filled := list }}
        {{- range fromJsonArray (.Files.Get "jobs.json") }}
        {{- $filled = append $filled (include .file .parameters) }}
        {{- end }}
        {{- dict "apiVersion" "v1" "kind" "Filled" "texts" $filled | toJson }}""",
}


class TextMap(dict[str, str]):
    """Argo CD types these parameters as texts, so `index` gives "" for a key that they lack."""


class MissingKeyError(RefusedError):
    def __init__(self, text: str, complaint: str = "is a parameter that is not set") -> None:
        way_out = "Set it for every Application, or give it a default with dig."
        super().__init__(f"{shown(text)} {complaint}", way_out)


def evaluated(jobs: Sequence[tuple[str, Json]], missing_key: str) -> list[str]:
    """Fill each text with its parameters."""
    if not jobs:
        return []
    texts = [_ACTION.sub(partial(_reworded, each, missing_key), text) for text, each in jobs]
    cause, helm = "a Go template could not be evaluated", shutil.which("helm")
    if helm is None:
        raise UnavailableError(
            cause, "Install helm, which evaluates it.", shown(jobs[0][0]), failure="tools"
        )
    names = {text: f"templates/_{index}.tpl" for index, text in enumerate(dict.fromkeys(texts))}
    listed = [
        {"file": f"texts/{names[text]}", "parameters": each}
        for text, (_, each) in zip(texts, jobs, strict=True)
    ]
    files = _CHART | {"jobs.json": json.dumps(listed)} | {n: text for text, n in names.items()}
    with scratch_folder("the template") as chart:
        os.mkdir(os.path.join(chart, "templates"))
        for name, content in files.items():
            with open(os.path.join(chart, name), "x", encoding="utf-8", newline="") as stream:
                stream.write(content)
        try:
            (output,) = build_documents("the template", "helm template", [helm, "template", chart])
        except BuildError as error:
            whole = " ".join(line.strip() for line in error.args)
            detail = one_line(BuildError(_HELM_PLACE.sub("", whole)))
            if missing := _MISSING.fullmatch(detail):
                raise MissingKeyError(missing[1]) from None
            if _HELM_PLACE.match(whole) and not _UNSURE.search(detail):
                raise RefusedError(f"a Go template fails ({detail})") from None
            way_out = "Plan the output of argocd appset generate -o yaml."
            raise UnavailableError(cause, way_out, detail, failure="files") from None
    return list(output.data["texts"])


def _reworded(parameters: Json, missing_key: str, action: re.Match[str]) -> str:
    text = action[0]
    endings = [""]  # For each open bracket, this is what must follow its present command.

    def token(found: re.Match[str]) -> str:
        word, rest = found["word"], found.end()
        if found["fields"]:
            keys = found["fields"].split(".")[1:]
            is_method = keys[-1][0].isupper() and _HAS_ARGUMENTS.match(text, rest)
            return found[0] if is_method else _lookup(found["start"] or "", keys, missing_key)
        if word and _HELM_ONLY.fullmatch(word):
            raise RefusedError(f"a Go template fails (function {shown(word)} not defined)")
        if word in _FUNCTIONS:
            word, endings[-1] = _FUNCTIONS[word]
        elif word == "index" and (indexed := _INDEXED.match(text, rest)):
            is_texts = isinstance(dig(parameters, tuple(indexed[1].split(".")[1:])), TextMap)
            word = "get" if is_texts else word
        elif found[0] == "(":
            endings.append("")
        elif found[0][-1] in "|)}":
            ending = endings.pop()
            endings.extend([""] if found[0] != ")" or not endings else [])
            return ending + found[0]
        return word or found[0]

    return _TOKEN.sub(token, text)


def _lookup(start: str, keys: Sequence[str], missing_key: str) -> str:
    """Helm always has `missingkey=zero`, with which a field of a missing key fails."""
    chains = [start + "".join(f".{key}" for key in keys[:end]) for end in range(len(keys) + 1)]
    if missing_key == "zero":
        return chains[-1]
    if missing_key != "error":
        return "(" * (len(keys) - 1) + start + ")".join(f".{key}" for key in keys)
    checks = (
        f'(or (not (typeIs "map[string]interface {{}}" {above or "."})) '
        f'(hasKey {above or "."} "{key}") (fail "no parameter {key}"))'
        for above, key in zip(chains, keys, strict=False)
    )
    return f"(and {' '.join(checks)} {chains[-1]})"
