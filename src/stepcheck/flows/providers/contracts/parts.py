"""The schemas that contracts are built from."""

from typing import Any

from stepcheck.flows.ir.names import ID, Schema
from stepcheck.flows.ir.offers import Offer

STRING: Schema = {"type": "string"}
TEXT: Schema = {"type": "string", "minLength": 1}
INTEGER: Schema = {"type": "integer"}
BOOLEAN: Schema = {"type": "boolean"}
PRINTABLE: Schema = {"type": ["string", "number", "boolean"]}
"""Used as text: a number or a boolean is written as in canonical JSON."""


def shaped(pattern: str, description: str) -> Schema:
    """The description is what an author is asked for when the pattern does not match."""
    return {"type": "string", "pattern": f"^(?:{pattern})$", "patternDescription": description}


VARIABLE = shaped(ID, "a name of letters, digits and `_` that does not start with a digit")


def array(items: Schema) -> dict[str, Any]:
    return {"type": "array", "items": items}


def record(required: dict[str, Schema], **optional: Schema) -> dict[str, Any]:
    """An object with these fields and no others."""
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }


def secrets(**destination: Schema) -> Schema:
    """Which variables to read at dispatch, and where each value goes."""
    return array(record({"name": VARIABLE, **destination}, prefix=STRING))


def probe(provider: str, required: dict[str, Schema], **optional: Schema) -> Offer:
    milliseconds = {"type": "integer", "minimum": 1}
    return Offer(
        name=f"{provider}.check",
        input_schema=record(required, **optional, timeout=milliseconds),
        output_schema=record({"holds": BOOLEAN}),
        readonly=True,
    )
