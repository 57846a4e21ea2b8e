"""The findings on values that no release reads, each at the line where the user wrote it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from podsize._model.findings.finding import Finding
from podsize._model.objects.document import path_text
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path
from podsize._sources.helm.release import ReleaseSource
from podsize._sources.helm.unused.values import ReleaseSizes, block_of
from podsize._sources.provenance import FieldRef
from podsize._sources.sizes import unused_finding, value_line
from podsize._sources.source import Source

T = TypeVar("T")


def in_helm_values(
    sources: Sequence[Source],
    origins: Mapping[Source, Manifest],
    overlapping: Callable[..., Iterable[Any]],
) -> dict[Source, list[Finding]]:
    """`overlapping` is a `map` for steps that wait for Helm."""
    holders = {document: each for each in sources for document in each.documents}
    sizes_of = cache(ReleaseSizes)
    releases = [each for each in sources if isinstance(each, ReleaseSource)]

    def written(source: ReleaseSource, path: Path) -> list[FieldRef]:
        """Return where a value is written. That may be in the values of a parent chart."""
        value, holder = sizes_of(source).values[path]
        origin = origins.get(source)
        parent = holders.get(origin.document) if origin else None
        if not isinstance(parent, ReleaseSource) or holder.document.file != source.declared_by.file:
            return [holder]
        return list(_passed_on(sizes_of(parent), source.key.name, path, value))

    def by_all_readers(doubted: dict[ReleaseSource, list[Path]]) -> dict[ReleaseSource, list[Path]]:
        """Keep those that are written in one known place, which no other release uses."""
        every = {(p, sizes_of(each).sizes[p]) for each, paths in doubted.items() for p in paths}
        used = {
            value_line(holder, path)
            for source, paths in doubted.items()
            for path, size in sizes_of(source).sizes.items()
            if (path, size) in every and path not in paths
            for holder in written(source, path)
        }

        def is_kept(source: ReleaseSource, path: Path) -> bool:
            found = written(source, path)
            return len(found) == 1 and value_line(found[0], path) not in used

        return {each: [p for p in paths if is_kept(each, p)] for each, paths in doubted.items()}

    def probed(step: Callable[..., T], paths: dict[ReleaseSource, list[Path]]) -> dict[Source, T]:
        own = [each for each in releases if paths[each]]
        results = overlapping(step, list(map(sizes_of, own)), [paths[each] for each in own])
        return dict(zip(own, results, strict=True))

    doubted = by_all_readers({each: sizes_of(each).doubted() for each in releases})
    confirmed = probed(ReleaseSizes.unread, doubted)
    unread = by_all_readers({each: confirmed.get(each, []) for each in releases})
    keys = probed(ReleaseSizes.keys_read, unread)
    findings: dict[Source, list[Finding]] = {}
    for source, paths in unread.items():
        places = {path: written(source, path)[0] for path in paths}
        findings[source] = list(_findings(places, keys.get(source, {})))
    return findings


def _passed_on(parent: ReleaseSizes, name: str, path: Path, value: object) -> Iterator[FieldRef]:
    """Yield the parent's values that may be this one. Those in an entry of that name come alone."""
    values = parent.values
    alike = [p for p in parent.sizes if values[p][0] == value and p[-len(path) :] == path]

    def is_named(place: Path) -> bool:
        entries = ((*place[:depth], "name") for depth in range(len(place)))
        return name in place or any(values.get(each, [None])[0] == name for each in entries)

    return (values[place][1] for place in list(filter(is_named, alike)) or alike)


def _findings(unread: dict[Path, FieldRef], keys: dict[Path, Path]) -> Iterator[Finding]:
    """Yield one finding for each block in each file. It names keys, and never quotes a value."""
    blocks = {(block_of(path), holder.document.file): path for path, holder in unread.items()}
    for (block, _), path in blocks.items():
        holder, below = unread[path], path[len(block) :]
        is_nested = below and holder.path[-len(below) :] == below
        at = FieldRef(holder.document, holder.path[: -len(below) if is_nested else None])
        key, name = keys.get(block), path_text(block)
        advice = (
            f"The chart reads {path_text(key)}: move it there, or remove it."
            if key
            else "Look up the key in the chart's values.yaml, or remove it."
        )
        subject = name if holder.document.file else f"--set {name}"
        text = f"{subject} reaches no container, as no template reads it. {advice}"
        yield unused_finding(at, text, name)
