"""Asking an OCI registry for tags and manifests, which Helm does not print.

It uses the logins of `helm registry login` and `docker login`. Helm still downloads every chart.
"""

import base64
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx2

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._system.programs import run_program

_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json"
)
_SECONDS = 30
_MOST_PAGES = 1000
_LARGEST_ANSWER = 16 * 2**20
_DOCKER_HUB = "docker.io", "registry-1.docker.io"


class OciRepository:
    def __init__(self, url: str, helm: str, *, plain_http: bool) -> None:
        self._url, self._helm, self._authorization = url, helm, ""
        self._host, _, name = url.removeprefix("oci://").partition("/")
        server = _DOCKER_HUB[1] if self._host in _DOCKER_HUB else self._host
        self._base = f"{'http' if plain_http else 'https'}://{server}/v2/{name}/"

    def manifest(self, tag: str) -> bytes:
        return self._answer(f"{self._base}manifests/{tag}")[0]

    def tags(self) -> Iterator[str]:
        page = f"{self._base}tags/list"
        for _ in range(_MOST_PAGES):
            content, response = self._answer(page)
            tags = self._field(content, "tags")
            yield from map(str, tags if isinstance(tags, list) else ())
            if not (following := response.links.get("next", {}).get("url")):
                return
            page = f"{self._base}tags/list?{following.partition('?')[2]}"
        raise PodsizeError(f"{self._url}: its tags pass the limit of {_MOST_PAGES:,} pages.")

    def _answer(self, url: str) -> tuple[bytes, httpx2.Response]:
        content, response = self._get(url, self._authorization)
        if response.status_code == httpx2.codes.UNAUTHORIZED:
            self._authorization = self._authorized(response.headers.get("WWW-Authenticate", ""))
            content, response = self._get(url, self._authorization)
        if not response.is_success:
            said = f"{response.status_code} {response.reason_phrase}"
            raise PodsizeError(f"{self._url}: the registry answers {said}.")
        return content, response

    def _get(self, url: str, authorization: str) -> tuple[bytes, httpx2.Response]:
        headers = {"Accept": f"{_MANIFESTS}, application/json"}
        headers |= {"Authorization": authorization} if authorization else {}
        content = b""
        try:
            with httpx2.stream(
                "GET", url, headers=headers, timeout=_SECONDS, follow_redirects=True
            ) as response:
                for chunk in response.iter_bytes():
                    if len(content := content + chunk) > _LARGEST_ANSWER:
                        limit = f"the limit of {_LARGEST_ANSWER >> 20} MiB"
                        raise PodsizeError(f"{self._url}: the registry's answer passes {limit}.")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise PodsizeError(f"{self._url}: {error}.") from None
        return content, response

    def _authorized(self, challenge: str) -> str:
        """A registry takes the login itself, or names a service that gives a token for it."""
        login = self._login()
        basic, asked = login and f"Basic {login}", dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer"):
            return basic
        realm = urljoin(self._base, asked.pop("realm", ""))
        if not realm.startswith(("https://", self._base.partition("//")[0])):
            raise PodsizeError(f"{self._url}: the registry asks for a login without TLS.")
        query = httpx2.QueryParams(
            {key: asked[key] for key in ("service", "scope") if key in asked}
        )
        content, response = self._get(f"{realm}{'&' if '?' in realm else '?'}{query}", basic)
        if not response.is_success:
            return ""
        return f"Bearer {self._field(content, 'token') or self._field(content, 'access_token')}"

    def _login(self) -> str:
        own = run_program(self._url, "helm env", [self._helm, "env", "HELM_REGISTRY_CONFIG"])
        docker = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
        hosts = [self._host, f"https://{self._host}"]
        hosts += ["https://index.docker.io/v1/"] * (self._host in _DOCKER_HUB)
        for file in (Path(os.fsdecode(own).strip()), Path(docker, "config.json")):
            for host in hosts:
                with suppress(OSError, ValueError, PodsizeError):
                    if login := _login_in(json.loads(file.read_bytes()), host):
                        return login
        return ""

    def _field(self, content: bytes, name: str) -> Any:
        try:
            return dig(json.loads(content), (name,))
        except ValueError:
            raise PodsizeError(f"{self._url}: the registry's answer is not JSON.") from None


def _login_in(settings: Any, host: str) -> str:
    """Return the user and password in base64. A program such as a keychain's may hold them."""
    store = dig(settings, ("credHelpers", host)) or dig(settings, ("credsStore",))
    if store and (program := shutil.which(f"docker-credential-{store}")):
        held = json.loads(run_program(host, "a login", [program, "get"], given=host.encode()))
        login = f"{dig(held, ('Username',))}:{dig(held, ('Secret',))}"
        return base64.b64encode(login.encode()).decode()
    return str(dig(settings, ("auths", host, "auth")) or "")
