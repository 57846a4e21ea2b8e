"""Changes to an overlay's output, as patches in that overlay.

They are listed under `transformers`, which run last: there they see the final names, and no
other patch of the overlay undoes them.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from podsize._engine.layers import Identity, differences, layers_of, rests_on_policy
from podsize._engine.patches import canonical, in_fixed_order, json_patch, merge_patch
from podsize._engine.rendering import Change
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig, path_text
from podsize._model.objects.edits import apply_edits
from podsize._model.objects.manifest import ANNOTATION_PREFIX, MANAGED_BY, identify
from podsize._model.values.keys import Key
from podsize._sources.kustomize.overlay import DERIVED, GENERATED, LISTED_IN, RESIZED, Overlay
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
_RESIZED_HEADER = f"{MARK}: the sizes that you asked for. You may change the values.\n"
_NEVER_RENAMED = "!internal.config.kubernetes.io/prefixes,!internal.config.kubernetes.io/suffixes"


class _Attempt(NamedTuple):
    """One way to spell the patches. The first that builds as planned is taken."""

    merging: bool
    """Strategic merge patches, which outlive a reordering of the base."""
    contested: frozenset[Key] = frozenset()
    """A target also matches what had its name earlier: `web` matches `web-canary` too."""


class _Layer(NamedTuple):
    """One file of patches, and the overlay's own objects before and after it."""

    file: str
    header: str
    before: Mapping[Key, Json]
    after: Mapping[Key, Json | None]
    kept: Sequence[Json] = ()
    """Earlier patches that stay as they are."""


def overlay_edits(overlay: Overlay, changes: Sequence[Change]) -> list[FileEdit]:
    """`changes` are those of the overlay's documents, in their order."""
    has_files = overlay.own or any(os.path.lexists(overlay.path(name)) for name in LISTED_IN)
    if not (has_files or any(change.is_real for change in changes)):
        return []
    built = overlay.trial(overlay.registering(())) if overlay.own else overlay.declared
    plain = {identity.key: data for identity, data in built.items()}
    resized, wanted, generated = _outcome(overlay, plain, changes)
    on_disk = {key: data for (key, _), data in overlay.declared.items() if key in plain}
    source = overlay.own.get(RESIZED)
    texts = {GENERATED: "", RESIZED: source.text if source else ""}
    # Each layer is checked by itself, or the second could hide a fault of the first.
    if any(canonical(data) != canonical(on_disk.get(key)) for key, data in resized.items()):
        layer = _Layer(RESIZED, _RESIZED_HEADER, plain, resized, _stale_patches(overlay))
        texts = _with_layer(overlay, texts, layer, ())
    sources = [_source_form(overlay, data) for data in generated]
    texts[GENERATED] = _file_text(f"{MARK}. {RECOMPUTED}\n", sources)
    layer = _Layer(DERIVED, derived_header(rests_on_policy(changes)), resized, wanted)
    return _file_edits(overlay, _with_layer(overlay, texts, layer, generated))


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
    return [patch for patch in patches if not _has_target(patch, keys)]


def _has_target(patch: Json, keys: Sequence[Key]) -> bool:
    patterns = (str(dig(patch, ("target", f)) or ".*") for f in ("kind", "namespace", "name"))
    try:
        kind, namespace, name = (re.compile(pattern).fullmatch for pattern in patterns)
    except re.error:  # Go's expressions are not quite Python's.
        return True
    return any(name(k.name) and kind(k.kind) and namespace(k.namespace or "default") for k in keys)


def _outcome(
    overlay: Overlay, plain: Mapping[Key, Json], changes: Sequence[Change]
) -> tuple[dict[Key, Json], dict[Key, Json | None], list[Json]]:
    """The overlay's own objects after each layer, and the generated ones that it needs."""
    resized: dict[Key, Json] = {}
    wanted: dict[Key, Json | None] = {}
    generated: list[Json] = []
    names = {(key.kind, key.namespace, key.name) for key in plain}
    for ((key, _), declared), change in zip(overlay.declared.items(), changes, strict=True):
        generated += change.added
        if own := plain.get(key):
            layers = layers_of(change, declared)
            resized[key], sized = (apply_edits(own, differences(own, each)) for each in layers)
            wanted[key] = change.data and sized
        elif change.data and (_workload_kind(change.data), key.namespace, key.name) in names:
            generated.append(change.data)
    return resized, wanted, sorted(generated, key=_key)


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


def _with_layer(
    overlay: Overlay, texts: dict[str, str], layer: _Layer, generated: Sequence[Json]
) -> dict[str, str]:
    """`texts` and the layer's file, spelt in the first way that builds as planned."""
    before, after = layer.before, layer.after
    changed = sorted(key for key in after if canonical(before[key]) != canonical(after[key]))
    for attempt in _attempts(list(after)):
        patches = (_patcher(layer.file, k, before[k], after[k], attempt) for k in changed)
        files = {**texts, layer.file: _file_text(layer.header, [*layer.kept, *patches])}
        built = overlay.trial(_settings_for(overlay, files), files)
        if not (problem := _mismatch(built, after, generated)):
            return files
    advice = "Use podsize render, or podsize as a KRM function."
    raise PodsizeError(f"{overlay.source.name}: with podsize's patch, {problem}. {advice}")


def _file_text(header: str, objects: Sequence[Json]) -> str:
    return header + dump_documents(objects) if objects else ""


def _settings_for(overlay: Overlay, texts: Mapping[str, str]) -> Json:
    return overlay.registering(name for name, text in texts.items() if text)


def _patcher(file: str, key: Key, old: Json, new: Json | None, attempt: _Attempt) -> Json:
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
    words = file.removesuffix(".yaml"), *reversed(key)
    return {
        "apiVersion": "builtin",
        "kind": "PatchTransformer",
        "metadata": {"name": ".".join(filter(None, words)).lower()},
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


def _mismatch(
    built: dict[Identity, Json], planned: Mapping[Key, Json | None], generated: Sequence[Json]
) -> str:
    found = {identity.key: data for identity, data in built.items()}
    for key, wanted in planned.items():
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


def _file_edits(overlay: Overlay, texts: dict[str, str]) -> list[FileEdit]:
    edits = []
    for name, text in texts.items():
        path = overlay.path(name)
        old = overlay.own.get(name) or read_own_file(path)
        if old is None or MARK in old.text or text == old.text:
            edits += own_file_edits(path, old, text)
        elif text or overlay.uses(name):
            raise PodsizeError(f"{path}: podsize needs this name for its own file. Rename yours.")
    if splices := splices_to_value(overlay.source, _settings_for(overlay, texts)):
        # In this order, the kustomization never lists a missing file.
        edits.append(FileEdit(overlay.source, splices))
    return sorted(edits, key=lambda edit: edit.removes)
