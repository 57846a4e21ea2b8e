"""Loading one operator's kinds."""

from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from importlib.resources import files
from typing import Any

import msgspec
import yaml
from msgspec.structs import replace

from podsize._kinds.described.kinds import custom_kind
from podsize._kinds.kind import Kind, Lookup, Translation
from podsize._model.findings.codes import Reading
from podsize._model.objects.fields import Field
from podsize._model.objects.manifest import Manifest
from podsize._model.objects.workload import Workload
from podsize._model.policy.custom_kinds import CustomKind
from podsize._model.policy.sections import Size
from podsize._model.values.amounts import parse_amount

_UNREADABLE = (Reading.INVALID_FIELD.slug, Reading.INVALID_QUANTITY.slug)
_REFUSED = "The API server or the operator refuses it."


@cache
def load(file: str) -> dict[str, Kind]:
    """By name, the kinds of a module here or of a file in `data`."""
    kinds: Sequence[Kind]
    if file.endswith(".py"):
        kinds = import_module(f"{__package__}.{file.removesuffix('.py')}").KINDS
    else:
        kinds = [custom_kind(description) for description in descriptions(file)]
    return {k.name: replace(k, translation=partial(_explained, k.translation)) for k in kinds}


def descriptions(file: str) -> list[CustomKind]:
    text = files(__package__).joinpath("data", file).read_bytes()
    return msgspec.convert(yaml.load(text, yaml.CSafeLoader), list[CustomKind], dec_hook=_size)


def _size(_: type, value: Any) -> Size:
    return Size(parse_amount(value))


def _explained(translation: Translation, manifest: Manifest, root: Field, look: Lookup) -> Workload:
    """Say what becomes of a field that cannot be read."""
    reporter = root.reporter
    earlier = set(reporter.findings)
    workload = translation(manifest, root, look)
    reporter.findings = {
        replace(found, text=f"{found.text} {_REFUSED}")
        if found.code in _UNREADABLE and found not in earlier
        else found: None
        for found in reporter.findings
    }
    return workload
