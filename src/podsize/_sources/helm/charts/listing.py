"""The files that Helm would read from a chart's folder.

Helm follows every link, and a template can print any file of its chart. So podsize lists the folder
through the checkout first, and Helm is given only what is on that list.
"""

import os
from contextlib import suppress

from podsize._model.errors import PodsizeError
from podsize._system.checkout import Checkout
from podsize._system.globs import matches_steps

MOST_SUBCHARTS = 500
"""It counts a chart each time that it is included, and also bounds the links to folders."""


class ChartListing:
    def __init__(self, folder: str, checkout: Checkout) -> None:
        """It never raises, as a chart that is refused still names its inputs."""
        self.files: dict[str, str] = {}
        """This gives each file's real path, by its name in the chart."""
        self.folders: set[str] = set()
        self.is_plain = True
        """Whether it has no link and leaves nothing out, so that Helm can read it as it is."""
        self.refusals: list[PodsizeError] = []
        self._folder, self._checkout, self._links = folder, checkout, 0
        self._ignored: list[str] = []
        with suppress(PodsizeError):
            lines = map(str.strip, checkout.read(f"{folder}/.helmignore").text.splitlines())
            # In Helm a negated pattern only ever hides more, which it still does later.
            self._ignored = [line for line in lines if line and line[0] not in "#!"]
        waiting = [""]
        for name in waiting:
            try:
                waiting += self._visit(name)
            except PodsizeError as error:
                self.refusals.append(error)

    def _visit(self, name: str) -> list[str]:
        """Note a file, or give the names in a folder."""
        checkout, path = self._checkout, os.path.join(self._folder, name).rstrip("/")
        if os.path.basename(name) == ".git" or self._is_ignored(name, path):
            self.is_plain = False
            return []
        real = checkout.real(path)
        is_link = bool(name) and real != os.path.join(
            checkout.real(os.path.dirname(path) or "."), os.path.basename(path)
        )
        self.is_plain &= not is_link
        if not checkout.is_folder(real):
            self.files[name] = real
            return []
        self._links += is_link
        if self._links > MOST_SUBCHARTS:
            limit = f"the limit of {MOST_SUBCHARTS} links to folders"
            raise PodsizeError(f"{self._folder}: the chart has more than {limit}.")
        self.folders.add(real)
        return [os.path.join(name, each) for each in checkout.names_in(path)]

    def _is_ignored(self, name: str, path: str) -> bool:
        for pattern in self._ignored if name not in ("", ".helmignore") else ():
            steps = name.split("/") if "/" in pattern.rstrip("/") else [os.path.basename(name)]
            if matches_steps(steps, pattern.strip("/").split("/")):
                is_file = self._checkout.holds(path) and not self._checkout.is_folder(path)
                if not (is_file and pattern.endswith("/")):
                    return True
        return False
