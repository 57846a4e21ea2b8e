"""A FluxInstance. For its `sync`, the operator makes a source and a first Kustomization."""

from collections.abc import Sequence

from podsize._model.objects.document import Document, Json
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.values.keys import Key
from podsize._sources.declarations.declared import DeclaredSource
from podsize._sources.declarations.expander import Expansion, Surroundings
from podsize._sources.declarations.secrecy import Masking, mark_all, masks_of, twin_of
from podsize._sources.flux import kustomizations
from podsize._sources.flux.specs import InstanceSpec, Patch, PostKustomize, patch_settings, spec_of
from podsize._sources.kustomize.patching import patched
from podsize._sources.provenance import FieldRef, WrittenAt
from podsize._sources.source import Deployed, SourceRef
from podsize._system.memory import Memory

_REFERENCES = {"GitRepository": "name", "OCIRepository": "tag"}


def expand(manifest: Manifest, surroundings: Surroundings) -> Expansion:
    options, namespace = surroundings.options, manifest.key.namespace
    made = options.memory.once((expand, manifest.document), lambda: _made(manifest, options.memory))
    if not made:
        return Expansion()
    source, first = (identify(each, namespace) for each in made)
    # The Kustomization is expanded here, so that a folder is seen to deploy itself.
    expansion = kustomizations.expand(first, _WithSource(surroundings, source))
    return Expansion(
        [Deployed(_SyncSourceRef(manifest.document, source.document)), *expansion.deployed],
        expansion.uncounted,
        expansion.findings,
    )


class _MadeFrom(WrittenAt, Masking):
    """This is the position of an object that the operator makes from `sync`."""


def _made(instance: Manifest, memory: Memory) -> list[Document]:
    own, sync = instance.document, FieldRef(instance.document, ("spec", "sync"))
    documents = [Document(data, own.file, _MadeFrom(sync)) for data in _objects(instance, memory)]
    if masks_of(own):
        twins = _objects(identify(twin_of(own), instance.key.namespace), memory)
        mark_all(documents, list(map(Document, twins)))
    return documents


def _objects(instance: Manifest, memory: Memory) -> list[Json]:
    spec, namespace = spec_of(instance, InstanceSpec), instance.key.namespace
    if (sync := spec.sync) is None:
        return []
    name, field = sync.name or namespace, _REFERENCES.get(sync.kind)
    source = {"url": sync.url, "ref": {field: sync.ref}} if field else {"bucketName": sync.ref}
    first = {"path": sync.path, "prune": True, "sourceRef": {"kind": sync.kind, "name": name}}
    objects = [
        {
            "apiVersion": f"{group}.toolkit.fluxcd.io/v1",
            "kind": kind,
            "metadata": {"name": name, "namespace": namespace},
            "spec": fields | {"interval": "10m"},
        }
        for group, kind, fields in (
            ("source", sync.kind, source),
            ("kustomize", "Kustomization", first),
        )
    ]
    if patches := tuple(each for each in spec.kustomize.patches if _is_for(each, sync.kind)):
        settings, is_secret = patch_settings(PostKustomize(patches)), masks_of(instance.document)
        built = patched(objects, settings, str(instance.key), memory, holds_secrets=bool(is_secret))
        by_kind = {data["kind"]: data for data in built}
        objects = [by_kind[each["kind"]] for each in objects if len(by_kind) == len(objects)]
    return objects


def _is_for(patch: Patch, source_kind: str) -> bool:
    """Most patches are for the controllers, and would fail without those."""
    named = patch.target.get("kind", "") if patch.target else patch.patch
    return source_kind in named or "Kustomization" in named


class _WithSource:
    """These surroundings already hold the source that the operator is about to make."""

    def __init__(self, surroundings: Surroundings, made: Manifest) -> None:
        self.options, self.source = surroundings.options, surroundings.source
        self._others, self._made = surroundings, made

    def lookup(self, key: Key) -> Manifest | None:
        return self._made if key == self._made.key else self._others.lookup(key)

    def objects(self, group: str, kind: str) -> Sequence[Manifest]:
        return self._others.objects(group, kind)


class _SyncSourceRef(SourceRef, frozen=True):
    runs_program = False

    declared_by: Document
    made: Document

    def read(self) -> DeclaredSource:
        return DeclaredSource(self.declared_by, [self.made], [])
