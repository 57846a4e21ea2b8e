"""From a repository's URL to a checkout on this machine, and paths that stay inside it."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from msgspec import Struct

from podsize._model.errors import PodsizeError, shown
from podsize._sources.source import RenderOptions
from podsize._system.checkout import is_within, root_of
from podsize._system.programs import UnavailableError, run_program

_SCHEME = re.compile(r"^[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_USER = re.compile(r"^[^/]*@")
_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")
_SAME_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_URLS = r"^remote\..*\.(push)?url$"
_COMMIT = re.compile("[0-9a-f]{7,64}")
_GIT_VARIABLES = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LFS_SKIP_SMUDGE": "1",
    "GIT_OPTIONAL_LOCKS": "0",
}
_OF_THE_CALLER = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_AZURE_SSH = re.compile(r"^ssh\.dev\.azure\.com/v3/([^/]+/[^/]+)/")


def repository_key(url: str) -> str:
    """Give one key for HTTPS and SSH, with or without a user, a port or `.git`."""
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


class Repository(Struct, frozen=True):
    """The folder where a Flux or Argo CD path starts. The `Checkout` judges its links."""

    root: str
    """A real path."""

    def path(self, name: str, start: str = "") -> str:
        """Join `name` to the folder `start`, or to the root. Raise if it climbs above the root."""
        base = self.root if name.startswith("/") else os.path.abspath(start or self.root)
        base = base if is_within(base, self.root) else os.path.realpath(base)
        path = os.path.normpath(os.path.join(base, name.lstrip("/")))
        if "\0" in path or not is_within(path, self.root):
            raise PodsizeError(f"the path {shown(name)} leaves its repository.")
        return as_typed(path)


def find_repository(url: str, file: str | None, options: RenderOptions) -> Repository | None:
    """Find the checkout of `url`: one that the policy maps, or else the one that holds `file`."""
    key = repository_key(url)
    for address, folder in options.repositories:
        if repository_key(address) == key:
            return Repository(options.checkout.real(folder))
    own = repository_of(file)
    return own if key in remotes_of(own, options) else None


def is_clone(folder: str, url: str) -> bool:
    """Whether the folder lies in a git repository that has `url` as a remote."""
    if "\0" in folder or ".git" in os.path.realpath(folder).lower().split(os.sep):
        return False
    return repository_key(url) in remotes_of(repository_of(folder), RenderOptions())


def remotes_of(repository: Repository, options: RenderOptions) -> set[str]:
    """Give the `repository_key` of each remote. Outside git there are none."""
    lines = options.memory.once(
        repository, lambda: _git(repository, "config", "--get-regexp", _URLS)
    )
    return {repository_key(line.partition(" ")[2]) for line in lines}


def repository_of(file: str | None) -> Repository:
    """The git checkout around a file. Outside git, the working directory or the file's folder."""
    return Repository(root_of(file or "."))


def is_checked_out(revision: str, repository: Repository, options: RenderOptions) -> bool:
    """The default branch counts too: the working tree is about to be merged into it."""
    name = re.sub("^refs/(heads|tags)/", "", revision)
    if name in ("", "HEAD"):
        return True
    names = options.memory.once(("revisions", repository), lambda: _revisions(repository))
    is_commit = bool(_COMMIT.fullmatch(name))
    return any(each == name or (is_commit and each.startswith(name)) for each in names)


def at_another_revision(path: str, revision: str) -> UnavailableError:
    cause = "its files are at a revision that is not checked out"
    detail = f"it asks for {shown(revision)}, and the working tree has no {shown(path)}"
    return UnavailableError(cause, "Check that revision out, and plan the folder there.", detail)


def _revisions(repository: Repository) -> list[str]:
    """The commit, the branches and tags that are at it, and the default branch."""
    heads = _git(repository, "for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD")
    here = ("for-each-ref", "--points-at=HEAD")
    return [
        *(list(filter(None, heads)) or ("main", "master")),
        *_git(repository, "rev-parse", "HEAD"),
        *_git(repository, *here, "--format=%(refname:lstrip=2)", "refs/heads", "refs/tags"),
    ]


def _git(repository: Repository, *arguments: str) -> list[str]:
    """Give the lines that git prints. There are none outside git."""
    if os.path.lexists(os.path.join(repository.root, ".git")):
        with suppress(PodsizeError):
            return run_git(repository.root, repository.root, *arguments).splitlines()
    return []


def run_git(subject: str, folder: str, *arguments: str) -> str:
    """Run git on the repository whose top is `folder`. Errors call it `subject`."""
    if not (git := shutil.which("git")):
        raise UnavailableError("git is not on PATH", "Install it.", subject, failure="tools")
    # A git hook that runs podsize has these set to the user's own repository.
    unset = [word for name in _OF_THE_CALLER for word in ("-u", name)]
    variables = _GIT_VARIABLES | {"GIT_CEILING_DIRECTORIES": os.path.dirname(folder)}
    # CI often runs as another user than the checkout's owner.
    settings = ["-c", f"safe.directory={folder}", "-c", f"core.hooksPath={os.devnull}"]
    command = ["env", *unset, git, *settings, "-C", folder, *arguments]
    return os.fsdecode(run_program(subject, f"git {arguments[0]}", command, variables))
