"""Keeping the values of Secrets out of what is reported."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from podsize._model.errors import shown
from podsize._model.results.analysis import Analysis
from podsize._sources.source import Source

_SHORTEST = 4
"""Hiding a shorter one, such as `1` or `cpu`, would only garble the text around it."""


def without_secrets(analysis: Analysis, sources: Iterable[Source]) -> Analysis:
    secrets = {each for source in sources for each in source.secrets if len(each) >= _SHORTEST}
    if not secrets:
        return analysis
    spellings = secrets | {shown(each)[1:-1] for each in secrets}
    words = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])")
    findings = (replace(f, text=pattern.sub("***", f.text)) for f in analysis.findings)
    uncounted = (replace(u, detail=pattern.sub("***", u.detail)) for u in analysis.uncounted)
    return replace(analysis, findings=tuple(findings), uncounted=tuple(uncounted))
