"""Examples, tests and spare parts. They are environments only if the input holds nothing else."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from podsize._environments.finding.grouping import places_in
from podsize._environments.finding.roots import Start
from podsize._model.values.environment_names import ALSO_APPLICATIONS, PARENTS, STAGES, words_of
from podsize._system.checkout import is_within

_SAMPLES = frozenset(("e2e", "examples", "fixtures", "samples", "scaffold", "testdata", "tests"))
_AT_TOP = frozenset(("doc", "docs", "hack"))


def sample_folders(paths: Collection[str], named: Sequence[str]) -> dict[str, str]:
    """Map each path in a folder of examples or tests to that folder. `named` are the PATHs."""
    ways = dict(zip(paths, _ways(paths, named), strict=True))
    stages = STAGES - ALSO_APPLICATIONS
    staged = {
        (start, *steps[:index])
        for start, steps in ways.values()
        for index, step in enumerate(steps)
        if step.lower() in stages
    }
    folders = {}
    for path, (start, steps) in ways.items():
        for index, step in enumerate(steps):
            above = (start, *steps[:index])
            # Beside `prod`, or below `overlays`, `test` is an environment.
            is_test = step == "test" and above not in staged and not PARENTS & set(above)
            is_example = step == "example" and index < len(steps) - 1
            if index and steps[index - 1] in PARENTS:
                continue
            is_tool = not index and step in _AT_TOP
            if step.strip("_") in _SAMPLES or is_test or is_example or is_tool:
                folders[path] = os.path.normpath(os.path.join(*above, step))
                break
    return folders


def _ways(paths: Iterable[str], named: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Find the nearest PATH above each path, and the steps from there."""
    starts = set(map(os.path.normpath, named))
    for path in paths:
        steps = os.path.normpath(path).split(os.sep)
        depth = len(steps)
        while depth and os.sep.join(steps[:depth]) not in starts:
            depth -= 1
        yield os.sep.join(steps[:depth]), steps[depth:]


def spare_parts(starts: Mapping[str, Start], named: Sequence[str]) -> Iterator[Start]:
    """Return the overlays that are made to be built on. `starts` are by their real paths."""
    overlays = {real: start for real, start in starts.items() if start.packaging.lists_files}
    ways = _ways((start.path for start in overlays.values()), named)
    steps = {real: way[1] for real, way in zip(overlays, ways, strict=True)}
    bases = {real for real in overlays if _is_base(steps[real])}
    folders = {
        real: {os.path.dirname(part) for part in start.parts if not os.path.splitext(part)[1]}
        for real, start in overlays.items()
        if real not in bases
    }
    libraries = {f for real, used in folders.items() for f in used if not _is_kin(real, f)}
    # Where an overlay without a place chooses among `overlays`, those are options and no places.
    wholes = [
        real
        for real, used in folders.items()
        if not places_in(steps[real])
        and any(os.path.basename(f) in PARENTS and not _is_kin(real, f) for f in used)
        and sum(os.path.basename(f) in PARENTS for f in used) > 1
    ]
    stores = {top for real in wholes for top in _stores(real, folders[real])}
    for real, start in overlays.items():
        places = places_in(steps[real])
        # Right below a root it may be a variant of that. Deeper down it is one of its pieces.
        outer = os.path.dirname(os.path.dirname(real))
        above = (each for folder, each in overlays.items() if is_within(outer, folder))
        is_piece = all(is_within(part, real) for part in start.parts) and any(
            each.parts & start.parts for each in above
        )
        if real in bases or is_piece:
            yield start
        elif not steps[real] or any(place.lower() in STAGES for place in places):
            continue
        elif not places and os.path.dirname(real) in libraries:
            yield start  # It lies beside the parts that overlays elsewhere choose from.
        elif any(is_within(real, top) for top in stores):
            yield start


def _is_base(steps: Sequence[str]) -> bool:
    return bool({"base", "bases"} & {*steps, *(words_of(last)[-1] for last in steps[-1:])})


def _is_kin(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def _stores(whole: str, used: Iterable[str]) -> Iterator[str]:
    """An overlay takes its parts from these folders, at which their paths leave its own."""
    for folder in used:
        if not _is_kin(whole, folder):
            above = os.path.commonpath([whole, folder])
            yield os.path.join(above, os.path.relpath(folder, above).split(os.sep)[0])
