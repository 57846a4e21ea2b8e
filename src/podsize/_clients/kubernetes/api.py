"""Reading from an API server: GET alone, with paging, retries and errors that name the cause."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx2
import msgspec
from lightkube.config.models import User
from lightkube.core.exceptions import ConfigError

from podsize._clients.kubernetes.credentials import with_credentials
from podsize._clients.kubernetes.kubeconfig import Connection, http_client
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig

PAGE_SIZE = 500
CONNECT_SECONDS = 10
READ_SECONDS = 20

_PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0)
_LONGEST_PAUSE = 10
_MOST_RESTARTS = 3


class ForbiddenError(Exception):
    pass


class _ExpiredError(Exception):
    pass


class Api:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._http = self._client()
        self._server = str(httpx2.URL(connection.config.cluster.server).copy_with(userinfo=b""))

    def _client(self) -> httpx2.Client:
        user = with_credentials(self._connection.config.user or User())
        timeout = httpx2.Timeout(READ_SECONDS, connect=CONNECT_SECONDS)
        return http_client(self._connection, user, timeout)

    def close(self) -> None:
        self._http.close()

    def items(self, path: str, keep: Callable[[Json], Json | None]) -> list[Json]:
        """Only what `keep` returns is held from one page to the next."""
        for _ in range(_MOST_RESTARTS + 1):
            try:
                return self._pages(path, keep)
            except _ExpiredError:
                continue
        raise PodsizeError(f"{self._server}: the list {path} expired each time before its end.")

    def _pages(self, path: str, keep: Callable[[Json], Json | None]) -> list[Json]:
        kept: list[Json] = []
        tokens, query = set(), {"limit": str(PAGE_SIZE)}
        while page := self.get(path, query):
            items = page.get("items", ...) or []
            if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
                raise self._not_kubernetes(path)
            kept += filter(None, map(keep, items))
            token = str(dig(page, ("metadata", "continue")) or "")
            if token in tokens:
                raise PodsizeError(f"{self._server}: the pages of {path} never end.")
            if not token:
                break
            tokens.add(token)
            query["continue"] = token
        return kept

    def get(self, path: str, query: Mapping[str, str] | None = None) -> Json | None:
        """None if the server does not serve the path."""
        response = self._answer(path, query)
        user = self._connection.config.user
        if response.status_code == 401 and user and user.exec:
            self._http.close()
            self._http = self._client()
            response = self._answer(path, query)
        status, body = response.status_code, _decoded(response)
        if status == 403:
            raise ForbiddenError
        if status == 410:
            raise _ExpiredError
        if status == 401:
            raise PodsizeError(
                f"{self._server} refused the credentials of context "
                f"{self._connection.config.context_name} (401 Unauthorized). The token or "
                "certificate is wrong or has expired: sign in again."
            )
        if status == 404 and not (query and "continue" in query):
            return None
        if status != 200:
            said = str(dig(body, ("message",)) or response.reason_phrase)[:300]
            raise PodsizeError(f"{self._server} answered {status} for {path}: {said}")
        if not (isinstance(body, dict) and body):
            raise self._not_kubernetes(path)
        return body

    def _answer(self, path: str, query: Mapping[str, str] | None) -> httpx2.Response:
        name = self._connection.server_name
        pauses = iter(_PAUSES)
        while True:
            pause = next(pauses, None)
            try:
                response = self._http.get(
                    path, params=query, extensions={"sni_hostname": name} if name else None
                )
            except (httpx2.ReadError, httpx2.RemoteProtocolError) as error:
                if pause is None or "SSL" in str(error):
                    raise self._unreachable(error) from None
            except (httpx2.HTTPError, ConfigError, OSError, UnicodeError) as error:
                raise self._unreachable(error) from None
            else:
                if pause is None or not (response.status_code == 429 or response.is_server_error):
                    return response
                asked = response.headers.get("Retry-After", "")
                pause = min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause
            time.sleep(pause)

    def _unreachable(self, error: Exception) -> PodsizeError:
        if isinstance(error, httpx2.TimeoutException):
            return PodsizeError(f"cannot reach {self._server}: it timed out without an answer.")
        if isinstance(error, httpx2.LocalProtocolError | UnicodeError):
            # The error's own text would quote the header.
            return PodsizeError("the kubeconfig's token has characters that cannot be sent.")
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return PodsizeError(
                f"the certificate of {self._server} is not trusted: {error}. "
                "Check the kubeconfig's server and certificate-authority."
            )
        return PodsizeError(f"cannot reach {self._server}: {error}")

    def _not_kubernetes(self, path: str) -> PodsizeError:
        return PodsizeError(f"{self._server} did not answer {path} as a Kubernetes API server.")


def _decoded(response: httpx2.Response) -> Any:
    try:
        return msgspec.json.decode(response.content)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
