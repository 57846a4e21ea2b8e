"""Whether a patch can add a container, or change a size or a count.

A patch that only sets other fields of containers, such as their images, cannot.
"""

import re

from podsize._injection.triggers import TRIGGERS

_LISTS = ("containers", "initContainers")
_SIZES = ("resources", "overhead", "replicas")
_DATA = ("metadata", "volumes", "env")
_MOST_DEPTH = 8
_KEY = re.compile(r"(?:([+=<^X]?)\()?(.*?)\)?")
_POINTER = re.compile(
    r"/(?:initC|c)ontainers(?:/(?:-|[0-9]+))?(?![\w/-])"
    r"|(?<!annotations)(?<!labels)/(?:resources|overhead|replicas)(?![\w.~-])"
)
_CEL_SIZE = re.compile(r"""(?<![\w./"'-])(?:resources|overhead|replicas)\s*:""")
_CEL_NEW = re.compile(
    r"[cC]ontainers\s*:\s*(?:params|variables)\b(?![\w.]*\()"
    r"|[cC]ontainers\s*\{(?:[^{}]*,)?\s*name\s*:(?!\s*(?!params\b)[\w.\[\]]+\.name\b)"
)
_LOCATION = re.compile(r"\.(?:resources|overhead|replicas)\b|[cC]ontainers\[\s*name:[^*\]]+\]$")


def switches_on(text: str) -> bool:
    """Whether a patch names what switches an injector on, or a RuntimeClass with its overhead."""
    text = text.replace("~1", "/")
    return "runtimeClassName" in text or any(key in text for key in TRIGGERS)


def merge_resizes(patch: object, depth: int = 0) -> bool:
    """Judge a strategic merge patch with Kyverno's anchors. Only `+(key)` of those writes."""
    if not isinstance(patch, dict) or depth > _MOST_DEPTH:
        return False
    for written, value in patch.items():
        match = _KEY.fullmatch(str(written))
        anchor, key = match.groups() if match else (None, "")
        if anchor not in (None, "+") or key in _DATA:
            continue
        if key in _SIZES or (key in _LISTS and _list_resizes(value, depth)):
            return True
        if merge_resizes(value, depth + 1):
            return True
    return False


def _list_resizes(entries: object, depth: int) -> bool:
    if not isinstance(entries, list):
        return bool(entries)  # A variable gives the list.
    return any(_is_new(entry) or merge_resizes(entry, depth + 1) for entry in entries)


def _is_new(entry: object) -> bool:
    """An entry that takes its name from a loop over the containers only patches one of them."""
    if not isinstance(entry, dict):
        return True
    return "image" in entry and "element" not in str(entry.get("name", "element"))


def pointers_resize(text: str) -> bool:
    """Judge the text of a JSON patch by its paths."""
    return bool(_POINTER.search(text))


def expression_resizes(text: str) -> bool:
    """Judge a CEL expression that gives an apply configuration or a JSON patch."""
    return switches_on(text) or any(
        pattern.search(text) for pattern in (_CEL_SIZE, _CEL_NEW, _POINTER)
    )


def location_resizes(text: str) -> bool:
    """Judge the `location` of one of Gatekeeper's mutators."""
    return switches_on(text) or bool(_LOCATION.search(text))
