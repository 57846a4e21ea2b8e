"""The JSON reference is made from the schemas, which take their words from the types."""

import json
import runpy

import pytest

from podsize._reports.schemas import json_schema

from support.builders import ROOT

OUTPUTS = ["plan", "diff", "recommend", "verify", "nodes"]
PAGE = ROOT / "docs/reference/json.md"


def test_the_page_is_what_the_schemas_give():
    reference = runpy.run_path(str(ROOT / "scripts/json_reference.py"))["reference"]
    assert PAGE.read_text() == reference(), "Run make schemas."


@pytest.mark.parametrize("output", OUTPUTS)
def test_every_object_is_described_and_every_key_is_on_the_page(output):
    page = PAGE.read_text()
    for name, definition in json_schema(output)["$defs"].items():
        assert definition.get("description"), f"{name} needs a docstring."
        for key in definition["properties"]:
            assert f"`{key}`" in page


def test_an_inherited_key_keeps_its_description():
    published = json.loads((ROOT / "schemas/diff.json").read_text())
    kind = published["$defs"]["UncountedChangeJson"]["properties"]["kind"]
    assert kind["description"] == "The object's kind, or null for a file or folder."


def test_no_two_headings_have_one_anchor():
    headings = [
        line.strip("# ").lower() for line in PAGE.read_text().splitlines() if line[:1] == "#"
    ]
    assert len(set(headings)) == len(headings)
