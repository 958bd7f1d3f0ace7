"""Reads what a person typed, as a param or an answer, by the schema that it must fit."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import UNSET

from stepcheck._terminal.escaping import storable
from stepcheck._util.canonical_json import canon
from stepcheck.errors import InputError, choose_from
from stepcheck.flows import marks
from stepcheck.flows.compiler.checks.validation import Validators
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


def typed(text: str, schema: Schema) -> Any:
    """Turns typed text into the value that the schema asks for.

    Text stays text wherever the schema asks for it, so `1.10` never turns into 1.1.
    """
    kinds = kinds_of(schema)
    fits_as_text = not Validators().violations(schema, text) if _is_sound(text) else True
    if fits_as_text and "string" in kinds and kinds != ANY:
        return text
    try:
        value = loads(text)
    except (ValueError, RecursionError):  # whatever is not JSON is text
        return text
    is_exact = isinstance(value, list | dict) or (_is_sound(value) and canon(value) == text)
    is_wanted = kinds != {"string"} and (not fits_as_text or (is_exact and type(value) is not str))
    return value if is_wanted else text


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


def checked(what: str, value: Any, schema: Schema) -> Any:
    if not _is_sound(value):
        help = "give UTF-8 text, finite numbers, lists and objects, at most 100 deep and 16 MB"
        raise InputError(f"{what} is not a value that JSON can hold", help)
    value = loads(canon(value))  # a copy, as a resume will read it
    if marks.escaped(value) != value:
        help = "remove U+FDD0, U+FDD1 and U+10FE80 to U+10FEFF, or pass it in a file"
        raise InputError(f"{what} holds a character that stepcheck reserves", help)
    for violation in Validators().violations(schema, value):
        place = f" at `{'.'.join(map(str, violation.path))}`" if violation.path else ""
        help = violation.help
        if isinstance(value, str) and (example := _example(schema)):
            help = f"write it as JSON, such as {example}"
        raise InputError(f"{what}{place} {violation.complaint}", help)
    return value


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
        value = checked("the answer", value, schema)
        _refuse_blank(value, schema)
        return value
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


def _refuse_blank(value: Any, schema: Any, path: tuple[str, ...] = ()) -> None:
    """A text that is required must say something, unless the schema lists a blank as a choice."""
    known = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        for key in known.get("required", ()):
            _refuse_blank(value.get(key), known.get("properties", {}).get(key), (*path, key))
    elif isinstance(value, str) and not value.strip() and known.keys().isdisjoint(_CHOICES):
        place = f" at `{'.'.join(path)}`" if path else ""
        raise InputError(f"the answer{place} is blank", "give some text: the question stays open")


def _example(schema: Schema) -> str:
    examples = {"array": """'["a", "b"]'""", "object": """'{"name": "value"}'"""}
    examples |= {"number": "3", "boolean": "true or false"}
    kinds = kinds_of(schema)
    return "" if "string" in kinds else next((e for k, e in examples.items() if k in kinds), "")


def _is_sound(value: Any) -> bool:
    try:
        canon(within_limits(list(value) if isinstance(value, tuple) else value, Budget()))
    except (ValueError, EvaluationError):
        return False
    return True
