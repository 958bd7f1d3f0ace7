"""Static types. A type is a JSON Schema, and only what can never work is an error."""

from collections.abc import Callable
from typing import Literal

from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions import regexes, schemas
from stepcheck.flows.expressions.access import plain_keys
from stepcheck.flows.expressions.functions import (
    ARITHMETIC,
    LITERAL_AFTER_FIRST,
    ORDERINGS,
    SIGNATURES,
    shown,
    wrong_arity,
)
from stepcheck.flows.expressions.hints import function_help, meant_name
from stepcheck.flows.expressions.schemas import kinds_of
from stepcheck.flows.expressions.values import MAX_NESTING, Budget, EvaluationError, Kinds, in_words
from stepcheck.flows.ir.expr import Expr, Fn, Lit, Ref
from stepcheck.flows.ir.names import Schema

TypeOfRef = Callable[[Ref, str], Schema]
_RESULTS = {"concat": "string", "str": "string", "len": "integer"}
_NO_COERCION = "nothing is converted for you: write a number without quotes, or use `str(...)`"


def infer(expr: Expr, pointer: str, type_of_ref: TypeOfRef) -> tuple[Schema, list[Fault]]:
    """`type_of_ref` is asked once about each reference, and reports its own faults."""
    inference = _Inference(type_of_ref)
    return inference.type_of(expr, pointer, 0), inference.faults


class _Inference:
    def __init__(self, type_of_ref: TypeOfRef) -> None:
        self._type_of_ref = type_of_ref
        self.faults: list[Fault] = []

    def _report(
        self,
        code: str,
        message: str,
        pointer: str,
        help: str,
        severity: Literal["error", "warning"] = "error",
    ) -> Schema:
        """Gives the unknown type, about which nothing more is said."""
        self.faults.append(Fault(code, message, pointer, help, severity))
        return True

    def type_of(self, expr: Expr, at: str, depth: int) -> Schema:
        if isinstance(expr, Lit):
            return schemas.schema_of(expr.lit)
        if isinstance(expr, Ref):
            return self._type_of_ref(expr, at)
        assert isinstance(expr, Fn)
        if depth >= MAX_NESTING:
            message = f"this expression is nested over {MAX_NESTING} deep"
            return self._report("expression-too-large", message, at, "name its parts with `let`")
        types = [
            self.type_of(arg, f"{at}/args/{index}", depth + 1)
            for index, arg in enumerate(expr.args)
        ]
        if expr.fn not in SIGNATURES:
            message = f"unknown function `{expr.fn}`"
            return self._report("unknown-function", message, at, function_help(expr.fn))
        if wrong := wrong_arity(expr.fn, len(types)):
            return self._report("wrong-arity", wrong, at, f"write `{SIGNATURES[expr.fn].usage}`")
        if not self._operands_fit(expr, types, at):
            return True
        self._check_together(expr, types, at)
        return self._result(expr, types, at)

    def _operands_fit(self, call: Fn, types: list[Schema], at: str) -> bool:
        before = len(self.faults)
        for index, arg in enumerate(call.args):
            wanted, found = SIGNATURES[call.fn].kinds_at(index), kinds_of(types[index])
            pointer = f"{at}/args/{index}"
            if index and call.fn in LITERAL_AFTER_FIRST and not isinstance(arg, Lit):
                message = f"only the first argument of `{call.fn}` can be computed"
                help = f"write this one out: `{SIGNATURES[call.fn].usage}`"
                self._report("literal-needed", message, pointer, help)
            elif not wanted & found:
                message = f"{shown(call.fn)} needs {in_words(wanted)}, not {in_words(found)}"
                self._report("operand-type", message, pointer, _operand_help(call.fn, found))
                if call.fn in ARITHMETIC or call.fn in ("and", "or"):
                    break  # the wrong operator is one cause
        return len(self.faults) == before

    def _check_together(self, call: Fn, types: list[Schema], at: str) -> None:
        if call.fn in ("div", "mod") and call.args[1] == Lit(0):
            message, help = "the divisor is zero, so this has no value", "divide by another number"
            self._report("zero-divisor", message, f"{at}/args/1", help, "warning")
        if call.fn == "regexMatch":
            self._check_pattern(call, at)
        if len(types) != 2:
            return
        left, right = map(kinds_of, types)
        if call.fn == "contains" and "array" not in left and "string" not in right:
            message = f"`contains` cannot look for {in_words(right)} in a string"
            self._report("operand-type", message, f"{at}/args/1", "wrap it in `str(...)`")
        elif call.fn in ORDERINGS and not left & right:
            message = f"{shown(call.fn)} cannot compare {in_words(left)} with {in_words(right)}"
            self._report("operand-type", message, at, _NO_COERCION)
        elif call.fn in ("eq", "ne") and not left & right and {"null"} not in (left, right):
            message = f"{in_words(left)} never equals {in_words(right)}"
            self._report("never-equal", message, at, _NO_COERCION, "warning")

    def _check_pattern(self, call: Fn, at: str) -> None:
        pattern, *flags = _literals(call)
        pointer = f"{at}/args/2"
        try:
            regexes.check_flags("".join(flags))
            pointer = f"{at}/args/1"
            regexes.compile_pattern(pattern, *flags)
        except EvaluationError as error:
            self._report(error.code, error.message, pointer, error.help)

    def _result(self, call: Fn, types: list[Schema], at: str) -> Schema:
        if call.fn in ARITHMETIC:
            whole = all(isinstance(one, dict) and one.get("type") == "integer" for one in types)
            return {"type": "integer" if whole and call.fn != "div" else "number"}
        match call.fn:
            case "coalesce":
                return schemas.either([one for one in types if kinds_of(one) != {"null"}])
            case "list":
                return schemas.list_of(types)
            case "object":
                keys = [key.lit for key in call.args[::2] if isinstance(key, Lit)]
                if 2 * len(keys) < len(types):
                    return {"type": "object"}
                return schemas.object_of(dict(zip(keys, types[1::2], strict=True)))
            case "jsonPath":
                return self._queried(types[0], _literals(call)[0], f"{at}/args/1")
        return {"type": _RESULTS.get(call.fn, "boolean")}

    def _queried(self, schema: Schema, query: str, at: str) -> Schema:
        keys = plain_keys(query)
        if keys is None:
            from stepcheck.flows.expressions.queries import Query

            try:
                Query(query, Budget())
            except EvaluationError as error:
                self._report(error.code, error.message, at, error.help)
            return True
        for key in keys:
            if (found := schemas.member(schema, key)) is None:
                what = f"field `{key}`" if isinstance(key, str) else "items"
                message = f"this is always null: the value has no {what}"
                return self._report("always-null", message, at, _key_help(schema, key), "warning")
            schema = found
        return schema


def _literals(call: Fn) -> list[str]:
    return [arg.lit for arg in call.args[1:] if isinstance(arg, Lit)]


def _key_help(schema: Schema, key: str | int) -> str:
    if key == "length":
        return "did you mean `len(...)`?"
    fields = list(schemas.fields_of(schema))[:50]
    if close := meant_name(str(key), fields):
        return f"did you mean `{close}`?"
    if fields:
        return f"its fields are {', '.join(f'`{field}`' for field in fields)}"
    return f"it is {in_words(kinds_of(schema))}: use it whole, or correct its declared type"


def _operand_help(name: str, found: Kinds) -> str:
    if name == "add" and "string" in found:
        return "join text with `concat(a, b)`; to count with it, declare it as a number"
    if name == "or":
        return "compare it, as in `x != ''`; for a fallback, write `coalesce(value, fallback)`"
    if name in ("and", "not"):
        return "compare it, as in `x != ''`, `x != null` or `len(x) > 0`"
    if name in ("concat", "regexMatch", "object"):
        return "wrap a value in `str(...)` to make it text"
    if name == "contains" and "object" in found:
        return "to test for a field, write `value['field'] != null`"
    return f"nothing is converted for you: give `{SIGNATURES[name].usage}` a value of that type"
