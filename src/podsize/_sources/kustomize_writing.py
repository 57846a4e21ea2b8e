"""Changes to an overlay's output, as patches in that overlay.

They are listed under `transformers`, which run last: there they see the final names, and no
other patch of the overlay undoes them.
"""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from podsize._engine.layers import Identity, differences, layers_of, rests_on_policy
from podsize._engine.patches import canonical, in_fixed_order, json_patch, merge_patch
from podsize._engine.rendering import Change
from podsize._model.document import Document, Json, dig, path_text
from podsize._model.edits import apply_edits
from podsize._model.errors import PodsizeError
from podsize._model.manifest import ANNOTATION_PREFIX, MANAGED_BY, Key, identify
from podsize._sources.kustomize import DERIVED, GENERATED, LISTED_IN, RESIZED, Overlay
from podsize._sources.own_files import (
    MARK,
    RECOMPUTED,
    derived_header,
    own_file_edits,
    read_own_file,
)
from podsize._sources.replacing import FileEdit
from podsize._yaml.dumping import block_lines, dump_documents
from podsize._yaml.rewriting import splices_to_value

_KNOWN_SCHEMAS = ("", "apps", "batch", "autoscaling")
_RENAMED_TARGETS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")


class _Stages(NamedTuple):
    """One object of the overlay's own build, then after each of podsize's layers."""

    key: Key
    plain: Json
    resized: Json
    wanted: Json | None


def overlay_edits(overlay: Overlay, changes: Sequence[Change]) -> list[FileEdit]:
    """`changes` are those of the overlay's documents, in their order."""
    has_files = any(os.path.lexists(overlay.path(name)) for name in LISTED_IN)
    if not (has_files or any(change.is_real for change in changes)):
        return []
    plain = overlay.trial(overlay.registering(())) if overlay.own else overlay.declared
    stages, resized_as_before = [], overlay.uses(RESIZED)
    generated: list[Json] = []
    for (identity, declared), change in zip(overlay.declared.items(), changes, strict=True):
        generated += change.added
        if identity not in plain:
            generated += filter(None, [change.data])
            continue
        own = plain[identity]
        resized, wanted = (
            apply_edits(own, differences(own, d)) for d in layers_of(change, declared)
        )
        stages.append(_Stages(identity.key, own, resized, change.data and wanted))
        resized_as_before &= canonical(resized) == canonical(declared)
    generated.sort(key=_key)
    for merging in (True, False):
        texts = _texts(overlay, stages, generated, rests_on_policy(changes), merging)
        if resized_as_before:
            texts[RESIZED] = getattr(overlay.own[RESIZED], "text", "")
        settings = overlay.registering(name for name, text in texts.items() if text)
        if not (problem := _mismatch(overlay.trial(settings, texts), stages, generated)):
            return _file_edits(overlay, settings, texts)
    raise PodsizeError(f"{overlay.source.name}: with podsize's patch, {problem}.")


def _key(data: Json) -> Key:
    return identify(Document(data), "").key


def _texts(
    overlay: Overlay, stages: list[_Stages], generated: list[Json], from_policy: bool, merging: bool
) -> dict[str, str]:
    """`merging` prefers strategic merge patches, which outlive a reordering of the base."""
    stages = sorted(stages, key=lambda each: each.key)
    resized = [
        _patcher("resized", s.key, s.plain, s.resized, merging)
        for s in stages
        if s.plain != s.resized
    ]
    derived = [
        _patcher("policy", s.key, s.resized, s.wanted, merging)
        for s in stages
        if canonical(s.resized) != canonical(s.wanted)
    ]
    sources = [_source_form(overlay, data) for data in generated]
    contents = {
        GENERATED: (f"{MARK}. {RECOMPUTED}\n", sources),
        RESIZED: (f"{MARK}: the sizes that you asked for. You may change the values.\n", resized),
        DERIVED: (derived_header(from_policy), derived),
    }
    return {
        name: header + dump_documents(objects) if objects else ""
        for name, (header, objects) in contents.items()
    }


def _patcher(layer: str, key: Key, old: Json, new: Json | None, merging: bool) -> Json:
    head = {"apiVersion": old["apiVersion"], "kind": key.kind, "metadata": {"name": key.name}}
    patch: Json | list[Json]
    if new is None:
        patch = {**head, "$patch": "delete"}
    elif merging and key.group in _KNOWN_SCHEMAS:
        body = merge_patch(old, new)
        patch = {**head, **body, "metadata": {"name": key.name, **body.get("metadata", {})}}
    else:
        patch = list(json_patch(old, new))
    fields = zip(("group", "kind", "namespace", "name"), key, strict=True)
    # A target's fields are regular expressions.
    target = {field: re.sub(r"[^\w-]", r"[\g<0>]", text) for field, text in fields if text}
    return {
        "apiVersion": "builtin",
        "kind": "PatchTransformer",
        "metadata": {"name": ".".join(filter(None, (f"podsize-{layer}", *key[::-1]))).lower()},
        "target": target,
        "patch": "\n".join(block_lines(in_fixed_order(patch))) + "\n",
    }


def _source_form(overlay: Overlay, data: Json) -> Json:
    """A generated object without what the overlay adds to it."""

    def bare(name: str) -> str:
        prefix, suffix = (str(overlay.settings.get(k) or "") for k in ("namePrefix", "nameSuffix"))
        return name.removeprefix(prefix).removesuffix(suffix)

    key, spec = _key(data), data["spec"]
    notes = dig(data, ("metadata", "annotations")) or {}
    metadata = {
        "name": bare(key.name),
        "namespace": None if overlay.settings.get("namespace") else key.namespace or None,
        "labels": {MANAGED_BY: "podsize"},
        "annotations": {k: v for k, v in notes.items() if k.startswith(ANNOTATION_PREFIX)},
    }
    if dig(spec, ("scaleTargetRef", "kind")) in _RENAMED_TARGETS:
        target = spec["scaleTargetRef"]
        spec = {**spec, "scaleTargetRef": {**target, "name": bare(target["name"])}}
    head = {"apiVersion": data["apiVersion"], "kind": key.kind, "metadata": canonical(metadata)}
    return {**head, "spec": in_fixed_order(spec)}


def _mismatch(built: dict[Identity, Json], stages: list[_Stages], generated: list[Json]) -> str:
    found = {identity.key: data for identity, data in built.items()}
    for key, _, _, wanted in stages:
        expected, actual = canonical(wanted), canonical(found.pop(key, None))
        if expected != actual:
            paths = (path_text(edit.path) for edit in differences(expected, actual))
            return f"{next(paths, 'a list')} of {key} would not come out as planned"
    for data in generated:
        actual = found.pop(_key(data), {})
        if actual.get("spec") != data["spec"]:
            return f"the overlay would rename or change the generated {_key(data)}"
        if not identify(Document(actual), "").is_generated:
            return f"the overlay would replace the {MANAGED_BY} label of {_key(data)}"
    return f"{min(found)} would appear" if found else ""


def _file_edits(overlay: Overlay, settings: Json, texts: dict[str, str]) -> list[FileEdit]:
    edits = []
    for name, text in texts.items():
        path = overlay.path(name)
        old = overlay.own.get(name) or read_own_file(path)
        if old is None or MARK in old.text or text == old.text:
            edits += own_file_edits(path, old, text)
        elif text or overlay.uses(name):
            raise PodsizeError(f"{path}: podsize needs this name for its own file. Rename yours.")
    if splices := splices_to_value(overlay.source, settings):
        # In this order, the kustomization never lists a missing file.
        edits.append(FileEdit(overlay.source, splices))
    return sorted(edits, key=lambda edit: edit.removes)
