"""An overlay's builds as they would be with some edits."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TypeGuard

from msgspec.structs import replace

from podsize._engine.layers import Identity, by_identity
from podsize._model.objects.document import Document, Json
from podsize._sources.kustomize.building import OverlayBuilder
from podsize._sources.kustomize.kustomization import kustomization_from
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.overlay import OverlaySource, own_files
from podsize._sources.kustomize.transformers import DERIVED, LISTED_IN
from podsize._system.atomic_write import FileEdit
from podsize._yaml.source import TextFile


class Overlay:
    def __init__(self, source: OverlaySource) -> None:
        self._source, self._mirror, document = source, source.mirror, source.mirror.own
        assert document is not None
        self.options, self.settings = source.mirror.options, document.data
        self.source = self.options.checkout.read(document.file or "")
        self.folder = os.path.dirname(self.source.name)
        self.own = own_files(source.builder)
        self.texts = {name: file.text for name, file in self.own.items() if file}
        self.texts |= {name: text for name, text in source.mended.items() if text}
        self.outgrown = list(source.mended)
        self.coming: Sequence[FileEdit] = ()
        self.declared = by_identity(each.data for each in source.declared)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def listed(self, field: str) -> list[str]:
        return self.settings.get(field) or []

    def after(self, coming: Sequence[FileEdit]) -> "Overlay":
        overlay = copy(self)
        overlay.coming = coming
        return overlay

    def uses(self, name: str) -> bool:
        return name in self.listed(LISTED_IN[name])

    def registering(self, names: Iterable[str], settings: Json | None = None) -> Json:
        """The kustomization with just these of podsize's files listed."""
        settings, names = dict(settings or self.settings), set(names)
        for field in ("resources", "transformers"):
            own = [name for name in LISTED_IN if LISTED_IN[name] == field]
            if any(self.uses(name) != (name in names) for name in own):
                others = [entry for entry in self.listed(field) if entry not in own]
                settings[field] = others + [name for name in own if name in names]
                if not settings[field]:
                    del settings[field]
        return settings

    def trial(
        self, files: Mapping[str, str], edits: Sequence[FileEdit] = ()
    ) -> dict[Identity, Json]:
        """Build with just these files of podsize's, and with `edits` made to the user's."""
        edited, own = contents_after([*self.coming, *edits]), os.path.realpath(self.source.name)
        files = {name: text for name, text in files.items() if text}
        for name, text in files.items():
            edited[os.path.realpath(self.path(name))] = TextFile(self.path(name), text)
        settings = kustomization_from(edited.get(own, self.source)).data
        if (listing := self.registering(files, settings)) != settings:
            edited[own] = TextFile(self.source.name, json.dumps(listing, ensure_ascii=False))
        return built_with(self._mirror, edited)

    @cached_property
    def traced(self) -> dict[Identity, Document]:
        texts = {name: self.texts.get(name, "") * (name != DERIVED) for name in self.own}
        documents = [each for each, _ in self._source.builder.traced(texts)]
        return dict(zip(by_identity(each.data for each in documents), documents, strict=True))


def contents_after(edits: Iterable[FileEdit]) -> dict[str, TextFile]:
    """By real path."""
    texts = (TextFile.decode(edit.source.name, edit.content()) for edit in edits)
    return {os.path.realpath(text.name): text for text in texts}


def built_with(mirror: Mirror, edited: Mapping[str, TextFile]) -> dict[Identity, Json]:
    changes = {path: file.encode(file.text) for path, file in edited.items()}
    with mirror.options.checkout.with_changes(changes) as trial:
        options = replace(mirror.options, checkout=trial)
        builder = OverlayBuilder(Mirror(mirror.folder, options, mirror.declared_by, mirror.extra))
        return by_identity(each.data for each in builder.built({}))


def is_bare(source: object) -> TypeGuard[OverlaySource]:
    if not isinstance(source, OverlaySource):
        return False
    return source.mirror.is_bare and not source.builder.gaps
