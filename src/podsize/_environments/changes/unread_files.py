"""The files of one side of a diff that no source takes its sizes from."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from podsize._environments.changes.unrendered import CHART_CODE, OTHER_LANGUAGES
from podsize._environments.reading import Search
from podsize._sources.helm.source import CHART_FILE
from podsize._sources.source import Source
from podsize._system.checkout import folders_above
from podsize._system.globs import is_excluded

_CONFIGURATION = re.compile(
    rf"\.(ya?ml|json|(go)?tmpl|tpl|j2|jinja2?|erb|njk|{OTHER_LANGUAGES})$",
    re.IGNORECASE,
)


def configuration_among(paths: Iterable[str], start: str, search: Search) -> Iterator[str]:
    """Yield those below the folder `start` that may set a size, and that are not skipped."""
    for path in filter(_CONFIGURATION.search, paths):
        steps = os.path.relpath(path, start).split(os.sep)
        above = (os.path.join(start, *steps[: n + 1]) for n in range(len(steps)))
        is_skipped = any(is_excluded(each, start, search.exclude) for each in above)
        if not (is_skipped or any(step.startswith(".") and step != "." for step in steps)):
            yield path


def files_read(sources: Collection[Source], search: Search) -> set[str]:
    """Return the real paths of the files that went into what was rendered."""
    rendered = [s for s in sources if s.documents or not (s.uncounted or s.deployed)]
    inputs = {path for source in rendered for path in search.reader.inputs(source.ref)}
    inputs.update(search.checkout.resolved(source.path) for source in rendered)
    layers = {path for source in rendered for path in search.reader.parts(source.ref)}
    return {path for path in inputs if path in layers or not _lies_idle(path, inputs)}


def _lies_idle(file: str, inputs: Collection[str]) -> bool:
    """Helm loads every file of a chart, but takes values only from those that it is given."""
    for chart in folders_above(file):
        if f"{chart}/{CHART_FILE}" in inputs:
            from podsize._sources.helm.values.layers import POLICY_SUFFIX

            name = os.path.relpath(file, chart)
            is_values = name == "values.yaml" or name.endswith(POLICY_SUFFIX)
            return not (is_values or CHART_CODE.match(name))
    return False
