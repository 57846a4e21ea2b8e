"""Running `helm template`. Where the values are kept is not known here."""

import os
import shutil
from collections.abc import Sequence

from msgspec import Struct

from podsize._engine.rendering import is_helm_test
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._sources.programs import build_documents


class Release(Struct, frozen=True):
    """All that Helm is told besides the values files."""

    chart: str
    """The folder."""
    name: str
    namespace: str
    settings: tuple[str, ...]
    """As for `--set`."""


def render(release: Release, values: Sequence[str], copy: str | None = None) -> list[Document]:
    """`copy` is a folder to render in place of the chart, which errors still name."""
    helm = shutil.which("helm")
    if helm is None:
        cause = "this folder is a Helm chart, but helm is not on PATH. Install it."
        raise PodsizeError(f"{release.chart}: {cause}")
    # Helm reads each --values as a line of CSV.
    files = ('"' + path.replace('"', '""') + '"' for path in values)
    command = [
        *(helm, "template", f"--namespace={release.namespace}"),
        *(f"--values={file}" for file in files),
        *(f"--set={setting}" for setting in release.settings),
        *("--", release.name, os.path.abspath(copy or release.chart)),
    ]
    documents = build_documents(release.chart, "helm template", command)
    return [document for document in documents if not is_helm_test(document.data)]


def in_chart(folder: str, name: str) -> str:
    return name if folder == "." else os.path.join(folder, name)
