"""A HelmRelease's `valuesFrom` and `values`, as layers."""

import re
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.nested import merged
from podsize._model.values.keys import Path
from podsize._sources.declarations.declared import assumption
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.declarations.secrecy import is_from_secret, twin_of, with_placeholders
from podsize._sources.flux.data import (
    Entry,
    data_of,
    require_known,
    stand_in,
)
from podsize._sources.flux.specs import DataReference
from podsize._sources.helm.values.layers import InlineValues, Layer, set_path
from podsize._sources.provenance import FieldRef
from podsize._yaml.dumping import dump_documents
from podsize._yaml.source import TextFile, first_value

_WORDS = {"true": True, "false": False, "null": None}


class ReleaseValues:
    def __init__(
        self, release: Manifest, references: Sequence[DataReference], surroundings: Surroundings
    ) -> None:
        self.layers: list[InlineValues] = []
        self.findings: list[Finding] = []
        self.is_complete = True
        own = FieldRef(release.document, ("spec", "values"))
        if not isinstance(own.value, dict | None):
            raise own.problem("the values must be a mapping.")
        self._inline: Json = deepcopy(own.value or {}) if references else own.value or {}
        self._merged: Json = {}
        self._above: list[InlineValues] = []
        for index, reference in enumerate(references):
            place = FieldRef(release.document, ("spec", "valuesFrom", index))
            if entry := self._entry(reference, release, surroundings, place):
                self._add(reference, entry, entry.holder or place)
        require_known(merged(self._merged, self._inline))
        # An inline value may come from a Secret too, through a variable.
        is_secret = is_from_secret(own.document, own.path)
        self.layers += [InlineValues(own, is_secret=is_secret), *self._above]

    def _entry(
        self, reference: DataReference, release: Manifest, surroundings: Surroundings, at: FieldRef
    ) -> Entry | None:
        key, entries, _ = data_of(reference, release, surroundings)
        entry = (entries or {}).get(reference.values_key)
        if entry and entry.text is not None:
            return entry
        if entry is None and entries is not None and reference.optional:
            return None
        cause = "is encrypted" if entry else f"has no key {reference.values_key}"
        cause = "is not in the input" if entries is None else cause
        is_needed = bool(entry) or not reference.optional
        self.is_complete &= not is_needed
        if reference.target_path and is_needed:
            text = f"{key} {cause}, so {reference.target_path} of {release.key} has a stand-in."
            self.findings.append(assumption(Reading.VALUE_ASSUMED, at, text, str(key)))
            return Entry(reference.values_key, stand_in(reference.values_key), None)
        text = (
            f"{key} {cause}, so {release.key} is rendered without its values. "
            "Any size or count in there is not seen."
        )
        topics = str(key), str(release.key)
        self.findings.append(
            assumption(Reading.VALUE_ASSUMED, at, text, *topics, matters=is_needed)
        )
        return None

    def _add(self, reference: DataReference, entry: Entry, holder: FieldRef) -> None:
        text = entry.text or ""
        if not reference.target_path:
            values = _parsed(text, holder)
            self._merged = merged(self._merged, values)
            is_plain = text == holder.value
            self.layers.append(InlineValues(holder, None if is_plain else text, entry.is_secret))
        else:
            value = text if reference.literal else _typed(text)
            self._set(_path(reference.target_path, holder), value, holder, entry.is_secret)

    def _set(self, path: Path, value: Any, holder: FieldRef, is_secret: bool) -> None:
        """Flux merges the inline values in, sets the value, and merges them in again at the end.

        So the value beats an inline one only where the first merge shared the mapping around it.
        """
        self._merged = merged(self._merged, self._inline)
        _put(self._merged, path, value)
        # A layer replaces a list whole.
        keys = path[: next((i for i, step in enumerate(path) if isinstance(step, int)), None)]
        layer: Json = {}
        _put(layer, keys, dig(self._merged, keys))
        wins = dig(self._inline, path, self) == value
        made = InlineValues(holder, dump_documents([layer]), is_secret, path)
        (self._above if wins else self.layers).append(made)


def twin_layer(layer: Layer) -> Layer:
    """Give the same layer with placeholders for what came from a Secret, other than its sizes."""
    if not (isinstance(layer, InlineValues) and layer.is_secret):
        return layer
    holder = layer.holder
    if layer.text is None and holder.document.data.get("kind") != "Secret":
        return InlineValues(FieldRef(twin_of(holder.document), holder.path), is_secret=True)
    values = _parsed(holder.value if layer.text is None else layer.text, holder)
    return InlineValues(holder, dump_documents([with_placeholders(values)]), is_secret=True)


def _parsed(text: str, holder: FieldRef) -> Json:
    try:
        values = first_value(TextFile("", text), {})
    except PodsizeError:  # Its message may quote a Secret.
        values = None
    if not isinstance(values, dict):
        raise holder.problem("these values are not a mapping in YAML.")
    return values


def _path(text: str, holder: FieldRef) -> Path:
    path = set_path(text)
    if not path or isinstance(path[0], int):
        raise holder.problem(f"the targetPath {text} is no path.")
    return path


def _typed(text: str) -> Any:
    """As `--set` reads a value."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text.strip("'\"")
    if text.startswith("{") and text.endswith("}"):
        return [_typed(each) for each in text[1:-1].split(",") if not each.startswith("{")]
    if re.fullmatch(r"0|[-+]?[1-9][0-9]{0,17}", text):
        return int(text)
    return _WORDS.get(text.lower(), re.sub(r"\\(.)", r"\1", text))


def _put(container: Any, path: Path, value: Any) -> None:
    for step, following in zip(path, (*path[1:], None), strict=True):
        if isinstance(step, int):
            container += [None] * (step + 1 - len(container))
        wanted = list if isinstance(following, int) else dict
        if following is None:
            container[step] = value
        elif not isinstance(dig(container, (step,)), wanted):
            container[step] = wanted()
        container = container[step]
