"""JSON values and the functions on them: kinds, equality, limits on work, and signatures."""

import math
from typing import Any, NamedTuple

Value = Any
"""What `json.loads` gives."""
Kinds = frozenset[str]

MAX_TEXT = 1 << 24
"""Characters in all the strings of a value that an expression builds."""
MAX_NESTING = 100
MAX_WORK = 2_000_000
"""For one evaluation. A unit is about one value visited."""
CHARACTERS_PER_UNIT = 256
INTEGERS = range(-(2**63), 2**64)
"""Those that canonical JSON keeps exact."""

_WORDS = {
    "number": "a number",
    "string": "a string",
    "boolean": "a boolean",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
ANY: Kinds = frozenset(_WORDS)


class EvaluationError(Exception):
    """An expression has no value.

    Never leaves this package: it becomes a `Failure` or a `Fault`.
    """

    def __init__(self, code: str, message: str, help: str = "") -> None:
        super().__init__(message)
        self.code, self.message, self.help = code, message, help


class Budget:
    """Limits the work of one evaluation.

    Counts work and not time, so that a limit falls in the same place on every machine.
    """

    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, units: int, *, on: Value = None) -> None:
        self._left -= units + (len(on) // CHARACTERS_PER_UNIT if isinstance(on, str) else 0)
        if self._left < 0:
            raise EvaluationError("limit", "the expression needs too much work on these values")


def kind_of(value: Value) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int():
            return "number"
        case float() if math.isfinite(value):
            return "number"
        case str():
            return "string"
        case list():
            return "array"
        case dict():
            return "object"
    raise EvaluationError("type", f"this {type(value).__name__} is not a JSON value")


def in_words(kinds: Kinds | str) -> str:
    chosen = {kinds} if isinstance(kinds, str) else kinds
    return " or ".join(words for kind, words in _WORDS.items() if kind in chosen)


def equal(first: Value, second: Value, budget: Budget) -> bool:
    """Whether two values are equal. Unlike Python's, it tells `true` from 1 at any depth."""
    pairs = [(first, second)]
    while pairs:
        left, right = pairs.pop()
        budget.spend(1, on=left)
        kind = kind_of(left)
        if kind != kind_of(right):
            return False
        if kind == "array" and len(left) == len(right):
            budget.spend(len(left))
            pairs += zip(left, right, strict=True)
        elif kind == "object":
            budget.spend(len(left))
            if left.keys() != right.keys():
                return False
            pairs += [(item, right[key]) for key, item in left.items()]
        elif kind == "array" or left != right:
            return False
    return True


def check_text(length: int) -> None:
    if length > MAX_TEXT:
        raise EvaluationError("limit", f"the value would hold over {MAX_TEXT:,} characters")


def within_limits(value: Value, budget: Budget) -> Value:
    """Gives the value back, or raises if it is too large or too deep.

    A part counts each time it appears, so doubling a value step after step soon stops.
    """
    level, characters = [value], 0
    for _ in range(MAX_NESTING):
        below: list[Value] = []
        for item in level:
            kind = kind_of(item)
            if kind == "string":
                characters += len(item)
            elif kind in ("array", "object"):
                budget.spend(len(item))
                below += [*item, *item.values()] if kind == "object" else item
        check_text(characters)
        if not below:
            return value
        level = below
    raise EvaluationError("limit", f"the value would be nested over {MAX_NESTING} deep")


_BOOLEAN = frozenset({"boolean"})
_NUMBER = frozenset({"number"})
_STRING = frozenset({"string"})
_SEQUENCE = frozenset({"string", "array"})


class Signature(NamedTuple):
    """How many arguments a function takes, and of which kinds."""

    least: int
    most: int | None
    takes: tuple[Kinds, ...]
    """By position, and round again for further arguments."""
    usage: str

    def kinds_at(self, index: int) -> Kinds:
        return self.takes[index % len(self.takes)]


ORDERINGS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%"}
OPERATORS = {"eq": "==", "ne": "!=", "and": "&&", "or": "||", **ORDERINGS, **ARITHMETIC}

SIGNATURES: dict[str, Signature] = {
    "eq": Signature(2, 2, (ANY,), "a == b"),
    "ne": Signature(2, 2, (ANY,), "a != b"),
    "not": Signature(1, 1, (_BOOLEAN,), "!a"),
    "and": Signature(2, None, (_BOOLEAN,), "a && b"),
    "or": Signature(2, None, (_BOOLEAN,), "a || b"),
    "concat": Signature(1, None, (_STRING,), "concat(text, ...)"),
    "len": Signature(1, 1, (_SEQUENCE,), "len(text_or_list)"),
    "coalesce": Signature(2, None, (ANY,), "coalesce(value, fallback, ...)"),
    "jsonPath": Signature(2, 2, (ANY, _STRING), "jsonPath(value, '$.query')"),
    "regexMatch": Signature(2, 3, (_STRING,), "regexMatch(text, 'pattern')"),
    **{fn: Signature(2, 2, (_NUMBER | _STRING,), f"a {op} b") for fn, op in ORDERINGS.items()},
    **{fn: Signature(2, 2, (_NUMBER,), f"a {op} b") for fn, op in ARITHMETIC.items()},
    "contains": Signature(2, 2, (_SEQUENCE, ANY), "contains(text_or_list, part)"),
    "str": Signature(1, 1, (ANY,), "str(value)"),
    "list": Signature(0, None, (ANY,), "[a, b]"),
    "object": Signature(0, None, (_STRING, ANY), "{'key': value}"),
}
ARITY: dict[str, tuple[int, int | None]] = {
    name: (signature.least, signature.most) for name, signature in SIGNATURES.items()
}
LITERAL_AFTER_FIRST = frozenset({"jsonPath", "regexMatch"})


def shown(name: str) -> str:
    """A function's name or sign, as authors usually write it."""
    return f"`{'!' if name == 'not' else OPERATORS.get(name, name)}`"


def wrong_arity(name: str, count: int) -> str | None:
    least, most = ARITY[name]
    if name == "object" and count % 2:
        return "`object` takes keys and values in pairs, but the last key has no value"
    if least <= count and (most is None or count <= most):
        return None
    wanted = (
        f"at least {least}" if most is None else least if least == most else f"{least} or {most}"
    )
    return f"`{name}` takes {wanted} argument{'s' * ((most or least) != 1)}, but has {count}"
