"""Canonical JSON, which is what gets hashed. It is the base format's own, and not RFC 8785."""

import math
from decimal import Decimal
from hashlib import sha256
from json import JSONEncoder
from typing import Any

import msgspec

_LEAST, _GREATEST = -(2**63), 2**64 - 1
_quoted = JSONEncoder(ensure_ascii=False).encode
_sorted_json = msgspec.json.Encoder(order="sorted").encode
_SHAPES = bytes.maketrans(b"123456789]}\xf1\xf2\xf3\xf4", b"000000000,,\xf0\xf0\xf0\xf0")


class _Written(str):
    """Output that waits its turn among the values."""


_COMMA, _END_ARRAY, _END_OBJECT = map(_Written, ",]}")


def as_text(value: object) -> str:
    """A value as a flow passes it on: text as it is, and anything else as canonical JSON."""
    return value if isinstance(value, str) else canon(value)


def canon(value: Any) -> str:
    """Raises `ValueError` for what JSON cannot hold, such as NaN or half a surrogate pair."""
    parts: list[str] = []
    waiting = [value]  # a stack, so that no depth is too great
    while waiting:
        value = waiting.pop()
        if type(value) is _Written:
            parts.append(value)
        elif isinstance(value, dict):
            parts.append("{")
            waiting.append(_END_OBJECT)
            for index, key in reversed(list(enumerate(sorted(value, key=_code_units)))):
                waiting += (value[key], _Written(f"{',' if index else ''}{_quoted(key)}:"))
        elif isinstance(value, list | tuple):
            parts.append("[")
            waiting.append(_END_ARRAY)
            for item in reversed(value):
                waiting += (item, _COMMA)
            if value:
                waiting.pop()
        else:
            parts.append(_scalar(value))
    text = "".join(parts)
    text.encode()  # refuses lone surrogates
    return text


def canon_bytes(value: dict[str, Any]) -> bytes:
    """The same text many times faster, for a value that is known to be sound. It takes structs."""
    data = _sorted_json(value)
    shape = data.translate(_SHAPES, b"+")
    # The two differ only on huge numbers, and in the order of keys beyond U+FFFF.
    if b"e00," in shape or b"e000," in shape or b"0" * 19 + b"," in shape or b"\xf0" in shape:
        return canon(msgspec.to_builtins(value)).encode()
    return data


def digest(tag: str, value: Any) -> str:
    return "sha256:" + sha256(f"{tag}\n{canon(value)}".encode()).hexdigest()


def _code_units(key: object) -> bytes:
    if not isinstance(key, str):
        raise ValueError("the keys of a JSON object are strings")
    return key.encode("utf-16-be")


def _scalar(value: object) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) and _LEAST <= value <= _GREATEST:
        return str(value)
    if isinstance(value, int | float):
        return _double(value)
    raise ValueError(f"{type(value).__name__} is not a JSON type")


def is_finite(number: float) -> bool:
    """An integer too large for a double is not."""
    try:
        return math.isfinite(number)
    except OverflowError:
        return False


def _double(number: float) -> str:
    if not is_finite(number):
        raise ValueError("a JSON number is finite")
    shortest = repr(float(number))
    digits, _, exponent = shortest.partition("e")
    if not exponent:
        return shortest
    # Python turns to an exponent below 1e-4, and the format only below 1e-5.
    return f"{Decimal(shortest):f}" if int(exponent) == -5 else f"{digits}e{int(exponent):+}"
