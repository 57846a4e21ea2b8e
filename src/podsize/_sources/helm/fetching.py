"""Downloading charts with `helm pull`, into a cache that later runs use offline.

The cache has a folder for each source, with an archive for each exact version and a small file for
each version range, which names the archive that the range last meant.
"""

import hashlib
import json
import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from podsize._model.errors import PodsizeError, cause_of, shown
from podsize._sources.declarations.repositories import without_credentials
from podsize._sources.helm.contents import archived_version, check_size
from podsize._sources.helm.rendering import helm_program
from podsize._system.cache import cache_folder
from podsize._system.programs import BuildError, run_program

_EXACT = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]*)?|sha256:[0-9a-f]{64}", re.ASCII)
_NAME = re.compile(r"\w[\w./-]*", re.ASCII)
_REPOSITORY = re.compile(r"(?:[a-z][a-z0-9+]*://|@|alias:)[^\s-]\S*")
_LOOPBACK = re.compile(r"oci://(?:localhost|127\.0\.0\.1|\[::1\])[:/]")


class RemoteChart(Struct, frozen=True):
    repository: str
    """A chart repository's URL, `oci://` and the path above the chart, or `@` and a name."""
    name: str
    version: str = ""
    """A version, a range, or a `sha256:` digest. Empty for the latest."""
    plain_http: bool = False
    label: str = ""
    """This is its name in messages, if a Secret gave part of its address."""

    @property
    def url(self) -> str:
        """Its name in the policy's `charts`, in the cache and in messages."""
        return f"{without_credentials(self.repository).rstrip('/')}/{self.name}"

    @property
    def is_exact(self) -> bool:
        return bool(_EXACT.fullmatch(self.version))

    def __str__(self) -> str:
        return self.label or f"{self.url} {self.version}".rstrip()


def oci_chart(url: str, version: str = "", *, plain_http: bool = False) -> RemoteChart:
    """From a whole reference, such as `oci://example.com/charts/web`."""
    repository, _, name = url.rstrip("/").rpartition("/")
    return RemoteChart(repository, name, version, plain_http)


def cached(chart: RemoteChart) -> str | None:
    archive = _folder(chart) / _archive_name(chart.version)
    if not chart.is_exact:
        try:
            archive = archive.with_name(_range_file(chart).read_text())
        except (OSError, ValueError):
            return None
    return str(archive) if os.path.isfile(archive) else None


def download(chart: RemoteChart) -> str:
    """The archive is moved into the cache only once it is whole."""
    if not (_NAME.fullmatch(chart.name) and _REPOSITORY.fullmatch(chart.repository)):
        raise PodsizeError(f"{shown(chart.label or chart.url)} is not the address of a chart.")
    try:
        _cache().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=_cache()) as scratch:
            _pull(chart, scratch)
            return _keep(chart, Path(scratch))
    except BuildError as error:
        if chart.label:
            cause = "Helm's message is not shown, as it may quote a Secret."
            raise PodsizeError(f"{chart}: {cause}") from None
        raise PodsizeError(*map(without_credentials, error.args)) from None
    except OSError as error:
        fix = "Set PODSIZE_CACHE_DIR to a folder that can be written."
        raise PodsizeError(f"{_cache()}: {cause_of(error)}. {fix}") from None


def _keep(chart: RemoteChart, scratch: Path) -> str:
    pulled = next(scratch.glob("*.tgz"), None)
    if pulled:
        check_size(str(pulled), str(chart))
    version = archived_version(str(pulled)) if pulled else None
    if pulled is None or version is None:
        raise PodsizeError(f"{chart}: what was downloaded is not a chart.")
    archive = _folder(chart) / _archive_name(chart.version if chart.is_exact else version)
    archive.parent.mkdir(exist_ok=True)
    pulled.replace(archive)
    if not chart.is_exact:
        (scratch / "range").write_text(archive.name)
        (scratch / "range").replace(_range_file(chart))
    return str(archive)


def _pull(chart: RemoteChart, scratch: str) -> None:
    helm, indexes = helm_program(str(chart)), f"--repository-cache={scratch}/indexes"
    is_digest = chart.version.startswith("sha256:")
    flags = [indexes, f"--destination={scratch}", f"--version={'' if is_digest else chart.version}"]

    def pull(reference: str, *more: str) -> None:
        run_program(str(chart), "helm pull", [helm, "pull", *flags, *more, "--", reference])

    if chart.repository.startswith("oci://"):
        reference = f"{chart.url}@{chart.version}" if is_digest else chart.url
        if _LOOPBACK.match(reference):  # As for Docker, a registry on this machine needs no TLS.
            with suppress(BuildError):
                return pull(reference, "--plain-http")
        return pull(reference, *["--plain-http"] * chart.plain_http)
    # Helm uses the credentials of a repository only when it is called by its name.
    if known := _added_as(helm, chart):
        update = [helm, "repo", "update", indexes, "--", known]
        run_program(str(chart), "helm repo update", update)
        return pull(f"{known}/{chart.name}")
    return pull(chart.name, f"--repo={chart.repository}")


def _added_as(helm: str, chart: RemoteChart) -> str | None:
    """The name that the user gave the repository with `helm repo add`."""
    if not urlsplit(chart.repository).netloc:
        return chart.repository.removeprefix("@").removeprefix("alias:")
    with suppress(BuildError, ValueError):  # Helm 3 fails where there is none.
        listed = run_program(str(chart), "helm repo list", [helm, "repo", "list", "--output=json"])
        for each in json.loads(listed) or ():
            if each["url"].rstrip("/") == chart.repository.rstrip("/"):
                return str(each["name"])
    return None


def _cache() -> Path:
    return cache_folder("charts")


def _folder(chart: RemoteChart) -> Path:
    return _cache() / f"{_file_name(chart.name)}-{_digest(chart.url)}"


def _archive_name(version: str) -> str:
    return f"{_file_name(version.removeprefix('v'))}.tgz"


def _range_file(chart: RemoteChart) -> Path:
    return _folder(chart) / f"range-{_digest(chart.version.strip() or '*')}"


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.+-]", "_", text, flags=re.ASCII)[:100]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
