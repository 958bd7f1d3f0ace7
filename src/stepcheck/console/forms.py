"""Turns a question into a form's fields, and what was typed in them into an answer."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from stepcheck._util.canonical_json import canon
from stepcheck.errors import InputError
from stepcheck.flows.ir.text import loads
from stepcheck.flows.views.text import value_text
from stepcheck.ledger.model import Question
from stepcheck.ledger.stamps import now_ms

_WHOLE = "answer"
_COMPOSED = frozenset(("$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"))
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "pattern": "matching {}",
}
_WANTED = {"number": "a number", "integer": "a whole number", "json": "JSON"}
MOST_CARDS = 50


class Field(NamedTuple):
    """One input of a form."""

    name: str
    label: str
    kind: str
    """`string`, `number`, `integer`, `choice` or `json`."""
    is_required: bool = True
    hint: str = ""
    options: tuple[tuple[str, Any], ...] = ()
    """Labels and values. A form sends an option's position."""
    key: str | None = None
    """The property that it fills, unless it is the whole answer."""


def _fields_of(schema: Any) -> list[Field]:
    found = [_field(_WHOLE, None, schema, is_required=True)]
    if _is_plain(schema) and schema.get("type") == "object" and "enum" not in schema:
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if properties and properties.keys() >= set(required):
            # A stored schema has its properties sorted; `required` keeps its author's order.
            found = [
                _field(f"field-{n}", key, properties[key], is_required=key in required)
                for n, key in enumerate(dict.fromkeys([*required, *properties]))
            ]
    return found


def value_of(fields: list[Field], typed: Mapping[str, str]) -> Any:
    """Builds the answer from what was typed. A blank optional field is left out."""
    given = {
        field.key: _read(field, typed.get(field.name, ""))
        for field in fields
        if field.is_required or typed.get(field.name, "").strip()
    }
    return given.get(None, given)


def _is_plain(schema: Any) -> bool:
    return isinstance(schema, dict) and _COMPOSED.isdisjoint(schema)


def _field(name: str, key: str | None, schema: Any, *, is_required: bool) -> Field:
    known = schema if isinstance(schema, dict) else {}
    label = str(known.get("title") or key or "Your answer")
    kind, options = known.get("type"), tuple[tuple[str, Any], ...]()
    hints = [text.format(known[word]) for word, text in _LIMITS.items() if word in known]
    if "enum" in known:
        kind, options = "choice", tuple((value_text(one), one) for one in known["enum"])
    elif kind == "boolean":
        kind, options = "choice", (("yes", True), ("no", False))
    elif kind not in ("string", "number", "integer"):
        kind = "json"
        hints = [f"that fits {json.dumps(schema, ensure_ascii=False)}"] if known else []
    wanted = ", ".join(filter(None, (_WANTED.get(kind), *hints)))
    hint = " · ".join(filter(None, (known.get("description"), wanted)))
    return Field(name, label, kind, is_required, hint, options, key)


def _read(field: Field, text: str) -> Any:
    subject = "the answer" if field.key is None else f"`{field.label}`"
    if field.kind == "string":
        return text
    if field.kind == "choice":
        values = {str(n): value for n, (_, value) in enumerate(field.options)}
        if text not in values:
            raise InputError(f"{subject} needs a choice", "pick one of its options")
        return values[text]
    try:
        canon(value := loads(text.strip()))  # which refuses NaN and the like
    except (ValueError, RecursionError):
        example = '["a", "b"], with text in double quotes' if field.kind == "json" else "3"
        message = f"{subject} is not {_WANTED[field.kind]}"
        raise InputError(message, f"write it like {example}") from None
    return value


class Card(NamedTuple):
    """A question as a page shows it, with its form."""

    question: Question
    fields: list[Field]
    """Empty for a question that is answered with a button."""
    is_late: bool
    typed: Mapping[str, str] = {}
    error: InputError | None = None


def card(question: Question) -> Card:
    details, fields = question.details, []
    if "item" in details:
        fields = _fields_of({"type": "string"})
    elif details["mode"] == "provideInput":
        fields = _fields_of(details["input"])
    deadline = details.get("deadline_ms")
    return Card(question, fields, deadline is not None and deadline <= now_ms())
