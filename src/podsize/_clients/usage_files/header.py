"""Finding a usage file's header, below any title, and with it the file's separator."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from podsize._model.errors import PodsizeError, closest, located, shown
from podsize._model.values.amounts import CPU, MEMORY

TIME = "timestamp"
COLUMNS = (TIME, "namespace", "workload", "pod", "container", CPU, MEMORY)
_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_HEADING = re.compile(r"\W*([a-z]*)[\s_]*(?:[(\[](.*)[)\]]|(cores|bytes))?\s*", re.IGNORECASE)


class Header(NamedTuple):
    line: int
    delimiter: str
    width: int
    positions: list[int]
    units: list[str]
    cells: list[str]


def find_header(name: str, lines: Iterator[str]) -> Header:
    nearest: tuple[int, list[str]] = 0, []
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter), [])
            headings = [_HEADING.fullmatch(cell.replace('"', "")) for cell in cells]
            names = [h[1].lower() if h else cell for h, cell in zip(headings, cells, strict=True)]
            if twice := [column for column in COLUMNS if names.count(column) > 1]:
                raise PodsizeError(located(name, number, f"the column {twice[0]} appears twice."))
            if set(COLUMNS) <= set(names):
                positions = [names.index(column) for column in COLUMNS]
                units = [(h[2] or h[3] or "") if (h := headings[i]) else "" for i in positions]
                return Header(number, delimiter, len(cells), positions, units, cells)
            if len(set(names) & set(COLUMNS)) > len(set(nearest[1]) & set(COLUMNS)):
                nearest = number, names
    raise _no_header(name, *nearest)


def _no_header(name: str, line: int, names: list[str]) -> PodsizeError:
    wanted = f"The columns are {','.join(COLUMNS)}."
    if not names:
        return PodsizeError(f"{name}: no header in the first {_TITLE_LINES} lines. {wanted}")
    missing = [column for column in COLUMNS if column not in names]
    other = closest(missing[0], set(names) - set(COLUMNS))
    hint = f" Rename {shown(other)} if it is {missing[0]}." if other else ""
    return PodsizeError(located(name, line, f"no column {', '.join(missing)}.{hint} {wanted}"))
