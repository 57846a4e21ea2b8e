"""The docs say what the product does: their commands, examples and links are run or followed."""

import doctest
import re
import shlex

import click
import pytest
import yaml

import podsize
from podsize._cli.main import cli as podsize_group
from podsize._kinds.registry import KINDS
from podsize._model.findings.codes import all_codes

from support.builders import ROOT, policy_data
from support.docs import PAGES, blocks, check_transcript, transcripts


@pytest.mark.parametrize("transcript", transcripts(need_helm=False))
def test_console_blocks(cli, tmp_path, transcript):
    check_transcript(cli, tmp_path, transcript)


def test_pycon_blocks(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(
        str(ROOT / "docs/reference/library.md"), module_relative=False
    )
    assert attempted > 10
    assert not failed


def test_every_other_command_in_the_docs_parses():
    pattern = re.compile(r"^(?: {4})?podsize ([a-z].*?)(?:\s+[#|>].*)?$", re.MULTILINE)
    texts = (page.read_text().replace("\\\n", "") for page in PAGES)
    code = "\n".join(
        re.findall(
            r"^```sh\n.*?^```|^ {4}podsize [^\n]*", "\n".join(texts), re.MULTILINE | re.DOTALL
        )
    )
    commands = pattern.findall(code)
    assert len(commands) > 20
    for name, *args in map(shlex.split, commands):
        command = podsize_group.get_command(click.Context(podsize_group), name)
        command.make_parser(click.Context(command)).parse_args(args)


@pytest.mark.parametrize(
    "text",
    [b for b in blocks("yaml") if re.search(r"\Aspec:|^kind: Policy", b.values[0], re.MULTILINE)],
)
def test_policies(text):
    assert podsize.Policy.from_dict(policy_data() | yaml.safe_load(text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in (re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings)


def test_every_finding_is_documented_with_its_severity():
    rows = re.findall(
        r"^- `([a-z-]+)` \((\w+)(?:, \w+)?\): .+$",
        (ROOT / "docs/reference/findings.md").read_text(),
        re.MULTILINE,
    )
    assert sorted(rows) == sorted((slug, code.severity) for slug, code in all_codes().items())


def test_every_kind_is_documented():
    words = re.findall(r"\w+", (ROOT / "docs/reference/kinds.md").read_text())
    assert {kind for _, kind in KINDS} <= set(words)


def test_the_architecture_names_only_modules_that_exist():
    text = (ROOT / "docs/design/architecture.md").read_text()
    files = [
        str(path)
        for folder in ("src", "tests", "benchmarks")
        for path in ROOT.glob(f"{folder}/**/*.py")
    ]
    named = re.findall(r"`([a-z_/]+\.py)`", text)
    assert len(named) > 15
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_changelog_starts_with_this_version():
    assert (
        re.findall("^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[0] == podsize.__version__
    )
