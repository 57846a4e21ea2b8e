"""Whether a new value gets quotes that it does not need. It does if its neighbours have them."""

from collections.abc import Iterator
from typing import Any

from podsize._model.objects.pod import SIDES
from podsize._model.values.amounts import CPU, MEMORY, STORAGE
from podsize._yaml.editing.layout import Layout
from podsize._yaml.scalars import resolve_plain

QUOTES = ("'", '"')


class Quoting:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._outline = layout, layout.outline

    def is_habit(self, parent: int, node: int) -> bool:
        """Whether a quoted value, or one beside it, has quotes that it could do without."""
        nodes = (node, *self._outline.children(parent), *self._amounts_near(parent))
        return any(self._mark(each) and not self._is_number(each) for each in nodes)

    def is_cores(self, parent: int, node: int, old: Any, new: Any) -> bool:
        """Whether a number may be quoted: it is a CPU amount, or a patch's value that was text."""
        key, keys = self._outline.keys[node], self._outline.keys
        is_amount = key == CPU and keys[parent] in SIDES
        return type(new) is int and (is_amount or (key == "value" and isinstance(old, str)))

    def mark_for_cores(self, parent: int, node: int | None = None) -> str:
        """The quotation mark for whole cores that replace `node`, or go into `parent`."""
        if node is not None and (self._mark(node) or self._is_number(node)):
            return self._mark(node)
        amounts = list(self._amounts_near(parent))
        marks = [self._mark(each) for each in [*filter(self._is_number, amounts)] or amounts]
        return marks[0] if marks and all(marks) else ""

    def _amounts_near(self, parent: int) -> Iterator[int]:
        """The amounts in the `resources` block that is `parent`, is in it, or holds it."""
        keys, nodes_in = self._outline.keys, self._layout.nodes_in
        if keys[parent] in SIDES:
            parent = next(node for node in range(parent - 1, -1, -1) if parent in nodes_in(node))
        for node in nodes_in(parent):
            if keys[node] in (CPU, MEMORY, STORAGE) and not self._layout.has_entries(node):
                yield node

    def _mark(self, node: int) -> str:
        mark = "" if self._layout.has_entries(node) else self._layout.first_character(node)
        return mark if mark in QUOTES else ""

    def _is_number(self, node: int) -> bool:
        """Whether it would be no text without quotes."""
        layout = self._layout
        text = layout.text[layout.content_start(node) : layout.end(node)].strip("'\"")
        return text[-1:].isdigit() and not isinstance(resolve_plain(text), str)


def is_same_but_for_quotes(found: Any, wanted: Any, key: str | None = None) -> bool:
    """Whether a value that was read back is the wanted one, whose whole cores may have quotes."""
    if isinstance(found, dict) and isinstance(wanted, dict) and found.keys() == wanted.keys():
        return all(is_same_but_for_quotes(found[name], wanted[name], name) for name in found)
    if isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        return all(map(is_same_but_for_quotes, found, wanted))
    may_differ = key in (CPU, "value") and type(wanted) is int
    return bool(found == wanted) or (may_differ and found == str(wanted))
