"""An object that Kustomize built, and the ways in which a patch can name it."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from podsize._engine.changes.patches import in_fixed_order, json_patch, merge_patch
from podsize._model.objects.document import Document, Json, position_of, with_trail
from podsize._model.objects.edits import Edit
from podsize._model.values.keys import Key
from podsize._sources.flux.variables import Substituted
from podsize._sources.kustomize.building.mirror import Mirror
from podsize._sources.kustomize.building.walk import without_deployer
from podsize._sources.kustomize.origins import BuiltFrom
from podsize._sources.kustomize.transformers import key_of, target_of
from podsize._sources.provenance import CopyOf

_KNOWN_SCHEMAS = ("", "apps", "batch", "autoscaling")


class Addressing(Enum):
    """Kustomize also finds an object by any name that it had earlier in the build."""

    BY_NAME = auto()
    """The patch names it, and fails the build unless it finds exactly one."""
    BY_TARGET = auto()
    NEVER_RENAMED = auto()
    """The target rules out copies, such as `web-canary` for `web`."""


class PatchForm(NamedTuple):
    addressing: Addressing
    merges: bool
    """A strategic merge patch outlives a reordering of the base, and a JSON patch does not."""


def built_from(document: Document) -> BuiltFrom | None:
    position = position_of(with_trail(document))
    if isinstance(position, Substituted | CopyOf):
        return built_from(position.source(())[0])
    return position if isinstance(position, BuiltFrom) else None


class BuiltObject:
    def __init__(self, document: Document, mirror: Mirror) -> None:
        self.document, self.mirror = document, mirror

    @cached_property
    def origin(self) -> BuiltFrom | None:
        return built_from(self.document)

    @property
    def data(self) -> Json:
        """It is as Kustomize printed it, before a deployer filled anything in."""
        origin = None if self.mirror.is_bare else self.origin
        return origin.data if origin else self.document.data

    @property
    def manifest(self) -> Document | None:
        return self.origin.manifest if self.origin else None

    @cached_property
    def key(self) -> Key:
        """It lacks what a deployer adds, so that a patch also builds without the deployer."""
        key, extra = key_of(self.data), self.mirror.extra
        name = key.name.removeprefix(extra.get("namePrefix", ""))
        key = key._replace(name=name.removesuffix(extra.get("nameSuffix", "")))
        if not (extra.get("namespace") and key.namespace):
            return key
        given = self.mirror.namespaces.get(self.origin.file or "") if self.origin else None
        return key._replace(namespace=given or self.first_key.namespace)

    @cached_property
    def first_key(self) -> Key:
        """An overlay's `patches` name the object by this key, as they run before it is renamed."""
        return key_of(self.manifest.data) if self.manifest else self.key_in_overlay

    @property
    def key_in_overlay(self) -> Key:
        """It has the names that the bases gave it, which tell the copies of one manifest apart."""
        key, settings = key_of(self.data), self.mirror.settings[self.mirror.top]
        name = key.name.removeprefix(settings.get("namePrefix") or "")
        name = name.removesuffix(settings.get("nameSuffix") or "")
        return key._replace(name=name, namespace="" if "namespace" in settings else key.namespace)

    @property
    def may_be_confused(self) -> bool:
        """Whether another object may have had its name, as when one manifest is built twice."""
        return self.manifest is None or self.mirror.repeats

    @property
    def is_deployers(self) -> bool:
        """Whether only a component that the deployer adds has it."""
        file = self.origin.file if "components" in self.mirror.extra and self.origin else None
        return file is not None and file not in without_deployer(self.mirror).files

    def forms(self, edits: Sequence[Edit], *, has_target: bool = False) -> Iterator[PatchForm]:
        """The plainest come first. Kustomize merges a list only in a kind that it knows."""
        has_lists = any(isinstance(step, int) for edit in edits for step in edit.path)
        can_merge = self.key.group in _KNOWN_SCHEMAS or not has_lists
        if can_merge and not (has_target or self.is_deployers):
            yield PatchForm(Addressing.BY_NAME, merges=True)
        for addressing in Addressing.BY_TARGET, Addressing.NEVER_RENAMED:
            if can_merge:
                yield PatchForm(addressing, merges=True)
            yield PatchForm(addressing, merges=False)

    def patch(self, key: Key, old: Json, new: Json | None, form: PatchForm) -> Json | list[Json]:
        metadata = {"name": key.name}
        if form.addressing is Addressing.BY_NAME and key.namespace:
            metadata["namespace"] = key.namespace
        head = {"apiVersion": old["apiVersion"], "kind": key.kind, "metadata": metadata}
        if new is None:
            return head | {"$patch": "delete"}
        if not form.merges:
            return list(json_patch(old, new))
        body: Json = in_fixed_order(merge_patch(old, new))
        return head | body | {"metadata": metadata | body.get("metadata", {})}

    def target(self, key: Key, form: PatchForm) -> Json:
        """It leaves the namespace open if a deployer may have changed that."""
        key = key._replace(namespace="") if "namespace" in self.mirror.extra else key
        return target_of(key, never_renamed=form.addressing is Addressing.NEVER_RENAMED)
