"""The optional columns of a usage file: sizes, restarts, kills and throttling."""

import re
from array import array
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial

import numpy as np
from msgspec.structs import replace

from podsize._advice.usage.history import (
    NO_SAMPLES,
    ContainerHistory,
    Floats,
    Kill,
    Restart,
    Series,
    Signal,
)
from podsize._advice.usage.records import rises_of, sizes_of
from podsize._clients.usage_files.cells import Cells, header_unit
from podsize._model.errors import InvalidValueError, shown
from podsize._model.values.amounts import CPU, MEMORY

_SIZES = {
    f"{resource}_{side}": (f"{side}s", resource)
    for resource in (CPU, MEMORY)
    for side in ("request", "limit")
}
_SIGNALS: dict[str, Signal] = {
    "restarts": "restarts",
    "oom_kills": "oom-kills",
    "throttled": "throttling",
}
_HEADING = re.compile(
    r"\W*([a-z]+)(?:[\s_-]([a-z]+))?[\s_]*(?:[(\[](.*)[)\]]|(cores|bytes))?\s*", re.I
)
_MOST_KILLS = 10_000


class StateColumns:
    def __init__(self, headings: Sequence[str], cells: Cells) -> None:
        self.columns: dict[str, tuple[int, Callable[[str], float]]] = {}
        self._values: dict[Hashable, array[float]] = {}
        for position, heading in enumerate(headings):
            if not (match := _HEADING.fullmatch(heading.replace('"', ""))):
                continue
            name, unit = "_".join(filter(None, match.group(1, 2))).lower(), match[3] or ""
            if name in self.columns:
                raise InvalidValueError(f"the column {name} appears twice.")
            if name in _SIZES:
                resource = _SIZES[name][1]
                reader = partial(cells.size, name, resource, unit=header_unit(resource, unit))
            elif name in _SIGNALS:
                reader = partial(_signal, cells, name, unit)
            else:
                continue
            self.columns[name] = position, lru_cache(maxsize=1024)(reader)

    def read(self, container: Hashable, row: Sequence[str]) -> None:
        self._values.setdefault(container, array("d")).extend(
            read(row[position] if position < len(row) else "")
            for position, read in self.columns.values()
        )

    def added_to(
        self, history: ContainerHistory, container: Hashable, times: Floats
    ) -> ContainerHistory:
        if not self.columns:
            return history
        table = np.asarray(self._values[container]).reshape(len(times), -1).T
        found = {
            name: Series(times, values).tidied()
            for name, values in zip(self.columns, table, strict=True)
        }
        history = replace(
            history,
            sizes=sizes_of({slot: found[name] for name, slot in _SIZES.items() if name in found}),
            throttled=found.get("throttled", NO_SAMPLES),
            seen=frozenset(signal for name, signal in _SIGNALS.items() if found.get(name)),
        )
        kills, restarts = (
            _rises(found.get(name, NO_SAMPLES)) for name in ("oom_kills", "restarts")
        )
        return replace(
            history,
            kills=tuple(
                Kill(time, size.limits.get(MEMORY) if (size := history.size_at(time)) else None)
                for time, count in kills.items()
                for _ in range(min(count, _MOST_KILLS // len(kills) + 1))
            ),
            restarts=tuple(
                Restart(time, count, "OOMKilled" if time in kills else "")
                for time, count in restarts.items()
            ),
        )


def _signal(cells: Cells, column: str, unit: str, text: str) -> float:
    number = cells.number(column, text) / (100 if unit == "%" and "%" not in text else 1)
    if column == "throttled" and number > 1:
        raise InvalidValueError(
            f"the throttled share {shown(text.strip())} is above 1. Write 0.25 or 25%."
        )
    return number


def _rises(counter: Series) -> dict[float, int]:
    rises = rises_of(counter)
    return dict(zip(rises.times.tolist(), rises.values.astype(int).tolist(), strict=True))
