"""Refusing an edit of a file that another environment reads, unless it asks for the same."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from podsize._engine.layers import differences
from podsize._model.wording import some_of
from podsize._sources.helm.layers import POLICY_SUFFIX
from podsize._sources.helm.release import ValuesSource
from podsize._sources.helm.source import ChartSource
from podsize._sources.helm.values import values_in
from podsize._system.atomic_write import FileEdit
from podsize._write.readers import Placed, Reading, beyond, describe
from podsize._yaml.source import TextFile


class Proposed(NamedTuple):
    """The edits that one source of the run asks for."""

    edits: Sequence[FileEdit]
    placed: Placed
    readings: Callable[[], Sequence[Reading]]
    """Where to look for other readers."""


def shared_file_problems(proposed: Sequence[Proposed]) -> Iterator[str]:
    by_file: dict[str, list[tuple[FileEdit, Proposed]]] = {}
    for each in proposed:
        for edit in each.edits:
            by_file.setdefault(os.path.realpath(edit.source.name), []).append((edit, each))
    for file, group in by_file.items():
        for edit, own in group:
            asking = [other.placed for alike, other in group if alike.splices == edit.splices]
            if others := _bystanders(file, edit, own, asking):
                is_chart = isinstance(own.placed[1], ChartSource)
                fix = "a values file" if is_chart else "a file or overlay"
                yield (
                    f"{edit.source.name}: a change here would also move {some_of(others)}. "
                    f"Ask the same of both, or add {fix} that only this environment reads."
                )


def _bystanders(file: str, edit: FileEdit, own: Proposed, asking: list[Placed]) -> list[str]:
    for reading in own.readings():
        readers, alike = reading.of_file(file), asking
        if len(readers) > len(asking):
            if isinstance(own.placed[1], ChartSource):
                readers = [each for each in readers if _gets_values(reading, each, file, edit)]
            elif isinstance(own.placed[1], ValuesSource):
                # A build only carries the file to the releases that read it.
                readers = [each for each in readers if reading.layers_of(each[1])]
        if others := beyond([describe(*e) for e in readers], [describe(*e) for e in alike]):
            return others
    return []


def _gets_values(reading: Reading, reader: Placed, file: str, edit: FileEdit) -> bool:
    """False if its own values beat all that changes in a values file."""
    layers = reading.layers_of(reader[1])
    if layers is None or edit.creates or file.endswith(POLICY_SUFFIX):
        return True
    new = TextFile.decode(edit.source.name, edit.content())
    routes = (each.path for each in differences(values_in(edit.source), values_in(new)))
    return any(layers.is_open_to(file, route) for route in routes)
