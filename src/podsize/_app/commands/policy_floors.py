"""Adding the rules of `verify --write` to the policy file."""

import os
from collections.abc import Sequence

from podsize._app.policy_file import DEFAULT_POLICY
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Json
from podsize._system.atomic_write import FileEdit
from podsize._system.checkout import Checkout
from podsize._yaml.editing.rewriting import splices_to_value
from podsize._yaml.source import TextFile, parse

_NEW_POLICY = {"apiVersion": "podsize.dev/v1", "kind": "Policy"}


def adding_rules(path: str | None, rules: Sequence[Json], checkout: Checkout) -> FileEdit:
    """Return the edit that appends `recommend` rules to the policy, or that creates one."""
    if path == "-":
        raise PodsizeError("a floor cannot be put in a policy on standard input. Give a file.")
    is_new = path is None and not os.path.lexists(DEFAULT_POLICY)
    name = path or DEFAULT_POLICY
    source = TextFile.decode(name, b"") if is_new else checkout.read(name)
    data: Json = _NEW_POLICY if is_new else parse(source)[0].value
    # An empty policy undoes what another one wrote, and it takes a deciding key to keep it so.
    spec = data.get("spec") or ({} if is_new else {"classes": []})
    value = {**data, "spec": {**spec, "recommend": [*(spec.get("recommend") or ()), *rules]}}
    return FileEdit(source, splices_to_value(source, value), creates=is_new)
