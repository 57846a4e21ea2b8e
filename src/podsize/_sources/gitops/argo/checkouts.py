"""Which checkout a `repoURL` means, and what is assumed in planning its working tree."""

import os
import re
import shutil
from contextlib import suppress

from podsize._model.errors import PodsizeError, shown
from podsize._model.findings.codes import Reading
from podsize._model.findings.finding import Finding
from podsize._model.objects.manifest import Manifest
from podsize._model.values.keys import Path
from podsize._sources.declarations.declared import assumption
from podsize._sources.declarations.repositories import (
    Checkout,
    checkout_of,
    find_checkout,
    remotes_of,
    without_credentials,
)
from podsize._sources.holders import Holder
from podsize._sources.source import RenderOptions
from podsize._sources.system.programs import UnavailableError, run_program

_COMMIT = re.compile("[0-9a-f]{7,64}")


class Checkouts:
    """For one Application or ApplicationSet."""

    def __init__(self, manifest: Manifest, options: RenderOptions) -> None:
        self._manifest, self._options = manifest, options
        self.findings: list[Finding] = []

    def find(self, url: str, revision: str, field: Path, holding: str = "") -> Checkout:
        """`field` is where they are written, and `holding` a path that it should have."""
        file, options = self._manifest.document.file, self._options
        checkout = find_checkout(url, file, options) or find_checkout(url, None, options)
        if checkout is None:
            checkout, address = checkout_of(file), without_credentials(url)
            if remotes_of(checkout, options) or not os.path.exists(checkout.path(holding)):
                way_out = "Check it out, and map it to its folder under repositories in the policy."
                raise UnavailableError("a repository is not this checkout", way_out, address)
            text = f"there is no git remote to compare with, so {address} is taken to be this one."
            self.assume(field, ("repository", address), text)
        if not self._is_checked_out(revision, checkout):
            text = (
                f"{self._manifest.key} asks for the revision {shown(revision)}. podsize plans the "
                "working tree instead."
            )
            self.assume(field, ("revision",), text)
        return checkout

    def assume(self, field: Path, topic: tuple[str, ...], text: str) -> None:
        place = Holder(self._manifest.document, field)
        self.findings.append(assumption(Reading.SOURCE_ASSUMED, place, text, *topic))

    def _is_checked_out(self, revision: str, checkout: Checkout) -> bool:
        """The default branch counts too: the working tree is about to be merged into it."""
        name = re.sub("^refs/(heads|tags)/", "", revision)
        if name in ("", "HEAD"):
            return True
        names = self._options.memory.once(("revisions", checkout), lambda: _revisions(checkout))
        is_commit = bool(_COMMIT.fullmatch(name))
        return any(each == name or (is_commit and each.startswith(name)) for each in names)


def _revisions(checkout: Checkout) -> list[str]:
    """The commit, the branches and tags that are at it, and the default branch."""
    default = _git(checkout, "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD")
    here = ("for-each-ref", "--points-at=HEAD")
    return [
        *(default or ("main", "master")),
        *_git(checkout, "rev-parse", "HEAD"),
        *_git(checkout, *here, "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags"),
    ]


def _git(checkout: Checkout, *arguments: str) -> list[str]:
    if (git := shutil.which("git")) and os.path.lexists(os.path.join(checkout.root, ".git")):
        command = [git, "-c", f"safe.directory={checkout.root}", "-C", checkout.root, *arguments]
        with suppress(PodsizeError):
            return os.fsdecode(run_program(checkout.root, "git", command)).split()
    return []
