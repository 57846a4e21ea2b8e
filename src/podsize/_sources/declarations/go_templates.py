"""Evaluating Go templates with Helm, which has them with Sprig's functions.

Each text becomes a file of a scratch chart, and one `helm template` fills them all. Helm lacks the
functions that read the environment or the network, as the controllers do.
"""

import json
import os
import re
import shutil
from collections.abc import Sequence

from podsize._model.objects.document import Json
from podsize._system.programs import (
    BuildError,
    UnavailableError,
    build_documents,
    one_line,
    scratch_folder,
)

QUOTED = r""""(?:\\.|[^"\\])*+"|`[^`]*+`|'(?:\\.|[^'\\])*+'|/\*.*?\*/"""
"""This matches a literal or a comment inside an action."""
HELM_ONLY = re.compile(
    "required|include|tpl|lookup|getHostByName|toToml|mustToToml|fromToml|toYamlPretty|mustToYaml"
    "|fromJsonArray|mustToDuration|duration(?!Round$)[A-Z][A-Za-z]+"
)
CANNOT_EVALUATE = "a Go template could not be evaluated"
_MISSING = re.compile(r"no parameter (\w+)")
_HELM_PLACE = re.compile(r'.*(?:texts/templates/\w+\.\w+[:\d"]*\)?:?|executing "[^"]*" at)\s*')
_CHART = {
    "Chart.yaml": "{apiVersion: v2, name: texts, version: 0.0.0}",
    "templates/filled.yaml": """{{- $filled := list }}
        {{- range fromJsonArray (.Files.Get "jobs.json") }}
        {{- $filled = append $filled (include .file .parameters) }}
        {{- end }}
        {{- dict "apiVersion" "v1" "kind" "Filled" "texts" $filled | toJson }}""",
}


class TemplateError(UnavailableError):
    """Helm could not fill a text."""

    def __init__(self, error: BuildError) -> None:
        whole = " ".join(line.strip() for line in error.args)
        detail = one_line(BuildError(_HELM_PLACE.sub("", whole)))
        super().__init__(CANNOT_EVALUATE, "Mend it.", detail, failure="files")
        self.is_in_text = bool(_HELM_PLACE.match(whole))
        self.missing_key = found[1] if (found := _MISSING.fullmatch(detail)) else None


def filled(jobs: Sequence[tuple[str, Json]], subject: str, functions: str = "") -> list[str]:
    """Fill each text with its parameters. `functions` defines templates that they may include."""
    if not jobs:
        return []
    if (helm := shutil.which("helm")) is None:
        way_out = "Install helm, which evaluates it."
        raise UnavailableError(CANNOT_EVALUATE, way_out, subject, failure="tools")
    texts = dict.fromkeys(text for text, _ in jobs)
    names = {text: f"templates/_{index}.tpl" for index, text in enumerate(texts)}
    listed = [{"file": f"texts/{names[text]}", "parameters": each} for text, each in jobs]
    files = _CHART | {"jobs.json": json.dumps(listed), "templates/_functions.tpl": functions}
    with scratch_folder("the template") as chart:
        os.mkdir(os.path.join(chart, "templates"))
        for name, content in (files | {name: text for text, name in names.items()}).items():
            with open(os.path.join(chart, name), "x", encoding="utf-8", newline="") as stream:
                stream.write(content)
        try:
            (output,) = build_documents("the template", "helm template", [helm, "template", chart])
        except BuildError as error:
            raise TemplateError(error) from None
    return list(output.data["texts"])


def strict_lookup(start: str, keys: Sequence[str]) -> str:
    """An expression for `start.a.b` that fails on a missing key, as with `missingkey=error`."""
    chains = [start + "".join(f".{key}" for key in keys[:end]) for end in range(len(keys) + 1)]
    checks = (
        f'(or (not (typeIs "map[string]interface {{}}" {above or "."})) '
        f'(hasKey {above or "."} "{key}") (fail "no parameter {key}"))'
        for above, key in zip(chains, keys, strict=False)
    )
    return f"(and {' '.join(checks)} {chains[-1]})"
