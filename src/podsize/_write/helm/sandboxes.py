"""Rendering a release with other values, without touching the user's files."""

import base64
import json
import os
import shutil
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from podsize._engine.layers import Identity, by_identity
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.values.keys import Path
from podsize._sources.helm.chart import Chart
from podsize._sources.helm.release import ValuesSource
from podsize._sources.helm.rendering import VALUES_TEMPLATE, VALUES_TEMPLATE_TEXT


class ChartSandbox:
    """A scratch copy of a chart."""

    def __init__(self, chart: Chart, scratch: str) -> None:
        self.chart, self.declared = chart, chart.declared
        self._scratch = scratch
        self._copy = os.path.join(scratch, "chart")
        hidden = shutil.ignore_patterns(".git", ".venv", os.path.basename(scratch))
        shutil.copytree(chart.folder, self._copy, ignore=hidden, copy_function=_copy_if_readable)
        for folder, _, _ in os.walk(self._copy):
            os.chmod(folder, 0o700)
        self._files = list(chart.values.files)
        self.values = self._computed_values()

    def _computed_values(self) -> Json:
        template = self._save(f"chart/templates/{VALUES_TEMPLATE}", VALUES_TEMPLATE_TEXT.encode())
        rendered = self.render({}).values()
        os.remove(template)
        return _shown_values(rendered, self.chart.folder)

    def _save(self, name: str, content: bytes) -> str:
        path = os.path.join(self._scratch, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as stream:
            stream.write(content)
        return path

    def has_default(self, path: Path) -> bool:
        return bool(self._files)

    def replace_target(self, content: bytes) -> None:
        if self._files:
            self._files[-1] = self._save("target.yaml", content)
        else:
            self._save("chart/values.yaml", content)

    def render(self, extra: Json, *, is_probe: bool = False) -> dict[Identity, Json]:
        last = self._save("extra.json", json.dumps(extra, ensure_ascii=False).encode())
        memory = self.chart.release.memory.fresh()
        self.chart.release = replace(self.chart.release, memory=memory)
        return self.chart.render([*self._files, last], self._copy)


def _copy_if_readable(source: str, target: str) -> None:
    """Helm has rendered the chart, so its .helmignore hides whatever cannot be read."""
    if os.path.isfile(source) and os.access(source, os.R_OK):
        shutil.copyfile(source, target)


class ReleaseSandbox:
    """A release that an object or a helmfile declares."""

    def __init__(self, source: ValuesSource) -> None:
        self._source, self._release = source, source.release.without_policy_layer()
        self.declared = source.declared

    @cached_property
    def values(self) -> Json:
        shown = replace(self._release, shows_values=True).documents()
        return _shown_values((each.data for each in shown), self._source.path)

    def keep(self, extra: Json) -> None:
        """Have these values in every later render."""
        self._release = self._release.with_values(extra)

    def has_default(self, path: Path) -> bool:
        return self._defaults is None or dig(self._defaults, path) is not None

    @cached_property
    def _defaults(self) -> Json | None:
        """None if the chart cannot be rendered with its own values alone."""
        bare = self._source.release.without(self._source.release.layers)
        try:
            shown = replace(bare, shows_values=True, checks_schema=False).documents()
        except PodsizeError:
            return None
        return _shown_values((each.data for each in shown), self._source.path)

    def render(self, extra: Json, *, is_probe: bool = False) -> dict[Identity, Json]:
        release = self._release.with_values(extra)
        release = replace(release, checks_schema=False) if is_probe else release
        return by_identity(each.data for each in release.documents())


def _shown_values(rendered: Iterable[Json], chart: str) -> Json:
    for data in (data for data in rendered if data["kind"] == "PodsizeValues"):
        return dict(json.loads(base64.b64decode(data["json"])))
    raise PodsizeError(f"{chart}: its .helmignore keeps podsize from probing it.")
