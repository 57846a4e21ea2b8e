"""podsize's files of patches.

Kustomize's time grows with the number of transformers times that of objects, so one transformer
holds all the patches that can find their object by themselves. It fails if one finds none. The
other patches each have a transformer with a `target`, which is skipped if it matches nothing.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from podsize._engine.changes.patches import in_fixed_order
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, dig
from podsize._model.objects.manifest import identify
from podsize._model.values.keys import Key
from podsize._yaml.dumping import block_lines, dump_documents
from podsize._yaml.source import TextFile, parse

GENERATED, RESIZED, DERIVED = (
    f"podsize-{name}.yaml" for name in ("generated", "resized", "policy")
)
LISTED_IN = {GENERATED: "resources", RESIZED: "transformers", DERIVED: "transformers"}
_FIELDS = ("group", "kind", "namespace", "name")
_NEVER_RENAMED = "!internal.config.kubernetes.io/prefixes,!internal.config.kubernetes.io/suffixes"


def key_of(data: Json) -> Key:
    return identify(Document(data), "").key


def joint(file: str, patches: Sequence[Json]) -> list[Json]:
    """Return one transformer for all patches that name their object in full, if there are any."""
    texts = "---\n".join(map(patch_text, patches))
    return [_transformer(file.removesuffix(".yaml"), patch=texts)] if patches else []


def target_of(key: Key, *, never_renamed: bool = False) -> Json:
    """Kustomize also matches an object by a name that it had earlier, unless `never_renamed`."""
    fields = zip(_FIELDS, key, strict=True)
    # A target's fields are regular expressions.
    target = {field: re.sub(r"[^\w-]", r"[\g<0>]", text) for field, text in fields if text}
    return target | {"annotationSelector": _NEVER_RENAMED} if never_renamed else target


def targeted(file: str, key: Key, patch: Json | list[Json], target: Json) -> Json:
    name = ".".join(filter(None, (file.removesuffix(".yaml"), *reversed(key)))).lower()
    return _transformer(name, target=target, patch=patch_text(patch))


def _transformer(name: str, **fields: Any) -> Json:
    return {
        "apiVersion": "builtin",
        "kind": "PatchTransformer",
        "metadata": {"name": name},
    } | fields


def patch_text(patch: Json | list[Json]) -> str:
    return "\n".join(block_lines(in_fixed_order(patch))) + "\n"


def transformers_in(text: str, file: str = "") -> list[Json]:
    return [excerpt.value for excerpt in parse(TextFile(file, text))]


def _patches_of(transformer: Json) -> list[Any]:
    try:
        return transformers_in(str(dig(transformer, ("patch",)) or ""))
    except PodsizeError:  # Kustomize says what is wrong with it.
        return []


def _joined(transformer: Json) -> list[Json]:
    patches = [] if dig(transformer, ("target",)) else _patches_of(transformer)
    names = ("apiVersion",), ("kind",), ("metadata", "name")
    is_whole = all(isinstance(dig(patch, name), str) for patch in patches for name in names)
    return patches if is_whole else []


def joined_keys(text: str) -> list[Key]:
    """Return the objects without which the file fails the build."""
    return [key_of(patch) for each in transformers_in(text) for patch in _joined(each)]


def patches_by_key(text: str) -> dict[Key, Any]:
    """Return the patch for each object in a file of podsize's, whichever transformer holds it."""
    found: dict[Key, Any] = {}
    for each in transformers_in(text):
        target = (str(dig(each, ("target", field)) or "") for field in _FIELDS)
        key = Key(*(re.sub(r"\[(.)\]", r"\1", field) for field in target))
        patches: dict[Key, Any] = {key_of(patch): patch for patch in _joined(each)}
        patches = patches or {key: dig(_patches_of(each), (0,))}
        for own, patch in patches.items():
            if isinstance(dig(patch, ("metadata",)), dict):
                patch["metadata"].pop("namespace", None)
            found[own] = patch
    return found


def with_targets(file: str, text: str, needs_one: Callable[[Key], bool]) -> str:
    """Return the file's text, with a target for each joint patch that `needs_one`."""
    transformers: list[Json] = []
    for each in transformers_in(text):
        patches = _joined(each)
        keyed = ((key_of(patch), patch) for patch in patches)
        apart = [targeted(file, key, p, target_of(key)) for key, p in keyed if needs_one(key)]
        rest = joint(file, [patch for patch in patches if not needs_one(key_of(patch))])
        transformers += [*rest, *apart] if apart else [each]
    header = re.match(r"(?:#.*\n)*", text)
    return (header[0] if header else "") + dump_documents(transformers)


def without_match(text: str, keys: Collection[Key]) -> Iterator[Json]:
    """Yield the transformers whose target was renamed or removed."""
    for each in transformers_in(text):
        patterns = (str(dig(each, ("target", field)) or ".*") for field in _FIELDS[1:])
        try:
            kind, namespace, name = (re.compile(pattern).fullmatch for pattern in patterns)
        except re.error:  # Go's expressions are not quite Python's.
            continue
        if not any(
            name(k.name) and kind(k.kind) and namespace(k.namespace or "default") for k in keys
        ):
            yield each
