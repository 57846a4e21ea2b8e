"""The objects that admission consults: LimitRanges, RuntimeClasses and PriorityClasses."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from msgspec import Struct, field

from podsize._admission.limit_ranges import Bounds, read_limit_range
from podsize._model.findings.codes import Refusal
from podsize._model.findings.finding import Finding
from podsize._model.objects.document import Json
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.pod import SIDES, Resources
from podsize._model.objects.resources import read_amounts
from podsize._model.values.amounts import Amounts, format_amount
from podsize._model.values.quantity import Quantity
from podsize._model.values.versions import DEFAULT_VERSION, KubeVersion

_SYSTEM_PRIORITIES = {
    "system-cluster-critical": 2_000_000_000,
    "system-node-critical": 2_000_001_000,
}


class RuntimeClass(Struct, frozen=True):
    overhead: Amounts | None
    copyable: bool
    """False if the overhead is finer than a thousandth: a pod's own is rounded and never equal."""
    node_selector: Mapping[str, str]
    tolerations: Sequence[Json]


class Rules(Struct, frozen=True):
    """What admission enforces in one namespace."""

    bounds: Sequence[Bounds] = ()
    defaults: Resources = Resources({}, {})
    runtime_classes: Mapping[str, RuntimeClass] = {}
    priorities: Mapping[str, int] = field(default_factory=_SYSTEM_PRIORITIES.copy)
    default_priority_class: str = ""
    fully_known: frozenset[str] = frozenset()
    """The class kinds of which every object was given, so that a missing one is an error."""
    version: KubeVersion = DEFAULT_VERSION


class AdmissionRules:
    """The rules of every namespace."""

    def __init__(
        self,
        manifests: Iterable[Manifest],
        fully_known: Iterable[str] = (),
        version: KubeVersion = DEFAULT_VERSION,
    ) -> None:
        self._version = version
        self.findings: list[Finding] = []
        self._bounds: dict[str, list[Bounds]] = {}
        self._runtime_classes: dict[str, RuntimeClass] = {}
        self._priorities = dict(_SYSTEM_PRIORITIES)
        self._global_defaults: list[str] = []
        self._fully_known = frozenset(fully_known)
        self._by_namespace: dict[str, Rules] = {}
        readers = {
            ("", "LimitRange"): self._add_limit_range,
            ("node.k8s.io", "RuntimeClass"): self._add_runtime_class,
            ("scheduling.k8s.io", "PriorityClass"): self._add_priority_class,
        }
        for manifest in sorted((m for m in manifests if m.key[:2] in readers), key=lambda m: m.key):
            root = manifest.root()
            readers[manifest.key[:2]](manifest, root)
            self.findings += root.reporter.findings

    def of(self, namespace: str) -> Rules:
        if namespace not in self._by_namespace:
            bounds = self._bounds.get(namespace, [])
            defaults = (
                {r: n for entry in reversed(bounds) for r, n in entry.defaults.side(side).items()}
                for side in SIDES
            )
            self._by_namespace[namespace] = Rules(
                bounds,
                Resources(*defaults),
                self._runtime_classes,
                self._priorities,
                min(self._global_defaults, key=self._priorities.__getitem__, default=""),
                self._fully_known,
                self._version,
            )
        return self._by_namespace[namespace]

    def _add_limit_range(self, manifest: Manifest, root: Field) -> None:
        earlier = self._bounds.setdefault(manifest.key.namespace, [])
        entries = read_limit_range(manifest.key.name, root)
        for first, second, side in product(earlier, entries, SIDES):
            for resource, amount in first.defaults.side(side).items():
                if second.defaults.side(side).get(resource, amount) != amount:
                    root.report(
                        Refusal.AMBIGUOUS_DEFAULT,
                        f"its default {resource} {side[:-1]} differs from that of LimitRange "
                        f"{first.name}, and Kubernetes picks either at random. This plan assumes "
                        f"{format_amount(resource, amount)}. Keep defaults in one LimitRange.",
                    )
        earlier += entries

    def _add_runtime_class(self, manifest: Manifest, root: Field) -> None:
        fixed, scheduling = root["overhead"]["podFixed"], root["scheduling"]
        overhead = read_amounts(fixed)
        self._runtime_classes[manifest.key.name] = RuntimeClass(
            overhead if root["overhead"] else None,
            all(Quantity(fixed.value[r] or 0).value * 1000 == n for r, n in overhead.items()),
            scheduling["nodeSelector"].texts(),
            [item.mapping() for item in scheduling["tolerations"].items()],
        )

    def _add_priority_class(self, manifest: Manifest, root: Field) -> None:
        self._priorities[manifest.key.name] = root["value"].integer(0)
        if root["globalDefault"].flag():
            self._global_defaults.append(manifest.key.name)
