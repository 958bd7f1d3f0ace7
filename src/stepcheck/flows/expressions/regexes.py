"""Authors' patterns, run by RE2 where it is installed, and always in linear time."""

from functools import lru_cache
from typing import Any

from stepcheck._util.patterns import lazy
from stepcheck.flows.expressions.plain_regexes import CLASS, Pattern
from stepcheck.flows.expressions.values import Budget, EvaluationError

FLAGS = "imsx"
MAX_PATTERN = 4_096
_STEPS_PER_UNIT = 512  # at worst RE2 takes a step for each byte and each instruction
_LAYOUT = lazy(rf"(?s)(\\Q.*?(?:\\E|\Z)|\\.|{CLASS})|[ \t-\r]++|#[^\n]*+")
_DOT = lazy(rf"(?s)(\\.|{CLASS})|\.")
_UNSUPPORTED = lazy(r"\(\?<?[=!]|\\[1-9k]|\(\?P=")
_OPENERS = lazy(rf"(?s)\\.|{CLASS}|\(\?.?.?")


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


def _without_re2(pattern: str, flags: str) -> Pattern:
    try:
        return Pattern(pattern, flags)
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
    """In a query's patterns (RFC 9485), a dot matches neither kind of line end."""
    return _DOT.sub(lambda found: found[1] or r"[^\n\r]", pattern)


def matches(compiled: Any, text: str, budget: Budget, *, whole: bool = False) -> bool:
    data = _bytes(text)
    budget.spend(5 + len(data) * compiled.programsize // _STEPS_PER_UNIT)
    return bool((compiled.fullmatch if whole else compiled.search)(data))
