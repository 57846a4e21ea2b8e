"""Files that podsize keeps beside an overlay or a chart's values, and rewrites whole."""

from podsize._model.objects.edits import Author
from podsize._yaml.source import TextFile

# Later releases recognize their files by these words.
MARK = "# Written by podsize"
_FROM_ANNOTATIONS = f"{MARK} from annotations."
RECOMPUTED = "Do not edit: every write recomputes it."


def derived_header(from_policy: bool) -> str:
    origin = f"{MARK} from the policy." if from_policy else _FROM_ANNOTATIONS
    return f"{origin} {RECOMPUTED}\n"


def author_of(layer: TextFile | None) -> Author:
    """Return whether a policy or annotations gave a file its derived values."""
    return "annotation" if layer is None or _FROM_ANNOTATIONS in layer.text else "policy"
