"""What a helmfile's text says without being run: where things are written, and what it names."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, dig
from podsize._model.objects.nested import children
from podsize._sources.declarations.repositories import without_credentials
from podsize._sources.provenance import FieldRef
from podsize._system.checkout import Checkout
from podsize._system.programs import UnavailableError
from podsize._yaml.actions import FILLER
from podsize._yaml.source import Place, parse
from podsize._yaml.templates import Template

_FUNCTION, _LITERAL = r"read(?:File|Dir|DirEntries)\b", r'["`]([^"`\n]+)["`]'
_READ = re.compile(rf"\b{_FUNCTION}\s+{_LITERAL}|(?:\{{\{{-?|\()\s*{_LITERAL}\s*\|\s*{_FUNCTION}")
_IN_FOLDER = ("/*.y*ml", "/*.gotmpl")
_NAMES_A_CHART = {"chart", "inherit"}


def is_remote(path: object) -> bool:
    return isinstance(path, str) and ("://" in path or "::" in path)


def refuse_remote(paths: Iterable[object]) -> None:
    if url := next(filter(is_remote, paths), None):
        detail = without_credentials(str(url)).partition("?")[0]
        raise UnavailableError("a file is remote", "Add --fetch, or commit a copy.", detail)


def files_read_by(template: str) -> list[str]:
    """Find the paths that a template spells out for `readFile` or `readDir`."""
    return [given or piped for given, piped in _READ.findall(template)]


class WrittenHelmfile:
    def __init__(self, file: str, checkout: Checkout) -> None:
        self.file, self.folder, self._checkout = file, os.path.dirname(file), checkout
        self._source = Template.of(checkout.read(file))
        self.is_template = "{{" in self._source.text

    @cached_property
    def parts(self) -> list[FieldRef]:
        """Read its documents past their template actions. If that is still no YAML, it has none."""
        with suppress(PodsizeError):
            excerpts = parse(self._source.masked)
            for excerpt in excerpts:
                excerpt.source = self._source  # Every offset is the same there.
            return [FieldRef(Document(each.value, self.file, Place(each))) for each in excerpts]
        return []

    def entries(self, key: str) -> list[FieldRef]:
        """The items of a top-level list or mapping, from all its documents."""
        return [entry for part in self.parts for entry in entries_of(part.at(key))]

    @property
    def declares_releases(self) -> bool:
        releases = (each.value for each in self.entries("releases") if each.path[-1] == 0)
        has_one = any(
            isinstance(r, dict) and "name" in r and _NAMES_A_CHART & r.keys() for r in releases
        )
        return has_one or bool(self.entries("helmfiles"))

    def release(self, name: str, namespace: str) -> FieldRef | None:
        """Where a release is written, unless a template makes its name."""
        named = [each for each in self.entries("releases") if each.at("name").value == name]
        return max(named, key=lambda each: each.at("namespace").value == namespace, default=None)

    def included(self) -> Iterator[Any]:
        """The paths of its bases and of the helmfiles below it, as they are written."""
        for entry in (*self.entries("bases"), *self.entries("helmfiles")):
            yield dig(entry.value, ("path",), entry.value)

    def paths(self, pattern: object) -> list[str]:
        """What a path or a pattern in it stands for. A template action may be anything."""
        if not isinstance(pattern, str) or is_remote(pattern) or "\0" in pattern:
            return []
        found = self._checkout.glob(re.sub(f"{FILLER}+", "*", pattern), self.folder or ".")
        return [os.path.normpath(os.path.join(self.folder, path)) for path in found]

    def paths_of(self, patterns: Iterable[object]) -> list[str]:
        return [path for pattern in patterns for path in self.paths(pattern)]

    def named(self, patterns: Iterable[object]) -> Iterator[str]:
        """Yield what `paths` finds, a missing file, and the folder that a pattern searches."""
        for pattern in patterns:
            if isinstance(pattern, str) and not is_remote(pattern):
                fixed = re.sub(f"[^/]*[*?[{FILLER}].*", "", pattern)
                yield os.path.normpath(os.path.join(self.folder, fixed))
                yield from self.paths(pattern)

    def state_files(self) -> Iterator[object]:
        """The patterns of the files that are read for all its releases."""
        yield from self.included()
        yield from files_read_by(self._source.text)
        for owner in (*self.parts, *self.entries("environments"), *self.entries("helmfiles")):
            yield from (e.value for key in ("values", "secrets") for e in entries_of(owner.at(key)))

    def with_included(self) -> list["WrittenHelmfile"]:
        """List this helmfile, and then each one that it includes at any depth."""
        checkout = self._checkout
        found, seen = [self], {checkout.real(self.file)}
        for helmfile in found:
            patterns = (f"{each}{end}" for each in helmfile.included() for end in ("", *_IN_FOLDER))
            for path in (path for each in patterns for path in helmfile.paths(each)):
                if checkout.is_file(path) and (real := checkout.real(path)) not in seen:
                    seen.add(real)
                    found.append(WrittenHelmfile(path, checkout))
        return found


def entries_of(holder: FieldRef) -> list[FieldRef]:
    return [holder.at(step) for step, _ in children(holder.value)]
