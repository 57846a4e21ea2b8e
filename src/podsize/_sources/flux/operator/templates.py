"""A ResourceSet's templates: Go's, between `<<` and `>>`, with the function `inputs`."""

import json
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import yaml

from podsize._model.errors import PodsizeError, shown
from podsize._model.objects.document import Json, dig
from podsize._model.values.keys import Path
from podsize._sources.declarations.go_templates import (
    HELM_ONLY,
    QUOTED,
    TemplateError,
    filled,
    strict_lookup,
)

_ACTION = re.compile(rf"<<((?:{QUOTED}|[^>]|>(?!>))*+)(>>)?", re.DOTALL)
_TOKEN = re.compile(
    rf"{QUOTED}|(?<![\w.)$])(?P<start>\$\w*|[A-Za-z]\w*|(?=\.\w))(?P<fields>(?:\.[^\W\d]\w*)*)",
    re.DOTALL,
)
_LOOKUP = re.compile(r"\s*inputs((?:\.[A-Za-z_]\w*)+)\s*(\|\s*(?:int|quote)\s*)?")
_IN_HELMS_TERMS = {"inputs": "$", "slugify": 'include "slugify"', "mustToYaml": "toYaml"}
_FUNCTIONS = """{{ define "slugify" }}
    {{- $text := lower . | replace "&" "and" | replace "@" "at" | replace "'" "" | replace `"` "" }}
    {{- $text = regexReplaceAll "[^a-z0-9_]+" $text "-" | trimAll "-_" }}
    {{- if gt (len $text) 63 }}
        {{- $text = regexReplaceAll "-[^-]*$" (trunc 64 $text) "" | trunc 63 }}
    {{- end }}
    {{- $text }}
{{- end }}"""


class _Dumper(yaml.SafeDumper):
    """It quotes as the operator does, which decides the type of what is filled in."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def as_template(resource: Json) -> str:
    """The operator writes an entry of `resources` out as YAML, and fills that."""
    return yaml.dump(resource, Dumper=_Dumper, allow_unicode=True, width=2**30)


def input_named_by(text: object) -> Path:
    """The path of the input that makes up all of a field. It is empty if there is none."""
    action = _ACTION.fullmatch(text) if isinstance(text, str) else None
    found = action and _LOOKUP.fullmatch(action[1])
    return tuple(found[1].split(".")[1:]) if found else ()


def filled_texts(jobs: Sequence[tuple[str, Json]]) -> list[str]:
    texts = [_looked_up(*job) for job in jobs]
    left = [job for job, text in zip(jobs, texts, strict=True) if text is None]
    reworded = cache(_for_helm)
    try:
        results = iter(filled([(reworded(text), each) for text, each in left], "", _FUNCTIONS))
    except TemplateError as error:
        if error.missing_key:
            raise PodsizeError(f"an input has no {shown(error.missing_key)}.") from None
        raise
    return [next(results) if text is None else text for text in texts]


def _looked_up(text: str, inputs: Json) -> str | None:
    """Most actions only look up a text, which needs no Helm. For any other, give None."""
    pieces, end = [], 0
    for action in _ACTION.finditer(text):
        value = dig(inputs, path) if (path := input_named_by(action[0])) else None
        if not (isinstance(value, str) and action[2]) or "|" in action[1]:
            return None
        pieces += [text[end : action.start()], value]
        end = action.end()
    return "".join(pieces) + text[end:]


def _for_helm(text: str) -> str:
    pieces, end = [], 0
    for action in _ACTION.finditer(text):
        if not action[2]:
            raise PodsizeError("a << in its template has no >>.")
        pieces += [_literal(text[end : action.start()]), "{{", _TOKEN.sub(_token, action[1]), "}}"]
        end = action.end()
    return "".join(pieces) + _literal(text[end:])


def _literal(text: str) -> str:
    """Braces are plain text here, also one that stands just before an action."""
    return re.sub(r"\{+", lambda braces: "{{" + json.dumps(braces[0]) + "}}", text)


def _token(found: re.Match[str]) -> str:
    if (start := found["start"]) is None:
        return found[0]
    word, keys = _IN_HELMS_TERMS.get(start, start), found["fields"].split(".")[1:]
    if HELM_ONLY.fullmatch(word):
        raise PodsizeError(f"the operator has no function {shown(word)}.")
    is_lookup = keys and (not word or word.startswith("$")) and not keys[-1][0].isupper()
    return strict_lookup(word, keys) if is_lookup else word + found["fields"]
