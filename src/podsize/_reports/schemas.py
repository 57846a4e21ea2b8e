"""JSON Schemas, made from the types that parse the policy and build the outputs."""

from fractions import Fraction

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
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _quantity_schema(custom: type) -> Json:
    if custom not in (Size, Fraction):
        raise NotImplementedError(custom)
    return {"type": ["string", "number"], "pattern": _QUANTITY, "minLength": 1, "minimum": 0}
