"""From a `sourceRef` to files on this machine."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, shown
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import dig
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Key
from podsize._sources.declarations.clones import RemoteRepository, clone_of, is_cached, own_file
from podsize._sources.declarations.declared import assumption
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.declarations.repositories import (
    Repository,
    at_another_revision,
    find_repository,
    is_checked_out,
    remotes_of,
    repository_of,
    without_credentials,
)
from podsize._sources.declarations.secrecy import MASK, is_from_secret, masked, masked_manifest
from podsize._sources.flux.specs import ArtifactSpec, GeneratorSpec, Reference, SourceSpec, spec_of
from podsize._sources.flux.trees import Copy, Tree
from podsize._sources.provenance import FieldRef
from podsize._system.checkout import is_within
from podsize._system.programs import UnavailableError

_GROUP = "source.toolkit.fluxcd.io"
_CAPTURE = re.compile(r"\{([A-Za-z_]\w*)\}")
_BOOTSTRAPPED = "flux-system"
"""The source that installing Flux makes for the repository itself. It is often not in there."""


class Sources:
    """Finds the sources that one object names. `findings` gathers what was assumed of them."""

    def __init__(self, user: Manifest, surroundings: Surroundings) -> None:
        self._user, self._surroundings = user, surroundings
        self._checkout = surroundings.options.checkout
        self._file = own_file(user.document.file)
        self.findings: list[Finding] = []
        self._open: list[Key] = []

    def key_of(self, reference: Reference, namespace: str = "") -> Key:
        namespace = reference.namespace or namespace or self._user.key.namespace
        return Key(_GROUP, reference.kind, namespace, reference.name)

    def required(self, key: Key) -> Manifest:
        if source := self._surroundings.lookup(key):
            return source
        raise _not_given(key)

    def tree(self, key: Key, path: str = "") -> Tree:
        """Give a source's files. `path` is the folder that is wanted from them."""
        if key in self._open:
            raise PodsizeError(f"these form a cycle: {', '.join(map(str, self._open))}.")
        self._open.append(key)
        tree = self._generated(key) if key.kind == "ExternalArtifact" else self._stored(key, path)
        self._open.pop()
        return tree

    def _stored(self, key: Key, path: str) -> Tree:
        source = self._surroundings.lookup(key)
        spec = spec_of(source, SourceSpec) if source else SourceSpec()
        options = self._surroundings.options
        repository = (spec.url and find_repository(spec.url, self._file, options)) or None
        repository = repository or self._guess(key, source, path)
        ref = spec.ref
        pinned = str(ref.commit or ref.digest or ref.name or ref.semver or ref.tag or ref.branch)
        if (
            source
            and not is_cached(repository.root)
            and not is_checked_out(pinned, repository, options)
        ):
            pinned = MASK if is_from_secret(source.document, ("spec", "ref")) else pinned
            if not self._checkout.exists(repository.path(path)):
                raise at_another_revision(path, pinned)
            text = f"{key} pins {pinned}, and the working tree is planned in its place."
            self._assume(source, text)
        has_submodules = spec.recurse_submodules or not source or key.kind != "GitRepository"
        own = Tree(repository, spec.ignore, (), spec.sparse_checkout, has_submodules)
        copies = [Copy(own, "**", "")]
        for each in spec.include:
            other = self.tree(key._replace(name=each.repository.name), each.from_path)
            target = each.to_path or each.repository.name
            copies.append(Copy(other, os.path.join(each.from_path, "**"), f"{target}/"))
        return Tree(copies=tuple(copies)) if spec.include else own

    def _guess(self, key: Key, source: Manifest | None, path: str) -> Repository:
        """No remote and no policy knows its URL. Take this checkout, unless that is unlikely."""
        own = self._own_repository(path)
        has_path = self._checkout.exists(own.path(path))
        has_other_url = bool(source and remotes_of(own, self._surroundings.options))
        if key.name == _BOOTSTRAPPED:
            if not has_other_url:
                return own
            is_own = has_path
        else:
            # Every repository has a top folder, so only a path below it is evidence.
            is_evidence = has_path and os.path.normpath(path).strip("/.") != ""
            is_own = key.kind == "GitRepository" and is_evidence and not has_other_url
        if not is_own:
            return self._other_repository(key, source)
        fix = "If it is another, map its URL under repositories in the policy."
        self._assume(source or self._user, f"{key} is taken to be this checkout. {fix}", key)
        return own

    def _other_repository(self, key: Key, source: Manifest | None) -> Repository:
        if source is None:
            raise _not_given(key)
        way_out = "Check it out, and map its URL to that under repositories in the policy."
        if key.kind == "GitRepository":
            if clone := clone_of(_remote_of(source), self._surroundings.options):
                return clone
            way_out = "Add --fetch, or map its URL to a checkout under repositories in the policy."
        url = dig(masked(source.document).data, ("spec", "url"))
        detail = without_credentials(url or "") or str(key)
        raise UnavailableError("the source is another repository", way_out, detail)

    def _own_repository(self, path: str) -> Repository:
        """Outside git, or in a copy inside another repository, only `path` tells the root."""
        file, checkout = self._file, self._checkout
        own = repository_of(file)
        if self._checkout.exists(own.path(path)):
            return own
        top = own.root if os.path.lexists(f"{own.root}/.git") else os.sep
        folder = checkout.resolved(file or ".")
        while (folder := os.path.dirname(folder)) != top and is_within(folder, top):
            wanted = os.path.join(folder, path.lstrip("/"))
            if checkout.holds(folder) and checkout.holds(wanted) and checkout.exists(wanted):
                return Repository(folder)
        return own

    def _generated(self, key: Key) -> Tree:
        generators = self._surroundings.objects("source.extensions.fluxcd.io", "ArtifactGenerator")
        for generator in (each for each in generators if each.key.namespace == key.namespace):
            spec = spec_of(generator, GeneratorSpec)
            keys = {each.alias: self.key_of(each, key.namespace) for each in spec.sources}
            for artifact in self._artifacts(spec, keys, key.name):
                copies = []
                for copy in artifact.copy:
                    alias, _, pattern = copy.source.removeprefix("@").partition("/")
                    if alias not in keys or copy.strategy not in ("Overwrite", "Merge"):
                        raise PodsizeError(f"podsize cannot make the copy of {copy.source}.")
                    tree = self.tree(keys[alias], os.path.dirname(pattern.partition("*")[0]))
                    target, merges = copy.to.removeprefix("@artifact"), copy.strategy == "Merge"
                    copies.append(Copy(tree, pattern, target, copy.exclude, merges))
                return Tree(copies=tuple(copies))
        raise _not_given(key)

    def _artifacts(
        self, spec: GeneratorSpec, keys: Mapping[str, Key], name: str
    ) -> Iterator[ArtifactSpec]:
        """Yield the artifacts called `name`. A `pathPattern` makes one for each matching folder."""
        if not spec.path_pattern:
            yield from (each for each in spec.artifacts if each.name == name)
            return
        alias, _, pattern = spec.path_pattern.removeprefix("@").partition("/")
        captures = _CAPTURE.findall(pattern)
        if alias not in keys or len(set(captures)) < len(captures):
            raise PodsizeError(f"Flux refuses the pathPattern {shown(spec.path_pattern)}.")
        texts = _CAPTURE.split(pattern)[::2]
        matcher = re.compile("([^/]+)".join(map(re.escape, texts)))
        tree = self.tree(keys[alias], os.path.dirname(texts[0]))
        with tree.opened(self._checkout) as (source, checkout):
            source.path(pattern)
            folders = checkout.glob("*".join(map(glob.escape, texts)) + "/", source.root)
        for found in filter(None, (matcher.fullmatch(each.rstrip("/")) for each in folders)):
            fill = partial(_filled, dict(zip(captures, found.groups(), strict=True)))
            for each in (each for each in spec.artifacts if fill(each.name).lower() == name):
                copies = (replace(c, source=fill(c.source), to=fill(c.to)) for c in each.copy)
                yield ArtifactSpec(name, tuple(copies))

    def _assume(self, manifest: Manifest, text: str, about: Key | None = None) -> None:
        place = FieldRef(manifest.document)
        topic = str(about or manifest.key)
        self.findings.append(assumption(Reading.SOURCE_ASSUMED, place, text, topic))


class MaskedSources(Sources):
    """These give the address of a chart as messages may show it."""

    def required(self, key: Key) -> Manifest:
        return masked_manifest(super().required(key))


def _remote_of(source: Manifest) -> RemoteRepository:
    spec = spec_of(source, SourceSpec)
    ref, label = spec.ref, str(source.key) if is_from_secret(source.document) else ""
    named = f"refs/tags/{ref.tag}" if ref.tag else f"refs/heads/{ref.branch or 'master'}"
    versions = "" if ref.commit or ref.name else str(ref.semver)
    revision = str(ref.commit or ref.name or ("" if versions else named))
    return RemoteRepository(spec.url, revision, versions, spec.recurse_submodules, label)


def _filled(values: Mapping[str, str], text: str) -> str:
    return _CAPTURE.sub(lambda capture: values.get(capture[1], capture[0]), text)


def _not_given(key: Key) -> UnavailableError:
    way_out = "Give podsize the cluster's whole folder."
    return UnavailableError("the source is not in the input", way_out, str(key))
