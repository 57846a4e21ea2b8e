"""Running `kustomize build`, or kubectl's copy of it."""

import os
import re
import shutil
from itertools import takewhile
from typing import NamedTuple

from podsize._system.printed import Printed, printed_objects
from podsize._system.programs import BuildError, UnavailableError, printed_documents, run_program

ANY_FILE = "--load-restrictor=LoadRestrictionsNone"
_DETOURS = (
    (r"accumulating .*recursed accumulation of path '([^']*)': ", r"in \1: "),
    (r"accumulating resources: (?:accumulation err=')?(?=accumulating)", ""),
    (r"': must build at directory: .*", ""),
)
_QUOTED_SECRETS = (
    (r"(?s)literal sources \[.*", "literal sources [***]: write each one as KEY=VALUE"),
    (
        r"(?s)(env source files: \[[^\]]*\]): (?!.*no such file|security; ).*",
        r"\1: *** is not KEY=VALUE in UTF-8",
    ),
    (r"(?s)(with config: )`(?=[^`]*Secret|[^`]*literals:).*", r"\1***"),
    (r"(?s)(patch from |map\[string\]interface ?\{\})(?=.*\bSecret\b).*", r"\1***"),
)
"""At these places Kustomize quotes a generator's values, or a Secret or a patch for one whole."""


class Kustomize(NamedTuple):
    """These are the commands of the program that is on PATH."""

    build: tuple[str, str]
    version: tuple[str, ...]


def kustomize_program(name: str) -> Kustomize:
    if found := shutil.which("kustomize"):
        return Kustomize((found, "build"), (found, "version"))
    if found := shutil.which("kubectl"):
        return Kustomize((found, "kustomize"), (found, "version", "--client"))
    cause = "neither kustomize nor kubectl is on PATH"
    raise UnavailableError(cause, "Install one, or name the files.", name, failure="tools")


def run_kustomize(name: str, folder: str, *flags: str, offline: bool = False) -> list[Printed]:
    """Messages call the folder `name`."""
    program, verb = kustomize_program(name).build
    title, command = f"{os.path.basename(program)} {verb}", [program, verb, os.path.abspath(folder)]
    try:
        output = run_program(name, title, [*command, *flags], offline=offline)
        return printed_objects(printed_documents(name, title, output))
    except BuildError as error:
        said = takewhile(lambda line: not line.startswith("  goroutine "), error.args)
        lines = _without_secrets("\n".join(said)).split("\n")
        raise BuildError(*map(_without_detours, lines)) from None


def _without_secrets(message: str) -> str:
    for pattern, replacement in _QUOTED_SECRETS:
        message = re.sub(pattern, replacement, message)
    return message


def _without_detours(line: str) -> str:
    """Kustomize tries each entry as a file and as a folder, and reports both at every level."""
    for pattern, replacement in _DETOURS:
        line = re.sub(pattern, replacement, line)
    return line
