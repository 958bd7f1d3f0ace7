"""The IR's JSON Schema, generated from its types and rules."""

from typing import Any

import msgspec

from stepcheck.flows.expressions.values import ARITY
from stepcheck.flows.ir.base import RefPath, record
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.rules import RULES, Json

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


def ir_schema() -> Json:
    schema = msgspec.json.schema(Flow, schema_hook=lambda _: _expression_ref())
    definitions = schema["$defs"]
    for node, rules in RULES.items():
        definitions[node.__name__]["allOf"] = [rule.schema() for rule in rules]
    definitions["Expr"] = _expression()
    return {"$schema": _DIALECT, "title": "stepcheck flow IR", **_standard(schema)}


def _expression_ref() -> Json:
    return {"$ref": "#/$defs/Expr"}


def _expression() -> Json:
    arguments = {"type": "array", "items": _expression_ref()}
    call = record({"fn": {"enum": list(ARITY)}, "args": arguments})
    call["allOf"] = [_arity(*bounds) for bounds in dict.fromkeys(ARITY.values())]
    return {"anyOf": [record({"lit": True}), record({"ref": msgspec.json.schema(RefPath)}), call]}


def _arity(least: int, most: int | None) -> Json:
    names = [name for name, bounds in ARITY.items() if bounds == (least, most)]
    args = {"minItems": least} | ({} if most is None else {"maxItems": most})
    return {"if": {"properties": {"fn": {"enum": names}}}, "then": {"properties": {"args": args}}}


def _standard(schema: Any) -> Any:
    """Without OpenAPI's `discriminator`, which strict validators refuse."""
    if isinstance(schema, dict):
        return {key: _standard(value) for key, value in schema.items() if key != "discriminator"}
    return list(map(_standard, schema)) if isinstance(schema, list) else schema
