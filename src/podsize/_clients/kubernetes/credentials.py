"""Running a kubeconfig's exec plugin, which may give a token or a client certificate."""

import os
import subprocess
import sys
from base64 import b64encode

import msgspec
from lightkube.config.models import User, UserExec

from podsize._model.errors import PodsizeError

_SECONDS = 30
_SECONDS_FOR_A_PERSON = 300


class _Status(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""


class _Credential(msgspec.Struct):
    status: _Status


def with_credentials(user: User) -> User:
    if user.exec is None or user.token or user.token_file:
        return user
    try:
        status = msgspec.json.decode(_run(user.exec), type=_Credential).status
    except msgspec.MsgspecError:
        status = _Status()
    if not (status.token or (status.client_certificate_data and status.client_key_data)):
        raise PodsizeError(f"the credential plugin {user.exec.command} printed no credentials.")
    user = msgspec.structs.replace(user, exec=None, token=status.token or None)
    if status.client_certificate_data:
        user.client_cert_data = b64encode(status.client_certificate_data.encode()).decode()
        user.client_key_data = b64encode(status.client_key_data.encode()).decode()
    return user


def _run(plugin: UserExec) -> bytes:
    name, watched = f"the credential plugin {plugin.command}", sys.stderr.isatty()
    seconds = _SECONDS_FOR_A_PERSON if watched else _SECONDS
    try:
        result = subprocess.run(
            [plugin.command, *(plugin.args or ())],
            env={**os.environ, **{each.name: each.value for each in plugin.env or ()}},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # It may ask the person to sign in at some address.
            stderr=None if watched else subprocess.PIPE,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise PodsizeError(f"{name} did not finish in {seconds} seconds.") from None
    except OSError as error:
        hint = f" {plugin.installHint}" if plugin.installHint else ""
        raise PodsizeError(f"{name} cannot be run: {error.strerror}.{hint}") from None
    if result.returncode:
        said = (result.stderr or b"").decode(errors="replace").strip()[-1000:]
        raise PodsizeError(f"{name} failed with status {result.returncode}. {said}".rstrip())
    return result.stdout
