"""Running git, and finding a repository and a revision in it."""

import io
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from podsize._model.errors import PodsizeError
from podsize._system.programs import BuildError, run_program

_DEPLOYING = ".yaml", ".yml", ".json", ".gotmpl", ".tpl", ".env", "Kustomization"


def git(folder: Path, *args: str, variables: Mapping[str, str] = {}, given: bytes = b"") -> str:
    if not (program := shutil.which("git")):
        raise PodsizeError("--base needs git, which is not on PATH. Install it.")
    told = str(folder), f"git {args[0]}", [program, *args], {"LC_ALL": "C", **variables}
    return os.fsdecode(run_program(*told, start_in=str(folder), given=given)).removesuffix("\n")


def root_of(path: str) -> Path:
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


def share_remotes(root: Path, copy: Path) -> None:
    """As a worktree does, so that a repository's URL means the same on both sides."""
    (copy / ".git").mkdir(parents=True)
    shutil.copyfile(root / git(root, "rev-parse", "--git-path", "HEAD"), copy / ".git" / "HEAD")
    common = root / git(root, "rev-parse", "--git-common-dir")
    (copy / ".git" / "commondir").write_bytes(os.fsencode(common))


def not_checked_out(root: str, note: Callable[[str], None]) -> dict[str, bytes]:
    """The files that a sparse checkout leaves out and that may deploy something, by real path."""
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
