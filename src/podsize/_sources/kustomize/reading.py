"""Reading an overlay that nothing else deploys."""

import os

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.objects.document import Document
from podsize._sources.declarations.declared import BuiltSource, assumption, left_out
from podsize._sources.declarations.repositories import checkout_of
from podsize._sources.kustomize.building import build_mirror, mirror_of
from podsize._sources.kustomize.kustomization import Kustomization
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.overlay import Overlay
from podsize._sources.kustomize.program import ANY_FILE
from podsize._sources.kustomize.source import OverlaySource
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions, Source
from podsize._system.programs import BuildError, UnavailableError

_RESTRICTED = "is not in or below"


def read_overlay(file: str, options: RenderOptions) -> Source:
    owner = FieldRef(Kustomization(file).document)
    mirror = _mirror(owner, os.sep, options)
    if mirror.gaps or isinstance(mirror.fault, UnavailableError):
        return _incomplete(file, owner, options)
    if mirror.charts:
        # Only a mirror can be built, and there Kustomize checks no path.
        if fault := _mirror(owner, checkout_of(file).root, options).fault:
            raise fault
        return OverlaySource(Overlay(file, options, has_charts=True))
    return options.memory.rendered(
        lambda: (file, mirror.inputs(options.memory)), lambda: _built(file, owner, options)
    )


def _mirror(owner: FieldRef, root: str, options: RenderOptions) -> Mirror:
    folder = os.path.dirname(owner.document.file or "") or "."
    return mirror_of(folder, [root], owner, {}, fetch=options.fetch, chart_options=options)


def _built(file: str, owner: FieldRef, options: RenderOptions) -> Source:
    try:
        return OverlaySource(Overlay(file, options))
    except BuildError as error:
        if _RESTRICTED not in str(error) or _mirror(owner, checkout_of(file).root, options).fault:
            raise
    source = OverlaySource(Overlay(file, options, ANY_FILE))
    text = (
        "this overlay reads files outside its folder. It is built as Flux builds it, "
        f"and kustomize needs {ANY_FILE} for that."
    )
    source.findings = [*source.findings, assumption(Reading.SOURCE_ASSUMED, owner, text, ANY_FILE)]
    return source


def _incomplete(file: str, owner: FieldRef, options: RenderOptions) -> Source:
    """Without the URLs and charts that are not at hand."""
    mirror = _mirror(owner, checkout_of(file).root, options)
    errors, documents = mirror.gaps, []
    try:
        documents = build_mirror(mirror).documents
    except PodsizeError as error:
        errors = errors or [error]
    uncounted = [left_out(Document({}, file), error, options) for error in errors]
    source = BuiltSource(owner.document, documents, uncounted, mirror.folder)
    source.built_from, source.has_gaps = mirror.parts, True
    return source
