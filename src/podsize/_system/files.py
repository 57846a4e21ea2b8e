"""Reading files and standard input."""

import os
import re
import sys
from typing import BinaryIO

from podsize._model.errors import PodsizeError, cause_of
from podsize._model.objects.document import Document
from podsize._yaml.documents import documents_in, looks_like_manifest
from podsize._yaml.source import TextFile, parse

MAX_FILE_BYTES = 512 * 2**20
STDIN = "<stdin>"

_API_VERSION, _KIND = (re.compile(rf"\b{key}\"?\s*:") for key in ("apiVersion", "kind"))


def read_bytes(path: str, name: str = "") -> bytes:
    """Read a file, or standard input for `-`, up to the limit. Errors call it `name`."""
    name = name or path
    try:
        if path == "-":
            return _read_limited(STDIN, sys.stdin.buffer)
        with open(path, "rb") as stream:
            if os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES:
                raise _too_large(name)
            return _read_limited(name, stream)
    except OSError as error:
        raise PodsizeError(f"{name}: {cause_of(error)}.") from None


def _read_limited(name: str, stream: BinaryIO) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(2**22):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_FILE_BYTES:
            raise _too_large(name)
    return b"".join(chunks)


def _too_large(name: str) -> PodsizeError:
    return PodsizeError(f"{name}: larger than the limit of 512 MiB a file. Split it.")


def read_source(path: str) -> TextFile:
    return TextFile.decode(STDIN if path == "-" else path, read_bytes(path))


def read_documents(source: TextFile) -> list[Document]:
    return documents_in(parse(source))


def manifests_in(source: TextFile) -> list[Document] | None:
    """Read a file that was found in a folder. Return None if it is no manifest."""
    try:
        excerpts = parse(source)
    except PodsizeError:
        text = source.text.replace("\0", "")
        if _API_VERSION.search(text) and _KIND.search(text):
            raise
        return None
    if not any(looks_like_manifest(excerpt.value) for excerpt in excerpts):
        return None
    return documents_in(excerpts)
