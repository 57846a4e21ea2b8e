"""The item of a snapshot that says how complete it is. docs/reference/cluster.md has the format."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from podsize._model.errors import PodsizeError, located
from podsize._model.objects.document import Document, Json
from podsize._model.values.versions import KubeVersion

API_VERSION = "podsize.dev/v1"
KIND = "Snapshot"
VERSION = 1


class Forbidden(Struct, frozen=True, rename="camel"):
    """A kind that the server refused to list."""

    group: str
    kind: str
    resource: str
    listed_in: tuple[str, ...] = ()
    """The namespaces in which it could be listed after all."""

    @property
    def full_name(self) -> str:
        return f"{self.resource}.{self.group}".rstrip(".")


class Coverage(Struct, frozen=True, rename="camel"):
    version: int
    namespaces: tuple[str, ...] | None = None
    """The namespaces that were listed, or None for all. Pods are always listed in all of them."""
    forbidden: tuple[Forbidden, ...] = ()
    kinds: tuple[str, ...] = ()
    """The kinds that were listed besides workloads, as `qualified` spells them."""
    kube_version: str | None = None
    """The version that the server reported. Snapshots of earlier releases have none."""
    api_versions: tuple[str, ...] = ()
    """What the server serves, for charts."""

    def __post_init__(self) -> None:
        if self.kube_version is not None:
            KubeVersion.parse(self.kube_version)

    def as_object(self) -> Json:
        spec = msgspec.json.decode(msgspec.json.encode(self))
        metadata = {"name": "coverage"}
        return {"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": spec}


def qualified(kind: tuple[str, str]) -> str:
    group, name = kind
    return f"{name}.{group}".rstrip(".")


def is_coverage(data: Json) -> bool:
    return data.get("kind") == KIND and data.get("apiVersion") == API_VERSION


def server_version_in(documents: Iterable[Document]) -> str | None:
    coverages = (read_coverage(each) for each in documents if is_coverage(each.data))
    return next((each.kube_version for each in coverages if each.kube_version), None)


def api_versions_in(documents: Iterable[Document]) -> tuple[str, ...]:
    coverages = (read_coverage(each) for each in documents if is_coverage(each.data))
    return tuple(version for each in coverages for version in each.api_versions)


def read_coverage(document: Document) -> Coverage:
    try:
        coverage = msgspec.convert(document.data.get("spec"), Coverage)
    except msgspec.ValidationError as error:
        problem = f"the Snapshot item is invalid: {error}. Take the snapshot again."
    else:
        if coverage.version <= VERSION:
            return coverage
        problem = f"this snapshot has version {coverage.version}. Upgrade podsize to read it."
    raise PodsizeError(located(document.file, document.line, problem))
