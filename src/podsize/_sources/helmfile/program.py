"""Running helmfile away from every cluster. The network and commands each need their flag."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from podsize._sources.helm.rendering import helm_program
from podsize._sources.helmfile.commands import Permissions, needs_commands, own_programs
from podsize._system.checkout import Checkout
from podsize._system.programs import (
    BuildError,
    UnavailableError,
    run_program,
    scratch_folder,
)
from podsize._yaml.source import TextFile

_ALWAYS = {
    "KUBECONFIG": os.devnull,
    "KUBERNETES_SERVICE_HOST": "",
    "HELMFILE_UPGRADE_NOTICE_DISABLED": "true",
}
_NO_HOOKS = {"HELMFILE_DISABLE_HOOKS": "true"}  # Only newer versions know it.
_NO_EXEC = "HELMFILE_DISABLE_INSECURE_FEATURES"
_CALLED_EXEC = re.compile(f"error calling (?:exec|envExec): {_NO_EXEC}")
_FAILURE = re.compile(r"\s*(?:Error: |err(?:or| \d+)?: |in \S+: )")


@contextmanager
def path_prefix(checkout: Checkout, file: str, inputs: Iterable[str]) -> Iterator[str]:
    """What to put before a real path, for helmfile to see the checkout's changes there.

    In a changed checkout, a folder that holds no change is a link to the working tree, and `../`
    would lead on from there. So the folder of each file that helmfile reads gets a change.
    """
    if not checkout.changed:
        yield ""
        return
    paths = filter(checkout.holds, (os.path.dirname(each) or "." for each in (file, *inputs)))
    marks = {f"{checkout.real(each)}/.podsize": b"" for each in paths if checkout.is_folder(each)}
    with checkout.with_changes(marks) as marked:
        yield marked.on_disk(file).removesuffix(marked.real(file))


def run_helmfile(
    subject: str, arguments: Sequence[str], folder: str, allowed: Permissions, given: bytes = b""
) -> TextFile:
    """It starts in `folder`. The first argument is its command. `--debug` gives its log."""
    helmfile = shutil.which("helmfile")
    if helmfile is None:
        raise UnavailableError("helmfile is not on PATH", "Install it.", failure="tools")
    helm = helm_program(subject)
    allowed.refuse_lookups()
    title, log = f"helmfile {arguments[0]}", "--debug" in arguments
    command = [os.path.abspath(helmfile), *arguments, "--quiet", "--no-color"]

    def run(flags: Sequence[str], switches: dict[str, str]) -> bytes:
        return run_program(
            subject,
            title,
            [*command, *flags],
            _ALWAYS | switches,
            start_in=folder or None,
            given=given,
            log=log,
            offline=not allowed.online,  # A template can look secrets up.
        )

    try:
        if allowed.commands:
            output = run((), {})
        else:
            with scratch_folder(subject) as scratch:
                output = _without_commands(partial(run, own_programs(helm, scratch)), allowed)
    except BuildError as error:
        raise BuildError(error.args[0], *_essence(error.args[1:])) from None
    return TextFile.decode(f"{subject} (output of {title})", output)


def _without_commands(run: Callable[[dict[str, str]], bytes], allowed: Permissions) -> bytes:
    try:
        return run(_NO_HOOKS | {_NO_EXEC: "true"})
    except BuildError as error:
        said = "\n".join(error.args)
        if _CALLED_EXEC.search(said):
            raise needs_commands("a template runs a command with exec") from None
        if _NO_EXEC not in said:
            raise
    allowed.refuse_calls()
    return run(_NO_HOOKS)


def _essence(lines: Sequence[str]) -> list[str]:
    """helmfile repeats Helm's message among its arguments, which may hold a secret."""
    failures = [line for line in lines if _FAILURE.match(line)]
    helms = [line for line in failures if line.strip().startswith("Error: ")]
    return (helms or failures or list(lines))[:1]
