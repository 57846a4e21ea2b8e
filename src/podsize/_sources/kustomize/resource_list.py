"""The input and output of a KRM function."""

from podsize._engine.changes.rendering import changes_of
from podsize._model.errors import PodsizeError, located
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._policy.loading.documents import read_policy
from podsize._yaml.documents import is_policy, objects_in
from podsize._yaml.source import Excerpt, Place, TextFile, parse

_PATHS = ("internal.config.kubernetes.io/path", "config.kubernetes.io/path")


class ResourceList:
    def __init__(self, source: TextFile) -> None:
        excerpts = parse(source)
        if len(excerpts) != 1 or dig(excerpts[0].value, ("kind",)) != "ResourceList":
            cause = "this is not a ResourceList. For manifests, use podsize render -."
            raise PodsizeError(f"{source.name}: {cause}")
        excerpt = excerpts[0]
        self.policy = _policy_of(excerpt)
        self._items = excerpt.value.get("items") or []
        self._documents: dict[str | int, Document] = {}
        as_list = {"apiVersion": "v1", "kind": "List", "items": self._items}
        for path, item, problem in objects_in(as_list):
            if problem:
                raise PodsizeError(located(source.name, Place(excerpt).line(path), problem))
            if _annotation(item, "config.kubernetes.io/local-config") in (None, "false"):
                self._documents[path[1]] = Document(item, _file_of(item))

    @property
    def documents(self) -> list[Document]:
        return list(self._documents.values())

    def answer(self, analysis: Analysis) -> Json:
        """Return the list to print. After an error finding, its items are as they came."""
        failed = any(finding.severity == "error" for finding in analysis.findings)
        changes = {} if failed else dict(zip(self._documents, changes_of(analysis), strict=True))
        items: list[Json] = []
        for index, item in enumerate(self._items):
            change = changes.get(index)
            items += filter(None, (change.data, *change.added) if change else (item,))
        subjects = {manifest.key: manifest for manifest in analysis.manifests}
        return {
            "apiVersion": "config.kubernetes.io/v1",
            "kind": "ResourceList",
            "items": items,
            "results": [
                _result(f, subjects.get(f.key) if f.key else None) for f in analysis.findings
            ],
        }


def _policy_of(excerpt: Excerpt) -> PolicySpec | None:
    config, place = excerpt.value.get("functionConfig"), Place(excerpt, ("functionConfig",))
    if is_policy(config):
        return read_policy(Document(config, excerpt.source.name, place))
    # Runners send an empty ConfigMap when they have nothing to pass.
    if config and (dig(config, ("kind",)) != "ConfigMap" or config.get("data")):
        cause = "functionConfig must be a policy, with apiVersion: podsize.dev/v1 and kind: Policy."
        raise PodsizeError(located(excerpt.source.name, place.line(()), cause))
    return None


def _annotation(item: Json, key: str) -> object:
    return dig(item, ("metadata", "annotations", key))


def _file_of(item: Json) -> str | None:
    return next((path for key in _PATHS if isinstance(path := _annotation(item, key), str)), None)


def _result(finding: Finding, subject: Manifest | None) -> Json:
    result: Json = {"message": finding.message, "severity": finding.severity}
    if subject:
        key, namespace = subject.key, dig(subject.data, ("metadata", "namespace"))
        reference = {"apiVersion": subject.api_version, "kind": key.kind, "name": key.name}
        result["resourceRef"] = reference | ({"namespace": namespace} if namespace else {})
    if finding.file:
        result["file"] = {"path": finding.file}
    return {**result, "tags": {"code": finding.code}}
