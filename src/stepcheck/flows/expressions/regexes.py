"""Compiles and runs a flow's regular expressions, always in linear time.

RE2 runs them where it is installed. It has no wheel for musl, so it is an extra, and the common
patterns also run without it.
"""

import re
from functools import lru_cache
from typing import Any

from stepcheck._util.patterns import lazy
from stepcheck.flows.expressions.values import Budget, EvaluationError

_CLASS = r"\[\^?+\]?+(?:\[:\^?[a-z]++:\]|\\.|[^\]\\])*+\]?"
FLAGS = "imsx"
MAX_PATTERN = 4_096
_STEPS_PER_UNIT = 512  # at worst RE2 takes a step for each byte and each instruction
_LAYOUT = lazy(rf"(?s)(\\Q.*?(?:\\E|\Z)|\\.|{_CLASS})|[ \t-\r]++|#[^\n]*+")
_DOT = lazy(rf"(?s)(\\.|{_CLASS})|\.")
_UNSUPPORTED = lazy(r"\(\?<?[=!]|\\[1-9k]|\(\?P=")
_OPENERS = lazy(rf"(?s)\\.|{_CLASS}|\(\?.?.?")

# For `FallbackPattern`.
_PIECE = lazy(rf"(?s)\\.|{_CLASS}|\(\?[a-zA-Z-]++[:)]|\.")
_IN_CLASS = lazy(r"(?s)\\.")
_UNTRANSLATABLE = lazy(
    r"(?s)\[.*\[|\[\^?\]|\[.*(?:--|&&|~~|\\b)|\(\?[a-zA-Z-]*[^:)im-]|\\[0-9cu<>]"
)
_SETS = {r"\s": r"\t\n\f\r ", r"\S": "\\x00-\\x08\\x0b\\x0e-\\x1f!-\U0010ffff"}
_BOUNDARIES = {r"\b": r"(?-u:\b)", r"\B": r"(?-u:\B)"}
_BYTES_PER_INSTRUCTION = 64
_SIZES = [4**power for power in range(6, 12)]


def _bad(message: str, help: str) -> EvaluationError:
    return EvaluationError("bad-pattern", message, help)


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def check_length(pattern: str) -> None:
    if len(pattern) > MAX_PATTERN:
        raise _bad(f"the pattern is over {MAX_PATTERN:,} characters long", "split it in two")


def check_flags(flags: str) -> None:
    if unknown := flags.strip(FLAGS):
        raise _bad(f"unknown flag `{unknown[0]}`", "the flags are `i`, `m`, `s` and `x`")


@lru_cache(maxsize=64)
def compile_pattern(pattern: str, flags: str = "") -> Any:
    check_length(pattern)
    check_flags(flags)
    if "x" in flags:  # RE2 has no such flag
        pattern = _LAYOUT.sub(r"\1", pattern)
    inline = "".join(f"(?{flag})" for flag in "ims" if flag in flags)
    try:
        import re2
    except ImportError:
        return _without_re2(pattern, flags)
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        re2.compile(_bytes(pattern), options)  # alone, so that an error quotes only the author
        return re2.compile(_bytes(inline + pattern), options)
    except re2.error as error:
        reason = error.args[0]
        reason = reason.decode("utf-8", "replace") if isinstance(reason, bytes) else str(reason)
    if _UNSUPPORTED.match(reason.partition(": ")[2]):
        raise _not_linear()
    help = "write it in RE2's syntax, with `\\` before a sign that is meant as itself"
    raise _bad(f"the pattern is not valid: {reason[:100]}", help)


def _without_re2(pattern: str, flags: str) -> "FallbackPattern":
    try:
        return FallbackPattern(pattern, flags)
    except ValueError:
        if any(_UNSUPPORTED.match(found[0]) for found in _OPENERS.finditer(pattern)):
            raise _not_linear() from None
    message = "this pattern is not valid, or needs the google-re2 package"
    help = "look for an unclosed bracket; if it is right, install `stepcheck[regex]`"
    raise EvaluationError("regex-unavailable", message, help)


def _not_linear() -> EvaluationError:
    help = "join several `regexMatch` calls with `&&` and `!` instead"
    return _bad("a pattern cannot have backreferences or lookaround", help)


def from_iregexp(pattern: str) -> str:
    """Translates a JSONPath query's pattern (RFC 9485), whose dot matches no line end."""
    return _DOT.sub(lambda found: found[1] or r"[^\n\r]", pattern)


def matches(compiled: Any, text: str, budget: Budget, *, whole: bool = False) -> bool:
    data = _bytes(text)
    budget.spend(5 + len(data) * compiled.programsize // _STEPS_PER_UNIT)
    return bool((compiled.fullmatch if whole else compiled.search)(data))


class FallbackPattern:
    """Runs a pattern without RE2, on the linear-time engine of the JSON Schema validator.

    That engine reads ECMAScript's dialect. What RE2 reads differently is translated, or else
    raises `ValueError`.
    """

    def __init__(self, pattern: str, flags: str) -> None:
        dot = f"[{''.join(_SETS.values())}]" if "s" in flags else r"[^\n]"
        inline = "".join(flag for flag in "im" if flag in flags)
        source = _PIECE.sub(lambda piece: _translated(piece[0], dot), pattern)
        _compile_with_size(source)  # alone, or a stray `)` would pair up with the group below
        self._anywhere, size = _compile_with_size(f"(?{inline}:{source})")
        self._whole, _ = _compile_with_size(rf"\A(?{inline}:{source})\z")
        self.programsize = size // _BYTES_PER_INSTRUCTION

    def search(self, data: bytes) -> bool:
        return bool(self._anywhere.is_valid(data.decode()))

    def fullmatch(self, data: bytes) -> bool:
        return bool(self._whole.is_valid(data.decode()))


def _translated(piece: str, dot: str) -> str:
    if _UNTRANSLATABLE.match(_IN_CLASS.sub(_hide_brackets, piece)):
        raise ValueError(piece)
    if piece.startswith("["):
        return _IN_CLASS.sub(lambda escape: _SETS.get(escape[0], escape[0]), piece)
    if piece in _SETS:
        return f"[{_SETS[piece]}]"
    return dot if piece == "." else _BOUNDARIES.get(piece, piece)


def _hide_brackets(escape: re.Match[str]) -> str:
    return "_" if escape[0] in (r"\[", r"\]", r"\-", "\\\\") else escape[0]


def _compile_with_size(source: str) -> tuple[Any, int]:
    """Compiles under rising size limits, since the engine does not tell a program's size."""
    import jsonschema_rs

    for size in _SIZES:
        options = jsonschema_rs.RegexOptions(size_limit=size)
        try:
            validator = jsonschema_rs.validator_for({"pattern": source}, pattern_options=options)
        except ValueError:
            continue
        return validator, size
    raise ValueError(source)
