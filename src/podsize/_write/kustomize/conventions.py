"""What a repository's own patches look like, so that a new one does not stand out."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, dig, position_of
from podsize._sources.kustomize.folders import kustomizations_in
from podsize._sources.kustomize.kustomization import (
    PATCH_LISTS,
    entries_in,
    field_in,
    is_inline,
    kustomization_from,
)
from podsize._sources.provenance import FieldRef, documents_of
from podsize._system.checkout import Checkout
from podsize._yaml.dumping import Style, block_lines
from podsize._yaml.editing.splicing import Splicer
from podsize._yaml.source import Place

_MOST_SIBLINGS = 10
_SUBJECT = "resources"
_KEPT_WORDS = ("{name}", "{kind}", "patch", "patches", "values")


class Convention(NamedTuple):
    folder: str = ""
    """This stands before a file's name in the kustomization, such as `./patches/`."""
    stem: str = f"{{name}}-{_SUBJECT}"
    extension: str = ".yaml"
    has_target: bool = False
    start: str = ""
    """This is the `---` line, if the files start with one."""
    style: Style = Style()

    def names(self, kind: str, name: str) -> Iterator[str]:
        """Yield names for a new patch without end, as an overlay may have the first ones."""
        kind, name = (re.sub(r"[^\w.-]", "", each).strip(".").lower() for each in (kind, name))
        stem = self.stem.replace("{name}", name).replace("{kind}", kind)
        yield self.folder + stem + self.extension
        yield from (f"{self.folder}{stem}-{number}{self.extension}" for number in count(2))

    def text(self, patches: list[Any]) -> str:
        texts = ("\n".join(block_lines(patch, self.style)) + "\n" for patch in patches)
        return self.start + "---\n".join(texts)


def convention_of(folder: str, kind: str, checkout: Checkout) -> Convention | None:
    """It follows the overlay's patches, or else a sibling's, and first those for this kind."""
    folders, parent = [folder], os.path.dirname(folder)
    with suppress(PodsizeError):
        folders += (os.path.join(parent, name) for name in checkout.names_in(parent))
    files = [file for each in folders for file in kustomizations_in(each, checkout)[:1]]
    for file in files[:_MOST_SIBLINGS]:
        found: list[tuple[str, Convention]] = []
        with suppress(PodsizeError):
            found.extend(_conventions_in(file, kind, checkout))
        if found:
            uses = Counter(convention for _, convention in found)
            return max(found, key=lambda each: (each[0] == kind, uses[each[1]]))[1]
    return None


def _conventions_in(
    file: str, new_kind: str, checkout: Checkout
) -> Iterator[tuple[str, Convention]]:
    whole = FieldRef(kustomization_from(checkout.read(file)))
    for entry in (each for field in PATCH_LISTS for each in entries_in(whole, field)):
        path = entry.value if isinstance(entry.value, str) else field_in(entry, "path").value
        if not isinstance(path, str) or is_inline(path) or ".." in path or os.path.isabs(path):
            continue
        source = checkout.read(os.path.join(os.path.dirname(file), path))
        target, base = field_in(entry, "target").value, os.path.basename(path)
        for patch in documents_of(source)[:1]:
            kind = str(dig(target, ("kind",)) or dig(patch.data, ("kind",)))
            name = str(dig(target, ("name",)) or dig(patch.data, ("metadata", "name")))
            stem, extension = os.path.splitext(base)
            convention = Convention(
                folder=_folder_for(new_kind, path.removesuffix(base), kind),
                stem=_generalized(stem.lower(), kind.lower(), name),
                extension=".yml" if extension == ".yml" else ".yaml",
                has_target=bool(target) and isinstance(patch.data, dict),
                start="---\n" * source.text.startswith("---"),
                style=style_of(patch),
            )
            yield kind, convention


def _folder_for(new_kind: str, folder: str, kind: str) -> str:
    """A folder that is named for another kind or another subject is no place for the new patch."""
    if kind == new_kind:
        return folder
    steps = []
    for step in folder.split("/")[:-1]:
        if step == "." or "patch" in step.lower():
            steps.append(step)
        elif step.lower().startswith(kind.lower().removesuffix("y")):
            steps.append(new_kind.lower() + "s" * (step.lower() != kind.lower()))
    return "".join(f"{step}/" for step in steps)


def _generalized(stem: str, kind: str, name: str) -> str:
    """`patch-web-ingress-host` for the object `web` gives `patch-{name}-resources`."""
    for word, mark in (name, "{name}"), (kind, "{kind}"):
        stem = re.sub(rf"(?<![a-z0-9{{]){re.escape(word)}(?![a-z0-9])", mark, stem, count=1)
    steps = re.findall(r"([-_.]?)([^-_.]+)", stem)
    joint, parts = "_" if "_" in stem else "-", dict[str, str]()
    for before, word in steps:
        parts.setdefault(word if word in _KEPT_WORDS else _SUBJECT, before or joint)
    words = [before + word for word, before in parts.items()]
    if "{name}" not in parts:
        words.insert(len(words) > 1 and stem.startswith("patch"), joint + "{name}")
    return "".join(words)[1:]


def style_of(document: Document | None) -> Style:
    place = position_of(document) if document else None
    if not isinstance(place, Place):
        return Style()
    is_block = isinstance(place.excerpt.value, dict) and not place.excerpt.is_json
    return Splicer(place.excerpt).block.style_among(place.excerpt.root) if is_block else Style()
