"""Running an environment's command, in the working tree or in a copy of another checkout."""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._sources.declarations.declared import left_out
from podsize._sources.source import RenderOptions, Source
from podsize._system.checkout import Checkout, root_of
from podsize._system.programs import (
    UnavailableError,
    printed_documents,
    run_program,
    scratch_folder,
)

# These are large, and a program finds its way in them through a link.
_LINKED = ("node_modules", ".venv", "venv")


class CommandSource(Source):
    reads_any_file = True


def printed_by(policy_file: str, command: Sequence[str], options: RenderOptions) -> Source:
    """A command that may not run, or that fails, leaves its environment uncounted."""
    try:
        documents = [
            Document(each.data, policy_file) for each in _run(policy_file, command, options)
        ]
    except PodsizeError as error:
        source = Source(policy_file, [])
        source.uncounted = [left_out(Document({}, policy_file), error, options)]
        return source
    return CommandSource(policy_file, documents)


def _run(policy_file: str, command: Sequence[str], options: RenderOptions) -> list[Document]:
    title = shlex.join(command)
    if not options.allow_commands:
        way_out = "If you trust it, add --allow-commands."
        raise UnavailableError("a command renders it", way_out, title)
    if os.sep not in command[0] and not shutil.which(command[0]):
        way_out = "Install it."
        raise UnavailableError("a command is not on PATH", way_out, command[0], failure="tools")
    with _start_folder(os.path.dirname(policy_file) or ".", options.checkout) as folder:
        output = run_program(
            policy_file,
            title,
            command,
            {"PWD": folder},
            start_in=folder,
            offline=not options.fetch,
        )
    return printed_documents(policy_file, title, output)


@contextmanager
def _start_folder(folder: str, checkout: Checkout) -> Iterator[str]:
    """A command may resolve links and `../` as it likes, so a changed checkout is copied whole."""
    real = checkout.real(folder)
    if not checkout.changed:
        yield real
        return
    root = root_of(real)
    with scratch_folder(folder) as scratch:
        copy = os.path.join(scratch, os.path.basename(root))
        _copy_folder(root, copy, checkout)
        yield os.path.normpath(os.path.join(copy, os.path.relpath(real, root)))


def _copy_folder(folder: str, copy: str, checkout: Checkout) -> None:
    os.mkdir(copy)
    for name in checkout.names_in(folder):
        path, target = os.path.join(folder, name), os.path.join(copy, name)
        if name == ".git":
            os.mkdir(target)  # It marks the top. The working tree's own must not be changed.
        elif checkout.is_link(path):
            os.symlink(os.path.relpath(checkout.resolved(path), folder), target)
        elif name in _LINKED:
            os.symlink(checkout.on_disk(path), target)
        elif checkout.is_folder(path):
            _copy_folder(path, target, checkout)
        elif checkout.is_file(path):
            shutil.copy(checkout.on_disk(path), target)
            # A changed file is known only by its content.
            if isinstance(content := checkout.changed.get(path), bytes) and content[:2] == b"#!":
                os.chmod(target, 0o755)
