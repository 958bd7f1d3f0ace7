"""A JSON Schema for the YAML, with which editors complete keys and describe them."""

from typing import Any

from stepcheck.flows.compiler.lowering import keys
from stepcheck.flows.compiler.lowering.handlers import ERROR_CLASSES
from stepcheck.flows.compiler.lowering.keys import Form, Head, Key, Shape
from stepcheck.flows.compiler.lowering.literals import DURATION, NAMES

Json = dict[str, Any]


def yaml_schema() -> Json:
    """Builds the schema.

    It accepts all that compiles. Only the compiler judges expressions and references.
    """
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A stepcheck flow",
        **_form(keys.FLOW),
        "$defs": {
            **_shapes(),
            "step": _form(keys.STEP),
            "check": _any(_ref("condition"), _form(keys.CHECK)),
            "attempt": _form(keys.FALLBACK),
            "error_handler": _handler(keys.ERROR_HANDLER),
        },
    }


def _shapes() -> dict[Shape, Json]:
    text = {"type": ["string", "number", "boolean"]}  # a plain scalar is kept as written
    expression = {"type": "string", "pattern": r"\$\{\{"}
    condition = _any({"type": "boolean"}, expression)
    status = _any({"type": "integer", "minimum": 100, "maximum": 599}, expression)
    steps = {"type": "array", "items": _ref("step")}
    long_output = {"type": "object", **_any({"required": ["from"]}, {"required": ["schema"]})}
    return {
        "literal": text,
        "text": text,
        "script": text,
        "method": {"type": "string", "examples": ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]},
        "texts": _any({"type": "array", "items": text}, expression),
        "value": {},
        "values": {},
        "object": _any({"type": "object"}, expression),
        "list": _any({"type": "array"}, expression),
        "flag": {"type": "boolean"},
        "mark": {"enum": [True, None]},
        "boolean": condition,
        "condition": condition,
        "status": _some(status),
        "env": _named(text),
        "headers": {"type": ["object", "null", "string"], "additionalProperties": text},
        "count": {"type": "integer", "minimum": 1},
        "factor": {"type": "number", "minimum": 1},
        "duration": {"type": "string", "pattern": f"^{DURATION}$", "examples": ["30s", "5m"]},
        "wait": _any(_ref("duration"), {"type": "number", "minimum": 0}),
        **{
            kind: {"type": ["string", "boolean"], "pattern": f"^{pattern}$", "maxLength": longest}
            for kind, (pattern, longest, _) in NAMES.items()
        },
        "schema": {"type": ["object", "boolean"]},
        "params": _named(_ref("schema")),
        "outputs": _named({"if": long_output, "then": _form(keys.OUTPUT)}),
        "bindings": _named({}),
        "steps": steps | {"minItems": 1},
        "more_steps": steps,
        "checks": _some(_ref("check")) | {"minItems": 1},
        "more_checks": _some(_ref("check")),
        "fallback": _some(_ref("attempt")),
        "retry": _any(_ref("count"), _form(keys.RETRY)),
        "backoff": _any(_ref("wait"), _form(keys.BACKOFF)),
        "classes": _some({"enum": list(ERROR_CLASSES)}) | {"minItems": 1},
        "handler": _handler(keys.HANDLER),
        "error_handlers": _some(_ref("error_handler")),
    }


def _form(form: Form) -> Json:
    if not form.heads:
        return _object(form.keys)
    return _any(*(_headed(form, head) for head in form.heads.values()))


def _headed(form: Form, head: Head) -> Json:
    schema = _object((*form.keys, *head.keys))
    schema["required"].append(head.key.name)
    if head.leads:
        under = _object((*head.leads, *head.options))
        under["oneOf"] = [{"required": [lead.name]} for lead in head.leads]
        either = _any(_value(head.key), under)
        schema["properties"][head.key.name] = {"description": head.key.about, **either}
    return schema


def _object(members: tuple[Key, ...]) -> Json:
    return {
        "type": "object",
        "properties": {key.name: {"description": key.about, **_value(key)} for key in members},
        "required": [key.name for key in members if key.required],
        "additionalProperties": False,
    }


def _value(key: Key) -> Json:
    return {"enum": list(key.shape)} if isinstance(key.shape, tuple) else _ref(key.shape)


def _handler(form: Form) -> Json:
    return _any({"enum": ["continue", "abort"]}, _form(form))


def _named(value: Json) -> Json:
    return {
        "type": ["object", "null"],
        "propertyNames": _ref("name"),
        "additionalProperties": value,
    }


def _some(item: Json) -> Json:
    return _any({"type": "array", "items": item}, item)


def _any(*choices: Json) -> Json:
    return {"anyOf": list(choices)}


def _ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}
