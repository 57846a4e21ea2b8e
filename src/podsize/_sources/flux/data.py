"""What ConfigMaps and Secrets hold, and what stands in for a value that cannot be known.

A stand-in is a word that is valid as a name or a host, so that builds and charts take it. It is
harmless in most fields. An object that has one where it would change the plan is not counted.
"""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from podsize._model.objects.document import dig, path_text
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.nested import leaves
from podsize._model.values.keys import Key, Path
from podsize._sources.declarations.expander import Surroundings
from podsize._sources.declarations.secrecy import is_from_secret
from podsize._sources.flux.applying import is_marked, is_only_created
from podsize._sources.flux.specs import DataReference
from podsize._sources.provenance import FieldRef
from podsize._system.programs import UnavailableError

_STAND_IN = "unknown-value-"
_COPY_FROM = ("metadata", "annotations", "fluxcd.controlplane.io/copyFrom")
_ENCRYPTED = "ENC[AES256_GCM,"
_SIZING = re.compile(
    r"(?:min|max)?replica(?:s|count)?(?:count)?|.*resources(?:preset)?|requests|limits|hard|cpu|memory"
    r"|parallelism|completions|instances|maxsurge|maxunavailable|enabled|(?:target)?namespace"
    r"|nodeselector|nodename|affinity|tolerations|(?:priority|runtime)classname",
    re.IGNORECASE,
)


class Entry(Struct, frozen=True):
    """One key of a ConfigMap or Secret, or one variable."""

    name: str
    text: str | None
    """It is None if the value is encrypted."""
    holder: FieldRef | None
    """It is None for a variable that the policy gives."""
    is_secret: bool = False
    """Whether it is a Secret's, or was filled in from one."""


class Data(NamedTuple):
    key: Key
    entries: dict[str, Entry] | None
    """It is None if the object is not in the input."""
    may_hold_more: bool = False
    """Whether Flux leaves it the keys that something else gave it."""


def data_of(reference: DataReference, user: Manifest, surroundings: Surroundings) -> Data:
    key = Key("", reference.kind, user.key.namespace, reference.name)
    found = surroundings.lookup(key)
    if found and (original := dig(found.data, _COPY_FROM)):
        namespace, _, name = str(original).partition("/")
        found = surroundings.lookup(Key("", reference.kind, namespace, name))
    if found is None:
        return Data(key, None)
    entries = {each.name: each for each in _entries(found)}
    is_shared = is_only_created(found.data) or is_marked(found.data, "ssa", "merge")
    # An object that is committed empty is there for a controller to fill.
    return Data(key, entries, is_shared or not entries)


def _entries(manifest: Manifest) -> Iterator[Entry]:
    is_secret = manifest.key.kind == "Secret"
    for field in ("data", "stringData") if is_secret else ("data",):
        held = manifest.data.get(field)
        for name, value in held.items() if isinstance(held, dict) else ():
            text: str | None = as_text(value)
            if is_secret and field == "data":
                text = _decoded(as_text(value))
            if text and _ENCRYPTED in text:
                text = None
            holder = FieldRef(manifest.document, (field, name))
            is_filled_in = is_from_secret(holder.document, holder.path)
            yield Entry(str(name), text, holder, is_secret or is_filled_in)


def as_text(value: Any) -> str:
    if isinstance(value, str | None):
        return value or ""
    return msgspec.json.encode(value).decode()


def _decoded(text: str) -> str | None:
    try:
        return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
    except ValueError:
        return None


def stand_in(name: str) -> str:
    return _STAND_IN + re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]


def has_stand_in(value: Any) -> bool:
    return _STAND_IN.encode() in msgspec.json.encode(value).lower()


def decides_plan(path: Path) -> bool:
    """Whether a field of an object or of Helm's values may hold a size, a count or a placement."""
    is_storage = path[-1:] == ("storage",) and "hard" not in path
    return not is_storage and any(_SIZING.fullmatch(str(step)) for step in path)


def require_known(value: Any) -> None:
    """Raise if a stand-in is where it would change the plan."""
    for path, leaf in leaves(value) if has_stand_in(value) else ():
        if _STAND_IN in str(leaf).lower() and decides_plan(path):
            cause = "a size, count or placement comes from an encrypted or missing value"
            way_out = "Put the value in a ConfigMap, or under the environment's variables."
            raise UnavailableError(cause, way_out, path_text(path))


def may_hold_pods(data: Any) -> bool:
    """An unknown value in a ConfigMap, a Service or a Role, for example, changes no verdict."""
    groups = ("rbac.authorization.k8s.io/", "networking.k8s.io/", "gateway.networking.k8s.io/")
    is_inert = dig(data, ("kind",)) in ("ConfigMap", "Secret", "Service", "ServiceAccount")
    return not (is_inert or str(dig(data, ("apiVersion",))).startswith(groups))
