"""Quota and node details for the terminal."""

from collections.abc import Iterator

from podsize._model.analysis import Analysis


def fit_lines(analysis: Analysis, width: int, *, explain: bool) -> Iterator[str]:
    yield from ()
