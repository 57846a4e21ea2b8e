"""A helmfile as a source. Every run imports this, so what reads one is imported on use."""

import os
import re

from podsize._sources.source import RenderOptions, Source, SourceRef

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
        from podsize._sources.helmfile.reading import written_parts

        return written_parts(self.file, self.options)


def is_helmfile(path: str) -> bool:
    """By its name, or else by what it holds: one for each cluster may have any name."""
    if not (path.endswith(_EXTENSIONS) and os.path.isfile(path)):
        return False
    try:
        with open(path, "rb") as stream:
            start = b"\n" + stream.read(_FIRST_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError:  # Reading it as a manifest reports that.
        return False
    if b"\nkind:" in start:
        return False
    if _USUAL_NAME.search(path):
        return True
    if b"\nreleases:" not in start and b"\nhelmfiles:" not in start:
        return False
    from podsize._sources.helmfile.written import WrittenHelmfile

    return WrittenHelmfile(path).declares_releases
