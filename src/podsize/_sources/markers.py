"""Telling a chart or an overlay from a plain folder, without loading what builds them."""

import os

from podsize._model.document import dig
from podsize._sources.files import read_source
from podsize._yaml.source import parse

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def kustomization_in(folder: str) -> str | None:
    files = (name if folder == "." else os.path.join(folder, name) for name in _KUSTOMIZATIONS)
    return next(filter(os.path.isfile, files), None)


def is_chart(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "Chart.yaml"))


def is_library_chart(folder: str) -> bool:
    excerpts = parse(read_source(os.path.join(folder, "Chart.yaml")))
    return any(dig(excerpt.value, ("type",)) == "library" for excerpt in excerpts)
