"""Candidates that need no knowledge of a file's format: the present value, wherever it stands."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.own_files import MARK
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import Checkout
from podsize._write.wanted import Candidate
from podsize._yaml.editing.layout import Splice
from podsize._yaml.source import TextFile

_MOST = 6
_NEAR = 200
_COMMENT = re.compile(r"(?:^|\s)#")


def literals(
    source: Source, checkout: Checkout, present: Any, new: Any, field: str = ""
) -> Iterator[Candidate]:
    """Yield a few candidates, as each costs a trial. Those after the word `field` come first."""
    if present is None or new is None or isinstance(present, dict | list):
        return
    pattern = re.compile(rf"(?<![^\s\"'`=(\[{{,]){re.escape(str(present))}(?![^\s\"'`)\]}},])")
    found = [
        (
            _distance(text.text, match.start(), field),
            FileEdit(text, [Splice(*match.span(), str(new))]),
        )
        for text in _editable_inputs(source, checkout)
        for match in pattern.finditer(text.text)
        if not _COMMENT.search(text.text[text.text.rfind("\n", 0, match.start()) + 1 : match.end()])
    ]
    for _, edit in sorted(found, key=lambda each: each[0])[:_MOST]:
        yield Candidate(edits=[edit])


def _distance(text: str, offset: int, word: str) -> int:
    before = text[max(offset - _NEAR, 0) : offset].lower()
    return len(before) - before.rfind(word) if word in before else _NEAR + 1


def _editable_inputs(source: Source, checkout: Checkout) -> Iterator[TextFile]:
    """A chart's files serve every release of it, and podsize's own are made anew."""
    inputs = sorted(source.ref.inputs())
    charts = tuple(
        os.path.dirname(file) + os.sep for file in inputs if os.path.basename(file) == "Chart.yaml"
    )
    for file in (each for each in inputs if not each.startswith(charts)):
        with suppress(PodsizeError):
            if checkout.is_file(file) and MARK not in (text := checkout.read(as_typed(file))).text:
                yield text
