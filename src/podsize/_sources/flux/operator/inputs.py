"""The inputs of a ResourceSet: its own and its providers', joined as its strategy says."""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import Manifest, identify
from podsize._model.objects.selectors import matches, read_selector
from podsize._model.values.keys import Path
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.flux.installed import OPERATOR
from podsize._sources.flux.specs import InputStrategy
from podsize._sources.provenance import FieldRef

_PROVIDER = "ResourceSetInputProvider"
_MOST_PERMUTATIONS = 10_000


class Inputs(NamedTuple):
    """What the templates are filled with one time."""

    values: Json
    holders: dict[Path, FieldRef]
    """Where the mappings among the values are written, by their path."""


def providers_of(own: Manifest, surroundings: Surroundings) -> tuple[list[Document], list[str]]:
    """The providers whose inputs are known, and the names of the others."""
    others = surroundings.objects(OPERATOR, _PROVIDER)
    given = {each.key.name: each for each in others if each.key.namespace == own.key.namespace}
    names: set[str] = set()
    for entry in own.root()["spec"]["inputsFrom"].items():
        selector = None if entry["name"] else read_selector(entry["selector"])
        labels = ((name, each.root()["metadata"]["labels"].texts()) for name, each in given.items())
        chosen = [name for name, held in labels if selector is not None and matches(selector, held)]
        names.update(chosen or [entry["name"].text() or "those of a selector"])
    known = [name for name in sorted(names) if name in given and _is_known(given[name].data)]
    return [given[name].document for name in known], sorted(names.difference(known))


def _is_known(provider: Json) -> bool:
    return dig(provider, ("spec", "type")) == "Static" or bool(
        dig(provider, ("status", "exportedInputs"))
    )


def combined(
    providers: Sequence[Document], strategy: InputStrategy, namespace: str
) -> list[Inputs]:
    """The first of the providers is the set itself."""
    manifests = [identify(each, namespace) for each in providers]
    lists = [(each.key.name, list(_inputs_of(each))) for each in manifests]
    if strategy.name == "Flatten":
        return [inputs for _, listed in lists for inputs in listed]
    lists = [each for each in lists if each[1] or strategy.include_empty_providers]
    if math.prod(len(listed) for _, listed in lists) > _MOST_PERMUTATIONS:
        raise PodsizeError(f"its inputs pass the limit of {_MOST_PERMUTATIONS:,} permutations.")
    keys = ["_".join(re.findall("[a-z0-9]+", name.lower())) for name, _ in lists]
    choices = product(*(enumerate(listed) for _, listed in lists)) if lists else ()
    return [_permutation(keys, chosen) for chosen in choices]


def _permutation(keys: Sequence[str], chosen: Sequence[tuple[int, Inputs]]) -> Inputs:
    pairs = list(zip(keys, chosen, strict=True))
    identity = _identity("/".join(f"{key}={index}" for key, (index, _) in pairs))
    values = {key: inputs.values for key, (_, inputs) in pairs} | {"id": identity}
    return Inputs(values, {(key,): inputs.holders[()] for key, (_, inputs) in pairs})


def _inputs_of(provider: Manifest) -> Iterator[Inputs]:
    whole, key, added = FieldRef(provider.document), provider.key, dict[str, str]()
    if dig(provider.data, ("spec", "type")) == "Static":
        # The operator makes the id from the object's UID, which no file holds.
        holders, added = [whole.at("spec", "defaultValues")], {"id": _identity(str(key))}
    else:
        is_set = key.kind != _PROVIDER
        listed = whole.at("spec", "inputs") if is_set else whole.at("status", "exportedInputs")
        if not isinstance(listed.value, list | None):
            raise listed.problem("the inputs must be a list.")
        holders = list(map(listed.at, range(len(listed.value or ()))))
    about = {"apiVersion": provider.api_version, "kind": key.kind}
    about |= {"name": key.name, "namespace": key.namespace}
    for holder in holders:
        if not isinstance(holder.value, dict | None):
            raise holder.problem("an input must be a mapping.")
        yield Inputs((holder.value or {}) | added | {"provider": about}, {(): holder})


def _identity(text: str) -> str:
    return str(zlib.adler32(text.encode()))
