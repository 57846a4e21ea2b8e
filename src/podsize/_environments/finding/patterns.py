"""Patterns in the policy's environments, such as `components/*/production/{cluster}`.

A `{word}` of the name makes one environment for each text that it matches in the paths and values.
A `*` only gathers: all that it matches goes together. Neither spans folders.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.values.environment_names import is_common
from podsize._system.checkout import Checkout
from podsize._system.globs import is_excluded

_WORD = re.compile(r"\{([A-Za-z]\w*)\}", re.ASCII)
_WILDCARD = re.compile(r"(\*+|\{[A-Za-z]\w*\})", re.ASCII)


class PatternMatch(NamedTuple):
    named: NamedEnvironment
    """It holds no pattern."""
    chart_values: tuple[tuple[str, str], ...] = ()
    """A chart's folder, and a values file that a `*` matched for this chart alone."""


class _Hit(NamedTuple):
    path: str
    words: Mapping[str, str]
    stars: tuple[str, ...]


def matched(
    entries: Sequence[NamedEnvironment], checkout: Checkout, exclude: Sequence[str] = ()
) -> list[PatternMatch]:
    """An entry without a pattern takes the place of a match of the same name."""
    found: dict[str, PatternMatch] = {}
    written = {entry.name for entry in entries}
    for entry in entries:
        for each in _matches(entry, checkout, exclude):
            name = each.named.name
            if name in found:
                raise PodsizeError(f"two of the policy's patterns make {name}. Rename one.")
            if name == entry.name or name not in written:
                found[name] = each
    is_made = not written.issuperset(found)
    return [found[name] for name in (sorted(found) if is_made else found)]


def _matches(
    entry: NamedEnvironment, checkout: Checkout, exclude: Sequence[str]
) -> Iterator[PatternMatch]:
    values = (entry.values,) if isinstance(entry.values, str) else entry.values
    patterns = [text for text in (*entry.paths, *values) if _is_pattern(text, checkout)]
    if not patterns:
        yield PatternMatch(entry)
        return
    words = sorted({word for text in patterns for word in _WORD.findall(text)})
    if unnamed := [word for word in words if f"{{{word}}}" not in entry.name]:
        fix = "Add it there, or write * to gather all matches."
        raise PodsizeError(
            f"the environment {entry.name} lacks {{{unnamed[0]}}} in its name. {fix}"
        )
    hits = {text: _hits(text, checkout, exclude) for text in patterns}
    whole = (hit for each in hits.values() for hit in each if len(hit.words) == len(words))
    bindings = {tuple(hit.words[word] for word in words) for hit in whole}
    for binding in sorted(bindings):
        own = dict(zip(words, binding, strict=True))
        kept = {t: [h for h in each if h.words.items() <= own.items()] for t, each in hits.items()}
        paths, files = (
            [hit for text in texts for hit in kept.get(text, [_Hit(text, {}, ())])]
            for texts in (entry.paths, values)
        )
        if paths:
            yield _filled(entry, own, list(dict.fromkeys(hit.path for hit in paths)), files)
    # In an earlier revision, the first match may not be there yet.
    if not (bindings or checkout.changed):
        raise PodsizeError(f"the environment {entry.name}: nothing matches {patterns[0]}.")


def _filled(
    entry: NamedEnvironment, words: Mapping[str, str], paths: Sequence[str], files: Sequence[_Hit]
) -> PatternMatch:
    def fill(text: str) -> str:
        return _WORD.sub(lambda match: words.get(match[1], match[0]), text)

    own = [
        (path, hit.path)
        for hit in files
        for path in paths
        if hit.stars and set(hit.stars) <= set(path.split(os.sep))
    ]
    general = [hit.path for hit in files if not (own and hit.stars)]
    # Where the files differ by chart, each chart still gets its own in the order of the list.
    layers = [(p, h.path) for h in files for p in paths if h.path in general or (p, h.path) in own]
    existing = (entry.existing,) if isinstance(entry.existing, str) else entry.existing
    named = replace(
        entry,
        name=fill(entry.name),
        paths=tuple(paths),
        values=() if own else tuple(general),
        set={k: fill(v) if isinstance(v, str) else v for k, v in entry.set.items()}
        if isinstance(entry.set, dict)
        else tuple(map(fill, entry.set)),
        release=entry.release and fill(entry.release),
        namespace=entry.namespace and fill(entry.namespace),
        variables={key: fill(value) for key, value in entry.variables.items()},
        existing=tuple(map(fill, existing)),
        context=entry.context and fill(entry.context),
    )
    return PatternMatch(named, tuple(layers) if own else ())


def _is_pattern(text: str, checkout: Checkout) -> bool:
    """A file that is really called so is no pattern."""
    is_wild = "://" not in text and _WILDCARD.search(text)
    return bool(is_wild) and not (checkout.holds(text) and checkout.exists(text))


def _hits(pattern: str, checkout: Checkout, exclude: Sequence[str]) -> list[_Hit]:
    steps = pattern.split(os.sep)
    first = next(index for index, step in enumerate(steps) if _WILDCARD.search(step))
    hits = [_Hit(os.sep.join(steps[:first]) or (os.sep if first else "."), {}, ())]
    for step in steps[first:]:
        folders = (hit for hit in hits if checkout.is_folder(hit.path))
        below = (each for hit in folders for each in _hits_in(hit, step, checkout))
        hits = [hit for hit in below if not is_excluded(hit.path, ".", exclude)]
    return hits


def _hits_in(folder: _Hit, step: str, checkout: Checkout) -> Iterator[_Hit]:
    parts = _WILDCARD.split(step)
    # A word stops at the first place where the next text follows, so matching never backtracks.
    inner = "".join(f"(?>(.+?){re.escape(text)})" for text in parts[2:-1:2])
    last = f"(.+){re.escape(parts[-1])}" if len(parts) > 1 else ""
    shape = re.compile(re.escape(parts[0]) + inner + last)
    for name in checkout.names_in(folder.path):
        path = os.path.normpath(os.path.join(folder.path, name))
        match = shape.fullmatch(name)
        if not match or (last and name.startswith(".")) or not checkout.holds(path):
            continue
        taken = list(zip(parts[1::2], match.groups(), strict=True))
        words = {key[1:-1]: text for key, text in taken if key[0] == "{"}
        # Without an extension, a wildcard means folders.
        if last and "." not in parts[-1] and not checkout.is_folder(path):
            continue
        if any(is_common(text) or text.endswith(".podsize") for text in words.values()):
            continue
        if all(folder.words.get(word, text) == text for word, text in words.items()):
            stars = (text for key, text in taken if key[0] == "*")
            yield _Hit(path, {**folder.words, **words}, (*folder.stars, *stars))


def gathered(paths: Sequence[str]) -> list[str]:
    """Cover the paths with fewer patterns: those that differ in one folder get a `*` there."""
    patterns = list(dict.fromkeys(paths))
    for index in range(max((path.count(os.sep) + 1 for path in patterns), default=0)):
        alike: dict[str, list[str]] = {}
        for path in patterns:
            steps = path.split(os.sep)
            is_free = index < len(steps) and not _WORD.search(steps[index])
            key = os.sep.join((*steps[:index], "*", *steps[index + 1 :])) if is_free else path
            alike.setdefault(key, []).append(path)
        patterns = [key if len(each) > 1 else each[0] for key, each in alike.items()]
    return patterns
