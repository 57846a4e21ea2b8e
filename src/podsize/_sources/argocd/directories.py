"""The plain manifests that a source declares."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.results.uncounted import Uncounted
from podsize._sources.argocd.patterns import choices_of
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.declarations.declared import DeclaredSource, left_out, placed_in
from podsize._sources.files.source import read_if_manifest
from podsize._sources.source import RenderOptions, SourceRef
from podsize._system.checkout import Checkout
from podsize._system.programs import UnavailableError

_MANIFEST_NAME = re.compile(r".*\.(yaml|yml|json|jsonnet)", re.DOTALL)
_SKIP_MARK = "+argocd:skip-file-rendering"


class ApplicationDirectory(SourceRef, frozen=True, kw_only=True):
    runs_program = False

    folder: str
    files: tuple[str, ...]
    namespace: str
    declared_by: Document
    options: RenderOptions

    def read(self) -> "DirectorySource":
        written: list[Document] = []
        uncounted = []
        for file in self.files:
            try:
                written += _documents_in(file, self.options.checkout)
            except PodsizeError as error:
                uncounted.append(left_out(self.declared_by, error, self.options))
        return DirectorySource(self, written, uncounted)

    def parts(self) -> set[str]:
        return set(map(self.options.checkout.resolved, self.files))

    def inputs(self) -> set[str]:
        """A new file in the folder would be deployed too."""
        checkout = self.options.checkout
        return {checkout.real(each) for each in (self.folder, *self.files) if checkout.holds(each)}


class DirectorySource(DeclaredSource):
    """Its files are written in place, without the namespace that the destination adds."""

    is_verbatim = True

    def __init__(
        self, ref: ApplicationDirectory, written: Sequence[Document], uncounted: Sequence[Uncounted]
    ) -> None:
        placed = [placed_in(ref.namespace, document) for document in written]
        super().__init__(ref.declared_by, placed, uncounted)


def directory_of(source: ApplicationSource) -> ApplicationDirectory:
    settings = source.fields()["directory"]
    recurse = settings["recurse"].flag()
    # In these patterns * also matches a slash.
    include = choices_of(settings["include"].text("*"))
    exclude = choices_of(settings["exclude"].text())
    settings.reporter.raise_errors()
    files = source.options.checkout.files_below(source.folder, recurse=recurse)
    found = (os.path.relpath(file, source.folder) for file in files)
    names = (
        name
        for name in found
        if _MANIFEST_NAME.fullmatch(name)
        and _matches(name, include)
        and not _matches(name, exclude)
    )
    return ApplicationDirectory(
        folder=source.folder,
        files=tuple(source.repository.path(name, source.folder) for name in names),
        namespace=source.namespace,
        declared_by=source.application.document,
        options=source.options,
    )


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.replace(os.sep, "/"), pattern) for pattern in patterns)


def _documents_in(file: str, checkout: Checkout) -> list[Document]:
    if _SKIP_MARK in checkout.read(file).text:
        return []
    if file.endswith(".jsonnet"):
        way_out = "Run jsonnet, and plan its output."
        raise UnavailableError("podsize does not evaluate jsonnet", way_out, file)
    return read_if_manifest(file, checkout) or []
