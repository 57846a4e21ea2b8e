"""The slots of a release's values, whichever tool declares it."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._model.values.keys import Path
from podsize._sources.argocd.charts import ApplicationRelease
from podsize._sources.helm.layers import (
    InlineValues,
    Layer,
    Parameter,
    ValuesFile,
    policy_file_of,
)
from podsize._sources.helm.release import DeclaredRelease, ValuesSource
from podsize._sources.helm.rendering import in_chart
from podsize._sources.helm.source import ChartOutline, ChartSource
from podsize._sources.helmfile.release import HelmfileRelease
from podsize._sources.helmfile.written import entries_of
from podsize._sources.provenance import FieldRef
from podsize._sources.source import Source
from podsize._write.candidates import Rank, Stack, slot_in
from podsize._write.helm.templates import Templates
from podsize._write.location import Location, located, values_file
from podsize._write.protected import is_downloaded
from podsize._yaml.editing.splicing import ABSENT
from podsize._yaml.source import TextFile, parse


class ValuesLayers:
    def __init__(
        self, layers: Sequence[tuple[Layer, Rank]], templates: Templates | None = None
    ) -> None:
        """In rising precedence, each with the best rank that its slots can have."""
        self._layers, self.templates = layers, templates
        self._file = cache(values_file)
        self._stacks: dict[Path, Stack] = {}

    def stack(self, route: Path) -> Stack:
        if route not in self._stacks:
            stack = self._stacks[route] = Stack()
            for layer, rank in self._layers:
                own = Stack()
                self._add(own, layer, route)
                slots = (slot.no_better_than(rank) for slot in own.slots)
                stack.add(slots, holds=self._replaces(layer, route) or own.holders > 0)
                stack.holders += max(own.holders - 1, 0)
        return self._stacks[route]

    def is_open_to(self, file: str, route: Path) -> bool:
        """Whether a change of this value in a real path would show."""
        stack = self.stack(route)
        return not stack.holders or any(each.place.file == file for each in stack.slots)

    def beats_policy_layer(self, route: Path) -> bool:
        files = [policy_file_of(layer) for layer, _ in self._layers]
        last = max(index for index, file in enumerate(files) if file)
        return ValuesLayers(self._layers[last + 1 :], self.templates).stack(route).holders > 0

    def _replaces(self, layer: Layer, route: Path) -> bool:
        """Helm does not merge lists: a layer that has one decides all that is in it."""
        head = list_on(route)
        if head is None or isinstance(layer, Parameter) or policy_file_of(layer):
            return False
        return dig(self._values_in(layer), head) is not None

    def _add(self, stack: Stack, layer: Layer, route: Path) -> None:
        if isinstance(layer, Parameter):
            if layer.path == route:
                stack.add_field(layer.holder, (), layer.value)
                stack.slots = [replace(slot, takes_text=True) for slot in stack.slots]
            return
        if policy_file_of(layer):
            return
        actual = dig(self._values_in(layer), route, ABSENT)
        if list_on(route) and not self._replaces(layer, route):
            return
        if self.templates and (block := self._block(layer, self.templates)):
            self.templates.add(stack, block, route)
        elif isinstance(layer, ValuesFile):
            block = self._file(layer.path)
            holds = block is None or actual is not ABSENT
            stack.add([slot_in(block, route)] if block else (), holds=holds)
        elif layer.holder.document.data.get("kind") == "Secret":
            stack.add((), holds=actual is not ABSENT)
        elif layer.target == route:
            stack.add_field(layer.holder, (), layer.holder.value)
            stack.slots = [replace(slot, takes_text=True) for slot in stack.slots]
        elif layer.text is not None:
            stack.add((), holds=actual is not ABSENT)
        else:
            in_text = isinstance(layer.holder.value, str)
            stack.add_field(layer.holder, route, actual, in_text=in_text)

    def _values_in(self, layer: ValuesFile | InlineValues) -> Any:
        if isinstance(layer, ValuesFile):
            block = self._file(layer.path)
            return block.top if block else None
        return self._inline[id(layer)]

    @cached_property
    def _inline(self) -> dict[int, Any]:
        layers = (layer for layer, _ in self._layers if isinstance(layer, InlineValues))
        texts = ((e, e.holder.value if e.text is None else e.text) for e in layers)
        return {id(layer): parsed_values(text) for layer, text in texts}

    def _block(self, layer: ValuesFile | InlineValues, templates: Templates) -> Location | None:
        return self._file(layer.path) if isinstance(layer, ValuesFile) else templates.written(layer)


def list_on(route: Path) -> Path | None:
    """The path of the first list that a route goes through."""
    return next((route[:i] for i, step in enumerate(route) if isinstance(step, int)), None)


def layers_of(source: Source) -> ValuesLayers | None:
    """None if it takes no values."""
    if isinstance(source, ChartSource | ChartOutline):
        files = [in_chart(source.path, "values.yaml"), *source.values_files]
        ranks = [*[Rank.NEVER] * (len(files) - 1), Rank.HOLDS]
        there = (pair for pair in zip(files, ranks, strict=True) if os.path.isfile(pair[0]))
        return ValuesLayers([(ValuesFile(file), rank) for file, rank in there])
    if not isinstance(source, ValuesSource):
        return None
    release = source.release
    layers = [
        *_ranked(release),
        *((each, Rank.HOLDS) for each in release.layers if isinstance(each, Parameter)),
    ]
    templates = Templates(release) if isinstance(release, HelmfileRelease) else None
    return ValuesLayers(layers, templates)


def _ranked(release: DeclaredRelease) -> Iterator[tuple[Layer, Rank]]:
    """All but the parameters, with the layers that could be added."""
    own = [each for each in release.layers if not isinstance(each, Parameter)]
    files = [each for each in own if isinstance(each, ValuesFile) and not policy_file_of(each)]
    has_inline = any(isinstance(each, InlineValues) and each.text is None for each in own)
    is_argo = isinstance(release, ApplicationRelease)
    if isinstance(release, ApplicationRelease) and isinstance(release.chart, str):
        defaults = in_chart(release.chart, "values.yaml")
        own = [ValuesFile(defaults), *own] if os.path.isfile(defaults) else own
    for layer in own:
        if not isinstance(layer, ValuesFile):
            yield layer, Rank.HOLDS
        elif is_downloaded(os.path.realpath(layer.path), release.options):
            yield layer, Rank.NEVER
        else:
            # An Application's earlier files are usually common to several.
            yield layer, Rank.LAST_RESORT if is_argo and [layer] != files[-1:] else Rank.HOLDS
    if isinstance(release, ApplicationRelease) and not has_inline:
        yield InlineValues(release.settings.at("helm", "valuesObject")), Rank.NEW
    if isinstance(release, HelmfileRelease):
        listed = FieldRef(release.declared_by).written().at("values")
        if located(listed) and listed.path[1:] and isinstance(listed.value, list | None):
            yield InlineValues(listed.at(len(entries_of(listed)))), Rank.NEW


def parsed_values(values: Any) -> Any:
    if not isinstance(values, str):
        return values
    try:
        return next((each.value for each in parse(TextFile("", values))), None)
    except PodsizeError:
        return None
