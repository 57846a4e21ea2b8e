"""The code blocks of the docs, and running those that show a command with its output."""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support.builders import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(text, id=page.name)
        for page in PAGES
        for text in pattern.findall(page.read_text())
    ]


def transcripts(*, need_helm):
    return [
        block
        for block in blocks("console")
        if bool(re.search(r"cd examples/(gitops|argocd)", block.values[0])) == need_helm
    ]


def check_transcript(cli, folder, transcript):
    shutil.copytree(ROOT / "examples", folder / "examples")
    for step in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        program, *args = shlex.split(command)
        if program == "cd":
            os.chdir(*args)
            continue
        if program == "python":
            out = subprocess.check_output([sys.executable, *args], text=True)
        else:
            assert program == "podsize"
            out = cli(*args).out
        assert doctest.OutputChecker().check_output(
            expected.rstrip("\n").replace("...\n", "..."), out.rstrip("\n"), doctest.ELLIPSIS
        ), out
