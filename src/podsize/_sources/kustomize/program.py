"""Running `kustomize build`, or kubectl's copy of it."""

import os
import re
import shutil
from itertools import takewhile

from podsize._model.objects.document import Document
from podsize._sources.system.programs import BuildError, UnavailableError, build_documents

# Kustomize would take every link for a file outside its folder.
ANY_FILE = "--load-restrictor=LoadRestrictionsNone"
_NEEDS_HELM = (
    "Kustomize needs --enable-helm for it. podsize renders only the field helmCharts, and not "
    "for Flux, which refuses it. Plan the output: kustomize build --enable-helm | podsize plan -"
)
_DETOURS = (
    (r"accumulating .*recursed accumulation of path '([^']*)': ", r"in \1: "),
    (r"accumulating resources: (?:accumulation err=')?(?=accumulating)", ""),
    (r"': must build at directory: .*", ""),
)
_NO_CLONING = {"GIT_ALLOW_PROTOCOL": "none"}


def run_kustomize(name: str, folder: str, *flags: str, offline: bool = False) -> list[Document]:
    """`name` is the folder's in messages."""
    for program, verb in (("kustomize", "build"), ("kubectl", "kustomize")):
        if found := shutil.which(program):
            command = [found, verb, os.path.abspath(folder), *flags]
            variables = _NO_CLONING if offline else None
            try:
                return build_documents(name, f"{program} {verb}", command, variables)
            except BuildError as error:
                if "--enable-helm" in str(error):
                    raise BuildError(f"{name}: {_NEEDS_HELM}") from None
                said = takewhile(lambda line: not line.startswith("  goroutine "), error.args)
                raise BuildError(*map(_without_detours, said)) from None
    cause = "neither kustomize nor kubectl is on PATH"
    raise UnavailableError(cause, "Install one, or name the files.", name, failure="tools")


def _without_detours(line: str) -> str:
    """Kustomize tries each entry as a file and as a folder, and reports both at every level."""
    for pattern, replacement in _DETOURS:
        line = re.sub(pattern, replacement, line)
    return line
