"""Works out a condition or a value from the true outputs, unless a part of them is missing.

A part is missing if it was cut from a long text, or held a secret that is no longer known.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import UNSET, field
from msgspec.structs import replace

from stepcheck._util.patterns import lazy
from stepcheck.flows import marks
from stepcheck.flows.calls import CUT_MARK, is_cut
from stepcheck.flows.expressions.access import plain_keys
from stepcheck.flows.expressions.evaluate import Failure, Scope, evaluate
from stepcheck.flows.expressions.values import in_words, kind_of
from stepcheck.flows.ir.base import Expr, Fn, Lit, Ref

INCOMPLETE = "incomplete"
"""The code of the failure."""
_CUT = "it depends on a part of a long output that was not kept; test it in a script instead"
_COMPARING = ("eq", "ne", "lt", "le", "gt", "ge")
_INSPECTING = (*_COMPARING, "len", "contains", "regexMatch")
"""Other functions only pass a text on, with its marks."""
_SHORT = 100_000
"""A text that was cut is longer than this."""
_LINE_FEED = r"(?:\n|\\+n)?"  # `str` writes it as JSON does
_GAP = lazy(f"{_LINE_FEED}{CUT_MARK.pattern}{_LINE_FEED}|{marks.REFERENCE.pattern}")
_ANY = r"[\s\S]"


class RunScope(Scope, frozen=True, kw_only=True):
    """A scope whose values may hold references to secrets."""

    vault: marks.Vault = field(default_factory=marks.Vault)


def known(expr: Expr, scope: RunScope) -> Any:
    """Evaluates an expression. Gives its value, with references for secrets, or a `Failure`."""
    if isinstance(expr, Lit):
        return expr.lit
    secrets: set[str] = set()
    values: dict[str, Any] = {}
    expr = _on_true_values(expr, scope, values, secrets)
    if values:
        scope = replace(scope, vars=ChainMap(values, dict(scope.vars)))
    if isinstance(value := evaluate(expr, scope), Failure):
        return value
    if not _is_sure(expr, scope):
        return Failure(INCOMPLETE, marks.LOST if marks.holds_reference(values) else _CUT)
    return scope.vault.hide(value, secrets) if secrets else value


def _on_true_values(expr: Expr, scope: RunScope, values: dict[str, Any], secrets: set[str]) -> Expr:
    """Reads from `values`, as variables, whatever held references in the scope."""
    if isinstance(expr, Fn):
        args = tuple(_on_true_values(arg, scope, values, secrets) for arg in expr.args)
        return Fn(expr.fn, args) if values else expr
    if not isinstance(expr, Ref):
        return expr
    root, *names = expr.ref.split(".")
    value, is_marked = getattr(scope, root, UNSET), False
    for name in names:
        if isinstance(value, dict) and name not in value and marks.holds_reference([*value]):
            value, is_marked = scope.vault.reveal(value, secrets), True  # a key may be a secret
        value = value.get(name, UNSET) if isinstance(value, Mapping) else UNSET
    if value is UNSET or not (is_marked or marks.holds_reference(value)):
        return expr
    values[name := str(len(values))] = scope.vault.reveal(value, secrets)  # no flow has that name
    return Ref(f"vars.{name}")


def truth(expr: Expr, scope: RunScope) -> bool | Failure:
    """Evaluates a condition, which must be true or false."""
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
    if expr.fn == "jsonPath":
        return _is_query_sure(expr, scope)
    if expr.fn not in _INSPECTING:
        return True
    args: list[Any] = [evaluate(arg, scope) for arg in expr.args]
    if not any(map(_has_gap if expr.fn == "len" else _holds_gap, args)):
        return True
    if expr.fn in ("eq", "ne"):
        # A cut text is longer than any literal, and no secret is empty.
        literals = [arg.lit for arg in expr.args if isinstance(arg, Lit)]
        return bool(literals) and (literals[0] in ("", None) or not marks.holds_reference(args))
    if expr.fn == "regexMatch":
        return _has_gap(args[0]) and _matches_what_was_kept(scope, *args)
    if expr.fn != "contains" or _holds_gap(args[1]):
        return False
    if isinstance(args[0], str):
        # An argument that `and` or `or` skipped was never held to its type.
        return isinstance(args[1], str) and any(args[1] in piece for piece in _GAP.split(args[0]))
    return evaluate(expr, scope) is True


def _is_query_sure(expr: Fn, scope: Scope) -> bool:
    """A query that finds nothing, or that filters, may have needed what is missing."""
    query = evaluate(expr.args[1], scope)
    if not isinstance(query, str):
        return True
    value: Any = evaluate(expr.args[0], scope)
    if (keys := plain_keys(query)) is None:
        return not (is_cut(value) or marks.holds_reference(value))
    for key in keys:
        holder: Any = value if isinstance(value, dict | list) else {}
        try:
            value = holder[key]
        except (LookupError, TypeError):
            return not (is_cut(value) or (isinstance(value, dict) and _holds_gap([*value])))
    return True


def _matches_what_was_kept(scope: Scope, text: str, pattern: str, flags: str = "") -> bool:
    """A match must not touch a gap, where `$` or `\\b` would hold only because the text ends."""
    pieces = _GAP.split(text)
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
            least = _SHORT if is_cut(evaluate(text, scope)) else 1
            return size < least and _is_sure(text, scope)
    return False


def _has_gap(value: Any) -> bool:
    return isinstance(value, str) and (marks.OPEN in value or is_cut(value))


def _holds_gap(value: Any) -> bool:
    return any(map(_has_gap, marks.texts_in(value)))
