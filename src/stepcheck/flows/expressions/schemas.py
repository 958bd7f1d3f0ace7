"""The little that static typing reads from a JSON Schema. What it cannot read allows anything."""

from collections.abc import Sequence
from typing import Any

from stepcheck.flows.expressions.values import ANY, EvaluationError, Kinds, Value, kind_of
from stepcheck.flows.ir.names import Schema

_DEEPEST = 8


def kinds_of(schema: Any, depth: int = 0) -> Kinds:
    """The kinds of value that may fit. An integer is a number."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return ANY
    kinds = ANY
    if isinstance(named := schema.get("type"), str | list):
        names = [named] if isinstance(named, str) else named
        kinds &= {"number" if name == "integer" else str(name) for name in names}
    for key in ("anyOf", "oneOf"):
        if isinstance(options := schema.get(key), list):
            kinds &= {kind for option in options for kind in kinds_of(option, depth + 1)}
    if isinstance(values := [schema["const"]] if "const" in schema else schema.get("enum"), list):
        kinds &= {kind for value in values for kind in kinds_of(schema_of(value, _DEEPEST))}
    return kinds or ANY


def schema_of(value: Value, depth: int = 0) -> Schema:
    try:
        kind = kind_of(value)
    except EvaluationError:
        return True
    if kind == "array" and depth < _DEEPEST:
        return list_of([schema_of(item, depth + 1) for item in value])
    if kind == "object" and depth < _DEEPEST:
        return object_of({key: schema_of(item, depth + 1) for key, item in value.items()})
    return {"type": "integer" if type(value) is int else kind}


def list_of(items: Sequence[Schema]) -> Schema:
    return {"type": "array", "items": either(items)}


def object_of(fields: dict[str, Schema]) -> Schema:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def either(schemas: Sequence[Schema]) -> Schema:
    """Only the kinds survive a difference, so that a type cannot grow from step to step."""
    if schemas and all(_same(schema, schemas[0]) for schema in schemas):
        return schemas[0]
    kinds = sorted({kind for schema in schemas for kind in kinds_of(schema)})
    if len(kinds) in (0, len(ANY)):
        return True
    return {"type": kinds if len(kinds) > 1 else kinds[0]}


def _same(first: Any, second: Any) -> bool:
    """Gives up on large schemas: those that share parts can take exponential time to compare."""
    pairs = [(first, second)]
    for _ in range(200):
        if not pairs:
            return True
        left, right = pairs.pop()
        if left is right:
            continue
        if isinstance(left, dict) and isinstance(right, dict) and left.keys() == right.keys():
            pairs += [(item, right[key]) for key, item in left.items()]
        elif isinstance(left, dict) or left != right:
            return False
    return False


def member(schema: Any, key: str | int) -> Schema | None:
    """The type of a field or an item, or None if there cannot be one."""
    if ("object" if isinstance(key, str) else "array") not in kinds_of(schema):
        return None
    if not isinstance(schema, dict):
        return True
    if isinstance(key, int):
        found = True if "prefixItems" in schema else schema.get("items")
    elif key in (fields := fields_of(schema)):
        found = fields[key]
    else:
        found = True if "patternProperties" in schema else schema.get("additionalProperties")
    return None if found is False else found if isinstance(found, dict) else True


def fields_of(schema: Any) -> dict[str, Any]:
    fields = schema.get("properties") if isinstance(schema, dict) else None
    return fields if isinstance(fields, dict) else {}
