"""Building again with the edits, since Kustomize does not say which patch sets a field."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig, position_of, with_trail
from podsize._model.values.keys import Key
from podsize._sources.flux.data import as_text
from podsize._sources.flux.variables import Substituted
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.origins import BuiltFrom
from podsize._sources.kustomize.transformers import key_of
from podsize._sources.source import Source
from podsize._system.atomic_write import FileEdit
from podsize._write.choosing import Option
from podsize._write.helm.layers import parsed_values
from podsize._write.kustomize.trials import built_with, contents_after
from podsize._yaml.editing.splicing import ABSENT
from podsize._yaml.source import TextFile

_CONTENT_HASH = re.compile(r"-[24-9bcdfghkmt]{10}\Z")


def without_effect(options: Sequence[Option], edits: Sequence[FileEdit]) -> Iterator[Option]:
    """Those whose value does not come out of the build that reads their file."""
    edited, builds = contents_after(edits), dict[Mirror, dict[Key, Json]]()
    for option in options:
        slot, aim = option.slot, option.slot.aim
        origin = aim and _origin_of(aim.holder.document)
        if not (aim and origin) or option.value in (None, ABSENT):
            continue
        mirror = origin.mirror
        if os.path.isdir(mirror.folder) and slot.place.file in mirror.inputs:
            if mirror not in builds:
                builds[mirror] = _built(mirror, edited) or {}
            value = dig(builds[mirror].get(_lasting_key(origin.data)), aim.holder.path)
            value = dig(parsed_values(value), aim.path) if aim.path else value
            if not _agree(value, option.value, slot.prefix):
                yield option


def is_moved(source: Source, edits: Sequence[FileEdit]) -> bool:
    """Whether a source that reads the files builds anything else. If in doubt, it does."""
    origin = next(filter(None, map(_origin_of, source.documents)), None)
    if origin is None or not os.path.isdir(origin.mirror.folder):
        return True
    files = {os.path.realpath(edit.source.name) for edit in edits}
    if origin.mirror.charts and files & origin.mirror.parts:
        return True  # Helm would read the files as they are.
    if files.isdisjoint(origin.mirror.inputs):
        return False
    before = _built(origin.mirror, {})
    return before is None or before != _built(origin.mirror, contents_after(edits))


def _origin_of(document: Document) -> BuiltFrom | None:
    position = position_of(with_trail(document))
    position = position_of(position.before) if isinstance(position, Substituted) else position
    return position if isinstance(position, BuiltFrom) else None


def _built(mirror: Mirror, edited: Mapping[str, TextFile]) -> dict[Key, Json] | None:
    try:
        return {_lasting_key(data): data for data in built_with(mirror, edited).values()}
    except PodsizeError:
        return None


def _lasting_key(data: Json) -> Key:
    """A generated ConfigMap's name changes with its content."""
    key = key_of(data)
    return key._replace(name=_CONTENT_HASH.sub("", key.name)) if key.kind == "ConfigMap" else key


def _agree(built: Any, written: Any, prefix: str) -> bool:
    return bool(built == written) or prefix + as_text(built) == as_text(written)
