"""Changes to an overlay's output, as edits of files in that overlay.

What its own manifests and patches cannot take goes into patches of podsize's. They are listed
under `transformers`, which run last: there they see the final names, and no other patch of the
overlay undoes them.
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
from podsize._sources.kustomize.transformers import (
    DERIVED,
    GENERATED,
    LISTED_IN,
    RESIZED,
    joined_keys,
    joint,
    key_of,
    patches_by_key,
    targeted,
    without_match,
)
from podsize._sources.own_files import (
    MARK,
    RECOMPUTED,
    derived_header,
    own_file_edits,
    read_own_file,
)
from podsize._system.atomic_write import FileEdit
from podsize._system.programs import BuildError
from podsize._write.kustomize.in_place import Wish, place_edits
from podsize._write.kustomize.sharing import OtherOverlays
from podsize._write.kustomize.trials import Overlay
from podsize._yaml.dumping import dump_documents
from podsize._yaml.editing.layout import Splice
from podsize._yaml.editing.rewriting import splices_to_value

_KNOWN_SCHEMAS = ("", "apps", "batch", "autoscaling")
_RENAMED_TARGETS = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_NEW_FIELD = re.compile(r"\r?\n\w+:")
_RESIZED_HEADER = f"{MARK}: the sizes that you asked for. You may change the values.\n"


class _Attempt(NamedTuple):
    """One way to spell the patches. The first that builds as planned is taken."""

    merging: bool
    """Strategic merge patches, which outlive a reordering of the base."""
    contested: frozenset[Key] = frozenset()
    """These need a target. A patch also finds what had its name earlier, such as `web-canary`."""
    never_renamed: bool = False
    """Whether their targets rule such copies out."""


class _Layer(NamedTuple):
    """One file of patches, and the overlay's own objects before and after it."""

    file: str
    header: str
    before: Mapping[Key, Json]
    after: Mapping[Key, Json | None]
    kept: Sequence[Json] = ()
    """Earlier patches that stay as they are."""


def overlay_edits(
    overlay: Overlay, changes: Sequence[Change], others: Mapping[str, Sequence[Change]] = {}
) -> list[FileEdit]:
    """`changes` are those of the overlay's documents, in their order.

    Raise if another overlay would change too, unless it is asked to: `others` has the
    changes of those that the run writes, by real path.
    """
    has_files = overlay.own or any(os.path.lexists(overlay.path(name)) for name in LISTED_IN)
    if not (has_files or any(change.is_real for change in changes)):
        return []
    built = overlay.after(()).trial({}) if overlay.own else overlay.declared
    plain = {identity.key: data for identity, data in built.items()}
    resized, wanted, generated = _outcome(overlay, plain, changes)
    on_disk = {key: data for (key, _), data in overlay.declared.items() if key in plain}
    wishes = dict(_wishes(overlay, plain, resized, changes))
    if overlay.coming:
        earlier, plain = plain, {each.key: data for each, data in overlay.trial({}).items()}
        on_disk, resized = (_rebased(each, earlier, plain) for each in (on_disk, resized))
        wanted = {key: wanted.get(key, plain[key]) for key in plain}
        generated = [data for data in generated if key_of(data) not in plain]
        wishes = {key: wish for key, wish in wishes.items() if earlier[key] == plain.get(key)}
    other_overlays = OtherOverlays(overlay)
    placed = place_edits(overlay, other_overlays, plain, wishes)
    for key, edits in placed.edits.items():
        if key not in placed.plain:
            del on_disk[key], resized[key], wanted[key]
            continue
        on_disk[key] = apply_edits(on_disk[key], edits)
        if key in placed.whole:
            resized[key] = wanted[key] = on_disk[key]
    texts = {GENERATED: "", RESIZED: overlay.texts.get(RESIZED, "")}
    # Each layer is checked by itself, or the second could hide a fault of the first.
    if any(canonical(data) != canonical(on_disk.get(key)) for key, data in resized.items()):
        layer = _Layer(RESIZED, _RESIZED_HEADER, placed.plain, resized, _stale_patches(overlay))
        texts = _with_layer(overlay, placed.files, texts, layer, ())
    sources = [_source_form(overlay, data) for data in generated]
    texts[GENERATED] = _file_text(f"{MARK}. {RECOMPUTED}\n", sources)
    layer = _Layer(DERIVED, derived_header(rests_on_policy(changes)), resized, wanted)
    texts = _with_layer(overlay, placed.files, texts, layer, generated)
    files = _file_edits(overlay, texts, placed.files)
    other_overlays.require_unmoved(files, others)
    return files


def _rebased(
    objects: Mapping[Key, Json], old: Mapping[Key, Json], new: Mapping[Key, Json]
) -> dict[Key, Json]:
    """What they have over the `old` build, on top of the `new` one."""
    return {
        key: apply_edits(data, differences(old[key], objects[key])) if key in old else data
        for key, data in new.items()
    }


def _wishes(
    overlay: Overlay,
    plain: Mapping[Key, Json],
    resized: Mapping[Key, Json],
    changes: Sequence[Change],
) -> Iterator[tuple[Key, Wish]]:
    """A value that is in one of podsize's patches already stays there."""
    layered = patches_by_key(overlay.texts.get(DERIVED, ""))
    for ((key, _), declared), change in zip(overlay.declared.items(), changes, strict=True):
        if key in plain and change.is_real:
            held = {edit.path for edit in differences(plain[key], declared)}
            asked = [edit for edit in differences(declared, resized[key]) if edit.path not in held]
            whole = list(differences(declared, change.data or declared))
            # A receipt would note a variable's value, and undoing it would lose the variable.
            held_or_variable = held | {e.path for e in whole if "${" in str(dig(declared, e.path))}
            if key in layered or any(edit.path in held_or_variable for edit in whole):
                whole = []
            if asked or whole or (change.data is None and key not in layered):
                yield key, Wish(change.data, whole, asked)


def stale_patch_notes(overlay: Overlay) -> Iterator[str]:
    for patch in _stale_patches(overlay):
        name = dig(patch, ("metadata", "name"))
        yield (
            f"{overlay.path(RESIZED)}: the target of {name} is not in the build, so its sizes "
            "have no effect. Correct the target, or delete the patch."
        )


def _stale_patches(overlay: Overlay) -> list[Json]:
    """Kustomize skips a patch whose target was renamed, and says nothing."""
    keys = [identity.key for identity in overlay.declared]
    return list(without_match(overlay.texts.get(RESIZED, ""), keys))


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
    return resized, wanted, sorted(generated, key=key_of)


def _workload_kind(generated: Json) -> object:
    noted = dig(generated, ("metadata", "annotations", f"{ANNOTATION_PREFIX}workload-kind"))
    return noted or dig(generated, ("spec", "scaleTargetRef", "kind"))


def _attempts(keys: Sequence[Key]) -> Iterator[_Attempt]:
    yield _Attempt(merging=True)
    pairs = ((key, other) for key in keys for other in keys if key.kind == other.kind)
    alike = [(key, other) for key, other in pairs if key != other and key.name in other.name]
    copied = frozenset(key for key, other in alike if key.name != other.name)
    if alike:
        yield _Attempt(True, frozenset(key for key, _ in alike))
    yield _Attempt(merging=False)
    if copied:
        yield from (_Attempt(merging, copied, never_renamed=True) for merging in (True, False))


def _with_layer(
    overlay: Overlay,
    in_place: Sequence[FileEdit],
    texts: dict[str, str],
    layer: _Layer,
    generated: Sequence[Json],
) -> dict[str, str]:
    """`texts` and the layer's file, spelt in the first way that builds as planned."""
    problem, failure = "", None
    for text in _spellings(overlay, layer):
        files = {**texts, layer.file: text}
        try:
            problem = _mismatch(overlay.trial(files, in_place), layer.after, generated)
        except BuildError as error:
            # A patch that also finds a renamed copy may not apply to it. A later spelling may do.
            failure = failure or (None if joined_keys(text) else error)
            problem = problem or "the build would fail"
        if not problem:
            return files
    if failure:
        raise failure
    advice = "Use podsize render, or podsize as a KRM function."
    raise PodsizeError(f"{overlay.source.name}: with podsize's patch, {problem}. {advice}")


def _spellings(overlay: Overlay, layer: _Layer) -> Iterator[str]:
    """A file that says the same already is left as it is, whatever its transformers."""
    before, after = layer.before, layer.after
    changed = sorted(key for key in after if canonical(before[key]) != canonical(after[key]))
    old = "" if layer.file in overlay.outgrown else overlay.texts.get(layer.file, "")
    tried = set()
    for attempt in _attempts(list(after)):
        together, apart = [], list(layer.kept)
        for key in changed:
            patch = _patch(key, before[key], after[key], attempt)
            if isinstance(patch, list) or after[key] is None or key in attempt.contested:
                alone = attempt.never_renamed and key in attempt.contested
                apart.append(targeted(layer.file, key, patch, never_renamed=alone))
            else:
                namespace = {"namespace": key.namespace} if key.namespace else {}
                together.append(patch | {"metadata": patch["metadata"] | namespace})
        text = _file_text(layer.header, [*joint(layer.file, together), *apart])
        is_same = text and old.startswith(layer.header.rstrip()) and _say_the_same(old, text)
        for each in (old, text) if is_same else (text,):
            if each not in tried:
                tried.add(each)
                yield each


def _say_the_same(first: str, second: str) -> bool:
    return first == second or patches_by_key(first) == patches_by_key(second)


def _file_text(header: str, objects: Sequence[Json]) -> str:
    return header + dump_documents(objects) if objects else ""


def _patch(key: Key, old: Json, new: Json | None, attempt: _Attempt) -> Json | list[Json]:
    head = {"apiVersion": old["apiVersion"], "kind": key.kind, "metadata": {"name": key.name}}
    if new is None:
        return {**head, "$patch": "delete"}
    if attempt.merging and key.group in _KNOWN_SCHEMAS:
        body = merge_patch(old, new)
        return {**head, **body, "metadata": {"name": key.name, **body.get("metadata", {})}}
    return list(json_patch(old, new))


def _source_form(overlay: Overlay, data: Json) -> Json:
    """A generated object without what the overlay adds to it."""

    def bare(name: str) -> str:
        prefix, suffix = (str(overlay.settings.get(k) or "") for k in ("namePrefix", "nameSuffix"))
        return name.removeprefix(prefix).removesuffix(suffix)

    key, spec = key_of(data), data["spec"]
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
        actual = found.pop(key_of(data), {})
        if actual.get("spec") != data["spec"]:
            return f"the overlay would rename or change the generated {key_of(data)}"
        if not identify(Document(actual), "").is_generated:
            return f"the overlay would replace the {MANAGED_BY} label of {key_of(data)}"
    return f"{min(found)} would appear" if found else ""


def _past_comments(overlay: Overlay, splice: Splice) -> Splice:
    """A new last field goes after the closing comments, which are often entries of the old one."""
    rest = overlay.source.text[splice.end :]
    is_comments = all(line.lstrip()[:1] in ("", "#") for line in rest.splitlines())
    if splice.start == splice.end and is_comments and _NEW_FIELD.match(splice.text):
        end = splice.end + len(rest.rstrip("\r\n"))
        return Splice(end, end, splice.text)
    return splice


def _file_edits(
    overlay: Overlay, texts: dict[str, str], in_place: Sequence[FileEdit]
) -> list[FileEdit]:
    own = os.path.realpath(overlay.source.name)
    edits = [edit for edit in in_place if os.path.realpath(edit.source.name) != own]
    inline = [s for edit in in_place if edit not in edits for s in edit.splices]
    for name, text in texts.items():
        path = overlay.path(name)
        old = overlay.own.get(name) or read_own_file(path)
        if old is None or MARK in old.text or text == old.text:
            edits += own_file_edits(path, old, text)
        elif text or overlay.uses(name):
            raise PodsizeError(f"{path}: podsize needs this name for its own file. Rename yours.")
    listing = overlay.registering(name for name, text in texts.items() if text)
    listed = (_past_comments(overlay, each) for each in splices_to_value(overlay.source, listing))
    if splices := sorted([*inline, *listed], key=lambda splice: splice[:2]):
        # In this order, the kustomization never lists a missing file.
        edits.append(FileEdit(overlay.source, splices))
    return sorted(edits, key=lambda edit: edit.removes)
