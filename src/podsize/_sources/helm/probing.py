"""Finding the value behind a rendered field, by rendering with values that give themselves away.

A template can do anything with a value, so podsize never reads one. It copies the chart, and
renders it with each candidate value set to a number of its own, in the form that the field
expects: `7310004m` for a CPU request, or the key `podsize-7310005` in a node selector. A field
that comes out holding one of these numbers is fed by the value that had it. One render tries
many candidates. They come in four rounds, the likeliest first, until every field is traced:
values named like the field, values equal to it, empty mappings, and values that values.yaml does
not list. If a candidate breaks the chart or its schema, the batch is halved and each half is
tried, up to 80 renders in all. A trace shows that a value reaches a field, not that it reaches no
other, so `writing.py` renders the real values again and compares every size.
"""

import base64
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from podsize._engine.layers import Identity, is_amount
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Draft
from podsize._model.objects.pod import SIDES
from podsize._model.policy.spec import PLACEMENT_FIELDS
from podsize._model.values.keys import Path
from podsize._policy.receipts import same_value
from podsize._sources.helm.chart import Chart
from podsize._sources.programs import BuildError

WHOLE_FIELDS = (*PLACEMENT_FIELDS, "annotations")
"""Fields that a chart takes from one value, with all that is in them."""

_MOST_RENDERS = 80
_FIRST_TOKEN = 7_310_000
_TOKEN = re.compile(r"(731\d{4})(?:m|Mi)?")
_VALUES_TEMPLATE = "apiVersion: v1\nkind: PodsizeValues\njson: {{ toJson .Values | b64enc }}\n"
_COMPONENT_KEYS = {"image", "replicas", "replicaCount", "enabled"}


class RenderedField(NamedTuple):
    """A field of a rendered object."""

    identity: Identity
    path: Path


_Probe = list[tuple[Path, str]]
"""Values to try together, each with the name of the resource or field that it should look like."""


class ChartSandbox:
    """A scratch copy of a chart."""

    def __init__(self, chart: Chart, scratch: str) -> None:
        self.chart = chart
        self._scratch = scratch
        self._copy = os.path.join(scratch, "chart")
        hidden = shutil.ignore_patterns(".git", ".venv", os.path.basename(scratch))
        shutil.copytree(chart.folder, self._copy, ignore=hidden, copy_function=_copy_if_readable)
        for folder, _, _ in os.walk(self._copy):
            os.chmod(folder, 0o700)
        self._files = list(chart.values.files)
        self.values = self._computed_values()
        """What the templates see, with subcharts' defaults and `--set`."""

    def _computed_values(self) -> Json:
        template = self._save("chart/templates/podsize-values.yaml", _VALUES_TEMPLATE.encode())
        rendered = self.render({}).values()
        os.remove(template)
        for data in (data for data in rendered if data["kind"] == "PodsizeValues"):
            return dict(json.loads(base64.b64decode(data["json"])))
        raise PodsizeError(f"{self.chart.folder}: its .helmignore keeps podsize from probing it.")

    def _save(self, name: str, content: bytes) -> str:
        path = os.path.join(self._scratch, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as stream:
            stream.write(content)
        return path

    def replace_target(self, content: bytes) -> None:
        if self._files:
            self._files[-1] = self._save("target.yaml", content)
        else:
            self._save("chart/values.yaml", content)

    def render(self, extra: Json) -> dict[Identity, Json]:
        last = self._save("extra.json", json.dumps(extra, ensure_ascii=False).encode())
        return self.chart.render([*self._files, last], self._copy)


def _copy_if_readable(source: str, target: str) -> None:
    """Helm has rendered the chart, so its .helmignore hides whatever cannot be read."""
    if os.path.isfile(source) and os.access(source, os.R_OK):
        shutil.copyfile(source, target)


def put(draft: Draft, computed: Json, path: Path, value: Any) -> None:
    """Set a value in a values file. Helm replaces lists whole, so one on the way is copied in."""
    for depth, step in enumerate(path):
        if isinstance(step, int) and not isinstance(dig(draft.data, path[:depth]), list):
            draft.set(path[:depth], dig(computed, path[:depth]))
    draft.set(path, value)


def find_values(sandbox: ChartSandbox, slots: Iterable[RenderedField]) -> dict[RenderedField, Path]:
    """The values path of each slot that has one. Likely places are tried first."""
    search = _Search(sandbox, slots)
    for propose in (search.by_name, search.by_content, search.in_empty_maps, search.unlisted):
        if search.open:
            search.try_all(list(propose()))
    return search.found


class _Search:
    def __init__(self, sandbox: ChartSandbox, slots: Iterable[RenderedField]) -> None:
        self.open = list(dict.fromkeys(slots))
        self.found: dict[RenderedField, Path] = {}
        self._sandbox = sandbox
        self._places = list(_walk(sandbox.values, ()))
        self._renders = 0

    def _block(self, path: Path) -> _Probe:
        amounts = {slot.path[-2:] for slot in self.open if is_amount(slot.path)}
        return [((*path, *amount), str(amount[1])) for amount in sorted(amounts)]

    def _fields(self) -> list[str]:
        return [f for f in WHOLE_FIELDS if any(slot.path[-1] == f for slot in self.open)]

    def by_name(self) -> Iterator[_Probe]:
        fields = self._fields()
        for path, value in self._places:
            name = str(path[-1]).lower()
            has_sides = isinstance(value, dict) and not value.keys().isdisjoint(SIDES)
            if has_sides or ("resources" in name and value in (None, {})):
                yield self._block(path)
            for field in fields:
                if name.endswith(field.lower()) and _can_hold(value, field):
                    yield [(path, field)]

    def by_content(self) -> Iterator[_Probe]:
        """Single values that equal a slot's, or are blank and named after its resource."""
        declared = self._sandbox.chart.declared
        singles = [slot for slot in self.open if slot.path[-1] not in WHOLE_FIELDS]
        fields = [(slot.path, dig(declared[slot.identity], slot.path)) for slot in singles]
        for path, value in self._places:
            if isinstance(value, dict | list | bool):
                continue
            for field, current in fields:
                is_blank = value in (None, "")
                if _named_after(path, field) if is_blank else same_value(field, value, current):
                    yield [(path, str(field[-1]))]
                    break

    def in_empty_maps(self) -> Iterator[_Probe]:
        for path in (path for path, value in self._places if value == {}):
            block = self._block(path)
            resources = sorted({name for _, name in block})
            yield [*block, *(((*path, name), name) for name in resources)]

    def unlisted(self) -> Iterator[_Probe]:
        """Templates also read values that values.yaml does not mention."""
        for path, value in [((), self._sandbox.values), *self._places]:
            if isinstance(value, dict) and (len(path) < 2 or value.keys() & _COMPONENT_KEYS):
                if not value.get("resources"):
                    yield self._block((*path, "resources"))
                for field in self._fields():
                    name = "podAnnotations" if field == "annotations" else field
                    if not value.get(name):
                        yield [((*path, name), field)]

    def try_all(self, probes: Sequence[_Probe]) -> None:
        """A probe may break the chart or its schema. Halving finds the ones that do not."""
        probes = [probe for probe in probes if probe]
        if not probes or not self.open or self._renders >= _MOST_RENDERS:
            return
        self._renders += 1
        tried = list(dict(entry for probe in probes for entry in probe).items())
        draft = Draft({})
        for number, (path, name) in enumerate(tried, _FIRST_TOKEN):
            put(draft, self._sandbox.values, path, _disguised(number, name))
        try:
            self._trace(self._sandbox.render(draft.data), [path for path, _ in tried])
        except BuildError:
            if len(probes) > 1:
                self.try_all(probes[: len(probes) // 2])
                self.try_all(probes[len(probes) // 2 :])

    def _trace(self, rendered: dict[Identity, Json], paths: list[Path]) -> None:
        for slot in self.open:
            value = dig(rendered.get(slot.identity), slot.path)
            if slot.path[-1] in WHOLE_FIELDS:
                numbers = re.findall(r'"podsize-(731\d{4})"', json.dumps(value))
            else:
                numbers = [match[1]] if (match := _TOKEN.fullmatch(_spelt(value))) else []
            reaching = [paths[i] for n in numbers if (i := int(n) - _FIRST_TOKEN) < len(paths)]
            if reaching:
                self.found[slot] = max(reaching, key=_specificity)
        self.open = [slot for slot in self.open if slot not in self.found]


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    for step, child in entries:
        yield (*path, step), child
        if isinstance(child, dict | list):
            yield from _walk(child, (*path, step))


def _named_after(path: Path, field: Path) -> bool:
    """Three letters, so that `memLimit` counts for memory."""
    return is_amount(field) and str(field[-1])[:3] in str(path[-2:]).lower()


def _can_hold(value: Any, field: str) -> bool:
    return value is None or type(value) is type(_disguised(0, field))


def _disguised(number: int, name: str) -> Any:
    """A number in the form that the field or resource of this name has."""
    word = f"podsize-{number}"
    term = {"weight": 1, "preference": {"matchExpressions": [{"key": word, "operator": "Exists"}]}}
    forms: Json = {
        "cpu": f"{number}m",
        "memory": f"{number}Mi",
        "ephemeral-storage": f"{number}Mi",
        "nodeSelector": {word: "probe"},
        "annotations": {word: "probe"},
        "tolerations": [{"key": word, "operator": "Exists"}],
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [term]}},
        "priorityClassName": word,
        "runtimeClassName": word,
    }
    return forms.get(name, number)


def _spelt(value: Any) -> str:
    """Helm prints a large number as 7.31e+06."""
    return str(int(value) if isinstance(value, float) else value)


def _specificity(path: Path) -> tuple[bool, bool, int]:
    """Where a chart merges several values, the component's own is the one to write."""
    return "global" not in path, "pod" in str(path[-1]).lower(), len(path)
