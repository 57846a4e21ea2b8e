"""Changes to an overlay's output, as patches in that overlay.

They are listed under `transformers`, which run last: there they see the final names, and no
other patch of the overlay undoes them.
"""

import os
import re
from collections.abc import Iterator, Sequence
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
from podsize._yaml.source import parse

_KNOWN_SCHEMAS = ("", "apps", "batch", "autoscaling")
_RENAMED_TARGETS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_NEVER_RENAMED = "!internal.config.kubernetes.io/prefixes,!internal.config.kubernetes.io/suffixes"


class _Attempt(NamedTuple):
    """One way to spell the patches. The first that builds as planned is taken."""

    merging: bool
    """Strategic merge patches, which outlive a reordering of the base."""
    contested: frozenset[Key] = frozenset()
    """A target also matches what had its name earlier: `web` matches `web-canary` too."""


class _Stages(NamedTuple):
    """One object of the overlay's own build, then after each of podsize's layers."""

    key: Key
    plain: Json
    declared: Json
    """With the resized values that are on disk."""
    resized: Json
    wanted: Json | None


def overlay_edits(overlay: Overlay, changes: Sequence[Change]) -> list[FileEdit]:
    """`changes` are those of the overlay's documents, in their order."""
    has_files = overlay.own or any(os.path.lexists(overlay.path(name)) for name in LISTED_IN)
    if not (has_files or any(change.is_real for change in changes)):
        return []
    plain = overlay.trial(overlay.registering(())) if overlay.own else overlay.declared
    stages, generated = _outcome(overlay, plain, changes)
    resized_file = overlay.own.get(RESIZED)
    sizes_stay = all(canonical(stage.resized) == canonical(stage.declared) for stage in stages)
    for attempt in _attempts([stage.key for stage in stages]):
        texts = _texts(overlay, stages, generated, rests_on_policy(changes), attempt)
        if resized_file and sizes_stay:
            texts[RESIZED] = resized_file.text
        settings = overlay.registering(name for name, text in texts.items() if text)
        if not (problem := _mismatch(overlay.trial(settings, texts), stages, generated)):
            return _file_edits(overlay, settings, texts)
    advice = "Use podsize render, or podsize as a KRM function."
    raise PodsizeError(f"{overlay.source.name}: with podsize's patch, {problem}. {advice}")


def stale_patch_notes(overlay: Overlay) -> Iterator[str]:
    for patch in _stale_patches(overlay):
        name = dig(patch, ("metadata", "name"))
        yield (
            f"{overlay.path(RESIZED)}: the target of {name} is not in the build, so its sizes "
            "have no effect. Correct the target, or delete the patch."
        )


def _stale_patches(overlay: Overlay) -> list[Json]:
    """Kustomize skips a patch whose target was renamed, and says nothing."""
    source = overlay.own.get(RESIZED)
    patches = [excerpt.value for excerpt in parse(source)] if source else []
    keys = [identity.key for identity in overlay.declared]
    return [patch for patch in patches if not any(_selects(patch, key) for key in keys)]


def _selects(patch: Json, key: Key) -> bool:
    fields = {"kind": key.kind, "namespace": key.namespace or "default", "name": key.name}
    patterns = {field: str(dig(patch, ("target", field)) or ".*") for field in fields}
    try:
        return all(re.fullmatch(patterns[field], text) for field, text in fields.items())
    except re.error:  # Go's expressions are not quite Python's.
        return True


def _outcome(
    overlay: Overlay, plain: dict[Identity, Json], changes: Sequence[Change]
) -> tuple[list[_Stages], list[Json]]:
    """What becomes of the overlay's own objects, and the generated ones that it needs."""
    stages: list[_Stages] = []
    generated: list[Json] = []
    built = {key[1:] for key, _ in plain}
    for (identity, declared), change in zip(overlay.declared.items(), changes, strict=True):
        generated += change.added
        if own := plain.get(identity):
            layers = layers_of(change, declared)
            resized, wanted = (apply_edits(own, differences(own, layer)) for layer in layers)
            stages.append(_Stages(identity.key, own, declared, resized, change.data and wanted))
        elif change.data and (_workload_kind(change.data), *identity.key[2:]) in built:
            generated.append(change.data)
    return sorted(stages, key=lambda stage: stage.key), sorted(generated, key=_key)


def _workload_kind(generated: Json) -> object:
    noted = dig(generated, ("metadata", "annotations", f"{ANNOTATION_PREFIX}workload-kind"))
    return noted or dig(generated, ("spec", "scaleTargetRef", "kind"))


def _attempts(keys: Sequence[Key]) -> Iterator[_Attempt]:
    yield from (_Attempt(merging=True), _Attempt(merging=False))
    pairs = ((key, other) for key in keys for other in keys if key.kind == other.kind)
    contested = frozenset(
        key for key, other in pairs if key.name != other.name and key.name in other.name
    )
    if contested:
        yield from (_Attempt(True, contested), _Attempt(False, contested))


def _key(data: Json) -> Key:
    return identify(Document(data), "").key


def _texts(
    overlay: Overlay,
    stages: list[_Stages],
    generated: list[Json],
    from_policy: bool,
    attempt: _Attempt,
) -> dict[str, str]:
    resized = _stale_patches(overlay) + [
        _patcher("resized", s.key, s.plain, s.resized, attempt)
        for s in stages
        if s.plain != s.resized
    ]
    derived = [
        _patcher("policy", s.key, s.resized, s.wanted, attempt)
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


def _patcher(layer: str, key: Key, old: Json, new: Json | None, attempt: _Attempt) -> Json:
    head = {"apiVersion": old["apiVersion"], "kind": key.kind, "metadata": {"name": key.name}}
    patch: Json | list[Json]
    if new is None:
        patch = {**head, "$patch": "delete"}
    elif attempt.merging and key.group in _KNOWN_SCHEMAS:
        body = merge_patch(old, new)
        patch = {**head, **body, "metadata": {"name": key.name, **body.get("metadata", {})}}
    else:
        patch = list(json_patch(old, new))
    fields = zip(("group", "kind", "namespace", "name"), key, strict=True)
    # A target's fields are regular expressions.
    target = {field: re.sub(r"[^\w-]", r"[\g<0>]", text) for field, text in fields if text}
    if key in attempt.contested:
        target["annotationSelector"] = _NEVER_RENAMED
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
    for key, *_, wanted in stages:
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
