"""Running Helm and Kustomize."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from podsize._clients.files import read_documents
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._yaml.source import TextFile


class BuildError(PodsizeError):
    """The program ran, and refused its input."""


@contextmanager
def scratch_folder(subject: str) -> Iterator[str]:
    """A folder for trial builds of `subject`. Errors do not name it, as it is gone by then."""
    try:
        with tempfile.TemporaryDirectory(prefix="podsize-") as folder:
            try:
                yield folder
            except BuildError as error:
                raise BuildError(*(line.replace(folder, "") for line in error.args)) from None
    except OSError as error:
        cause = error.strerror or error
        raise PodsizeError(f"{subject}: could not make a temporary copy: {cause}.") from None


def build_documents(folder: str, title: str, command: Sequence[str]) -> list[Document]:
    """Read what a program prints. Their positions are in its output, not in any file."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise PodsizeError(f"{folder}: could not run {title}: {error.strerror}.") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = (f"  {line}" for line in lines if line.strip())
        raise BuildError(f"{folder}: {title} failed with status {done.returncode}:", *said)
    try:
        return read_documents(TextFile.decode(f"{folder} (output of {title})", done.stdout))
    except PodsizeError as error:
        raise BuildError(*error.args) from None
