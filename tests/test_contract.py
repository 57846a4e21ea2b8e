"""What other programs depend on. CONTRIBUTING.md says how tests/stored may change."""

import inspect
import json

import click
import pytest

import podsize
from podsize._cli.main import cli as podsize_group
from podsize._model.findings.codes import all_codes
from podsize._reports.schemas import json_schema

from support.builders import ROOT

STORED = ROOT / "tests/stored"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        f"{p.name}:{p.kind.name}" + ("" if p.default is p.empty else f"={p.default!r}")
        for p in parameters
    ]


def library():
    for name in podsize.__all__:
        value = getattr(podsize, name)
        if inspect.isfunction(value):
            yield f"{name}({', '.join(signature(value))})"
        else:
            yield from (name, *(f"{name}.{member}" for member in vars(value) if member[0] != "_"))


def flags():
    context = click.Context(podsize_group)
    for name in podsize_group.list_commands(context):
        for parameter in podsize_group.get_command(context, name).params:
            choices = getattr(parameter.type, "choices", ())
            yield " ".join([name, *parameter.opts, *(["|".join(choices)] if choices else [])])


def keys(schema, definitions, path):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for name, member in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from keys(member, definitions, f"{path}.{name}")
    for inner in (
        schema.get("items"),
        schema.get("additionalProperties"),
        *schema.get("anyOf", ()),
    ):
        if isinstance(inner, dict):
            yield from keys(inner, definitions, path)


def surface():
    return {
        "library": sorted(library()),
        "flags": sorted(flags()),
        "codes": sorted(all_codes()),
    }


def test_the_public_surface_is_the_pinned_one():
    assert surface() == json.loads((STORED / "contract.json").read_text())


@pytest.mark.parametrize("name", ["policy", "plan", "recommend", "diff", "verify", "nodes"])
def test_no_published_key_is_removed(name):
    """`make schemas` runs this first, so that it cannot publish a schema that lacks one."""
    published, now = json.loads((ROOT / f"schemas/{name}.json").read_text()), json_schema(name)
    assert set(keys(published, published["$defs"], name)) <= set(keys(now, now["$defs"], name))
