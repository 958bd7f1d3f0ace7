"""Turns a question into a form's fields, and what was typed in them into an answer."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from stepcheck._util.canonical_json import as_text, canon
from stepcheck._util.words import plural
from stepcheck.errors import InputError
from stepcheck.flows.expressions.types import kinds_of
from stepcheck.flows.runner import values
from stepcheck.flows.views.text import value_text
from stepcheck.ledger.model import Question
from stepcheck.ledger.stamps import now_ms

_WHOLE = "answer"
_COMPOSED = frozenset(("$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"))
_NOTES = ("title", "description", "default", "$defs")
_LIMITS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {}",
    "maxLength": "at most {}",
    "format": "written as {}",
    "pattern": "matching {}",
}
_WANTED = {"number": "a number", "integer": "a whole number"}
MOST_CARDS = 50


class Field(NamedTuple):
    """One input of a form."""

    name: str
    label: str
    kind: str
    """`string`, `number`, `integer`, `choice` or `json`."""
    schema: Any
    key: str | None
    """The property that it fills, unless it is the whole answer."""
    is_required: bool
    """Whether something must be typed."""
    is_null_if_blank: bool
    hint: str
    options: tuple[tuple[str, Any], ...]
    """Labels and values. A form sends an option's position."""
    default: str
    """What it holds at first."""


def value_of(fields: list[Field], typed: Mapping[str, str]) -> Any:
    """Builds the answer from what was typed. A blank optional field is left out."""
    given = {
        field.key: _read(field, typed.get(field.name, ""))
        for field in fields
        if field.is_required or field.is_null_if_blank or typed.get(field.name, "").strip()
    }
    return given.get(None, given)


def _fields_of(schema: Any) -> list[Field]:
    known = schema if isinstance(schema, dict) else {}
    properties, required = known.get("properties", {}), known.get("required", [])
    is_plain = known.get("type") == "object" and known.keys().isdisjoint({*_COMPOSED, "enum"})
    if not (is_plain and properties and properties.keys() >= set(required)):
        return [_field(_WHOLE, None, schema, known, is_needed=True)]
    # A stored schema has its properties sorted; `required` keeps its author's order.
    return [
        _field(f"field-{n}", key, properties[key], known, is_needed=key in required)
        for n, key in enumerate(dict.fromkeys([*required, *properties]))
    ]


def _field(
    name: str, key: str | None, schema: Any, root: Mapping[str, Any], *, is_needed: bool
) -> Field:
    own, parts = schema if isinstance(schema, dict) else {}, root.get("$defs", {})
    target = parts.get(own.get("$ref", "").removeprefix("#/$defs/"))
    known = own
    if isinstance(target, dict):
        known = target | {"title": key} | {word: own[word] for word in own if word != "$ref"}
    kind, options = _kind_of(known)
    if kind == "json":
        rules = {word: rule for word, rule in known.items() if word not in _NOTES}
        hints = ["text or JSON" if "string" in kinds_of(known) else "JSON"]
        hints[0] += f" that fits {json.dumps(rules, ensure_ascii=False)}" if rules else ""
    else:
        hints = [_WANTED.get(kind, "")] + [
            text.format(plural(known[word], "character") if "Length" in word else known[word])
            for word, text in _LIMITS.items()
            if word in known
        ]
    default, said = "", ""
    if (value := known.get("default")) is not None:
        default = said = as_text(value)
        if options:
            same = (n for n, (_, one) in enumerate(options) if canon(one) == canon(value))
            default = str(next(same, ""))
            said = options[int(default)][0] if default else ""
    notes = known.get("description"), ", ".join(filter(None, hints)), said and f"default: {said}"
    is_null_if_blank = is_needed and kind not in ("choice", "json") and "null" in kinds_of(known)
    return Field(
        name,
        str(known.get("title") or key or "Your answer"),
        kind,
        own | {"$defs": parts} if own and parts else schema,
        key,
        is_needed and not is_null_if_blank,
        is_null_if_blank,
        " · ".join(filter(None, notes)),
        options,
        default,
    )


def _kind_of(known: Mapping[str, Any]) -> tuple[str, tuple[tuple[str, Any], ...]]:
    """The kind of input that a schema needs, and its options."""
    listed = known.get("oneOf") or known.get("anyOf") or [known]
    if "enum" in known:
        return "choice", tuple((value_text(one), one) for one in known["enum"])
    if all(isinstance(one, dict) and "const" in one for one in listed):
        labels = (one is not known and one.get("title") for one in listed)
        pairs = zip(labels, (one["const"] for one in listed), strict=True)
        return "choice", tuple((label or value_text(value), value) for label, value in pairs)
    named = known.get("type", [])
    types = {named} if isinstance(named, str) else set(named)
    if types - {"null"} == {"boolean"}:
        return "choice", (("yes", True), ("no", False), ("null", None))[: len(types) + 1]
    plain = (kind for kind in ("string", "number", "integer") if types - {"null"} == {kind})
    return next(plain, "json"), ()


def _read(field: Field, text: str) -> Any:
    if not text.strip() and field.is_null_if_blank:
        return None
    if field.kind == "choice":
        chosen = {str(n): value for n, (_, value) in enumerate(field.options)}
        if text not in chosen:
            raise InputError("needs a choice", "pick one of its options")
        return chosen[text]
    if not text.strip():
        raise InputError("is blank", "fill it in")
    return text if field.kind == "string" else values.typed(text, field.schema)


def _complaints(field: Field, text: str) -> list[str]:
    """What is wrong with one field, each as the rest of a sentence that its label begins."""
    if not field.is_required and not text.strip():
        return []
    try:
        value = _read(field, text)
    except InputError as error:
        return [f" {error.message}; {error.help}"]
    return [
        # The quotes around an example of JSON are for a shell.
        f"{values.place_of(path)} {complaint}; "
        + (help.replace("'", "`") if help.startswith("write it as JSON") else help)
        for path, complaint, help in values.faults(value, field.schema, is_answer=True)
    ]


class Card(NamedTuple):
    """A question as a page shows it, with its form."""

    question: Question
    fields: list[Field]
    """Empty for a question that is answered with a button."""
    is_late: bool
    typed: Mapping[str, str] = {}
    error: InputError | None = None
    """Why the answer was refused."""

    def text_in(self, field: Field) -> str:
        return self.typed.get(field.name, "") if self.error else field.default

    def complaints(self) -> dict[str, list[str]]:
        """All that is wrong with a refused answer, by the name of the field, in the form's order.

        It is empty if the fault lies in no one field.
        """
        if self.error is None:
            return {}
        found = {
            field.name: [field.label + rest for rest in rests]
            for field in self.fields
            if (rests := _complaints(field, self.text_in(field)))
        }
        if not found and len(self.fields) == 1:
            return {self.fields[0].name: [f"{self.error.message}; {self.error.help}"]}
        return found


def card(question: Question) -> Card:
    details, fields = question.details, []
    if "item" in details:
        fields = _fields_of({"type": "string"})
    elif details["mode"] == "provideInput":
        fields = _fields_of(details["input"])
    deadline = details.get("deadline_ms")
    return Card(question, fields, deadline is not None and deadline <= now_ms())
