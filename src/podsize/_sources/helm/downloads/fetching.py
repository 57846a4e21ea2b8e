"""Downloading charts with `helm pull`, into a cache that later runs use offline.

The cache has a folder for each source, with an archive for each exact version and a small file for
each range or tag, which names the archive that it last meant. A version can be pushed again, so
`download` asks the source whether it still has the cached archive's digest.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from podsize._model.errors import PodsizeError, cause_of, shown
from podsize._sources.declarations.repositories import without_credentials
from podsize._sources.declarations.versions import highest_tag
from podsize._sources.helm.charts.contents import archived_version, check_size
from podsize._sources.helm.rendering import OldHelmError, blaming_an_old_helm, helm_program
from podsize._system.caches.folders import cache_folder, digest_of, download_folder
from podsize._system.programs import BuildError, run_program
from podsize._system.waiting import waiting

_EXACT = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]*)?|sha256:[0-9a-f]{64}", re.ASCII)
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_NAME = re.compile(r"\w[\w./-]*", re.ASCII)
_REPOSITORY = re.compile(r"(?:[a-z][a-z0-9+]*://|@|alias:)[^\s-]\S*")
_LOOPBACK = re.compile(r"oci://(?:localhost|127\.0\.0\.1|\[::1\])[:/]")


class RemoteChart(Struct, frozen=True):
    repository: str
    """This is a chart repository's URL, `oci://` and the path above the chart, or `@NAME`."""
    name: str
    version: str = ""
    """This is a version, a range or a `sha256:` digest. It is empty for the latest."""
    plain_http: bool = False
    label: str = ""
    """This is its name in messages, if a Secret gave part of its address."""
    is_tag: bool = False
    """Whether `version` is a registry's tag, such as `stable`, and so no range."""
    tag_filter: str = ""
    """A range chooses only among the tags in which this regular expression is found."""

    @property
    def url(self) -> str:
        """This names it in the policy's `charts`, in the cache and in messages."""
        return f"{without_credentials(self.repository).rstrip('/')}/{self.name}"

    @property
    def is_exact(self) -> bool:
        return bool(_EXACT.fullmatch(self.version))

    @property
    def is_digest(self) -> bool:
        return self.version.startswith("sha256:")

    def __str__(self) -> str:
        return self.label or f"{self.url} {self.version}".rstrip()


def oci_chart(url: str, version: str = "", *, plain_http: bool = False) -> RemoteChart:
    """Read a whole reference, such as `oci://example.com/charts/web`."""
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


def download(chart: RemoteChart, kept: str | None, note: Callable[[str, str], None]) -> str:
    """Return the path of the archive in the cache. `kept` is the sound one that it has, if any."""
    if not (_NAME.fullmatch(chart.name) and _REPOSITORY.fullmatch(chart.repository)):
        raise PodsizeError(f"{shown(chart.label or chart.url)} is not the address of a chart.")
    try:
        with waiting(), download_folder(_cache()) as scratch, blaming_an_old_helm(str(chart)):
            return _Download(chart, kept, scratch, note).archive()
    except OldHelmError:
        raise
    except PodsizeError as error:
        if chart.label:
            cause = "The message is not shown, as it may quote a Secret."
            raise PodsizeError(f"{chart}: {cause}") from None
        raise PodsizeError(*map(without_credentials, error.args)) from None
    except OSError as error:
        fix = "Set PODSIZE_CACHE_DIR to a folder that can be written."
        raise PodsizeError(f"{_cache()}: {cause_of(error)}. {fix}") from None


class _Download:
    def __init__(
        self, chart: RemoteChart, kept: str | None, scratch: Path, note: Callable[[str, str], None]
    ) -> None:
        self._chart, self._kept, self._scratch, self._note = chart, kept, scratch, note
        self._helm = helm_program(str(chart))
        self._indexes = f"--repository-cache={scratch}/indexes"

    def archive(self) -> str:
        chart = self._chart
        if not self._kept:
            self._note(f"Fetching {chart}", "downloads")
        if not chart.repository.startswith("oci://"):
            return self._from_index()
        if _LOOPBACK.match(chart.url):  # As for Docker, a registry on this machine needs no TLS.
            try:
                return self._from_registry(plain_http=True)
            except PodsizeError as error:
                with suppress(PodsizeError):
                    return self._from_registry(plain_http=False)
                raise error from None
        return self._from_registry(plain_http=chart.plain_http)

    def _from_index(self) -> str:
        # Helm uses the credentials of a repository only when it is called by its name.
        name, own = _added_as(self._helm, self._chart), list[str]()
        if name:
            self._run("repo update", self._indexes, "--", name)
        else:
            name, own = "podsize", [f"--repository-config={self._scratch}/repositories.yaml"]
            self._run("repo add", self._indexes, *own, "--", name, self._chart.repository)
        index = b"".join(map(Path.read_bytes, self._scratch.glob("indexes/*-index.yaml")))
        kept = self._chart.is_exact and self._kept_if_in(index)
        return kept or self._pulled(f"{name}/{self._chart.name}", self._chart.version, *own)

    def _from_registry(self, *, plain_http: bool) -> str:
        from podsize._sources.helm.downloads.oci import OciRepository

        chart, flags = self._chart, ["--plain-http"] * plain_http
        registry = OciRepository(chart.url, self._helm, plain_http=plain_http)
        if chart.is_digest:
            return self._pulled(f"{chart.url}@{chart.version}", "", *flags)
        tag = chart.version.replace("+", "_")
        if chart.tag_filter:
            tag = highest_tag(registry.tags(), chart.version, chart.tag_filter)
        elif chart.is_exact or not chart.is_tag:
            with suppress(PodsizeError):  # Helm may still get in.
                if (
                    chart.is_exact
                    and self._kept
                    and (kept := self._kept_if_in(registry.manifest(tag)))
                ):
                    return kept
            return self._pulled(chart.url, chart.version, *flags)
        if not _TAG.fullmatch(tag):
            raise PodsizeError(f"{shown(tag)} is not a tag.")
        # Helm would take the tag for a range, so it is given the digest.
        manifest = registry.manifest(tag)
        digest = f"sha256:{hashlib.sha256(manifest).hexdigest()}"
        kept = self._kept_if_in(manifest)
        return kept or self._pulled(f"{chart.url}@{digest}", "", *flags, name=digest)

    def _kept_if_in(self, listing: bytes) -> str | None:
        """Return the cached archive if an index or a manifest still lists its digest."""
        digest = self._kept and hashlib.sha256(Path(self._kept).read_bytes()).hexdigest()
        return self._kept if digest and digest.encode() in listing else None

    def _run(self, verb: str, *arguments: str) -> None:
        run_program(str(self._chart), f"helm {verb}", [self._helm, *verb.split(), *arguments])

    def _pulled(self, reference: str, version: str, *flags: str, name: str = "") -> str:
        """Pull the chart into the cache. A tag's archive gets a `name`, as a tag can move."""
        chart, scratch = self._chart, self._scratch
        if self._kept:
            self._note(f"Fetching {chart} again", "downloads")
        told = self._indexes, f"--destination={scratch}", f"--version={version}", *flags
        self._run("pull", *told, "--", reference)
        pulled = next(scratch.glob("*.tgz"), None)
        if pulled:
            check_size(str(pulled), str(chart))
        found = archived_version(str(pulled)) if pulled else None
        if pulled is None or found is None:
            raise PodsizeError(f"{chart}: what was downloaded is not a chart.")
        archive = _folder(chart) / _archive_name(chart.version if chart.is_exact else name or found)
        archive.parent.mkdir(exist_ok=True)
        pulled.replace(archive)
        if not chart.is_exact:
            (scratch / "range").write_text(archive.name)
            (scratch / "range").replace(_range_file(chart))
        return str(archive)


def _added_as(helm: str, chart: RemoteChart) -> str | None:
    """Return the name that the user gave the repository with `helm repo add`."""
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
    return _cache() / f"{_file_name(chart.name)}-{digest_of(chart.url)}"


def _archive_name(version: str) -> str:
    return f"{_file_name(version.removeprefix('v'))}.tgz"


def _range_file(chart: RemoteChart) -> Path:
    asked = "\n".join(filter(None, (chart.version.strip() or "*", chart.tag_filter)))
    return _folder(chart) / f"{'tag' if chart.is_tag else 'range'}-{digest_of(asked)}"


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.+-]", "_", text, flags=re.ASCII)[:100]
