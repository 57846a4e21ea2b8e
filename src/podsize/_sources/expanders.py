"""The kinds whose objects deploy other sources."""

from pkgutil import resolve_name

from podsize._sources.expander import Expander

EXPANDERS: dict[tuple[str, str], str] = {}
"""By group and kind, as `module:function`: most runs need none, and so import none."""


def expander_for(group: str, kind: str) -> Expander:
    expander: Expander = resolve_name(EXPANDERS[group, kind])
    return expander
