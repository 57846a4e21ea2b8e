"""An object's labels and its controller, however they were written."""

from typing import Any

from podsize._kinds.builtin import BUILT_IN
from podsize._kinds.kind import Labels
from podsize._model.objects.document import Json, dig
from podsize._model.objects.manifest import Manifest, group_of
from podsize._model.values.keys import Key


def labels_of(data: Json) -> Labels:
    labels = dig(data, ("metadata", "labels"))
    if not isinstance(labels, dict):
        return {}
    return {key: value for key, value in labels.items() if isinstance(value, str)}


def controller_reference(metadata: Any) -> Json | None:
    references = metadata.get("ownerReferences") if isinstance(metadata, dict) else None
    if not isinstance(references, list):
        return None
    if len(references) == 1 and isinstance(references[0], dict):
        return references[0]
    found = [each for each in references if isinstance(each, dict)]
    return next((each for each in found if each.get("controller")), found[0] if found else None)


def referenced(reference: Json, namespace: str) -> Key:
    group, kind = group_of(str(reference.get("apiVersion", ""))), str(reference.get("kind"))
    # A reference that was written by hand may lack the group, or have a neighbour's.
    if "." not in group and kind in BUILT_IN:
        group = BUILT_IN[kind].group
    return Key(group, kind, namespace, str(reference.get("name")))


def controller_of(manifest: Manifest) -> Key | None:
    reference = controller_reference(manifest.data.get("metadata"))
    return None if reference is None else referenced(reference, manifest.key.namespace)
