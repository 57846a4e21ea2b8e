"""From a repository's URL to a checkout on this machine, and paths that stay inside it."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from msgspec import Struct

from podsize._model.errors import PodsizeError, shown
from podsize._sources.source import RenderOptions
from podsize._system.programs import UnavailableError, run_program

_SCHEME = re.compile(r"^[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_USER = re.compile(r"^[^/]*@")
_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_SAME_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_URLS = r"^remote\..*\.(push)?url$"
_COMMIT = re.compile("[0-9a-f]{7,64}")
_AZURE_SSH = re.compile(r"^ssh\.dev\.azure\.com/v3/([^/]+/[^/]+)/")


def repository_key(url: str) -> str:
    """The same for every spelling: HTTPS or SSH, with or without a user, a port or `.git`."""
    url = url.strip().lower()
    rest = _USER.sub("", _SCHEME.sub("", url))
    port = r"(?::\d+(?=/))?" if _SCHEME.match(url) else ""
    host, path = [*re.split(f"{port}[:/]", rest, maxsplit=1), ""][:2]
    key = f"{_SAME_HOSTS.get(host, host)}/{path.strip('/').removesuffix('.git')}"
    return _AZURE_SSH.sub(r"dev.azure.com/\1/_git/", key)


def without_credentials(text: str) -> str:
    return _PASSWORD.sub("", text)


def as_typed(path: str) -> str:
    """A path as findings name it: from the working directory, if it is near."""
    relative = os.path.relpath(path)
    return os.path.abspath(path) if relative.startswith("../../") else relative


def is_within(path: str, folder: str) -> bool:
    """Both are real paths."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class Checkout(Struct, frozen=True):
    root: str
    """A real path."""

    def path(self, name: str, start: str = "") -> str:
        """`name` from the folder `start`, or from the root. Raise if it leaves the repository."""
        base = self.root if name.startswith("/") else os.path.abspath(start or self.root)
        path = os.path.normpath(os.path.join(base, name.lstrip("/")))
        if "\0" in path or not is_within(os.path.realpath(path), self.root):
            raise PodsizeError(f"the path {shown(name)} leaves its repository.")
        return as_typed(path)


def find_checkout(url: str, file: str | None, options: RenderOptions) -> Checkout | None:
    """That of `url`, which is named in `file`: the policy's, or the one that holds the file."""
    key = repository_key(url)
    for address, folder in options.repositories:
        if repository_key(address) == key:
            return Checkout(os.path.realpath(folder))
    own = checkout_of(file)
    return own if key in remotes_of(own, options) else None


def remotes_of(checkout: Checkout, options: RenderOptions) -> set[str]:
    """Their keys. It is empty outside git."""
    lines = options.memory.once(checkout, lambda: _git(checkout, "config", "--get-regexp", _URLS))
    return {repository_key(line.partition(" ")[2]) for line in lines}


def checkout_of(file: str | None) -> Checkout:
    """The git checkout around a file. Outside git, the working directory or the file's folder."""
    here = os.getcwd()
    path = os.path.realpath(file or here)
    start = folder = path if os.path.isdir(path) else os.path.dirname(path)
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return Checkout(here if is_within(start, here) else start)
        folder = os.path.dirname(folder)
    return Checkout(folder)


def is_checked_out(revision: str, checkout: Checkout, options: RenderOptions) -> bool:
    """The default branch counts too: the working tree is about to be merged into it."""
    name = re.sub("^refs/(heads|tags)/", "", revision)
    if name in ("", "HEAD"):
        return True
    names = options.memory.once(("revisions", checkout), lambda: _revisions(checkout))
    is_commit = bool(_COMMIT.fullmatch(name))
    return any(each == name or (is_commit and each.startswith(name)) for each in names)


def at_another_revision(path: str, revision: str) -> UnavailableError:
    cause = "its files are at a revision that is not checked out"
    detail = f"it asks for {shown(revision)}, and the working tree has no {shown(path)}"
    return UnavailableError(cause, "Check that revision out, and plan the folder there.", detail)


def _revisions(checkout: Checkout) -> list[str]:
    """The commit, the branches and tags that are at it, and the default branch."""
    heads = _git(checkout, "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD")
    here = ("for-each-ref", "--points-at=HEAD")
    return [
        *(list(filter(None, heads)) or ("main", "master")),
        *_git(checkout, "rev-parse", "HEAD"),
        *_git(checkout, *here, "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags"),
    ]


def _git(checkout: Checkout, *arguments: str) -> list[str]:
    """The lines that it prints. There are none outside git."""
    if (git := shutil.which("git")) and os.path.lexists(os.path.join(checkout.root, ".git")):
        # CI often runs as another user than the checkout's owner. Reading runs no hook.
        command = [git, "-c", f"safe.directory={checkout.root}", "-C", checkout.root, *arguments]
        with suppress(PodsizeError):
            return os.fsdecode(run_program(checkout.root, "git", command)).splitlines()
    return []
