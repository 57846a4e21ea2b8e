"""The credentials to send now. Those from an exec plugin or a token file change with time."""

import math
import os
import subprocess
import sys
import threading
import time
from base64 import b64encode
from datetime import datetime
from pathlib import Path

import msgspec
from lightkube.config.models import User, UserExec

from podsize._clients.kubernetes.kubeconfig import Connection
from podsize._model.errors import PodsizeError

_TOKEN_FILE_SECONDS = 60
_SECONDS = 30
_SECONDS_FOR_A_PERSON = 300


class _CredentialStatus(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: datetime | None = None


class _Credential(msgspec.Struct):
    status: _CredentialStatus


class Credentials:
    """Safe to share between threads."""

    def __init__(self, connection: Connection) -> None:
        user = connection.config.user or User()
        self.configured = msgspec.structs.replace(
            user, exec=None, token_file=None, auth_provider=None
        )
        """What the kubeconfig itself holds."""
        self._token_file = user.token_file
        self._plugin = None if user.token else user.exec
        self._lock = threading.Lock()
        self._user, self._expiry = self.configured, -math.inf

    def current(self) -> User:
        with self._lock:
            if time.time() >= self._expiry:
                self._user, self._expiry = self._fetch()
            return self._user

    def discard(self, refused: User) -> bool:
        """Forget refused credentials, and return whether new ones can be fetched."""
        with self._lock:
            # Another thread may have fetched new ones already.
            if refused == self._user:
                self._expiry = -math.inf
        return bool(self._token_file or self._plugin)

    def _fetch(self) -> tuple[User, float]:
        if self._token_file:
            user = msgspec.structs.replace(self.configured, token=_token_in(self._token_file))
            return user, time.time() + _TOKEN_FILE_SECONDS
        if not self._plugin:
            return self.configured, math.inf
        status = _ask(self._plugin)
        user = msgspec.structs.replace(self.configured, token=status.token or None)
        if status.client_certificate_data:
            user.client_cert_data = b64encode(status.client_certificate_data.encode()).decode()
            user.client_key_data = b64encode(status.client_key_data.encode()).decode()
        expiry = status.expiration_timestamp
        return user, expiry.timestamp() if expiry else math.inf


def _token_in(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise PodsizeError(f"the token file {path} cannot be read: {error.strerror}.") from None


def _ask(plugin: UserExec) -> _CredentialStatus:
    nothing = f"the credential plugin {plugin.command} printed no credentials"
    try:
        status = msgspec.json.decode(_run(plugin), type=_Credential).status
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise PodsizeError(f"{nothing}: {error}.") from None
    if not (status.token or (status.client_certificate_data and status.client_key_data)):
        raise PodsizeError(f"{nothing}.")
    return status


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
