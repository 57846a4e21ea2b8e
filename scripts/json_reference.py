"""Print docs/reference/json.md, made from the files in schemas/. `make schemas` runs this."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

_OUTPUTS = ("plan", "diff", "recommend", "verify", "nodes")
_SCHEMAS = Path(__file__).parent.parent / "schemas"
_SCENARIOS = {"min", "declared", "max", "rollout"}
_COMMON_KEYS = ("schemaVersion", "environment", "kind", "namespace", "name", "file", "line")
_OPENING = """\
<!-- `make schemas` writes this page, from the docstrings of the types in _reports. -->
# JSON output

`-o json` prints one object for [`plan`](#plan), [`diff`](#diff), [`recommend`](#recommend),
[`verify`](#verify) and [`nodes`](#nodes). It is complete without `--all`, and later releases may
add keys. `podsize schema NAME` prints its JSON Schema, as in [`schemas/`](../../schemas).

With several [environments](environments.md), the top level covers them all. Lists are joined, and
each entry names its environment. Totals are summed, and each verdict is the worst. `environments`
has each one by itself.

- A key holds a string, unless this page gives another type.
- Quantities are exact, such as `250m` or `1Gi`. A resource that is not set has no key.
- Times are in UTC, such as `2026-01-05T10:00:00Z`. Shares run from 0 to 1.
- "By scenario" is an object with a key for each [scenario](plan.md#scenarios): `min`, `declared`,
  `max` and `rollout`.
- Other pages explain the [origins](plan.md#origins) of values and the [findings](findings.md).

Many objects have these common keys:"""


def reference() -> str:
    schemas = {name: json.loads((_SCHEMAS / f"{name}.json").read_text()) for name in _OUTPUTS}
    objects = {name: each for schema in schemas.values() for name, each in schema["$defs"].items()}
    reached = {name: list(dict.fromkeys(_reached(s, objects))) for name, s in schemas.items()}
    uses = Counter(name for names in reached.values() for name in names)
    common = {key: _usual_description(key, objects) for key in _COMMON_KEYS}

    blocks = [_OPENING, "\n".join(f"- `{key}`: {text}" for key, text in common.items())]
    for output, (root, *others) in reached.items():
        blocks += [f"## {output}", *_section(root, objects, common)]
        for name in (name for name in others if uses[name] == 1):
            blocks += [f"### {_title(name)}", *_section(name, objects, common)]
    blocks.append("## Shared objects")
    for name in (name for name in uses if uses[name] > 1):
        blocks += [f"### {_title(name)}", *_section(name, objects, common)]
    return "\n\n".join(blocks) + "\n"


def _reached(schema: Schema, objects: dict[str, Schema]) -> Iterator[str]:
    """Yield the objects that a schema holds, each before those that it holds in turn."""
    for name in re.findall(r"#/\$defs/(\w+)", json.dumps({**schema, "$defs": None})):
        yield name
        yield from _reached(objects[name], objects)


def _usual_description(key: str, objects: dict[str, Schema]) -> str:
    members = (each["properties"][key] for each in objects.values() if key in each["properties"])
    return str(Counter(member["description"] for member in members).most_common(1)[0][0])


def _section(name: str, objects: dict[str, Schema], common: dict[str, str]) -> Iterator[str]:
    """Describe an object, and leave out the keys that are described elsewhere."""
    schema = objects[name]
    keys, opening = schema["properties"], schema["description"]
    for other, base in objects.items():
        if other != name and len(keys) > 2 and _includes(keys, base["properties"]):
            keys = {key: member for key, member in keys.items() if key not in base["properties"]}
            opening += f" It has all keys of {_link(other)}."
    if usual := [key for key in common if keys.get(key, {}).get("description") == common[key]]:
        opening += f" Common keys: {', '.join(f'`{key}`' for key in usual)}."
    yield _wrapped(opening)
    own = (key for key in keys if key not in usual)
    yield "\n".join(_item(key, keys[key], key in schema["required"]) for key in own)


def _includes(keys: Schema, others: Schema) -> bool:
    return len(others) > 2 and others.items() <= keys.items()


def _item(key: str, member: Schema, is_required: bool) -> str:
    kind, text = _type(member), member["description"]
    notes = [] if kind == "string" else [kind]
    if '"null"' in json.dumps(member.get("anyOf")) and "null" not in text:
        notes.append("may be null")
    if not is_required:
        notes.append("may be absent")
    remark = f" ({'; '.join(notes)})" if notes else ""
    return _wrapped(f"- `{key}`{remark}: {text}", "  ")


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 120, subsequent_indent=indent, break_on_hyphens=False)


def _title(name: str) -> str:
    return " ".join(re.findall("[A-Z][a-z]*", name.removesuffix("Json"))).capitalize()


def _link(name: str) -> str:
    return f"[{_title(name)}](#{_title(name).lower().replace(' ', '-')})"


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return _link(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " or ".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return ", ".join("null" if word is None else f"`{word}`" for word in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if set(schema.get("propertyNames", {}).get("enum", ())) == _SCENARIOS:
        return f"{_type(schema['additionalProperties'])} by scenario"
    if "additionalProperties" in schema:
        return f"map of {_type(schema['additionalProperties'])}".removesuffix(" of string")
    return str(schema["type"])


if __name__ == "__main__":
    print(reference(), end="")
