"""Where the sizes of a release are set.

Probing tells which value feeds each size. The value is then looked up in the user's layers, and
last in the defaults of the chart and its subcharts. This takes a few renders for a whole release.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

from podsize._engine.changes.layers import is_amount
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, ValueOrigin, dig, named_path, origin_of
from podsize._model.objects.edits import Draft
from podsize._model.objects.nested import walk
from podsize._model.values.keys import Path
from podsize._policy.receipts import same_value
from podsize._sources.helm.charts.defaults import ChartDefaults, chart_defaults
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.probing.probes import RenderedField, find_setters
from podsize._sources.helm.probing.sandboxes import Sandbox
from podsize._sources.helm.values.layers import Layer, Parameter, WrittenValues


class SizeOrigins:
    def __init__(
        self,
        sandbox: Sandbox,
        layers: Sequence[Layer],
        values: WrittenValues,
        store: ChartStore,
        holds_secrets: bool,
    ) -> None:
        self._sandbox, self._layers, self._values = sandbox, layers, values
        self._store, self._holds_secrets = store, holds_secrets
        self._fields: dict[tuple[str, Path], list[RenderedField]] = {}
        for identity, data in self._sandbox.declared.items():
            kind = identity.key.kind
            for path, value in walk(data, ()) if kind != "CustomResourceDefinition" else ():
                if is_amount(path) and isinstance(value, str | int | float):
                    alike = self._fields.setdefault((kind, named_path(data, path)), [])
                    alike.append(RenderedField(identity, path))
        fields = (field for alike in self._fields.values() for field in alike)
        self._routes = find_setters(self._sandbox, fields)

    def field_for(self, data: Json, path: Path, value: Any) -> RenderedField | None:
        """Find the field that Helm printed. Kustomize may have moved or renamed its object."""
        name, namespace = (str(dig(data, ("metadata", each))) for each in ("name", "namespace"))
        alike = self._fields.get((data.get("kind", ""), named_path(data, path)), ())
        field = max(
            (each for each in alike if each.identity.key.name in name),
            key=lambda f: (len(f.identity.key.name), f.identity.key.namespace == namespace),
            default=None,
        )
        return field if field and same_value(path, self._value_of(field), value) else None

    def origin(self, field: RenderedField, template: Document | None) -> ValueOrigin | None:
        key = self._routes.found.get(field, ())
        if not key and self._routes.gave_up:
            return None
        if not self._is_set_by(field, key):
            return self._in_template(field, template)._replace(key=self._printable(key))
        if written := self._in_layers(key):
            return written
        holder = self._defaults.holder_of(key) if self._defaults else None
        if not (holder and same_value(field.path, holder.value, self._value_of(field))):
            return None  # It is in a layer that podsize cannot read, such as a Secret.
        found = origin_of(holder.document, holder.path, holder.value)
        removes = field in self._removed_by_null
        return found and found._replace(kind="default", key=key, null_removes=removes)

    def _value_of(self, field: RenderedField) -> Any:
        return dig(self._sandbox.declared[field.identity], field.path)

    def _is_set_by(self, field: RenderedField, key: Path) -> bool:
        """A value that reaches the field may be unset, so that the template falls back."""
        value = dig(self._sandbox.values, key)
        return bool(key) and same_value(field.path, value, self._value_of(field))

    def _printable(self, key: Path) -> Path:
        """Return the key, unless it may come from a Secret."""
        is_known = key[:-2] in self._values.by_path or not self._holds_secrets
        return key if is_known else ()

    def _in_layers(self, key: Path) -> ValueOrigin | None:
        for layer in reversed(self._layers):
            if (
                isinstance(layer, Parameter)
                and layer.path == key
                and not layer.holder.document.file
            ):
                return ValueOrigin(f"--set {layer.name}", kind="flag")
        value, holder = self._values.by_path.get(key, (None, None))
        if holder is None or holder.document.file == self._values.defaults:
            return None
        is_in_use = same_value(("limits", ""), value, dig(self._sandbox.values, key))
        return origin_of(holder.document, holder.path, holder.value) if is_in_use else None

    def _in_template(self, field: RenderedField, template: Document | None) -> ValueOrigin:
        """It has a line if only one line of the object's part of the template has the size."""
        if not (template and template.file):
            return ValueOrigin("", kind="template")
        name, value = (re.escape(str(each)) for each in (field.path[-1], self._value_of(field)))
        spelt = re.compile(rf"""\b{name}["']?:\s*["']?{value}(?![\w.])""")
        named = re.compile(rf"""\bname:\s*["']?{re.escape(field.identity.key.name)}(?![\w.-])""")
        lines = self._values.checkout.read(template.file).text.split("\n")
        parts = list(accumulate(line.startswith("---") for line in lines))
        own = {part for part, line in zip(parts, lines, strict=True) if named.search(line)}
        found = [number for number, line in enumerate(lines, 1) if spelt.search(line)]
        found = [number for number in found if not own or parts[number - 1] in own]
        return ValueOrigin(template.file, found[0] if len(found) == 1 else None, "template")

    @cached_property
    def _defaults(self) -> ChartDefaults | None:
        with suppress(PodsizeError):
            return chart_defaults(self._values.chart, self._store) if self._values.chart else None
        return None

    @cached_property
    def _removed_by_null(self) -> set[RenderedField]:
        """Helm is asked, as a template may print an empty field or fall back on another value."""
        keys = {
            field: key
            for field, key in self._routes.found.items()
            if self._is_set_by(field, key) and all(isinstance(step, str) for step in key)
            if not self._in_layers(key)
        }
        nulls = Draft({})
        for key in keys.values():
            nulls.set(key, None)
        try:
            rendered = self._sandbox.render(nulls.data)
        except PodsizeError:
            return set()
        kept = (field for field in keys if field.identity in rendered)
        return {f for f in kept if dig(rendered[f.identity], f.path, self) is self}
