"""Keeping the values of Secrets out of the changes that `diff` lists."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from podsize._engine.comparing.quotas import quota_changes
from podsize._engine.comparing.uncounted import UnrenderedByName, uncounted_changes
from podsize._model.results.analysis import Analysis
from podsize._model.results.comparison import Comparison, ValueChange
from podsize._sources.declarations.secrecy import MASK, PLACEHOLDER, masked_manifest, masks_of

_PLACEHOLDERS = re.compile(f"{PLACEHOLDER}-(?:old|new)")


def masked_comparison(
    comparison: Comparison,
    old: Analysis,
    new: Analysis,
    unrendered: tuple[UnrenderedByName, UnrenderedByName],
) -> Comparison:
    """The real objects tell what changed, and the masked ones give the values to show."""
    if not any(masks_of(each.document) for side in (old, new) for each in side.manifests):
        return comparison
    # Each side has its own placeholder, so that every masked value is listed. Unlike `***`, it
    # keeps YAML inside a text valid.
    old, new = _masked(old, f"{PLACEHOLDER}-old"), _masked(new, f"{PLACEHOLDER}-new")
    by_entry = {each.entry: each.values for each in uncounted_changes(old, new, unrendered)[1]}
    by_key = {each.key: each.values for each in quota_changes(old, new)}
    unseen = tuple(
        each._replace(values=tuple(_shown(each.values, by_entry.get(each.entry, ()))))
        for each in comparison.unseen
    )
    quotas = tuple(
        each._replace(values=tuple(_shown(each.values, by_key.get(each.key, ()))))
        for each in comparison.quotas
    )
    return replace(comparison, unseen=unseen, quotas=quotas)


def _masked(analysis: Analysis, mask: str) -> Analysis:
    return replace(analysis, manifests=tuple(masked_manifest(m, mask) for m in analysis.manifests))


def _shown(real: Iterable[ValueChange], twins: Iterable[ValueChange]) -> Iterator[ValueChange]:
    changed = {(each.source, each.field) for each in real}
    for twin in twins:
        if (twin.source, twin.field) in changed or PLACEHOLDER in twin.field:
            old, new = (text and _PLACEHOLDERS.sub(MASK, text) for text in (twin.old, twin.new))
            yield twin._replace(field=_PLACEHOLDERS.sub(MASK, twin.field), old=old, new=new)
