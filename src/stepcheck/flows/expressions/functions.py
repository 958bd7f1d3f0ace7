"""The functions: how many arguments each takes, and of which kinds."""

from typing import NamedTuple

from stepcheck.flows.expressions.values import ANY, Kinds

_BOOLEAN = frozenset({"boolean"})
_NUMBER = frozenset({"number"})
_STRING = frozenset({"string"})
_SEQUENCE = frozenset({"string", "array"})


class Signature(NamedTuple):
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
    """As authors usually write it."""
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
