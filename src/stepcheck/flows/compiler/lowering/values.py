"""Values that may hold `${{ }}`, as expressions."""

from collections.abc import Callable, Mapping
from functools import partial

from stepcheck.flows.compiler.document import nodes
from stepcheck.flows.compiler.document.nodes import Entry, Scalar, Sequence
from stepcheck.flows.compiler.lowering import literals
from stepcheck.flows.compiler.lowering.context import Context
from stepcheck.flows.expressions.parser import Hole, Template, parse_template
from stepcheck.flows.expressions.tokens import OPEN, Problem
from stepcheck.flows.ir.base import Expr, ExprMap, Fn, Lit, Schema
from stepcheck.flows.ir.wire import below

Part = Callable[[str], Expr]
"""Lowers a value once it is known where the result will stand."""


def report(cx: Context, node: Scalar, problems: tuple[Problem, ...]) -> None:
    for problem in problems:
        span = node.span_of(problem.start, problem.end)
        cx.report(problem.code, problem.message, span, problem.help)


def without_secrets(cx: Context, node: Scalar) -> Template | None:
    template = parse_template(node.text)
    report(cx, node, template.problems)
    secrets = [hole for hole in template.holes if hole.secret]
    for hole in secrets:
        cx.report(
            "secret-not-allowed",
            f"`secrets.{hole.secret}` cannot be used here",
            node.span_of(hole.start, hole.end),
            "use it only in `run`, `env` or `headers`, where its value stays out of the log",
        )
    return None if secrets or template.problems else template


def mark(cx: Context, node: Scalar, marks: Mapping[str, tuple[int, int]], at: str) -> None:
    for pointer, offsets in marks.items():
        cx.spans[at + pointer] = node.span_of(*offsets)


def hole_expr(cx: Context, node: Scalar, hole: Hole, at: str) -> Expr:
    cx.spans[at] = node.span_of(hole.start, hole.end)
    mark(cx, node, hole.marks, at)
    return hole.expr


def text(cx: Context, entry: Entry, at: str) -> Expr:
    node = literals.scalar(cx, entry, may_be_empty=True)
    if node is None:
        return cx.stand_in(at)
    cx.spans[at] = node.span
    if OPEN not in node.text:
        return Lit(node.text)
    template = without_secrets(cx, node)
    if template is None:
        return cx.stand_in(at)
    expr, marks = template.lower()
    mark(cx, node, marks, at)
    return expr


def value(cx: Context, entry: Entry, at: str) -> Expr:
    key, node = entry
    cx.spans[at] = node.span
    match node:
        case Scalar():
            if OPEN in node.text:
                return text(cx, entry, at)
            return Lit(literals.plain(cx, node, at))
        case Sequence():
            return list_of(cx, [partial(value, cx, Entry(key, item)) for item in node.items], at)
        case nodes.Mapping():
            parts = {name: partial(value, cx, each) for name, each in node.entries.items()}
            for each in node.entries.values():
                if OPEN in each.key.text:
                    message = "a key cannot hold an expression"
                    cx.report("wrong-value", message, each.key.span, "write the key out")
            return object_of(cx, parts, at)
    return cx.stand_in(at)


def lone(cx: Context, entry: Entry, at: str, wanted: str, help: str) -> Expr:
    """Lowers a value that must be exactly one `${{ }}`, as text could never be right."""
    node = entry.value
    if not (isinstance(node, Scalar) and OPEN in node.text):
        literals.refuse(cx, entry, wanted, help)
    elif template := without_secrets(cx, node):
        # White space around it, as a block scalar leaves, is layout.
        match [each for each in template.pieces if isinstance(each, Hole) or each.strip()]:
            case [Hole() as hole]:
                return hole_expr(cx, node, hole, at)
        message = f"`{entry.key.text}` takes {wanted}, but text around `${{{{ }}}}` makes this text"
        cx.report("wrong-value", message, node.span, "put all of it inside one `${{ }}`")
    return cx.stand_in(at)


def condition(cx: Context, entry: Entry, at: str, help: str = "") -> Expr:
    node = entry.value
    cx.spans[at] = node.span
    if isinstance(node, Scalar) and isinstance(node.value, bool):
        return Lit(node.value)
    return lone(cx, entry, at, "a condition", help or "write `true`, `false` or `${{ ... }}`")


def as_condition(bare: str) -> str:
    """The help for a condition that lacks only its braces, or else nothing."""
    braced = f"{OPEN} {bare} }}}}"
    if bare != literals.shown(bare) or "." not in bare or parse_template(braced).problems:
        return ""
    return f"put the condition inside braces: `{braced}`"


def bindings(
    cx: Context, entry: Entry | None, at: str, wanted: Mapping[str, Schema] | None = None
) -> ExprMap:
    found: ExprMap = {}
    entries = literals.pairs(cx, entry)
    if entry:
        cx.spans[at] = entry.key.span
    if entries is None:
        cx.broken.add(at)
    for name, each in (entries or {}).items():
        here = below(at, name)
        cx.keys[here] = each.key.span
        if not literals.is_name(cx, each.key, "name"):
            cx.broken.add(here)
        if literals.lacks_quotes(cx, each.value, (wanted or {}).get(name, True)):
            found[name] = cx.stand_in(here)
        else:
            found[name] = value(cx, each, here)
    return found


def list_of(cx: Context, parts: list[Part], at: str) -> Expr:
    args = tuple(part(f"{at}/args/{index}") for index, part in enumerate(parts))
    places = {str(index): f"{at}/args/{index}" for index in range(len(args))}
    constants = _constants(cx, args, places, at)
    return Fn("list", args) if constants is None else Lit(constants)


def object_of(cx: Context, parts: Mapping[str, Part], at: str) -> Expr:
    places = {name: f"{at}/args/{2 * index + 1}" for index, name in enumerate(sorted(parts))}
    found = {name: parts[name](place) for name, place in places.items()}
    constants = _constants(cx, tuple(found.values()), places, at)
    if constants is None:
        return Fn("object", tuple(arg for name in found for arg in (Lit(name), found[name])))
    return Lit(dict(zip(found, constants, strict=True)))


def _constants(
    cx: Context, args: tuple[Expr, ...], places: dict[str, str], at: str
) -> list[object] | None:
    """The values, if the collection can be one literal. A stand-in has to stay apart."""
    constants = [arg.lit for arg in args if isinstance(arg, Lit)]
    if len(constants) < len(args) or not cx.broken.isdisjoint(places.values()):
        return None
    for name, place in places.items():
        if place in cx.spans:
            cx.spans[below(f"{at}/lit", name)] = cx.spans.pop(place)
    return constants
