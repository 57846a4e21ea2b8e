"""A folder with a kustomization: building it as it is, or as it would be."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property

from podsize._engine.layers import Identity, by_identity, differences, with_layer
from podsize._model.objects.document import Document, Json, Traceable, dig
from podsize._model.objects.edits import Author, Edit, apply_edits
from podsize._model.objects.manifest import identify
from podsize._sources.kustomize.building import build_mirror, mirror_of
from podsize._sources.kustomize.kustomization import Kustomization
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.program import ANY_FILE, run_kustomize
from podsize._sources.kustomize.transformers import joined_keys, with_targets
from podsize._sources.own_files import author_of, read_own_file
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions
from podsize._system.atomic_write import FileEdit
from podsize._system.programs import BuildError
from podsize._yaml.source import TextFile

GENERATED, RESIZED, DERIVED = (
    f"podsize-{name}.yaml" for name in ("generated", "resized", "policy")
)
LISTED_IN = {GENERATED: "resources", RESIZED: "transformers", DERIVED: "transformers"}
_HISTORY = ("metadata", "annotations", "alpha.config.kubernetes.io/transformations")


class Overlay(Kustomization):
    def __init__(
        self,
        file: str,
        options: RenderOptions,
        *flags: str,
        has_charts: bool = False,
        extra: Json | None = None,
    ) -> None:
        """`extra` has the fields that a deployer adds to the kustomization."""
        super().__init__(file)
        self.options, self._flags, self._extra = options, flags, extra or {}
        self._needs_mirror = has_charts or extra is not None
        self.own = {name: read_own_file(self.path(name)) for name in LISTED_IN if self.uses(name)}
        """podsize's files that the kustomization lists. None for one that was deleted."""
        self.texts = {name: source.text for name, source in self.own.items() if source}
        """What they hold, or would have to hold for the overlay to build."""
        self.outgrown: list[str] = []
        """Those that fail the build, as they patch an object that is gone or was copied."""
        self.coming: Sequence[FileEdit] = ()
        """The edits that the same run makes to overlays that this one builds on."""
        self.declared = self._built_with(RESIZED)
        layered, author = self._with_derived_layer(), author_of(self.own.get(DERIVED))
        self.documents = [
            Document(
                _as_written(data, layered.get(key, data), author),
                self.source.name,
                _Built(self, key),
            )
            for key, data in self.declared.items()
        ]

    def after(self, coming: Sequence[FileEdit]) -> "Overlay":
        """The same overlay, whose trial builds have these edits."""
        overlay = copy(self)
        overlay.coming = coming
        return overlay

    def uses(self, name: str) -> bool:
        return name in self.listed(LISTED_IN[name])

    def _with_derived_layer(self) -> dict[Identity, Json]:
        keys = {identity.key for identity in self.declared}
        if self.own.get(DERIVED):
            with suppress(BuildError):  # The base has outgrown the layer, which `write` replaces.
                return self._built_with(DERIVED)
        if not keys.issuperset(joined_keys(self.texts.get(DERIVED, ""))):
            self.outgrown.append(DERIVED)
        return {}

    def _built_with(self, layer: str) -> dict[Identity, Json]:
        """Without the later of podsize's files."""
        names = list(LISTED_IN)[: list(LISTED_IN).index(layer) + 1]
        files = {name: self.texts[name] for name in names if name in self.texts}
        try:
            if len(files) < len(self.own) or self.outgrown or self._needs_mirror:
                return self.trial(files)
            return _by_identity(run_kustomize(self.folder or ".", self.folder or ".", *self._flags))
        except BuildError as error:
            if not joined_keys(text := files.pop(layer, "")):
                raise
            keys = {identity.key for identity in self.trial(files)}
            for needs_target in (lambda key: key not in keys), (lambda key: True):
                with suppress(BuildError):
                    files[layer] = with_targets(layer, text, needs_target)
                    built = self.trial(files)
                    self.texts[layer] = files[layer]
                    self.outgrown.append(layer)
                    return built
            raise error from None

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
        return built_as_is(self.mirror(files, edits, traced=False))

    def mirror(
        self, files: Mapping[str, str], edits: Sequence[FileEdit] = (), *, traced: bool = True
    ) -> Mirror:
        edited, own = contents_after([*self.coming, *edits]), os.path.realpath(self.source.name)
        files = {name: text for name, text in files.items() if text}
        for name, text in files.items():
            edited[os.path.realpath(self.path(name))] = TextFile(self.path(name), text)
        settings = Kustomization(self.source.name, edited.get(own)).settings
        if (listing := self.registering(files, settings)) != settings:
            edited[own] = TextFile(self.source.name, json.dumps(listing, ensure_ascii=False))
        folder, owner = self.folder or ".", FieldRef(self.document)
        return mirror_of(
            folder,
            [os.sep],
            owner,
            self._extra,
            fetch=self.options.fetch,
            edited=edited,
            traced=traced,
            chart_options=self.options,
        )

    @cached_property
    def traced(self) -> dict[Identity, Document]:
        """The declared objects, each with the way back to its manifest and patches."""
        mirror = self.mirror({name: text for name, text in self.texts.items() if name != DERIVED})
        # The list of podsize's files may differ there, but the lines are those of the real file.
        mirror.kustomizations[os.path.realpath(self.folder)] = self.document
        documents = build_mirror(mirror).documents
        return dict(zip(by_identity(each.data for each in documents), documents, strict=True))


class _Built(Traceable):
    def __init__(self, overlay: Overlay, identity: Identity) -> None:
        self._overlay, self._identity = overlay, identity

    def traced(self) -> Document | None:
        return self._overlay.traced.get(self._identity)


def contents_after(edits: Iterable[FileEdit]) -> dict[str, TextFile]:
    """By real path."""
    texts = (TextFile.decode(edit.source.name, edit.content()) for edit in edits)
    return {os.path.realpath(text.name): text for text in texts}


def built_as_is(mirror: Mirror) -> dict[Identity, Json]:
    with mirror.written() as folder:
        return _by_identity(
            run_kustomize(mirror.folder, folder, ANY_FILE, offline=not mirror.fetch)
        )


def _by_identity(documents: Iterable[Document]) -> dict[Identity, Json]:
    return by_identity(_without_history(document.data) for document in documents)


def _as_written(declared: Json, layered: Json, author: Author) -> Json:
    """A generated object is podsize's own as a whole, so it needs no receipt."""
    if identify(Document(declared), "").is_generated:
        return layered
    return with_layer(declared, differences(declared, layered), author)


def _without_history(data: Json) -> Json:
    """The list of the transformers that ran would change with every patch of podsize's."""
    return apply_edits(data, [Edit(_HISTORY, None)]) if dig(data, _HISTORY) else data
