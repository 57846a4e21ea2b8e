"""Other git repositories, which `--fetch` clones into a cache.

The cache has a folder for each repository, with a clone for each commit and a small file for each
tag, which names its commit. So a commit or a tag needs no network later. A branch moves, and is
only ever followed with `--fetch`.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from podsize._model.errors import PodsizeError, cause_of, shown
from podsize._sources.declarations.repositories import (
    Repository,
    repository_key,
    run_git,
    without_credentials,
)
from podsize._sources.declarations.versions import highest_tag
from podsize._sources.source import RenderOptions
from podsize._system.caches.folders import cache_folder, digest_of, download_folder
from podsize._system.checkout import Checkout, is_within
from podsize._system.programs import BuildError, UnavailableError, one_line

_ADDRESS = re.compile(r"(?:https?|ssh|git)://[^\s-]\S*|\w[\w.-]*@\w[\w.-]*:\S+")
"""A repository's file may not name a local folder, or a program for git to run."""
_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_SHORT_COMMIT = re.compile("[0-9a-f]{7,39}")
_TAGS = "refs/tags/"


class RemoteRepository(Struct, frozen=True):
    url: str
    revision: str = ""
    """A commit, a tag or a branch. Empty for the default branch."""
    versions: str = ""
    """A range of tags, in place of a revision."""
    has_submodules: bool = False
    label: str = ""
    """This is its name in messages, if a Secret gave part of its address."""

    def __str__(self) -> str:
        revision = self.versions or self.revision
        return self.label or f"{without_credentials(self.url)} {revision}".rstrip()


def clone_of(remote: RemoteRepository, options: RenderOptions) -> Repository | None:
    """Give its clone, or None if that is not in the cache and may not be fetched."""
    key = remote, options.fetch
    return options.memory.once(key, lambda: _Clones(remote, options).repository())


def is_cached(path: str) -> bool:
    return is_within(os.path.realpath(path), str(_cache()))


def own_file(file: str | None) -> str | None:
    """Drop a file of a fetched repository, which cannot tell where the user's checkout is."""
    return None if file and is_cached(file) else file


def with_clone(repository: Repository, checkout: Checkout) -> Checkout:
    """Allow reading a clone. The run's own checkout lacks it, so nothing is written there."""
    return checkout.allowing(repository.root) if is_cached(repository.root) else checkout


def _cache() -> Path:
    return cache_folder("repositories").resolve()


class _Clones:
    def __init__(self, remote: RemoteRepository, options: RenderOptions) -> None:
        self._remote, self._options = remote, options
        port = re.search(r":\d+/", remote.url)
        address = repository_key(remote.url), port and port[0], remote.has_submodules
        self._folder = _cache() / digest_of(repr(address))
        self._pin = self._folder / f"pin-{digest_of(remote.revision.removeprefix(_TAGS))}"

    def repository(self) -> Repository | None:
        remote, kept = self._remote, self._kept()
        is_sound = kept is not None and self._is_sound(kept)
        if not self._options.fetch:
            if kept and not is_sound:
                way_out = "Add --fetch to replace it."
                raise UnavailableError("a cached repository is damaged", way_out, str(kept))
            return Repository(str(kept)) if kept else None
        if is_sound and _COMMIT.fullmatch(remote.revision):
            return Repository(str(kept))
        try:
            return Repository(str(self._fetched()))
        except (PodsizeError, OSError) as error:
            if is_sound:
                text = f"note: {remote} is not reachable. Its copy is used."
                self._options.memory.note(text, "repositories that are not reachable")
                return Repository(str(kept))
            said = cause_of(error) if isinstance(error, OSError) else one_line(error)
            way_out = "Check its address and revision, and that git is logged in."
            detail = remote.label or without_credentials(said)
            raise UnavailableError("a download failed", way_out, detail, failure="tools") from None

    def _kept(self) -> Path | None:
        commit = self._remote.revision
        if not _COMMIT.fullmatch(commit):
            with suppress(OSError, ValueError):
                commit = self._pin.read_text()
        folder = self._folder / commit
        return folder if _COMMIT.fullmatch(commit) and folder.is_dir() else None

    def _is_sound(self, clone: Path) -> bool:
        with suppress(BuildError):
            return not self._git(clone, "status", "--porcelain", "--ignored")
        return False

    def _fetched(self) -> Path:
        if not _ADDRESS.fullmatch(self._remote.url):
            raise PodsizeError(f"{shown(str(self._remote))} is not the address of a repository.")
        with download_folder(_cache()) as scratch:
            (new := scratch / "clone").mkdir()
            self._git(new, "init", "--quiet", "--template=")
            name, commit = self._resolved(new)
            if not (commit and self._is_sound(self._folder / commit)):
                commit = self._check_out(new, name)
                self._folder.mkdir(exist_ok=True)
                if not self._is_sound(clone := self._folder / commit):
                    with suppress(FileNotFoundError):
                        clone.rename(scratch / "damaged")
                    with suppress(OSError):  # Another run may have been quicker.
                        new.rename(clone)
            is_pinned = name.startswith(_TAGS) or _SHORT_COMMIT.fullmatch(name)
            if is_pinned and not self._remote.versions:
                (scratch / "pin").write_text(commit)
                (scratch / "pin").replace(self._pin)
        return self._folder / commit

    def _resolved(self, folder: Path) -> tuple[str, str]:
        """Give the name to ask the server for, and its commit if that is known yet."""
        remote = self._remote
        if _COMMIT.fullmatch(revision := remote.revision or "HEAD"):
            return revision, revision
        lines = self._git(folder, "ls-remote", "--", remote.url).splitlines()
        # A tag's second line has the commit that it points at.
        pairs = (line.partition("\t") for line in lines)
        commits = {name.removesuffix("^{}"): commit for commit, _, name in pairs}
        if remote.versions:
            tags = (name.removeprefix(_TAGS) for name in commits if name.startswith(_TAGS))
            revision = highest_tag(tags, remote.versions)
        for name in (revision, _TAGS + revision, f"refs/heads/{revision}"):
            if _COMMIT.fullmatch(commits.get(name, "")) and name.startswith(("refs/", "HEAD")):
                return name, commits[name]
        if _SHORT_COMMIT.fullmatch(revision):
            kept = self._kept()
            return revision, kept.name if kept else ""
        raise PodsizeError(f"{remote}: it has no such revision.")

    def _check_out(self, folder: Path, name: str) -> str:
        remote, wanted = self._remote, "FETCH_HEAD"
        self._options.memory.note(f"Fetching {remote}", "downloads")
        try:
            self._git(folder, "fetch", "--quiet", "--depth=1", "--", remote.url, name)
        except BuildError:
            # Some servers give no single commit, and none takes a short one.
            every = "+refs/*:refs/remotes/all/*"
            self._git(folder, "fetch", "--quiet", "--", remote.url, every)
            wanted = name.replace("refs/", "refs/remotes/all/", 1)
        self._git(folder, "checkout", "--quiet", "--detach", wanted)
        self._git(folder, "remote", "add", "origin", _without_password(remote.url))
        if remote.has_submodules and (folder / ".gitmodules").is_file():
            self._git(folder, "submodule", "update", "--quiet", "--init", "--recursive")
        # git notes the address here as it was given.
        (folder / ".git/FETCH_HEAD").unlink(missing_ok=True)
        return self._git(folder, "rev-parse", "HEAD").strip()

    def _git(self, folder: Path, *arguments: str) -> str:
        return run_git(str(self._remote), str(folder), *arguments)


def _without_password(url: str) -> str:
    """Over SSH, the user's name is part of the address."""
    return without_credentials(url) if url.startswith("http") else url
