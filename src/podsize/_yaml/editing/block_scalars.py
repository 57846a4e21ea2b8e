"""Changing a text that is itself the value of a field, such as an inline patch."""

from difflib import SequenceMatcher

from podsize._model.objects.document import dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.values.keys import Path
from podsize._yaml.editing.layout import Layout, Splice, spliced
from podsize._yaml.editing.rewriting import ObjectRewrite, splices_for
from podsize._yaml.source import Place


def splices_in_text(place: Place, path: Path, inner: list[Splice]) -> list[Splice]:
    """Carry splices of the text at `path` over to its file. A `|` block keeps its other lines."""
    excerpt, layout, path = place.excerpt, Layout(place.excerpt), place.prefix + path
    old = dig(excerpt.value, path)
    new, node = spliced(old, inner), excerpt.outline.nearest(excerpt.root, path)
    if layout.first_character(node) != "|":
        data = apply_edits(excerpt.value, [Edit(path, new)])
        return splices_for([ObjectRewrite(Place(excerpt), data, (), excerpt.value)])
    before, after = (text.removesuffix("\n").split("\n") for text in (old, new))
    ends = [layout.line_end(layout.content_start(node))]
    for _ in before:
        ends.append(layout.line_end(ends[-1] + len(layout.newline)))
    first = next(index for index, line in enumerate(before) if line)
    start = layout.newline + " " * (layout.column(ends[first + 1]) - len(before[first]))
    return [
        Splice(ends[a], ends[b], "".join(start + line for line in after[c:d]))
        for verb, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes()
        if verb != "equal"
    ]
