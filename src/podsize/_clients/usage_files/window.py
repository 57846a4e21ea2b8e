"""The part of a usage file that is looked at, and what to say of the rest."""

from collections.abc import Collection
from datetime import UTC, datetime

import numpy as np

from podsize._advice.usage.history import ContainerHistory, Floats, span
from podsize._clients.usage_files.reading import UsageFile
from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Usage
from podsize._model.findings.finding import Code, Finding

_FEW_MOMENTS, _FEW_ROWS = 23, 0.05


def in_window(
    usage: UsageFile, history: int, until: float | None, namespaces: Collection[str] | None
) -> tuple[list[ContainerHistory], list[Finding]]:
    """Cut usage to the window. Without `until`, it ends at the last sample that is not a stray."""
    findings, times = [], usage.times
    if until is None:
        until = _last_regular(times, history)
        if strays := int((times > until).sum()):
            text = (
                f"{_moment(times.max())} is far after the other rows, which end at "
                f"{_moment(until)}, and would move the window off them. "
                f"{_rows(strays)} left out. Correct the time, or give --until."
            )
            findings.append(_finding(Usage.STRAY_TIMESTAMP, text, usage.name, usage.latest_line))
            times = times[times <= until]
    after = until - history - 0.001
    trimmed = (each.between(after, until) for each in usage.histories)
    histories = [each for each in trimmed if span([each])]
    if not histories:
        raise PodsizeError(
            f"{usage.name}: its samples run from {_moment(times.min())} to "
            f"{_moment(times.max())}, and none is in the time asked for. "
            "Check --until and --history."
        )
    outside = ""
    if count := int(((times <= after) | (times > until)).sum()):
        outside = (
            f"Of {len(usage.times):,} rows, {_rows(count)} outside the window from "
            f"{_moment(max(until - history, 0))} to {_moment(until)}. --history and --until set it."
        )
        findings.append(_finding(Usage.ROWS_OUTSIDE_WINDOW, outside, usage.name))
    present = sorted({each.namespace for each in histories})
    if namespaces and not set(namespaces) & set(present):
        raise PodsizeError(
            f"{usage.name}: no usage in namespace {', '.join(sorted(namespaces)[:5])}, only in "
            f"{', '.join(present[:5])}. Check -n. {outside}".rstrip()
        )
    return [h for h in histories if namespaces is None or h.namespace in namespaces], findings


def _last_regular(times: Floats, history: int) -> float:
    """Strays are a few rows after a gap that is long, and far longer than any before it."""
    moments = np.unique(times)
    gaps = np.diff(moments)
    for at in range(max(len(gaps) - _FEW_MOMENTS, 1), len(gaps)):
        is_apart = gaps[at] > max(history / 2, 4 * gaps[:at].max())
        if is_apart and (times > moments[at]).sum() <= max(_FEW_ROWS * len(times), 1):
            return float(moments[at])
    return float(moments[-1])


def _rows(count: int) -> str:
    return "1 row is" if count == 1 else f"{count:,} rows are"


def _moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def _finding(code: Code, text: str, file: str, line: int | None = None) -> Finding:
    return Finding(code.slug, code.severity, text, file, line)
