"""The layers of a declared release's values, each with the place where the user keeps it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Literal

from msgspec import Struct

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig, named_path, with_trail
from podsize._model.objects.nested import walk
from podsize._model.values.keys import Path
from podsize._sources.declarations.repositories import without_credentials
from podsize._sources.helm.downloads.fetching import RemoteChart
from podsize._sources.provenance import FieldRef, documents_of
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout
from podsize._system.programs import UnavailableError
from podsize._yaml.dumping import dump_documents

POLICY_SUFFIX = ".podsize.yaml"
_STEP = re.compile(r"\[([0-9]{1,4})\]|((?:\\.|[^.\[\\])+)")


class ValuesFile(Struct, frozen=True):
    path: str

    def content(self, options: RenderOptions) -> object:
        if "://" in self.path:
            return None
        return options.memory.renders().digest_of(options.checkout.on_disk(self.path))

    def saved(self, spare: str, options: RenderOptions) -> str:
        """It is absolute, since Helm would wait for standard input at `-`."""
        if "://" not in self.path:
            on_disk = options.checkout.on_disk(self.path)
            if not on_disk.startswith("/proc/"):
                return on_disk
            # Helm does not inherit a shell's pipe, such as that of <(sops -d values.yaml).
            content = options.memory.once(self, lambda: options.checkout.read_bytes(self.path))
            with open(spare, "xb") as stream:
                stream.write(content)
            return spare
        if options.fetch:
            return self.path
        url = without_credentials(self.path).partition("?")[0]
        raise UnavailableError("a values file is remote", "Add --fetch, or commit a copy.", url)

    def holders(self, options: RenderOptions) -> list[FieldRef]:
        def read() -> list[FieldRef]:
            is_file = checkout.is_file(self.path)  # A pipe can be read only once.
            return list(map(FieldRef, documents_of(checkout.read(self.path)))) if is_file else []

        checkout = options.checkout
        return options.memory.shared.once((FieldRef, self, self.content(options)), read)


class InlineValues(Struct, frozen=True):
    """These values stand in a field of a document, as a mapping or as YAML text."""

    holder: FieldRef
    text: str | None = None
    """This is their YAML, if the field holds them in another form, such as base64."""
    is_secret: bool = False
    target: Path = ()
    """If the field holds a single value, this is its path in the values."""

    def content(self, options: RenderOptions) -> object:
        return [self.holder.value if self.text is None else self.text]

    def saved(self, spare: str, options: RenderOptions) -> str:
        values = self.holder.value if self.text is None else self.text
        if not isinstance(values, str | dict | None):
            raise self.holder.problem("the values must be a mapping.")
        with open(spare, "x", encoding="utf-8", errors="replace") as stream:
            stream.write(values if isinstance(values, str) else dump_documents([values or {}]))
        return spare

    def holders(self, options: RenderOptions) -> list[FieldRef]:
        if self.text is not None:
            return []
        is_text = isinstance(self.holder.value, str)
        return list(map(FieldRef, self.holder.embedded())) if is_text else [self.holder]


class Parameter(Struct, frozen=True):
    """It works like `--set NAME=VALUE`. Helm applies these after all other layers."""

    name: str
    value: str
    """Its commas are escaped, unless they part a list. For `set-file` it is a plain path."""
    holder: FieldRef
    flag: Literal["set", "set-string", "set-file", "set-json", "set-literal"] = "set"

    @property
    def path(self) -> Path:
        return set_path(self.name)

    def as_flag(self, checkout: Checkout) -> str:
        value = self.value
        if self.flag == "set-file":
            value = re.sub(r"[\\,]", r"\\\g<0>", checkout.on_disk(value))
        return f"--{self.flag}={self.name}={value}"


Layer = ValuesFile | InlineValues | Parameter


def set_path(text: str) -> Path:
    """Read a name as `--set` does, such as `workers[0].size`."""
    steps = _STEP.findall(text)
    return tuple(int(index) if index else re.sub(r"\\(.)", r"\1", key) for index, key in steps)


def files_in(layers: Iterable[Layer]) -> Iterator[str]:
    """Yield the files that Helm is given, and podsize's files behind ConfigMaps of values."""
    for layer in layers:
        if isinstance(layer, ValuesFile):
            yield layer.path
        elif isinstance(layer, Parameter) and layer.flag == "set-file":
            yield layer.value
        elif file := policy_file_of(layer):
            yield file


def real_paths(paths: Iterable[str], checkout: Checkout) -> set[str]:
    """Paths that lead outside the checkout are left out, as they are never read."""
    return {checkout.real(path) for path in paths if checkout.holds(path)}


def policy_file_of(layer: Layer) -> str | None:
    """Return the file behind a layer, if it has the name of a file of derived values."""
    file = layer.path if isinstance(layer, ValuesFile) else None
    if isinstance(layer, InlineValues) and layer.holder.path[:1] == ("data",):
        # An overlay may have built the ConfigMap, from a manifest or with a generator.
        file = (
            FieldRef(with_trail(layer.holder.document), layer.holder.path).written().document.file
        )
    return file if file and file.endswith(POLICY_SUFFIX) else None


_ByPath = dict[Path, tuple[Any, FieldRef]]


class WrittenValues:
    """It tells which written value a rendered field is likely to come from."""

    def __init__(
        self,
        layers: Sequence[Layer],
        options: RenderOptions,
        defaults: str = "",
        chart: str | RemoteChart = "",
    ) -> None:
        """`defaults` is the chart's values.yaml, if the repository has that."""
        self._layers = [ValuesFile(defaults), *layers] if defaults else layers
        self._options, self.checkout = options, options.checkout
        self.defaults, self.chart = defaults, chart

    def holder_of(self, data: Json, path: Path) -> FieldRef | None:
        """Return the value that equals the field and is named most like it. A tie gives None."""
        value, steps = dig(data, path), named_path(data, path)
        if value in (None, {}) or not path or path[0] == "metadata":
            return None
        words = {*steps, *str(dig(data, ("metadata", "name"))).split("-")}
        scored: dict[Path, tuple[tuple[int, bool], FieldRef]] = {}
        for place, (written, holder) in self._ending_like(steps):
            if written == value or str(written) == str(value):
                is_own = holder.document.file != self.defaults
                scored[place] = (sum(step in words for step in place), is_own), holder
        best = max((score for score, _ in scored.values()), default=None)
        likeliest = [holder for score, holder in scored.values() if score == best]
        return likeliest[0] if len(likeliest) == 1 else None

    @cached_property
    def by_path(self) -> _ByPath:
        """This gives every value by its path, from the last layer that has it."""
        values: _ByPath = {}
        for layer in sorted(self._layers, key=lambda layer: isinstance(layer, Parameter)):
            if isinstance(layer, Parameter):
                values[layer.path or ("",)] = layer.value, layer.holder
                continue
            if isinstance(layer, InlineValues) and layer.target:
                values[layer.target] = layer.holder.value, layer.holder
            with suppress(PodsizeError):
                for top in layer.holders(self._options):
                    values |= self._options.memory.shared.once(top, partial(_below, top))
        return values

    @cached_property
    def by_last_step(self) -> dict[str | int, _ByPath]:
        found: dict[str | int, _ByPath] = defaultdict(dict)
        for path, entry in self.by_path.items():
            found[path[-1]][path] = entry
        return dict(found)

    def _ending_like(self, field: Path) -> Iterator[tuple[Path, tuple[Any, FieldRef]]]:
        names = ("replicas", "replicaCount") if field[-1] == "replicas" else field[-1:]
        has_side = field[-2:-1] in (("requests",), ("limits",))
        for place, entry in (e for name in names for e in self.by_last_step.get(name, {}).items()):
            if not has_side or place[-2:] == field[-2:]:
                yield place, entry


def _below(top: FieldRef) -> _ByPath:
    document, start = top.document, top.path
    return {path: (each, FieldRef(document, start + path)) for path, each in walk(top.value)}
