"""An earlier revision, read in a copy that grows as its parts are asked for."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from podsize._environments.copying import PartialCopy
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._model.policy.spec import PolicySpec
from podsize._sources.helm.source import chart_field
from podsize._system.git import root_of, share_remotes, tree_of


class Revision:
    """While it is checked out, the working directory is its twin inside the copy."""

    def __init__(self, root: Path, files: PartialCopy, origin: Path) -> None:
        self._root, self._files, self._copy, self._origin = root, files, files.folder, origin
        self._notes: dict[Path, list[str]] = {}

    @property
    def is_whole(self) -> bool:
        return self._files.is_whole

    def twins_of(self, paths: Sequence[str]) -> list[str]:
        """Where paths of the working tree are in the copy, without those that did not exist yet.

        What it takes to read them is copied now.
        """
        return [twin for path in paths if (twin := self._twin_of(path))]

    def place_of(self, folder: str) -> str:
        """Its twin, which is not copied for this."""
        real = Path(folder).resolve()
        is_inside = real.is_relative_to(self._root)
        return os.path.relpath(self._copy / real.relative_to(self._root)) if is_inside else folder

    def need_all_manifests(self) -> None:
        self._need(self._copy)

    def need_all(self) -> None:
        self._files.add_all()
        self._lend_subcharts()

    def with_stand_ins(self, policy: PolicySpec | None, now: PolicySpec | None) -> PolicySpec:
        """Checkouts and charts that are not in git are the same for both sides.

        So are those that only today's policy names, or all that they hold would look new.
        """

        def located(own: Mapping[str, str], today: Mapping[str, str]) -> dict[str, str]:
            return {url: self._twin_or_original(path) for url, path in {**today, **own}.items()}

        earlier, today = policy or PolicySpec(), now or PolicySpec()
        repositories = located(earlier.repositories, today.repositories)
        charts = located(earlier.charts, today.charts)
        return replace(earlier, repositories=repositories, charts=charts)

    def _need(self, path: Path) -> None:
        self._files.add(path)
        self._lend_subcharts()

    def _twin_or_original(self, path: str) -> str:
        twin = self._twin_of(path)
        is_empty = twin and os.path.isdir(twin) and not os.listdir(twin)  # A submodule.
        return twin if twin and not is_empty else os.path.normpath(self._origin / path)

    def _twin_of(self, path: str) -> str | None:
        if "://" in path:  # Helm fetches such values itself.
            return path
        given = self._origin / path
        absolute = given.parent.resolve() / given.name if given.name != ".." else given.resolve()
        if not absolute.is_relative_to(self._root):
            absolute = absolute.resolve()
        if not absolute.is_relative_to(self._root):
            return str(absolute) if absolute.exists() else None
        twin = self._copy / absolute.relative_to(self._root)
        self._need(twin)
        return os.path.relpath(twin) if twin.exists() else None

    def _lend_subcharts(self) -> None:
        while self._files.charts:
            self._lend_to(self._files.charts.pop())

    def _lend_to(self, chart: Path) -> None:
        """Downloaded subcharts are rarely committed, and a chart does not render without them."""
        present = self._root / chart.relative_to(self._copy)
        versions_now = _dependencies(present)
        for name, version in _dependencies(chart).items():
            if _subcharts(chart, name):
                continue
            for archive in filter(Path.is_file, _subcharts(present, name)):
                (chart / "charts").mkdir(exist_ok=True)
                shutil.copyfile(archive, chart / "charts" / archive.name)
                if versions_now.get(name, version) != version:
                    self._notes.setdefault(chart, []).append(
                        f"{name} {version} is not in git, so both sides use {archive.name}. "
                        "What changed inside that subchart is not shown."
                    )

    def notes_on(self, paths: Iterable[str]) -> list[str]:
        if not self._notes:
            return []
        return [note for path in paths for note in self._notes.get(Path(path).resolve(), ())]


@contextmanager
def checked_out(revision: str, paths: Sequence[str]) -> Iterator[Revision]:
    roots = {root_of(path) for path in paths}
    if len(roots) > 1:
        raise PodsizeError("the paths are in different git repositories. Compare one at a time.")
    root, origin = roots.pop(), Path.cwd().resolve()
    tree = tree_of(revision, root)
    with tempfile.TemporaryDirectory(prefix="podsize-") as folder:
        # The same folder name, since a chart's or an overlay's may be used.
        copy = Path(folder).resolve() / "tree" / root.name
        share_remotes(root, copy)
        earlier = Revision(root, PartialCopy(root, tree, copy, f"{folder}/index"), origin)
        here = copy / origin.relative_to(root) if origin.is_relative_to(root) else copy
        here.mkdir(parents=True, exist_ok=True)
        with chdir(here):
            yield earlier


def _dependencies(chart: Path) -> dict[str, str]:
    """Versions by name. A faulty chart has none: Helm reports it, if it is compared at all."""
    listed: object = None
    with suppress(PodsizeError):
        listed = chart_field(str(chart), "dependencies")
    entries = listed if isinstance(listed, list) else []
    return {str(dig(each, ("name",))): str(dig(each, ("version",))) for each in entries}


def _subcharts(chart: Path, name: str) -> list[Path]:
    """The folder or the archives of one dependency."""
    pattern = re.compile(rf"{re.escape(name)}(-v?\d+\..*\.tgz)?")
    return [path for path in chart.glob("charts/*") if pattern.fullmatch(path.name)]
