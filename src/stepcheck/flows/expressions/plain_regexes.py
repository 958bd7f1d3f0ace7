"""RE2's patterns without RE2, on the linear-time engine that checks a JSON Schema's `pattern`.

That engine reads ECMAScript's dialect. What the two read differently is written out or declined.
"""

import re
from typing import Any

from stepcheck._util.patterns import lazy

CLASS = r"\[\^?+\]?+(?:\[:\^?[a-z]++:\]|\\.|[^\]\\])*+\]?"
_PIECE = lazy(rf"(?s)\\.|{CLASS}|\(\?[a-zA-Z-]++[:)]|\.")
_IN_CLASS = lazy(r"(?s)\\.")
_DECLINED = lazy(r"(?s)\[.*\[|\[\^?\]|\[.*(?:--|&&|~~|\\b)|\(\?[a-zA-Z-]*[^:)im-]|\\[0-9cu<>]")
_SETS = {r"\s": r"\t\n\f\r ", r"\S": "\\x00-\\x08\\x0b\\x0e-\\x1f!-\U0010ffff"}
_BOUNDARIES = {r"\b": r"(?-u:\b)", r"\B": r"(?-u:\B)"}
_BYTES_PER_INSTRUCTION = 64
_SIZES = [4**power for power in range(6, 12)]


class Pattern:
    """As much of RE2's interface as is used. Raises `ValueError` for what it cannot run."""

    def __init__(self, pattern: str, flags: str) -> None:
        dot = f"[{''.join(_SETS.values())}]" if "s" in flags else r"[^\n]"
        inline = "".join(flag for flag in "im" if flag in flags)
        source = _PIECE.sub(lambda piece: _written_out(piece[0], dot), pattern)
        _smallest(source)  # alone, or a stray `)` would pair up with the group below
        self._anywhere, size = _smallest(f"(?{inline}:{source})")
        self._whole, _ = _smallest(rf"\A(?{inline}:{source})\z")
        self.programsize = size // _BYTES_PER_INSTRUCTION

    def search(self, data: bytes) -> bool:
        return bool(self._anywhere.is_valid(data.decode()))

    def fullmatch(self, data: bytes) -> bool:
        return bool(self._whole.is_valid(data.decode()))


def _written_out(piece: str, dot: str) -> str:
    if _DECLINED.match(_IN_CLASS.sub(_hide_brackets, piece)):
        raise ValueError(piece)
    if piece.startswith("["):
        return _IN_CLASS.sub(lambda escape: _SETS.get(escape[0], escape[0]), piece)
    if piece in _SETS:
        return f"[{_SETS[piece]}]"
    return dot if piece == "." else _BOUNDARIES.get(piece, piece)


def _hide_brackets(escape: re.Match[str]) -> str:
    return "_" if escape[0] in (r"\[", r"\]", r"\-", "\\\\") else escape[0]


def _smallest(source: str) -> tuple[Any, int]:
    """The engine does not tell a program's size, but it does refuse one over a limit."""
    import jsonschema_rs

    for size in _SIZES:
        options = jsonschema_rs.RegexOptions(size_limit=size)
        try:
            validator = jsonschema_rs.validator_for({"pattern": source}, pattern_options=options)
        except ValueError:
            continue
        return validator, size
    raise ValueError(source)
