"""What of a render may be kept on disk."""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec import json
from msgspec.structs import replace

from podsize._model.objects.document import Json, dig
from podsize._system.printed import Printed

_IDENTITY = ("apiVersion", "kind", "metadata")
_ONLY_COUNTED = ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")
_SECRET_KIND = re.compile(rb"""kind[\\"']*: *[\\"']*Secret\b""")
_SECRET_DATA = re.compile(rb"""[^\w\\](?:\\n)?(?:data|stringData)[\\"']*:""")
_ESCAPE = re.compile(rb"\\+(?:u[0-9a-fA-F]{4}|[nrt])?|%[0-9A-F]{2}")
_SIGNS = bytes(code for code in range(256) if not bytes([code]).isalnum())
_SHORTEST_SECRET = 5
"""A shorter value, such as `true` or a port, stands in other objects by chance."""


def is_secret(data: Json) -> bool:
    return data.get("kind") == "Secret" and data.get("apiVersion") == "v1"


def trimmed(objects: Sequence[Printed]) -> list[Printed]:
    """Leave out the data of Secrets, and the large fields that no plan reads."""
    return [replace(each, data=trimmed_object(each.data)) for each in objects]


def trimmed_object(data: Json) -> Json:
    kind, versions = data.get("kind"), dig(data, ("spec", "versions"))
    is_role = kind in _ONLY_COUNTED and str(data["apiVersion"]).startswith("rbac.authorization.")
    if is_role or is_secret(data):
        return {key: data[key] for key in _IDENTITY if key in data}
    if kind == "ConfigMap" and "binaryData" in data:
        return {key: value for key, value in data.items() if key != "binaryData"}
    if kind == "CustomResourceDefinition" and isinstance(versions, list):
        plain = [each | {"schema": None} if isinstance(each, dict) else each for each in versions]
        return data | {"spec": data["spec"] | {"versions": plain}}
    return data


def has_secret(objects: Sequence[Printed]) -> bool:
    """Tell whether a Secret stands among the objects with its data, or inside one of them."""
    if any(is_secret(e.data) and (e.text or e.data.keys() - _IDENTITY) for e in objects):
        return True
    # Another object may hold a Secret, as a ResourceSet or the values of a HelmRelease can.
    others = (json.encode(each) for each in objects if not is_secret(each.data))
    return any(_SECRET_KIND.search(each) and _SECRET_DATA.search(each) for each in others)


def secret_values(objects: Sequence[Printed]) -> list[str]:
    return [value for each in objects if is_secret(each.data) for value in _values(each.data)]


def repeated_in(content: object, values: Collection[str]) -> set[str]:
    """Return the values that stand in `content`, also if they were escaped for JSON or a URL."""
    text = json.encode(content) if values else b""
    letters = _letters(text)

    def is_repeated(value: bytes) -> bool:
        own = _letters(value)
        return value in text or (len(own) >= _SHORTEST_SECRET and own in letters)

    return {value for value in values if is_repeated(json.encode(value)[1:-1])}


def _letters(text: bytes) -> bytes:
    """No way of escaping changes letters and digits."""
    return _ESCAPE.sub(b"", text).translate(None, _SIGNS)


def _values(secret: Json) -> Iterator[str]:
    """Yield each value as text and in base64."""
    for field in ("data", "stringData"):
        for value in held.values() if isinstance(held := secret.get(field), dict) else ():
            plain = str(value or "").encode()
            with suppress(ValueError):
                plain = b64decode(plain) if field == "data" else plain
            if len(plain.strip()) >= _SHORTEST_SECRET:
                yield from (plain.decode(errors="replace").strip(), b64encode(plain).decode())
