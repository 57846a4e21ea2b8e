"""The serving certificate."""

import ssl
from collections.abc import Callable
from typing import Any, NoReturn

from podsize._model.errors import PodsizeError
from podsize._system.files import read_bytes


def read_certificate(certificate: str, key: str) -> ssl.SSLContext:
    def refuse_password() -> NoReturn:
        raise PodsizeError(f"{key}: the key is encrypted. Give one without a passphrase.")

    for path, what in ((certificate, "CERTIFICATE"), (key, "PRIVATE KEY")):
        if f"{what}-----".encode() not in read_bytes(path):
            raise PodsizeError(f"{path}: there is no {what.lower()} in PEM form in it.")
    context = _new_context()
    try:
        context.load_cert_chain(certificate, key, refuse_password)
    except OSError as error:
        reason = str(getattr(error, "reason", None) or "one is damaged").lower().replace("_", " ")
        raise PodsizeError(f"{certificate} and {key} are not a usable pair: {reason}.") from None
    return context


def following(current: Callable[[], ssl.SSLContext]) -> ssl.SSLContext:
    """Return a context that hands each new connection over to the certificate now in force."""

    def choose(connection: Any, _name: str | None, _context: object) -> None:
        connection.context = current()

    context = _new_context()
    context.sni_callback = choose
    return context


def _new_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    return context
