"""Decides a condition, unless it rests on a part of a text that was too long to keep."""

from collections.abc import Iterator

from stepcheck.flow.expressions.evaluate import Failure, Scope, evaluate
from stepcheck.flow.expressions.values import in_words, kind_of
from stepcheck.flow.ir.expr import Expr, Fn, Lit, Ref
from stepcheck.flow.outcomes import is_cut

_CUT = "it depends on a part of a long output that was not kept; test it in a script instead"


def truth(expr: Expr, scope: Scope) -> bool | Failure:
    value = evaluate(expr, scope)
    if isinstance(value, bool):
        return value if _is_sure(expr, scope, value) else Failure("cut", _CUT)
    if isinstance(value, Failure):
        return value
    return Failure("type", f"a condition must be true or false, but is {in_words(kind_of(value))}")


def reads(expr: Expr) -> Iterator[Expr]:
    """The parts that fetch a value."""
    if isinstance(expr, Ref) or (isinstance(expr, Fn) and expr.fn == "jsonPath"):
        yield expr
    elif isinstance(expr, Fn):
        for arg in expr.args:
            yield from reads(arg)


def _is_sure(expr: Expr, scope: Scope, value: bool) -> bool:
    match expr:
        case Fn(fn="eq" | "ne", args=(Lit(), _) | (_, Lit())):
            return True  # a cut text is longer than any literal
        case Fn(fn="contains" | "regexMatch") if value:
            return True
        case Fn(fn="not"):
            return _is_sure(expr.args[0], scope, not value)
        case Fn(fn="and" | "or"):
            agreeing = (arg for arg in expr.args if evaluate(arg, scope) is value)
            one_decides = value is (expr.fn == "or")
            return (any if one_decides else all)(_is_sure(arg, scope, value) for arg in agreeing)
    return not any(is_cut(evaluate(part, scope)) for part in reads(expr))
