"""Range queries against Prometheus' HTTP API. A reply is whole, or it is an error."""

import re
import time
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import quote, urlencode

import httpx2
import msgspec
import numpy as np

from podsize._advice.usage.history import Series
from podsize._clients.prometheus.access import Access, headers_of, secrets_of, split_login, trust_of
from podsize._clients.prometheus.deadlines import within
from podsize._clients.prometheus.signing import AmazonSigner
from podsize._model.errors import PodsizeError

RETRY_DELAYS = (0.5, 1.0, 2.0, 4.0)

LARGEST_REPLY = 128 * 2**20

_LONGEST_WAIT = 30
_LONGEST_GET = 7000
"""Some proxies let only GET through, and most take a first line of 8 KB."""
_MOST_REDIRECTS = 3
_LATEST, _HIGHEST = 10**11, 2**64
_VENDOR_PARAMETERS = {"partial_response": "false", "deny_partial_response": "1", "nocache": "1"}
"""Thanos and VictoriaMetrics need these. The latter's cache would shift the time range."""
# As Prometheus, Thanos, Cortex, Mimir and VictoriaMetrics put it.
_TOO_LARGE = re.compile(
    r"too many samples|exceeds the limit|query timed out|the query hit the|limit \d+ violated"
    r"|exceeded (maximum resolution|the maximum|(series|chunks|samples|bytes) limit)"
    r"|err-mimir-max-|-search\.max|not enough memory|resourceexhausted|message larger than max",
    re.IGNORECASE,
)

_ResponseAndBody = tuple[httpx2.Response, bytes]
"""The body is kept apart, as a response is in a reference cycle and would never free it."""


class Labelled(NamedTuple):
    labels: dict[str, str]
    series: Series


class TooLargeError(PodsizeError):
    """The server refuses a query for its size."""


class ReplyTooLargeError(TooLargeError):
    """The server answers with more than podsize reads."""


class _BadRequestError(PodsizeError):
    pass


class _TransientError(Exception):
    """A fault that another try may not meet."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class _Result(msgspec.Struct, gc=False):
    metric: dict[str, str]
    values: msgspec.Raw


class _QueryResult(msgspec.Struct):
    result: list[_Result] | None = None


class _QueryReply(msgspec.Struct, rename="camel"):
    status: str
    data: _QueryResult | None = None
    error: str = ""
    warnings: list[str] | None = None
    is_partial: bool = False


# Decoding one series at a time keeps only its samples in memory as Python objects.
_NUMBERS = msgspec.json.Decoder(list[float])


class Client:
    def __init__(self, access: Access, timeout: int) -> None:
        """`timeout` is for one whole reply, in seconds."""
        self.url, login = split_login(access.url)
        """The URL has no credentials, so it may be printed."""
        access = access._replace(basic_auth=access.basic_auth or login)
        headers = headers_of(access)
        self._secrets = secrets_of(access, headers)
        self._signer = AmazonSigner(access.aws_region) if access.aws_region else None
        self._timeout, self._vendor_parameters = timeout, _VENDOR_PARAMETERS
        waits = httpx2.Timeout(timeout + 1, connect=10)
        self._http = httpx2.Client(headers=headers, verify=trust_of(access.ca_file), timeout=waits)

    def close(self) -> None:
        self._http.close()

    def query_range(self, query: str, start: int, end: int, step: int) -> list[Labelled]:
        form = {"query": query, "start": str(start), "end": str(end), "step": str(step)}
        delays = iter(RETRY_DELAYS)
        while True:
            try:
                return self._query(form)
            except _TransientError as error:
                if (delay := next(delays, None)) is None:
                    raise self._error(
                        f"{error} It was tried {len(RETRY_DELAYS) + 1} times."
                    ) from None
                time.sleep(max(delay, min(error.wait, _LONGEST_WAIT)))

    def _query(self, form: dict[str, str]) -> list[Labelled]:
        """Google's service refuses parameters that it does not know. It is not sent them again."""
        if extra := self._vendor_parameters:
            with suppress(_BadRequestError):
                return self._read(*self._send(form | extra))
        found = self._read(*self._send(form))
        self._vendor_parameters = {}
        return found

    def _send(self, form: dict[str, str]) -> _ResponseAndBody:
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

    def _request(self, url: httpx2.URL, form: dict[str, str]) -> _ResponseAndBody:
        # Amazon's signature takes a space as %20 only.
        encoded = urlencode(form, quote_via=quote).encode()
        if len(encoded) <= _LONGEST_GET:
            request = self._http.build_request("GET", url.copy_with(query=encoded))
        else:
            kind = {"Content-Type": "application/x-www-form-urlencoded"}
            request = self._http.build_request("POST", url, content=encoded, headers=kind)
        if self._signer:
            self._secrets = list(dict.fromkeys([*self._signer.sign(request), *self._secrets]))
        try:
            # A socket's timeout starts anew with each byte, so the deadline is kept from outside.
            return within(self._timeout, lambda: self._exchange(request))
        except (TimeoutError, httpx2.ReadTimeout):
            raise self._error(
                f"no whole reply within the limit of {self._timeout} s. "
                "Try a shorter --history, or a longer --prometheus-timeout."
            ) from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            is_trust = "CERTIFICATE_VERIFY_FAILED" in str(error)
            fix = "Give its CA with --prometheus-ca." if is_trust else "Check the URL."
            raise self._error(f"cannot connect: {error}. {fix}") from None
        except httpx2.RequestError as error:
            raise _TransientError(f"the reply broke off: {error}.") from None

    def _exchange(self, request: httpx2.Request) -> _ResponseAndBody:
        chunks, size = [], 0
        try:
            with closing(self._http.send(request, stream=True)) as response:
                for chunk in response.iter_bytes():
                    chunks.append(chunk)
                    if (size := size + len(chunk)) > LARGEST_REPLY:
                        text = (
                            f"a reply is larger than the limit of {LARGEST_REPLY >> 20} MiB. "
                            "Narrow the query with --prometheus-label."
                        )
                        raise ReplyTooLargeError(*self._error(text).args)
            return response, b"".join(chunks)
        finally:
            chunks.clear()  # The frame is in a cycle with its exception.

    def _read(self, response: httpx2.Response, body: bytes) -> list[Labelled]:
        try:
            reply = msgspec.json.decode(body, type=_QueryReply)
            if response.is_success and reply.status == "success" and reply.data:
                _check_whole(reply)
                return [Labelled(r.metric, _series(r.values)) for r in reply.data.result or ()]
            detail = reply.error
        except OverflowError as error:
            raise self._error(f"the reply holds {error}, which is no measurement.") from None
        except (msgspec.DecodeError, RecursionError):
            if response.is_success and body.lstrip()[:1] == b"{":
                raise _TransientError("the reply is cut off, or is not Prometheus' JSON.") from None
            is_page = "html" in response.headers.get("content-type", "")
            detail = "" if is_page else body.decode(errors="replace")
        raise self._refusal(response, " ".join(self._redacted(detail[:100_000]).split()))

    def _refusal(self, response: httpx2.Response, detail: str) -> Exception:
        status = response.status_code
        # VictoriaMetrics quotes the query first, and gives the cause last.
        brief = detail if len(detail) <= 400 else f"{detail[:100]} ... {detail[-300:]}"
        said = f"HTTP {status}: {brief.rstrip('.')}." if detail else f"HTTP {status}."
        if status in (401, 403):
            fix = "Check --prometheus-token, --prometheus-auth or --prometheus-header."
            if self._signer:
                fix = "Check --prometheus-aws-region, and that the role may aps:QueryMetrics."
            return self._error(f"access is refused with {said} {fix}")
        if status == 413 or (status != 429 and _TOO_LARGE.search(detail)):
            return TooLargeError(*self._error(f"even the smallest query is refused: {said}").args)
        if status == 429 or status >= 500:
            wait = response.headers.get("retry-after", "")
            return _TransientError(said, float(wait) if wait.isdecimal() else 0)
        if status in (404, 405) or response.is_success:
            return self._error(
                f"this is not Prometheus' API: {said} Give the URL that comes before /api/v1."
            )
        error = self._error(f"the query is refused with {said}")
        return _BadRequestError(*error.args) if status == 400 else error

    def _error(self, text: str) -> PodsizeError:
        return PodsizeError(f"Prometheus at {self.url}: {self._redacted(text)}")

    def _redacted(self, text: str) -> str:
        """A server may quote the credentials that it was sent."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _check_whole(reply: _QueryReply) -> None:
    # Notes on the query itself say nothing about missing data.
    warnings = [text for text in reply.warnings or () if not text.startswith("PromQL ")]
    if warnings or reply.is_partial:
        detail = f": {warnings[0][:300]}" if warnings else ""
        raise _TransientError(f"the reply is partial, which would read as low usage{detail}.")


def _series(values: msgspec.Raw) -> Series:
    """Read `[[time, "value"], ...]` as one flat list, which is several times as fast."""
    text = bytes(values).translate(None, b'[]"')
    for gap in (b"NaN", b"+Inf", b"-Inf"):
        text = text.replace(gap, b"-1")
    numbers = np.array(_NUMBERS.decode(b"[" + text + b"]"))
    if len(numbers) % 2:
        raise msgspec.DecodeError("a sample has no value")
    for part, most in ((np.abs(numbers[::2]), _LATEST), (numbers[1::2], _HIGHEST)):
        if part.max(initial=0) > most:
            raise OverflowError(f"the number {part.max():g}")
    real = numbers[1::2] >= 0
    return Series(numbers[::2][real], numbers[1::2][real])
