"""Telling a file that a program makes, where the next run of that program undoes an edit."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import escape, glob
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.findings.codes import Writing
from podsize._model.findings.finding import Finding
from podsize._sources.declarations.repositories import as_typed, repository_of
from podsize._sources.own_files import MARK
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import folders_above, is_within
from podsize._system.files import read_source
from podsize._system.globs import matches_steps
from podsize._yaml.source import TextFile, parse

_HEAD = re.compile(r"(?:[ \t]*(?:#.*|---.*)?\r?\n)*")
_MARKED = re.compile(
    r"@generated\b|\bdo(?: not|n't) (?:edit|modify)(?! (?:the|these|any|below)\b)"
    r"|(?:#\W*|\b(?:code|file|manifests?|this) (?:is |was |are |were |has been )?)"
    r"(?:auto(?:matically)?[- ]?)?generated(?: (?:by|from|with|using|file|automatically)\b|[.,!]|$)"
    r"|# Source: \S+/templates/",
    re.IGNORECASE | re.MULTILINE,
)
_COMMENT = re.compile(r"^[ \t]*#", re.MULTILINE)


def generated_file_warnings(edits: Iterable[FileEdit]) -> Iterator[Finding]:
    code = Writing.GENERATED_FILE
    for source, splices, creates, _ in edits:
        if splices and not creates and (sign := sign_of_generation(source)):
            text = (
                f"this file is generated ({sign}), so generating it again undoes the change. "
                "Make the change in its source too."
            )
            line = source.line_at(splices[0].start)
            yield Finding(code.slug, code.severity, text, source.name, line, cause=sign)


def sign_of_generation(source: TextFile) -> str | None:
    """Return why the file is taken for a generated one, in words, or else None."""
    head = _HEAD.match(source.text)
    if MARK in source.text:
        return None
    if head and _MARKED.search(head[0].replace("\r", "")):
        return "its first comment says so"
    path = os.path.realpath(source.name)
    root = repository_of(path).root
    folders = [folder for folder in folders_above(path) if is_within(folder, root)]
    if attributes := _marking_attributes(path, folders):
        return f"{as_typed(attributes)} marks it"
    program = next(filter(None, map(_jsonnet_in, folders)), None)
    if program and _is_printed(source):
        return f"it looks like jsonnet's output, and there is {as_typed(program)}"
    return None


def _marking_attributes(path: str, folders: list[str]) -> str | None:
    """As in git, the nearest file wins, and in it the last line."""
    for folder in folders:
        file, name = os.path.join(folder, ".gitattributes"), os.path.relpath(path, folder)
        lines = read_source(file).text.splitlines() if os.access(file, os.R_OK) else []
        for pattern, *words in filter(None, map(str.split, reversed(lines))):
            said = [word for word in words if "linguist-generated" in word]
            if said and _matches(name, pattern):
                is_set = said[-1] in ("linguist-generated", "linguist-generated=true")
                return file if is_set else None
    return None


def _matches(name: str, pattern: str) -> bool:
    if "/" not in pattern:
        return fnmatchcase(os.path.basename(name), pattern)
    return matches_steps(name.split(os.sep), pattern.lstrip("/").split("/"))


def _jsonnet_in(folder: str) -> str | None:
    for name in ("jsonnetfile.json", "jsonnet"):
        if os.path.exists(path := os.path.join(folder, name)):
            return path
    with suppress(OSError):
        return _first_jsonnet_file(folder, os.stat(folder).st_mtime_ns)
    return None


@lru_cache(maxsize=64)
def _first_jsonnet_file(folder: str, changed: int) -> str | None:
    """The answer is remembered, as a write may edit thousands of files in one folder."""
    return min(glob(os.path.join(escape(folder), "*.jsonnet")), default=None)


def _is_printed(source: TextFile) -> bool:
    """Jsonnet sorts every mapping's keys, and prints no comments. People do neither."""
    with suppress(PodsizeError):
        values = [excerpt.value for excerpt in parse(source)]
        return bool(values) and _is_sorted(values) and not _COMMENT.search(source.text)
    return False


def _is_sorted(value: Any) -> bool:
    if isinstance(value, dict):
        # Converters to YAML differ in where they put digits and punctuation.
        words = [key for key in value if str(key).isalpha()]
        return words == sorted(words) and all(map(_is_sorted, value.values()))
    return not isinstance(value, list) or all(map(_is_sorted, value))
