"""Whether an expression can give a value that a schema accepts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stepcheck.flows.compiler.checks import shapes
from stepcheck.flows.compiler.checks.shapes import pointer_to, suggest
from stepcheck.flows.compiler.checks.subject import Subject
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.types import fields_of, infer, kinds_of, member
from stepcheck.flows.ir.base import Expr, Fn, Lit, Schema


@dataclass
class Traced:
    """What a walk through the flow found."""

    faults: list[Fault] = field(default_factory=list)
    references: dict[str, Schema] = field(default_factory=dict)
    """The type of the reference at each pointer."""

    def type_of(self, expr: Expr, pointer: str) -> Schema:
        return infer(expr, pointer, lambda _, at: self.references.get(at, True))[0]


class Misfit(NamedTuple):
    pointer: str
    message: str
    """Opens with the value's name, as in "`url` must be a string"."""
    help: str


def misfits(
    subject: Subject, traced: Traced, expr: Expr, pointer: str, wanted: Schema, name: str
) -> Iterator[Misfit]:
    """Finds where an expression's value cannot fit the schema `wanted`.

    Only what is certain to be refused: a computed value is judged by its type.
    """
    if wanted is True or subject.is_broken(pointer):
        return
    if isinstance(expr, Lit):
        for path, complaint, help in subject.validators.violations(wanted, expr.lit):
            yield Misfit(
                pointer_to(f"{pointer}/lit", path), f"`{_named(name, path)}` {complaint}", help
            )
        return
    parts = _parts(expr)
    # A part of a schema with references cannot be used apart from the whole.
    if parts is None or subject.validators.has_references(wanted) or not _holds(expr, wanted):
        given = True if subject.is_damaged(pointer) else traced.type_of(expr, pointer)
        if clash := shapes.clash(given, wanted, name):
            yield Misfit(pointer, clash, _conversion(given, wanted))
        return
    for key, index, part in parts:
        at, inner = f"{pointer}/args/{index}", _named(name, [key])
        schema = shapes.item(wanted) if isinstance(key, int) else member(wanted, key)
        if schema is None:
            help = suggest(str(key), fields_of(wanted))
            yield Misfit(f"{pointer}/args/{index - 1}", f"`{name}` cannot have `{key}`", help)
            continue
        if isinstance(key, str) and isinstance(wanted, dict) and "propertyNames" in wanted:
            for violation in subject.validators.violations(wanted["propertyNames"], key):
                message = f"`{inner}` is not a valid name"
                yield Misfit(f"{pointer}/args/{index - 1}", message, violation.help)
        yield from misfits(subject, traced, part, at, schema, inner)
    if isinstance(expr, Fn) and expr.fn == "object":
        keys = {str(key) for key, _, _ in parts}
        if all(member(wanted, key) is not None for key in keys):
            for lacking in (key for key in shapes.required(wanted) if key not in keys):
                yield Misfit(pointer, f"`{name}` lacks the field `{lacking}`", f"add `{lacking}`")


def _parts(expr: Expr) -> list[tuple[str | int, int, Expr]] | None:
    """The members of a collection that is written out: key, index among the arguments, value."""
    match expr:
        case Fn("list", args):
            return [(index, index, item) for index, item in enumerate(args)]
        case Fn("object", args) if len(args) % 2 == 0:
            keys = [k.lit for k in args[::2] if isinstance(k, Lit) and isinstance(k.lit, str)]
            if 2 * len(keys) == len(args):
                return [(key, 2 * n + 1, args[2 * n + 1]) for n, key in enumerate(keys)]
    return None


def _holds(collection: Expr, wanted: Schema) -> bool:
    is_list = isinstance(collection, Fn) and collection.fn == "list"
    return ("array" if is_list else "object") in kinds_of(wanted)


def _named(name: str, path: Sequence[str | int]) -> str:
    return name + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)


def _conversion(given: Schema, wanted: Schema) -> str:
    kinds = kinds_of(wanted)
    if kinds & kinds_of(given):
        return "give it a value of that shape, or change the schema"
    if "string" in kinds:
        return "turn it into text with `str(...)`"
    return f"give it {shapes.describe(wanted)}: nothing is converted on the way"
