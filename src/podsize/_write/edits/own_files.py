"""Replacing a file that podsize keeps beside an overlay or a chart's values."""

import re

from podsize._system.atomic_write import FileEdit
from podsize._yaml.editing.layout import Splice
from podsize._yaml.source import TextFile


def own_file_edits(path: str, old: TextFile | None, text: str) -> list[FileEdit]:
    """Return the edit, if any, that makes such a file hold `text`. No text removes it."""
    source = old or TextFile(path, "")
    text = re.sub(r"\r?\n", "\r\n", text) if "\r\n" in source.text else text
    splices = [Splice(0, len(source.text), text)]
    edit = FileEdit(source, splices, creates=old is None, removes=not text)
    return [] if text == source.text else [edit]
