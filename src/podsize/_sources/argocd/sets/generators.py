"""The sets of parameters that an ApplicationSet's generators yield."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.objects.document import Json, dig
from podsize._model.objects.fields import Field
from podsize._model.objects.selectors import matches, read_selector
from podsize._sources.argocd.merging import filled_from, merge_patched
from podsize._sources.argocd.patterns import folders_matching
from podsize._sources.argocd.repositories import Repositories
from podsize._sources.argocd.sets.templates import Syntax, flattened, normalized
from podsize._sources.declarations.repositories import Repository
from podsize._system.checkout import Checkout
from podsize._system.programs import UnavailableError
from podsize._yaml.source import TextFile, parse

MOST_APPLICATIONS = 5000


class Generators:
    def __init__(self, syntax: Syntax, repositories: Repositories) -> None:
        self._syntax, self._repositories = syntax, repositories

    def parameters(self, generator: Field) -> list[Json]:
        readers = {"list": self._listed, "git": self._from_git, "matrix": self._crossed}
        name = generator_name(generator)
        if name not in readers:
            cause = "podsize evaluates only list, git and matrix generators"
            way_out = "Plan the output of argocd appset generate -o yaml."
            raise UnavailableError(cause, way_out, name)
        found = readers[name](generator[name])
        selector = read_selector(generator["selector"]) or ()
        generator.reporter.raise_errors()
        _check_count(len(found))
        return [each for each in found if not selector or matches(selector, flattened(each))]

    def _listed(self, settings: Field) -> list[Json]:
        found = []
        for element in settings["elements"].items():
            if self._syntax.is_go:
                found.append(element.mapping())
            else:
                own = {key: each.text() for key, each in element.entries() if key != "values"}
                found.append(own | flattened({"values": element["values"].texts()}))
        text = settings["elementsYaml"].text()
        return found + (_mappings_in(TextFile("elementsYaml", text)) if text.strip() else [])

    def _crossed(self, settings: Field) -> list[Json]:
        children = settings["generators"].items()
        if len(children) != 2:
            settings["generators"].invalid(f"must have two generators, not {len(children)}.")
            return []
        first, second = children
        outer = self.parameters(first)
        # These are filled last, as they may also use the second generator's own parameters.
        later = second["git"]["values"].texts()
        template = merge_patched(second.value, {"git": {"values": None}}) if later else second.value
        found: list[Json] = []
        for one, filled in zip(outer, self._syntax.fill(template, outer), strict=True):
            inner = self.parameters(Field(filled, second.path, second.reporter))
            found += (self._joined(one, other) for other in inner)
            _check_count(len(found))
        return self._with_values(found, later)

    def _joined(self, first: Json, second: Json) -> Json:
        if self._syntax.is_go:
            return filled_from(first, second)
        one, other = flattened(first), flattened(second)
        if clashes := [key for key in one if other.get(key, one[key]) != one[key]]:
            raise PodsizeError(f"both generators of the matrix set {shown(clashes[0])}.")
        return one | other

    def _from_git(self, settings: Field) -> list[Json]:
        url = settings["repoURL"].required().text()
        folders, files = _patterns(settings["directories"]), _patterns(settings["files"])
        if not (folders or files):
            settings.invalid("needs directories or files.")
        settings.reporter.raise_errors()
        repository = self._repositories.find(url, settings["revision"].text(), settings.path)
        checkout = self._repositories.checkout
        prefix = settings["pathParamPrefix"].text()
        if folders:
            paths = _chosen(
                folders, lambda pattern: folders_matching(repository.root, pattern, checkout)
            )
            found = [self._about(path, None, prefix) for path in paths]
        else:
            found = [
                (content if self._syntax.is_go else flattened(content))
                | self._about(posixpath.dirname(path) or ".", posixpath.basename(path), prefix)
                for path in _chosen(files, lambda pattern: _files(repository, pattern, checkout))
                for content in _mappings_in(checkout.read(repository.path(path)))
            ]
        return self._with_values(found, settings["values"].texts())

    def _about(self, folder: str, file: str | None, prefix: str) -> Json:
        """The parameters that say where a folder or a file is."""
        names = {"basename": posixpath.basename(folder)} | ({"filename": file} if file else {})
        names |= {f"{key}Normalized": normalized(name) for key, name in names.items()}
        if self._syntax.is_go:
            about = {"path": {"path": folder, "segments": folder.split("/"), **names}}
            return {prefix: about} if prefix else about
        start = f"{prefix}.path" if prefix else "path"
        segments = {f"{start}[{index}]": each for index, each in enumerate(folder.split("/"))}
        return {start: folder} | flattened(names, f"{start}.") | segments

    def _with_values(self, found: list[Json], values: dict[str, str]) -> list[Json]:
        if not values:
            return found
        filled = self._syntax.fill({"values": values}, found)
        added = filled if self._syntax.is_go else map(flattened, filled)
        return [filled_from(own, each) for each, own in zip(found, added, strict=True)]


def generator_name(generator: Field) -> str:
    names = [key for key, each in generator.entries() if key != "selector" and each]
    if len(names) != 1:
        generator.invalid("must name one generator, such as list, git or matrix.")
    generator.reporter.raise_errors()
    return names[0]


def _check_count(count: int) -> None:
    if count > MOST_APPLICATIONS:
        raise PodsizeError(f"a generator passes the limit of {MOST_APPLICATIONS:,} Applications.")


def _patterns(entries: Field) -> list[tuple[str, bool]]:
    return [(each["path"].required().text(), each["exclude"].flag()) for each in entries.items()]


def _chosen(
    patterns: list[tuple[str, bool]], matching: Callable[[str], Iterator[str]]
) -> list[str]:
    """An exclusion wins, wherever it stands."""
    found: dict[bool, set[str]] = {False: set(), True: set()}
    for pattern, excludes in patterns:
        found[excludes].update(matching(pattern))
    return sorted(found[False] - found[True])


def _files(repository: Repository, pattern: str, checkout: Checkout) -> Iterator[str]:
    """Argo CD asks `git ls-files`, where * also matches a slash, and a folder its files."""
    pattern = posixpath.normpath(pattern)
    fixed = re.split(r"[*?[]", pattern)[0]
    for file in checkout.files_below(repository.path(posixpath.dirname(fixed))):
        path = os.path.relpath(file, repository.root).replace(os.sep, "/")
        if fnmatchcase(path, pattern) or path.startswith(f"{pattern}/"):
            yield path


def _mappings_in(source: TextFile) -> list[Json]:
    """One mapping, or a list of them. An empty file is an empty mapping."""
    value: Any = dig([excerpt.value for excerpt in parse(source)], (0,), {})
    found = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in found):
        raise PodsizeError(located(source.name, 1, "this must be a mapping, or a list of them."))
    return found
