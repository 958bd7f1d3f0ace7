"""Infers the static type of an expression.

A type is a JSON Schema, of which little is read: what cannot be read allows anything. Only what can
never work is an error.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions import regexes
from stepcheck.flows.expressions.access import plain_keys
from stepcheck.flows.expressions.hints import function_help, meant_name
from stepcheck.flows.expressions.values import (
    ANY,
    ARITHMETIC,
    LITERAL_AFTER_FIRST,
    MAX_NESTING,
    ORDERINGS,
    SIGNATURES,
    Budget,
    EvaluationError,
    Kinds,
    Value,
    in_words,
    kind_of,
    shown,
    wrong_arity,
)
from stepcheck.flows.ir.base import Expr, Fn, Lit, Ref, Schema, record

TypeOfRef = Callable[[Ref, str], Schema]
_RESULTS = {"concat": "string", "str": "string", "len": "integer"}
_NO_COERCION = "nothing is converted for you: write a number without quotes, or use `str(...)`"


def infer(expr: Expr, pointer: str, type_of_ref: TypeOfRef) -> tuple[Schema, list[Fault]]:
    """The type of an expression, and its faults.

    `type_of_ref` is asked once about each reference, and reports its own faults.
    """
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
            return schema_of(expr.lit)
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
                return either([one for one in types if kinds_of(one) != {"null"}])
            case "list":
                return list_of(types)
            case "object":
                keys = [key.lit for key in call.args[::2] if isinstance(key, Lit)]
                if 2 * len(keys) < len(types):
                    return {"type": "object"}
                return record(dict(zip(keys, types[1::2], strict=True)))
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
            if (found := member(schema, key)) is None:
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
    fields = list(fields_of(schema))[:50]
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


_DEEPEST = 8


def kinds_of(schema: Any, depth: int = 0) -> Kinds:
    """The kinds of value that may fit. An integer is a number."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return ANY
    kinds = ANY
    if isinstance(named := schema.get("type"), str | list):
        names = [named] if isinstance(named, str) else named
        kinds &= {"number" if name == "integer" else str(name) for name in names}
    for key in ("anyOf", "oneOf"):
        if isinstance(options := schema.get(key), list):
            kinds &= {kind for option in options for kind in kinds_of(option, depth + 1)}
    if isinstance(values := [schema["const"]] if "const" in schema else schema.get("enum"), list):
        kinds &= {kind for value in values for kind in kinds_of(schema_of(value, _DEEPEST))}
    return kinds or ANY


def schema_of(value: Value, depth: int = 0) -> Schema:
    try:
        kind = kind_of(value)
    except EvaluationError:
        return True
    if kind == "array" and depth < _DEEPEST:
        return list_of([schema_of(item, depth + 1) for item in value])
    if kind == "object" and depth < _DEEPEST:
        return record({key: schema_of(item, depth + 1) for key, item in value.items()})
    return {"type": "integer" if type(value) is int else kind}


def list_of(items: Sequence[Schema]) -> Schema:
    return {"type": "array", "items": either(items)}


def either(schemas: Sequence[Schema]) -> Schema:
    """A type that covers all of these.

    Only the kinds survive a difference, so that a type cannot grow from step to step.
    """
    if schemas and all(_same(schema, schemas[0]) for schema in schemas):
        return schemas[0]
    kinds = sorted({kind for schema in schemas for kind in kinds_of(schema)})
    if len(kinds) in (0, len(ANY)):
        return True
    return {"type": kinds if len(kinds) > 1 else kinds[0]}


def _same(first: Any, second: Any) -> bool:
    """Gives up on large schemas: those that share parts can take exponential time to compare."""
    pairs = [(first, second)]
    for _ in range(200):
        if not pairs:
            return True
        left, right = pairs.pop()
        if left is right:
            continue
        if isinstance(left, dict) and isinstance(right, dict) and left.keys() == right.keys():
            pairs += [(item, right[key]) for key, item in left.items()]
        elif isinstance(left, dict) or left != right:
            return False
    return False


def member(schema: Any, key: str | int) -> Schema | None:
    """The type of a field or an item, or None if there cannot be one."""
    if ("object" if isinstance(key, str) else "array") not in kinds_of(schema):
        return None
    if not isinstance(schema, dict):
        return True
    if isinstance(key, int):
        found = True if "prefixItems" in schema else schema.get("items")
    elif key in (fields := fields_of(schema)):
        found = fields[key]
    else:
        found = True if "patternProperties" in schema else schema.get("additionalProperties")
    return None if found is False else found if isinstance(found, dict) else True


def fields_of(schema: Any) -> dict[str, Any]:
    fields = schema.get("properties") if isinstance(schema, dict) else None
    return fields if isinstance(fields, dict) else {}
