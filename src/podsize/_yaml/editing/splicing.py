"""The splices that turn one document's text from its value into another."""

from collections.abc import Iterable, Iterator
from typing import Any

from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Json
from podsize._model.objects.spelling import with_cores_as_text
from podsize._yaml.dumping import flow_text, is_filled, quoted, scalar_text
from podsize._yaml.editing.block_style import BlockStyle
from podsize._yaml.editing.flow_style import FlowStyle
from podsize._yaml.editing.layout import Gap, Layout, Splice
from podsize._yaml.editing.quoting import QUOTES, Quoting
from podsize._yaml.source import Excerpt

SpliceStep = tuple[int | None, bool, list[tuple[str | None, Any]]]
"""An entry, whether it stays, and what goes after it. With no entry: what goes first."""


class Splicer:
    """Aliases and merged keys are never edited. They follow their anchor, or the check fails.

    `declared` is the value without what podsize wrote earlier. What is not in it has no style of
    the user's to keep, and is written as if for the first time.
    """

    def __init__(self, excerpt: Excerpt) -> None:
        self.layout = Layout(excerpt)
        self.block, self.flow = BlockStyle(self.layout), FlowStyle(self.layout)
        self.splices: list[Splice] = []
        self._outline, self._quoting = excerpt.outline, Quoting(self.layout)

    def edit_mapping(self, node: int, old: Json, new: Json, declared: Any) -> None:
        keys = self._outline.keys
        children = self._outline.children(node)
        nodes = {keys[child]: child for child in children}
        added: dict[int | None, list[tuple[str | None, Any]]] = {}
        previous = None
        for key, value in new.items():
            if key not in old:
                # A merge overwrites the keys before it.
                after = children[-1] if "<<" in nodes else previous
                added.setdefault(after, []).append((key, self._in_style(node, key, value)))
            elif key in nodes:
                previous = nodes[key]
                if old[key] is not value and old[key] != value:
                    own = declared.get(key, ABSENT) if isinstance(declared, dict) else ABSENT
                    self._edit(node, previous, old[key], value, own)
        if added or len(new) < len(old):
            steps = [(c, keys[c] in new or keys[c] not in old, added.get(c, [])) for c in children]
            self.rearrange(node, [(None, True, added.get(None, [])), *steps])

    def edit_list(self, node: int, old: list[Any], new: list[Any], declared: Any) -> None:
        children = self._outline.children(node)
        declared = declared if isinstance(declared, list) else []
        if len(children) != len(old):
            return
        steps: list[SpliceStep] = []
        new = _with_holes(old, new)
        for index, (child, item) in enumerate(zip(children, old, strict=True)):
            wanted = new[index] if index < len(new) else ABSENT
            if item is wanted or item == wanted:
                steps.append((child, True, []))
            elif index < len(declared) and _same_shape(item, wanted):
                self._edit(node, child, item, wanted, declared[index])
                steps.append((child, True, []))
            else:
                steps.append((child, False, [] if wanted is ABSENT else [(None, wanted)]))
        steps[-1][2].extend((None, item) for item in new[len(old) :])
        if len(new) > len(old) or not all(stays for _, stays, _ in steps):
            self.rearrange(node, steps)

    def rearrange(self, parent: int, steps: Iterable[SpliceStep]) -> None:
        """Remove and add entries. At least one must be left."""
        style = self.block if self._outline.is_block(parent) else self.flow
        for gap in _gaps(steps):
            self.splices += style.fill(parent, gap)

    def _in_style(self, parent: int, key: str | None, value: Any) -> Any:
        """A new value for `parent`, with whole cores as text if its neighbours are quoted."""
        as_text = with_cores_as_text({key: value}, self._outline.keys[parent])[key]
        is_quoted = as_text != value and (self.flow.is_json or self._quoting.mark_for_cores(parent))
        return as_text if is_quoted else value

    def _edit(self, parent: int, node: int, old: Any, new: Any, declared: Any) -> None:
        outline = self._outline
        is_block = outline.is_block(node)
        if self.layout.text.startswith("*", outline.start(node)) and not is_block:
            return
        same_kind = self.layout.has_entries(node) and is_filled(new) and type(old) is type(new)
        changes_lines = is_block or is_filled(new) or None in (old, new)
        if same_kind and isinstance(new, dict):
            self.edit_mapping(node, old, new, declared)
        elif same_kind:
            self.edit_list(node, old, new, declared)
        elif changes_lines and outline.is_block(parent) and outline.keys[node] is not None:
            self.splices += self.block.replace(
                parent, node, self._in_style(parent, outline.keys[node], new)
            )
        else:
            self._replace_inline(parent, node, old, new, declared)

    def _replace_inline(self, parent: int, node: int, old: Any, new: Any, declared: Any) -> None:
        layout, start = self.layout, self._outline.start(node)
        mark = layout.first_character(node)
        # Quotes that podsize had to add say nothing of how the user writes.
        forced = old != declared and isinstance(old, str) and scalar_text(old)[0] == mark
        if self._quoting.is_cores(parent, node, old, new):
            mark = self._quoting.mark_for_cores(parent, None if forced else node)
            new = str(new) if mark or (self.flow.is_json and isinstance(old, str)) else new
        elif is_filled(new):
            new = self._in_style(parent, self._outline.keys[node], new)
        elif isinstance(new, str) and mark in QUOTES:
            # 110m does not inherit the quotes that only '1' needed.
            is_needed = scalar_text(new) != new
            if forced or not (is_needed or self._quoting.is_habit(parent, node)):
                mark = ""
        if isinstance(new, str) and mark in QUOTES and not self.flow.is_json:
            text = quoted(new, mark)
        elif not self._outline.is_block(parent):
            text = self.flow.value_text(parent, new)
        else:
            text = scalar_text(new) if isinstance(new, str) else flow_text(new)
        properties = layout.text[start : layout.content_start(node)]
        if "!" not in properties.replace("!!str", ""):
            start += len(properties)
        else:
            text = " ".join([*(word for word in properties.split() if word[0] == "&"), text])
        self.splices.append(Splice(start, layout.end(node), text))


def _with_holes(old: list[Any], new: list[Any]) -> list[Any]:
    """Where one run of items was taken out, line up the rest with their old places."""
    missing = len(old) - len(new)
    start = next((i for i, item in enumerate(new) if missing > 0 and item != old[i]), None)
    if start is None or old[start + missing :] != new[start:]:
        return new
    return [*new[:start], *[ABSENT] * missing, *new[start:]]


def _same_shape(old: Any, new: Any) -> bool:
    if is_filled(old) or is_filled(new):
        return type(old) is type(new) and bool(old and new)
    return new is not ABSENT and None not in (old, new)


def _gaps(steps: Iterable[SpliceStep]) -> Iterator[Gap]:
    gap = Gap(None, [], [], None)
    for node, stays, added in steps:
        if node is not None and stays:
            if gap.removed or gap.added:
                yield gap._replace(after=node)
            gap = Gap(node, [], [], None)
        elif node is not None:
            gap.removed.append(node)
        gap.added.extend(added)
    if gap.removed or gap.added:
        yield gap
