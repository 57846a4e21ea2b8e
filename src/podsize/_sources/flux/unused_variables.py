"""Sizes in a Kustomization's own `substitute` that none of its files asks for.

Those of a ConfigMap or a Secret are left alone, since anything else may read them too.
"""

import re
from collections.abc import Iterator

from podsize._model.errors import closest
from podsize._sources.flux.kustomizations import KustomizationRef
from podsize._sources.kustomize.unused_patches import file_texts
from podsize._sources.provenance import FieldRef
from podsize._sources.sizes import quantity_of
from podsize._sources.source import Source

_NAMES_A_SIZE = re.compile(r"cpu|mem(?:ory|_|$)|replica(?!t)", re.IGNORECASE)
_USE = re.compile(r"\$\{?#?(\w+)")


def variable_verdicts(source: Source) -> Iterator[tuple[FieldRef, str]]:
    """Yield each such variable, with what is wrong with it, if anything."""
    ref = source.ref
    if not (isinstance(ref, KustomizationRef) and (variables := ref.variables)):
        return
    inline = variables.holders[-1]
    sizes = [
        entry.name
        for entry in variables.entries
        if entry.holder == inline.at(entry.name)
        if _NAMES_A_SIZE.search(entry.name) and quantity_of(entry.text) is not None
    ]
    asked = set(sizes)
    if sizes and (texts := file_texts(source)):
        asked = set(_USE.findall("\n".join([*texts, str(ref.declared_by.data)])))
    unset = sorted(asked - {entry.name for entry in variables.entries})
    for name in sizes:
        near = closest(name, list(filter(_NAMES_A_SIZE.search, unset)))
        advice = f"One reads {near}: rename it, or remove it." if near else "Use or remove it."
        fault = f"the variable {name} reaches no container, as no manifest reads it. {advice}"
        yield inline.at(name), "" if name in asked else fault
