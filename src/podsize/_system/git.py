"""Running git, and reading a revision without touching the checkout or its index."""

import io
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from podsize._model.errors import PodsizeError
from podsize._system.checkout import Content, Link
from podsize._system.programs import BuildError, run_program, scratch_folder

_DEPLOYING = ".yaml", ".yml", ".json", ".gotmpl", ".tpl", ".env", "Kustomization"


def git(folder: Path, *args: str, variables: Mapping[str, str] = {}, given: bytes = b"") -> str:
    if not (program := shutil.which("git")):
        raise PodsizeError("--base needs git, which is not on PATH. Install it.")
    told = str(folder), f"git {args[0]}", [program, *args], {"LC_ALL": "C", **variables}
    return os.fsdecode(run_program(*told, start_in=str(folder), given=given)).removesuffix("\n")


def top_level_of(path: str) -> Path:
    if path == "-":
        raise PodsizeError("standard input has no earlier revision. Give a path.")
    absolute = Path(path).resolve()
    folder = next(each for each in (absolute, *absolute.parents) if each.is_dir())
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except BuildError as error:
        if "not a git repository" not in str(error):
            raise
        fix = "Run this in a checkout, or compare two paths: podsize diff OLD NEW."
        raise PodsizeError(f"{path} is not in a git repository. {fix}") from None


def tree_of(revision: str, root: Path) -> str:
    try:
        name = git(root, "rev-parse", "--verify", "--end-of-options", revision)
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{tree}}")
    except BuildError:
        if git(root, "rev-parse", "--is-shallow-repository") == "true":
            fix = "Run git fetch --unshallow, or check out with fetch-depth: 0."
            raise PodsizeError(f"revision {revision} is not in this shallow clone. {fix}") from None
        fix = "Check its spelling, or run git fetch first."
        raise PodsizeError(f"git knows no revision {revision}. {fix}") from None


class RevisionFiles(NamedTuple):
    """How a revision differs from the working tree. Its keys are real paths."""

    files: dict[str, Content]
    """A file's content is None if the revision lacks it."""
    submodules: dict[str, str]
    """The commits that it records, for all its submodules."""
    names: Collection[str]
    """All of its files, also those that do not differ."""
    lost: dict[str, PodsizeError]
    """The files whose content git could not give, as in a partial clone, with its error."""


def difference_to(tree: str, root: Path) -> RevisionFiles:
    """Files that git ignores do not differ, nor do other repositories that lie in this one."""
    with scratch_folder("the revision") as scratch:
        # git works on a copy of the index, which tells it what it need not read.
        own = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_LFS_SKIP_SMUDGE": "1"}

        def listed(*args: str, given: bytes = b"") -> list[str]:
            return git(root, *args, variables=own, given=given).split("\0")[:-1]

        index = root / git(root, "rev-parse", "--git-path", "index")
        with suppress(FileNotFoundError):
            shutil.copy2(index, own["GIT_INDEX_FILE"])
        listed("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
        changed = listed("diff-index", "--name-only", "-z", "--ignore-submodules=dirty", tree, "--")
        others = listed("ls-files", "-z", "--others", "--exclude-standard")
        left_out = {entry[2:] for entry in listed("ls-files", "-zt") if entry.startswith("S ")}
        listed("read-tree", "--no-sparse-checkout", tree)
        entries = (entry.split("\t", 1) for entry in listed("ls-files", "-z", "--stage"))
        stages = {name: about.split() for about, name in entries}
        submodules = {name: stage[1] for name, stage in stages.items() if stage[0] == "160000"}
        # git counts whole seconds, so it can miss a file that `cp -p` has just replaced.
        indexed = _changed_at(index)
        unsure = {name for name in stages if 0 < _changed_at(f"{root}/{name}") - indexed < 10**9}
        unsure -= {*changed, *submodules}
        names = {*changed, *unsure, *(name for name in others if not name.endswith("/"))}
        names -= submodules.keys()
        names -= {name for name in names & left_out if not os.path.lexists(root / name)}
        given = b"\0".join(map(os.fsencode, names & stages.keys()))
        lost: dict[str, PodsizeError] = {}
        try:
            listed("checkout-index", f"--prefix={scratch}/files/", "-z", "--stdin", given=given)
        except BuildError as error:
            missing = (
                n for n in names & stages.keys() if not os.path.lexists(f"{scratch}/files/{n}")
            )
            lost = {f"{root}/{name}": error for name in missing}
        files = {n: _content(Path(scratch, "files", n)) if n in stages else None for n in names}
    for name in unsure & files.keys():
        with suppress(OSError):
            if files[name] == _content(root / name):
                del files[name]
    return RevisionFiles(
        {f"{root}/{name}": content for name, content in files.items()},
        {f"{root}/{name}": commit for name, commit in submodules.items()},
        {f"{root}/{name}" for name in stages},
        lost,
    )


def _changed_at(path: str | Path) -> int:
    try:
        return os.lstat(path).st_ctime_ns
    except OSError:
        return 0


def _content(file: Path) -> Content:
    """A lost file is empty here, so that it keeps its place among a chart's inputs."""
    if file.is_symlink():
        return Link(os.readlink(file))
    return file.read_bytes() if file.exists() else b""


def not_checked_out(root: str, note: Callable[[str], None]) -> dict[str, bytes]:
    """Read the files that a sparse checkout leaves out and that may deploy something."""
    try:
        entries = git(Path(root), "ls-files", "-z", "-t", "--stage").split("\0")
    except PodsizeError:  # Without git, or in a folder that it refuses, there is only the disk.
        return {}
    skipped = (entry.split("\t", 1) for entry in entries if entry.startswith("S 100"))
    blobs = {
        os.path.join(root, n): head.split()[2] for head, n in skipped if n.endswith(_DEPLOYING)
    }
    blobs = {file: blob for file, blob in blobs.items() if not os.path.lexists(file)}
    if not blobs:
        return {}
    command, given = ["git", "cat-file", "--batch"], "\n".join(blobs.values()).encode()
    try:
        told = root, "git cat-file", command, {"GIT_NO_LAZY_FETCH": "1"}
        stream = io.BytesIO(run_program(*told, start_in=root, given=given, offline=True))
    except BuildError:
        stream = io.BytesIO()
    found = {}
    for file in blobs:
        if (size := stream.readline().split()[2:]) and (content := stream.read(int(size[0]) + 1)):
            found[file] = content[:-1]
    if len(found) < len(blobs):
        note("note: this clone lacks some files. podsize cannot tell if the change moves those.")
    return found
