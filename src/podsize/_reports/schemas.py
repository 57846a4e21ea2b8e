"""JSON Schemas, made from the types that parse the policy and build the outputs."""

import ast
import inspect
import sys
from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any, get_args, is_typeddict

import msgspec

from podsize._model.objects.document import Json
from podsize._model.policy.sections import Size
from podsize._model.policy.spec import PolicyFile
from podsize._reports.diff.json_output import DiffJson
from podsize._reports.nodes.json_output import NodesJson
from podsize._reports.plan.json_output import PlanJson
from podsize._reports.recommend.json_output import RecommendJson
from podsize._reports.verify.json_output import VerifyJson

_TYPES = {
    "policy": PolicyFile,
    "plan": PlanJson,
    "recommend": RecommendJson,
    "diff": DiffJson,
    "verify": VerifyJson,
    "nodes": NodesJson,
}
_QUANTITY = r"^ *\+?[0-9]*(\.[0-9]*)?([eE][+-]?[0-9]+|[KMGTPE]i|[numkMGTPE])? *$"


def json_schema(name: str) -> Json:
    schema = msgspec.json.schema(_TYPES[name], schema_hook=_quantity_schema)
    for typed_dict in _typed_dicts(_TYPES[name]):
        _describe(schema["$defs"][typed_dict.__name__], typed_dict)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _typed_dicts(annotation: Any) -> Iterator[type]:
    if is_typeddict(annotation):
        yield annotation
    inner = (
        annotation.__annotations__.values() if is_typeddict(annotation) else get_args(annotation)
    )
    for each in inner:
        yield from _typed_dicts(each)


def _describe(definition: Json, typed_dict: type) -> None:
    """Give each key its docstring, and put the keys in the order of the source."""
    keys = definition["properties"]
    definition["properties"] = {key: keys[key] for key in typed_dict.__annotations__}
    for key, text in _docstrings(typed_dict.__module__, typed_dict.__name__):
        keys[key]["description"] = " ".join(text.split())
    if "description" in definition:
        definition["description"] = " ".join(definition["description"].split())


def _docstrings(module: str, name: str) -> Iterator[tuple[str, str]]:
    """Python drops the docstrings of attributes, so they are read from the source."""
    if (source := _classes(module).get(name)) is None:
        return
    for base in source.bases:
        inherited = getattr(sys.modules[module], ast.unparse(base))
        if is_typeddict(inherited):
            yield from _docstrings(inherited.__module__, inherited.__name__)
    for pair in pairwise(source.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                yield key, text


@cache
def _classes(module: str) -> dict[str, ast.ClassDef]:
    body = ast.parse(inspect.getsource(sys.modules[module])).body
    return {node.name: node for node in body if isinstance(node, ast.ClassDef)}


def _quantity_schema(custom: type) -> Json:
    if custom not in (Size, Fraction):
        raise NotImplementedError(custom)
    return {"type": ["string", "number"], "pattern": _QUANTITY, "minLength": 1, "minimum": 0}
