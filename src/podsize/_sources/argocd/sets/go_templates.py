"""Evaluating an ApplicationSet's Go templates with Helm.

Both programs have Go's templates and Sprig's functions, without those that read the environment.
They differ in a few functions, and in what a missing key yields. So each text is reworded to mean
for Helm what it means for Argo CD.
"""

import re
from collections.abc import Sequence
from functools import partial

from podsize._model.errors import shown
from podsize._model.objects.document import Json, dig
from podsize._sources.argocd.refusals import RefusedError
from podsize._sources.declarations.go_templates import (
    HELM_ONLY,
    QUOTED,
    TemplateError,
    filled,
    strict_lookup,
)
from podsize._system.programs import UnavailableError

_ACTION = re.compile(rf"\{{\{{(?:{QUOTED}|[^}}]|\}}(?!\}}))*+(?:\}}\}})?", re.DOTALL)
_CHAIN = r"(?<![\w.)$])(?P<start>\$\w*)?(?P<fields>(?:\.[^\W\d]\w*)+)"
_TOKEN = re.compile(
    rf"{QUOTED}|{_CHAIN}|(?<![\w.$])(?P<word>[A-Za-z]\w*)|[()|]|(?:\s-)?\}}\}}", re.DOTALL
)
_INDEXED = re.compile(r'\s+\$?((?:\.\w+)+)\s+"[^"]*"\s*(?:[|)]|-?\}\})')
_HAS_ARGUMENTS = re.compile(r"\s+[^\s|)}-]")
# For each of Argo CD's functions: what stands in its place, and what follows its arguments.
_FUNCTIONS = {
    "normalize": ('include "normalize"', ""),
    "slugify": ("list", ' | include "slugify"'),
    "fromYaml": ('include "mapping"', " | fromYaml"),
    "fromYamlArray": ('include "list"', " | fromYamlArray"),
    "fromJson": ("mustFromJson", ""),
}
# Argo CD may pass where the reworded text fails in these ways.
_UNSURE = re.compile("nil pointer evaluating|mustFromJson")
_DEFINITIONS = """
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
    {{- define "list" }}{{ include "parsed" (fromYamlArray . | first) }}{{ . }}{{ end }}"""


class TextMap(dict[str, str]):
    """Argo CD types these parameters as texts, so `index` gives "" for a key that they lack."""


class MissingKeyError(RefusedError):
    def __init__(self, text: str) -> None:
        way_out = "Set it for every Application, or give it a default with dig."
        super().__init__(f"{shown(text)} is a parameter that is not set", way_out)


def evaluated(jobs: Sequence[tuple[str, Json]], missing_key: str) -> list[str]:
    """Fill each text with its parameters."""
    if not jobs:
        return []
    texts = [_ACTION.sub(partial(_reworded, each, missing_key), text) for text, each in jobs]
    reworded = [(text, each) for text, (_, each) in zip(texts, jobs, strict=True)]
    try:
        return filled(reworded, shown(jobs[0][0]), _DEFINITIONS)
    except TemplateError as error:
        if error.missing_key:
            raise MissingKeyError(error.missing_key) from None
        if error.is_in_text and not _UNSURE.search(error.detail):
            raise RefusedError(f"a Go template fails ({error.detail})") from None
        way_out = "Plan the output of argocd appset generate -o yaml."
        raise UnavailableError(error.cause, way_out, error.detail, failure="files") from None


def _reworded(parameters: Json, missing_key: str, action: re.Match[str]) -> str:
    text = action[0]
    endings = [""]  # For each open bracket, this is what must follow its present command.

    def token(found: re.Match[str]) -> str:
        word, rest = found["word"], found.end()
        if found["fields"]:
            keys = found["fields"].split(".")[1:]
            is_method = keys[-1][0].isupper() and _HAS_ARGUMENTS.match(text, rest)
            return found[0] if is_method else _lookup(found["start"] or "", keys, missing_key)
        if word and HELM_ONLY.fullmatch(word):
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
    if missing_key == "zero":
        return ".".join((start, *keys))
    if missing_key != "error":
        return "(" * (len(keys) - 1) + start + ")".join(f".{key}" for key in keys)
    return strict_lookup(start, keys)
