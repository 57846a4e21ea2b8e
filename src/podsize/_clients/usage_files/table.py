"""The rows below a usage file's header, read into columns of numbers."""

import csv
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, repeat
from operator import attrgetter
from typing import Any

from podsize._clients.usage_files.cells import Cells, Column, header_unit, remembering
from podsize._clients.usage_files.header import TIME, Header
from podsize._clients.usage_files.states import state_columns
from podsize._model.errors import InvalidValueError, PodsizeError, located
from podsize._model.values.amounts import CPU, MEMORY

_BATCH = 256

_Names = tuple[str, str, str, str]
_NumberedRow = tuple[list[str], int]
"""A row's cells, and the number of its last line below the header."""


class _RowError(Exception):
    """Its arguments are the cause, and the line below the header."""


class _Containers(dict[_Names, int]):
    """This numbers the containers of a file. Several spellings may stand for one of them."""

    def __init__(self) -> None:
        self.numbers: dict[_Names, int] = {}

    def __missing__(self, spelling: _Names) -> int:
        number = self[spelling] = self.numbers.setdefault(_cleaned(spelling), len(self.numbers))
        return number


class Table:
    """The rows of a file as columns of numbers. Each array has one entry for each row."""

    def __init__(self, header: Header) -> None:
        self._header, self._readers = header, _columns(header)
        self.columns = {name: array("d") for name in self._readers}
        self.containers = _Containers()
        self.owners, self.lines = array("q"), array("q")
        """Each row's container, by its number, and the row's line below the header."""

    def add(self, rows: Sequence[_NumberedRow]) -> None:
        """Read a column at a time, as `map` is far faster than a loop over each row's cells."""
        cells, lines = zip(*rows, strict=True)
        self.lines.extend(lines)
        columns = list(zip(*cells, strict=True))
        names = zip(*(columns[position] for position in self._header.positions[1:5]), strict=True)
        self._extend(self.owners, map(self.containers.__getitem__, names))
        for name, (position, read) in self._readers.items():
            self._extend(self.columns[name], map(read, columns[position]))

    def _extend(self, column: "array[Any]", values: Iterable[float]) -> None:
        try:
            column.extend(values)
        except InvalidValueError as error:  # The column now ends before the bad cell.
            raise _RowError(str(error), self.lines[len(column)]) from None


def read_table(name: str, lines: Iterator[str], header: Header) -> Table:
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    numbers = map(attrgetter("line_num"), repeat(reader))
    rows = _data_rows(zip(reader, numbers, strict=False), header)
    try:
        table = Table(header)
        while batch := list(islice(rows, _BATCH)):
            table.add(batch)
        return table
    except InvalidValueError as error:
        cause, line = str(error), 0
    except _RowError as error:
        cause, line = error.args
    except csv.Error as error:
        cause, line = f"not valid CSV: {error}. Check the quotes.", reader.line_num
    raise PodsizeError(located(name, header.line + line, cause))


def _columns(header: Header) -> dict[str, Column]:
    """Return the columns that hold numbers. The time comes first."""
    cells = Cells(header.delimiter, *map(header_unit, (CPU, MEMORY), header.units[5:]))
    time, *_, cpu, memory = header.positions
    return {
        TIME: Column(time, remembering(cells.time)),
        CPU: Column(cpu, cells.cpu),
        MEMORY: Column(memory, cells.memory),
        **state_columns(header.cells, cells),
    }


def _data_rows(rows: Iterable[_NumberedRow], header: Header) -> Iterator[_NumberedRow]:
    """Leave out the rows that hold no data, and give the others the width of the header."""
    width, time = header.width, header.positions[0]
    for row in rows:
        cells = row[0]
        # Nearly every row has all its cells, and a time that starts with a digit.
        if len(cells) != width or not "0" <= cells[time] < ":" or "#" in cells[0]:
            if _is_filler(cells, header):
                continue
            _check_width(*row, header)
            cells[:] = [*cells, *[""] * width][:width]
        yield row


def _is_filler(row: list[str], header: Header) -> bool:
    """Whether it is empty, a comment, or the header again where files were joined."""
    if not any(cell.strip() for cell in row) or row[0].startswith("#"):
        return True
    position = header.positions[0]
    return position < len(row) and row[position].strip("\ufeff ").lower().startswith(TIME)


def _check_width(cells: Sequence[str], line: int, header: Header) -> None:
    if len(cells) <= max(header.positions) or any(cell.strip() for cell in cells[header.width :]):
        is_long = len(cells) > header.width
        fix = "Quote cells that hold the separator." if is_long else "Fill or remove it."
        cause = f"the row has {len(cells)} cells and the header {header.width}."
        raise _RowError(f"{cause} {fix}", line)


def _cleaned(names: _Names) -> _Names:
    """Lower the names' case. Kubernetes allows no capitals, so a spreadsheet has added them."""
    namespace, workload, pod, container = (name.strip().lower() for name in names)
    for column, value in (("namespace", namespace), ("workload", workload)):
        if not value:
            raise InvalidValueError(f"the {column} is empty. Fill it in on every row.")
    return namespace, workload, pod, "" if names[3].strip() == "POD" else container
