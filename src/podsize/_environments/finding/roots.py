"""Reading what was found, and keeping the sources that nothing else deploys."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct

from podsize._environments.deploying.deploy_tree import deploys_others, expand, is_used, unused
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError
from podsize._model.results.uncounted import Uncounted
from podsize._sources.registry import FILES, Packaging
from podsize._sources.source import RenderOptions, Source, SourceRef


class BrokenSource(Source):
    """It stands for a file or folder that could not be read, so that it hides no other."""

    def __init__(self, path: str, ref: SourceRef, error: PodsizeError) -> None:
        from podsize._system.programs import failure_of

        super().__init__(path, ())
        self.ref, self.problems = ref, error.args
        cause, way_out = "it could not be read", "Mend its error, or skip it with --exclude."
        failure = failure_of(error)
        self.uncounted = [
            Uncounted(file=path, cause=cause, way_out=way_out, is_reported=True, failure=failure)
        ]


class Start(Struct, frozen=True, eq=False):
    """A source that nothing else in the input deploys."""

    path: str
    source: Source
    packaging: Packaging
    is_file: bool
    parts: frozenset[str]

    @property
    def folder(self) -> str:
        return (os.path.dirname(self.path) or ".") if self.is_file else self.path


class Survey(Struct, frozen=True):
    starts: Sequence[Start]
    skipped: int
    parts: frozenset[str]
    """The real paths of all that the input's objects deploy."""


def survey(
    found: dict[str, SourceRef],
    packagings: Mapping[str, Packaging],
    options: RenderOptions,
    reader: Reader,
) -> Survey:
    """Files come first, then overlays, then charts: each may deploy, and so spare, the later."""
    sources: dict[str, Source] = {}
    skipped, parts, hidden = 0, frozenset[str](), frozenset[Source]()
    stages, checkout = {path: packagings[path].stage for path in found}, options.checkout
    for stage in sorted(set(stages.values())):
        paths = [p for p in found if stages[p] == stage and not is_used(p, parts, checkout)]
        for path, reading in zip(paths, reader.read([found[p] for p in paths]), strict=True):
            if isinstance(reading, PodsizeError):
                sources[path] = BrokenSource(path, found[path], reading)
            elif reading:
                sources[path] = reading
            else:
                skipped += 1
        if any(deploys_others(sources[path]) for path in paths if path in sources):
            expanded = expand(list(sources.values()), options, reader)
            parts, hidden = expanded.parts, expanded.hidden
    starts = []
    for path in filter(sources.__contains__, found):
        source, packaging = sources[path], packagings[path]
        # One that deploys others may be among its own parts.
        if source not in hidden and (not is_used(path, parts, checkout) or deploys_others(source)):
            is_file = packaging is FILES and not (checkout.holds(path) and checkout.is_folder(path))
            own = frozenset[str]() if is_file else reader.parts(source.ref)
            starts.append(Start(path, source, packaging, is_file, own))
    return _without_deployed(Survey(starts, skipped, parts), options, reader)


def by_root(starts: Sequence[Start]) -> list[list[Start]]:
    """The files of one folder go together."""
    roots: dict[tuple[str, bool], list[Start]] = {}
    for start in starts:
        roots.setdefault((start.folder, start.is_file), []).append(start)
    return list(roots.values())


def _without_deployed(joint: Survey, options: RenderOptions, reader: Reader) -> Survey:
    """Expanded together, two environments see each other's objects. Alone they may use more."""
    deploying = [start for start in joint.starts if deploys_others(start.source)]
    if len({start.folder for start in deploying}) < 2:
        return joint
    around, parts = [start.source for start in joint.starts], {}
    for members in by_root(joint.starts):
        if first := next((start for start in members if start in deploying), None):
            expanded = expand([start.source for start in members], options, reader, around)
            parts[first] = expanded.parts - {
                options.checkout.resolved(start.path) for start in members
            }
    starts = unused({start: start.path for start in joint.starts}, parts, options.checkout)
    return Survey(starts, joint.skipped, joint.parts.union(*parts.values()))
