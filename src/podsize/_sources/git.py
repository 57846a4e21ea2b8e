"""A copy of an earlier revision, made without touching the checkout or its index."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._sources.helm.source import chart_field


class Revision:
    """While it is checked out, the working directory is its twin inside the copy."""

    def __init__(self, root: Path, copy: Path, origin: Path) -> None:
        self._root, self._copy, self._origin = root, copy, origin
        self._notes: dict[Path, list[str]] = {}

    def twins_of(self, paths: Sequence[str]) -> list[str]:
        """Where paths of the working tree are in the copy, without those that did not exist yet."""
        return [twin for path in paths if (twin := self._twin_of(path))]

    def _twin_of(self, path: str) -> str | None:
        if "://" in path:  # Helm fetches such values itself.
            return path
        given = self._origin / path
        absolute = given.parent.resolve() / given.name if given.name != ".." else given.resolve()
        if not absolute.is_relative_to(self._root):
            absolute = absolute.resolve()
        if not absolute.is_relative_to(self._root):
            return str(absolute) if absolute.exists() else None
        twin = self._copy / absolute.relative_to(self._root)
        return os.path.relpath(twin) if twin.exists() else None

    def lend_subcharts(self, chart: Path) -> None:
        """Downloaded subcharts are rarely committed, and a chart does not render without them."""
        present = self._root / chart.relative_to(self._copy)
        versions_now = _dependencies(present)
        for name, version in _dependencies(chart).items():
            if _subcharts(chart, name):
                continue
            for archive in filter(Path.is_file, _subcharts(present, name)):
                (chart / "charts").mkdir(exist_ok=True)
                shutil.copyfile(archive, chart / "charts" / archive.name)
                if versions_now.get(name, version) != version:
                    self._notes.setdefault(chart, []).append(
                        f"{name} {version} is not in git, so both sides use {archive.name}. "
                        "What changed inside that subchart is not shown."
                    )

    def notes_on(self, paths: Iterable[str]) -> list[str]:
        if not self._notes:
            return []
        return [note for path in paths for note in self._notes.get(Path(path).resolve(), ())]


@contextmanager
def checked_out(revision: str, paths: Sequence[str]) -> Iterator[Revision]:
    roots = {_root_of(path) for path in paths}
    if len(roots) > 1:
        raise PodsizeError("the paths are in different git repositories. Compare one at a time.")
    root, origin = roots.pop(), Path.cwd().resolve()
    tree = _tree_of(revision, root)
    with tempfile.TemporaryDirectory(prefix="podsize-") as folder:
        # The same folder name, since a chart's or an overlay's may be used.
        copy = Path(folder).resolve() / "tree" / root.name
        own_index = {"GIT_INDEX_FILE": os.path.join(folder, "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
        _git(root, "read-tree", "--no-sparse-checkout", tree, environment=own_index)
        _git(root, "checkout-index", "--all", f"--prefix={copy}/", environment=own_index)
        _share_remotes(root, copy)
        earlier = Revision(root, copy, origin)
        for chart in list(copy.rglob("Chart.yaml")):
            earlier.lend_subcharts(chart.parent)
        here = copy / origin.relative_to(root) if origin.is_relative_to(root) else copy
        here.mkdir(parents=True, exist_ok=True)
        with chdir(here):
            yield earlier


def _share_remotes(root: Path, copy: Path) -> None:
    """As a worktree does, so that a repository's URL means the same on both sides."""
    (copy / ".git").mkdir(parents=True)
    shutil.copyfile(root / _git(root, "rev-parse", "--git-path", "HEAD"), copy / ".git" / "HEAD")
    common = root / _git(root, "rev-parse", "--git-common-dir")
    (copy / ".git" / "commondir").write_bytes(os.fsencode(common))


def _root_of(path: str) -> Path:
    if path == "-":
        raise PodsizeError("standard input has no earlier revision. Give a path.")
    absolute = Path(path).resolve()
    folder = next(each for each in (absolute, *absolute.parents) if each.is_dir())
    try:
        return Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
    except _GitError as error:
        if "not a git repository" not in str(error):
            raise
        fix = "Run this in a checkout, or compare two paths: podsize diff OLD NEW."
        raise PodsizeError(f"{path} is not in a git repository. {fix}") from None


def _tree_of(revision: str, root: Path) -> str:
    try:
        name = _git(root, "rev-parse", "--verify", "--end-of-options", revision)
        return _git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{tree}}")
    except _GitError:
        if _git(root, "rev-parse", "--is-shallow-repository") == "true":
            fix = "Run git fetch --unshallow, or check out with fetch-depth: 0."
            raise PodsizeError(f"revision {revision} is not in this shallow clone. {fix}") from None
        fix = "Check its spelling, or run git fetch first."
        raise PodsizeError(f"git knows no revision {revision}. {fix}") from None


def _dependencies(chart: Path) -> dict[str, str]:
    """Versions by name. A faulty chart has none: Helm reports it, if it is compared at all."""
    listed: object = None
    with suppress(PodsizeError):
        listed = chart_field(str(chart), "dependencies")
    entries = listed if isinstance(listed, list) else []
    return {str(dig(each, ("name",))): str(dig(each, ("version",))) for each in entries}


def _subcharts(chart: Path, name: str) -> list[Path]:
    """The folder or the archives of one dependency."""
    pattern = re.compile(rf"{re.escape(name)}(-v?\d+\..*\.tgz)?")
    return [path for path in chart.glob("charts/*") if pattern.fullmatch(path.name)]


class _GitError(PodsizeError):
    pass


def _git(folder: Path, *args: str, environment: dict[str, str] | None = None) -> str:
    variables = {**os.environ, "LC_ALL": "C", **(environment or {})}
    try:
        result = subprocess.run(["git", *args], cwd=folder, env=variables, capture_output=True)
    except FileNotFoundError:
        raise PodsizeError("--base needs git, which is not on PATH. Install it.") from None
    if result.returncode:
        raise _GitError(f"git {args[0]}: {result.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(result.stdout).removesuffix("\n")
