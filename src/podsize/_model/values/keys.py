"""How an object, and a field in it, are referred to."""

from typing import NamedTuple

Path = tuple[str | int, ...]
GroupKind = tuple[str, str]
NAME_KEYS = ("name", "groupName")
"""What tells a list's items apart."""


class Key(NamedTuple):
    """What makes two objects the same one. Cluster-wide objects have the namespace ""."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        place = f"{self.namespace}/" if self.namespace else ""
        return f"{self.kind} {place}{self.name}".rstrip()


def namespace_key(name: str) -> Key:
    return Key("", "Namespace", "", name)
