"""Reads the YAML files here, which describe kinds in the form of the policy's `kinds`."""

from pathlib import Path
from typing import Any

import msgspec
import yaml

from podsize._model.policy.custom_kinds import CustomKind
from podsize._model.policy.sections import Size
from podsize._model.values.amounts import parse_amount


def descriptions(file: str) -> list[CustomKind]:
    text = (Path(__file__).parent / file).read_bytes()
    return msgspec.convert(yaml.load(text, yaml.CSafeLoader), list[CustomKind], dec_hook=_size)


def _size(_: type, value: Any) -> Size:
    return Size(parse_amount(value))
