"""Converts the IR to and from JSON values.

It has its own decoder because msgspec's stops at the first fault, and cannot tell untagged
expressions apart.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from msgspec import UNSET
from msgspec import inspect as types

from stepcheck._util.canonical_json import is_finite
from stepcheck._util.patterns import lazy
from stepcheck.errors import choose_from
from stepcheck.flows.diagnostics import Fault
from stepcheck.flows.expressions.values import ARITY
from stepcheck.flows.ir.base import Fn, Lit, Node, Ref, RefPath
from stepcheck.flows.ir.model import Flow
from stepcheck.flows.ir.rules import RULES


def to_json(value: Any, adjust: Callable[[Node], Node] | None = None) -> Any:
    """Encodes a flow, or any part of one. `adjust` may stand another node in for each."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, Node):
        node = adjust(value) if adjust else value
        config = node.__struct_config__
        written: dict[str, Any] = {config.tag_field: config.tag} if config.tag_field else {}
        for name, key in zip(node.__struct_fields__, node.__struct_encode_fields__, strict=True):
            if (field := getattr(node, name)) is not UNSET:
                written[key] = to_json(field, adjust)
        return written
    match value:
        case Lit():
            return {"lit": to_json(value.lit)}
        case Ref():
            return {"ref": value.ref}
        case Fn():
            return {"fn": value.fn, "args": to_json(value.args)}
        case tuple() | list():
            return [to_json(item, adjust) for item in value]
        case dict():
            return {key: to_json(item, adjust) for key, item in value.items()}
    return value


DEEPEST = 256
"""Room for the deepest YAML around the deepest expression, and well within Python's stack."""
TOO_DEEP = Fault(
    "ir-too-deep",
    f"the JSON is nested more than {DEEPEST} levels deep",
    "",
    "move the inner steps to a flow of their own, or split the expression with `let`",
)
_SURROGATE = lazy("[\ud800-\udfff]")


def below(pointer: str, key: str | int) -> str:
    """The JSON Pointer to a member of what `pointer` points to."""
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _unhashable(root: Any) -> Iterator[Fault]:
    """Finds what canonical JSON cannot hold: deep nesting, half surrogates, infinite numbers."""
    waiting: list[tuple[Any, str, int]] = [(root, "", 1)]
    while waiting:
        value, pointer, depth = waiting.pop()
        if isinstance(value, dict | list):
            if depth > DEEPEST:
                yield Fault(TOO_DEEP.code, TOO_DEEP.message, pointer, TOO_DEEP.help)
                return
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(key, str) and not key.isascii():
                    waiting.append((key, below(pointer, key), depth))
                if not (isinstance(item, str) and item.isascii()):
                    waiting.append((item, below(pointer, key), depth + 1))
        elif isinstance(value, str) and _SURROGATE.search(value):
            message = "this string holds half of a surrogate pair"
            yield Fault("ir-bad-value", message, pointer, "write the whole character")
        elif isinstance(value, int | float) and not is_finite(value):
            advice = "write a number between -1.7e308 and 1.7e308, or a string"
            yield Fault("ir-bad-value", "this number is not finite", pointer, advice)


_LONGEST_QUOTE = 80
_JSON_TYPES: dict[type, tuple[str, tuple[type, ...]]] = {
    types.StrType: ("a string", (str,)),
    types.BoolType: ("a boolean", (bool,)),
    types.IntType: ("an integer", (int,)),
    types.FloatType: ("a number", (int, float)),
    types.VarTupleType: ("an array", (list,)),
    types.DictType: ("an object", (dict,)),
    types.StructType: ("an object", (dict,)),
    types.CustomType: ("an expression", (dict,)),
}
_EXPRESSION_KEYS = {"lit": ("lit",), "ref": ("ref",), "fn": ("fn", "args")}
_type_of = cache(types.type_info)


def from_json(value: Any) -> Flow | list[Fault]:
    """Decodes a flow, or gives every fault in its shape. Hashes and references are not checked."""
    decoder = _Decoder(list(_unhashable(value)))
    if decoder.faults:
        return decoder.faults
    flow: Flow = decoder.value(_type_of(Flow), value, "")
    return decoder.faults or flow


class _Decoder:
    """Once there is a fault, what the methods return is of no use."""

    def __init__(self, faults: list[Fault]) -> None:
        self.faults = faults

    def value(self, kind: types.Type, value: Any, at: str) -> Any:
        if isinstance(kind, types.UnionType):
            if (member := self._member(kind, value, at)) is None:
                return None
            kind = member
        notes: dict[str, Any] = {}
        if isinstance(kind, types.Metadata):
            notes, kind = kind.extra_json_schema or {}, kind.type
        if isinstance(kind, types.AnyType):
            return value
        if isinstance(kind, types.IntType | types.LiteralType):
            if type(value) is float and value.is_integer():  # as JSON Schema has it
                value = int(value)
        if isinstance(kind, types.LiteralType):
            return self._choice(kind.values, value, at)
        if not _takes(kind, value):
            return self._mistyped([kind], value, at)
        match kind:
            case types.StrType():
                self._string(kind, notes.get("description"), value, at)
            case types.StructType():
                return self._node(kind, value, at)
            case types.VarTupleType():
                return self._array(kind, "uniqueItems" in notes, value, at)
            case types.DictType():
                return self._map(kind, value, at)
            case types.CustomType():
                return self._expression(kind, value, at)
            case types.IntType() | types.FloatType() if kind.ge is not None and value < kind.ge:
                self._refuse(f"{_name(at)} is too small", at, f"write {kind.ge:g} or more")
        return value

    def _member(self, union: types.UnionType, value: Any, at: str) -> types.Type | None:
        fitting = [kind for kind in union.types if _takes(kind, value)]
        if not fitting:
            self._mistyped(union.types, value, at)
            return None
        if not (isinstance(fitting[0], types.StructType) and (key := fitting[0].tag_field)):
            return fitting[0]
        tagged = {kind.tag: kind for kind in fitting if isinstance(kind, types.StructType)}
        return tagged[value[key]] if self._is_tagged(key, list(tagged), value, at) else None

    def _is_tagged(self, key: str, tags: Sequence[Any], value: dict[str, Any], at: str) -> bool:
        if key not in value:
            advice = f"add `{key}`, as one of: {', '.join(tags)}"
            self._refuse(f"missing field `{key}`", at, advice, "ir-missing-field")
            return False
        return self._choice(tags, value[key], f"{at}/{key}") is not None

    def _node(self, kind: types.StructType, value: dict[str, Any], at: str) -> Any:
        if kind.tag_field and not self._is_tagged(kind.tag_field, [kind.tag], value, at):
            return None
        before = len(self.faults)
        known = {field.encode_name: field.required for field in kind.fields}
        self._keys(known | ({kind.tag_field: True} if kind.tag_field else {}), value, at)
        fields = {}
        for field in kind.fields:
            if (key := field.encode_name) in value:
                fields[field.name] = self.value(field.type, value[key], f"{at}/{key}")
        if len(self.faults) > before:
            return None
        for rule in RULES.get(kind.cls, ()):
            if rule.refuses(value):
                self._refuse(rule.message, at + rule.at, rule.help, "ir-conflict")
                return None
        return kind.cls(**fields)

    def _keys(self, is_required: dict[str, bool], value: dict[str, Any], at: str) -> None:
        absent = [key for key in is_required if key not in value]
        advised = set()
        for key in value:
            if key not in is_required:
                advice = choose_from(key[:_LONGEST_QUOTE], absent)
                advised.add(advice)
                if not advice.endswith("?"):
                    advice = f"remove it; the fields here are: {', '.join(is_required)}"
                message = f"unknown field {_quoted(key)}"
                self.faults.append(
                    Fault("ir-unknown-field", message, below(at, key), advice, of_key=True)
                )
        for key in absent:
            # A misspelt field is one fault, not two.
            if is_required[key] and not (advised and choose_from(key, [key]) in advised):
                advice = f"add `{key}`: the IR writes every default out"
                self._refuse(f"missing field `{key}`", at, advice, "ir-missing-field")

    def _array(self, kind: types.VarTupleType, is_set: bool, value: list[Any], at: str) -> Any:
        if kind.min_length and not value:
            self._refuse(f"{_name(at)} is empty", at, "give it at least one item")
        items, seen = [], set()
        for index, item in enumerate(value):
            items.append(self.value(kind.item_type, item, f"{at}/{index}"))
            if is_set and isinstance(item, str):
                if item in seen:
                    self._refuse(f"{_quoted(item)} is listed twice", f"{at}/{index}", "remove one")
                seen.add(item)
        return tuple(items)

    def _map(self, kind: types.DictType, value: dict[str, Any], at: str) -> Any:
        if kind.min_length and not value:
            self._refuse(f"{_name(at)} is empty", at, "give it at least one entry")
        entries = {}
        for key, item in value.items():
            place = below(at, key)
            self.value(kind.key_type, key, place)
            entries[key] = self.value(kind.value_type, item, place)
        return entries

    def _expression(self, kind: types.Type, value: dict[str, Any], at: str) -> Any:
        forms = [form for form in _EXPRESSION_KEYS if form in value]
        if len(forms) != 1:
            advice = 'write {"lit": VALUE}, {"ref": PATH} or {"fn": NAME, "args": [...]}'
            return self._refuse("an expression has exactly one of `lit`, `ref`, `fn`", at, advice)
        self._keys(dict.fromkeys(_EXPRESSION_KEYS[forms[0]], True), value, at)
        if "lit" in value:
            return Lit(value["lit"])
        if "ref" in value:
            return Ref(self.value(_type_of(RefPath), value["ref"], f"{at}/ref"))
        name = self._choice(list(ARITY), value["fn"], f"{at}/fn")
        if "args" not in value:
            return None
        args = self.value(types.VarTupleType(kind), value["args"], f"{at}/args")
        if name is not None and args is not None:
            self._arity(name, len(args), f"{at}/args")
        return Fn(name, args)

    def _arity(self, name: str, given: int, at: str) -> None:
        least, most = ARITY[name]
        if given < least or (most is not None and given > most):
            wanted = f"{least} or {most or 'more'}" if least != most else str(least)
            message = f"`{name}` takes {wanted} argument{'s' * (wanted != '1')}, not {given}"
            self._refuse(message, at, f"give it {wanted}", "ir-arity")

    def _string(self, kind: types.StrType, form: str | None, value: str, at: str) -> None:
        if kind.max_length is not None and len(value) > kind.max_length:
            advice = f"keep it to {kind.max_length:,} characters"
            self._refuse(f"{_quoted(value)} is too long", at, advice)
        elif kind.min_length and not value:
            self._refuse(f"{_name(at)} is empty", at, "give it at least one character")
        elif kind.pattern and not re.search(kind.pattern, value):
            self._refuse(f"{_quoted(value)} is malformed", at, f"write {form}")

    def _choice(self, choices: Sequence[Any], value: Any, at: str) -> Any:
        if not isinstance(value, bool) and value in choices:
            return value
        if len(choices) == 1:
            advice = f"its only value is `{choices[0]}`"
        else:
            advice = choose_from(str(value)[:_LONGEST_QUOTE], choices)
        return self._refuse(f"{_name(at)} cannot be {_quoted(value)}", at, advice)

    def _mistyped(self, kinds: Sequence[types.Type], value: Any, at: str) -> Any:
        wanted = " or ".join(dict.fromkeys(map(_described, kinds)))
        advice = f"write {wanted}" + ("; what is absent is left out, never null" * (value is None))
        return self._refuse(f"{_name(at)} must be {wanted}, not {_quoted(value)}", at, advice)

    def _refuse(self, message: str, at: str, help: str, code: str = "ir-bad-value") -> Any:
        self.faults.append(Fault(code, message, at, help))


def _takes(kind: types.Type, value: Any) -> bool:
    """Whether the value is of the right JSON type."""
    if isinstance(kind, types.LiteralType):
        return isinstance(value, str)
    return type(value) in _JSON_TYPES[type(kind)][1]


def _described(kind: types.Type) -> str:
    if isinstance(kind, types.LiteralType):
        return " or ".join(map(_quoted, kind.values))
    return _JSON_TYPES[type(kind)][0]


def _name(pointer: str) -> str:
    above, _, last = pointer.rpartition("/")
    if last.isdigit():
        return f"an item of {_quoted(above.rpartition('/')[2])}"
    return _quoted(last) if pointer else "a flow"


def _quoted(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "an array"
    text = value if isinstance(value, str) and value else json.dumps(value)
    return f"`{text[:_LONGEST_QUOTE]}{'…' * (len(text) > _LONGEST_QUOTE)}`"
