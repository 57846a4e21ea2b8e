"""Print docs/reference/json.md, made from the files in schemas/. `make schemas` runs this."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

_OUTPUTS = ("plan", "diff", "recommend", "verify", "nodes")
_SCHEMAS = Path(__file__).parent.parent / "schemas"
_SCENARIOS = {"min", "declared", "max", "rollout"}
_TEXT = {"type": "string"}
_MOST_NESTED_KEYS = 6
_EXPLAINED_IN_OPENING = ("schemaVersion", "environment", "file", "line")
_OPENING = """\
<!-- `make schemas` writes this page, from the docstrings of the types in _reports. -->
# JSON output

`-o json` prints one object for [`plan`](#plan), [`diff`](#diff), [`recommend`](#recommend),
[`verify`](#verify) and [`nodes`](#nodes). It is complete without `--all`, and later releases may
add keys. `podsize schema NAME` prints its JSON Schema, which has every key's type.

The top level covers all [environments](environments.md): lists are joined, totals are summed, and
each verdict is the worst.

- Quantities are exact strings, such as `250m`. `requests` and `limits` map resources to quantities.
- Times are in UTC, such as `2026-01-05T10:00:00Z`. Shares run from 0 to 1.
- "By scenario" is an object with a key for each [scenario](plan.md#scenarios).
- A key with `?` may be null or absent.
- `old` and `current` hold the state before a change. `new` and `recommended` hold the one after.
- `schemaVersion` is the format's version. `environment` is null if the environment has no name.
  `file` and `line` say where something is written, if podsize knows."""


def reference() -> str:
    schemas = {name: json.loads((_SCHEMAS / f"{name}.json").read_text()) for name in _OUTPUTS}
    objects = {name: each for schema in schemas.values() for name, each in schema["$defs"].items()}
    reached = {name: list(dict.fromkeys(_reached(s, objects))) for name, s in schemas.items()}
    uses = Counter(name for names in reached.values() for name in names)
    page = _Page(objects)

    blocks = [_OPENING]
    for output, (root, *others) in reached.items():
        blocks += [f"## {output}", *page.section(root)]
        blocks += page.sections(name for name in others if uses[name] == 1)
    blocks += ["## Shared objects", *page.sections(name for name in uses if uses[name] > 1)]
    return "\n\n".join(blocks) + "\n"


class _Page:
    """Describes each object once: a small one below the only key that holds it, others apart."""

    def __init__(self, objects: dict[str, Schema]) -> None:
        self.objects = objects
        self.bases = {name: _bases(name, objects) for name in objects}
        self.own_keys = {
            name: {
                key: member
                for key, member in each["properties"].items()
                if not any(key in objects[base]["properties"] for base in self.bases[name])
            }
            for name, each in objects.items()
        }
        mentions = Counter(name for keys in self.own_keys.values() for name in _named(keys))
        small = {name for name, keys in self.own_keys.items() if len(keys) <= _MOST_NESTED_KEYS}
        linked = {base for bases in self.bases.values() for base in bases}
        self.nested = {name for name in small - linked if mentions[name] == 1}

    def sections(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            if name not in self.nested:
                yield from (f"### {_title(name)}", *self.section(name))

    def section(self, name: str) -> tuple[str, str]:
        return _wrapped(self.objects[name]["description"]), "\n".join(self._items(name, ""))

    def _items(self, name: str, indent: str) -> Iterator[str]:
        """List an object's keys. Plain ones come first, and equal ones share a line."""
        keys = self.own_keys[name]
        plain = [key for key in keys if not self._remark(name, key) and not self._held(keys[key])]
        bases = [f"every key of {_link(base)}" for base in self.bases[name]]
        if first := [*(self._label(name, key) for key in plain), *bases]:
            yield _item(", ".join(first), indent)
        others = (key for key in keys if key not in plain)
        for member, alike in groupby(others, keys.__getitem__):
            group = list(alike)
            labels = ", ".join(self._label(name, key) for key in group)
            yield _item(labels + self._remark(name, group[0]), indent)
            for held in self._held(member):
                yield from self._items(held, f"{indent}  ")

    def _held(self, member: Schema) -> list[str]:
        return [name for name in _named(member) if name in self.nested]

    def _label(self, name: str, key: str) -> str:
        member = self.own_keys[name][key]
        may_be_null = '"null"' in json.dumps(member.get("anyOf"))
        may_be_absent = key not in self.objects[name]["required"]
        return f"`{key}`?" if may_be_null or may_be_absent else f"`{key}`"

    def _remark(self, name: str, key: str) -> str:
        """Give a key's type and its description. A key whose name says it all has none."""
        member = self.own_keys[name][key]
        kind = _type(member, self.nested)
        text = None if key in _EXPLAINED_IN_OPENING else member.get("description")
        return (f" ({kind})" if kind else "") + (f": {text}" if text else "")


def _named(schema: Schema) -> list[str]:
    return re.findall(r"#/\$defs/(\w+)", json.dumps({**schema, "$defs": None}))


def _reached(schema: Schema, objects: dict[str, Schema]) -> Iterator[str]:
    """Yield the objects that a schema holds, each before those that it holds in turn."""
    for name in _named(schema):
        yield name
        yield from _reached(objects[name], objects)


def _bases(name: str, objects: dict[str, Schema]) -> list[str]:
    """Find the other objects whose keys this one has too."""
    keys = objects[name]["properties"]
    return [
        other
        for other, base in objects.items()
        if len(base["properties"]) > 2 and base["properties"].items() < keys.items()
    ]


def _item(text: str, indent: str) -> str:
    return _wrapped(f"{indent}- {text}", f"{indent}  ")


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 120, subsequent_indent=indent, break_on_hyphens=False)


def _title(name: str) -> str:
    return " ".join(re.findall("[A-Z][a-z]*", name.removesuffix("Json"))).capitalize()


def _link(name: str) -> str:
    return f"[{_title(name)}](#{_title(name).lower().replace(' ', '-')})"


def _type(schema: Schema, nested: set[str]) -> str:
    """Name a value's shape, its object or its choices. A plain value needs no words."""
    if "$ref" in schema:
        (name,) = _named(schema)
        return "" if name in nested else _link(name)
    if "anyOf" in schema:
        return "".join(_type(each, nested) for each in schema["anyOf"])
    if "enum" in schema:
        return ", ".join("null" if word is None else f"`{word}`" for word in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'], nested)}".removesuffix(" of ")
    if set(schema.get("propertyNames", {}).get("enum", ())) == _SCENARIOS:
        return f"{_type(schema['additionalProperties'], nested)} by scenario".lstrip()
    if "additionalProperties" in schema and (values := schema["additionalProperties"]) != _TEXT:
        return f"map of {_type(values, nested)}".removesuffix(" of ")
    return ""


if __name__ == "__main__":
    print(reference(), end="")
