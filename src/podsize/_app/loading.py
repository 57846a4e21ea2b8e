"""Reading for callers who plan later, or not at all."""

from collections.abc import Sequence

from podsize._model.objects.document import Document
from podsize._model.policy.spec import PolicySpec
from podsize._sources.policy_file import read_policy_file
from podsize._sources.reading import read_paths


def load_documents(paths: Sequence[str]) -> list[Document]:
    return read_paths(paths).documents


def load_policy(path: str) -> PolicySpec:
    return read_policy_file(path)
