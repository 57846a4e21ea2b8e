"""What podsize must know of a chart's files before Helm reads them."""

import gzip
import io
import json
import os
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._system.checkout import Checkout
from podsize._system.files import read_bytes, read_source
from podsize._system.programs import scratch_folder
from podsize._yaml.source import TextFile, parse

_SCHEMA = "values.schema.json"
_BUILT_IN_DRAFT = re.compile(
    r"https?://json-schema\.org/((draft-0[467]|draft/20(19-09|20-12))/)?schema#?"
)
SUBCHART = re.compile(r"charts/[^/.][^/]*(?:/Chart\.yaml|\.tgz)")
_DESCRIPTION = re.compile(r"(\.md|(^|/)(values\.schema\.json|Chart\.yaml))\Z")
_DEEPEST = 20
_LARGEST_CHART = 100 * 2**20
"""This is its size unpacked. Helm has the same limit."""
_UNREADABLE = (OSError, EOFError, tarfile.TarError, zlib.error, PodsizeError)


class Dependency(NamedTuple):
    name: str
    repository: str
    version: str


def missing_dependencies(files: Mapping[str, str]) -> list[Dependency]:
    """Return the dependencies that charts/ lacks, at the lock file's versions if it has them.

    `files` tells where each of the chart's lies on disk, by its name.
    """
    listed = _dependencies(files, "Chart.yaml") or _dependencies(files, "requirements.yaml")
    if not listed:
        return []
    locked = _dependencies(files, "Chart.lock") or _dependencies(files, "requirements.lock")
    # A lock lists them in the same order. If it does not, it is out of date.
    if [each[:2] for each in locked] == [each[:2] for each in listed]:
        pairs = zip(listed, locked, strict=True)
        listed = [own if re.fullmatch(r"v?\d+\.\d+\.\d+", own[2]) else pin for own, pin in pairs]
    present = {_name_of(path, name) for name, path in files.items() if SUBCHART.fullmatch(name)}
    return [each for each in dict.fromkeys(listed) if each.repository and each.name not in present]


def _dependencies(files: Mapping[str, str], name: str) -> list[Dependency]:
    entries = _field(files[name], "dependencies") if name in files else None
    return [
        Dependency(*(str(dig(entry, (field,)) or "") for field in Dependency._fields))
        for entry in (entries if isinstance(entries, list) else ())
    ]


def _field(file: str, name: str) -> Any:
    """Return None for a faulty file, which Helm will report."""
    with suppress(PodsizeError):
        return _field_in(read_source(file), name)
    return None


def _field_in(source: TextFile, name: str) -> Any:
    return next((dig(excerpt.value, (name,)) for excerpt in parse(source)), None)


def _name_of(path: str, name: str) -> object:
    return _archived_field(path, "name") if name.endswith(".tgz") else _field(path, "name")


def archived_version(archive: str) -> str | None:
    """Return None if the archive holds no chart."""
    version = _archived_field(archive, "version")
    return None if version is None else str(version)


def is_sound(archive: str) -> bool:
    """Only the checksum at an archive's end shows that all of it is as it was packed."""
    with suppress(*_UNREADABLE), gzip.open(archive) as stream:
        stream.seek(2 * _LARGEST_CHART)
        return archived_version(archive) is not None
    return False


def _archived_field(archive: str, name: str) -> object:
    with suppress(*_UNREADABLE):
        for path, content in _members(read_bytes(archive), ("/Chart.yaml",)):
            if path.count("/") == 1:
                return _field_in(TextFile.decode(path, content), name)
    return None


def check_size(archive: str, subject: str) -> None:
    """Raise if it is too large unpacked. It is read no further than the limit."""
    with suppress(OSError, EOFError, tarfile.TarError, zlib.error), tarfile.open(archive) as opened:
        if any(member.offset_data + member.size > _LARGEST_CHART for member in opened):
            limit = f"the limit of {_LARGEST_CHART >> 20} MiB"
            raise PodsizeError(f"{subject}: unpacked, the chart is larger than {limit}.")


def _members(archive: bytes, endings: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as opened:
        for member in opened:
            if member.isfile() and member.name.endswith(endings):
                stream = opened.extractfile(member)
                yield member.name, stream.read(_LARGEST_CHART) if stream else b""


@contextmanager
def unpacked(chart: str) -> Iterator[str]:
    """Give a folder that holds the chart's files. `chart` is a folder or an archive on disk."""
    if os.path.isdir(chart):
        yield chart
        return
    check_size(chart, chart)
    with scratch_folder(chart) as scratch:
        with suppress(*_UNREADABLE):  # Helm then says what is missing.
            for path, content in _members(read_bytes(chart), ("",)):
                file = Checkout([scratch]).real(f"{scratch}/{path.partition('/')[2]}")
                os.makedirs(os.path.dirname(file), exist_ok=True)
                with open(file, "wb") as stream:
                    stream.write(content)
        yield scratch


def archived_files(archive: bytes, endings: tuple[str, ...]) -> dict[str, bytes]:
    """Return the files with one of the endings, by their names. A damaged archive has none."""
    with suppress(*_UNREADABLE):
        return {path.partition("/")[2]: content for path, content in _members(archive, endings)}
    return {}


def texts_in(name: str, content: bytes, depth: int = _DEEPEST) -> Iterator[bytes]:
    """Yield a file's content, or each file's in an archive, unless it only describes a chart."""
    if name.endswith(".tgz") and depth:
        for each in archived_files(content, ("",)).items():
            yield from texts_in(*each, depth - 1)
    elif "templates" in name.split("/") or not _DESCRIPTION.search(name):
        yield content


def has_remote_schema(files: Mapping[str, str]) -> bool:
    """Whether checking values against its schema, or a subchart's, could reach the network."""
    return any(map(_refers_outside, _schemas(files)))


def _schemas(files: Mapping[str, str]) -> Iterator[bytes]:
    for name, path in files.items():
        with suppress(*_UNREADABLE):
            if os.path.basename(name) == _SCHEMA:
                yield read_bytes(path)
            elif name.endswith(".tgz"):
                yield from _archived_schemas(read_bytes(path), _DEEPEST)


def _archived_schemas(archive: bytes, depth: int) -> Iterator[bytes]:
    for path, content in _members(archive, (f"/{_SCHEMA}", ".tgz")):
        if path.endswith(_SCHEMA):
            yield content
        elif depth:
            with suppress(*_UNREADABLE):
                yield from _archived_schemas(content, depth - 1)


def _refers_outside(schema: bytes) -> bool:
    outside = False

    def look(pairs: list[tuple[str, Any]]) -> None:
        nonlocal outside
        for key, value in pairs:
            if key in ("$ref", "$dynamicRef", "$recursiveRef") and isinstance(value, str):
                outside |= not value.startswith("#")
            elif key == "$schema" and isinstance(value, str):
                outside |= not _BUILT_IN_DRAFT.fullmatch(value)

    with suppress(ValueError, RecursionError):
        json.loads(schema, object_pairs_hook=look)
    return outside
