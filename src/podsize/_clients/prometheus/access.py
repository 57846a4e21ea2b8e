"""Where a Prometheus is, whom to trust, and the credentials to send it."""

import base64
import re
import ssl
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import httpx2

from podsize._model.errors import PodsizeError, cause_of
from podsize._model.version import __version__


class Access(NamedTuple):
    url: str
    token: str | None = None
    basic_auth: str | None = None
    """This has the form USER:PASSWORD."""
    headers: Sequence[tuple[str, str]] = ()
    ca_file: str | None = None
    aws_region: str | None = None


def split_login(url: str) -> tuple[str, str | None]:
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        login, _, host = parts.netloc.rpartition("@")
        base = f"{parts.scheme}://{host}{parts.path.rstrip('/').removesuffix('/api/v1')}"
        httpx2.URL(base)
    except (ValueError, httpx2.InvalidURL):
        is_valid = False
    if not is_valid or parts.query:
        raise PodsizeError("--prometheus takes a URL like http://localhost:9090, with no query.")
    return base, unquote(login) or None


def headers_of(access: Access) -> httpx2.Headers:
    headers = {"User-Agent": f"podsize/{__version__}"}
    if sum(map(bool, (access.token, access.basic_auth, access.aws_region))) > 1:
        raise PodsizeError("give Prometheus only one of a token, basic auth and an AWS region.")
    if access.aws_region and not re.fullmatch("[a-z0-9-]+", access.aws_region):
        raise PodsizeError("--prometheus-aws-region takes a region like eu-west-1.")
    if access.token:
        headers["Authorization"] = f"Bearer {access.token}"
    if access.basic_auth:
        headers["Authorization"] = f"Basic {base64.b64encode(access.basic_auth.encode()).decode()}"
    every = httpx2.Headers()
    for name, value in [*headers.items(), *access.headers]:
        if not (value.isascii() and value.isprintable()):
            raise PodsizeError(f"the {name} header for Prometheus must be one line of ASCII.")
        every[name] = value
    return every


def secrets_of(access: Access, headers: httpx2.Headers) -> list[str]:
    """List each credential, whole and also without its scheme or user. The longest come first."""
    values = [access.token, access.basic_auth, headers.get("Authorization")]
    values += (value for _, value in access.headers)
    whole = [value for value in values if value and value.strip()]
    password = (access.basic_auth or "").partition(":")[2]
    secrets = [*whole, *(value.split()[-1] for value in whole), password]
    return sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)


def trust_of(ca_file: str | None) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else True
    except ssl.SSLError:
        raise PodsizeError(f"{ca_file}: not a PEM file of certificates.") from None
    except OSError as error:
        raise PodsizeError(f"{ca_file}: {cause_of(error)}.") from None
