"""Leaving charts and overlays unrendered until their objects are needed.

The tree of sources can be followed without most of its leaves. A source is a leaf if its text names
nothing that an expander follows or looks at, such as an Application or a CustomResourceDefinition.
Any other source is rendered at once. A leaf gets a `StandIn`, until the caller asks for it.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from podsize._environments.contents import Starts
from podsize._environments.render_pool import Reader, ReadResult
from podsize._model.errors import PodsizeError
from podsize._sources.helm.charts.contents import texts_in
from podsize._sources.registry import PACKAGINGS
from podsize._sources.source import SourceRef, StandIn
from podsize._system.checkout import Checkout
from podsize._system.files import read_bytes
from podsize._system.memory import Memory

_LOOKED_FOR = "|".join(each.looks_for for each in PACKAGINGS if each.looks_for)
_WORKLOAD = r"kind\W{1,4}(Deployment|StatefulSet|DaemonSet|Job|CronJob|Rollout)\b"
_HOLDERS = {
    "ConfigMap": r"kind\W{1,4}ConfigMap\b|[cC]onfig[mM]ap[gG]enerator",
    "Secret": r"kind\W{1,4}Secret\b|[sS]ecret[gG]enerator",
}


class SparingReader(Reader):
    """It gives a stand-in for each leaf, and has `reader` read the rest."""

    def __init__(
        self,
        reader: Reader,
        memory: Memory,
        checkout: Checkout,
        is_leaf: Callable[["SparingReader", StandIn], bool] | None = None,
    ) -> None:
        super().__init__()
        self._reader, self._memory, self._checkout = reader, memory, checkout
        self._is_leaf = is_leaf or SparingReader._is_known_leaf
        self._spared: dict[SourceRef, StandIn | None] = {}

    def read(self, refs: Sequence[SourceRef]) -> list[ReadResult]:
        if new := [ref for ref in refs if ref.runs_program and ref not in self._spared]:
            # Looking at a chart may download it.
            for ref, source in zip(new, self._reader.overlapping(self._spare, new), strict=True):
                self._spared.setdefault(ref, source)
        rest = iter(self._reader.read([ref for ref in refs if not self._spared.get(ref)]))
        return [self._spared.get(ref) or next(rest) for ref in refs]

    def parts(self, ref: SourceRef) -> frozenset[str]:
        return self._reader.parts(ref)

    def inputs(self, ref: SourceRef) -> frozenset[str]:
        return self._reader.inputs(ref)

    def render(self, stand_ins: Iterable[StandIn]) -> bool:
        """From now on, give the real sources for these. Return whether any was spared so far."""
        refs = [each.ref for each in stand_ins if self._spared.get(each.ref) is each]
        self._spared |= dict.fromkeys(refs)
        self._reader.read(refs)
        return bool(refs)

    def may_hold_missed(self, starts: Starts) -> Iterator[StandIn]:
        """Yield the stand-ins that may hold a ConfigMap or Secret which was not found."""
        missed = [key for key in starts.missed if not key.group and key.kind in _HOLDERS]
        for source in (s for each in starts.clusters for s in each.stand_ins) if missed else ():
            # A chart's names are templates, but most charts keep to their release's namespace.
            near = (
                key
                for key in missed
                if source.namespace in (None, key.namespace)
                or self.mentions(source, re.escape(key.name))
            )
            if any(self.mentions(source, _HOLDERS[key.kind]) for key in near):
                yield source

    def may_deploy(self, source: StandIn, archives: Collection[str] = ()) -> bool:
        return self.mentions(source, _LOOKED_FOR, archives)

    def mentions(self, source: StandIn, pattern: str, archives: Collection[str] = ()) -> bool:
        """Whether the regular expression matches its settings, its inputs or `archives`."""
        compiled, inputs = re.compile(pattern.encode()), self.inputs(source.ref)

        def is_in(file: str, read: Callable[[str], bytes] = self._content) -> bool:
            return self._memory.once(
                (compiled, file), lambda: any(map(compiled.search, texts_in(file, read(file))))
            )

        in_files = self._memory.once((compiled, inputs), lambda: any(map(is_in, sorted(inputs))))
        is_given = compiled.search(repr(source.settings).encode(errors="replace"))
        return in_files or bool(is_given) or any(is_in(each, read_bytes) for each in archives)

    def _spare(self, ref: SourceRef) -> StandIn | None:
        with suppress(PodsizeError):  # Reading it reports the fault.
            if (source := ref.stand_in()) and self._is_leaf(self, source):
                return source
        return None

    def _is_known_leaf(self, source: StandIn) -> bool:
        """A root that has no pods joins other environments, so a stand-in must not be one."""
        if not source.is_plain:
            return False
        archives = list(source.ref.archives())
        has_pods = source.declared_by or self.mentions(source, _WORKLOAD, archives)
        return bool(has_pods) and not self.may_deploy(source, archives)

    def _content(self, path: str) -> bytes:
        """It raises for a path outside the checkout, whose source is then rendered."""
        return self._checkout.read_bytes(path) if self._checkout.is_file(path) else b""
