"""Running helmfile, away from every cluster and, without `--fetch`, from the network."""

import os
import re
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from podsize._sources.helm.rendering import helm_program
from podsize._sources.system.programs import BuildError, UnavailableError, run_program
from podsize._yaml.source import TextFile

_ALWAYS = {
    "KUBECONFIG": os.devnull,
    "KUBERNETES_SERVICE_HOST": "",
    "HELMFILE_UPGRADE_NOTICE_DISABLED": "true",
}
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "AWS_EC2_METADATA_DISABLED": "true"}
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_FAILURE = re.compile(r"\s*(?:Error: |err(?:or| \d+)?: |in \S+: )")


def run_helmfile(
    subject: str, arguments: Sequence[str], folder: str, *, online: bool, given: bytes = b""
) -> TextFile:
    """It starts in `folder`. The first argument is its command."""
    helmfile = shutil.which("helmfile")
    if helmfile is None:
        raise UnavailableError("helmfile is not on PATH", "Install it.", failure="tools")
    helm_program(subject)
    title = f"helmfile {arguments[0]}"
    command = [os.path.abspath(helmfile), *arguments, "--quiet", "--no-color"]
    with _variables(online) as variables:
        try:
            output = run_program(
                subject, title, command, variables, start_in=folder or None, given=given
            )
        except BuildError as error:
            raise BuildError(error.args[0], *_essence(error.args[1:])) from None
    return TextFile.decode(f"{subject} (output of {title})", output)


@contextmanager
def _variables(online: bool) -> Iterator[dict[str, str]]:
    if online:
        yield _ALWAYS
        return
    # A template can look secrets up. The proxy is a port that is held and never listened on.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        proxies = dict.fromkeys(_PROXIES, f"http://127.0.0.1:{held.getsockname()[1]}")
        proxies["no_proxy"] = ""
        yield _ALWAYS | _OFFLINE | proxies | {k.upper(): v for k, v in proxies.items()}


def _essence(lines: Sequence[str]) -> list[str]:
    """helmfile repeats Helm's message among its arguments, which may hold a secret."""
    failures = [line for line in lines if _FAILURE.match(line)]
    helms = [line for line in failures if line.strip().startswith("Error: ")]
    return (helms or failures or list(lines))[:1]
