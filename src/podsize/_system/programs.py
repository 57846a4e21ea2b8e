"""Running outside programs, each with a deadline."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.results.uncounted import Failure
from podsize._system.files import read_documents
from podsize._system.signals import end_process_tree, is_stopping
from podsize._system.waiting import waiting
from podsize._yaml.source import TextFile

DEADLINE_SECONDS = 300
_GLANCE_SECONDS = 0.2
_GRACE_SECONDS = 1
_LONGEST = 600
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "AWS_EC2_METADATA_DISABLED": "true"}
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


class BuildError(PodsizeError):
    """The program ran, and refused its input."""


class UnavailableError(PodsizeError):
    """Something is not at hand. The parts are those of `Uncounted`."""

    def __init__(
        self, cause: str, way_out: str, detail: str = "", *, failure: Failure | None = None
    ) -> None:
        super().__init__(f"{detail}: {cause}. {way_out}" if detail else f"{cause}. {way_out}")
        self.cause, self.way_out, self.detail = cause, way_out, detail
        self.failure = failure


def failure_of(error: PodsizeError) -> Failure | None:
    return error.failure if isinstance(error, UnavailableError) else "files"


def one_line(error: PodsizeError) -> str:
    text = " ".join(line.strip() for line in error.args)
    return text.removesuffix(".") if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


@contextmanager
def scratch_folder(subject: str) -> Iterator[str]:
    """Give a folder for trial builds of `subject`. Errors do not name it, as it is gone by then."""
    try:
        with tempfile.TemporaryDirectory(prefix="podsize-") as folder:
            try:
                yield folder
            except BuildError as error:
                raise BuildError(*(line.replace(folder, "") for line in error.args)) from None
    except OSError as error:
        cause = error.strerror or error
        raise PodsizeError(f"{subject}: could not make a temporary copy: {cause}.") from None


def run_program(
    subject: str,
    title: str,
    command: Sequence[str],
    variables: Mapping[str, str] | None = None,
    *,
    start_in: str | None = None,
    given: bytes = b"",
    log: bool = False,
    offline: bool = False,
) -> bytes:
    """Return what a program prints: to standard error with `log`, and otherwise to standard output.

    `variables` are added to its environment, and `given` is its input. With `offline` it gets a
    proxy that refuses every request. Go sends loopback requests past a proxy, so the caller must
    also keep from it what names a URL.
    """
    try:
        with ExitStack() as stack:
            proxies = stack.enter_context(_refusing_proxy()) if offline else {}
            done = _run(command, given, start_in, {**os.environ, **(variables or {}), **proxies})
    except subprocess.TimeoutExpired:
        cause = f"{title} was stopped at the limit of {DEADLINE_SECONDS} seconds."
        raise PodsizeError(f"{subject}: {cause}") from None
    except (OSError, ValueError) as error:
        cause = str(getattr(error, "strerror", error))
        raise PodsizeError(f"{subject}: could not run {title}: {cause}.") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = (f"  {line}" for line in lines if line.strip() and not _is_noise(line))
        raise BuildError(f"{subject}: {title} failed with status {done.returncode}:", *said)
    return done.stderr if log else done.stdout


@contextmanager
def _refusing_proxy() -> Iterator[dict[str, str]]:
    """Give the variables that name it. It is a port that is held and never listened on."""
    import socket

    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        proxies = dict.fromkeys(_PROXIES, f"http://127.0.0.1:{held.getsockname()[1]}")
        proxies["no_proxy"] = ""
        yield _OFFLINE | proxies | {name.upper(): value for name, value in proxies.items()}


def _is_noise(line: str) -> bool:
    """podsize has no --debug flag, Helm repeats the errors that it logs, and the links are ours."""
    starts = "Use --debug flag", "level=ERROR "
    return line.strip().startswith(starts) or "found symbolic link in path" in line


def _run(
    command: Sequence[str], given: bytes, folder: str | None, environment: dict[str, str]
) -> subprocess.CompletedProcess[bytes]:
    """This is `subprocess.run`, but in any thread the program ends when podsize is told to stop."""
    deadline, pipe = time.monotonic() + DEADLINE_SECONDS, subprocess.PIPE
    if is_stopping():
        raise KeyboardInterrupt
    with _readable(given) as stdin:
        child = subprocess.Popen(
            command, stdin=stdin, stdout=pipe, stderr=pipe, cwd=folder, env=environment
        )
    with waiting(), child:
        try:
            while not is_stopping():
                with suppress(subprocess.TimeoutExpired):
                    output, errors = child.communicate(timeout=_GLANCE_SECONDS)
                    return subprocess.CompletedProcess(command, child.returncode, output, errors)
                if time.monotonic() > deadline:
                    raise subprocess.TimeoutExpired(command, DEADLINE_SECONDS)
            raise KeyboardInterrupt
        finally:
            if child.poll() is None:
                end_process_tree(child.pid)
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_GRACE_SECONDS)
                child.kill()


@contextmanager
def _readable(content: bytes) -> Iterator[int]:
    """A thread fills the pipe, as `communicate` sends no more input after its first timeout."""

    def fill() -> None:
        with suppress(OSError), open(writing, "wb") as stream:
            stream.write(content)

    reading, writing = os.pipe()
    threading.Thread(target=fill, daemon=True).start()
    try:
        yield reading
    finally:
        os.close(reading)


def build_documents(
    folder: str, title: str, command: Sequence[str], variables: Mapping[str, str] | None = None
) -> list[Document]:
    """Read what a program prints. Their positions are in its output, not in any file."""
    return printed_documents(folder, title, run_program(folder, title, command, variables))


def printed_documents(folder: str, title: str, output: bytes) -> list[Document]:
    try:
        return read_documents(TextFile.decode(f"{folder} (output of {title})", output))
    except PodsizeError as error:
        raise BuildError(*error.args) from None
