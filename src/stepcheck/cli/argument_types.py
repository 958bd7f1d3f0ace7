"""Parses paths, counts, durations and times, for the `type` of any command's argument."""

import argparse
import re
import time
from collections.abc import Callable

DURATIONS = "such as 90s, 20m or 2h; a bare number is seconds"
_SPAN = (
    r"([0-9]{1,7}(?:\.[0-9]{1,6})?) ?"
    r"(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)"
)
_UNIT_MS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}
_LONGEST_DAYS = 9_999
_DAYS_AHEAD = {"yesterday": -1, "today": 0, "tomorrow": 1}


def path(word: str) -> str:
    if not word:
        raise argparse.ArgumentTypeError("the path is empty; is a shell variable not set?")
    return word


def place_of(word: str) -> str:
    """How a message names such a path."""
    return "standard input" if word == "-" else word


def count(word: str) -> int:
    if not re.fullmatch(r"\s*\+?0*[1-9][0-9]{0,99}\s*", word):
        raise argparse.ArgumentTypeError(f"`{word}` is not a whole number above 0")
    return min(int(word), 10**9)  # there is never more of anything, and SQL's LIMIT takes this


def count_up_to(most: int) -> Callable[[str], int]:
    def bounded(word: str) -> int:
        if (number := count(word)) > most:
            raise argparse.ArgumentTypeError(f"`{word}` is above the limit of {most}")
        return number

    return bounded


def amount(word: str) -> float:
    if not re.fullmatch(r"\s*\$?(?:[0-9]{1,9}\.?|[0-9]{0,9}\.[0-9]{1,9})\s*", word):
        raise argparse.ArgumentTypeError(f"`{word}` is not an amount, such as 20 or 2.50")
    return float(word.replace("$", ""))


def duration_ms(word: str) -> int:
    """Parses a duration such as `90s` or `2h`."""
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


def duration_text(ms: int) -> str:
    """As a flow spells a duration: in the largest of its units that fits."""
    if ms >= 100 * _UNIT_MS["d"]:  # a flow takes seven digits, and here the hours do not matter
        return f"{ms // _UNIT_MS['d']}d"
    whole = next((unit for unit in "dhm" if ms % _UNIT_MS[unit] == 0), None)
    return f"{ms // _UNIT_MS[whole]}{whole}" if whole else f"{ms / 1000:.10g}s"


def past_time(word: str) -> float:
    """Parses a date, or a duration back from now, into seconds since the epoch."""
    ms = _span_ms(word.strip().removesuffix(" ago"))
    return _dated(word) if ms is None else time.time() - ms / 1000


def future_time(word: str) -> float:
    """Parses a date, or a duration on from now, into seconds since the epoch."""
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
