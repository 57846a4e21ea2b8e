"""The memory that a container's settings allow its runtime: a JVM, Go, Node.js or Redis."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from podsize._model.findings.codes import Mistake
from podsize._model.objects.document import dig
from podsize._model.objects.fields import Reporter
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import Container, Pod
from podsize._model.values.amounts import MEMORY, WHOLE, human_amount

ConfigMaps = Mapping[str, object]
"""The `data` of each ConfigMap in one namespace."""


class Runtime(Struct, frozen=True):
    setting: str
    """The setting as a message names it."""
    pattern: str
    """The pattern's two groups are the number and the unit."""
    units: Mapping[str, int]
    headroom: int
    """The percentage that the process needs beside the memory that the setting bounds."""
    in_files: bool = False
    """Whether a mounted ConfigMap is searched too."""


_JVM = Runtime(
    "the JVM's -Xmx",
    r"(?<![\w-])(?:-Xmx|-XX:MaxHeapSize=)([0-9]{1,18})([kmgtKMGT]?)\b",
    {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40},
    25,
)
_INITIAL = replace(
    _JVM,
    setting="the JVM's -Xms",
    pattern=r"(?<![\w-])(?:-Xms|-XX:InitialHeapSize=)([0-9]{1,18})([kmgtKMGT]?)\b",
)
RUNTIMES = (
    _JVM,
    Runtime(
        "GOMEMLIMIT",
        r"(?<!\w)GOMEMLIMIT=[\"']?([0-9]{1,18})((?:[KMGT]i)?B|)\b",
        {"": 1, "b": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40},
        10,
    ),
    Runtime(
        "Node.js' --max-old-space-size",
        r"--max[-_]old[-_]space[-_]size[= ]([0-9]{1,12})()\b",
        {"": 2**20},
        25,
    ),
    Runtime(
        "Redis' maxmemory",
        r"(?m)(?:--|^[ \t]*)maxmemory[= \t]+[\"']?([0-9]{1,18})([kmgKMG]?[bB]?)\b",
        {"": 1, "b": 1, "k": 10**3, "m": 10**6, "g": 10**9, "kb": 2**10, "mb": 2**20, "gb": 2**30},
        25,
        in_files=True,
    ),
)

_SHARE = r"-XX:{}RAMPercentage=([0-9]{{1,3}}(?:\.[0-9]{{1,9}})?)"
_SOURCES = frozenset(("command", "args", "env", "envFrom", "volumeMounts"))
_HINTS = ("-Xm", "-XX:", "GOMEMLIMIT", "space-size", "space_size", "maxmemory")
_VARIABLE = r"\$[({]?(\w+)[)}]?"
"""This matches a variable that Kubernetes or a shell would expand."""
_MOST_EXPANDED = 2**20


class Heap(Struct, frozen=True):
    """Either `size` or `share` is set."""

    setting: str
    headroom: int
    size: int = 0
    share: Fraction = Fraction(0)
    """The heap's share of the memory limit."""
    is_pre_touched: bool = False
    """Whether a share of the limit is resident from the start, needed or not."""


_BY_NAME = {
    "elasticsearch": Heap(
        "Elasticsearch's automatic sizing", _JVM.headroom, 0, Fraction(1, 2), is_pre_touched=True
    )
}
"""Containers whose program sizes its own heap by the limit, unless a setting says otherwise."""


def config_maps_in(manifests: Iterable[Manifest]) -> dict[str, dict[str, object]]:
    """Return the ConfigMaps of each namespace."""
    found: dict[str, dict[str, object]] = {}
    for manifest in manifests:
        if manifest.key.kind == "ConfigMap" and not manifest.key.group:
            data = manifest.data.get("data")
            found.setdefault(manifest.key.namespace, {})[manifest.key.name] = data
    return found


def heap_of(container: Container, pod: Pod, config_maps: ConfigMaps) -> Heap | None:
    """Find the heap that a container's command, variables or mounted files allow.

    The last setting in each of them counts. Nothing tells which is used, so the largest wins.
    """
    fields = container.fields
    variables = _environment(fields, config_maps)
    words = [*_listed(fields, "command"), *_listed(fields, "args")]
    texts = [" ".join(map(str, words)), *map("=".join, variables.items())]
    files = list(_mounted(fields, pod, config_maps)) if config_maps else []
    # Most containers set none, which one search shows.
    if not may_set_heap(" ".join(texts + files)):
        return _BY_NAME.get(container.name)
    texts = _expanded(texts, variables)
    sizes = [(_size(each, texts + files if each.in_files else texts), each) for each in RUNTIMES]
    size, runtime = max(sizes, key=lambda pair: pair[0])
    if size:
        return Heap(runtime.setting, runtime.headroom, size)
    most, initial = (_share(name, texts) for name in ("Max", "Initial"))
    is_pre_touched = bool(initial) and any("-XX:+AlwaysPreTouch" in text for text in texts)
    if not (most or is_pre_touched):
        size = _size(_INITIAL, texts)
        return Heap(_INITIAL.setting, _JVM.headroom, size) if size else _BY_NAME.get(container.name)
    setting = f"the JVM's {'Max' if most >= initial else 'Initial'}RAMPercentage"
    return Heap(setting, _JVM.headroom, 0, max(most, initial), is_pre_touched)


def report_heaps(pod: Pod, config_maps: ConfigMaps, reporter: Reporter) -> None:
    """`pod` is as admitted."""
    for container in pod.containers:
        limit = container.limits.get(MEMORY, 0)
        if limit <= 0 or _SOURCES.isdisjoint(container.fields):
            continue
        heap = heap_of(container, pod, config_maps)
        if heap and heap.size > limit:
            reporter.report(
                Mistake.HEAP_OVER_LIMIT,
                container.path_of("limits", MEMORY),
                f"{container} has a memory limit of {human_amount(MEMORY, limit)}, and "
                f"{heap.setting} allows it {human_amount(MEMORY, heap.size)}. It is killed before "
                "it gets there. Raise the limit, or lower the setting.",
            )


def may_set_heap(text: str) -> bool:
    return any(map(text.__contains__, _HINTS))


def _expanded(texts: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """Expand the variables, unless the texts would pass the limit. Their values are read anyway."""
    names = (name for text in texts for name in re.findall(_VARIABLE, text))
    if sum(len(variables.get(name, "")) for name in names) > _MOST_EXPANDED:
        return list(texts)
    return [re.sub(_VARIABLE, lambda name: variables.get(name[1], name[0]), t) for t in texts]


def _size(runtime: Runtime, texts: Sequence[str]) -> int:
    last = (found[-1] for text in texts if (found := re.findall(runtime.pattern, text)))
    return WHOLE * max((int(n) * runtime.units[unit.lower()] for n, unit in last), default=0)


def _share(name: str, texts: Sequence[str]) -> Fraction:
    last = (found[-1] for text in texts if (found := re.findall(_SHARE.format(name), text)))
    return min(max(map(Fraction, last), default=Fraction(0)) / 100, Fraction(1))


def _listed(fields: Mapping[str, Any], key: str) -> list[object]:
    value = fields.get(key)
    return value if isinstance(value, list) else []


def _data(config_maps: ConfigMaps, reference: object) -> dict[str, object]:
    data = config_maps.get(str(dig(reference, ("name",))))
    return data if isinstance(data, dict) else {}


def _environment(fields: Mapping[str, Any], config_maps: ConfigMaps) -> dict[str, str]:
    """Return each variable's value. A later one replaces an earlier one."""
    variables = {}
    for source in _listed(fields, "envFrom") if config_maps else ():
        data, prefix = _data(config_maps, dig(source, ("configMapRef",))), dig(source, ("prefix",))
        variables.update({f"{prefix or ''}{name}": str(value) for name, value in data.items()})
    for variable in _listed(fields, "env"):
        if isinstance(variable, dict):
            value = variable.get("value")
            if value is None and (source := dig(variable, ("valueFrom", "configMapKeyRef"))):
                value = _data(config_maps, source).get(str(dig(source, ("key",))))
            variables[str(variable.get("name"))] = "" if value is None else str(value)
    return variables


def _mounted(fields: Mapping[str, Any], pod: Pod, config_maps: ConfigMaps) -> Iterator[str]:
    names = [dig(mount, ("name",)) for mount in _listed(fields, "volumeMounts")]
    for volume in _listed(pod.spec, "volumes") if names else ():
        if dig(volume, ("name",)) in names:
            data = _data(config_maps, dig(volume, ("configMap",)))
            yield from (str(text) for name, text in data.items() if str(name).endswith(".conf"))
