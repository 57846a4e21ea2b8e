"""Whether a text that is not rendered yet may hold an object which podsize does not fully count."""

import re
from itertools import product

from podsize._kinds.catalog import (
    MUTATING_POLICIES,
    WRAPPERS,
    is_known_to_make_pods,
    never_makes_pods,
)
from podsize._kinds.gateways import GATEWAY
from podsize._kinds.hints import HINT_WORDS
from podsize._kinds.registry import KINDS
from podsize._model.values.keys import Key

_GROUP = re.compile(rb"(\n?)apiVersion\W{1,4}([a-z0-9.-]+)")
_KIND = re.compile(rb"kind\W{1,4}(\w+)")
_HINT = re.compile(HINT_WORDS.encode())


def may_hold_uncounted(text: bytes) -> bool:
    """It pairs every group with every kind, so the answer may be a needless yes."""
    named = _GROUP.findall(b"\n" + text) if b"apiVersion" in text else []
    kinds = {each.decode() for each in _KIND.findall(text)} if named else set()
    # Beside objects that start a line, an indented one is a reference, or part of a script.
    has_items = any(kind.endswith("List") for kind in kinds)
    outer = named if has_items else [each for each in named if each[0]] or named
    groups = {group.decode() for _, group in outer if b"." in group}
    if any(_is_listed(Key(*pair, "", "")) for pair in product(groups, kinds)):
        return True
    custom = (Key(group, "", "", "") for group in groups if not group.endswith(".k8s.io"))
    return not all(map(never_makes_pods, custom)) and bool(_HINT.search(text))


def _is_listed(key: Key) -> bool:
    listed = KINDS, WRAPPERS, MUTATING_POLICIES, [GATEWAY]
    return any(key[:2] in each for each in listed) or is_known_to_make_pods(key)
