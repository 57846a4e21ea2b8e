"""The plain manifests that a source declares."""

import json
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, dig
from podsize._model.results.uncounted import Uncounted
from podsize._sources.argocd.patterns import choices_of
from podsize._sources.argocd.refusals import RefusedError, with_refusals
from podsize._sources.argocd.source import ApplicationSource
from podsize._sources.argocd.syncing import synced
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.source import RenderOptions, SourceRef
from podsize._system.checkout import Checkout
from podsize._system.files import manifests_in
from podsize._system.programs import UnavailableError
from podsize._yaml.source import TextFile, parse

_MANIFEST_NAME = re.compile(r".*\.(yaml|yml|json|jsonnet)", re.DOTALL)
_SKIP_MARK = "+argocd:skip-file-rendering"


class ApplicationDirectory(SourceRef, frozen=True, kw_only=True):
    runs_program = False

    folder: str
    files: tuple[str, ...]
    namespace: str
    declared_by: Document
    options: RenderOptions

    def read(self) -> DeclaredSource:
        """One file that Argo CD cannot read stops the whole source."""
        written: list[Document] = []
        uncounted = []
        for file in self.files:
            try:
                written += _documents_in(file, self.options.checkout)
            except RefusedError as error:
                entry = left_out(self.declared_by, error, self.options)
                return with_refusals(DirectorySource(self, [], [entry]))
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
        placed = [synced(document, ref.namespace) for document in written]
        super().__init__(ref.declared_by, placed, uncounted)


def directory_of(source: ApplicationSource) -> ApplicationDirectory:
    settings = source.fields()["directory"]
    recurse = settings["recurse"].flag()
    takes_any_name = settings["disableExtensionFilter"].flag()
    # In these patterns * also matches a slash.
    include = choices_of(settings["include"].text("*"))
    exclude = choices_of(settings["exclude"].text())
    settings.reporter.raise_errors()
    files = source.options.checkout.files_below(source.folder, recurse=recurse)
    found = (os.path.relpath(file, source.folder) for file in files)
    names = (
        name
        for name in found
        if (takes_any_name or _MANIFEST_NAME.fullmatch(name))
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
    if _SKIP_MARK in (source := checkout.read(file)).text:
        return []
    if file.endswith(".jsonnet"):
        way_out = "Run jsonnet, and plan its output."
        raise UnavailableError("podsize does not evaluate jsonnet", way_out, file)
    if fault := (_json_fault if file.endswith(".json") else _yaml_fault)(source):
        raise RefusedError(f"{file} {fault}", "Mend it, or leave it out with directory.exclude.")
    return manifests_in(source) or []


def _json_fault(source: TextFile) -> str | None:
    """Argo CD passes any other mapping, as it may be the manifest of an OCI artifact."""
    try:
        value = json.loads(source.text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return "does not hold one valid JSON object"
    return "is JSON, but no object" if value is not None and not isinstance(value, dict) else None


def _yaml_fault(source: TextFile) -> str | None:
    """Argo CD skips a file that has nothing to do with Kubernetes, but no mixed one."""
    try:
        excerpts = parse(source)
    except PodsizeError:  # Reading it names the fault, if it looks like a manifest.
        return None
    are_objects = [bool(dig(each.value, ("kind",))) for each in excerpts if each.value is not None]
    is_like_manifest = all(word in source.text for word in ("apiVersion:", "kind:", "metadata:"))
    if all(are_objects) or not (are_objects[0] or is_like_manifest):
        return None
    return "has a document without a kind"
