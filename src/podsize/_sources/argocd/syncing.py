"""What a sync makes of an Application's objects, and the Namespace that it adds to them."""

from podsize._model.objects.document import Document, Json, Trail, dig, position_of, reading_notes
from podsize._model.objects.manifest import ARGO_HOOK, HELM_HOOK, Manifest
from podsize._model.values.keys import Path
from podsize._model.values.phases import ARGO_EVENTS
from podsize._sources.declarations.declared import DeclaredSource, in_namespace
from podsize._sources.source import SourceRef

# Argo CD knows no install and no upgrade, so it runs the hooks of both at every sync.
_PHASES = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
}
_MANAGED = ("spec", "syncPolicy", "managedNamespaceMetadata")


def as_synced(data: Json, namespace: str) -> Json:
    """The object in its destination, with Helm's hooks marked with their phases in Argo CD."""
    data = in_namespace(data, namespace)
    phases = dict.fromkeys(_PHASES[each] for each in _words(data, HELM_HOOK) if each in _PHASES)
    if not phases or ARGO_EVENTS.keys() & _words(data, ARGO_HOOK):
        return data
    annotations = data["metadata"]["annotations"] | {ARGO_HOOK[-1]: ",".join(phases)}
    return data | {"metadata": data["metadata"] | {"annotations": annotations}}


def synced(document: Document, namespace: str) -> Document:
    data = as_synced(document.data, namespace)
    return Document(data, document.file, position_of(document), reading_notes(document))


def _words(data: Json, annotation: Path) -> list[str]:
    return [word.strip() for word in str(dig(data, annotation, "")).split(",")]


class NamespaceSource(DeclaredSource):
    only_labels = True


class ManagedNamespace(SourceRef, frozen=True):
    runs_program = False

    application: Document
    name: str

    def read(self) -> NamespaceSource:
        given = dig(self.application.data, _MANAGED)
        metadata = {key: given[key] for key in ("labels", "annotations") if given.get(key)}
        data = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name} | metadata}
        document = Document(data, self.application.file, _InSyncPolicy(self.application))
        return NamespaceSource(self.application, [document], ())


def managed_namespace(application: Manifest) -> ManagedNamespace | None:
    """Without `CreateNamespace=true`, Argo CD ignores the metadata."""
    root = application.root()
    name = root["spec"]["destination"]["namespace"].text()
    options = root["spec"]["syncPolicy"]["syncOptions"].sequence()
    given = [root.at(_MANAGED)[key].texts() for key in ("labels", "annotations")]
    is_managed = name and any(given) and "CreateNamespace=true" in options
    return ManagedNamespace(application.document, name) if is_managed else None


class _InSyncPolicy(Trail):
    def __init__(self, application: Document) -> None:
        self._application = application

    def source(self, path: Path) -> tuple[Document, Path]:
        return self._application, (*_MANAGED, *path[1:])
