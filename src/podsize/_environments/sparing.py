"""Telling from its text what a chart or an overlay may hold, so that it can stay unrendered.

The tree of sources can be followed without most of its leaves. A source is a leaf if its text names
nothing that an expander follows or looks at, such as an Application or a CustomResourceDefinition.
Any other source is rendered at once. A leaf gets a `StandIn`, until the caller asks for it.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from podsize._environments.contents import Starts
from podsize._environments.reading import Search
from podsize._kinds.in_text import may_hold_uncounted
from podsize._sources.helm.charts.contents import texts_in
from podsize._sources.registry import PACKAGINGS
from podsize._sources.source import StandIn
from podsize._system.files import read_bytes

_LOOKED_FOR = [pattern for each in PACKAGINGS for pattern in each.looks_for]
_WORKLOAD = r"kind\W{1,4}(Deployment|StatefulSet|DaemonSet|Job|CronJob|Rollout)\b"
_HOLDERS = {
    "ConfigMap": r"kind\W{1,4}ConfigMap\b|[cC]onfig[mM]ap[gG]enerator",
    "Secret": r"kind\W{1,4}Secret\b|[sS]ecret[gG]enerator",
}
_SELECTOR = r"PodDisruptionBudget|ClusterResourceQuota|(label|object|namespace|pod)Selector"


class SourceTexts:
    """Each answer may be a needless yes, which costs only a render."""

    def __init__(self, search: Search, *, downloads: bool) -> None:
        """Unless it `downloads`, it does not look into remote charts."""
        self._search, self._downloads = search, downloads

    def is_leaf(self, source: StandIn) -> bool:
        """A root that has no pods joins other environments, so a stand-in must not be one."""
        if not source.is_plain:
            return False
        has_pods = source.declared_by or self.mentions(source, _WORKLOAD)
        return bool(has_pods) and not self.may_deploy(source)

    def may_deploy(self, source: StandIn) -> bool:
        return self._has(source, _is_looked_for)

    def may_hold_uncounted(self, source: StandIn) -> bool:
        return self._has(source, may_hold_uncounted)

    def may_select(self, source: StandIn, values: Iterable[str]) -> bool:
        """Tell whether it may select other objects by one of these values of a label."""
        pattern = rf"(?<![\w/.-])({_any_of(values)})(?![\w.-])"
        return self.mentions(source, _SELECTOR) and self.mentions(source, pattern)

    def may_hold_missed(self, starts: Starts) -> Iterator[StandIn]:
        """Yield the stand-ins that may hold a ConfigMap or Secret which was not found."""
        for kind, pattern in _HOLDERS.items():
            missed = [key for key in starts.missed if key[:2] == ("", kind)]
            namespaces, names = {key.namespace for key in missed}, _any_of(k.name for k in missed)
            for source in (s for each in starts.clusters for s in each.stand_ins) if missed else ():
                # A chart's names are templates, but most charts keep to their release's namespace.
                is_near = source.namespace in (None, *namespaces) or self.mentions(source, names)
                if is_near and self.mentions(source, pattern):
                    yield source

    def mentions(self, source: StandIn, pattern: str) -> bool:
        """Tell whether the regular expression matches its settings, its files or its charts."""
        return self._has(source, re.compile(pattern.encode(errors="replace")).search)

    def _has(self, source: StandIn, test: Callable[[bytes], object]) -> bool:
        memory, inputs = self._search.memory, self._search.reader.inputs(source.ref)
        archives = memory.once((SourceTexts, source, self._downloads), lambda: self._charts(source))

        def is_in(file: str, read: Callable[[str], bytes] = self._content) -> bool:
            def search() -> bool:
                # In UTF-16, each letter has a zero byte beside it.
                texts = (text.replace(b"\0", b"") for text in texts_in(file, read(file)))
                return any(map(test, texts))

            return memory.once((test, file), search)

        in_files = memory.once((test, inputs), lambda: any(map(is_in, sorted(inputs))))
        is_given = test(repr(source.settings).encode(errors="replace"))
        return in_files or bool(is_given) or any(is_in(each, read_bytes) for each in archives)

    def _charts(self, source: StandIn) -> list[str]:
        """It raises if one is not at hand, and the source is then rendered."""
        return list(source.ref.archives()) if self._downloads else []

    def _content(self, path: str) -> bytes:
        """It raises for a path outside the checkout, whose source is then rendered."""
        checkout = self._search.checkout
        return checkout.read_bytes(path) if checkout.is_file(path) else b""


def _is_looked_for(text: bytes) -> bool:
    """Searching for each in turn is many times faster than for one of them."""
    return any(re.search(pattern.encode(), text) for pattern in _LOOKED_FOR)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(set(texts))))
