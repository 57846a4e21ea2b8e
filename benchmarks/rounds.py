"""Timing commands in rounds, by wall time, with or without what an earlier command has cached."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

PODSIZE = [sys.executable, "-m", "podsize"]


class Task(NamedTuple):
    folder: Path
    commands: Sequence[Sequence[str]]
    after: str = ""
    """The task whose cache it starts with. Without one, nothing is cached."""


class Ratio(NamedTuple):
    task: str
    other: str
    target: float


class Timing(NamedTuple):
    wall: float
    cpu: float
    """This includes the programs that it runs."""


def _clocks() -> Timing:
    return Timing(time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def _timed(task: Task, cache: str) -> Timing:
    variables, start = {**os.environ, "PODSIZE_CACHE_DIR": cache}, _clocks()
    for command in task.commands:
        done = subprocess.run(command, cwd=task.folder, env=variables, capture_output=True)
        if done.returncode:
            sys.exit(f"failed: {' '.join(command)}\n{done.stderr.decode()}")
    end = _clocks()
    return Timing(end.wall - start.wall, end.cpu - start.cpu)


def report(tasks: Mapping[str, Task], ratios: Sequence[Ratio], runs: int) -> None:
    # An installed package has its bytecode. A checkout may not.
    compileall.compile_dir(Path(__file__).parent.parent / "src", quiet=1)
    timings: dict[str, list[Timing]] = {label: [] for label in tasks}
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as caches:
            for label, task in tasks.items():
                timings[label].append(_timed(task, os.path.join(caches, task.after or label)))
    for label, own in timings.items():
        wall, cpu = map(median, zip(*own, strict=True))
        print(f"{label:52} {wall:6.2f} s wall {cpu:6.2f} s CPU")
    for task, other, target in (each for each in ratios if each.task in tasks):
        # A machine's speed drifts, so only runs of the same round are compared.
        pairs = list(zip(timings[task], timings[other], strict=True))
        walls, cpu = [a.wall / b.wall for a, b in pairs], median(a.cpu / b.cpu for a, b in pairs)
        wall = f"{median(walls):.2f} wall ({min(walls):.2f} to {max(walls):.2f}; target {target})"
        print(f"{task} ÷ {other}: {wall}, {cpu:.2f} CPU")
