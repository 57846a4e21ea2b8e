"""`init`: a first policy for some manifests.

The policy must change no answer. So the input is read again as the draft describes it, and the
draft is kept only if every environment still holds the same objects. There is one exception: a
chart that only lacks its image gets a placeholder for that, and so starts to count.
"""

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from glob import escape
from typing import NamedTuple

from msgspec.structs import replace

from podsize._app.commands.first_patterns import drafts
from podsize._app.discovery.found import discover
from podsize._app.discovery.notes import values_hint
from podsize._app.discovery.specs import base_of, checkout_for, specs_of
from podsize._app.environment import Environment, EnvironmentSpec
from podsize._app.planning import EnvironmentPlan, plan_environments
from podsize._app.policy_file import DEFAULT_POLICY as DEFAULT_POLICY
from podsize._environments.contents import Contents, joined
from podsize._environments.finding.patterns import PatternMatch
from podsize._environments.reading import Search, require_manifests
from podsize._environments.render_pool import Reader
from podsize._model.errors import PodsizeError
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.policy.spec import PolicySpec
from podsize._model.wording import some_of
from podsize._reports.starter_policy import starter_policy
from podsize._sources.argocd.mentioned_clusters import mentioned_clusters
from podsize._sources.source import Source
from podsize._system.atomic_write import replace_files
from podsize._system.checkout import Checkout
from podsize._write.edits.own_files import own_file_edits

_IMAGE_SETTING = re.compile(
    r"(?i)([\w.-]*image(\.?(name|repository|registry|tag|digest|version))?|([\w.-]+\.)?tag)=.*"
)


class FirstPolicy(NamedTuple):
    text: str
    notes: list[str]
    names_environments: bool


def draft_policy(
    paths: Sequence[str],
    namespace: str | None,
    policy_file: str,
    exclude: Sequence[str],
    allowed: Sequence[str],
) -> FirstPolicy:
    spec = EnvironmentSpec(paths=tuple(paths), namespace=namespace, allowed=tuple(allowed))
    search = Search(Reader(), None, exclude, base_of(paths), checkout=checkout_for(spec))
    found = discover([spec], search)
    placeholders = {each.name: _placeholders(each) for each in found if each.name}
    found = list(_with_images(found, spec, search))
    whole = joined([each.contents for each in found])
    require_manifests(paths, whole)
    if missing := [path for path in whole.broken if not os.path.lexists(path)]:
        raise PodsizeError(*(line for path in missing for line in whole.broken[path]))
    plans = [plan for plan in plan_environments(found, None) if not _is_only_broken(plan)]
    kept = [plan.environment for plan in plans]
    named = _named(kept, namespace, placeholders) if found[0].name and "-" not in paths else ()
    skipped = dict.fromkeys(whole.broken, "it cannot be read")
    notes = [
        f"{path} is excluded, as it cannot be read: {lines[0]}"
        for path, lines in whole.broken.items()
    ]
    notes += filter(None, [values_hint(found, spec)])

    excluded = (*exclude, *(_pattern(path, ".") for path in skipped))

    def read_again(listed: tuple[NamedEnvironment, ...]) -> tuple[list[Environment], list[str]]:
        """Return the environments, and further paths to skip so that no new source is read."""
        policy = PolicySpec(environments=listed)
        specs, exposed = specs_of(spec, policy, search.checkout, excluded), list[str]()
        while True:
            patterns = (*excluded, *(_pattern(path, ".") for path in exposed))
            again = discover(specs, replace(search, policy=policy, exclude=patterns))
            new = _roots(joined([each.contents for each in again])) - _roots(whole)
            if new <= set(exposed):
                return again, exposed
            exposed = sorted({*exposed, *new})

    ways = drafts(named, search.checkout, excluded)
    is_listed, exposed, short = False, list[str](), ways[0]
    for draft in ways if named else ():
        again, exposed = read_again(draft)
        if is_listed := _outline(again) == _outline(kept):
            short = draft
            break
    notes += _notes_on(named, is_listed=is_listed)
    if not is_listed:
        exposed = read_again(())[1] if skipped and "-" not in paths else []
    skipped |= dict.fromkeys(exposed, "it is only a part of another path")

    folder = os.path.dirname(policy_file) or "."
    text = starter_policy(
        [plan.analysis for plan in plans],
        [_seen_from(folder, each) for each in short],
        dict.fromkeys((_moved(pattern, folder) for pattern in exclude), "")
        | {_pattern(path, folder): reason for path, reason in skipped.items()},
        lists_environments=is_listed,
        clusters=mentioned_clusters(_left_out(whole)),
    )
    return FirstPolicy(text, notes, is_listed)


def _placeholders(environment: Environment) -> tuple[str, ...]:
    entries = environment.contents.uncounted
    return tuple(dict.fromkeys(each for entry in entries for each in entry.placeholders))


def _with_images(
    found: Sequence[Environment], spec: EnvironmentSpec, search: Search
) -> Iterator[Environment]:
    """Read again each environment whose one chart only lacks its image, which sets no size."""

    @cache
    def read_with(settings: tuple[str, ...]) -> dict[str | None, Environment]:
        return {each.name: each for each in discover([replace(spec, settings=settings)], search)}

    for each in found:
        settings = _placeholders(each) if each.name and len(each.contents.sources) == 1 else ()
        is_image = settings and all(map(_IMAGE_SETTING.fullmatch, settings))
        yield read_with(settings).get(each.name, each) if is_image else each


def _notes_on(environments: Sequence[PatternMatch], *, is_listed: bool) -> Iterator[str]:
    keys = some_of(setting.partition("=")[0] for each in environments for setting in each.named.set)
    if keys and is_listed:
        yield f"no file sets {keys}, so the policy has a placeholder under set. It affects no size."
    elif keys:
        yield (
            f"the environments are commented out, as no file sets {keys}. Put your pipeline's "
            "values under set, and uncomment them."
        )
    elif environments and not is_listed:
        yield (
            "the environments are commented out, as naming them would change what they hold. "
            "Keep giving the PATH."
        )


def _seen_from(folder: str, entry: NamedEnvironment) -> NamedEnvironment:
    paths, values = (
        tuple(os.path.relpath(path, folder) for path in each)
        for each in (entry.paths, entry.values)
    )
    return replace(entry, paths=paths, values=values)


def _left_out(contents: Contents) -> Iterator[Manifest]:
    """Yield the objects that deploy something that is not counted."""
    deployers = (identify(each, "") for each in contents.documents if each in contents.opened)
    names = {(each.key.kind, each.key.name) for each in contents.uncounted if each.key}
    return (each for each in deployers if (each.key.kind, each.key.name) in names)


def _is_only_broken(plan: EnvironmentPlan) -> bool:
    broken, analysis = plan.environment.contents.broken, plan.analysis
    has_more = analysis.workloads or any(each.file not in broken for each in analysis.uncounted)
    return bool(broken) and not has_more


def _named(
    environments: Sequence[Environment],
    namespace: str | None,
    placeholders: Mapping[str, tuple[str, ...]],
) -> tuple[PatternMatch, ...]:
    """Paths that deploy to several clusters are listed once, and part again when they are read."""
    clusters: dict[Hashable, list[Environment]] = {}
    for each in environments:
        clusters.setdefault((*each.paths, each.grouping.values), []).append(each)
    # The clusters of a single set of paths are named without it.
    if len(clusters) == 1 < len(environments) and not environments[0].grouping.values:
        return ()
    return tuple(
        PatternMatch(
            NamedEnvironment(
                (own[0].name or "").partition(":")[0],
                _in_reading_order(own[0].paths, joined([each.contents for each in own])),
                values=tuple(file for _, file in own[0].grouping.values),
                set=placeholders.get(own[0].name or "", ()),
                namespace=namespace,
            ),
            own[0].grouping.values,
        )
        for own in clusters.values()
    )


def _in_reading_order(paths: Sequence[str], contents: Contents) -> tuple[str, ...]:
    """Of two objects with one name the later wins, so the order is part of the answer."""
    places: dict[str, int] = {}
    for index, source in enumerate(s for s in contents.sources if s not in contents.origins):
        places[_path_of(source)] = index
        places.setdefault(os.path.dirname(source.path), index)
    readable = (path for path in paths if path not in contents.broken)
    return tuple(sorted(readable, key=lambda path: places.get(path, 0)))


def _path_of(source: Source) -> str:
    """A chart's release may go by its values file, but a policy lists the chart."""
    return source.home if source.takes_values else source.path


def _outline(environments: Sequence[Environment]) -> dict[str | None, Counter[Hashable]]:
    return {each.name: Counter(_parts(each.contents)) for each in environments}


def _parts(contents: Contents) -> Iterator[Hashable]:
    objects = [(identify(d, "").key, os.path.abspath(d.file or "")) for d in contents.documents]
    yield from objects
    yield from (repr(document.data) for document in contents.documents)
    yield from dict(objects).items()  # The definitions that win count twice.
    for entry in (each for each in contents.uncounted if each.file not in contents.broken):
        yield os.path.abspath(entry.file or ""), entry.key, entry.namespaces


def _roots(contents: Contents) -> set[str]:
    """Return the paths that the search found, and that are no part of another.

    A base becomes one when the broken overlay that builds on it is excluded.
    """
    sources = (_path_of(source) for source in contents.sources if source not in contents.origins)
    unused = (each.file for each in contents.uncounted if each.file and not each.key)
    return {*sources, *unused}


def _pattern(path: str, folder: str) -> str:
    """Return a glob for this one path. With no slash it would match the name at any depth."""
    relative = escape(os.path.relpath(path, folder))
    return relative if os.sep in relative else f"./{relative}"


def _moved(pattern: str, folder: str) -> str:
    """In a policy, a glob with a slash starts at the policy's folder."""
    is_anchored = "/" in pattern.rstrip("/") and not os.path.isabs(pattern)
    if not is_anchored or folder == ".":
        return pattern
    return os.path.join(escape(os.path.relpath(".", folder)), pattern)


def save_policy(path: str, text: str) -> None:
    if os.path.lexists(path):
        raise PodsizeError(f"{path} already exists. To see a fresh one, add --policy -.")
    replace_files(own_file_edits(path, None, text), Checkout.around([path]))
