"""Where a release's values are kept, and the file edits that change them.

There are two places. The target is the user's own, and takes the sizes that they ask for. The
layer is podsize's, and takes what a policy or an annotation derives.
"""

import os
import shlex
from collections.abc import Sequence

from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json
from podsize._model.objects.spelling import with_cores_as_text
from podsize._sources.helm.layers import POLICY_SUFFIX, ValuesFile
from podsize._sources.helm.rendering import in_chart
from podsize._sources.own_files import derived_header, own_file_edits
from podsize._sources.source import RenderOptions
from podsize._system.atomic_write import FileEdit
from podsize._yaml.dumping import dump_documents
from podsize._yaml.editing.rewriting import splices_to_value
from podsize._yaml.source import TextFile, parse

_LAYER_NOTE = "# Give it to Helm after "


class ValuesFiles:
    """The `--values` files, or else the chart's values.yaml."""

    def __init__(self, chart: str, paths: Sequence[str], options: RenderOptions) -> None:
        self._options, self.checkout = options, options.checkout
        is_file, read = self.checkout.is_file, self.checkout.read
        if "-" in paths:
            raise PodsizeError("--values cannot be standard input. Give a file.")
        self.files = [path for path in paths if not path.endswith(POLICY_SUFFIX)]
        """What Helm is given, without the layer. The last, if any, is the target."""
        self._target_path = self.files[-1] if self.files else in_chart(chart, "values.yaml")
        named = [path for path in paths if path not in self.files]
        self._layer_is_named = bool(named)
        self._own_layer_path = os.path.splitext(self._target_path)[0] + POLICY_SUFFIX
        first = os.path.join(os.path.dirname(self._target_path), "values" + POLICY_SUFFIX)
        beside = self._own_layer_path if is_file(self._own_layer_path) else first
        self._layer_path = named[-1] if named else beside
        self._layer = read(self._layer_path) if is_file(self._layer_path) else None
        self._target = read(self._target_path) if is_file(self._target_path) else None

    def on_disk(self, paths: Sequence[str]) -> list[str]:
        return [ValuesFile(path).saved("", self._options) for path in paths]

    @property
    def paths(self) -> list[str]:
        """The files, and the layer if there is one for them."""
        return [*self.files, *[self._layer_path] * (self._has_layer or self._layer_is_named)]

    @property
    def layer(self) -> TextFile | None:
        """The file of derived values, if there is one for these values."""
        return self._layer if self._has_layer else None

    def in_target(self) -> Json:
        if self.files and self._target is None:
            cause = "the last --values must be a file, to be written."
            raise PodsizeError(f"{self._target_path}: {cause}")
        return values_in(self._target)

    def in_layer(self) -> Json:
        return values_in(self._layer)

    def target_edit(self, values: Json) -> FileEdit:
        source = self._target or TextFile(self._target_path, "")
        return FileEdit(source, splices_to_value(source, values), creates=self._target is None)

    def layer_proposal(
        self, values: Json, *, from_policy: bool, is_one_of_several: bool
    ) -> tuple[list[FileEdit], list[str]]:
        """The edit, and what the user must do. Once there, the file stays, as commands name it."""
        text = derived_header(from_policy) + self._layer_note + layer_text(values, self._layer)
        if self._has_layer or self._layer_is_named:
            return own_file_edits(self._layer_path, self._layer, text), []
        if not values:
            return [], []
        path = self._own_layer_path if self._layer or is_one_of_several else self._layer_path
        if os.path.lexists(path):
            raise PodsizeError(
                f"{path} was made for other values. Give these a file of their own: "
                f"add --values NAME{POLICY_SUFFIX}."
            )
        advice = f"Give Helm --values {shlex.quote(path)}, last."
        return own_file_edits(path, None, text), [advice]

    @property
    def _layer_note(self) -> str:
        return f"{_LAYER_NOTE}{os.path.basename(self._target_path)}.\n"

    @property
    def _has_layer(self) -> bool:
        """Whether podsize's values file exists, and goes with these values."""
        if self._layer is None:
            return False
        text = self._layer.text
        return self._layer_is_named or self._layer_note.rstrip() in text or _LAYER_NOTE not in text


def layer_text(values: Json, old: TextFile | None) -> str:
    """A layer is not written again only to change the quotes of whole cores."""
    try:
        earlier = values_in(old)
    except PodsizeError:
        earlier = {}
    is_same = with_cores_as_text(earlier) == with_cores_as_text(values)
    return dump_documents([earlier if is_same else values])


def values_in(source: TextFile | None) -> Json:
    excerpts = parse(source) if source else []
    return excerpts[0].value if excerpts else {}
