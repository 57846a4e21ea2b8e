"""What the PATH arguments hold."""

import os
from collections.abc import Iterable

from podsize._model.document import Document
from podsize._model.errors import PodsizeError
from podsize._sources.files import folder_entries, read_documents, read_if_manifest, read_source
from podsize._sources.helm_options import HelmOptions


class Inputs:
    def __init__(self, paths: Iterable[str], helm: HelmOptions | None = None) -> None:
        self.helm = helm or HelmOptions()
        self.documents: list[Document] = []
        self.skipped = 0
        """Files in folders that are no manifests."""
        self._problems: list[str] = []
        self._seen: set[str] = set()
        paths = list(paths)
        for path in paths:
            self._read(path, named=True)
        if self._problems:
            raise PodsizeError(*self._problems)
        if not self.documents:
            names = ", ".join("standard input" if path == "-" else path for path in paths)
            skipped = f" {self.skipped} other files were skipped." if self.skipped else ""
            raise PodsizeError(f"no Kubernetes manifests found in {names or 'no path'}.{skipped}")

    def _read(self, path: str, *, named: bool) -> None:
        real = os.path.realpath(path)
        if real in self._seen:
            return
        self._seen.add(real)
        try:
            if path != "-" and os.path.isdir(path):
                self._read_folder(path)
            elif named:
                self.documents += read_documents(read_source(path))
            elif (documents := read_if_manifest(path)) is None:
                self.skipped += 1
                self._seen.remove(real)
            else:
                self.documents += documents
        except PodsizeError as error:
            self._problems += error.args

    def _read_folder(self, folder: str) -> None:
        for entry in folder_entries(folder):
            self._read(
                entry.name if folder == "." and entry.name != "-" else entry.path, named=False
            )
