"""Telling a chart or an overlay from a plain folder, without loading what builds them."""

import os

from podsize._clients.files import read_source
from podsize._model.objects.document import dig
from podsize._yaml.source import parse

_CHART = "Chart.yaml"
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def kustomization_in(folder: str) -> str | None:
    files = (name if folder == "." else os.path.join(folder, name) for name in _KUSTOMIZATIONS)
    return next(filter(os.path.isfile, files), None)


def is_chart(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, _CHART))


def source_of(path: str) -> str:
    """A kustomization or a Chart.yaml stands for its folder."""
    folder, name = os.path.split(path)
    is_marker = name in (*_KUSTOMIZATIONS, _CHART) and os.path.isfile(path)
    return (folder or ".") if is_marker else path


def chart_field(folder: str, name: str) -> object:
    excerpts = parse(read_source(os.path.join(folder, _CHART)))
    return dig(excerpts[0].value, (name,)) if excerpts else None
