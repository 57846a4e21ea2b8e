"""Reading an overlay that nothing else deploys."""

import os

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import Document
from podsize._sources.declarations.declared import BuiltSource, assumption, left_out
from podsize._sources.declarations.repositories import checkout_of
from podsize._sources.holders import Holder
from podsize._sources.kustomize.building import build_mirror, mirror_of
from podsize._sources.kustomize.kustomization import Kustomization
from podsize._sources.kustomize.mirror import remote_base
from podsize._sources.kustomize.overlay import Overlay
from podsize._sources.kustomize.program import ANY_FILE
from podsize._sources.kustomize.source import OverlaySource
from podsize._sources.memory import Memory
from podsize._sources.source import RenderOptions, Source
from podsize._sources.system.programs import BuildError, UnavailableError

_RESTRICTED = "is not in or below"


def read_overlay(file: str, memory: Memory, *, fetch: bool) -> Source:
    folder, owner = os.path.dirname(file) or ".", Holder(Kustomization(file).document)
    mirror = mirror_of(folder, [os.sep], owner, {}, fetch=fetch)
    if mirror.remote or isinstance(mirror.fault, UnavailableError):
        return _without_remote(folder, Document({}, file), owner)
    return memory.rendered(
        lambda: (file, mirror.inputs(memory)),
        lambda: _built(file, folder, owner, memory, fetch=fetch),
    )


def _built(file: str, folder: str, owner: Holder, memory: Memory, *, fetch: bool) -> Source:
    try:
        return OverlaySource(Overlay(file, fetch=fetch, memory=memory))
    except BuildError as error:
        roots = [checkout_of(file).root]
        if _RESTRICTED not in str(error) or mirror_of(folder, roots, owner, {}, fetch=fetch).fault:
            raise
    source = OverlaySource(Overlay(file, ANY_FILE, fetch=fetch, memory=memory))
    text = (
        "this overlay reads files outside its folder. It is built as Flux builds it, "
        f"and kustomize needs {ANY_FILE} for that."
    )
    source.findings = [*source.findings, assumption(Reading.SOURCE_ASSUMED, owner, text, ANY_FILE)]
    return source


def _without_remote(folder: str, subject: Document, owner: Holder) -> Source:
    """Kustomize would download what it names."""
    mirror = mirror_of(folder, [checkout_of(subject.file).root], owner, {})
    errors: list[PodsizeError] = [remote_base(entry.value) for entry in mirror.remote]
    documents = []
    try:
        documents = build_mirror(mirror).documents
    except PodsizeError as error:
        errors = errors or [error]
    uncounted = [left_out(subject, error, RenderOptions()) for error in errors]
    return BuiltSource(owner.document, documents, uncounted, folder)
