"""Reads what a person typed, as a param or an answer, by the schema that it must fit."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from msgspec import UNSET

from stepcheck._terminal.escaping import storable
from stepcheck._util.canonical_json import canon
from stepcheck._util.patterns import lazy
from stepcheck.errors import InputError, choose_from
from stepcheck.flows import marks
from stepcheck.flows.compiler.checks.validation import Validators, Violation
from stepcheck.flows.expressions.types import kinds_of
from stepcheck.flows.expressions.values import ANY, Budget, EvaluationError, within_limits
from stepcheck.flows.ir.base import Schema
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.text import loads
from stepcheck.flows.machine.events import HumanRequested
from stepcheck.flows.machine.program import Program
from stepcheck.flows.runner.programs import secret_names

_SHORTEST_SECRET = 6
"""A shorter one turns up in ordinary values by chance."""
_CHOICES = ("enum", "const")
_ALIASES = {"y": "yes", "n": "no"}
# A judgement and a repair are asked as questions, so `yes` and `no` are what people reply.
_AS_REPLIES = {
    "judge": {"yes": "pass", "no": "fail"},
    "repairWorld": {"yes": "done", "no": "cannotRepair"},
}
_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
# No commas: `1,500` is a thousand times more in one country than in the next.
_NUMBER = lazy(r"[-+]?(?:(?:\d{1,3}(?:[_\s]\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_EXAMPLES = {
    "array": """as JSON, such as '["a", "b"]'""",
    "object": """as JSON, such as '{"name": "value"}'""",
    "number": "in digits, such as 1500, with no comma or unit; a fraction takes a point",
    "boolean": "as yes or no",
}


class _Inexact(str):
    """The text of a number that the ledger would change. `faults` reports it."""


def typed(text: str, schema: Schema) -> Any:
    """Turns typed text into the value that the schema asks for, or else leaves it as text.

    Text stays text wherever the schema asks for it, so `1.10` never turns into 1.1.
    """
    kinds = kinds_of(schema)
    fits_as_text = not Validators().violations(schema, text) if _is_sound(text) else True
    if kinds == {"string"} or (fits_as_text and "string" in kinds and kinds != ANY):
        return text
    if not fits_as_text:
        word = text.strip().lower().replace("\N{MINUS SIGN}", "-")
        if "number" in kinds and _NUMBER.fullmatch(word):
            digits = "".join(word.replace("_", "").split()).removesuffix(".")
            return _with_integers(_number(digits), schema)
        if "boolean" in kinds and _ALIASES.get(word, word) in _TRUTHS:
            return _TRUTHS[_ALIASES.get(word, word)]
    try:
        value = _with_integers(from_json(text), schema)
    except (ValueError, RecursionError):  # whatever is not JSON is text
        return text
    is_exact = isinstance(value, list | dict) or (_is_sound(value) and canon(value) == text)
    return value if not fits_as_text or (is_exact and not isinstance(value, str)) else text


def from_json(text: str) -> Any:
    """Reads JSON that a person gave, so that `checked` can refuse a number that would change."""
    return loads(text, _number)


def _number(digits: str) -> int | float | _Inexact:
    with suppress(ValueError, ArithmeticError):  # too long, or too large
        value = int(digits) if digits.lstrip("+-").isdigit() else float(digits)
        if Decimal(canon(value)) == Decimal(digits) and not _is_too_long(value):
            return value
    return _Inexact(digits)


def _is_too_long(value: Any) -> bool:
    """Whether it is an integer that would be stored as a float."""
    return type(value) is int and canon(value) != str(value)


def _with_integers(value: Any, schema: Any) -> Any:
    """Turns `3.0` and `1e3` into integers where the schema asks for one."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict):
        parts = schema.get("properties", {})
        return {key: _with_integers(part, parts.get(key)) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_integers(part, schema.get("items")) for part in value]
    is_whole, types = isinstance(value, float) and value.is_integer(), schema.get("type", ())
    is_wanted = "integer" in types and "number" not in types
    return int(Decimal(repr(value))) if is_whole and is_wanted else value


def params_from(flow: Flow, pairs: Iterable[str]) -> dict[str, Any]:
    """Reads `NAME=VALUE` pairs as the flow's params."""
    schemas = {param.name: param.schema for param in flow.params}
    given: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"`--param {pair}` has no value", "write it as `--param NAME=VALUE`")
        if name in given:
            raise InputError(f"param `{name}` is given twice", "remove one")
        given[name] = typed(text, schemas.get(name, True))
    return given


def checked_params(flow: Flow, given: Mapping[str, Any]) -> dict[str, Any]:
    """Checks the given params against the flow's, and adds the defaults."""
    names = [param.name for param in flow.params]
    for name in given:
        if name not in names:
            help = choose_from(str(name), names) if names else "it takes none"
            raise InputError(f"flow `{flow.flow_id}` has no param `{name}`", help)
    if missing := [p.name for p in flow.params if p.required and p.name not in given]:
        listed = ", ".join(f"`{name}`" for name in missing)
        message = f"flow `{flow.flow_id}` needs the param{'s' * (len(missing) > 1)} {listed}"
        raise InputError(message, "add " + " ".join(f"--param {name}=VALUE" for name in missing))
    return {
        p.name: checked(f"param `{p.name}`", given[p.name], p.schema)
        if p.name in given
        else None
        if p.default is UNSET
        else p.default
        for p in flow.params
    }


def checked(what: str, value: Any, schema: Schema, *, is_answer: bool = False) -> Any:
    """Refuses a value with a fault. Gives a copy, as a resume will read it."""
    for path, complaint, help in faults(value, schema, is_answer=is_answer):
        raise InputError(f"{what}{place_of(path)} {complaint}", help)
    return loads(canon(value))


def place_of(path: Iterable[str | int]) -> str:
    return f" at `{steps}`" if (steps := ".".join(map(str, path))) else ""


def faults(value: Any, schema: Schema, *, is_answer: bool) -> list[Violation]:
    """Why a value cannot be stored as it is, or does not fit the schema."""
    if not _is_sound(value):
        help = "give UTF-8 text, finite numbers, lists and objects, at most 100 deep and 16 MB"
        return [Violation((), "is not a value that JSON can hold", help)]
    if changed := list(_inexact_numbers(value)):
        return changed
    value = loads(canon(value))
    if marks.escaped(value) != value:
        help = "remove U+FDD0, U+FDD1 and U+10FE80 to U+10FEFF, or pass it in a file"
        return [Violation((), "holds a character that stepcheck reserves", help)]
    found = Validators().violations(schema, value)
    if isinstance(value, str) and "string" not in (kinds := kinds_of(schema)):
        example = next((text for kind, text in _EXAMPLES.items() if kind in kinds), None)
        found = [one._replace(help=f"write it {example}") if example else one for one in found]
    return [*found, *(_blanks(value, schema) if is_answer else ())]


def _inexact_numbers(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[Violation]:
    if isinstance(value, dict | list | tuple):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _inexact_numbers(part, (*path, key))
    elif isinstance(value, _Inexact) or _is_too_long(value):
        help = (
            "give a whole number from -2^63 to 2^64-1, or round to 15 digits, as in 1.25e30; "
            "a long id needs `type: string` in the flow"
        )
        yield Violation(path, "is a number that cannot be stored exactly", help)


def refuse_secret(what: str, value: Any, program: Program) -> None:
    """Refuses a value that holds one of the flow's secrets.

    Call it before any check whose complaint would quote the value.
    """
    for name in secret_names(program):
        secret = os.environ.get(name, "").encode("utf-8", "replace").decode()
        if len(secret) < _SHORTEST_SECRET or not _is_sound(value):
            continue
        if canon(secret)[1:-1] in canon(value):
            message = f"{what} holds the secret `{name}`, and would be kept in the ledger"
            raise InputError(message, f"use `${{{{ secrets.{name} }}}}` where it is needed")


def response_to(request: HumanRequested, given: Any, program: Program, *, is_typed: bool) -> Any:
    """Checks an answer against its question, and gives the value to record.

    `is_typed` is for text from a keyboard, which may spell a value of another kind.
    """
    if request.mode == "provideInput":
        schema = True if request.output_schema is None else request.output_schema
        value = typed(given, schema) if is_typed else given
        refuse_secret("the answer", value, program)
        return checked("the answer", _with_defaults(value, schema), schema, is_answer=True)
    if given in request.decisions:
        return given
    word = ("yes" if given else "no") if isinstance(given, bool) else str(given).strip().lower()
    word = _ALIASES.get(word, word)
    word = _AS_REPLIES.get(request.mode, {}).get(word, word)
    for decision in request.decisions:
        if decision.lower() == word.lower():
            return decision
    refuse_secret("the answer", storable(str(given)), program)
    message = f"`{str(given)[:80]}` does not answer question {request.request_id}"
    raise InputError(message, f"answer with one of: {', '.join(request.decisions)}")


def _with_defaults(value: Any, schema: Schema) -> Any:
    """Fills in each optional field that was left out and has a default, if the result fits."""
    if not isinstance(value, dict) or not isinstance(schema, dict):
        return value
    for key, part in schema.get("properties", {}).items():
        is_left_out = key not in value and key not in schema.get("required", ())
        if is_left_out and isinstance(part, dict) and part.get("default") is not None:
            filled = value | {key: part["default"]}
            value = value if faults(filled, schema, is_answer=True) else filled
    return value


def _blanks(value: Any, schema: Any, path: tuple[str, ...] = ()) -> Iterator[Violation]:
    """A text that is required must say something, unless the schema lists a blank as a choice."""
    known = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        for key in known.get("required", ()):
            yield from _blanks(value.get(key), known.get("properties", {}).get(key), (*path, key))
    elif isinstance(value, str) and not value.strip() and known.keys().isdisjoint(_CHOICES):
        yield Violation(path, "is blank", "give some text: the question stays open")


def _is_sound(value: Any) -> bool:
    try:
        canon(within_limits(list(value) if isinstance(value, tuple) else value, Budget()))
    except (ValueError, EvaluationError):
        return False
    return True
