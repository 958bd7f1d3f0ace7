"""Holds the arguments of an action against its input schema."""

from collections.abc import Iterator
from typing import Any

from stepcheck._util.words import listed
from stepcheck.flows.compiler.checks import secrets, shapes
from stepcheck.flows.compiler.checks.fitting import Traced, misfits
from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.compiler.checks.wording import suggest
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.hints import meant_name
from stepcheck.flows.expressions.schemas import fields_of, member
from stepcheck.flows.ir.expr import ExprMap
from stepcheck.flows.ir.offers import Offer


def faults(
    subject: Subject, traced: Traced, offer: Offer, args: ExprMap, at: str
) -> Iterator[Fault]:
    schema = offer.input_schema
    missing = [name for name in shapes.required(schema) if name not in args]
    is_whole = not subject.is_broken(f"{at}/args")
    for name, expr in args.items():
        pointer = f"{at}/args/{name}"
        if (wanted := member(schema, name)) is None:
            if meant := meant_name(name, missing):
                missing.remove(meant)  # one slip, so one message
            unused = [other for other in fields_of(schema) if other not in args]
            message = f"`{offer.name}` takes no `{name}`"
            help = suggest(name, unused) if meant_name(name, unused) else "remove it"
            yield Fault("unknown-argument", message, pointer, help)
            continue
        for place, message, help in misfits(subject, traced, expr, pointer, wanted, name):
            yield Fault("wrong-argument", message, place, help)
    if missing and is_whole:
        message = f"`{offer.name}` needs {listed(missing)}"
        yield Fault("missing-argument", message, f"{at}/args", f"add {listed(missing)}")
    if isinstance(schema, dict) and is_whole:
        yield from _alternatives(offer.name, schema, args, f"{at}/args")
    yield from secrets.faults(subject, args, f"{at}/args")


def _alternatives(action: str, schema: dict[str, Any], args: ExprMap, at: str) -> Iterator[Fault]:
    """Reads `oneOf` of single `required` names, and `not` of a `required` pair."""
    choices = [names[0] for o in schema.get("oneOf", ()) if len(names := shapes.required(o)) == 1]
    is_choice = bool(choices) and len(choices) == len(schema["oneOf"])
    chosen = [name for name in args if name in choices] if is_choice else []
    if is_choice and not chosen:
        message = f"`{action}` needs {listed(choices, 'or')}"
        yield Fault("missing-argument", message, at, "add one of them")
    pair = shapes.required(schema.get("not", True))
    for together in (chosen, [name for name in args if name in pair] if len(pair) == 2 else []):
        if len(together) > 1:
            message = f"`{action}` cannot take both {listed(together[:2])}"
            yield Fault("wrong-argument", message, f"{at}/{together[1]}", "remove one of them")
