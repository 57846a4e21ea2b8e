"""Which files an overlay has to itself, and what a write would do to the overlays around it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from podsize._engine.layers import Identity, differences
from podsize._engine.rendering import Change
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json, dig
from podsize._sources.declarations.repositories import as_typed, repository_of
from podsize._sources.kustomize.folders import KUSTOMIZATION_FILES
from podsize._sources.kustomize.mirror import Mirror
from podsize._sources.kustomize.transformers import key_of
from podsize._sources.source import RenderOptions
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import is_within
from podsize._write.generated import sign_of_generation
from podsize._write.kustomize.trials import Overlay, built_with, contents_after
from podsize._write.protected import is_encrypted
from podsize._yaml.source import TextFile

_NOT_SEARCHED = (".git", ".venv", "node_modules")
_DEPTH_OUTSIDE_GIT = 6
_MOST_NAMED = 3


class OtherOverlays:
    """The other overlays of a repository, whether or not the run was given them."""

    def __init__(self, overlay: Overlay) -> None:
        self._overlay, self._folder = overlay, os.path.realpath(overlay.folder)
        self._root = repository_of(self._folder).root
        self._owned: dict[str, bool] = {}

    @cached_property
    def _others(self) -> dict[str, set[str]]:
        """The files that each reads, by its folder. All are real paths."""
        own, root, depth = _mirror(self._folder), self._root, None
        if not _is_checkout(root):
            root, depth = os.path.commonpath([root, *own.inputs]), _DEPTH_OUTSIDE_GIT
            if root == self._folder:  # Nothing shows where the project starts: see the siblings.
                root, depth = os.path.dirname(root), 2
        every = self._overlay.options.memory.once(
            (OtherOverlays, root, depth), lambda: dict(_overlays(root, depth))
        )
        return {folder: files for folder, files in every.items() if folder not in own.inputs}

    def is_editable(self, source: TextFile) -> bool:
        """Whether the file is the overlay's alone, and of a kind that people edit."""
        if source.name not in self._owned:
            path = os.path.realpath(source.name)
            self._owned[source.name] = (
                is_within(path, self._folder)
                and not _in_submodule(path, self._folder)
                and not sign_of_generation(source)
                and not is_encrypted(source)
                and not any(path in files for files in self._others.values())
            )
        return self._owned[source.name]

    def require_unmoved(
        self, edits: Sequence[FileEdit], asked: Mapping[str, Sequence[Change]]
    ) -> None:
        """Raise if an overlay that builds on this one would change other than it was `asked` to."""
        edited = contents_after(edits)
        moved = [
            as_typed(folder)
            for folder, files in (self._others.items() if edits else ())
            if files & edited.keys() and self._moves(folder, edited, asked.get(folder, ()))
        ]
        if moved:
            here, more = self._overlay.folder or ".", len(moved) - _MOST_NAMED
            names = ", ".join(moved[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
            raise PodsizeError(
                f"{here}: other overlays build on this folder, and would change too: {names}.",
                f"To change one alone, write that overlay, or add a kustomization.yaml in a new "
                f"folder with {here} under its resources, and write that. "
                "To change them all, give the manifest's own path.",
            )

    def _moves(self, folder: str, edited: Mapping[str, TextFile], asked: Sequence[Change]) -> bool:
        """One that cannot be built is taken to."""

        def built(edited: Mapping[str, TextFile]) -> dict[Identity, Json]:
            options = self._overlay.options
            return built_with(Mirror(folder, options), edited)

        try:
            before, after = built({}), built(edited)
        except PodsizeError:
            return True
        wanted = {key_of(data): data for each in asked for data in (each.data, *each.added) if data}
        if not asked:
            return before != after
        return any(
            (each in after) != (each.key in wanted) for each in before.keys() ^ after.keys()
        ) or any(
            dig(wanted.get(each.key), edit.path) != edit.value
            for each in before.keys() & after.keys()
            for edit in differences(before[each], after[each])
        )


def _mirror(folder: str) -> Mirror:
    return Mirror(folder, RenderOptions())


def _overlays(root: str, depth: int | None) -> Iterator[tuple[str, set[str]]]:
    for folder, below, files in os.walk(root):
        below[:] = sorted(name for name in below if name not in _NOT_SEARCHED)
        if depth is not None:
            has_room = folder.removeprefix(root).count(os.sep) < depth
            below[:] = [name for name in below if has_room and not name.startswith(".")]
        if any(name in files for name in KUSTOMIZATION_FILES):
            mirror = _mirror(folder)
            if mirror.settings.get(folder, {}).get("kind") != "Component":
                yield folder, set(mirror.inputs)


def _is_checkout(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, ".git"))


def _in_submodule(path: str, folder: str) -> bool:
    root = repository_of(path).root
    return root != folder and is_within(root, folder) and _is_checkout(root)
