"""What lies below a kustomization that does not use it, and files that need another program."""

import os
from collections.abc import Iterable, Iterator

from podsize._engine.uncounted import may_make_pods
from podsize._environments.render_pool import Reader
from podsize._environments.scan import Found
from podsize._kinds.kind import Kinds
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.results.uncounted import Uncounted
from podsize._sources.files.source import FileRef
from podsize._sources.kustomize.source import OverlayRef
from podsize._sources.source import Source, SourceRef

_CAUSE = "the kustomization above does not use it"
_WAY_OUT = "List it there, give it as a PATH of its own, or skip it with --exclude."


class Strays:
    """Nothing here is rendered: what no kustomization uses may not even build."""

    def __init__(self, found: Found, reader: Reader, kinds: Kinds) -> None:
        self._reader, self._kinds = reader, kinds
        refs = found.every if found.nested else []
        used = {path for ref in refs if isinstance(ref, OverlayRef) for path in ref.inputs()}
        self._nested = [each for each in found.nested if os.path.realpath(each.path) not in used]

    def variants(self) -> dict[str, SourceRef]:
        """Overlays that are built from the same parts as one above them, which was not named."""
        return {
            each.path: each.ref
            for each in self._nested
            if not each.above_is_named and self._is_variant(each.ref, each.above)
        }

    def _is_variant(self, ref: SourceRef, above: SourceRef) -> bool:
        parts = self._reader.parts
        return isinstance(ref, OverlayRef) and not parts(ref).isdisjoint(parts(above))

    def unused(self, deployed: frozenset[str], namespace: str) -> Iterator[tuple[str, Uncounted]]:
        """Each with the real path of the folder that it lies below."""
        variants = self.variants()
        for path, ref, above, _ in self._nested:
            if path in variants or os.path.realpath(path) in deployed:
                continue
            namespaces: tuple[str, ...] | None = None
            if isinstance(ref, FileRef | OverlayRef):
                files = [path] if isinstance(ref, FileRef) else sorted(self._reader.parts(ref))
                if not any(may_make_pods(m, self._kinds) for m in self._objects(files, namespace)):
                    continue
                # Another build of the same parts is not deployed beside this one.
                namespaces = () if self._is_variant(ref, above) else None
            entry = Uncounted(
                file=path, cause=_CAUSE, way_out=_WAY_OUT, namespaces=namespaces, is_deployed=False
            )
            yield os.path.realpath(os.path.dirname(above.file)), entry

    def _objects(self, files: Iterable[str], namespace: str) -> Iterator[Manifest]:
        for source in self._reader.read([FileRef(file, False) for file in files]):
            if isinstance(source, Source):
                yield from (identify(document, namespace) for document in source.documents)
