"""From a repository's URL to a checkout on this machine, and paths that stay inside it."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from msgspec import Struct

from podsize._model.errors import PodsizeError, shown
from podsize._sources.source import RenderOptions
from podsize._sources.system.programs import run_program

_SCHEME = re.compile(r"^[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_USER = re.compile(r"^[^/]*@")
_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_SAME_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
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
    urls = options.memory.once(checkout, lambda: _remote_urls(checkout))
    return set(map(repository_key, urls))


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


def _remote_urls(checkout: Checkout) -> list[str]:
    if (git := shutil.which("git")) and os.path.lexists(os.path.join(checkout.root, ".git")):
        # CI often runs as another user than the checkout's owner. Reading settings runs nothing.
        command = [git, "-c", f"safe.directory={checkout.root}", "-C", checkout.root, "config"]
        command += ["--get-regexp", r"^remote\..*\.(push)?url$"]
        with suppress(PodsizeError):
            lines = os.fsdecode(run_program(checkout.root, "git config", command)).splitlines()
            return [line.partition(" ")[2] for line in lines]
    return []
