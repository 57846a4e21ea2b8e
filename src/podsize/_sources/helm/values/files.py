"""Which files in or near a chart are its values for an environment.

A file counts by its content: most of its keys must be ones that the chart has or that its templates
read. Its name is what is left of its path without the chart's name and words such as `values`, so
`values-prod.yaml`, `env/prod.yaml` and `prod/values.yaml` are all `prod`. A file with nothing left,
or one called `common`, lies under its siblings.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.values.environment_names import PARENTS, STAGES, is_common, words_of
from podsize._sources.helm.values.layers import POLICY_SUFFIX
from podsize._system.checkout import Checkout
from podsize._yaml.source import parse

_FILLERS = PARENTS | frozenset(
    """chart charts conf config configs default defaults deploy deployment deployments environment
    global helm image images k8s kube kubernetes override overrides resources secret secrets value
    values vars version versions""".split()  # noqa: SIM905
)
_SAMPLES = frozenset(
    """ci dist doc docs e2e example examples fixture fixtures lint sample samples schema template
    templates testdata tests tmpl tpl unittest unittests""".split()  # noqa: SIM905
)
_CHARTS_OWN = frozenset(("Chart.yaml", "values.yaml", "charts", "crds", "files", "templates"))
_VALUE = re.compile(r"\.Values(?:\.|\)?\s+\")([\w-]+)")
_MOST_DEPTH = 4


class ChartEnvironment(NamedTuple):
    name: str
    chart: str
    values: tuple[str, ...]
    """They are in rising precedence. The last belongs to this environment alone."""


def chart_environments(
    folders: Sequence[str],
    nearby: Sequence[str],
    checkout: Checkout,
    is_skipped: Callable[[str], bool] = lambda path: False,
) -> Iterator[ChartEnvironment]:
    """`nearby` are files outside the charts. Each goes to the one chart that it suits best."""
    charts = [_Chart(folder, checkout) for folder in folders]
    files = {c: [f for f in c.own_files() if not is_skipped(f) and c.takes(f)] for c in charts}
    # Outside a chart, any program's settings may lie. So a name must speak for a file too: its own,
    # or that of a values file beside it.
    nearby = list(filter(_is_yaml, nearby if charts else ()))
    likely = (file for file in nearby if {"values", *STAGES, *PARENTS} & set(words_of(file)))
    owners = {file: _owner(file, charts, checkout) for file in likely}
    beside = {os.path.dirname(file) for file, owner in owners.items() if owner} - {""}
    for file in nearby:
        if file not in owners and os.path.dirname(file) in beside:
            owners[file] = _owner(file, charts, checkout)
        if owner := owners.get(file):
            files[owner].append(file)
    for chart, own in files.items():
        yield from _layered(chart, own)


class _Chart:
    def __init__(self, folder: str, checkout: Checkout) -> None:
        self.folder, self._checkout = folder, checkout

    @cached_property
    def _declaration(self) -> Mapping[Any, Any]:
        return _mapping_in(os.path.join(self.folder, "Chart.yaml"), self._checkout) or {}

    @cached_property
    def names(self) -> list[str]:
        own = os.path.basename(os.path.abspath(self.folder)), self._declaration.get("name")
        names = {name.lower() for name in own if isinstance(name, str) and name}
        return sorted(names - _FILLERS - STAGES, key=lambda name: (-len(name), name))

    @cached_property
    def _defaults(self) -> Mapping[Any, Any]:
        return _mapping_in(os.path.join(self.folder, "values.yaml"), self._checkout) or {}

    @cached_property
    def _keys(self) -> set[object]:
        keys: set[object] = {"global", *self._defaults}
        listed = self._declaration.get("dependencies")
        for each in listed if isinstance(listed, list) else ():
            keys.add(str(each.get("alias") or each.get("name")) if isinstance(each, dict) else "")
        try:
            keys.update(self._checkout.glob("*", os.path.join(self.folder, "charts")))
            for file in self._checkout.files_below(os.path.join(self.folder, "templates")):
                keys.update(_VALUE.findall(self._checkout.read_bytes(file).decode("latin-1")))
        except PodsizeError:  # Rendering reports it.
            pass
        return keys

    def own_files(self, below: tuple[str, ...] = ()) -> Iterator[str]:
        checkout, folder = self._checkout, os.path.join(self.folder, *below)
        names = checkout.names_in(folder)
        if below and {"Chart.yaml", "kustomization.yaml"} & set(names):
            return
        for name in names:
            path = os.path.join(*below, name) if self.folder == "." else os.path.join(folder, name)
            if name[0] == "." or (not below and name in _CHARTS_OWN) or not checkout.holds(path):
                continue
            if _is_yaml(name):
                yield path
            elif len(below) < _MOST_DEPTH and checkout.is_folder(path):
                yield from self.own_files((*below, name))

    def steps_to(self, file: str) -> list[str]:
        """Return the path from the folder that holds both chart and file, without the extension."""
        steps = os.path.relpath(os.path.splitext(file)[0], self.folder).split(os.sep)
        return [step for step in steps if step != ".."]

    def is_named_in(self, file: str) -> bool:
        words = f"-{'-'.join(words_of('/'.join(self.steps_to(file))))}-"
        return any(f"-{'-'.join(words_of(name))}-" in words for name in self.names)

    def name_of(self, file: str) -> tuple[str, ...]:
        names = []
        for step in self.steps_to(file):
            for name in self.names:
                step = re.sub(rf"(?i)(?<![^-._]){re.escape(name)}(?![^-._])", "", step)
            parts = re.findall(r"([-._]?)([^-._]+)", step)
            kept = "".join(mark + word for mark, word in parts if word.lower() not in _FILLERS)
            names += [kept.lstrip("-._")] if kept and not is_common(kept) else []
        return tuple(names)

    def takes(self, file: str) -> bool:
        return self.share_of(file, _mapping_in(file, self._checkout)) > 0

    def share_of(self, file: str, values: Mapping[Any, Any] | None) -> float:
        """Return the share of the file's keys that are the chart's, or 0 if it holds no values."""
        steps = self.steps_to(file)
        words = set(words_of("/".join(steps)))
        is_test = "test" in steps[:-1] and not {"values", *PARENTS} & {steps[0], steps[-1]}
        if is_test or words & _SAMPLES - {w for name in self.names for w in words_of(name)}:
            return 0
        is_called_so = "values" in words and bool(words & (STAGES | PARENTS))
        if not values:
            # An environment may need no overrides, and a file that Helm refuses must be told of.
            return float(is_called_so and set(self.name_of(file)) <= STAGES)
        if _is_other_document(values):
            return 0
        share = sum(self._has(key, value) for key, value in values.items()) / len(values)
        is_own = is_called_so and set(self.name_of(file)) <= STAGES
        return share if share > 0.5 or is_own or (share == 0.5 and "values" in words) else 0

    def _has(self, key: object, value: object) -> bool:
        default = self._defaults.get(key)
        clashes = default and value and isinstance(default, dict) != isinstance(value, dict)
        return key in self._keys and not clashes


def _is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml")) and not path.endswith(POLICY_SUFFIX)


def _mapping_in(file: str, checkout: Checkout) -> Mapping[Any, Any] | None:
    try:
        excerpts = parse(checkout.read(file)) if checkout.is_file(file) else ()
    except PodsizeError:
        return None
    return excerpts[0].value if excerpts and isinstance(excerpts[0].value, dict) else None


def _is_other_document(values: Mapping[Any, Any]) -> bool:
    """Whether it is a manifest, a schema or an encrypted file."""
    is_schema = "$schema" in values or (values.get("type") == "object" and "properties" in values)
    return is_schema or "sops" in values or {"apiVersion", "kind"} <= values.keys()


def _owner(file: str, charts: Sequence[_Chart], checkout: Checkout) -> _Chart | None:
    ranks: dict[_Chart, tuple[bool, int, float]] = {}
    values = _mapping_in(file, checkout)
    for chart in charts if values else ():
        way = os.path.relpath(file, chart.folder).split(os.sep)
        is_named, distance = chart.is_named_in(file), way.count("..")
        is_near = is_named or (distance <= 2 and len(way) - distance <= _MOST_DEPTH)
        if is_near and (share := chart.share_of(file, values)) >= 0.5:
            ranks[chart] = is_named, -distance, share
    best = [chart for chart, rank in ranks.items() if rank == max(ranks.values())]
    return best[0] if len(best) == 1 else None


def _layered(chart: _Chart, files: Sequence[str]) -> Iterator[ChartEnvironment]:
    names = {file: chart.name_of(file) for file in files}
    # Alone, values-test.yaml is there to test the chart.
    if set(names.values()) <= {("test",), ("testing",)}:
        return

    def lies_under(file: str, other: str) -> bool:
        folder, name = os.path.dirname(file), names[file]
        is_above = not os.path.relpath(other, folder or ".").startswith("..")
        return names[other][: len(name)] == name and (is_above or bool(name))

    def order(file: str) -> tuple[object, ...]:
        return len(names[file]), file.count(os.sep), "values" not in os.path.basename(file), file

    # Secrets only come on top of other values.
    plain = (file for file in files if not {"secret", "secrets"} & set(words_of(file)))
    for name in dict.fromkeys(names[file] for file in plain):
        last = max((file for file in files if names[file] == name), key=order)
        is_common_file = any(names[f] != name and lies_under(last, f) for f in files)
        if not is_common_file and (name or set(names.values()) == {()}):
            values = sorted((file for file in files if lies_under(file, last)), key=order)
            text = "/".join(name or chart.steps_to(last))
            yield ChartEnvironment(text, chart.folder, tuple(values))
