"""Durations and moments, as every command's flags take them."""

import argparse
import re
import time

DURATIONS = "such as 90s, 20m or 2h; a bare number is seconds"

_SPAN = (
    r"([0-9]{1,7}(?:\.[0-9]{1,6})?) ?"
    r"(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
)
_UNIT_MS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}
_LONGEST_DAYS = 9_999
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def duration_ms(word: str) -> int:
    """For a flag's `type`, as are `past` and `future`."""
    try:
        ms = float(word) * 1000
    except ValueError:
        if (span := _span_ms(word.strip())) is None:
            raise argparse.ArgumentTypeError(f"`{word}` is not a duration, {DURATIONS}") from None
        ms = span
    if not 0 < ms <= _LONGEST_DAYS * _UNIT_MS["d"]:
        message = f"`{word}` is out of range: give more than 0, and up to {_LONGEST_DAYS}d"
        raise argparse.ArgumentTypeError(message)
    return max(1, round(ms))


def written(ms: int) -> str:
    """As a flow spells a duration: in the largest of its units that fits."""
    if ms >= 100 * _UNIT_MS["d"]:  # a flow takes seven digits, and here the hours do not matter
        return f"{ms // _UNIT_MS['d']}d"
    whole = next((unit for unit in "dhm" if ms % _UNIT_MS[unit] == 0), None)
    return f"{ms // _UNIT_MS[whole]}{whole}" if whole else f"{ms / 1000:.10g}s"


def past(word: str) -> float:
    """In seconds since the epoch. A duration counts back from now."""
    ms = _span_ms(word.strip().removesuffix(" ago"))
    return _dated(word) if ms is None else time.time() - ms / 1000


def future(word: str) -> float:
    """In seconds since the epoch. A duration counts on from now."""
    ms = _span_ms(word.strip().removeprefix("in "))
    return _dated(word) if ms is None else time.time() + ms / 1000


def _span_ms(word: str) -> float | None:
    if not (found := re.fullmatch(_SPAN, word)):
        return None
    return float(found[1]) * _UNIT_MS.get(found[2], _UNIT_MS[found[2][0]])


def _dated(word: str) -> float:
    """A day begins at local midnight."""
    from datetime import date, datetime, timedelta

    text = word.strip()
    if (days := _DAYS_AHEAD.get(text.lower())) is not None:
        text = str(date.today() + timedelta(days))
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError, OSError):
        message = (
            f"`{word}` is neither a date, such as 2031-05-17 or 2031-05-17T09:00, "
            "nor a duration, such as 8h or 2d"
        )
        raise argparse.ArgumentTypeError(message) from None
