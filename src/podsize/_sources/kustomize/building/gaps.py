"""Building an overlay without a base or a chart that is not at hand.

Kustomize fails if a patch, a count, a generator, a variable or a replacement names an object that
is missing. Without those, the overlay's other objects come out as they would in the whole build.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._sources.kustomize.kustomization import is_inline
from podsize._sources.kustomize.transformers import key_of, target_of
from podsize._sources.provenance import documents_of
from podsize._system.programs import UnavailableError, one_line
from podsize._yaml.source import TextFile

_NO_TARGET = re.compile(r"failed to find unique target|no resource matches strategic merge")
_NO_WORKLOAD = re.compile(r"resource with name (\S+) does not match a config")
_NO_DATA = re.compile(r'Name:"([^"]*)".* does not exist; cannot merge or replace')
_NO_VARIABLE = re.compile(r"var '\{(\S+) .* cannot be mapped to a field")
_NO_SOURCE = re.compile(r"nothing selected by (\w+|\[noKind\])\.[^/]*/(\S*)\.[^.:\s]*:")
_DECIDES_PLAN = re.compile(
    r"replicas|resources|\bhard\b|namespace$|parallelism|nodeSelector|affinity|tolerations|values",
    re.IGNORECASE,
)
_CLUSTER_WIDE = "_non_namespaceable_"
"""A target matches this text in place of the namespace of an object that has none."""


class Gaps:
    """It learns from Kustomize's errors what is missing, and takes out what names that."""

    def __init__(self, sources: Mapping[str, TextFile]) -> None:
        self._sources, self._said = sources, ""

    def learn(self, missing: Iterable[str]) -> bool:
        """Note what `missing_in` found. It is False if none of that is new."""
        new = [text for text in missing if text not in self._said]
        self._said = "\n".join((self._said, *new))
        return bool(new)

    def settings(self, folder: str, settings: Json) -> Json:
        """Return a kustomization without the entries that name what is missing."""
        kept = dict(settings)
        for key, entries in settings.items() if self._said else ():
            if isinstance(entries, list):
                field = key.casefold()
                listed = self._opened(folder, entries) if field == "replacements" else entries
                kept[key] = [each for each in listed if not self._is_for_missing(field, each)]
        older, patches = (kept.get(each) or [] for each in ("patchesStrategicMerge", "patches"))
        if _NO_TARGET.search(self._said) and isinstance(older, list) and isinstance(patches, list):
            entries = [*({"patch" if is_inline(str(e)) else "path": e} for e in older), *patches]
            kept.pop("patchesStrategicMerge", None)
            kept["patches"] = [new for each in entries for new in self._optional(folder, each)]
        return kept

    def plugins(self, folder: str, plugins: list[Any]) -> list[Any]:
        """Return a file's transformers, changed so that they skip what is missing."""
        if not _NO_TARGET.search(self._said):
            return plugins
        return [
            new | {"metadata": {"name": f"{dig(each, ('metadata', 'name'))}-{index}"}}
            if new is not each
            else each
            for each in plugins
            for index, new in enumerate(
                self._optional(folder, each)
                if dig(each, ("kind",)) == "PatchTransformer"
                else [each]
            )
        ]

    def _is_for_missing(self, field: str, entry: Any) -> bool:
        name = dig(entry, ("name",))
        if field in ("configmapgenerator", "secretgenerator"):
            is_change = dig(entry, ("behavior",)) in ("merge", "replace")
            return is_change and name in _NO_DATA.findall(self._said)
        if field == "replacements":
            kind, name = (dig(entry, ("source", each)) for each in ("kind", "name"))
            is_missing = (kind or "[noKind]", name or "[noName]") in _NO_SOURCE.findall(self._said)
            return is_missing and not _may_set_a_size(entry)
        pattern = {"replicas": _NO_WORKLOAD, "vars": _NO_VARIABLE}.get(field)
        return pattern is not None and name in pattern.findall(self._said)

    def _opened(self, folder: str, replacements: list[Any]) -> Iterator[Any]:
        for entry in replacements:
            for held in self._held(folder, entry) or [entry]:
                yield from held if isinstance(held, list) else [held]

    def _optional(self, folder: str, entry: Any) -> list[Any]:
        """Kustomize skips a patch whose `target` matches nothing, so each patch is given one."""
        patches = [] if dig(entry, ("target",)) else self._held(folder, entry)
        if not patches or not all(dig(each, ("metadata", "name")) for each in patches):
            return [entry]
        rest = {key: value for key, value in entry.items() if key != "path"}
        return [rest | {"patch": json.dumps(each), "target": _target(each)} for each in patches]

    def _held(self, folder: str, entry: Any) -> list[Any]:
        path, text = dig(entry, ("path",)), dig(entry, ("patch",))
        source = self._sources.get(os.path.normpath(os.path.join(folder, str(path))))
        with suppress(PodsizeError):  # Kustomize says what is wrong with it.
            return [each.data for each in documents_of(source or TextFile("", str(text or "")))]
        return []


def missing_in(error: PodsizeError) -> tuple[str, ...]:
    """Return the words in which Kustomize says that an object is missing."""
    patterns = _NO_TARGET, _NO_WORKLOAD, _NO_DATA, _NO_VARIABLE, _NO_SOURCE
    return tuple(match[0] for each in patterns if (match := each.search(str(error))))


def as_whole_loss(gap: PodsizeError, error: PodsizeError) -> PodsizeError:
    """Return the gap with a message which adds that the overlay's other objects are lost too."""
    if not isinstance(gap, UnavailableError):
        return gap
    detail = gap.detail if error is gap else f"{gap.detail}; {one_line(error)}"
    cause = f"{gap.cause}, and none of the overlay can be built without it"
    return UnavailableError(cause, gap.way_out, detail, failure=gap.failure)


def _target(patch: Json) -> Json:
    target = target_of(key_of(patch))
    return target | {"namespace": f"{target.get('namespace', 'default')}|{_CLUSTER_WIDE}"}


def _may_set_a_size(replacement: Any) -> bool:
    """Without such a replacement, a workload that is there would have a wrong size or place."""
    targets = dig(replacement, ("targets",))
    lists = (dig(each, ("fieldPaths",)) for each in targets) if isinstance(targets, list) else ()
    paths = (path for each in lists if isinstance(each, list) for path in each)
    return any(_DECIDES_PLAN.search(str(path)) for path in paths)
