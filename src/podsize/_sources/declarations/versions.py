"""Choosing a tag by a range of versions, with the library that Flux uses and Helm holds too."""

import re
from collections.abc import Iterable

from podsize._model.errors import PodsizeError, shown
from podsize._sources.declarations.go_templates import TemplateError, filled

_NUMBER, _PART = "(?:0|[1-9][0-9]{0,17})", r"(?!0[0-9]+(?:[.+_]|\Z))[0-9A-Za-z-]+"
_VERSION = re.compile(
    rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PART}(?:\.{_PART})*)?"
    r"(?:[+_][0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
# A registry's tag cannot hold the + of a version, so Helm writes _ for it.
_HIGHEST = """{{- $best := "" }}
{{- range $tag := .tags }}
    {{- $version := replace "_" "+" $tag }}
    {{- if and (mustRegexMatch $.filter $tag) (semverCompare $.range $version) }}
        {{- if or (not $best) (gt ((semver $version).Compare (semver (replace "_" "+" $best))) 0) }}
            {{- $best = $tag }}
        {{- end }}
    {{- end }}
{{- end }}
{{- $best }}"""


def highest_tag(tags: Iterable[str], versions: str, pattern: str = "") -> str:
    """Only the tags in which the regular expression `pattern` is found take part."""
    given = {"tags": list(filter(_VERSION.fullmatch, tags)), "range": versions, "filter": pattern}
    try:
        (tag,) = filled([(_HIGHEST, given)], shown(versions))
    except TemplateError as error:
        raise PodsizeError(f"the range or its filter is invalid: {error.detail}.") from None
    if not tag:
        raise PodsizeError(f"no tag is in the range {shown(versions)}.")
    return tag
