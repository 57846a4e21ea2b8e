"""One source of an Application, with the overrides that its folder holds."""

import re
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import shown
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field, Reporter
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path
from podsize._sources.argocd.merging import merge_patched
from podsize._sources.argocd.repositories import Repositories
from podsize._sources.declarations.repositories import Repository
from podsize._sources.provenance import FieldLayer, FieldRef, Provenance, documents_of
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout

_VARIABLE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?\d-]|\w+))", re.ASCII)
# The commit that will be deployed does not exist yet.
_SOME_COMMIT = "0" * 40


class ApplicationSource:
    def __init__(
        self, application: Manifest, path: Path, repositories: Repositories, options: RenderOptions
    ) -> None:
        self.application, self.repositories, self._options = application, repositories, options
        self.declared = FieldRef(application.document, path)
        """This is the source as the Application has it, without overrides."""
        root = application.root()
        own, spec = root.at(path), root["spec"]
        self.url, self.revision = own["repoURL"].required().text(), own["targetRevision"].text()
        self.path, self.chart, self.ref = (own[key].text() for key in ("path", "chart", "ref"))
        self.namespace = spec["destination"]["namespace"].text(options.namespace)
        """Objects that name no namespace get this one."""
        self._project = spec["project"].text()
        root.reporter.raise_errors()

    @property
    def options(self) -> RenderOptions:
        return replace(self._options, checkout=self.repositories.checkout)

    @property
    def is_remote_chart(self) -> bool:
        return bool(self.chart) or self.url.startswith("oci://")

    @cached_property
    def repository(self) -> Repository:
        field = (*self.declared.path, "repoURL")
        return self.repositories.find(self.url, self.revision, field, self.path)

    @cached_property
    def folder(self) -> str:
        folder = self.repository.path(self.path)
        if not self.options.checkout.is_folder(folder):
            raise self.declared.at("path").problem(f"there is no folder {shown(self.path)}.")
        return folder

    @cached_property
    def settings(self) -> FieldRef:
        """Give the source with the `.argocd-source` files of its folder merged over it."""
        names = (".argocd-source.yaml", f".argocd-source-{self.application.key.name}.yaml")
        paths = (
            () if self.is_remote_chart else (self.repository.path(n, self.folder) for n in names)
        )
        checkout = self.options.checkout
        files = tuple(filter(checkout.is_file, paths))
        if not files:
            return self.declared
        # The same document each time, so that the refs that hold it are equal.
        key = self.declared, files
        return self.options.memory.once(key, lambda: _overridden(self.declared, files, checkout))

    def fields(self) -> Field:
        """Give the settings with a reporter of their own, so that no error is raised twice."""
        return Field(self.settings.value, self.settings.path, Reporter(self.settings.document))

    def holder_of(self, field: Field) -> FieldRef:
        return FieldRef(self.settings.document, field.path)

    def substituted(self, text: str) -> str:
        """Fill in the variables of Argo CD's build environment. Any other becomes empty."""
        variables = {
            "$": "$",
            "ARGOCD_APP_NAME": self.application.key.name,
            "ARGOCD_APP_NAMESPACE": self.namespace,
            "ARGOCD_APP_PROJECT_NAME": self._project,
            "ARGOCD_APP_REVISION": _SOME_COMMIT,
            "ARGOCD_APP_REVISION_SHORT": _SOME_COMMIT[:7],
            "ARGOCD_APP_REVISION_SHORT_8": _SOME_COMMIT[:8],
            "ARGOCD_APP_SOURCE_REPO_URL": self.url,
            "ARGOCD_APP_SOURCE_PATH": self.path,
            "ARGOCD_APP_SOURCE_TARGET_REVISION": self.revision,
        }
        return _VARIABLE.sub(lambda found: variables.get(found[1] or found[2], ""), text)


def _overridden(declared: FieldRef, files: Sequence[str], checkout: Checkout) -> FieldRef:
    layers = [
        declared,
        *(FieldRef(d) for file in files for d in documents_of(checkout.read(file))[:1]),
    ]
    for layer in layers:
        if not isinstance(layer.value, dict):
            raise layer.problem("this must be a mapping, as an Application's source is.")
    merged: Any = reduce(merge_patched, (layer.value for layer in layers))
    return FieldRef(Document(merged, declared.document.file, _LaidOver(layers)))


class _LaidOver(Provenance):
    def __init__(self, layers: Sequence[FieldRef]) -> None:
        self._layers = layers

    def feeds(self, path: Path) -> list[FieldLayer]:
        first, *overrides = (each.at(*path) for each in self._layers)
        return [FieldLayer(first), *(FieldLayer(each, is_patch=True) for each in overrides)]

    def source(self, path: Path) -> tuple[Document, Path]:
        setting = (each for each in self._layers[::-1] if path and each.at(*path).value is not None)
        holder = next(setting, self._layers[0]).at(*path)
        return holder.document, holder.path
