"""JSON Schema validation that fetches nothing and cannot run away, told in an author's words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from stepcheck._util.bounded import shortened
from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks import shapes
from stepcheck.flows.compiler.checks.shapes import shown, suggest
from stepcheck.flows.expressions.types import fields_of
from stepcheck.flows.expressions.values import in_words, kind_of
from stepcheck.flows.ir.base import Schema

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator, ValidationError

# The validator follows a chain of references on the machine's own stack.
_MOST_REFERENCES = 200
_MOST_VIOLATIONS = 10
_BOUNDS = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "minLength": "have at least {} characters",
    "maxLength": "have at most {} characters",
    "minItems": "have at least {} items",
    "maxItems": "have at most {} items",
}
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_OTHER_NAMES = {"str": "string", "text": "string", "int": "integer", "float": "number"}
_OTHER_NAMES |= {"bool": "boolean", "list": "array", "dict": "object", "map": "object"}


class Violation(NamedTuple):
    path: Sequence[str | int]
    complaint: str
    """Follows the name of the thing at `path`, as in "must be a string"."""
    help: str


class Validators:
    """Validates values against JSON Schemas, compiling each schema once."""

    def __init__(self) -> None:
        # The schema is kept so that its `id` is not given to another.
        self._compiled: dict[int, tuple[Schema, Draft202012Validator | Violation, int]] = {}

    def flaw(self, schema: Schema) -> Violation | None:
        """Why the schema itself cannot be used."""
        compiled, _ = self._compile(schema)
        return compiled if isinstance(compiled, Violation) else None

    def has_references(self, schema: Schema) -> bool:
        return self._compile(schema)[1] > 0

    def violations(self, schema: Schema, value: object) -> list[Violation]:
        """At most one for each place in the value. A flawed schema has none."""
        validator, references = self._compile(schema)
        try:
            if isinstance(validator, Violation) or validator.is_valid(value):
                return []
        except ValueError as refusal:  # such as nesting beyond the library's limit
            return [
                Violation(
                    (), f"cannot be validated: {shortened(str(refusal), 120, '...')}", "simplify it"
                )
            ]
        if references:
            # Deciding is quick, but listing errors is exponential in nested references.
            return [Violation((), "does not fit its schema", "change the value, or the schema")]
        found: dict[tuple[str | int, ...], Violation] = {}
        for error in islice(validator.iter_errors(value), _MOST_VIOLATIONS):
            violation = _explained(error, schema)
            found.setdefault(tuple(violation.path), violation)
        return list(found.values())

    def _compile(self, schema: Schema) -> tuple[Draft202012Validator | Violation, int]:
        if id(schema) not in self._compiled:
            references = sum(key in ("$ref", "$dynamicRef") for key in _keys(schema))
            self._compiled[id(schema)] = schema, _validator(schema, references), references
        return self._compiled[id(schema)][1:]


def _wrong_kind(path: Sequence[str | int], types: list[str], value: object) -> Violation:
    given, wanted = kind_of(value), shapes.describe({"type": types})
    if given == "number" and "integer" in types:
        return Violation(path, "must be a whole number", "remove the fraction")
    if "string" in types and given in ("number", "boolean"):
        help = "put it in quotes"
    elif {"integer", "number", "boolean"} & set(types) and _reads_as_scalar(value):
        help = "remove the quotes"
    elif types == ["array"] and given not in ("object", "null"):
        help = f"write a list, such as `[{shown(value)}]`"
    else:
        help = f"write {wanted}"
    return Violation(path, f"must be {wanted}, but it is {in_words(given)}", help)


def _reads_as_scalar(value: object) -> bool:
    text = value if isinstance(value, str) else ""
    return text in ("true", "false") or text.lstrip("-").replace(".", "", 1).isdigit()


def _validator(schema: Schema, references: int) -> Draft202012Validator | Violation:
    import jsonschema_rs  # slow to load, and most commands never get here

    if references > _MOST_REFERENCES:
        complaint = f"holds more than {_MOST_REFERENCES} references"
        return Violation((), complaint, "describe only the parts that the flow reads")
    try:
        linear = jsonschema_rs.RegexOptions()
        return jsonschema_rs.Draft202012Validator(schema, offline=True, pattern_options=linear)
    except jsonschema_rs.ValidationError as error:
        return _flaw(error, schema)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return Violation(
            (), f"cannot be read: {shortened(str(error), 120, '...')}", "simplify the schema"
        )


def _flaw(error: ValidationError, schema: Schema) -> Violation:
    path, value = error.instance_path, error.instance
    if error.kind.name == "$ref":
        help = "refer only to parts of the same schema, as in `#/$defs/name`; nothing is fetched"
        return Violation(path, "has a `$ref` that leads nowhere", help)
    if error.kind.name == "format" and error.kind.as_dict().get("format") == "regex":
        help = "write a regular expression with no lookaround and no backreferences"
        return Violation(path, "has a pattern that cannot be used", help)
    if path and path[-1] == "type":
        names = value if isinstance(value, list) else [value]
        word = next((name for name in names if name not in _TYPES), value)
        help = suggest(_OTHER_NAMES.get(str(word), str(word)), _TYPES)
        help = 'write "null" in quotes' if word is None else help
        return Violation(path, f"has the unknown type {shown(word)}", help)
    if path and path[-1] == "required" and isinstance(value, bool):
        help = "remove it: a param is required unless it has a `default`, and a field if listed"
        return Violation(path, "has a `required` that is not a list of fields", help)
    keyword = next((key for key in reversed(path) if isinstance(key, str)), "schema")
    help = _explained(error, True).help if error.kind.name == "type" else "see JSON Schema 2020-12"
    return Violation(path, f"has a bad `{keyword}`: {shortened(error.message, 120, '...')}", help)


def _explained(error: ValidationError, schema: Schema) -> Violation:
    path, value, details = error.instance_path, error.instance, error.kind.as_dict()
    match error.kind.name:
        case "type":
            return _wrong_kind(path, details["types"], value)
        case "enum":
            options = [o if isinstance(o, str) else shown(o) for o in details["options"]]
            word = value if isinstance(value, str) else shown(value)
            quoted = not isinstance(value, str) and word in details["options"]
            help = "put it in quotes" if quoted else suggest(word, options)
            return Violation(path, f"cannot be {shown(value)}", help)
        case "pattern":
            return Violation(path, f"cannot be {shown(value)}", _pattern_help(error, schema))
        case "propertyNames":
            name = details["error"].instance
            return Violation([*path, name], "is not a valid name", _pattern_help(error, schema))
        case "required":
            name = details["property"]
            return Violation(path, f"lacks the field `{name}`", f"add `{name}`")
        case "additionalProperties":
            names = details["unexpected"]
            help = suggest(names[0], fields_of(_holder(error, schema)))
            return Violation(path, f"cannot have {listed(names, 'or')}", help)
        case "minLength" | "minItems" if details["limit"] == 1:
            return Violation(path, "cannot be empty", "give it a value")
        case "multipleOf":
            rule = f"must be a multiple of {_holder(error, schema).get('multipleOf', 'its step')}"
            return Violation(path, rule, "round it")
        case bound if bound in _BOUNDS:
            rule = _BOUNDS[bound].format(details["limit"])
            return Violation(path, f"must {rule}", "choose a value within that limit")
    complaint = f"does not fit its schema: {shortened(error.message, 120, '...')}"
    return Violation(path, complaint, "change the value, or the schema")


def _pattern_help(error: ValidationError, schema: Schema) -> str:
    holder = _holder(error, schema)
    if "pattern" not in holder:
        return "choose a name that the schema allows"
    if wanted := holder.get("patternDescription"):
        return f"write {wanted}"
    return f"write text that matches `{holder['pattern']}`"


def _holder(error: ValidationError, schema: Schema) -> dict[str, Any]:
    """The part of the schema that holds the keyword which failed."""
    part: Any = schema
    try:
        for key in error.schema_path[:-1]:
            part = part[key]
    except (LookupError, TypeError):
        return {}
    return part if isinstance(part, dict) else {}


def _keys(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        match pending.pop():
            case dict() as mapping:
                yield from mapping
                pending.extend(mapping.values())
            case list() as items:
                pending.extend(items)
