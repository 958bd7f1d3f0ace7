"""Evaluates an expression. It always ends, and gives a value or a `Failure`."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from stepcheck._util.canonical_json import canon
from stepcheck.flows.expressions import regexes
from stepcheck.flows.expressions.access import plain_keys
from stepcheck.flows.expressions.hints import ROOTS
from stepcheck.flows.expressions.values import (
    ARITHMETIC,
    INTEGERS,
    LITERAL_AFTER_FIRST,
    MAX_NESTING,
    ORDERINGS,
    SIGNATURES,
    Budget,
    EvaluationError,
    Value,
    check_text,
    equal,
    in_words,
    kind_of,
    shown,
    within_limits,
    wrong_arity,
)
from stepcheck.flows.ir.base import Expr, Fn, Lit, Ref

__all__ = ["Failure", "Scope", "Value", "evaluate"]


class Scope(Struct, frozen=True, kw_only=True):
    """What references can see. Any mapping serves, such as a `ChainMap` for a round."""

    params: Mapping[str, Value] = {}
    env: Mapping[str, Value] = {}
    vars: Mapping[str, Value] = {}
    iter: Mapping[str, Value] = {}
    steps: Mapping[str, Mapping[str, Value]] = {}
    """By id, the step's `output` and `verdict`. Leave out whichever it does not have."""


class Failure(Struct, frozen=True):
    """Why an expression has no value."""

    code: str
    """`missing`, `type`, `arithmetic`, `limit`, `malformed`, or a pattern's or query's code."""
    message: str


def evaluate(expr: Expr, scope: Scope) -> Value | Failure:
    """Computes the value of an expression.

    The value may share parts with the scope and the expression, so do not change it.
    """
    try:
        return _Evaluation(scope).value(expr, 0)
    except EvaluationError as error:
        return Failure(error.code, "; ".join(filter(None, (error.message, error.help))))


class _Evaluation:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._budget = Budget()

    def value(self, expr: Expr, depth: int) -> Value:
        self._budget.spend(1)
        if depth > MAX_NESTING:
            raise EvaluationError("limit", f"the expression is nested over {MAX_NESTING} deep")
        if isinstance(expr, Lit):
            return expr.lit
        if isinstance(expr, Ref):
            return self._look_up(expr.ref)
        assert isinstance(expr, Fn)
        _check_shape(expr)
        if expr.fn == "coalesce":
            return self._coalesce(expr, depth)
        # Lazy, so that `and` and `or` stop at the argument that decides.
        args = (self._argument(expr, index, depth) for index in range(len(expr.args)))
        if expr.fn in ("and", "or"):
            return all(args) if expr.fn == "and" else any(args)
        return _apply(expr.fn, list(args), self._budget)

    def _look_up(self, path: str) -> Value:
        root, *names = path.split(".")
        if root not in ROOTS or not names:
            raise EvaluationError("malformed", f"`{path}` is not a reference")
        value = getattr(self._scope, root)
        for index, name in enumerate(names):
            if not isinstance(value, Mapping) or name not in value:
                owner = ".".join([root, *names[:index]])
                raise EvaluationError("missing", f"`{path}` is missing: `{owner}` has no `{name}`")
            value = value[name]
        return value

    def _argument(self, call: Fn, index: int, depth: int) -> Value:
        value = self.value(call.args[index], depth + 1)
        self._budget.spend(0, on=value)
        wanted = SIGNATURES[call.fn].kinds_at(index)
        if (kind := kind_of(value)) not in wanted:
            message = f"{shown(call.fn)} needs {in_words(wanted)}, but got {in_words(kind)}"
            raise EvaluationError("type", message)
        return value

    def _coalesce(self, call: Fn, depth: int) -> Value:
        for arg in call.args:
            try:
                if (value := self.value(arg, depth + 1)) is not None:
                    return value
            except EvaluationError as error:
                if error.code != "missing" or not isinstance(arg, Ref):
                    raise
        return None


def _check_shape(call: Fn) -> None:
    if call.fn not in SIGNATURES:
        raise EvaluationError("malformed", f"unknown function `{call.fn}`")
    if message := wrong_arity(call.fn, len(call.args)):
        raise EvaluationError("malformed", message)
    if call.fn in LITERAL_AFTER_FIRST and not all(isinstance(arg, Lit) for arg in call.args[1:]):
        raise EvaluationError("malformed", f"only the first argument of `{call.fn}` is computed")


def _apply(name: str, args: list[Value], budget: Budget) -> Value:
    """The number of arguments, and the kind of each, are already checked."""
    if name in ARITHMETIC:
        return _arithmetic(name, *args)
    if name in ORDERINGS:
        left, right = map(kind_of, args)
        if left != right:
            message = f"{shown(name)} cannot compare {in_words(left)} with {in_words(right)}"
            raise EvaluationError("type", message)
        return getattr(operator, name)(*args)
    match name:
        case "eq" | "ne":
            return equal(args[0], args[1], budget) == (name == "eq")
        case "not":
            return not args[0]
        case "len":
            return len(args[0])
        case "concat":
            check_text(sum(map(len, args)))
            return "".join(args)
        case "contains":
            return _contains(args[0], args[1], budget)
        case "str":
            return _text(args[0], budget)
        case "list":
            return within_limits(args, budget)
        case "object":
            built = dict(zip(args[::2], args[1::2], strict=True))
            if 2 * len(built) < len(args):
                raise EvaluationError("type", "`object` got the same key twice")
            return within_limits(built, budget)
        case "regexMatch":
            compiled = regexes.compile_pattern(*args[1:])
            budget.spend(compiled.programsize)
            return regexes.matches(compiled, args[0], budget)
    return _json_path(args[0], args[1], budget)


def _divide(left: float, right: float) -> float:
    whole = isinstance(left, int) and isinstance(right, int) and left % right == 0
    return left // right if whole else left / right


def _arithmetic(name: str, left: float, right: float) -> float:
    work: Callable[[Any, Any], float] = _divide if name == "div" else getattr(operator, name)
    try:
        result = work(left, right)
    except ZeroDivisionError:
        raise EvaluationError("arithmetic", f"the divisor of {shown(name)} is zero") from None
    except OverflowError:
        result = math.inf
    if result in INTEGERS if isinstance(result, int) else math.isfinite(result):
        return result
    raise EvaluationError("arithmetic", f"the result of {shown(name)} is too large")


def _contains(whole: str | list[Value], part: Value, budget: Budget) -> bool:
    if isinstance(whole, list):
        return any(equal(item, part, budget) for item in whole)
    if not isinstance(part, str):
        message = f"`contains` cannot look for {in_words(kind_of(part))} in a string"
        raise EvaluationError("type", message)
    return part in whole


def _text(value: Value, budget: Budget) -> str:
    if isinstance(value, str):
        return value
    try:
        text = canon(within_limits(value, budget))
    except (ValueError, TypeError, OverflowError) as error:
        raise EvaluationError("type", f"the value has no JSON form: {error}") from None
    check_text(len(text))
    return text


def _json_path(value: Value, query: str, budget: Budget) -> Value:
    if (keys := plain_keys(query)) is not None:
        for key in keys:
            if isinstance(key, str):
                value = value.get(key) if isinstance(value, dict) else None
            else:
                inside = isinstance(value, list) and -len(value) <= key < len(value)
                value = value[key] if inside else None
        return value
    from stepcheck.flows.expressions.queries import Query

    found = Query(query, budget).find(value)
    return within_limits(found, budget) if len(found) > 1 else found[0] if found else None
