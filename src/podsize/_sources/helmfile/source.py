"""A helmfile as a source. Every run imports this, so what reads one is imported on use."""

import re

from podsize._model.errors import PodsizeError
from podsize._sources.source import RenderOptions, Source, SourceRef
from podsize._system.checkout import Checkout

_EXTENSIONS = (".yaml", ".yml", ".yaml.gotmpl", ".yml.gotmpl")
_USUAL_NAME = re.compile(r"(?:^|[/\\])helmfile(?:\.d[/\\][^/\\]+)?\.ya?ml(?:\.gotmpl)?$")
_FIRST_BYTES = 2**16


class HelmfileRef(SourceRef, frozen=True):
    file: str
    options: RenderOptions

    def read(self) -> Source:
        from podsize._sources.helmfile.reading import HelmfileSource

        return HelmfileSource(self.file, self.options)

    def parts(self) -> set[str]:
        from podsize._sources.helmfile.inputs import written_parts

        return written_parts(self.file, self.options)

    def inputs(self) -> frozenset[str]:
        from podsize._sources.helmfile.inputs import written_inputs

        return written_inputs(self.file, self.options)


def is_helmfile(path: str, checkout: Checkout) -> bool:
    """Go by its name, or else by its content, since a cluster's helmfile may have any name."""
    try:
        if not (path.endswith(_EXTENSIONS) and checkout.is_file(path)):
            return False
        with open(checkout.on_disk(path), "rb") as stream:
            start = b"\n" + stream.read(_FIRST_BYTES).removeprefix(b"\xef\xbb\xbf")
    except (OSError, PodsizeError):  # Reading it as a manifest reports that.
        return False
    if b"\nkind:" in start:
        return False
    if _USUAL_NAME.search(path):
        return True
    if b"\nreleases:" not in start and b"\nhelmfiles:" not in start:
        return False
    from podsize._sources.helmfile.written import WrittenHelmfile

    return WrittenHelmfile(path, checkout).declares_releases
