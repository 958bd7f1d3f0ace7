"""Decides a condition or a value, unless it rests on a part of a text that was too long to keep."""

from collections.abc import Iterator
from typing import Any

from stepcheck.flow.expressions.evaluate import Failure, Scope, evaluate
from stepcheck.flow.expressions.values import in_words, kind_of
from stepcheck.flow.ir.expr import Expr, Fn, Lit, Ref
from stepcheck.flow.outcomes import cut_mark, is_cut
from stepcheck.patterns import lazy

_CUT = "it depends on a part of a long output that was not kept; test it in a script instead"
_COMPARING = ("eq", "ne", "lt", "le", "gt", "ge")
_INSPECTING = (*_COMPARING, "len", "contains", "regexMatch")
"""Other functions only pass a text on, with its mark."""
_SHORT = 100_000
"""A text that was cut is longer than this."""
_LINE_FEED = r"(?:\n|\\+n)?"  # `str` writes it as JSON does
_MARK = lazy(_LINE_FEED + cut_mark(0).strip().replace("[0", r"\[[0-9]+") + _LINE_FEED)
_ANY = r"[\s\S]"


def known(expr: Expr, scope: Scope) -> Any:
    """Its value, or a `Failure`."""
    value = evaluate(expr, scope)
    if isinstance(expr, Fn) and not isinstance(value, Failure) and not _is_sure(expr, scope):
        return Failure("cut", _CUT)
    return value


def truth(expr: Expr, scope: Scope) -> bool | Failure:
    if isinstance(value := known(expr, scope), bool | Failure):
        return value
    return Failure("type", f"a condition must be true or false, but is {in_words(kind_of(value))}")


def reads(expr: Expr) -> Iterator[Expr]:
    """The parts that fetch a value."""
    if isinstance(expr, Ref) or (isinstance(expr, Fn) and expr.fn == "jsonPath"):
        yield expr
    elif isinstance(expr, Fn):
        for arg in expr.args:
            yield from reads(arg)


def _is_sure(expr: Expr, scope: Scope) -> bool:
    if not isinstance(expr, Fn):
        return True
    sure = [arg for arg in expr.args if _is_sure(arg, scope)]
    if len(sure) < len(expr.args):
        if expr.fn in ("and", "or"):
            return any(evaluate(arg, scope) is (expr.fn == "or") for arg in sure)
        return _is_settled_by_length(expr, scope)
    if expr.fn not in _INSPECTING:
        return True
    if expr.fn in ("eq", "ne") and any(isinstance(arg, Lit) for arg in expr.args):
        return True  # a cut text is longer than any literal
    args: list[Any] = [evaluate(arg, scope) for arg in expr.args]
    if not any(map(is_cut if expr.fn == "len" else _holds_cut, args)):
        return True
    if expr.fn == "regexMatch":
        return is_cut(args[0]) and _matches_what_was_kept(scope, *args)
    if expr.fn != "contains" or _holds_cut(args[1]):
        return False
    if isinstance(args[0], str):
        # An argument that `and` or `or` skipped was never held to its type.
        return isinstance(args[1], str) and any(args[1] in piece for piece in _MARK.split(args[0]))
    return evaluate(expr, scope) is True


def _matches_what_was_kept(scope: Scope, text: str, pattern: str, flags: str = "") -> bool:
    """A match must not touch a cut, where `$` or `\\b` would hold only because the text ends."""
    pieces = _MARK.split(text)
    group = f"(?:{pattern}\n)" if "x" in flags else f"(?:{pattern})"  # it may end in a comment
    for number, piece in enumerate(pieces):
        inside = _ANY * (number > 0) + group + _ANY * (number < len(pieces) - 1)
        if evaluate(Fn("regexMatch", (Lit(piece), Lit(inside), Lit(flags))), scope) is True:
            return True
    return False


def _is_settled_by_length(expr: Fn, scope: Scope) -> bool:
    """Such as `len(text) > 0`."""
    match expr.args:
        case (Fn(fn="len", args=(text,)), Lit(lit=int(size))) if expr.fn in _COMPARING:
            return size < _SHORT and _is_sure(text, scope)
    return False


def _holds_cut(value: Any) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return is_cut(value) or any(map(_holds_cut, parts))
