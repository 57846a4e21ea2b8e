"""Rendering no more of a diff's two sides than its answer needs.

Both sides start with a stand-in for each chart and overlay that deploys nothing. Two stand-ins with
the same settings and the same unchanged files would give the same objects, so they stay. The others
are rendered. If their objects differ in a way that a plan can show, the whole environment is.
"No changes" says that all was counted, so a source that may hold an unknown kind is rendered too.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence

from podsize._app.discovery.found import Discovery
from podsize._app.discovery.selection import knows_all, may_select
from podsize._app.environment import Environment
from podsize._engine.comparing.relevance import changed_labels, plans_alike, selected_values
from podsize._environments.contents import Contents
from podsize._environments.refs import key_of
from podsize._model.values.keys import Key
from podsize._sources.source import StandIn

_YAML = (".yaml", ".yml", ".json")


def render_reached(
    old: Discovery,
    new: Discovery,
    globs: Sequence[str],
    changed: Collection[str] | None,
) -> None:
    """`changed` has the real paths of the files that differ. With None, all is taken to differ."""
    while True:
        both = [*old.environments, *new.environments]
        candidates = may_select(both, globs)
        if changed is None or not knows_all(both, globs):
            wanted = [source for each in candidates for source in each.rests_on]
        else:
            names = dict.fromkeys(each.name for each in candidates)
            before, after = ({each.name: each for each in side.environments} for side in (old, new))
            pairs = [(before.get(name), after.get(name)) for name in names]
            wanted = [s for was, now in pairs for s in _needed(was, old, now, new, changed)]
            wanted = wanted or _sharing_dropped_values(old, new, names)
        if not any((new.render(wanted), old.render(wanted))):
            return


def _needed(
    was: Environment | None,
    old: Discovery,
    now: Environment | None,
    new: Discovery,
    changed: Collection[str],
) -> list[StandIn]:
    whole = [source for side in (was, now) if side for source in side.rests_on]
    if not (was and now and whole):
        return whole
    before, after = _by_content(was, old, changed), _by_content(now, new, changed)
    reached = [*_unmatched(before, after), *_unmatched(after, before)]
    for environment, side in ((was, old), (now, new)):
        reached += filter(side.texts.may_hold_uncounted, environment.contents.stand_ins)
    if reached:
        return reached
    is_alike = _is_alike(was.contents, now.contents, is_exact=new.knows_cluster)
    return [] if is_alike and not _may_be_selected(was.contents, now, new) else whole


def _may_be_selected(old: Contents, now: Environment, new: Discovery) -> bool:
    """A version label matters after all if something selects by it, as a budget can."""
    pairs = zip(old.documents, documents := now.contents.documents, strict=True)
    own = (changed_labels(was.data, e.data) for was, e in pairs if e not in now.contents.opened)
    if not (labels := set[tuple[str, str]]().union(*own)):
        return False
    values, policy = {value for _, value in labels}, repr(new.search.policy)
    return (
        any(repr(key) in policy for key, _ in labels)
        or any(not values.isdisjoint(selected_values(each.data)) for each in documents)
        or any(new.texts.may_select(source, values) for source in now.rests_on)
    )


def _sharing_dropped_values(
    old: Discovery, new: Discovery, names: Collection[str | None]
) -> list[StandIn]:
    """Once a values file, patch or ConfigMap loses a reader, its sizes may be used by no other."""

    def readers(side: Discovery) -> Counter[str]:
        own = (e.contents.sources for e in side.environments if e.name in names)
        rendered = (s for sources in own for s in sources if not isinstance(s, StandIn))
        reader = side.search.reader
        # A chart's own files are among its inputs, but only its folder is among its parts.
        files = ((reader.inputs if s.is_overlay else reader.parts)(s.ref) for s in rendered)
        return Counter(file for each in files for file in each if file.endswith(_YAML))

    def lookups(side: Discovery) -> Counter[Key]:
        return Counter(key for each in side.environments for key in each.contents.starts.found)

    dropped = {key for key in lookups(old) - lookups(new) if key.kind == "ConfigMap"}
    sharing = [each for each in new.environments if dropped & each.contents.starts.found]
    sharing += new.readers_of(readers(old) - readers(new))
    return [source for each in sharing if each.name in names for source in each.rests_on]


def _by_content(
    environment: Environment, side: Discovery, changed: Collection[str]
) -> dict[Hashable, list[StandIn]]:
    found = defaultdict[Hashable, list[StandIn]](list)
    for source in environment.contents.stand_ins:
        inputs = side.search.reader.inputs(source.ref)
        is_same = inputs.isdisjoint(changed)
        found[(key_of(source.ref, by_content=True), inputs) if is_same else source].append(source)
    return found


def _unmatched(
    own: dict[Hashable, list[StandIn]], others: dict[Hashable, list[StandIn]]
) -> Iterator[StandIn]:
    for key, sources in own.items():
        yield from sources if len(sources) != len(others.get(key, ())) else ()


def _is_alike(old: Contents, new: Contents, *, is_exact: bool) -> bool:
    before, after = old.documents, new.documents
    if _remarks(old) != _remarks(new) or len(before) != len(after):
        return False
    return all(
        was.data == now.data
        or (not is_exact and plans_alike(was.data, now.data, is_expanded=now in new.opened))
        for was, now in zip(before, after, strict=True)
    )


def _remarks(contents: Contents) -> list[object]:
    """Return what was assumed or left out, without the lines, which any edit may move."""
    gaps = ((each.key or each.file, each.cause, each.detail) for each in contents.uncounted)
    return [*((each.code, each.severity, each.text) for each in contents.findings), *gaps]
