"""A kustomization file, as it is written."""

import os
from collections.abc import Iterator
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._sources.provenance import documents_of
from podsize._system.files import read_source
from podsize._yaml.source import TextFile


class Kustomization:
    def __init__(self, file: str, source: TextFile | None = None) -> None:
        self.folder = os.path.dirname(file)
        self.source = source or read_source(file)
        self.document = next(iter(documents_of(self.source)), Document({}, file))
        value: Any = self.document.data
        if not isinstance(value, dict):
            raise PodsizeError(f"{file}: a kustomization must be a mapping.")
        self.settings: Json = value

    def listed(self, field: str) -> list[Any]:
        entries = self.settings.get(field)
        return entries if isinstance(entries, list) else []

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def resources(self) -> Iterator[str]:
        """The local files and folders that it takes objects from."""
        entries = [self.listed(field) for field in ("resources", "bases", "components")]
        return filter(os.path.exists, map(self.path, possible_paths(entries)))


def possible_paths(value: Any) -> Iterator[str]:
    """Every text that could be a path; generators write theirs as KEY=PATH."""
    if isinstance(value, str):
        yield from {value, value.rpartition("=")[2]}
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from possible_paths(child)
