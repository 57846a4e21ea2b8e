"""The plain manifests that a source declares."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.results.uncounted import Uncounted
from podsize._sources.argocd.patterns import choices_of, files_below
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.declarations.declared import DeclaredSource, left_out, placed_in
from podsize._sources.source import RenderOptions, SourceRef
from podsize._system.files import read_if_manifest, read_source
from podsize._system.programs import UnavailableError

_MANIFEST_NAME = re.compile(r".*\.(yaml|yml|json|jsonnet)", re.DOTALL)
_SKIP_MARK = "+argocd:skip-file-rendering"


class ApplicationDirectory(SourceRef, frozen=True, kw_only=True):
    runs_program = False

    files: tuple[str, ...]
    namespace: str
    declared_by: Document
    options: RenderOptions

    def read(self) -> "DirectorySource":
        written: list[Document] = []
        uncounted = []
        for file in self.files:
            try:
                written += _documents_in(file)
            except PodsizeError as error:
                uncounted.append(left_out(self.declared_by, error, self.options))
        return DirectorySource(self, written, uncounted)

    def parts(self) -> set[str]:
        return set(map(os.path.realpath, self.files))


class DirectorySource(DeclaredSource):
    """Its files are written in place, without the namespace that the destination adds."""

    is_verbatim = True

    def __init__(
        self, ref: ApplicationDirectory, written: Sequence[Document], uncounted: Sequence[Uncounted]
    ) -> None:
        placed = [placed_in(ref.namespace, document) for document in written]
        super().__init__(ref.declared_by, placed, uncounted)
        self.written = written

    def parts(self) -> set[str]:
        return {os.path.realpath(each.file) for each in self.written if each.file}


def directory_of(source: ApplicationSource) -> ApplicationDirectory:
    settings = source.fields()["directory"]
    recurse = settings["recurse"].flag()
    # In these patterns * also matches a slash.
    include = choices_of(settings["include"].text("*"))
    exclude = choices_of(settings["exclude"].text())
    settings.reporter.raise_errors()
    found = (os.path.relpath(f, source.folder) for f in files_below(source.folder, recurse=recurse))
    names = (
        name
        for name in found
        if _MANIFEST_NAME.fullmatch(name)
        and _matches(name, include)
        and not _matches(name, exclude)
    )
    return ApplicationDirectory(
        files=tuple(source.checkout.path(name, source.folder) for name in names),
        namespace=source.namespace,
        declared_by=source.application.document,
        options=source.options,
    )


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.replace(os.sep, "/"), pattern) for pattern in patterns)


def _documents_in(file: str) -> list[Document]:
    if _SKIP_MARK in read_source(file).text:
        return []
    if file.endswith(".jsonnet"):
        way_out = "Run jsonnet, and plan its output."
        raise UnavailableError("podsize does not evaluate jsonnet", way_out, file)
    return read_if_manifest(file) or []
