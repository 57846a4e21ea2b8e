"""Which fields of an object a snapshot keeps. What a shape does not name is dropped."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from podsize._model.policy.custom_kinds import POD_FIELDS
from podsize._model.values.keys import Path

Shape: TypeAlias = Mapping[str, "Shape"] | Callable[[Any], Any]
"""The keys to keep of a mapping, or of each one in a list. `EACH` stands for every entry.
Or a function that gives what to keep of a value, and None to drop it."""

EACH = "*"
SCALAR: Shape = {}
"""Keeps text, a number or a flag. Of a mapping it only keeps that it is there."""


def whole(value: Any) -> Any:
    return value


def keep(*scalars: str, **nested: Shape) -> Mapping[str, Shape]:
    return {**dict.fromkeys(scalars, SCALAR), **nested}


def each(shape: Shape) -> Shape:
    """Apply a shape to every entry of a list or a mapping."""
    return {EACH: shape}


def under(path: Path, shape: Shape) -> Shape:
    """What is kept of one item of a list is kept of all."""
    for step in reversed(path):
        shape = {step: shape} if isinstance(step, str) else shape
    return shape


def merged(*shapes: Shape) -> Shape:
    keys: dict[str, Shape] = {}
    for shape in shapes:
        if callable(shape):
            return partial(_with_named, shape, keys) if keys and shape is not whole else shape
        for key, inner in shape.items():
            keys[key] = merged(keys[key], inner) if key in keys else inner
    return keys


def _with_named(function: Callable[[Any], Any], named: Shape, value: Any) -> Any:
    kept = function(value)
    if kept is None:
        return shaped(value, named)
    return (
        shaped(value, named) | kept if isinstance(kept, dict) and isinstance(value, dict) else kept
    )


def shaped(value: Any, shape: Shape) -> Any:
    if callable(shape):
        return shape(value)
    if isinstance(value, list):
        if EACH in shape:
            shape = merged(shape[EACH], {k: inner for k, inner in shape.items() if k != EACH})
        return [shaped(item, shape) for item in value]
    if not isinstance(value, dict):
        return value
    if EACH in shape:
        shape = {key: merged(shape[EACH], shape.get(key, SCALAR)) for key in value}
    kept = ((key, shaped(item, shape[key])) for key, item in value.items() if key in shape)
    return {key: item for key, item in kept if item is not None}


CONTAINER = keep("name", "restartPolicy", resources=whole)
CLAIM_SPEC = keep(
    "accessModes", "storageClassName", "volumeAttributesClassName", "volumeName", resources=whole
)
PLACEMENT: Mapping[str, Shape] = dict.fromkeys(POD_FIELDS, whole)
POD_PATCH = keep(containers=CONTAINER, initContainers=CONTAINER, resources=whole, **PLACEMENT)
ROLLING_UPDATE = keep("maxSurge", "maxUnavailable")
JOB_COUNTS = keep("parallelism", "completions")
