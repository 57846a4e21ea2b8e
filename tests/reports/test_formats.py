"""Every format is valid, and the user's text stays text in it."""

import csv
import io
import json
import re
from html.parser import HTMLParser

import jsonschema
import pytest
import yaml
from markdown_it import MarkdownIt

from support.builders import (
    ROOT,
    SHARED,
    container,
    deployment,
    manifest,
    needs_shared,
    policy_data,
    write_yaml,
)

SHOP = ROOT / "examples/shop"
HOSTILE = [
    "<script>x</script>",
    "a|b",
    "`c`",
    "=cmd",
    "::error::x",
    "[bold]b",
    "\x1b[31mred",
    "a\n::error::b",
    "[l](http://x) @team *e*",
]


@pytest.fixture
def hostile(tmp_path):
    objects = [deployment(container(name), name=name, namespace=name) for name in HOSTILE]
    write_yaml(tmp_path / "empty.yaml", manifest("v1", "Namespace", "x"))
    return write_yaml(tmp_path / "a,b:%.yaml", *objects).name


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("command", [["plan", "--explain"], ["diff", "empty.yaml"]])
def test_the_terminal(cli, hostile, command):
    out = cli(*command, hostile).out
    assert "[bold]b" in out
    assert "\\x1b[31mred" in out
    assert not re.search(r"\x1b|^\s*::", out, re.MULTILINE)


@pytest.mark.parametrize("command", [["plan"], ["diff", "empty.yaml"]])
def test_markdown(cli, hostile, command):
    page = Page(
        MarkdownIt("commonmark")
        .enable("table")
        .render(cli(*command, hostile, "-o", "markdown").out)
    )
    assert not {"script", "a", "em"} & set(page.tags)
    assert "@team" not in page.text
    for name in (name for name in HOSTILE if name.isprintable()):
        assert name in page.text.replace("\u200b", "")


@pytest.mark.parametrize("command", [["plan"], ["diff", "one.yaml"]])
def test_markdown_stays_under_githubs_limit(cli, tmp_path, command):
    write_yaml(tmp_path / "one.yaml", deployment())
    objects = [deployment(name=f"wörkload-{n}") for n in range(1200)]
    (tmp_path / "many.json").write_text("\n".join(map(json.dumps, objects)))
    out = cli(*command, "many.json", "-o", "markdown").out
    assert 50_000 < len(out.encode()) < 65_536
    assert "more lines left out" in out


def test_html(cli, hostile):
    page = Page(cli("plan", hostile, "-o", "html").out)
    assert page.tags.count("script") == 1
    assert "Deployment/<script>x</script>" in page.text
    assert "\x1b" not in page.text


def test_csv(cli, hostile):
    rows = list(csv.DictReader(io.StringIO(cli("plan", hostile, "-o", "csv").out)))
    assert [row["workload"] for row in rows][:5] == [*HOSTILE[:3], "'=cmd", "'::error::x"]
    shop = cli("plan", SHOP / "k8s", "--policy", SHOP / "podsize.yaml", "-o", "csv").out
    proxy = next(row for row in csv.DictReader(io.StringIO(shop)) if row["container"] == "proxy")
    assert (
        proxy["requests.cpu"],
        proxy["limits.cpu"],
        proxy["limits.memory"],
        proxy["count.max"],
    ) == ("0.063", "", "268435456", "8")


def test_github_annotations(cli, hostile):
    lines = cli("plan", hostile, "-o", "github").out.splitlines()
    assert len(lines) == len(HOSTILE)
    assert all(
        re.match(r"::warning file=a%2Cb%3A%25\.yaml,line=\d+,title=no-requests::", line)
        for line in lines
    )
    assert "a%0A::error::b" in lines[7]


@needs_shared
@pytest.mark.parametrize("command", [["plan"], ["diff", "empty.yaml"]])
def test_sarif_follows_the_official_schema(cli, hostile, command):
    log = cli(*command, hostile, "-o", "sarif").json
    jsonschema.validate(log, json.loads((SHARED / "schemas/sarif-2.1.0.json").read_text()))
    results = log["runs"][0]["results"]
    assert len(results) == len(HOSTILE)
    assert (
        results[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        == "a%2Cb%3A%25.yaml"
    )


@pytest.mark.parametrize("name", ["policy", "plan", "recommend", "diff", "verify"])
def test_the_published_schemas_are_current(cli, name):
    """After a change, run `make schemas`."""
    assert json.loads((ROOT / f"schemas/{name}.json").read_text()) == cli("schema", name).json


def test_json_follows_our_schemas(cli, hostile, tmp_path):
    shop = [SHOP / "k8s", "--policy", SHOP / "podsize.yaml", "-o", "json"]
    rows = [f"{1_700_000_000 + 3600 * n},shop,web,web-1,app,0.2,3e8" for n in range(400)]
    (tmp_path / "usage.csv").write_text(
        "\n".join(["timestamp,namespace,workload,pod,container,cpu,memory", *rows])
    )
    for name, *args in (["plan"], ["diff", hostile], ["recommend", "--usage", "usage.csv"]):
        output, schema = cli(name, *args, *shop).json, cli("schema", name).json
        jsonschema.validate(output, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({**output, "findings": 1}, schema)


def test_policies_follow_our_schema(cli):
    validator = jsonschema.Draft202012Validator(cli("schema", "policy").json)
    validator.validate(yaml.safe_load((SHOP / "podsize.yaml").read_text()))
    for wrong in ({"clases": []}, {"memory": {"max": "1GB"}}, {"classes": [{}]}):
        assert not validator.is_valid(policy_data(**wrong))


def test_a_total_of_limits_is_marked_where_a_container_has_none(cli, tmp_path):
    big = deployment(container(requests={"memory": "4Gi"}, limits={"cpu": 1}), name="big")
    small = deployment(container(limits={"cpu": "50m", "memory": "64Mi"}), name="small")
    path = write_yaml(tmp_path / "in.yaml", big, small)
    assert "declared, max 2 1.05 cores 1.05 cores 4.06Gi 64Mi+ " in " ".join(
        cli("plan", path).out.split()
    )
    assert "marked + is partial" in cli("plan", path, "-o", "markdown").out
    assert cli("plan", path, "-o", "json").json["partialLimits"]["declared"] == ["memory"]
    assert "+" not in cli("plan", write_yaml(tmp_path / "in.yaml", small)).out


def test_an_explanation_keeps_its_amounts_in_one_column(cli, tmp_path):
    requests = {"cpu": "100m", "ephemeral-storage": "1Gi"}
    write_yaml(tmp_path / "in.yaml", deployment(container(requests=requests)))
    lines = cli("plan", "in.yaml", "--explain").out.splitlines()
    first, second = (line.index("  declared:") for line in lines if "  declared:" in line)
    assert first == second
