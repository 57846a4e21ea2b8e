"""Which folder a `repoURL` means, and what is assumed in planning its working tree."""

import re

from podsize._model.errors import shown
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path
from podsize._sources.declarations.clones import RemoteRepository, clone_of, own_file, with_clone
from podsize._sources.declarations.declared import assumption
from podsize._sources.declarations.repositories import (
    Repository,
    at_another_revision,
    find_repository,
    is_checked_out,
    remotes_of,
    repository_of,
    without_credentials,
)
from podsize._sources.declarations.secrecy import MASK, may_quote_secret
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions
from podsize._system.programs import UnavailableError

_RANGE = re.compile(r"[*^~<>=]|^v?\d+(\.\d+)?\.[xX]$")


class Repositories:
    """Finds the repositories that one Application or ApplicationSet names."""

    def __init__(self, manifest: Manifest, options: RenderOptions) -> None:
        self._manifest, self._options = manifest, options
        self.checkout = options.checkout
        """It also holds the clones that were found so far."""
        self.findings: list[Finding] = []

    def find(self, url: str, revision: str, field: Path, holding: str = "") -> Repository:
        """`field` is where the URL is written. `holding` is a path that the repository needs."""
        file, options = own_file(self._manifest.document.file), self._options
        repository = find_repository(url, file, options) or find_repository(url, None, options)
        if repository is None:
            repository, address = repository_of(file), without_credentials(url)
            has_other_url = bool(remotes_of(repository, options))
            if has_other_url or not self.checkout.exists(repository.path(holding)):
                if clone := self._clone(url, revision):
                    return clone
                way_out = "Add --fetch, or map it to a checkout under repositories in the policy."
                raise UnavailableError("a repository is not this checkout", way_out, address)
            text = f"there is no git remote to compare with, so {address} is taken to be this one."
            self.assume(field, ("repository", address), text)
        if not is_checked_out(revision, repository, options):
            if not self.checkout.exists(repository.path(holding)):
                raise at_another_revision(holding, revision)
            text = (
                f"{self._manifest.key} asks for the revision {shown(revision)}. podsize plans the "
                "working tree instead."
            )
            self.assume(field, ("revision",), text)
        return repository

    def _clone(self, url: str, revision: str) -> Repository | None:
        is_range = bool(_RANGE.search(revision))
        asked = ("", revision) if is_range else (revision, "")
        label = MASK if may_quote_secret(self._manifest.document) else ""
        if clone := clone_of(RemoteRepository(url, *asked, True, label), self._options):
            self.checkout = with_clone(clone, self.checkout)
        return clone

    def assume(self, field: Path, topic: tuple[str, ...], text: str) -> None:
        place = FieldRef(self._manifest.document, field)
        self.findings.append(assumption(Reading.SOURCE_ASSUMED, place, text, *topic))
