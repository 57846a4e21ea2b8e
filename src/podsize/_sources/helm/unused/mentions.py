"""Which values a chart's templates could read, under any setting of its switches.

A render shows only what is read with today's values. So it cannot tell a misspelt key from the
key of a component that is switched off. The templates' text can: it names the second one. This
errs on one side only. A mapping that a template hands on whole may have any key read.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from itertools import pairwise
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import dig
from podsize._model.values.keys import Path
from podsize._sources.helm.charts.contents import unpacked
from podsize._sources.helm.rendering import ChartFiles
from podsize._system.files import read_bytes
from podsize._yaml.source import TextFile, parse

_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_MERE_TEST = re.compile(r"\{\{-?\s*(?:else\s+)?if\s+(?:not\s+)?[$\w]*((?:\.\w+)+)\s*-?\}\}")
_CHAIN = re.compile(r"(?:\.\w+)+")
_QUOTED = re.compile(r"[\"`]([\w.-]+)[\"`]")
_READS_ALL = re.compile(
    r"\b(?:range|to[A-Z]\w+)\s+(?:[$\w, ]+:=\s*)?[$.\w]*\.Values(?![.\w])|\.Values\s*\|\s*to[A-Z]"
)
_TOP = "Values"
_LISTS_DEPENDENCIES = "Chart.yaml", "requirements.yaml"


class Mentions:
    """It holds the names that the templates of a chart and of its subcharts use."""

    def __init__(self, files: ChartFiles) -> None:
        self.conditions: dict[str, list[str]] = {}
        """This gives the values that switch a subchart on, by the subchart's key."""
        self._subcharts: set[str] = set()
        self._pairs: set[tuple[str, str]] = set()
        """`.a.b` gives the pair of `a` and `b`."""
        self._handed_on: set[str] = set()
        """These names end a chain, as in `with .Values.a`, or are quoted."""
        self._loose: set[str] = set()
        """These names start a chain, as in `$values.a`, or are quoted."""
        self._own_tops: set[str] = set()
        """These keys stand right below `.Values`, in templates that the top chart may run."""
        self._reads_all = False
        self._add_chart(files, is_subchart=False)

    def with_templates(self, values: Sequence[str]) -> "Mentions":
        """Return a copy that also knows these values, which `tpl` may treat as templates."""
        wider = copy(self)
        for name, held in vars(self).items():
            setattr(wider, name, copy(held))
        for text in values:
            wider._add(text)
        return wider

    def _add(self, text: str, *, is_subchart: bool = False) -> None:
        is_own = not is_subchart or "define" in text
        for action in _ACTION.findall(text):
            for chain in _CHAIN.findall(action):
                steps = chain[1:].split(".")
                self._loose.add(steps[0])
                self._pairs.update(pairs := list(pairwise(steps)))
                self._own_tops.update(key for top, key in pairs if is_own and top == _TOP)
                if not _MERE_TEST.fullmatch(action):
                    self._handed_on.add(steps[-1])
            quoted = {step for each in _QUOTED.findall(action) for step in each.split(".")}
            self._loose |= quoted
            self._handed_on |= quoted
            self._reads_all |= bool(_READS_ALL.search(action))

    def may_read(self, path: Path, *, is_subchart: bool = False) -> bool:
        top = str(path[0])
        if top in self._subcharts and path[1:] and self.may_read(path[1:], is_subchart=True):
            return True
        is_named = (_TOP, top) in self._pairs if is_subchart else top in self._own_tops
        if not (is_named or (_TOP in self._handed_on and top in self._loose)):
            return self._reads_all
        for above, step in pairwise(map(str, path)):
            if above in self._handed_on:
                return True
            if (above, step) not in self._pairs:
                return self._reads_all
        return True

    def _add_chart(self, files: ChartFiles, *, is_subchart: bool) -> None:
        if files.members:
            self._add_files(files.members, is_subchart=is_subchart)
        else:
            with unpacked(files.path) as folder:
                self._add_files(_files_in(folder), is_subchart=is_subchart)
        for each in files.added:
            self._add_chart(each, is_subchart=True)

    def _add_files(self, members: Iterable[tuple[str, str]], *, is_subchart: bool) -> None:
        for name, path in members:
            if name.endswith(".tgz"):
                self._add_chart(ChartFiles(path), is_subchart=True)
            elif os.path.basename(name) in _LISTS_DEPENDENCIES:
                with suppress(PodsizeError):
                    for excerpt in parse(TextFile.decode(name, read_bytes(path))):
                        self._add_names(excerpt.value, is_subchart=is_subchart or "/" in name)
            elif not name.endswith(".md"):
                text = read_bytes(path).decode(errors="replace")
                self._add(text, is_subchart=is_subchart or name.startswith("charts/"))

    def _add_names(self, chart: Any, *, is_subchart: bool) -> None:
        if is_subchart:
            self._subcharts.add(str(dig(chart, ("name",))))
        listed = dig(chart, ("dependencies",))
        for entry in listed if isinstance(listed, list) else ():
            key = str(dig(entry, ("alias",)) or dig(entry, ("name",)))
            self._subcharts.add(key)
            self.conditions[key] = re.findall(r"[^,\s]+", str(dig(entry, ("condition",)) or ""))


def _files_in(folder: str) -> Iterator[tuple[str, str]]:
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            yield os.path.relpath(path, folder), path
