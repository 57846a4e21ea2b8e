"""Where the model of a kind ends: the fields that can change its pods, and that it does not follow.

Each folder of `packaged` lists them in its `not_modelled.yaml`.
"""

import pathlib
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache

import msgspec
import yaml

from podsize._kinds.shapes import EACH, SCALAR, Shape, under
from podsize._model.objects.document import dig, path_text
from podsize._model.objects.manifest import Manifest
from podsize._model.policy.custom_kinds import parse_path
from podsize._model.policy.sections import NonEmptyText, Section
from podsize._model.values.keys import GroupKind, Path

FieldValue = bool | int | str


class FieldUse(Section, frozen=True):
    """An object uses a field that holds anything but null, false, or something empty."""

    path: NonEmptyText
    """A step `*` stands for every entry of a list or a mapping. `a|b*` matches several keys."""
    only: tuple[FieldValue, ...] = ()
    """If values are given here, no others count as a use."""
    but: tuple[FieldValue, ...] = ()
    """These values are modelled, or change nothing."""
    matching: str = ""
    """If this regular expression is given, only a text in which it is found counts."""
    but_same_as: NonEmptyText | None = None
    """The path of a field whose value is modelled, if this one has it too."""
    even_empty: bool = False
    """Whether `{}` switches the feature on."""

    def places(self, data: object) -> Iterator[Path]:
        found = _values(data, parse_path(self.path), ())
        same = [dig(data, parse_path(self.but_same_as))] if self.but_same_as else []
        return (path for path, value in found if self._is_use(value) and value not in same)

    def named(self, path: Path) -> str:
        """Name one of its `places` as all objects that use the field would."""
        steps = zip(parse_path(self.path), path, strict=True)
        return path_text(tuple(EACH if pattern == EACH else step for pattern, step in steps))

    def kept(self, data: object) -> Iterator[Shape]:
        """Yield what a snapshot keeps of its uses. It keeps a value only if that decides."""
        decides = self.only or self.but or self.matching or self.but_same_as
        return (under(path, SCALAR if decides else _stand_in) for path in self.places(data))

    def _is_use(self, value: object) -> bool:
        if self.matching:
            return isinstance(value, str) and bool(re.search(self.matching, value))
        if self.only:
            return value in self.only
        is_set = value is not False and value not in (None, "", []) and value not in self.but
        return is_set and (self.even_empty or value != {})


class UnmodelledField(FieldUse, frozen=True, kw_only=True):
    effect: NonEmptyText
    """What follows "which" in the finding, such as "may add a sidecar"."""
    adds: str = ""
    """A pattern for the container that is its whole effect. Running pods can then settle it."""
    when: tuple[FieldUse, ...] = ()
    """The field only matters if all of these are used too."""
    unless: tuple[FieldUse, ...] = ()
    """It does not matter if one of these is used."""

    def first_use(self, data: object) -> Path | None:
        if not all(any(each.places(data)) for each in self.when):
            return None
        is_moot = any(any(each.places(data)) for each in self.unless)
        return None if is_moot else next(self.places(data), None)


class ModelScope(Section, frozen=True):
    group: NonEmptyText
    kinds: tuple[NonEmptyText, ...]
    upstream: NonEmptyText
    """The repository, and the version or commit whose API types were read."""
    fields: tuple[UnmodelledField, ...]
    namespace_from: NonEmptyText | None = None
    """For a kind that deploys others, this is the path of the namespace that they go to."""

    def used_by(self, manifest: Manifest) -> Iterator[tuple[UnmodelledField, Path]]:
        for field in self.fields:
            if path := field.first_use(manifest.data):
                yield field, path

    def kept(self, manifest: Manifest) -> Iterator[Shape]:
        for field, _ in self.used_by(manifest):
            for use in (field, *field.when):
                yield from use.kept(manifest.data)

    def target_namespace(self, manifest: Manifest) -> str | None:
        name = self.namespace_from and dig(manifest.data, parse_path(self.namespace_from))
        return name if name and isinstance(name, str) else None


@cache
def model_scopes() -> Mapping[GroupKind, ModelScope]:
    lists = pathlib.Path(__file__).parent.glob("packaged/*/not_modelled.yaml")
    loaded = (yaml.load(each.read_bytes(), yaml.CSafeLoader) for each in lists)
    scopes = (scope for each in loaded for scope in msgspec.convert(each, list[ModelScope]))
    return {(scope.group, kind): scope for scope in scopes for kind in scope.kinds}


def _stand_in(value: object) -> object:
    """Keep only that a field is set, as patches and settings may hold credentials."""
    if isinstance(value, dict):
        return {"set": True} if value else {}
    if isinstance(value, list):
        return [{}] if value else []
    return "set" if value and isinstance(value, str) else value


def _values(value: object, steps: Path, path: Path) -> Iterator[tuple[Path, object]]:
    if not steps:
        yield path, value
    elif isinstance(value, dict | list):
        patterns = str(steps[0]).split("|")
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if any(fnmatchcase(str(step), pattern) for pattern in patterns):
                yield from _values(inner, steps[1:], (*path, step))
