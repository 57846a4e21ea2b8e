"""Usage from a CSV file, gzipped or not, as programs and spreadsheets write it."""

import csv
import gzip
import io
import math
import re
import sys
import zlib
from array import array
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import NamedTuple, TextIO

import numpy as np

from podsize._advice.usage.history import ContainerHistory, Floats, MeasuredOwner, Series
from podsize._clients.usage_files.cells import Cells, header_unit
from podsize._clients.usage_files.states import StateColumns
from podsize._model.errors import InvalidValueError, PodsizeError, cause_of, closest, located, shown
from podsize._model.values.amounts import CPU, MEMORY
from podsize._system.files import STDIN

COLUMNS = ("timestamp", "namespace", "workload", "pod", "container", CPU, MEMORY)

LONGEST_LINE = 2**20
"""The limit counts characters."""

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_HEADING = re.compile(r"\W*([a-z]*)[\s_]*(?:[(\[](.*)[)\]]|(cores|bytes))?\s*", re.IGNORECASE)
_FEW_BYTES = 100_000

_Names = tuple[str, str, str, str]
_Samples = tuple["array[float]", "array[float]", "array[float]"]


class _Header(NamedTuple):
    line: int
    delimiter: str
    width: int
    positions: list[int]
    units: list[str]
    cells: list[str]


class UsageFile(NamedTuple):
    name: str
    histories: list[ContainerHistory]
    times: Floats
    """The time of each row that is about a container."""
    latest_line: int
    """The line that holds the latest time."""


def read_usage(path: str) -> UsageFile:
    name = STDIN if path == "-" else path
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            stream = io.BufferedReader(file)  # type: ignore[type-var]
            is_zipped = stream.peek(2)[:2] == b"\x1f\x8b"
            content = gzip.GzipFile(fileobj=stream) if is_zipped else stream
            lines = _lines(name, io.TextIOWrapper(content, "utf-8-sig", newline=""))
            samples, states, latest_line = _read_rows(name, lines, _find_header(name, lines))
    except UnicodeDecodeError:
        raise PodsizeError(f"{name}: not UTF-8 text. Save it as CSV in UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise PodsizeError(f"{name}: the gzip data is cut off or damaged.") from None
    except OSError as error:
        raise PodsizeError(f"{name}: {cause_of(error)}.") from None
    histories = _histories(name, samples, states)
    times = np.concatenate([columns[0] for names, columns in samples.items() if names[3]])
    return UsageFile(name, histories, times, latest_line)


def _lines(name: str, text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            fault = f"the line is longer than the limit of {LONGEST_LINE:,} characters."
            raise PodsizeError(located(name, number, f"{fault} Is this a CSV file?"))
        yield line


def _find_header(name: str, lines: Iterator[str]) -> _Header:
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
                return _Header(number, delimiter, len(cells), positions, units, cells)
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


def _read_rows(
    name: str, lines: Iterator[str], header: _Header
) -> tuple[dict[_Names, _Samples], StateColumns, int]:
    """Return each container's samples, its other columns, and the line of the latest time."""
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    pick, width = itemgetter(*header.positions), header.width
    samples: dict[_Names, _Samples] = {}
    spellings: dict[_Names, _Samples] = {}
    latest, latest_line = -1.0, 0
    try:
        cells = Cells(header.delimiter, *map(header_unit, (CPU, MEMORY), header.units[5:]))
        states = StateColumns(header.cells, cells)
        has_states = bool(states.columns)
        for row in reader:
            if len(row) != width or not row[0].isdigit():
                if _is_filler(row, header):
                    continue
                _check_width(row, header)
            time, namespace, workload, pod, container, cpu, memory = pick(row)
            names = namespace, workload, pod, container
            if (columns := spellings.get(names)) is None:
                empty = array("d"), array("d"), array("d")
                columns = spellings[names] = samples.setdefault(_cleaned(names), empty)
            columns[0].append(moment := cells.time(time))
            if moment > latest:
                latest, latest_line = moment, header.line + reader.line_num
            columns[1].append(cells.cpu(cpu))
            columns[2].append(cells.memory(memory))
            if has_states:
                states.read(_cleaned(names), row)
    except InvalidValueError as error:
        raise PodsizeError(located(name, header.line + reader.line_num, str(error))) from None
    except csv.Error as error:
        text = f"not valid CSV: {error}. Check the quotes."
        raise PodsizeError(located(name, header.line + reader.line_num, text)) from None
    return samples, states, latest_line


def _is_filler(row: list[str], header: _Header) -> bool:
    """An empty row, a comment, or the header again where files were joined."""
    if not any(cell.strip() for cell in row) or row[0].startswith("#"):
        return True
    position = header.positions[0]
    return position < len(row) and row[position].strip("\ufeff ").lower().startswith(COLUMNS[0])


def _check_width(row: list[str], header: _Header) -> None:
    if len(row) <= max(header.positions) or any(cell.strip() for cell in row[header.width :]):
        fix = (
            "Quote cells that hold the separator."
            if len(row) > header.width
            else "Fill or remove it."
        )
        raise InvalidValueError(
            f"the row has {len(row)} cells and the header {header.width}. {fix}"
        )


def _cleaned(names: _Names) -> _Names:
    """Lower the names' case. Kubernetes allows no capitals, so a spreadsheet has added them."""
    namespace, workload, pod, container = (name.strip().lower() for name in names)
    for column, value in (("namespace", namespace), ("workload", workload)):
        if not value:
            raise InvalidValueError(f"the {column} is empty. Fill it in on every row.")
    return namespace, workload, pod, "" if names[3].strip() == "POD" else container


def _histories(
    name: str, samples: dict[_Names, _Samples], states: StateColumns
) -> list[ContainerHistory]:
    histories = []
    for names, (times, cpu, memory) in samples.items():
        namespace, workload, pod, container = names
        # As in cAdvisor's metrics, "" is the pod as a whole and POD is its sandbox.
        if container:
            series = {
                resource: Series(np.asarray(times), np.asarray(values)).tidied()
                for resource, values in ((CPU, cpu), (MEMORY, memory))
            }
            owners = (MeasuredOwner("", workload),)
            history = ContainerHistory(namespace, pod, container, series, owners)
            histories.append(states.added_to(history, names, np.asarray(times)))
    if not any(len(series) for history in histories for series in history.series.values()):
        raise PodsizeError(f"{name}: no container's usage below the header.")
    peak = max(history.series[MEMORY].values.max(initial=0) for history in histories)
    if 0 < peak < _FEW_BYTES:
        raise PodsizeError(
            f"{name}: memory is in bytes, and the most in the file is {math.ceil(peak)}. "
            'If it is in another unit, name that in the header: "memory (Mi)".'
        )
    return histories
