"""Files that podsize keeps beside an overlay or a chart's values, and rewrites whole."""

import re

from podsize._model.objects.edits import Author
from podsize._system.atomic_write import FileEdit
from podsize._yaml.editing.layout import Splice
from podsize._yaml.source import TextFile

# Later releases recognize their files by these words.
MARK = "# Written by podsize"
_FROM_ANNOTATIONS = f"{MARK} from annotations."
RECOMPUTED = "Do not edit: every write recomputes it."


def derived_header(from_policy: bool) -> str:
    origin = f"{MARK} from the policy." if from_policy else _FROM_ANNOTATIONS
    return f"{origin} {RECOMPUTED}\n"


def author_of(layer: TextFile | None) -> Author:
    """Whose values a file of derived values holds."""
    return "annotation" if layer is None or _FROM_ANNOTATIONS in layer.text else "policy"


def own_file_edits(path: str, old: TextFile | None, text: str) -> list[FileEdit]:
    """The edit, if any, that makes such a file hold `text`. No text removes it."""
    source = old or TextFile(path, "")
    text = re.sub(r"\r?\n", "\r\n", text) if "\r\n" in source.text else text
    splices = [Splice(0, len(source.text), text)]
    edit = FileEdit(source, splices, creates=old is None, removes=not text)
    return [] if text == source.text else [edit]
