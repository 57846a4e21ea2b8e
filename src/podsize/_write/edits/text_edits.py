"""From candidates to the edits of their files."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.difference import ABSENT
from podsize._model.objects.document import dig
from podsize._model.objects.pod import SIDES
from podsize._model.values.keys import Path
from podsize._system.atomic_write import FileEdit, edit_between
from podsize._write.edits.location import Location, NewFile, Step
from podsize._write.wanted import Candidate
from podsize._yaml.editing.block_scalars import literal_splices
from podsize._yaml.editing.layout import Splice, spliced
from podsize._yaml.editing.rewriting import splices_to_value, splices_within
from podsize._yaml.source import Excerpt, Place, TextFile, parse
from podsize._yaml.templates import Template, is_literal

_Values = dict[tuple[Step, ...], Any]


class Drafted(NamedTuple):
    edits: dict[str, FileEdit]
    """They go by real path, in the order in which they are to be made."""
    errors: dict[str, str]
    """This says why a file cannot be edited, by its real path."""


def drafted(candidates: Iterable[Candidate], real: Callable[[str], str]) -> Drafted:
    """Turn candidates into one edit for each file. Their parts must be composed already."""
    whole: dict[str, list[FileEdit]] = {}
    values: dict[str, dict[Location, Any]] = {}
    lists: dict[Location, list[Any]] = {}
    for candidate in candidates:
        for edit in candidate.edits:
            whole.setdefault(real(edit.source.name), []).append(edit)
        for place, value in candidate.values.items():
            values.setdefault(place.file, {})[place] = value
        for place, entry in candidate.listed:
            old = place.value if isinstance(place.value, list) else []
            if entry not in lists.get(place, old):
                lists[place] = [*lists.get(place, old), entry]
    for place, entries in lists.items():
        values.setdefault(place.file, {})[place] = entries
    edits, errors = {}, {}
    for file in dict.fromkeys([*whole, *values]):
        try:
            own = [_values_edit(values[file])] if file in values else []
            if any(place.file == file for place in lists):
                own = [each._replace(splices=list(_past_comments(each))) for each in own]
            edits[file] = _joined(whole.get(file, ()), own)
        except PodsizeError as error:
            errors[file] = "\n".join(error.args)
    # In this order, nothing ever lists a file that is missing.
    listing = {place.file for place in lists}
    order = sorted(edits, key=lambda file: (edits[file].removes, file in listing))
    return Drafted({file: edits[file] for file in order if edits[file].splices}, errors)


def _past_comments(edit: FileEdit) -> Iterator[Splice]:
    """A new last list goes after the closing comments, which are often entries of the old one."""
    for start, end, text in edit.splices:
        rest = edit.source.text[end:]
        is_comments = all(line.lstrip()[:1] in ("", "#") for line in rest.splitlines())
        is_moved = start == end and is_comments and re.match(r"\r?\n\w+:", text)
        shift = len(rest.rstrip("\r\n")) if is_moved else 0
        yield Splice(start + shift, end + shift, text)


def after(first: Mapping[str, FileEdit], second: Mapping[str, FileEdit]) -> dict[str, FileEdit]:
    """Join two rounds of edits, by real path. `second` starts from the result of `first`."""
    both = {**first, **second}
    for file in first.keys() & second.keys():
        (source, splices, creates, _), later = first[file], second[file]
        if later.source.text != spliced(source.text, splices):
            cause = "both your values and derived ones would change it. Write them one at a time."
            raise PodsizeError(f"{source.name}: {cause}")
        whole = Splice(0, len(source.text), spliced(later.source.text, later.splices))
        both[file] = FileEdit(source, [whole], creates, later.removes)
        if whole.text == source.text:
            del both[file]
    return both


def _values_edit(values: Mapping[Location, Any]) -> FileEdit:
    source = next(iter(values)).source
    splices = _file_splices(source, {place.steps: value for place, value in values.items()})
    if isinstance(source, NewFile):
        return edit_between(source.name, None, FileEdit(source, splices).content())
    return FileEdit(source, splices)


def _joined(edits: Sequence[FileEdit], values: Sequence[FileEdit]) -> FileEdit:
    """They are all of one file. Raise if two would change the same text differently."""
    unique = {tuple(edit.splices): edit for edit in (*edits, *values)}
    first, *others = unique.values()
    if not others:
        return first
    own = dict.fromkeys(splice for edit in edits for splice in edit.splices)
    # Where both add at one point, a value ends the block that the other's text comes after.
    every = dict.fromkeys([*(splice for edit in values for splice in edit.splices), *own])
    splices = sorted(every, key=lambda splice: splice[:2])
    overlap = any(a.end > b.start for a, b in pairwise(splices))
    is_stale = any(edit.source.text != first.source.text for edit in others)
    if overlap or is_stale or len({splice.start for splice in own}) < len(own):
        cause = "two environments would change it differently. Give each a file of its own."
        raise PodsizeError(f"{first.source.name}: {cause}")
    return first._replace(splices=splices)


def _file_splices(source: TextFile, values: _Values) -> list[Splice]:
    if not isinstance(source, Template):
        return _splices(source, values)
    splices = _splices(source.masked, values)
    for start, end, text in splices:
        if source.text[start:end] != source.masked.text[start:end] or not is_literal(text):
            cause = "a template action is in the way. Change this value by hand."
            raise PodsizeError(f"{source.name}:{source.line_at(start)}: {cause}")
    return splices


def _splices(source: TextFile, values: _Values) -> list[Splice]:
    excerpts, splices = parse(source), []
    for start in sorted({steps[0].start for steps in values}):
        own = {steps: value for steps, value in values.items() if steps[0].start == start}
        excerpt = next((each for each in excerpts if each.start == start), None)
        if excerpt is None or not excerpt.value:
            splices += splices_to_value(source, _changed({}, own))
        else:
            splices += _in_document(excerpt, own)
    return splices


def _in_document(excerpt: Excerpt, values: _Values) -> list[Splice]:
    texts: dict[Path, _Values] = {}
    for (first, *rest), value in values.items():
        if rest:
            texts.setdefault(first.path, {})[tuple(rest)] = value
    data = wanted = _changed(excerpt.value, {s: v for s, v in values.items() if len(s) == 1})
    as_lines: list[Splice] = []
    for path, inner in texts.items():
        old = dig(excerpt.value, path)
        name = f"{excerpt.source.name}:{Place(excerpt).line(path)} (the text that starts here)"
        new = spliced(old, _splices(TextFile(name, old), inner))
        if (lines := literal_splices(excerpt, path, old, new)) is None:
            data = _with(data, path, new)
        else:
            as_lines += lines
            new = new if old.endswith("\n") else new.removesuffix("\n")
        wanted = _with(wanted, path, new)
    return splices_within(excerpt, data, as_lines, wanted)


def _changed(value: Any, values: _Values) -> Any:
    top = {"": value}
    for (step,), new in sorted(values.items(), key=lambda each: len(each[0][0].path)):
        top = _with(top, ("", *step.path), new)
    return top[""]


def _with(holder: Any, path: Path, value: Any) -> Any:
    """Return a copy with one value set. What an alias shares with the original stays as it is."""
    if not path:
        return value
    step = path[0]
    child = _with(dig(holder, (step,)), path[1:], value)
    if isinstance(step, int):
        items = holder if isinstance(holder, list) else []
        return [*items[:step], child, *items[step + 1 :]]
    mapping = (holder if isinstance(holder, dict) else {}) | {step: child}
    is_gone = child is ABSENT or (child == {} and step in (*SIDES, "annotations"))
    return {key: each for key, each in mapping.items() if key != step} if is_gone else mapping
