"""An earlier revision, as the changes that turn the working tree into it."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.files.source import MANIFEST_EXTENSIONS
from podsize._sources.helm.source import CHART_FILE, chart_field
from podsize._system.checkout import Checkout, Content, is_within
from podsize._system.git import difference_to, top_level_of, tree_of


class Revision:
    """What git ignores, such as a downloaded subchart, is lent to it by the working tree."""

    def __init__(self, name: str, paths: Sequence[str], today: Checkout) -> None:
        """The revision is one of the repository that holds `paths`."""
        roots = {top_level_of(path) for path in paths}
        if len(roots) > 1:
            fix = "Compare one at a time."
            raise PodsizeError(f"the paths are in different git repositories. {fix}")
        self._name, self._today, self._root = name, today, roots.pop()
        self.changes: dict[str, Content] = {}
        self._names: set[str] = set()
        self._lacking: dict[str, str] = {}
        """The submodules whose recorded commit this clone lacks, with that commit."""
        self._lost: dict[str, PodsizeError] = {}
        self._notes: dict[str, list[str]] = {}
        self._add(self._root, tree_of(name, self._root))
        self._lend_subcharts()

    def lacks(self, path: str) -> bool:
        """Tell whether the path is in the repository, and nothing at or below it was committed."""
        real = self._today.resolved(path)
        if not is_within(real, str(self._root)) or real == str(self._root) or real in self._names:
            return False
        is_lent = any(is_within(real, folder) for folder in self._lacking)
        return not is_lent and not any(is_within(name, real) for name in self._names)

    def lend(self, folders: Iterable[str]) -> None:
        """Keep the working tree's files in those of the folders that were not committed."""
        for folder in map(self._today.resolved, filter(self.lacks, folders)):
            self._keep(folder)

    def notes_on(self, inputs: Collection[str]) -> list[str]:
        """`inputs` are the real paths that were read. Raise if the clone lacks one of them."""
        for file, error in self._lost.items():
            if file in inputs or file.lower().endswith(MANIFEST_EXTENSIONS):
                raise error
        notes = [note for file, lines in self._notes.items() if file in inputs for note in lines]
        for folder, commit in self._lacking.items():
            if not any(is_within(path, folder) for path in inputs):
                continue
            name = f"the submodule {as_typed(folder)}"
            if os.path.isdir(folder) and not os.listdir(folder):
                notes.append(f"note: {name} is not checked out. Run git submodule update --init.")
                continue
            cause = f"at {self._name}, {name} is at commit {commit[:12]}, which this clone lacks."
            raise PodsizeError(
                f"{cause} Fetch that commit in it, or skip its users with --exclude."
            )
        return notes

    def _add(self, root: Path, tree: str) -> None:
        difference = difference_to(tree, root)
        self.changes |= difference.files
        self._lost |= difference.lost
        self._names.update(difference.names)
        for folder, commit in difference.submodules.items():
            inner = None
            with suppress(PodsizeError):
                if os.path.lexists(f"{folder}/.git") and os.path.realpath(folder) == folder:
                    inner = tree_of(commit, Path(folder))
            if inner:
                self._add(Path(folder), inner)
            else:
                self._lacking[folder] = commit

    def _keep(self, folder: str) -> None:
        self.changes = {f: each for f, each in self.changes.items() if not is_within(f, folder)}

    def _lend_subcharts(self) -> None:
        """Downloaded subcharts are rarely committed, and a chart does not render without them."""
        ends = re.compile(f"/{re.escape(CHART_FILE)}$|/charts/")
        charts = {file[: end.start()] for file in self.changes for end in ends.finditer(file)}
        charts = {chart for chart in charts if os.path.isdir(f"{chart}/charts")}
        with self._today.with_changes(self.changes if charts else {}) as then:
            versions = {chart: _dependencies(chart, then) for chart in charts}
        for chart, listed in versions.items():
            for name, version in (listed | _dependencies(chart, self._today)).items():
                self._lend_subchart(chart, name, listed.get(name), version)

    def _lend_subchart(self, chart: str, name: str, then: str | None, now: str) -> None:
        """Helm renders all that lies in charts/, so a subchart that is new must go."""
        pattern = re.compile(rf"{re.escape(f'{chart}/charts/{name}')}(-v?\d+\.[^/]*\.tgz|/.*)?")
        present = (f"{chart}/charts/{each}" for each in os.listdir(f"{chart}/charts"))
        is_committed = any(map(pattern.fullmatch, self._names))
        for path in filter(self.lacks, filter(pattern.fullmatch, present)):
            if then is None or is_committed:
                self.changes[path] = None
                continue
            self._keep(path)
            if then != now:
                self._notes.setdefault(f"{chart}/{CHART_FILE}", []).append(
                    f"{name} {then} is not in git, so both sides use {os.path.basename(path)}. "
                    "What changed inside that subchart is not shown."
                )


def _dependencies(chart: str, checkout: Checkout) -> dict[str, str]:
    """Return the version of each. A faulty chart has none, and Helm reports it."""
    listed: object = None
    with suppress(PodsizeError):
        listed = chart_field(chart, "dependencies", checkout)
    entries = listed if isinstance(listed, list) else []
    return {str(dig(each, ("name",))): str(dig(each, ("version",))) for each in entries}
