"""Files that are never edited."""

import os
import re
from functools import lru_cache

from podsize._sources.source import RenderOptions
from podsize._system.checkout import is_within
from podsize._yaml.source import TextFile

# SOPS signs the fields that it leaves readable too, so any edit makes the file undecryptable.
_SOPS = re.compile(r"""\bmac["']?\s*:\s*["']?ENC\[|\A\$ANSIBLE_VAULT;""")


@lru_cache(maxsize=1024)
def is_encrypted(source: TextFile) -> bool:
    return ("ENC[" in source.text or source.text[:1] == "$") and bool(_SOPS.search(source.text))


def is_downloaded(file: str, options: RenderOptions) -> bool:
    """Whether a real path is in a folder that stands in for a remote chart."""
    return any(is_within(file, os.path.realpath(folder)) for _, folder in options.charts)
