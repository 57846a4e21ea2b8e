"""The YAML files in a chart's folder that do not go into its render.

A chart often holds a values file for each environment. Helm loads them all, but only `.Files` can
get at one that is not given as values. Without this, an edit for one environment would have every
other one rendered again.
"""

import re
from collections.abc import Iterable

from podsize._sources.helm.rendering import ChartFiles
from podsize._system.files import read_bytes

# Argo CD reads the hidden file .argocd-source.yaml there.
_OTHER_YAML = re.compile(
    r"(?!\.|(templates|charts|crds)/|(Chart|values|requirements)\.yaml\Z).*\.ya?ml", re.DOTALL
)
# Each starts with fixed letters, which makes a search of a large file many times faster.
_FILES = (
    rb"""Files(?<=[."`]Files)\b(?:\.(?:Get|GetBytes|Glob|Lines) +(?:\( *printf +)?"([\w./-]*))?""",
    rb"Json +\$[\s|)}]()",
    rb"Yaml +\$[\s|)}]()",
)
"""The group is the start of the file's name. Without one, as in `toJson $`, any may be read."""


def idle_files(files: ChartFiles) -> frozenset[str]:
    """Return their names. This holds only for values that do not use `.Files` themselves."""
    if not any(_OTHER_YAML.fullmatch(name) for name, _ in files.members):
        return frozenset()
    unread, texts = dict(files.members), list(files.templates())
    while starts := tuple(_names_read(texts)):
        # `tpl` may treat a file that was read as a template, which can then read further ones.
        read = [name for name in unread if name.startswith(starts)]
        texts = [read_bytes(unread.pop(name)) for name in read]
    return frozenset(filter(_OTHER_YAML.fullmatch, unread))


def uses_files(values: Iterable[bytes]) -> bool:
    """Whether a value names `.Files`. That matters, as `tpl` may treat it as a template."""
    return bool(_names_read(values))


def _names_read(texts: Iterable[bytes]) -> set[str]:
    """Return how the names of the files start that these texts may read."""
    return {start.decode() for text in texts for each in _FILES for start in re.findall(each, text)}
