"""The finding `value-unused`: a size or a replica count of the user's that reaches no container.

One file may serve several releases. So a value is reported only if none of its readers uses it.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from podsize._environments.contents import Contents, joined
from podsize._model.findings.codes import Mistake
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import path_text, place_of
from podsize._model.values.keys import Path
from podsize._sources.flux.kustomizations import KustomizationRef
from podsize._sources.flux.unused_variables import variable_verdicts
from podsize._sources.helm.release import ReleaseSource
from podsize._sources.helm.unused_values import ReleaseSizes, block_of
from podsize._sources.kustomize.overlay import OverlaySource
from podsize._sources.kustomize.unused_patches import patch_verdicts
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source

_ValueLine = tuple[str | None, int | None, Path]


def unused_values(environments: Sequence[Contents]) -> dict[Source, list[Finding]]:
    whole = joined(environments)
    findings = _in_helm_values(whole)
    verdicts = {source: list(_verdicts_on(source)) for source in whole.sources}
    used = {_place(at) for each in verdicts.values() for at, fault in each if not fault}
    for source, each in verdicts.items():
        unused = (_finding(at, fault) for at, fault in each if _place(at) not in used)
        findings.setdefault(source, []).extend(unused)
    return findings


def _verdicts_on(source: Source) -> Iterator[tuple[FieldRef, str]]:
    """Yield each patch and variable with a size, and what is wrong with it, if anything."""
    if isinstance(source, OverlaySource) and source.documents:
        yield from patch_verdicts(source)
    if isinstance(source.ref, KustomizationRef) and source.ref.variables:
        yield from variable_verdicts(source, source.ref.variables)


def _in_helm_values(whole: Contents) -> dict[Source, list[Finding]]:
    holders = {document: each for each in whole.sources for document in each.documents}
    sizes_of = cache(ReleaseSizes)
    releases = [each for each in whole.sources if isinstance(each, ReleaseSource)]

    def written(source: ReleaseSource, path: Path) -> list[FieldRef]:
        """Where a chart renders the object that declares the release, that is in its values."""
        value, holder = sizes_of(source).values[path]
        origin = whole.origins.get(source)
        parent = holders.get(origin.document) if origin else None
        if not isinstance(parent, ReleaseSource) or holder.document.file != source.declared_by.file:
            return [holder]
        return list(_passed_on(sizes_of(parent), source.key.name, path, value))

    def by_all_readers(doubted: dict[ReleaseSource, list[Path]]) -> dict[ReleaseSource, list[Path]]:
        """Keep those that are written in one known place, which no other release uses."""
        every = {path for paths in doubted.values() for path in paths}
        used = {
            _place(holder, path)
            for source, paths in doubted.items()
            for path in every.intersection(sizes_of(source).sizes).difference(paths)
            for holder in written(source, path)
        }

        def is_kept(source: ReleaseSource, path: Path) -> bool:
            found = written(source, path)
            return len(found) == 1 and _place(found[0], path) not in used

        return {each: [p for p in paths if is_kept(each, p)] for each, paths in doubted.items()}

    doubted = by_all_readers({each: sizes_of(each).doubted() for each in releases})
    unread = by_all_readers({each: sizes_of(each).unread(doubted[each]) for each in releases})
    findings: dict[Source, list[Finding]] = {}
    for source, paths in unread.items():
        places = {path: written(source, path)[0] for path in paths}
        findings[source] = list(_findings(places, sizes_of(source).keys_read(paths)))
    return findings


def _place(holder: FieldRef, path: Path = ()) -> _ValueLine:
    return *place_of(holder.document, holder.path), path


def _passed_on(parent: ReleaseSizes, name: str, path: Path, value: object) -> Iterator[FieldRef]:
    """Yield the parent's values that may be this one. Those in an entry of that name come alone."""
    values = parent.values
    alike = [p for p in parent.sizes if p[-len(path) :] == path and values[p][0] == value]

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
        yield _finding(at, text, name)


def _finding(at: FieldRef, text: str, *topic: str) -> Finding:
    code = Mistake.VALUE_UNUSED
    return Finding(code.slug, code.severity, text, *place_of(at.document, at.path), topic=topic)
