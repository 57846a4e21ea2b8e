"""A chart folder, rendered by `helm template`."""

import os
import re
import shutil
from collections.abc import Sequence

from podsize._clients.files import read_source
from podsize._engine.layers import (
    Identity,
    by_identity,
    differences,
    is_amount,
    is_placement,
    with_layer,
)
from podsize._engine.rendering import is_helm_test
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json, position_of
from podsize._sources.helm.options import HelmOptions
from podsize._sources.own_files import is_from_policy, read_own_file
from podsize._sources.programs import build_documents
from podsize._yaml.source import Place

_LAYER_SUFFIX = ".podsize.yaml"
_LAYER_NOTE = "# Give it to Helm after "
_TEMPLATE = re.compile(r"# Source: [^/\n]*/([^\r\n]+)")


class Chart:
    def __init__(self, folder: str, options: HelmOptions) -> None:
        if "-" in options.values:
            raise PodsizeError("--values cannot be standard input. Give a file.")
        self.folder = folder
        self.options = options
        self.values = [path for path in options.values if not path.endswith(_LAYER_SUFFIX)]
        """The `--values` files, without podsize's own."""
        self.target = self.values[-1] if self.values else self._path("values.yaml")
        """The file that takes resized values."""
        named = [path for path in options.values if path not in self.values]
        self.layer_is_named = bool(named)
        beside = os.path.join(os.path.dirname(self.target), "values" + _LAYER_SUFFIX)
        self.layer_path = named[-1] if named else beside
        self.layer = read_own_file(self.layer_path)
        self.target_source = read_source(self.target) if os.path.isfile(self.target) else None
        documents = self._render(folder, self.values)
        self.declared = by_identity(document.data for document in documents)
        """The render without what a policy derives."""
        layered = {}
        if self.has_layer and is_from_policy(self.layer):
            layered = self.render(folder, [*self.values, self.layer_path])
        self.documents = [
            Document(_with_sizes(data, layered.get(key, data)), self._template_of(document))
            for (key, data), document in zip(self.declared.items(), documents, strict=True)
        ]

    @property
    def layer_note(self) -> str:
        return f"{_LAYER_NOTE}{os.path.basename(self.target)}.\n"

    @property
    def has_layer(self) -> bool:
        """Whether podsize's values file exists, and goes with these values."""
        if self.layer is None:
            return False
        text = self.layer.text
        return self.layer_is_named or self.layer_note.rstrip() in text or _LAYER_NOTE not in text

    def _path(self, name: str) -> str:
        return name if self.folder == "." else os.path.join(self.folder, name)

    def _template_of(self, document: Document) -> str:
        place = position_of(document)
        if isinstance(place, Place):
            excerpt = place.excerpt
            match = _TEMPLATE.search(excerpt.source.text, excerpt.start, excerpt.end)
            if match and os.path.isfile(self._path(match[1])):
                return self._path(match[1])
        return self._path("Chart.yaml")

    def render(self, folder: str, values: Sequence[str]) -> dict[Identity, Json]:
        """Render this chart, or a copy of it, with other values files."""
        return by_identity(document.data for document in self._render(folder, values))

    def _render(self, folder: str, values: Sequence[str]) -> list[Document]:
        helm, options = shutil.which("helm"), self.options
        if helm is None:
            cause = "this folder is a Helm chart, but helm is not on PATH. Install it."
            raise PodsizeError(f"{self.folder}: {cause}")
        # Helm reads each --values as a line of CSV.
        files = ('"' + path.replace('"', '""') + '"' for path in values)
        command = [
            *(helm, "template", f"--namespace={options.namespace or 'default'}"),
            *(f"--values={file}" for file in files),
            *(f"--set={setting}" for setting in options.settings),
            *("--", options.release or "release-name", os.path.abspath(folder)),
        ]
        documents = build_documents(self.folder, "helm template", command)
        return [document for document in documents if not is_helm_test(document.data)]


def _with_sizes(declared: Json, layered: Json) -> Json:
    """Two renders also differ in checksums and random values, which are not podsize's."""
    edits = differences(declared, layered)
    return with_layer(declared, (e for e in edits if is_amount(e.path) or is_placement(e.path)))
