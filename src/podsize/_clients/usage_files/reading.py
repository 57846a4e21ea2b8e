"""Usage from a CSV file, gzipped or not, as programs and spreadsheets write it."""

import gzip
import io
import math
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, pairwise
from typing import NamedTuple, TextIO

import numpy as np

from podsize._advice.usage.history import ContainerHistory, Floats, MeasuredOwner, Series
from podsize._clients.usage_files.header import TIME, find_header
from podsize._clients.usage_files.states import with_states
from podsize._clients.usage_files.table import Table, read_table
from podsize._model.errors import PodsizeError, cause_of, located
from podsize._model.values.amounts import CPU, MEMORY
from podsize._system.files import STDIN

LONGEST_LINE = 2**20
"""The limit counts characters."""

_FEW_BYTES = 100_000
_BLOCK = 2**16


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
            text = io.TextIOWrapper(content, "utf-8-sig", newline="")
            lines = chain.from_iterable(_lines_by_block(name, text))
            header = find_header(name, lines)
            table = read_table(name, lines, header)
    except UnicodeDecodeError:
        raise PodsizeError(f"{name}: not UTF-8 text. Save it as CSV in UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise PodsizeError(f"{name}: the gzip data is cut off or damaged.") from None
    except OSError as error:
        raise PodsizeError(f"{name}: {cause_of(error)}.") from None
    histories, times = list(_histories(table)), np.asarray(table.columns[TIME])
    _check_usage(name, histories)
    is_container = np.array([bool(names[3]) for names in table.containers.numbers])[table.owners]
    latest_line = header.line + table.lines[times.argmax()]
    return UsageFile(name, histories, times[is_container], latest_line)


def _lines_by_block(name: str, text: TextIO) -> Iterator[list[str]]:
    """A block is far shorter than the limit, so only its last line can be too long."""
    count = 0
    while block := text.read(_BLOCK):
        lines = io.StringIO(block + text.readline(LONGEST_LINE + 1), newline="").readlines()
        count += len(lines)
        if len(lines[-1]) > LONGEST_LINE:
            fault = f"the line is longer than the limit of {LONGEST_LINE:,} characters."
            raise PodsizeError(located(name, count, f"{fault} Is this a CSV file?"))
        yield lines


def _histories(table: Table) -> Iterator[ContainerHistory]:
    columns = {name: np.asarray(values) for name, values in table.columns.items()}
    order = np.argsort(table.owners, kind="stable")
    ends = np.cumsum(np.bincount(table.owners)).tolist()
    for names, (start, end) in zip(table.containers.numbers, pairwise([0, *ends]), strict=True):
        namespace, workload, pod, container = names
        # As in cAdvisor's metrics, "" is the pod as a whole and POD is its sandbox.
        if container:
            own = {name: values[order[start:end]] for name, values in columns.items()}
            times = own.pop(TIME)
            series = {name: Series(times, values).tidied() for name, values in own.items()}
            usage = {resource: series.pop(resource) for resource in (CPU, MEMORY)}
            owners = (MeasuredOwner("", workload),)
            history = ContainerHistory(namespace, pod, container, usage, owners)
            yield with_states(history, series) if series else history


def _check_usage(name: str, histories: Sequence[ContainerHistory]) -> None:
    if not any(len(series) for history in histories for series in history.series.values()):
        raise PodsizeError(f"{name}: no container's usage below the header.")
    peak = max(history.series[MEMORY].values.max(initial=0) for history in histories)
    if 0 < peak < _FEW_BYTES:
        raise PodsizeError(
            f"{name}: memory is in bytes, and the most in the file is {math.ceil(peak)}. "
            'If it is in another unit, name that in the header: "memory (Mi)".'
        )
