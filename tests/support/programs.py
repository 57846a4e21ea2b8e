"""Counting the runs of Helm and Kustomize."""

import os
import shlex
import shutil
from collections import Counter

_SCRIPT = """#!/bin/sh
if [ "$1" = version ]; then echo "${{{version}:-v1}}"; exit; fi
echo {name} >>{log}
eval "${before}"
exec {real} "$@"
"""


class Calls:
    """It puts a script in front of each real program, as a version manager does."""

    VERSION, BEFORE = "SHOWN_VERSION", "BEFORE_EACH_RENDER"
    """Variables: the version that the scripts print, and a command that they run first."""

    def __init__(self, folder, monkeypatch):
        self._log = folder / "log"
        self._log.touch()
        for name in ("helm", "kustomize"):
            paths = {"log": shlex.quote(str(self._log)), "real": shlex.quote(shutil.which(name))}
            text = _SCRIPT.format(name=name, version=self.VERSION, before=self.BEFORE, **paths)
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def taken(self):
        """Return the runs of each program since the last call."""
        runs = Counter(self._log.read_text().split())
        self._log.write_text("")
        return runs
