"""Range queries against Prometheus' HTTP API. A reply is whole, or it is an error."""

import base64
import ssl
import time
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import httpx2
import msgspec
import numpy as np

from podsize._advice.usage.history import Series
from podsize._model.errors import PodsizeError, cause_of
from podsize._model.version import __version__

RETRY_DELAYS = (0.5, 1.0, 2.0, 4.0)

_TIMEOUT = httpx2.Timeout(150, connect=10)
_LONGEST_WAIT = 30
_LONGEST_GET = 2000
_MOST_REDIRECTS = 3
# As Prometheus, Thanos, Mimir and VictoriaMetrics put it.
_TOO_LARGE = (
    "too many samples",
    "exceeded maximum resolution",
    "exceeds the limit",
    "exceeded the maximum",
    "exceeded series limit",
    "exceeded chunks limit",
    "exceeded samples limit",
    "err-mimir-max-",
    "-search.max",
    "not enough memory",
    "query timed out",
    "resourceexhausted",
)

_Answer = tuple[httpx2.Response, bytes]
"""The body is kept apart, as a response is in a reference cycle and would never free it."""


class Access(NamedTuple):
    url: str
    token: str | None = None
    basic_auth: str | None = None
    """As USER:PASSWORD."""
    headers: Sequence[tuple[str, str]] = ()
    ca_file: str | None = None


class Labelled(NamedTuple):
    labels: dict[str, str]
    series: Series


class TooLargeError(PodsizeError):
    """The server refuses a query for its size."""


class _PassingError(Exception):
    """A fault that another try may not meet."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class _Result(msgspec.Struct, gc=False):
    metric: dict[str, str]
    values: msgspec.Raw


class _Data(msgspec.Struct):
    result: list[_Result] | None = None


class _Reply(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None
    is_partial: bool = False


# Decoding one series at a time keeps only its samples in memory as Python objects.
_NUMBERS = msgspec.json.Decoder(list[float])


class Client:
    def __init__(self, access: Access) -> None:
        self.url, login = _split_login(access.url)
        """Without credentials, so fit to print."""
        access = access._replace(basic_auth=access.basic_auth or login)
        headers = _headers(access)
        self._secrets = _secrets(access, headers)
        self._http = httpx2.Client(headers=headers, verify=_trust(access.ca_file), timeout=_TIMEOUT)

    def close(self) -> None:
        self._http.close()

    def query_range(self, query: str, start: int, end: int, step: int) -> list[Labelled]:
        form = {"query": query, "start": str(start), "end": str(end), "step": str(step)}
        # For Thanos and VictoriaMetrics, whose cache would also shift the time range.
        form |= {"partial_response": "false", "deny_partial_response": "1", "nocache": "1"}
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                return self._read(*self._send(form))
            except _PassingError as error:
                if (delay := next(delays, None)) is None:
                    raise self._error(
                        f"{error} It was tried {len(RETRY_DELAYS) + 1} times."
                    ) from None
                time.sleep(max(delay, min(error.wait, _LONGEST_WAIT)))

    def _send(self, form: dict[str, str]) -> _Answer:
        url = httpx2.URL(f"{self.url}/api/v1/query_range")
        for _ in range(_MOST_REDIRECTS + 1):
            response, body = self._request(url, form)
            if not response.next_request:
                return response, body
            target = response.next_request.url.copy_with(query=None, userinfo=b"")
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                raise self._error(
                    f"it redirects to {target}, and podsize follows no redirect to another server. "
                    "Give the final URL, or the credentials that it asks for."
                )
            url = target
        raise self._error("it redirects in a circle. Give the final URL.")

    def _request(self, url: httpx2.URL, form: dict[str, str]) -> _Answer:
        if len(form["query"]) <= _LONGEST_GET:
            exchange = self._http.stream("GET", url, params=form)
        else:
            exchange = self._http.stream("POST", url, data=form)
        try:
            with exchange as response:
                return response, b"".join(response.iter_bytes())
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            is_trust = "CERTIFICATE_VERIFY_FAILED" in str(error)
            fix = "Give its CA with --prometheus-ca." if is_trust else "Check the URL."
            raise self._error(f"cannot connect: {error}. {fix}") from None
        except httpx2.ReadTimeout:
            raise self._error(
                f"no answer in {_TIMEOUT.read:g} s. Try a shorter --history."
            ) from None
        except httpx2.RequestError as error:
            raise _PassingError(f"the reply broke off: {error}.") from None

    def _read(self, response: httpx2.Response, body: bytes) -> list[Labelled]:
        try:
            reply = msgspec.json.decode(body, type=_Reply)
            if response.is_success and reply.status == "success" and reply.data:
                _check_whole(reply)
                return [Labelled(r.metric, _series(r.values)) for r in reply.data.result or ()]
            detail = reply.error
        except msgspec.DecodeError:
            if response.is_success and body.lstrip()[:1] == b"{":
                raise _PassingError("the reply is cut off, or is not Prometheus' JSON.") from None
            is_page = "html" in response.headers.get("content-type", "")
            detail = "" if is_page else body.decode(errors="replace")
        raise self._refusal(response, " ".join(self._redacted(detail).split())[:300])

    def _refusal(self, response: httpx2.Response, detail: str) -> Exception:
        status = response.status_code
        said = f"HTTP {status}: {detail.rstrip('.')}." if detail else f"HTTP {status}."
        if status in (401, 403):
            fix = "Check --prometheus-token, --prometheus-auth or --prometheus-header."
            return self._error(f"access is refused with {said} {fix}")
        if status == 413 or (status != 429 and any(p in detail.lower() for p in _TOO_LARGE)):
            return TooLargeError(*self._error(f"even the smallest query is refused: {said}").args)
        if status == 429 or status >= 500:
            wait = response.headers.get("retry-after", "")
            return _PassingError(said, float(wait) if wait.isdecimal() else 0)
        if status in (404, 405) or response.is_success:
            return self._error(
                f"this is not Prometheus' API: {said} Give the URL that comes before /api/v1."
            )
        return self._error(f"the query is refused with {said}")

    def _error(self, text: str) -> PodsizeError:
        return PodsizeError(f"Prometheus at {self.url}: {self._redacted(text)}")

    def _redacted(self, text: str) -> str:
        """A server may quote the credentials that it was sent."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _check_whole(reply: _Reply) -> None:
    # Notes on the query itself say nothing about missing data.
    warnings = [text for text in reply.warnings or () if not text.startswith("PromQL ")]
    if warnings or reply.is_partial:
        detail = f": {warnings[0][:300]}" if warnings else ""
        raise _PassingError(f"the reply is partial, which would read as low usage{detail}.")


def _series(values: msgspec.Raw) -> Series:
    """Read `[[time, "value"], ...]` as one flat list, which is several times as fast."""
    text = bytes(values).translate(None, b'[]"')
    for gap in (b"NaN", b"+Inf", b"-Inf"):
        text = text.replace(gap, b"-1")
    numbers = np.array(_NUMBERS.decode(b"[" + text + b"]"))
    if len(numbers) % 2:
        raise msgspec.DecodeError("a sample has no value")
    real = numbers[1::2] >= 0
    return Series(numbers[::2][real], numbers[1::2][real])


def _split_login(url: str) -> tuple[str, str | None]:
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


def _headers(access: Access) -> httpx2.Headers:
    headers = {"User-Agent": f"podsize/{__version__}"}
    if access.token and access.basic_auth:
        raise PodsizeError("give Prometheus either a token or basic auth, not both.")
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


def _secrets(access: Access, headers: httpx2.Headers) -> list[str]:
    """Each credential, whole and without its scheme or user. The longest come first."""
    values = [access.token, access.basic_auth, headers.get("Authorization")]
    values += (value for _, value in access.headers)
    whole = [value for value in values if value and value.strip()]
    password = (access.basic_auth or "").partition(":")[2]
    secrets = [*whole, *(value.split()[-1] for value in whole), password]
    return sorted((secret for secret in secrets if len(secret) > 3), key=len, reverse=True)


def _trust(ca_file: str | None) -> ssl.SSLContext | bool:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else True
    except ssl.SSLError:
        raise PodsizeError(f"{ca_file}: not a PEM file of certificates.") from None
    except OSError as error:
        raise PodsizeError(f"{ca_file}: {cause_of(error)}.") from None
