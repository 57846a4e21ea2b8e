"""The optional columns of a usage file: sizes, restarts, kills and throttling."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from podsize._advice.usage.history import (
    NO_SAMPLES,
    ContainerHistory,
    Kill,
    Restart,
    Series,
    Signal,
)
from podsize._advice.usage.records import rises_of, sizes_of
from podsize._clients.usage_files.cells import Cells, Column, header_unit, remembering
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


def state_columns(headings: Sequence[str], cells: Cells) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for position, heading in enumerate(headings):
        if not (match := _HEADING.fullmatch(heading.replace('"', ""))):
            continue
        name, unit = "_".join(filter(None, match.group(1, 2))).lower(), match[3] or ""
        if name in columns:
            raise InvalidValueError(f"the column {name} appears twice.")
        if name in _SIZES:
            resource = _SIZES[name][1]
            read = partial(cells.amount, name, resource, header_unit(resource, unit))
            columns[name] = Column(position, remembering(read))
        elif name in _SIGNALS:
            columns[name] = Column(position, remembering(partial(_signal, cells, name, unit)))
    return columns


def with_states(history: ContainerHistory, found: Mapping[str, Series]) -> ContainerHistory:
    """`found` holds the container's samples of each optional column."""
    history = replace(
        history,
        sizes=sizes_of({slot: found[name] for name, slot in _SIZES.items() if name in found}),
        throttled=found.get("throttled", NO_SAMPLES),
        seen=frozenset(signal for name, signal in _SIGNALS.items() if found.get(name)),
    )
    kills, restarts = (_rises(found.get(name, NO_SAMPLES)) for name in ("oom_kills", "restarts"))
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
