"""All that an overlay's build would read, as a walk through its kustomizations finds it.

Kustomize never builds the user's folders. It gets a scratch copy of these files, and kustomizations
that podsize has written out. So a deployer's settings can be added, a revision or a trial builds
like the working tree, and Kustomize is never shown a URL or a path outside the checkout.
"""

import os
from functools import cached_property
from typing import Any

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._sources.declarations.repositories import as_typed
from podsize._sources.kustomize.kustomization import (
    YAML_TEXTS,
    ListedChart,
    require_bounded,
    texts_to_load,
)
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions
from podsize._yaml.source import TextFile


class Mirror:
    """Its paths are absolute, and its folders real."""

    def __init__(
        self,
        folder: str,
        options: RenderOptions,
        declared_by: FieldRef | None,
        extra: Json | None,
        patch_list: FieldRef | None,
    ) -> None:
        """It starts empty. `mirror_of` makes one and fills it in."""
        self.folder, self.options, self.extra = folder, options, extra or {}
        self.declared_by = declared_by or FieldRef(Document({}, folder))
        self.patch_list = patch_list
        self.is_bare = declared_by is None
        self.top = os.path.abspath(folder)
        self.own: Document | None = None
        """This is the folder's own kustomization."""
        self.kustomizations: dict[str, Document] = {}
        """They go by folder, in the order in which their patches apply."""
        self.settings: dict[str, Json] = {}
        """Kustomize gets these in place of the kustomizations."""
        self.files: dict[str, str] = {}
        """This gives each named file's real path, by the path that names it.

        Some may be missing.
        """
        self.generator_files: set[str] = set()
        """Generators read these files, so they need not be YAML."""
        self.plugins: dict[str, list[Any]] = {}
        """This gives the plugins that each file of plugins sets up."""
        self.plugin_folders: list[tuple[str, str]] = []
        """Each pair is a folder that builds plugins, and the one that lists it.

        The innermost is first.
        """
        self.charts: dict[str, ListedChart] = {}
        """This gives each chart, by the file that stands for its objects."""
        self.unpatched_charts: list[tuple[str, ListedChart]] = []
        """Folders of plugins hold these charts. Each comes after the folder that lists its own.
        """
        self.resources: set[str] = set()
        """It takes objects from the files and folders at these real paths."""
        self.secret_files: set[str] = set()
        """It makes Secrets from the files at these real paths."""
        self.namespaces: dict[str, str] = {}
        """This gives the namespace that the kustomizations put each manifest in, by its path."""
        self.repeats = False
        """Whether it takes a folder or a manifest more than once."""
        self.leaves_folders = False
        """Whether a kustomization names a file outside its folder, which needs a flag."""
        self.downloads = False
        """Whether Kustomize is left to download something."""
        self.gaps: list[PodsizeError] = []
        """These say why URLs were left out."""
        self.faults: list[PodsizeError] = []
        """These say why it cannot be built."""
        self.looked_at: set[str] = set()
        """These are the kustomizations, also missing ones, and the folders that were listed."""
        self.seen: set[tuple[str, str]] = set()
        """Each pair is a folder, and a name or a folder that the walk has checked from there."""

    @cached_property
    def inputs(self) -> frozenset[str]:
        """These are the real paths of all that it reads or would read, and of its folders."""
        return frozenset({*self.looked_at, *self.files.values(), *self.parts})

    @cached_property
    def parts(self) -> frozenset[str]:
        """These are its resources, its charts and their values files."""
        parts = set(self.resources)
        for chart in (*self.charts.values(), *(each for _, each in self.unpatched_charts)):
            from podsize._sources.kustomize.building.charts import chart_inputs

            parts.update(chart_inputs(chart, self.options))
        return frozenset(parts)

    @property
    def is_plain(self) -> bool:
        """Whether it is built from its own files alone, and the walk found no fault."""
        others = self.charts, self.unpatched_charts, self.downloads
        return not (self.faults or self.gaps or any(others))

    def require_known(self, plugins: list[Json], folder: str, loader: str) -> None:
        """Raise if the patches in a `folder` of plugins gave one a path that the walk never saw."""
        for field, text in texts_to_load(plugins):
            require_bounded(TextFile(f"{as_typed(folder)} (a patch)", text))
            if field not in YAML_TEXTS and (loader, text) not in self.seen:
                raise changes_path(folder)


def changes_path(folder: str) -> PodsizeError:
    cause = "it changes which file a plugin reads. Name that file in the plugin itself."
    return PodsizeError(f"{as_typed(folder)}: {cause}")
