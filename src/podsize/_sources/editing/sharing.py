"""Refusing an edit of a file that another environment reads, unless it asks for the same."""

import os
from collections.abc import Callable, Iterator, Sequence

from podsize._engine.layers import differences
from podsize._model.wording import some_of
from podsize._sources.editing.readers import Placed, Reading, beyond, describe
from podsize._sources.helm.layers import POLICY_SUFFIX
from podsize._sources.helm.source import ChartSource
from podsize._sources.helm.values import values_in
from podsize._sources.system.replacing import FileEdit
from podsize._yaml.source import TextFile

Proposed = tuple[FileEdit, Placed, Callable[[], Sequence[Reading]]]
"""An edit, who asks for it, and where to look for other readers."""


def shared_file_problems(proposed: Sequence[Proposed]) -> Iterator[str]:
    by_file: dict[str, list[Proposed]] = {}
    for each in proposed:
        by_file.setdefault(os.path.realpath(each[0].source.name), []).append(each)
    for file, group in by_file.items():
        for edit, (_, source), readings in group:
            asking = [
                describe(*placed) for other, placed, _ in group if other.splices == edit.splices
            ]
            for reading in readings():
                readers = reading.of_file(file)
                if isinstance(source, ChartSource) and len(readers) > len(asking):
                    readers = [each for each in readers if _is_moved(reading, each, file, edit)]
                if others := beyond([describe(*each) for each in readers], asking):
                    fix = (
                        "a values file" if isinstance(source, ChartSource) else "a file or overlay"
                    )
                    yield (
                        f"{edit.source.name}: a change here would also move {some_of(others)}. "
                        f"Ask the same of both, or add {fix} that only this environment reads."
                    )
                    break


def _is_moved(reading: Reading, reader: Placed, file: str, edit: FileEdit) -> bool:
    """False if its own values beat all that changes in a values file."""
    layers = reading.layers_of(reader[1])
    if layers is None or edit.creates or file.endswith(POLICY_SUFFIX):
        return True
    new = TextFile.decode(edit.source.name, edit.content())
    routes = (each.path for each in differences(values_in(edit.source), values_in(new)))
    return any(layers.is_open_to(file, route) for route in routes)
