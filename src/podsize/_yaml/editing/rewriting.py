"""Changing the objects of a file by splices, each checked by parsing the new text."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError, located
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import Json, path_text
from podsize._model.values.keys import Path
from podsize._yaml.dumping import block_lines
from podsize._yaml.editing.flow_style import LIST_END, LIST_START
from podsize._yaml.editing.layout import Layout, Splice, newline_near, spliced
from podsize._yaml.editing.matching import plainly_holds
from podsize._yaml.editing.quoting import is_same_but_for_quotes
from podsize._yaml.editing.splicing import Splicer, SpliceStep
from podsize._yaml.source import Excerpt, Place, TextFile, parse

_BARE_SEPARATOR = re.compile(r"---[ \t]*(?:\r?\n|\Z)")
_NULL = re.compile(r"^[ \t]*(?:null|Null|NULL|~)(?!\S)", re.MULTILINE)
_MORE_JSON = re.compile(r"\s*\S")


class ObjectRewrite(NamedTuple):
    """What becomes of one object in a file."""

    place: Place
    data: Json | None
    """The object's new content, or None if it is removed."""
    added: Sequence[Json] = ()
    declared: Json | None = None
    """The object without what podsize wrote earlier; None if podsize wrote all of it."""


def splices_for(revisions: Sequence[ObjectRewrite]) -> list[Splice]:
    """The splices for revisions of one file. Raise with every one that cannot be made."""
    groups: dict[Excerpt, list[ObjectRewrite]] = {}
    for revision in revisions:
        groups.setdefault(revision.place.excerpt, []).append(revision)
    splices: list[Splice] = []
    problems: list[str] = []
    for excerpt, group in groups.items():
        try:
            found = _revise(excerpt, group)
        except PodsizeError as error:
            problems += error.args
            continue
        # Two removed documents may both claim the separator between them.
        done = splices[-1].end if splices else 0
        splices += (s if s.start >= done else Splice(done, max(done, s.end), s.text) for s in found)
    if problems:
        raise PodsizeError(*problems)
    return splices


def splices_to_value(source: TextFile, value: Json) -> list[Splice]:
    """The splices that make a file of one mapping, or of none, hold `value`."""
    excerpt, text = next(iter(parse(source)), None), source.text
    if excerpt and excerpt.value:
        revision = ObjectRewrite(Place(excerpt), value, (), excerpt.value)
        return [] if excerpt.value == value else splices_for([revision])
    newline = newline_near(text)
    is_json = source.name.lower().endswith(".json")
    lines = json.dumps(value, indent=2).split("\n") if is_json else block_lines(value)
    block = newline.join(lines)
    if excerpt:
        outline = excerpt.outline
        return [Splice(outline.start(excerpt.root), outline.end(excerpt.root), block)]
    if null := _NULL.search(text):
        return [Splice(null.start(), null.end(), block)]
    lead = newline if text[-1:] not in "\r\n" else ""
    return [Splice(len(text), len(text), lead + block + newline)]


def splices_within(
    excerpt: Excerpt, value: Json | list[Any], further: Sequence[Splice], wanted: Any
) -> list[Splice]:
    """Return splices that make a document hold `value`, and `wanted` once `further` is added."""
    splicer = Splicer(excerpt)
    if isinstance(value, list):
        splicer.edit_list(excerpt.root, excerpt.value, value, excerpt.value)
    else:
        splicer.edit_mapping(excerpt.root, excerpt.value, value, excerpt.value)
    splices = sorted([*further, *splicer.splices], key=lambda splice: splice[:2])
    _check(excerpt, splices, [wanted])
    return [splice for splice in splices if splice.text or splice.start < splice.end]


def _revise(excerpt: Excerpt, revisions: list[ObjectRewrite]) -> list[Splice]:
    splicer, (place, data, added, declared) = Splicer(excerpt), revisions[0]
    if place.prefix:
        data, added = _revise_items(splicer, revisions)
    elif data is None:
        return list(_removal(splicer))
    else:
        splicer.edit_mapping(excerpt.root, excerpt.value, data, declared)
    wanted = _append(splicer, data, added) if added else _unwrap(splicer, data)
    splices = sorted(splicer.splices, key=lambda splice: splice[:2])
    _check(excerpt, splices, wanted)
    return [splice for splice in splices if splice.text or splice.start < splice.end]


def _revise_items(splicer: Splicer, revisions: list[ObjectRewrite]) -> tuple[Json, list[Json]]:
    """Return the new List, and the objects that do not belong in a list of its type."""
    excerpt = splicer.layout.excerpt
    old, outline = excerpt.value, excerpt.outline
    parent = outline.nearest(excerpt.root, ("items",))
    by_index = {revision.place.prefix[1]: revision for revision in revisions}
    items: list[Json] = []
    outside: list[Json] = []
    steps: list[SpliceStep] = []
    for index, (node, item) in enumerate(zip(outline.children(parent), old["items"], strict=False)):
        _, data, added, declared = by_index.get(index) or (None, item, (), item)
        if data is not None:
            if "kind" not in item:
                data = {k: v for k, v in data.items() if k not in ("apiVersion", "kind")}
            if data != item and splicer.layout.has_entries(node):
                splicer.edit_mapping(node, item, data, declared)
            items.append(data)
        inside = added if old["kind"] == "List" else ()
        (items if inside else outside).extend(added)
        steps.append((node, data is not None, [(None, new) for new in inside]))
    if items:
        splicer.rearrange(parent, steps)
    else:
        splicer.edit_mapping(excerpt.root, old, {**old, "items": []}, old)
    return {**old, "items": items}, outside


def _append(splicer: Splicer, data: Json, added: Sequence[Json]) -> list[Json]:
    """Put new objects after a document, and return what its stretch of the file then holds."""
    layout, excerpt, newline = splicer.layout, splicer.layout.excerpt, splicer.layout.newline
    start, end, text = excerpt.start, excerpt.end, layout.text
    if splicer.flow.is_json:
        texts = [splicer.flow.json_text(new) for new in added]
    else:
        style = splicer.block.style_among(excerpt.root)
        texts = [newline.join(block_lines(new, style)) for new in added]
    if not excerpt.is_json:
        documents = newline.join(f"---{newline}{each}" for each in texts)
        ended = text[end - 1] in "\r\n"
        tail = documents + newline if ended else newline + documents
        splicer.splices.append(Splice(end, end, tail))
    elif "items" in data or _MORE_JSON.match(text, end) or _MORE_JSON.match(text, 0, start):
        splicer.splices.append(Splice(end, end, "".join(newline + each for each in texts)))
    else:  # A file of one JSON value stays one.
        tail = "".join(f",{newline}{each}" for each in texts) + LIST_END
        splicer.splices += (Splice(start, start, LIST_START), Splice(end, end, tail))
        return [{"apiVersion": "v1", "kind": "List", "items": [data, *added]}]
    return [data, *added]


def _unwrap(splicer: Splicer, data: Json) -> list[Json]:
    """Take off a List that was only there to hold generated objects."""
    excerpt, text = splicer.layout.excerpt, splicer.layout.text
    start, end = excerpt.start, excerpt.end
    ours = text.startswith(LIST_START + "{", start) and text.endswith("}" + LIST_END, 0, end)
    if not (ours and len(data["items"]) == 1 < len(excerpt.value["items"])):
        return [data]
    splicer.splices += (
        Splice(start, start + len(LIST_START), ""),
        Splice(end - len(LIST_END), end, ""),
    )
    return list(data["items"])


def _removal(splicer: Splicer) -> Iterator[Splice]:
    layout, excerpt = splicer.layout, splicer.layout.excerpt
    text, start, end = layout.text, excerpt.start, excerpt.end
    if excerpt.is_json:
        while start and text[start - 1].isspace():
            start -= 1
        yield Splice(start, end, "")
    elif comments := layout.comments([excerpt.root], start, end):
        yield Splice(start, end, "".join(comment + layout.newline for comment in comments))
    elif start and _BARE_SEPARATOR.match(text, above := text.rfind("\n", 0, start - 1) + 1):
        unended = above and text[end - 1] not in "\r\n"
        yield Splice(layout.previous_line_end(above) if unended else above, end, "")
    else:
        below = None if start else _BARE_SEPARATOR.match(text, end)
        yield Splice(start, below.end() if below else end, "")


def _check(excerpt: Excerpt, splices: list[Splice], wanted: list[Json]) -> None:
    source = excerpt.source
    text = spliced(source.text, splices, excerpt.start, excerpt.end)
    if len(wanted) == 1 and not excerpt.is_json and plainly_holds(text, wanted[0]):
        return
    try:
        found = [each.value for each in parse(TextFile(source.name, text))]
    except PodsizeError:
        found = []
    if found == wanted or is_same_but_for_quotes(found, wanted):
        return
    path = _first_difference(wanted[0], found[0]) if found else ()
    outline = excerpt.outline
    nodes = Layout(excerpt).nodes_in(excerpt.root)
    if any(source.text.startswith("*", outline.start(node)) for node in nodes):
        cause = (
            f"{path_text(path) or 'a value'} is shared through a YAML anchor with something that "
            "must not change in the same way. Write the value out in place of the alias"
        )
    else:
        cause = (
            f"{path_text(path) or 'this document'} is written in a form that podsize cannot edit "
            "safely. Copy the change from podsize render"
        )
    raise PodsizeError(located(source.name, Place(excerpt).line(path), cause + "."))


def _first_difference(first: Any, second: Any) -> Path:
    if isinstance(first, list) and isinstance(second, list):
        first, second = dict(enumerate(first)), dict(enumerate(second))
    if isinstance(first, dict) and isinstance(second, dict):
        for key in (*first, *second):
            pair = first.get(key, ABSENT), second.get(key, ABSENT)
            if pair[0] != pair[1]:
                return (key, *_first_difference(*pair))
    return ()
