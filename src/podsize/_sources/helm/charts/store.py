"""From a chart's address to files that Helm can render, with all their dependencies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from podsize._model.errors import PodsizeError
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.helm.charts.contents import (
    Dependency,
    has_remote_schema,
    is_sound,
    missing_dependencies,
    unpacked,
)
from podsize._sources.helm.charts.idle_files import idle_files
from podsize._sources.helm.charts.listing import MOST_SUBCHARTS, ChartListing
from podsize._sources.helm.downloads.fetching import RemoteChart, cached, download
from podsize._sources.helm.rendering import ChartFiles, OldHelmError, helm_program
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout
from podsize._system.programs import UnavailableError, one_line


class ChartStore:
    def __init__(self, options: RenderOptions) -> None:
        self._copies = {url.rstrip("/"): folder for url, folder in options.charts}
        self._fetch, self._memory, self._checkout = options.fetch, options.memory, options.checkout

    def files_of(self, chart: str | RemoteChart) -> ChartFiles:
        included = 0

        def with_dependencies(each: str | RemoteChart, parents: tuple[str, ...]) -> ChartFiles:
            nonlocal included
            if (included := included + bool(parents)) > MOST_SUBCHARTS:
                limit = f"the limit of {MOST_SUBCHARTS} dependencies"
                raise PodsizeError(f"{chart}: with theirs, the chart has more than {limit}.")
            own, real = self._own_files(each)
            if real in parents:
                names = " -> ".join(map(as_typed, (*parents, real)))
                raise PodsizeError(f"{each}: its dependencies form a cycle: {names}.")
            missing = self._missing(real) if own.members else ()
            added = tuple(with_dependencies(one, (*parents, real)) for one in missing)
            is_remote = any(files.has_remote_schema for files in (own, *added))
            return replace(own, added=added, has_remote_schema=is_remote)

        return with_dependencies(chart, ())

    def idle_in(self, chart: str | RemoteChart) -> dict[str, str]:
        """Return the real path of each file that its render does not read, by its name.

        It is empty if telling would take a download.
        """

        def find() -> dict[str, str]:
            with suppress(PodsizeError):
                parts, folder = self.local_parts(chart), self.local(chart)
                missing = (self.local(each) for real in parts for each in self._missing(real))
                if isinstance(folder, str) and all(isinstance(each, str) for each in missing):
                    own = self._checkout.real(folder)
                    files = self._listing(own).files
                    idle = {name: files[name] for name in idle_files(self.files_of(chart))}
                    # A link may give an idle file a second name, and a dependency may hold one.
                    read = {real for name, real in files.items() if name not in idle}
                    read.update(*(self._listing(each).files.values() for each in parts - {own}))
                    return {name: real for name, real in idle.items() if real not in read}
            return {}

        return self._memory.once((idle_files, chart, self._checkout, *self._copies.items()), find)

    def _own_files(self, chart: str | RemoteChart) -> tuple[ChartFiles, str]:
        """Return its files without its dependencies, and its real path."""
        return self._memory.once((chart, self._checkout), lambda: self._find_files(chart))

    def _find_files(self, chart: str | RemoteChart) -> tuple[ChartFiles, str]:
        path = self.local(chart)
        if isinstance(path, RemoteChart):
            archive = self._memory.once((path, self._fetch), lambda: self._archive(path))
            return ChartFiles(archive, (), has_remote_schema({archive: archive})), archive
        checkout = self._checkout
        real, on_disk = checkout.real(path), checkout.on_disk(path)
        if checkout.is_file(path):
            return ChartFiles(on_disk, (), has_remote_schema({".tgz": on_disk})), real
        if not checkout.is_file(os.path.join(path, "Chart.yaml")):
            raise PodsizeError(f"there is no chart at {path}.")
        listing = self._listing(real)
        for refusal in listing.refusals:
            raise refusal
        members = self._on_disk(listing)
        is_remote = has_remote_schema(members)
        return ChartFiles(on_disk, tuple(members.items()), is_remote, listing.is_plain), real

    @contextmanager
    def opened(self, chart: str | RemoteChart) -> Iterator[tuple[str, Checkout]]:
        """Give a folder that holds the chart's files, and a checkout that may read it."""
        path = self.local(chart)
        if isinstance(path, str) and self._checkout.is_folder(path):
            yield path, self._checkout
            return
        with unpacked(self._own_files(chart)[0].path) as folder:
            yield folder, self._checkout.allowing(folder)

    def dependencies(self, chart: str | RemoteChart) -> list[str | RemoteChart]:
        """Return the dependencies that its charts/ lacks."""
        own, real = self._own_files(chart)
        return self._missing(real) if own.members else []

    def local(self, chart: str | RemoteChart) -> str | RemoteChart:
        """Return the folder that the policy maps a remote chart to, or else the chart as it is."""
        return self._copies.get(chart.url, chart) if isinstance(chart, RemoteChart) else chart

    def local_parts(self, chart: str | RemoteChart) -> set[str]:
        """Return the real paths of the chart and its local dependencies. Nothing is downloaded."""
        parts: set[str] = set()
        waiting = [chart]
        while waiting:
            path = self.local(waiting.pop())
            with suppress(PodsizeError):
                if isinstance(path, str) and (real := self._checkout.real(path)) not in parts:
                    parts.add(real)
                    waiting += self._missing(real)
        return parts

    def inputs(self, chart: str | RemoteChart) -> set[str]:
        """Return the `local_parts`, and all that is in them."""
        found: set[str] = set()
        for real in self.local_parts(chart):
            listing = self._listing(real)
            found |= {real, f"{real}/Chart.yaml", f"{real}/values.yaml"}
            found |= {*listing.files.values(), *listing.folders}
        return found

    def _listing(self, real: str) -> ChartListing:
        checkout = self._checkout
        key = "listing", real, checkout
        return self._memory.once(key, lambda: ChartListing(as_typed(real), checkout))

    def _on_disk(self, listing: ChartListing) -> dict[str, str]:
        return {name: self._checkout.on_disk(real) for name, real in listing.files.items()}

    def _missing(self, real: str) -> list[str | RemoteChart]:
        def read() -> list[str | RemoteChart]:
            missing = missing_dependencies(self._on_disk(self._listing(real)))
            return [_chart_of(dependency, real) for dependency in missing]

        return self._memory.once(("dependencies", real, self._checkout), read)

    def _archive(self, chart: RemoteChart) -> str:
        archive = cached(chart)
        kept = archive if archive and is_sound(archive) else None
        if kept and (chart.is_digest or not self._fetch):
            return kept
        if not self._fetch and archive:
            detail = chart.label or archive
            raise UnavailableError(
                "a cached chart is damaged", "Add --fetch to replace it.", detail
            )
        if not self._fetch:
            way_out = "Add --fetch, or map it to a folder under charts in the policy."
            raise UnavailableError("a chart is remote", way_out, str(chart))
        helm_program(str(chart))
        try:
            return download(chart, kept, self._memory.note)
        except OldHelmError:
            raise
        except PodsizeError as error:
            if kept and chart.is_exact:
                text = f"note: {chart} is not reachable. Its copy is used."
                self._memory.note(text, "charts that are not reachable")
                return kept
            way_out = "Check its address and version, and that helm is logged in."
            raise UnavailableError(
                "a download failed", way_out, one_line(error), failure="tools"
            ) from None


def _chart_of(dependency: Dependency, folder: str) -> str | RemoteChart:
    if dependency.repository.startswith("file://"):
        path = os.path.join(folder, dependency.repository.removeprefix("file://"))
        return as_typed(os.path.normpath(path))
    return RemoteChart(dependency.repository, dependency.name, dependency.version)
