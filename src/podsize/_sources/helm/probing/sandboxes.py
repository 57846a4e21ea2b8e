"""Rendering a release with other values, without touching the user's files."""

import base64
import json
from functools import cache
from typing import Protocol, Self

from podsize._engine.changes.layers import Identity, by_identity
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document, Json


class Renderable(Protocol):
    """This is all that probing needs of a release."""

    def documents(self) -> list[Document]: ...
    def with_values(self, extra: Json) -> Self: ...
    def without_policy_layer(self) -> Self: ...
    def without_schema(self) -> Self: ...
    def showing_values(self) -> Self: ...


class Probed(Protocol):
    """This is a release that has been rendered."""

    @property
    def path(self) -> str: ...
    @property
    def release(self) -> Renderable: ...
    @property
    def declared(self) -> dict[Identity, Json]: ...


class Sandbox:
    def __init__(self, source: Probed) -> None:
        self._path, self._release = source.path, source.release.without_policy_layer()
        self.declared = source.declared
        """These are its objects, without what a policy derives."""
        # In Python 3.11, a `cached_property` would make all sandboxes wait for each other.
        self._values = cache(self._shown_values)

    @property
    def values(self) -> Json:
        """These are the values that the templates see, with subcharts' defaults and `--set`."""
        return self._values()

    def _shown_values(self) -> Json:
        for each in self._release.showing_values().documents():
            if each.data["kind"] == "PodsizeValues":
                return dict(json.loads(base64.b64decode(each.data["json"])))
        raise PodsizeError(f"{self._path}: its .helmignore keeps podsize from probing it.")

    def keep(self, extra: Json) -> None:
        """Use these values in every later render."""
        self._release = self._release.with_values(extra)

    def render(self, extra: Json, *, is_probe: bool = False) -> dict[Identity, Json]:
        """Put `extra` above its values. A probe need not satisfy the chart's schema."""
        release = self._release.with_values(extra)
        release = release.without_schema() if is_probe else release
        return by_identity(each.data for each in release.documents())
