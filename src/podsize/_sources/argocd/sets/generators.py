"""The sets of parameters that an ApplicationSet's generators yield."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Field
from podsize._model.objects.nested import merged
from podsize._model.objects.selectors import matches, read_selector
from podsize._model.policy.clusters import RegisteredCluster
from podsize._sources.argocd.clusters import OWN_CLUSTER, Fleet, is_own
from podsize._sources.argocd.merging import merge_patched
from podsize._sources.argocd.patterns import folders_matching
from podsize._sources.argocd.refusals import RefusedError, refuse_errors
from podsize._sources.argocd.repositories import Repositories
from podsize._sources.argocd.sets.go_templates import MissingKeyError, TextMap
from podsize._sources.argocd.sets.templates import Syntax, flattened, normalized
from podsize._sources.declarations.repositories import Repository
from podsize._system.checkout import Checkout
from podsize._system.programs import UnavailableError
from podsize._yaml.source import TextFile, first_value

MOST_APPLICATIONS = 5000
_COMBINING = ("matrix", "merge")
_MOST_NESTED = 2
_OTHERS_UNKNOWN = "Argo CD's other clusters are not known"


class Generators:
    """Evaluates the generators of one ApplicationSet."""

    def __init__(self, syntax: Syntax, repositories: Repositories, fleet: Fleet) -> None:
        self._syntax, self._repositories, self._fleet = syntax, repositories, fleet
        self.gaps: dict[str, UnavailableError] = {}
        """By cause, these tell of clusters that get Applications too, and are not known."""
        self.is_exact = True
        """It turns false once parameters come from the policy, which may lack some labels."""

    def parameters(self, generator: Field, name: str) -> list[Json]:
        readers = {
            "list": self._from_list,
            "git": self._from_git,
            "clusters": self._from_clusters,
            "matrix": self._from_matrix,
            "merge": self._from_merge,
        }
        if name not in readers:
            cause = "its generator asks another system"
            way_out = "Plan the output of argocd appset generate -o yaml."
            raise UnavailableError(cause, way_out, name)
        if name in _COMBINING and generator.path.count("generators") > _MOST_NESTED:
            raise RefusedError(f"a {name} generator is nested more than once")
        found = readers[name](generator[name])
        selector = read_selector(generator["selector"]) or ()
        refuse_errors(generator)
        _check_count(len(found))
        return [each for each in found if not selector or matches(selector, flattened(each))]

    def _of_child(self, generator: Field) -> list[Json]:
        names = generator_names(generator)
        if len(names) != 1:
            generator.invalid("must name one generator, such as list, git or clusters.")
        refuse_errors(generator)
        return self.parameters(generator, names[0])

    def _from_list(self, settings: Field) -> list[Json]:
        found = []
        for element in settings["elements"].items():
            if self._syntax.is_go:
                found.append(element.mapping())
            else:
                own = {key: each.text() for key, each in element.entries() if key != "values"}
                found.append(own | flattened({"values": element["values"].texts()}))
        text = settings["elementsYaml"].text()
        return found + (_mappings_in(TextFile("elementsYaml", text)) if text.strip() else [])

    def _from_matrix(self, settings: Field) -> list[Json]:
        children = settings["generators"].items()
        if len(children) != 2:
            settings["generators"].invalid(f"must have two generators, not {len(children)}.")
            return []
        first, second = children
        outer = self._of_child(first)
        name = "git" if second["git"] else "clusters"
        values = second[name]["values"].texts()
        template = merge_patched(second.value, {name: {"values": None}}) if values else second.value
        found: list[Json] = []
        for one, filled in zip(outer, self._syntax.fill(template, outer), strict=True):
            if values:
                early = {key: self._filled_if_possible(text, one) for key, text in values.items()}
                filled = merge_patched(filled, {name: {"values": early}})
            inner = self._of_child(Field(filled, second.path, second.reporter))
            found += (self._joined(one, other) for other in inner)
            _check_count(len(found))
        return found

    def _filled_if_possible(self, text: str, parameters: Json) -> str:
        """A value that the first generator cannot fill is left to the second one's parameters."""
        try:
            return str(replace(self._syntax, missing_key="error").fill(text, [parameters])[0])
        except MissingKeyError:
            return text

    def _from_merge(self, settings: Field) -> list[Json]:
        children = settings["generators"].items()
        keys = [each.text() for each in settings["mergeKeys"].items()]
        if len(children) < 2:
            settings["generators"].invalid("must have at least two generators.")
        if not keys:
            settings.invalid("needs mergeKeys.")
        refuse_errors(settings)
        base, *overrides = (_by_keys(self._of_child(child), keys) for child in children)
        for later in overrides:
            if children[0]["clusters"] and self._fleet.may_lack_others and later.keys() - base:
                self._note_gap(_OTHERS_UNKNOWN)
            for key in base.keys() & later.keys():
                base[key] = merged(base[key], later[key])
        return list(base.values())

    def _from_clusters(self, settings: Field) -> list[Json]:
        fleet, selector = self._fleet, read_selector(settings["selector"]) or ()
        refuse_errors(settings)
        chosen = [each for each in fleet.clusters if matches(selector, each.labels)]
        hidden = [each.name for each in fleet.hidden if matches(selector, each.labels)]
        if hidden:
            self._note_gap("a cluster's Secret cannot be read", hidden[0])
        elif fleet.may_lack_others and not chosen:
            self._note_gap(_OTHERS_UNKNOWN)
        elif selector and not chosen:
            text = "no cluster that podsize knows has the labels that this generator selects."
            self._repositories.assume(settings["selector"].path, ("clusters",), text)
        self.is_exact &= bool(fleet.clusters) and not fleet.is_from_policy
        found = list(map(self._about_cluster, chosen))
        # Without a Secret it has no labels, so every selector passes it over.
        if not selector and not any(is_own(each.server) for each in chosen):
            found.append(_names_of(OWN_CLUSTER))
        found = self._with_values(found, settings["values"].texts())
        return [{"clusters": found}] if settings["flatList"].flag() else found

    def _note_gap(self, cause: str, detail: str = "") -> None:
        way_out = "List them under clusters in the policy, as podsize init proposes."
        self.gaps.setdefault(cause, UnavailableError(cause, way_out, detail))

    def _about_cluster(self, cluster: RegisteredCluster) -> Json:
        given = {"labels": cluster.labels, "annotations": cluster.annotations}
        about = {"metadata": {key: TextMap(each) for key, each in given.items() if each}}
        return _names_of(cluster) | (about if self._syntax.is_go else flattened(about))

    def _joined(self, first: Json, second: Json) -> Json:
        if self._syntax.is_go:
            return merged(second, first)
        one, other = flattened(first), flattened(second)
        if clashes := [key for key in one if other.get(key, one[key]) != one[key]]:
            raise RefusedError(f"both generators of the matrix set {shown(clashes[0])}")
        return one | other

    def _from_git(self, settings: Field) -> list[Json]:
        url = settings["repoURL"].required().text()
        folders, files = _patterns(settings["directories"]), _patterns(settings["files"])
        if not (folders or files):
            settings.invalid("needs directories or files.")
        refuse_errors(settings)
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
        filled = ({"values": TextMap(each)} for each in self._syntax.fill(values, found))
        added: Iterator[Json] = filled if self._syntax.is_go else map(flattened, filled)
        return [each | own for each, own in zip(found, added, strict=True)]


def generator_names(generator: Field) -> list[str]:
    return [key for key, each in generator.entries() if key != "selector" and each]


def _names_of(cluster: RegisteredCluster) -> Json:
    names = {"name": cluster.name, "nameNormalized": normalized(cluster.name)}
    return names | {"server": cluster.server, "project": cluster.project}


def _by_keys(found: list[Json], keys: list[str]) -> dict[str, Json]:
    """A key is one parameter's whole name. Argo CD follows no dots into a mapping."""
    indexed: dict[str, Json] = {}
    for each in found:
        identity = json.dumps({key: each.get(key) for key in keys}, sort_keys=True)
        if indexed.setdefault(identity, each) is not each:
            way_out = "Choose mergeKeys that tell them apart, and that are not nested."
            raise RefusedError(f"two entries of a merged generator have {identity}", way_out)
    return indexed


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
    value: Any = first_value(source, {})
    found = value if isinstance(value, list) else [value]
    if not all(isinstance(each, dict) for each in found):
        raise RefusedError(located(source.name, 1, "this must be a mapping, or a list of them"))
    return found
