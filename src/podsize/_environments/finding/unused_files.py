"""What lies below a kustomization that does not use it, and files that need another program."""

from collections.abc import Iterable, Iterator

from podsize._engine.uncounted import may_make_pods
from podsize._environments.finding.scan import Found
from podsize._environments.render_pool import Reader
from podsize._kinds.kind import Kinds
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.results.uncounted import Uncounted
from podsize._sources.files.source import FileRef
from podsize._sources.registry import FILES
from podsize._sources.source import Source, SourceRef
from podsize._system.checkout import Checkout

_CAUSE = "the kustomization above does not use it"
_WAY_OUT = "List it there, give it as a PATH of its own, or skip it with --exclude."


class UnusedFiles:
    """Nothing here is rendered: what no kustomization uses may not even build."""

    def __init__(self, found: Found, reader: Reader, kinds: Kinds, checkout: Checkout) -> None:
        self._reader, self._kinds, self._checkout = reader, kinds, checkout
        self._packagings = found.packagings
        overlays = list(filter(self._lists_files, found.packagings if found.nested else ()))
        # An overlay's folder is one of its own inputs, so it is used only as another's part.
        inputs, parts = reader.readers(overlays), {p for o in overlays for p in reader.parts(o)}
        self._nested = [
            each
            for each in found.nested
            if checkout.real(each.path) not in (parts if self._lists_files(each.ref) else inputs)
        ]

    def variants(self) -> dict[str, SourceRef]:
        """Find the overlays that share their parts with one above them, which was not named."""
        return {
            each.path: each.ref
            for each in self._nested
            if not each.above_is_named and self._is_variant(each.ref, each.above_ref)
        }

    def _lists_files(self, ref: SourceRef) -> bool:
        return self._packagings[ref].lists_files

    def _is_variant(self, ref: SourceRef, above: SourceRef) -> bool:
        parts = self._reader.parts
        return self._lists_files(ref) and not parts(ref).isdisjoint(parts(above))

    def unused(self, deployed: frozenset[str], namespace: str) -> Iterator[tuple[str, Uncounted]]:
        """Each comes with the real path of the folder that it lies below."""
        variants = self.variants()
        for path, ref, above, above_ref, _ in self._nested:
            if path in variants or self._checkout.real(path) in deployed:
                continue
            namespaces: tuple[str, ...] | None = None
            if self._packagings[ref] is FILES or self._lists_files(ref):
                files = sorted(self._reader.parts(ref)) if self._lists_files(ref) else [path]
                if not any(may_make_pods(m, self._kinds) for m in self._objects(files, namespace)):
                    continue
                # Another build of the same parts is not deployed beside this one.
                namespaces = () if self._is_variant(ref, above_ref) else None
            entry = Uncounted(
                file=path, cause=_CAUSE, way_out=_WAY_OUT, namespaces=namespaces, is_deployed=False
            )
            yield self._checkout.real(above), entry

    def _objects(self, files: Iterable[str], namespace: str) -> Iterator[Manifest]:
        for source in self._reader.read([FileRef(file, False, self._checkout) for file in files]):
            if isinstance(source, Source):
                yield from (identify(document, namespace) for document in source.documents)
