"""A release's objects: its chart, rendered with its values."""

from collections.abc import Sequence

from podsize._engine.layers import (
    Identity,
    by_identity,
    differences,
    is_amount,
    is_placement,
    with_layer,
)
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json
from podsize._model.objects.edits import Author
from podsize._sources.declarations.declared import DeclaredSource, left_out
from podsize._sources.helm.rendering import HelmCall, in_chart, render, template_of
from podsize._sources.helm.values import ValuesFiles
from podsize._sources.own_files import author_of
from podsize._sources.source import RenderOptions


class Chart:
    def __init__(self, release: HelmCall, values: ValuesFiles) -> None:
        self.release, self.values, self.folder = release, values, release.chart
        documents = render(release, values.on_disk(values.files))
        self.declared = by_identity(document.data for document in documents)
        """The render without what a policy derives."""
        layer, author = values.layer, author_of(values.layer)
        layered = self.render(values.on_disk([*values.files, layer.name])) if layer else {}
        self.documents = [
            Document(with_sizes(data, layered.get(key, data), author), self._template_of(document))
            for (key, data), document in zip(self.declared.items(), documents, strict=True)
        ]

    def _template_of(self, document: Document) -> str:
        name = template_of(document)
        is_there = name and self.values.checkout.is_file(in_chart(self.folder, name))
        return in_chart(self.folder, name if name and is_there else "Chart.yaml")

    def render(self, files: Sequence[str], copy: str | None = None) -> dict[Identity, Json]:
        """Render this chart, or a copy of it, with other values files."""
        return by_identity(document.data for document in render(self.release, files, copy))


class UnrenderedChart(DeclaredSource):
    """One whose dependencies are not on this machine."""

    takes_values = True

    def __init__(self, folder: str, error: PodsizeError, options: RenderOptions) -> None:
        chart = Document({}, in_chart(folder, "Chart.yaml"))
        super().__init__(chart, [], [left_out(chart, error, options, options.namespace)], folder)


def with_sizes(declared: Json, layered: Json, author: Author) -> Json:
    """Two renders also differ in checksums and random values, which are not podsize's."""
    edits = differences(declared, layered)
    sizes = (edit for edit in edits if is_amount(edit.path) or is_placement(edit.path))
    return with_layer(declared, sizes, author)
