"""Callers' own objects, made plain."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

from podsize._model.errors import InvalidValueError, PodsizeError
from podsize._model.objects.document import Document
from podsize._model.objects.fields import Field
from podsize._model.values.quantity import Quantity
from podsize._yaml.documents import objects_in
from podsize._yaml.outline import MAX_DEPTH


def plain_copy(value: Any, depth: int = 0) -> Any:
    """Copy into dicts and lists, so that neither side sees the other's later changes."""
    if isinstance(value, str | int | float | None):
        return value
    if depth >= MAX_DEPTH:
        raise InvalidValueError(f"nesting is deeper than the limit of {MAX_DEPTH}.")
    if isinstance(value, Mapping):
        return {str(key): plain_copy(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_copy(item, depth + 1) for item in value]
    return str(Quantity(value)) if isinstance(value, Quantity | Decimal | Fraction) else value


def plain_field(value: Any, name: str = "") -> Field:
    """A value to read; afterwards call `reporter.raise_errors()`."""
    root = Field.root(Document({}))
    return Field(plain_copy(value), (name,) if name else (), root.reporter)


def as_documents(objects: Iterable[Document | Mapping[str, Any]]) -> list[Document]:
    if isinstance(objects, str | bytes) or not isinstance(objects, Iterable | Document):
        raise PodsizeError("give Documents or mappings. To read a path, call podsize.load.")
    documents, problems = [], []
    for index, each in enumerate([objects] if isinstance(objects, Mapping | Document) else objects):
        if isinstance(each, Document):
            documents.append(each)
        elif each is not None:
            for _, data, problem in objects_in(plain_copy(each)):
                if problem:
                    problems.append(f"object {index}: {problem}")
                documents.append(Document(data))
    if problems:
        raise PodsizeError(*problems)
    return documents
