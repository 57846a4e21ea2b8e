"""One GET to an API server: its credentials, retries and limits, and errors that name the cause."""

import threading
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import httpx2
from lightkube.config.client_adapter import user_auth
from lightkube.config.models import User
from lightkube.core.exceptions import ConfigError

from podsize._clients.kubernetes.credentials import Credentials
from podsize._clients.kubernetes.kubeconfig import Connection, tls_context
from podsize._model.errors import PodsizeError
from podsize._model.version import __version__

CONNECT_SECONDS = 10
READ_SECONDS = 20
DEADLINE_SECONDS = 120
LARGEST_REPLY_MIB = 256

_PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0)
_LONGEST_PAUSE = 10
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Reply(NamedTuple):
    status: int
    reason: str
    retry_after: str
    body: Iterable[bytes]


class _DroppedError(PodsizeError):
    pass


class Session:
    """A session serves one thread. Several sessions may share their `credentials`."""

    def __init__(self, connection: Connection, credentials: Credentials) -> None:
        self._connection, self._credentials = connection, credentials
        self._user = credentials.configured
        self._http = _http_client(connection, self._user)
        self.server = str(httpx2.URL(connection.config.cluster.server).copy_with(userinfo=b""))

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, query: Mapping[str, str] | None, open_for: int = 0) -> Reply:
        """Send a GET. A watch gives its seconds as `open_for`, and gets the body as it arrives."""
        reply = self._retried(path, query, open_for)
        if reply.status == 401 and self._credentials.discard(self._user):
            reply = self._retried(path, query, open_for)
        if reply.status == 401:
            raise PodsizeError(
                f"{self.server} refused the credentials of context "
                f"{self._connection.config.context_name} (401 Unauthorized). The token or "
                "certificate is wrong or has expired: sign in again."
            )
        return reply

    def _retried(self, path: str, query: Mapping[str, str] | None, open_for: int) -> Reply:
        for pause in _PAUSES:
            try:
                reply = self._once(path, query, open_for)
            except _DroppedError:
                time.sleep(pause)
                continue
            if reply.status != 429 and reply.status < 500:
                return reply
            asked = reply.retry_after
            time.sleep(min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
        return self._once(path, query, open_for)

    def _once(self, path: str, query: Mapping[str, str] | None, open_for: int) -> Reply:
        if (user := self._credentials.current()) != self._user:
            # An open connection would go on showing the old certificate.
            stale, self._http = self._http, _http_client(self._connection, user)
            self._user = user
            stale.close()
        late = PodsizeError(
            f"{self.server} did not finish its reply to {path} "
            f"within the limit of {DEADLINE_SECONDS} seconds."
        )
        parts = _within(DEADLINE_SECONDS, self._exchange(path, query, open_for), late)
        head: httpx2.Response = next(parts)
        body = parts if open_for and head.status_code == 200 else list(parts)
        return Reply(
            head.status_code, head.reason_phrase, head.headers.get("Retry-After", ""), body
        )

    def _exchange(
        self, path: str, query: Mapping[str, str] | None, open_for: int
    ) -> Generator[httpx2.Response | bytes, None, None]:
        """Yield the head of the response, and then the chunks of its body."""
        name = self._connection.server_name
        try:
            with self._http.stream(
                "GET",
                path,
                params=query,
                timeout=httpx2.Timeout(READ_SECONDS + open_for, connect=CONNECT_SECONDS),
                extensions={"sni_hostname": name} if name else None,
            ) as response:
                yield response
                size = 0
                for chunk in response.iter_bytes():
                    size += len(chunk)
                    if size > LARGEST_REPLY_MIB << 20:
                        raise PodsizeError(
                            f"{self.server}: the reply to {path} is larger than "
                            f"the limit of {LARGEST_REPLY_MIB} MiB."
                        )
                    yield chunk
        except (httpx2.HTTPError, OSError, UnicodeError) as error:
            raise self._unreachable(error) from None

    def _unreachable(self, error: Exception) -> PodsizeError:
        if isinstance(error, httpx2.TimeoutException):
            limit = CONNECT_SECONDS if isinstance(error, httpx2.ConnectTimeout) else READ_SECONDS
            cause = f"it timed out without an answer, at the limit of {limit} seconds"
            return PodsizeError(f"cannot reach {self.server}: {cause}.")
        if isinstance(error, httpx2.LocalProtocolError | UnicodeError):
            # The error's own text would quote the header.
            return PodsizeError("the kubeconfig's token has characters that cannot be sent.")
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return PodsizeError(
                f"the certificate of {self.server} is not trusted: {error}. "
                "Check the kubeconfig's server and certificate-authority."
            )
        cut_off = isinstance(error, httpx2.ReadError | httpx2.RemoteProtocolError)
        kind = _DroppedError if cut_off and "SSL" not in str(error) else PodsizeError
        return kind(f"cannot reach {self.server}: {error}")


def _http_client(connection: Connection, user: User) -> httpx2.Client:
    config = connection.config
    try:
        url = httpx2.URL(config.cluster.server)
        return httpx2.Client(
            base_url=url,
            verify=tls_context(config._replace(user=user)),
            auth=user_auth(user),
            headers=[("User-Agent", f"podsize/{__version__}"), *connection.headers],
            proxy=connection.proxy,
            trust_env=url.host not in _LOOPBACK,
        )
    except (httpx2.InvalidURL, ConfigError, ValueError, ImportError) as error:
        raise PodsizeError(f"context {config.context_name} cannot be used: {error}") from None


def _within(seconds: float, parts: Generator[Any, None, None], late: Exception) -> Iterator[Any]:
    """httpx limits each read but not their sum, so a thread reads while the caller keeps time."""
    deadline = time.monotonic() + seconds
    arrived: SimpleQueue[Any] = SimpleQueue()
    abandoned = threading.Event()

    def read() -> None:
        try:
            with closing(parts):
                for part in parts:
                    if abandoned.is_set():
                        break
                    arrived.put(part)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    try:
        while (part := arrived.get(timeout=max(0, deadline - time.monotonic()))) is not None:
            if isinstance(part, Exception):
                raise part
            yield part
    except Empty:
        raise late from None
    finally:
        abandoned.set()
